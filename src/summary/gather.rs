//! The statements that a summary runs, and how their rows become one [`RunSummary`] for each run.
//!
//! Running and reading are separate, so that the report can run these statements in the same pass
//! over the raw files as its own.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::{self, MemoryPeak};
use super::run::{OpTime, RunSummary, ThreadSettings};
use super::work::WorkByProfile;
use super::{findings, sweep, titles};
use crate::analysis::{Analysis, ResultSet, Row, Statement};
use crate::error::Result;
use crate::query::Answer;

/// How many ops are kept for each type of device.
const TOP_OP_COUNT: &str = "5";

/// Each profile's steps in order, and then its row for the work outside them.
const STEPS_SQL: &str = "WITH
-- @include _step_slots
SELECT run, format, capture, loop_name, loop_rank, profile_id, host, step_index, step, origin,
  start_ns, wall_start_ns, wall_ns, has_wall_time, is_warmup, is_counted, profile_step_count
FROM step_slots ORDER BY profile_id, step_index NULLS LAST";

const TRACE_FAULTS_SQL: &str = "SELECT profile_id, device, cut_ns, message
FROM diagnostics WHERE code = 'incomplete_trace' ORDER BY profile_id, message";

/// The `top_ops` analysis, without the second scan that its median and p95 take.
const TOP_OPS_SQL: &str = "WITH
-- @include _counted_ops
,
timed AS (
  SELECT series_id, step_index, device, kind, name AS label, op_type, hlo_module,
    self_ns AS time_ns, num_occurrences
  FROM counted_ops
),
-- @include _leaders
SELECT * FROM leaders ORDER BY series_id, section, device_type, place";

const SOURCES_SQL: &str = "SELECT run, count(*) AS source_count,
  sum(CASE WHEN status IN ('ok', 'truncated') THEN 0 ELSE 1 END) AS damaged_count
FROM sources GROUP BY run";

/// The thread counts of each run whose configs agree on them.
const THREADS_SQL: &str = "SELECT run, max(inter_op_parallelism_threads) AS inter_op,
  max(intra_op_parallelism_threads) AS intra_op
FROM session_configs GROUP BY run
HAVING min(inter_op_parallelism_threads) = max(inter_op_parallelism_threads)
  AND min(intra_op_parallelism_threads) = max(intra_op_parallelism_threads)";

/// Every op that occupies a device. There can be millions, so they are read as a stream.
const WORK_SQL: &str = "WITH
-- @include _work
SELECT profile_id, step_index, host, device, start_ns, end_ns, class, is_input_wait FROM work";

/// What a summary needs besides `memory_peak`, in the order that [`from_results`] takes.
pub(crate) fn statements() -> Result<[Statement; 6]> {
    Ok([
        Analysis::parse("summary", STEPS_SQL)?.with_defaults()?,
        Analysis::parse("summary", TOP_OPS_SQL)?.bind(&[("top", TOP_OP_COUNT)])?,
        Statement::of_sql(SOURCES_SQL),
        Statement::of_sql(THREADS_SQL),
        Statement::of_sql(TRACE_FAULTS_SQL),
        Analysis::parse("summary", WORK_SQL)?.with_defaults()?,
    ])
}

/// Builds the summaries from the results of [`statements`] and the rows of `memory_peak`.
pub(crate) fn from_results(results: [Answer; 6], peaks: &ResultSet) -> Result<Vec<RunSummary>> {
    let [steps, top_ops, sources, threads, faults, work_rows] = results;
    let mut work = WorkByProfile::default();
    for batch in work_rows {
        work.add_batch(&batch?)?;
    }
    work.add_faults(&faults.into_result_set()?);

    let mut runs = RunsInProgress::default();
    runs.add_steps(&steps.into_result_set()?, work);
    runs.add_top_ops(&top_ops.into_result_set()?);
    runs.add_peaks(peaks);
    runs.add_sources(&sources.into_result_set()?);
    runs.add_threads(&threads.into_result_set()?);
    let mut summaries: Vec<_> = runs.by_key.into_values().map(finish).collect();
    for of_run in summaries.chunk_by_mut(|a, b| a.name == b.name) {
        titles::name_summaries(of_run);
    }
    Ok(summaries)
}

/// The name in a column, with a stand-in for NULL.
pub(super) fn name_in(row: Row<'_>, column: &str) -> String {
    row.text(column).unwrap_or("(unnamed)").to_owned()
}

/// What a summary is of: a series of `queries/_step_slots.sql`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RunKey {
    run: String,
    format: Option<String>,
    capture: Option<String>,
    loop_rank: i64,
    loop_name: Option<String>,
}

const MAIN_LOOP_RANK: i64 = 1;

impl RunKey {
    fn of(row: Row<'_>) -> RunKey {
        RunKey {
            run: run_of(row).to_owned(),
            format: row.text("format").map(str::to_owned),
            capture: row.text("capture").map(str::to_owned),
            loop_rank: row.int("loop_rank").unwrap_or(MAIN_LOOP_RANK),
            loop_name: row.text("loop_name").map(str::to_owned),
        }
    }
}

