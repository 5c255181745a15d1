//! The statements that only the findings need, and how their rows become each run's [`Evidence`].

use std::collections::BTreeMap;

use super::evidence::{Compile, Evidence, IdleTime, Leak, Spike, Stage, TypeTime};
use crate::error::Result;
use crate::kernel::{Framework, MAX_SPIKE_BUFFERS};
use crate::query::Answer;
use crate::question::{self, Analysis, ResultSet, Row, Statement};
use crate::summary::gather::{RunsInProgress, run_of};

/// In the order that [`add_evidence`] takes.
const EVIDENCE_SQL: [&str; 7] = [
    "SELECT * FROM frameworks() ORDER BY profile_id",
    "SELECT * FROM idle_times() ORDER BY host, device, cause, subject, detail",
    "SELECT * FROM compiles() ORDER BY start_ns, profile_id",
    "WITH\n-- @include _input_stages\nSELECT * FROM input_stages WHERE is_slowest ORDER BY host",
    "-- @param top count = 1\n-- @param percentiles bool = false\nWITH\n-- @include _ranked_types
    SELECT * FROM ranked WHERE kind = 'compute' AND label IS NOT NULL",
    "SELECT * FROM growth() WHERE is_leak ORDER BY profile_id, allocator_name, holder",
    "SELECT * FROM spikes() ORDER BY profile_id, host, allocator_name, size_bytes DESC, holder",
];

pub(in crate::summary) fn statements() -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    for sql in EVIDENCE_SQL {
        statements.push(Analysis::own(sql)?.with_defaults()?);
    }
    let holders = [
        ("programs", "1".to_owned()),
        ("top", MAX_SPIKE_BUFFERS.to_string()),
    ];
    statements.push(question::find("program_memory")?.bind(&holders)?);
    Ok(statements)
}

/// Adds the answers to [`statements`] to `runs`, which must have their steps and programs already.
pub(in crate::summary) fn add_evidence(
    runs: &mut RunsInProgress,
    answers: impl Iterator<Item = Result<Answer>>,
) -> Result<()> {
    let [
        frameworks,
        idle_times,
        compiles,
        stages,
        types,
        leaks,
        spikes,
        program_holders,
    ] = question::result_sets(answers)?;
    for_series(runs, &idle_times, |found, row| {
        found.idle_times.push(IdleTime::of(row))
    });
    for_series(runs, &compiles, |found, row| {
        found.compiles.push(Compile::of(row))
    });
    for_series(runs, &stages, |found, row| {
        found.slowest_stages.push(Stage::of(row))
    });
    for_series(runs, &types, |found, row| {
        found.top_types.push(TypeTime::of(row))
    });
    for_profile(runs, &leaks, |found, row| found.leaks.push(Leak::of(row)));
    for_profile(runs, &spikes, |found, row| {
        found.spikes.push(Spike::of_allocator(row))
    });
    add_frameworks(runs, &frameworks);
    add_spikes_of_programs(runs, &program_holders);
    Ok(())
}

fn for_series(runs: &mut RunsInProgress, rows: &ResultSet, add: impl Fn(&mut Evidence, Row<'_>)) {
    for row in rows.iter() {
        if let Some(run) = runs.of_series(row) {
            add(&mut run.evidence, row);
        }
    }
}

fn for_profile(runs: &mut RunsInProgress, rows: &ResultSet, add: impl Fn(&mut Evidence, Row<'_>)) {
    for row in rows.iter() {
        if let Some(run) = runs.of_profile(row) {
            add(&mut run.evidence, row);
        }
    }
}

fn add_frameworks(runs: &mut RunsInProgress, rows: &ResultSet) {
    let named = |row: Row<'_>| {
        Framework::ALL
            .into_iter()
            .find(|it| row.text("framework") == Some(it.name()))
    };
    let by_profile: BTreeMap<_, _> = rows
        .iter()
        .map(|row| (row.int("profile_id"), named(row)))
        .collect();
    for run in runs.all() {
        let of_host = run
            .profile_ids
            .iter()
            .find_map(|id| *by_profile.get(&Some(*id))?);
        let is_step_stats = run.format() == Some("step_stats");
        run.evidence.framework = of_host.or(is_step_stats.then_some(Framework::TensorFlow));
    }
}

/// Only those of a run's largest program count.
fn add_spikes_of_programs(runs: &mut RunsInProgress, holders: &ResultSet) {
    let mut by_run = BTreeMap::<_, Vec<_>>::new();
    for row in holders.iter() {
        let spikes = by_run.entry(run_of(row)).or_default();
        spikes.extend(Spike::of_program(row));
    }
    for run in runs.all() {
        let Some(largest) = &run.largest_program else {
            continue;
        };
        let spikes = by_run.get(run.name.as_str()).into_iter().flatten();
        let of_largest = spikes.filter(|spike| spike.place.1 == largest.hlo_module);
        run.evidence.spikes.extend(of_largest.cloned());
    }
}
