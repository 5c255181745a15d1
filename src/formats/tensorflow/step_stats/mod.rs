//! StepStats into `node_stats` and the tables that hang from it.
//!
//! A StepStats is the trace of one step (TensorFlow, tensorflow/core/framework/step_stats.proto):
//!
//! ```text
//! StepStats
//!   1 dev_stats: DeviceStepStats, repeated     a track, here and in `tracks`
//!       1 device: string
//!       2 node_stats: NodeExecStats, repeated  an execution, and a row of `node_stats`
//!       3 thread_names: map<uint32, string>
//! ```
//!
//! Two kinds of writer fill it. TensorFlow's executor records each node that it runs, on a track
//! named after the node's device. The GPU and host tracers add tracks under made-up device names,
//! and much of what they record is on another track as well.

mod children;
mod classify;
mod duplicates;
mod execution_rows;
mod timing;
mod track;
mod view;

use std::collections::BTreeSet;

use foldhash::HashMap;

use self::children::ChildRows;
use self::classify::{Classification, Classifier, Special};
use self::execution_rows::{DerivedColumns, ExecutionKeys};
use self::timing::{StepExtent, Timing};
use self::track::{DeviceTrack, TrackRole};
use self::view::Execution;
use super::damage::DamageLog;
use crate::formats::Keys;
use crate::tables::device::UNKNOWN_HOST;
use crate::tables::shared::StepRow;
use crate::tables::step_stats::TrackRow;
use crate::tables::{Kind, Rows, Sym};
use crate::wire::Break;

/// Whether the track of this name holds what an executor ran, rather than what a tracer saw.
pub(in crate::formats) fn is_executor_track(name: &str) -> bool {
    TrackRole::of(name) == TrackRole::Executor
}

/// What a step's executions say about its profile.
pub(super) struct StepSummary {
    /// The hosts that the tracks name, joined by commas. NULL if they name none.
    pub host: Sym,
    /// When the step's first op began, if that is a Unix time.
    pub origin_ns: Option<i64>,
    /// Tells this step from others, wherever it is saved. `None` if it has no executions.
    pub fingerprint: Option<i64>,
    /// Each node's op type, by the node's name. Empty unless it was asked for.
    pub op_types: HashMap<Sym, Sym>,
}

/// Reads the steps of one chunk of rows. Its caches hold handles into that chunk's strings, so it
/// must not be used for another chunk.
#[derive(Default)]
pub(in crate::formats) struct StepReader {
    classifier: Classifier,
    child_rows: ChildRows,
}

impl StepReader {
    /// Pushes the rows of one step. `parts` are its StepStats, which protobuf reads as one if a
    /// message holds several.
    pub(super) fn read(
        &mut self,
        parts: &[&[u8]],
        keys: Keys,
        tag: Sym,
        wants_op_types: bool,
        damage: &mut DamageLog<'_>,
        rows: &mut Rows,
    ) -> StepSummary {
        let mut tracks = track::read_all(parts, damage);
        let hosts = track::named_hosts(&tracks);
        track::inherit_hosts(&mut tracks, &hosts);
        duplicates::mark(&mut tracks);

        let mut step = StepSoFar::new(keys, wants_op_types);
        for (track_index, track) in tracks.iter().enumerate() {
            self.read_track(track_index, track, &mut step, damage, rows);
        }

        let host = rows.strings.non_empty(Vec::from_iter(hosts).join(","));
        let fingerprint = step.extent.fingerprint();
        if fingerprint.is_some() {
            rows.tables.steps.push(StepRow {
                run: keys.run,
                profile_id: keys.profile_id,
                step: keys.step,
                step_index: 0,
                host: host.or(rows.strings.intern(UNKNOWN_HOST)),
                origin: rows.strings.intern("step_stats"),
                name: tag,
                start_ns: step.extent.start_ns(),
                duration_ns: step.extent.duration_ns(),
                // Traced steps are samples, so the time between them is not theirs.
                wall_ns: step.extent.duration_ns(),
                wall_start_ns: step.extent.start_ns(),
                loop_name: Sym::NULL,
                is_warm: None,
            });
        }
        StepSummary {
            host,
            origin_ns: step.extent.origin_ns(),
            fingerprint,
            op_types: step.op_types,
        }
    }

