//! Measures one side of a comparison.

use std::collections::{BTreeMap, BTreeSet};

use super::op_times::{BatchSums, OP_COLUMNS, OpTimeSums};
use super::timings::Timings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kernel;
use crate::query::{Scan, Session};
use crate::question::{self, Analysis, ResultSet, Row, Statement};
use crate::tables::ops::OPS;
use crate::tables::{Batch, Wanted};

/// The counted steps, and the profiles that have no steps at all.
pub(super) const STEPS_SQL: &str = "WITH
-- @include _step_slots
SELECT run, format, capture, loop_name, profile_id, step_index, step, duration_ns, wall_ns, has_wall_time
FROM step_slots
WHERE is_counted AND (step_index IS NOT NULL OR profile_step_count = 0)
ORDER BY run, capture, start_ns, step, profile_id, step_index";

const LABELS_SQL: &str = "SELECT run, unnest(map_keys(labels)) AS label, unnest(map_values(labels)) AS value FROM sources";

/// Each allocator's peaks in each step. The columns have the names of their metrics.
const PEAKS_SQL: &str = "WITH
-- @include _memory_points
SELECT profile_id, step_index, allocator_name, highest_bytes AS traced_peak, in_use_bytes AS peak_in_use
FROM points
UNION ALL
SELECT profile_id, 0, allocator_name, NULL, max(allocator_bytes_in_use)
FROM node_memory WHERE allocator_bytes_in_use > 0 GROUP BY profile_id, allocator_name";

/// What to measure. Start from `MeasureOptions::default()`, and give both sides the same.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MeasureOptions {
    /// Counts the warm-up step too, which is the first of several.
    pub include_warmup: bool,
}

/// The measurements of one or more runs of the same code: the base, or the candidate.
///
/// It does not borrow its session, and can take part in any number of comparisons.
#[derive(Debug, Clone)]
pub struct Side {
    /// A run that was traced in two formats holds the same work twice, so formats are kept apart.
    /// Each has at least one loop.
    pub(super) loops_by_format: BTreeMap<String, Vec<Timings>>,
    /// Only the runs that hold a configuration.
    settings_by_run: BTreeMap<String, ValuesByName>,
    pub(super) labels_by_run: BTreeMap<String, ValuesByName>,
    /// Those of its session, which a comparison keeps to as well.
    pub(super) threads: usize,
}

/// The values of each setting or label.
pub(super) type ValuesByName = BTreeMap<String, BTreeSet<String>>;

impl Side {
    /// Measures every run of `session`, in one pass over its raw files.
    ///
    /// The spread between several runs counts as noise. To measure only some runs, choose them
    /// with [`Inputs::keep_runs`](crate::Inputs::keep_runs). Damaged sources give their sound rows,
    /// and [`Session::outcome`] says what was lost.
    ///
    /// # Errors
    /// Those of [`Session::query`], and [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn measure(session: &Session, options: &MeasureOptions, control: &Control) -> Result<Side> {
        let include_warmup = options.include_warmup.to_string();
        let statements = [
            Analysis::own(STEPS_SQL)?.bind(&[("include_warmup", include_warmup)])?,
            Analysis::own(PEAKS_SQL)?.bind(&[("points", "1")])?,
            question::find("configs")?.with_defaults()?,
            Statement::of_sql(LABELS_SQL),
        ];
        let mut wanted = Wanted::default();
        kernel::want_ops(&OP_COLUMNS, &mut wanted);
        let (answers, scan) = question::start_with_scan(session, &statements, wanted, control)?;
        let [steps, peaks, settings, labels] = question::result_sets(answers)?;

