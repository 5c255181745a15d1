//! The largest sums of time, with their percentiles: `queries/_ranked.sql` and `_leaders.sql`.
//!
//! A first pass sums the times. A second counts how often each time of a leader occurs, so memory
//! grows with the distinct times and not with the rows.

mod delays;
mod percentiles;
mod timed;

use std::cmp::{Ordering, Reverse};
use std::sync::Mutex;

use foldhash::HashMap;

pub(super) use self::delays::DELAY_COLUMNS;
use self::percentiles::Distributions;
use self::timed::{Key, TimedRows};
use super::context::{Context, fit, nulls_last, table_for, text_order, unlocked};
use super::{Kernel, Output, each_piece_of_ops};
use crate::error::Result;
use crate::parallel::lock;
use crate::query::Reservation;
use crate::tables::declare::table;
use crate::tables::{Batch, Kind, Strings};

/// The first pass keeps its rows for the second, unless they take more than this.
const MAX_KEPT_BYTES: usize = 48 << 20;

table! {
    /// The rows of `queries/_ranked.sql`.
    ranked: RankedRow, Ranked {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        section: Int,
        device_type: Text,
        place: Int,
        kind: Text,
        label: Text,
        op_type: Text,
        hlo_module: Text,
        source_file: Text,
        source_line: OptInt,
        run_count: Int,
        total_ns: OptInt,
        per_step_ns: OptInt,
        share_percent: OptFloat,
        median_ns: OptInt,
        p95_ns: OptInt,
    }
}

/// What to rank, with the parameters of the fragments.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ranking {
    pub subject: Subject,
    pub top: usize,
    pub device: String,
    pub percentiles: bool,
    pub include_warmup: bool,
}

/// There is a fragment `_ranked_*.sql` for each, but `_line_times.sql` for the lines.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Subject {
    Ops,
    Types,
    Scopes { depth: usize },
    Delays,
    Lines,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    /// The rows that are not aggregated events.
    single_count: i64,
    aggregated_count: i128,
    total_ns: Option<i128>,
    in_steps_ns: Option<i128>,
}

impl Sums {
    fn add(&mut self, other: Sums, is_in_step: bool) {
        self.single_count += other.single_count;
        self.aggregated_count += other.aggregated_count;
        if let Some(time_ns) = other.total_ns {
            *self.total_ns.get_or_insert(0) += time_ns;
            if is_in_step {
                *self.in_steps_ns.get_or_insert(0) += time_ns;
            }
        }
    }
}

struct Leader {
    key: Key,
    sums: Sums,
    place: i64,
    /// The time of all that it is ranked among.
    whole_ns: i128,
}

/// The rows of the first pass.
struct KeptRows {
    rows: Vec<TimedRows>,
    bytes: usize,
    memory: Reservation,
}

pub(super) struct Rank {
    ranking: Ranking,
    sums: Mutex<HashMap<Key, Sums>>,
    /// `None` if there is no second pass, or if it has to read the rows again.
    kept: Mutex<Option<KeptRows>>,
}

impl Rank {
    pub(super) fn new(ranking: Ranking, context: &Context) -> Rank {
        let kept = ranking.percentiles.then(|| KeptRows {
            rows: Vec::new(),
            bytes: 0,
            memory: context.scan.reserve_spare("the times of ops"),
        });
        Rank {
            ranking,
            sums: Mutex::default(),
            kept: Mutex::new(kept),
        }
    }

    fn add(&self, rows: TimedRows, context: &Context) -> Result<()> {
        let mut of_groups = vec![Sums::default(); rows.groups.len()];
        for (row, group) in rows.group_of_row.iter().enumerate() {
            let sums = &mut of_groups[*group as usize];
            match rows.occurrences.get(row) {
                Some(count) => sums.aggregated_count += i128::from(count),
                None => sums.single_count += 1,
            }
            if let Some(time_ns) = rows.times_ns.get(row) {
                *sums.total_ns.get_or_insert(0) += i128::from(time_ns);
            }
        }
        {
            let mut all = lock(&self.sums);
            let room_before = all.capacity();
            for (group, sums) in rows.groups.iter().zip(of_groups) {
                if let Some(group) = group {
                    all.entry(group.key)
                        .or_default()
                        .add(sums, group.is_in_step);
                }
            }
            // The sums are copied once more to be sorted.
            context
                .kept
                .grow(2 * (all.capacity() - room_before) * size_of::<(Key, Sums)>())?;
        }

        let mut slot = lock(&self.kept);
        if let Some(kept) = &mut *slot {
            kept.bytes += rows.size_bytes();
            if kept.bytes <= MAX_KEPT_BYTES && kept.memory.grow(rows.size_bytes()).is_ok() {
                kept.rows.push(rows);
            } else {
                *slot = None;
            }
        }
        Ok(())
    }
}

