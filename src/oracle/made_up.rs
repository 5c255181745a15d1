//! Random tables that are dense with hard cases: times that tie, ops of no length, copies of
//! profiles, steps that overlap or were cut off, NULLs, and profiles that lie in several pieces.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::tables::graphs::{GraphNodeRow, OpCostRow, ProfileGraphRow};
use crate::tables::shared::{
    AllocationRow, DiagnosticRow, ProfileRow, SourceRow, StepRow, TransferRow,
};
use crate::tables::step_stats::{NodeMemoryRow, NodeStatsRow};
use crate::tables::xspace::EventRow;
use crate::tables::{Batch, Kind, Rows, Sym, Wanted};

const RUNS: i64 = 25;
/// Steps begin this far apart, and ops are spread over as many steps.
const STEP_NS: i64 = 30;
const NAMES: &[&str] = &[
    "a",
    "a/b",
    "a//c",
    "a/b/c/d",
    "b/x",
    "",
    "Iterator::Map",
    "Iterator::Map::Range",
];
const OP_TYPES: &[&str] = &[
    "MatMul",
    "Dataset",
    "IteratorGetNextSync",
    "Infeed",
    "Relu",
    "DataLoader",
];
const DEVICES: &[&str] = &["CPU:0", "GPU:0", "GPU:1"];

pub(super) struct MadeUp {
    pub batches: Vec<Batch>,
    pub profile_ids: Vec<i64>,
}

struct Maker<'a> {
    random: &'a mut ChaCha8Rng,
    rows: Box<Rows>,
    made: MadeUp,
}

/// What the rows of one profile share.
struct Profile {
    run: String,
    id: i64,
    host: &'static str,
    is_xspace: bool,
    start_ns: i64,
    /// The number of each step.
    steps: Vec<Option<i64>>,
}

impl MadeUp {
    pub(super) fn new(random: &mut ChaCha8Rng) -> MadeUp {
        let mut maker = Maker {
            random,
            rows: Rows::new(&Wanted::everything()),
            made: MadeUp {
                batches: Vec::new(),
                profile_ids: Vec::new(),
            },
        };
        for source_id in 0..RUNS {
            let run = maker.rows.strings.intern(format!("run{source_id}"));
            maker.rows.tables.sources.push(SourceRow {
                run,
                source_id,
                ..SourceRow::default()
            });
            for _ in 0..maker.below(7) {
                maker.add_profile(source_id);
            }
        }
        maker.end_piece();
        maker.made
    }
}

