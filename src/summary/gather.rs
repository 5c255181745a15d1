//! The statements that a summary runs, and how their rows become one [`RunSummary`] for each run.
//!
//! Running and reading are separate, so that the report can run these statements over the same
//! passes as its own.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::{self, MemoryPeak};
use super::run::{OpTime, RunSummary, ThreadSettings};
use super::source::{LineTime, ProgramSize, SourceLine};
use super::steps::{self, Measurements};
use super::{findings, titles};
use crate::error::Result;
use crate::query::Answer;
use crate::question::{self, Analysis, ResultSet, Row, Statement};

/// How many ops are kept for each type of device.
const TOP_OP_COUNT: &str = "5";
const TOP_LINE_COUNT: &str = "3";

/// Each profile's steps in order, and then its row for the work outside them.
const STEPS_SQL: &str = "WITH
-- @include _step_slots
SELECT run, format, capture, loop_name, loop_rank, profile_id, host, step_index, step, origin,
  wall_start_ns, wall_ns, is_warmup
FROM step_slots ORDER BY profile_id, step_index NULLS LAST";

const TRACE_FAULTS_SQL: &str = "SELECT profile_id, code, device, cut_ns, message
FROM diagnostics WHERE code IN ('incomplete_trace', 'out_of_memory')
ORDER BY profile_id, message, device";

const TOP_OPS_SQL: &str = "WITH
-- @include _ranked_ops
SELECT * FROM ranked ORDER BY series_id, section, device_type, place";

const DEVICES_SQL: &str = "WITH
-- @include _work_spans
SELECT profile_id, host, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns
FROM work_spans GROUP BY profile_id, host, device";

const PARTS_SQL: &str = "WITH
-- @include _parts
SELECT * FROM parts";

const WAITS_SQL: &str = "WITH
-- @include _input_waits
SELECT profile_id, step_index, wait_ns FROM input_waits ORDER BY host";

/// Those that ran come before those of a dump.
const PROGRAMS_SQL: &str = "SELECT run, profile_id, hlo_module, total_bytes, temp_bytes
FROM hlo_modules WHERE total_bytes > 0 AND has_run IS NOT FALSE
ORDER BY has_run NULLS LAST, total_bytes DESC, hlo_module, temp_bytes";

const SOURCES_SQL: &str = "SELECT run, count(*) AS source_count,
  sum(CASE WHEN status IN ('ok', 'truncated') THEN 0 ELSE 1 END) AS damaged_count,
  min(CASE WHEN status NOT IN ('ok', 'truncated') THEN path END) AS damaged_path
FROM sources GROUP BY run";

/// The thread counts of each run whose configs agree on them.
const THREADS_SQL: &str = "SELECT run, max(inter_op_parallelism_threads) AS inter_op,
  max(intra_op_parallelism_threads) AS intra_op
FROM session_configs GROUP BY run
HAVING min(inter_op_parallelism_threads) = max(inter_op_parallelism_threads)
  AND min(intra_op_parallelism_threads) = max(intra_op_parallelism_threads)";

/// What a summary needs besides `memory_peak`, in the order that [`from_answers`] takes.
pub(crate) fn statements() -> Result<Vec<Statement>> {
    let top_ops = [("top", TOP_OP_COUNT), ("percentiles", "false")];
    let mut statements = vec![Analysis::own(TOP_OPS_SQL)?.bind(&top_ops)?];
    statements.push(question::find("source_lines")?.bind(&[("top", TOP_LINE_COUNT)])?);
    for sql in [
        STEPS_SQL,
        DEVICES_SQL,
        PARTS_SQL,
        WAITS_SQL,
        TRACE_FAULTS_SQL,
        SOURCES_SQL,
        THREADS_SQL,
        PROGRAMS_SQL,
    ] {
        statements.push(Analysis::own(sql)?.with_defaults()?);
    }
    statements.extend(findings::gather::statements()?);
    Ok(statements)
}