impl Ranking {
    /// Makes a pass of its own over the rows to rank.
    fn each_piece(
        &self,
        context: &Context,
        visit: impl Fn(TimedRows) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.subject == Subject::Delays {
            return delays::each_piece(self, context, visit);
        }
        let visit_ops = |ops: &Batch| visit(TimedRows::of_ops(ops, self, context)?);
        each_piece_of_ops(&context.scan, &self.columns_of_ops(), visit_ops, Ok)
    }

    /// For each series and type of device, with launches apart, the first `top`.
    fn leaders(&self, sums: HashMap<Key, Sums>, names: &Strings) -> Vec<Leader> {
        let list_of = |key: &Key| {
            (
                key.series,
                key.device_type.index(),
                key.kind == Kind::Launch,
            )
        };
        let order = |(a, of_a): &(Key, Sums), (b, of_b): &(Key, Sums)| -> Ordering {
            (Reverse(of_a.total_ns).cmp(&Reverse(of_b.total_ns)))
                .then_with(|| text_order(names, a.label, b.label))
                .then_with(|| text_order(names, a.op_type, b.op_type))
                .then_with(|| text_order(names, a.hlo_module, b.hlo_module))
                .then_with(|| a.kind.name().cmp(b.kind.name()))
                .then_with(|| text_order(names, a.source_file, b.source_file))
                .then_with(|| nulls_last(a.source_line).cmp(&nulls_last(b.source_line)))
        };
        let mut all: Vec<_> = sums.into_iter().collect();
        all.sort_unstable_by_key(|(key, _)| list_of(key));

        let mut leaders = Vec::new();
        for mut list in all.chunk_by_mut(|(a, _), (b, _)| list_of(a) == list_of(b)) {
            let whole_ns = list.iter().filter_map(|(_, sums)| sums.total_ns).sum();
            if self.top < list.len() {
                (list, _, _) = list.select_nth_unstable_by(self.top, order);
            }
            list.sort_unstable_by(order);
            leaders.extend((1..).zip(list).map(|(place, (key, sums))| Leader {
                key: *key,
                sums: *sums,
                place,
                whole_ns,
            }));
        }
        leaders
    }

    fn row(&self, leader: &Leader, context: &Context) -> Result<RankedRow<'static>> {
        let Leader { key, sums, .. } = leader;
        let series = &context.steps.series[key.series];
        let step_count = series.step_count(self.include_warmup);
        let in_steps_ns = sums.in_steps_ns.filter(|_| step_count > 0);
        let part_ns = sums.total_ns.filter(|_| leader.whole_ns != 0);
        let mut names = context.names();
        let section = match key.kind {
            Kind::Launch => 3,
            _ if names.is(key.device_type, b"CPU") => 2,
            _ => 1,
        };
        Ok(RankedRow {
            series_id: series.id,
            run: series.run,
            format: series.format,
            capture: series.capture,
            loop_name: series.loop_name,
            loop_rank: series.loop_rank,
            section,
            device_type: key.device_type,
            place: leader.place,
            kind: names.intern(key.kind.name()),
            label: key.label,
            op_type: key.op_type,
            hlo_module: key.hlo_module,
            source_file: key.source_file,
            source_line: key.source_line,
            run_count: fit(i128::from(sums.single_count) + sums.aggregated_count)?,
            total_ns: sums.total_ns.map(fit).transpose()?,
            per_step_ns: in_steps_ns.map(|ns| (ns as f64 / step_count as f64).floor() as i64),
            share_percent: part_ns
                .map(|ns| (10000.0 * ns as f64 / leader.whole_ns as f64).round() / 100.0),
            median_ns: None,
            p95_ns: None,
        })
    }
}

impl Kernel for Rank {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        self.add(TimedRows::of_ops(ops, &self.ranking, context)?, context)
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        if self.ranking.subject == Subject::Delays {
            self.ranking
                .each_piece(context, |rows| self.add(rows, context))?;
        }
        let Rank {
            ranking,
            sums,
            kept,
        } = *self;
        let leaders = ranking.leaders(unlocked(sums), &context.names());

        let distributions = Distributions::new(leaders.iter().map(|leader| leader.key), context);
        if let Some(kept) = unlocked(kept) {
            context
                .scan
                .each_in_parallel(&kept.rows, |rows| distributions.add(rows))?;
        } else if ranking.percentiles {
            ranking.each_piece(context, |rows| distributions.add(&rows))?;
        }

        let mut table = table_for::<Ranked>(leaders.len(), context)?;
        for (leader, times) in leaders.iter().zip(distributions.into_sorted()) {
            table.push(RankedRow {
                median_ns: times.median_ns(leader.sums.single_count),
                p95_ns: times.p95_ns(leader.sums.single_count),
                ..ranking.row(leader, context)?
            });
        }
        Ok(table)
    }
}