        let mut loops_by_format = read_steps(&steps);
        for timings in loops_by_format.values_mut().flatten() {
            timings.add_peaks(&peaks);
        }
        let settings_by_run = values_by_run(&settings, "setting");
        let labels_by_run = values_by_run(&labels, "label");
        let loops = loops_by_format.values_mut().flatten().collect();
        add_op_times(loops, session, &scan, control)?;
        Ok(Side {
            loops_by_format,
            settings_by_run,
            labels_by_run,
            threads: session.inputs().threads(),
        })
    }

    pub(super) fn has_settings(&self) -> bool {
        !self.settings_by_run.is_empty()
    }

    /// Each setting's values in all the runs.
    pub(super) fn settings(&self) -> ValuesByName {
        let mut all = ValuesByName::new();
        for (name, values) in self.settings_by_run.values().flatten() {
            all.entry(name.clone()).or_default().extend(values.clone());
        }
        all
    }

    /// The runs that have timings.
    pub(super) fn timed_runs(&self) -> BTreeSet<&str> {
        let loops = self.loops_by_format.values().flatten();
        let samples = loops.flat_map(|timings| &timings.samples);
        samples.map(|sample| sample.run.as_str()).collect()
    }

    /// The part that is of these runs.
    pub(super) fn of_runs(&self, runs: &[&str]) -> Side {
        let mut loops_by_format = BTreeMap::<_, Vec<_>>::new();
        for (format, loops) in &self.loops_by_format {
            for timings in loops.iter().filter_map(|timings| timings.of_runs(runs)) {
                loops_by_format
                    .entry(format.clone())
                    .or_default()
                    .push(timings);
            }
        }
        let mut settings_by_run = self.settings_by_run.clone();
        settings_by_run.retain(|run, _| runs.contains(&run.as_str()));
        Side {
            loops_by_format,
            settings_by_run,
            labels_by_run: BTreeMap::new(),
            threads: self.threads,
        }
    }
}

fn read_steps(rows: &ResultSet) -> BTreeMap<String, Vec<Timings>> {
    let is_step = |row: &Row<'_>| row.int("step_index").is_some();
    let steps = rows.iter().filter(is_step);
    let formats_with_steps: BTreeSet<_> = steps.map(|row| row.text("format")).collect();
    let mut rows_by_loop = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter() {
        // A whole profile is not comparable with a step, so it only counts if there are no steps.
        if is_step(&row) || !formats_with_steps.contains(&row.text("format")) {
            let key = (
                row.text("format").unwrap_or_default(),
                row.text("loop_name"),
            );
            rows_by_loop.entry(key).or_default().push(row);
        }
    }
    let mut loops_by_format = BTreeMap::<_, Vec<_>>::new();
    for ((format, _), rows) in rows_by_loop {
        let loops = loops_by_format.entry(format.to_owned()).or_default();
        loops.push(Timings::of_steps(rows));
    }
    loops_by_format
}

/// From rows with a `run`, a name in `name_column`, and a `value`.
fn values_by_run(rows: &ResultSet, name_column: &str) -> BTreeMap<String, ValuesByName> {
    let mut by_run = BTreeMap::<_, ValuesByName>::new();
    for row in rows.iter() {
        if let Some((run, name)) = row.text("run").zip(row.text(name_column)) {
            let by_name = by_run.entry(run.to_owned()).or_default();
            let values = by_name.entry(name.to_owned()).or_default();
            values.extend(row.text("value").map(str::to_owned));
        }
    }
    by_run
}

fn add_op_times(
    loops: Vec<&mut Timings>,
    session: &Session,
    scan: &Scan,
    control: &Control,
) -> Result<()> {
    let memory = scan.reserve("the times of ops in each step");
    let mut sums = OpTimeSums::default();
    let read_only: Vec<&Timings> = loops.iter().map(|timings| &**timings).collect();
    let sum_batch = |ops: &Batch| BatchSums::of(ops, &read_only);
    let mut add = |of_batch| memory.grow(sums.add(of_batch));
    if session.has_original_tables(control)? {
        kernel::each_piece_of_ops(scan, &OP_COLUMNS, sum_batch, add)?;
    } else {
        for rows in session.sql(
            &format!("SELECT {} FROM ops", OP_COLUMNS.join(", ")),
            control,
        )? {
            add(sum_batch(
                &Batch::from_stored(OPS, &rows?).map_err(Error::encoding)?,
            )?)?;
        }
    }
    sums.hand_over(loops);
    Ok(())
}