/// Builds the summaries from the answers to [`statements`] and the rows of `memory_peak`.
pub(crate) fn from_answers(
    mut answers: impl Iterator<Item = Result<Answer>>,
    peaks: &ResultSet,
) -> Result<Vec<RunSummary>> {
    let [
        top_ops,
        top_lines,
        steps,
        devices,
        parts,
        waits,
        faults,
        sources,
        threads,
        programs,
    ] = question::first_result_sets(&mut answers)?;
    let mut runs = RunsInProgress::default();
    runs.add_steps(
        &steps,
        &Measurements::new(&devices, &parts, &waits, &faults),
    );
    runs.add_top_ops(&top_ops);
    runs.add_peaks(peaks);
    runs.add_sources(&sources);
    runs.add_threads(&threads);
    runs.add_top_lines(&top_lines);
    runs.add_programs(&programs);
    findings::gather::add_evidence(&mut runs, answers)?;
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

pub(super) fn run_of(row: Row<'_>) -> &str {
    row.text("run").unwrap_or_default()
}

fn rows_by_run(rows: &ResultSet) -> BTreeMap<&str, Row<'_>> {
    rows.iter().map(|row| (run_of(row), row)).collect()
}

/// The summaries while the results are being added to them.
#[derive(Default)]
pub(super) struct RunsInProgress {
    by_key: BTreeMap<RunKey, RunSummary>,
    /// The summary of each counted profile's main loop, by `profile_id`.
    key_of_profile: BTreeMap<Option<i64>, RunKey>,
}

impl RunsInProgress {
    /// The summary of the run, format, capture and loop that `row` names.
    pub(super) fn of_series(&mut self, row: Row<'_>) -> Option<&mut RunSummary> {
        self.by_key.get_mut(&RunKey::of(row))
    }

    /// The summary of the main loop of the profile that `row` names.
    pub(super) fn of_profile(&mut self, row: Row<'_>) -> Option<&mut RunSummary> {
        let key = self.key_of_profile.get(&row.int("profile_id"))?;
        self.by_key.get_mut(key)
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut RunSummary> {
        self.by_key.values_mut()
    }

    fn entry(&mut self, key: RunKey) -> &mut RunSummary {
        self.by_key.entry(key).or_insert_with_key(|key| RunSummary {
            capture: key.capture.clone(),
            loop_name: key.loop_name.clone(),
            is_main_loop: key.loop_rank == MAIN_LOOP_RANK,
            ..RunSummary::new(&key.run, key.format.as_deref())
        })
    }

    fn add_steps(&mut self, rows: &ResultSet, measurements: &Measurements<'_>) {
        let rows: Vec<_> = rows.iter().collect();
        for steps in rows.chunk_by(|a, b| a.int("profile_id") == b.int("profile_id")) {
            let profile_id = steps[0].int("profile_id");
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
                measurements.add_loop(summary, profile_id, steps);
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
                    source: SourceLine::of(row),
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

    fn add_top_lines(&mut self, rows: &ResultSet) {
        let mut by_series = BTreeMap::<_, Vec<_>>::new();
        for row in rows.iter() {
            let series = ["run", "format", "capture", "loop_name"].map(|column| row.text(column));
            by_series.entry(series).or_default().push(LineTime::of(row));
        }
        for run in self.by_key.values_mut() {
            let series = [
                Some(run.name()),
                run.format(),
                run.capture(),
                run.loop_name(),
            ];
            run.top_lines = by_series.get(&series).cloned().unwrap_or_default();
        }
    }

    /// A capture's programs go to its own summary. A dump's go to any of its run that has none.
    fn add_programs(&mut self, rows: &ResultSet) {
        let mut of_dumps = BTreeMap::new();
        for row in rows.iter() {
            match self.of_profile(row) {
                Some(run) => {
                    run.largest_program
                        .get_or_insert_with(|| ProgramSize::of(row));
                }
                None => {
                    of_dumps.entry(run_of(row)).or_insert(row);
                }
            }
        }
        for run in self.by_key.values_mut() {
            if run.is_main_loop && run.largest_program.is_none() {
                run.largest_program = of_dumps.get(run.name()).copied().map(ProgramSize::of);
            }
        }
    }

    fn add_peaks(&mut self, rows: &ResultSet) {
        for row in rows.iter() {
            if let Some(run) = self.of_profile(row) {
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
                run.evidence.damaged_path = row.text("damaged_path").map(str::to_owned);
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
    steps::join_devices(&mut run.devices);
    memory::fullest_first(&mut run.memory_peaks, MemoryPeak::sizes);
    run.findings = findings::of(&run);
    run
}