impl Maker<'_> {
    fn below(&mut self, limit: i64) -> i64 {
        self.random.random_range(0..limit)
    }

    fn one_in(&mut self, count: i64) -> bool {
        self.below(count) == 0
    }

    fn mostly<T>(&mut self, value: T) -> Option<T> {
        (!self.one_in(10)).then_some(value)
    }

    fn mostly_below(&mut self, limit: i64) -> Option<i64> {
        let value = self.below(limit);
        self.mostly(value)
    }

    fn text(&mut self, choices: &[&str]) -> Sym {
        self.rows
            .strings
            .intern(choices.choose(self.random).unwrap())
    }

    fn text_or_null(&mut self, choices: &[&str]) -> Sym {
        let text = self.text(choices);
        self.mostly(text).unwrap_or(Sym::NULL)
    }

    fn end_piece(&mut self) {
        let rows = std::mem::replace(&mut self.rows, Rows::new(&Wanted::everything()));
        self.made.batches.extend(rows.finish().0);
    }

    fn add_profile(&mut self, source_id: i64) {
        let is_xspace = !self.one_in(3);
        let step_count = if is_xspace { self.below(6) } else { 1 };
        let profile = Profile {
            run: format!("run{source_id}"),
            id: self.below(1 << 60),
            host: ["h0", "rank 1", "rank 2"].choose(self.random).unwrap(),
            is_xspace,
            start_ns: 100 * self.below(4),
            steps: (0..step_count).map(|_| self.mostly_below(4)).collect(),
        };
        self.made.profile_ids.push(profile.id);
        let message_types: &[&str] = if is_xspace {
            &["XSpace", "XSpace", "XSpace", "ChromeTrace"]
        } else {
            &["RunMetadata", "StepStats"]
        };
        let row = ProfileRow {
            run: self.text(&[&profile.run]),
            profile_id: profile.id,
            step: if is_xspace { None } else { profile.steps[0] },
            source_id,
            host: self.text(&[profile.host]),
            message_type: self.text(message_types),
            capture: if is_xspace {
                self.text_or_null(&["c0", "c1", "c2"])
            } else {
                Sym::NULL
            },
            origin_ns: self.mostly(profile.start_ns),
            end_ns: self.mostly(profile.start_ns + 150).filter(|_| is_xspace),
            is_partial: self.one_in(5),
            fingerprint: self.mostly_below(12),
            ..ProfileRow::default()
        };
        self.rows.tables.profiles.push(row);
        self.add_steps(&profile);
        self.add_extras(&profile, source_id);
        for id in 0..self.below(80) {
            self.add_op(&profile, id);
            if self.one_in(2) {
                self.add_allocation(&profile, id);
            }
            if self.one_in(150) {
                self.end_piece();
            }
        }
    }

    fn add_steps(&mut self, profile: &Profile) {
        let is_older_export = self.one_in(5);
        for (step_index, step) in (0..).zip(&profile.steps) {
            let start_ns = profile.start_ns + step_index * STEP_NS + self.below(10);
            let wall_ns = self.mostly_below(2 * STEP_NS).filter(|_| !is_older_export);
            let earlier_ns = self.below(10);
            let loop_names: &[&str] = &["train", "train", "train", "eval"];
            let row = StepRow {
                run: self.text(&[&profile.run]),
                profile_id: profile.id,
                step: *step,
                step_index,
                host: self.text(&[profile.host]),
                origin: self.text(if profile.is_xspace {
                    &["marker", "inferred"]
                } else {
                    &["step_stats"]
                }),
                start_ns: Some(start_ns),
                duration_ns: self.mostly_below(STEP_NS),
                wall_ns,
                wall_start_ns: wall_ns.map(|_| start_ns - earlier_ns),
                loop_name: if profile.is_xspace {
                    self.text_or_null(loop_names)
                } else {
                    Sym::NULL
                },
                is_warm: self.one_in(4).then_some(true),
                ..StepRow::default()
            };
            self.rows.tables.steps.push(row);
        }
    }

    /// A time, a `step_index` and a step number. In an XSpace the last two can be NULL.
    fn moment(&mut self, profile: &Profile) -> (Option<i64>, Option<i64>, Option<i64>) {
        let step_count = profile.steps.len() as i64;
        let slot = self.below(step_count.max(1));
        let time_ns = profile.start_ns + slot * STEP_NS + self.below(2 * STEP_NS) - 10;
        let is_in_step = !profile.is_xspace || (step_count > 0 && !self.one_in(4));
        let step = is_in_step.then(|| profile.steps[slot as usize]).flatten();
        (self.mostly(time_ns), is_in_step.then_some(slot), step)
    }

    fn add_op(&mut self, profile: &Profile, id: i64) {
        let (start_ns, step_index, step) = self.moment(profile);
        let longest_ns = if self.one_in(10) { 40 } else { 5 };
        let duration_ns = self.mostly_below(longest_ns);
        let kinds: &[&str] = if self.one_in(2) {
            &["compute"]
        } else {
            &Kind::NAMES
        };
        let (run, kind) = (self.text(&[&profile.run]), self.text(kinds));
        let (device, op_name) = (self.text_or_null(DEVICES), self.text_or_null(NAMES));
        let op_type = self.text_or_null(OP_TYPES);
        if !profile.is_xspace {
            let row = NodeStatsRow {
                run,
                profile_id: profile.id,
                step,
                exec_id: id,
                host: self.text(&["h0", "h0", "h1"]),
                device,
                op_name,
                op_type,
                kind,
                start_ns,
                duration_ns,
                queued_ns: self.mostly_below(6),
                ..NodeStatsRow::default()
            };
            return self.rows.tables.node_stats.push(row);
        }
        let (nested_ns, later_ns) = (self.below(2), self.below(9));
        let end_ns = start_ns
            .zip(duration_ns)
            .map(|(start_ns, duration_ns)| start_ns + duration_ns);
        let row = EventRow {
            run,
            profile_id: profile.id,
            step,
            step_index,
            event_id: id,
            host: self.text(&[profile.host]),
            device,
            plane: self.text(&["/host:CPU", "/device:GPU:0"]),
            line: self.text_or_null(&["python", "tf_data_pool", "tf_data_iterator_get_next"]),
            name: op_name,
            op_name,
            op_type,
            kind,
            num_occurrences: self.one_in(15).then_some(3),
            start_ns,
            duration_ns,
            self_ns: duration_ns.map(|duration_ns| (duration_ns - nested_ns).max(0)),
            tf_op_name: if self.one_in(2) {
                self.text(&[NAMES, &["x/enumerate(DataLoader)#y"; 3]].concat())
            } else {
                Sym::NULL
            },
            hlo_module: if self.one_in(4) {
                self.text(&["m1", "m2"])
            } else {
                Sym::NULL
            },
            source_file: if self.one_in(2) {
                self.text(&["a", "b.py"])
            } else {
                Sym::NULL
            },
            source_line: self.mostly_below(3).map(|line| line + 1),
            phase: self.text_or_null(&["forward", "backward"]),
            parent_event_id: self.mostly_below(80),
            correlation_id: self.mostly_below(15),
            kernel_name: self.text_or_null(&["gemm", "reduce"]),
            tensor_shapes: self.text_or_null(&["[[2]]", "[[3]]"]),
            collective: self.text_or_null(&["all-reduce"]),
            collective_bytes: self.mostly_below(2),
            group_size: self.mostly(4),
            process_group: self.text_or_null(&["0"]),
            flops: self.one_in(8).then_some(4),
            done_ns: end_ns
                .map(|end_ns| end_ns + later_ns)
                .filter(|_| self.one_in(8)),
            ..EventRow::default()
        };
        self.rows.tables.events.push(row);
    }

    fn add_allocation(&mut self, profile: &Profile, id: i64) {
        let (time_ns, step_index, step) = self.moment(profile);
        let mut row = AllocationRow {
            run: self.text(&[&profile.run]),
            profile_id: profile.id,
            step,
            step_index,
            exec_id: Some(id),
            node_name: self.text(&[&format!("node{id}")]),
            host: self.text(&[profile.host]),
            allocator_name: self.text_or_null(&["cpu", "gpu"]),
            alloc_bytes: self.mostly_below(7).map(|size| 8 * (size - 3)),
            time_ns,
            ..AllocationRow::default()
        };
        if profile.is_xspace {
            (row.exec_id, row.event_id) = (None, Some(id));
            row.addr = Some(self.below(5));
            row.bytes_in_use = self.mostly_below(8);
            row.bytes_available = self.mostly_below(100);
            row.bytes_reserved = self.mostly_below(4);
        }
        self.rows.tables.allocations.push(row);
    }

    /// A row or so of each other table that the analyses read.
    fn add_extras(&mut self, profile: &Profile, source_id: i64) {
        let (run, profile_id) = (self.text(&[&profile.run]), profile.id);
        let host = self.text(&[profile.host]);
        while self.one_in(3) {
            let row = DiagnosticRow {
                run,
                source_id,
                code: self.text(&["incomplete_trace"]),
                message: self.text(&["events were dropped"]),
                profile_id: Some(profile_id),
                device: self.text_or_null(DEVICES),
                cut_ns: self.moment(profile).0,
                ..DiagnosticRow::default()
            };
            self.rows.tables.diagnostics.push(row);
        }
        let (start_ns, step_index, step) = self.moment(profile);
        let transfer = TransferRow {
            run,
            profile_id,
            step,
            step_index,
            host,
            start_ns,
            ..TransferRow::default()
        };
        self.rows.tables.transfers.push(transfer);
        if profile.is_xspace {
            return;
        }
        let gauge = NodeMemoryRow {
            run,
            profile_id,
            host,
            allocator_name: self.text(&["gpu"]),
            allocator_bytes_in_use: self.below(3),
            ..NodeMemoryRow::default()
        };
        self.rows.tables.node_memory.push(gauge);
        let node_name = self.text(NAMES);
        let cost = OpCostRow {
            run,
            profile_id,
            node_name,
            compute_cost_ns: Some(2),
            ..OpCostRow::default()
        };
        self.rows.tables.op_costs.push(cost);
        let (graph_id, role) = (profile_id, self.text(&["partition"]));
        let graph = ProfileGraphRow {
            run,
            profile_id,
            graph_id,
            role,
            ..ProfileGraphRow::default()
        };
        self.rows.tables.profile_graphs.push(graph);
        let node = GraphNodeRow {
            run,
            source_id,
            graph_id,
            node_name,
            ..GraphNodeRow::default()
        };
        self.rows.tables.graph_nodes.push(node);
    }
}