fn run_of(row: Row<'_>) -> &str {
    row.text("run").unwrap_or_default()
}

fn rows_by_run(rows: &ResultSet) -> BTreeMap<&str, Row<'_>> {
    rows.iter().map(|row| (run_of(row), row)).collect()
}

/// The summaries while the results are being added to them.
#[derive(Default)]
struct RunsInProgress {
    by_key: BTreeMap<RunKey, RunSummary>,
    /// The summary of each counted profile's main loop, by `profile_id`.
    key_of_profile: BTreeMap<Option<i64>, RunKey>,
}

impl RunsInProgress {
    fn entry(&mut self, key: RunKey) -> &mut RunSummary {
        self.by_key.entry(key).or_insert_with_key(|key| RunSummary {
            capture: key.capture.clone(),
            loop_name: key.loop_name.clone(),
            is_main_loop: key.loop_rank == MAIN_LOOP_RANK,
            ..RunSummary::new(&key.run, key.format.as_deref())
        })
    }

    fn add_steps(&mut self, rows: &ResultSet, mut work: WorkByProfile) {
        let rows: Vec<_> = rows.iter().collect();
        for steps in rows.chunk_by(|a, b| a.int("profile_id") == b.int("profile_id")) {
            let profile_id = steps[0].int("profile_id");
            let sweep = sweep::ProfileSweep::new(work.take(profile_id), steps);
            let mut by_loop = BTreeMap::<_, Vec<_>>::new();
            for step in steps {
                by_loop
                    .entry(step.int("loop_rank"))
                    .or_default()
                    .push(*step);
            }
            for steps in by_loop.values() {
                let key = RunKey::of(steps[0]);
                if key.loop_rank == MAIN_LOOP_RANK {
                    self.key_of_profile.insert(profile_id, key.clone());
                }
                let summary = self.entry(key);
                summary.profile_ids.extend(profile_id);
                sweep.add_loop(summary, steps);
            }
        }
    }

    fn add_top_ops(&mut self, rows: &ResultSet) {
        let rows: Vec<_> = rows.iter().collect();
        for ops in rows.chunk_by(|a, b| a.int("series_id") == b.int("series_id")) {
            self.entry(RunKey::of(ops[0])).top_ops = ops
                .iter()
                .map(|&row| OpTime {
                    title: titles::of_op(row, ops),
                    name: name_in(row, "label"),
                    device_type: name_in(row, "device_type"),
                    kind: name_in(row, "kind"),
                    total_ns: row.int("total_ns").unwrap_or(0),
                    per_step_ns: row.int("per_step_ns"),
                    share_percent: row.float("share_percent").unwrap_or(0.0),
                })
                .collect();
        }
    }

    fn add_peaks(&mut self, rows: &ResultSet) {
        for row in rows.iter() {
            if let Some(key) = self.key_of_profile.get(&row.int("profile_id"))
                && let Some(run) = self.by_key.get_mut(key)
            {
                memory::add_peak(&mut run.memory_peaks, row);
            }
        }
    }

    /// Also adds the runs that hold no timings, since they still have sources and findings.
    fn add_sources(&mut self, rows: &ResultSet) {
        let by_run = rows_by_run(rows);
        let timed_runs: BTreeSet<_> = self.by_key.keys().map(|key| key.run.clone()).collect();
        for name in by_run.keys().filter(|name| !timed_runs.contains(**name)) {
            self.entry(RunKey {
                run: (*name).to_owned(),
                format: None,
                capture: None,
                loop_rank: MAIN_LOOP_RANK,
                loop_name: None,
            });
        }
        for run in self.by_key.values_mut() {
            if let Some(row) = by_run.get(run.name()) {
                run.source_count = row.int("source_count").unwrap_or(0) as u64;
                run.damaged_source_count = row.int("damaged_count").unwrap_or(0) as u64;
            }
        }
    }

    fn add_threads(&mut self, rows: &ResultSet) {
        let by_run = rows_by_run(rows);
        for run in self.by_key.values_mut() {
            if let Some(row) = by_run.get(run.name())
                && let Some(inter_op) = row.int("inter_op")
                && let Some(intra_op) = row.int("intra_op")
            {
                run.threads = Some(ThreadSettings { inter_op, intra_op });
            }
        }
    }
}

/// Puts a run's lists in their documented order, and draws its findings.
fn finish(mut run: RunSummary) -> RunSummary {
    run.steps
        .sort_by_key(|step| (step.duration_ns, step.number));
    // Shorter names come first, so that `GPU:2` is before `GPU:10`.
    run.devices.sort_by_cached_key(|device| {
        (
            !device.is_accelerator(),
            device.host.clone(),
            device.device.len(),
            device.device.clone(),
        )
    });
    memory::fullest_first(&mut run.memory_peaks, MemoryPeak::sizes);
    run.findings = findings::of(&run);
    run
}