    fn read_track(
        &mut self,
        track_index: usize,
        track: &DeviceTrack<'_>,
        step: &mut StepSoFar,
        damage: &mut DamageLog<'_>,
        rows: &mut Rows,
    ) {
        let keys = step.keys;
        let first_exec_id = step.next_exec_id;
        let strings = &mut rows.strings;
        let host = strings.intern(track.host.as_deref().unwrap_or(UNKNOWN_HOST));
        let device = strings.optional(track.device.as_ref());
        let device_name = strings.intern(track.recorded_name);
        let kind_names = Kind::NAMES.map(|name| strings.intern(name));
        let is_executor = track.role == TrackRole::Executor;
        let holds_launches = track.holds_launches();

        let mut execution = Execution::default();
        for message in &track.executions {
            if execution.decode(message).is_err() {
                damage.note(Break::invalid(message));
                continue;
            }
            let header = &execution.header;
            let node_name = rows.strings.intern(header.node_name);
            let class = self.classifier.classify(
                track,
                node_name,
                header.timeline_label,
                &mut rows.strings,
            );
            let timing = Timing::of(header, is_executor);
            if timing.is_out_of_range() {
                rows.out_of_range("an execution's start or duration");
            }
            let kind = match class.special {
                Special::Transfer(_) => class.kind,
                // A call whose function has rows of its own only wraps them. A compiled function
                // has none, and then the call is the work.
                Special::Call if step.began_a_function_during(&timing) => Kind::Span,
                _ if holds_launches => Kind::Launch,
                _ => class.kind,
            };
            let execution_keys = ExecutionKeys {
                profile: keys,
                exec_id: step.next_exec_id,
                host,
                device,
                node_name,
            };
            step.add(node_name, &class, kind, &timing);

            let derived = DerivedColumns {
                device_name,
                op_name: class.op_name.or(node_name),
                op_type: class.op_type,
                kind: kind_names[kind as usize],
                label: class.label,
                thread_name: rows
                    .strings
                    .optional(track.thread_names.get(&header.thread_id)),
                timing,
            };
            execution_rows::push_node_stats(&execution, &execution_keys, &derived, rows);
            self.child_rows.push(&execution, &execution_keys, rows);
            if kind == Kind::Transfer
                && let Special::Transfer(transfer) = class.special
            {
                execution_rows::push_transfer(
                    &execution,
                    &execution_keys,
                    &derived,
                    transfer,
                    rows,
                );
            }
        }

        let strings = &mut rows.strings;
        let mut thread_names = Vec::new();
        for (id, name) in &track.thread_names {
            thread_names.push((strings.intern(id.to_string()), strings.intern(name)));
        }
        rows.tables.tracks.push(TrackRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            track_index: track_index as i64,
            host,
            device,
            device_name,
            role: strings.intern(track.role.name()),
            exec_count: step.next_exec_id - first_exec_id,
            thread_names: Some(&thread_names),
        });
    }
}

/// What is gathered across the tracks of one step.
struct StepSoFar {
    keys: Keys,
    next_exec_id: i64,
    extent: StepExtent,
    /// When each `_SOURCE` node ran, which is when a graph or a function began.
    function_starts_ns: BTreeSet<i64>,
    wants_op_types: bool,
    op_types: HashMap<Sym, Sym>,
}

impl StepSoFar {
    fn new(keys: Keys, wants_op_types: bool) -> StepSoFar {
        StepSoFar {
            keys,
            next_exec_id: 0,
            extent: StepExtent::default(),
            function_starts_ns: BTreeSet::new(),
            wants_op_types,
            op_types: HashMap::default(),
        }
    }

    #[inline(always)]
    fn add(&mut self, node_name: Sym, class: &Classification, kind: Kind, timing: &Timing) {
        self.next_exec_id += 1;
        self.extent.add(timing, kind.is_op());
        if matches!(class.special, Special::Source)
            && let Some(start_ns) = timing.start_ns
        {
            self.function_starts_ns.insert(start_ns);
        }
        // A copy can carry the name of the node whose tensor it moves, but it is not that op.
        let is_transfer = matches!(class.special, Special::Transfer(_));
        if self.wants_op_types && !is_transfer && class.op_type != Sym::NULL {
            self.op_types.insert(node_name, class.op_type);
        }
    }

    /// Whether a function began while `call` ran. The executor saves each execution when it ends
    /// (TensorFlow, tensorflow/core/common_runtime/step_stats_collector.cc), so on one track a
    /// function's rows come before its caller's.
    fn began_a_function_during(&self, call: &Timing) -> bool {
        let (Some(start_ns), Some(duration_ns)) = (call.start_ns, call.duration_ns) else {
            return false;
        };
        self.function_starts_ns
            .range(start_ns..start_ns + duration_ns)
            .next()
            .is_some()
    }
}
