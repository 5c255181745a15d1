//! What the page sets side by side: each run, or each capture and loop of a run that has several.

use super::natural;
use crate::question::Row;
use crate::summary::{Finding, RunSummary};

pub(super) struct Subject {
    /// One for each format if this is a whole run, and otherwise just one.
    pub summaries: Vec<RunSummary>,
    is_whole_run: bool,
}

impl Subject {
    /// `summaries` are in the order that a summary gives them. Runs and captures come out in natural order.
    pub(super) fn all(summaries: &[RunSummary]) -> Vec<Subject> {
        let mut subjects = Vec::new();
        for of_run in summaries.chunk_by(|a, b| a.name() == b.name()) {
            let is_whole_run = of_run
                .windows(2)
                .all(|pair| pair[0].format() != pair[1].format());
            let part_length = if is_whole_run { of_run.len() } else { 1 };
            subjects.extend(of_run.chunks(part_length).map(|part| Subject {
                summaries: part.to_vec(),
                is_whole_run,
            }));
        }
        subjects.sort_by_cached_key(|subject: &Subject| {
            let capture = subject.summaries[0].capture().unwrap_or_default();
            (natural::key(subject.run_name()), natural::key(capture))
        });
        subjects
    }

    pub(super) fn run_name(&self) -> &str {
        self.summaries[0].name()
    }

    pub(super) fn is_whole_run(&self) -> bool {
        self.is_whole_run
    }

    pub(super) fn is_main_loop(&self) -> bool {
        self.summaries[0].is_main_loop()
    }

    /// Of equals, the first.
    pub(super) fn summary_with_most_steps(&self) -> &RunSummary {
        let step_count = |summary: &&RunSummary| summary.step_durations().map(|it| it.count);
        let most = self.summaries.iter().rev().max_by_key(step_count);
        most.unwrap_or(&self.summaries[0])
    }

    /// The highest peak of either kind, on any allocator, as in the analysis `runs`.
    pub(super) fn peak_bytes(&self) -> Option<i64> {
        let peaks = self.summaries.iter().flat_map(RunSummary::memory_peaks);
        let sizes = peaks.map(|peak| peak.traced_peak_bytes.max(peak.peak_in_use_bytes));
        sizes.max().flatten()
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.summaries.iter().flat_map(RunSummary::findings)
    }

    pub(super) fn has_finding(&self, code: &str) -> bool {
        self.findings().any(|finding| finding.code() == code)
    }

    /// Whether a finding names the allocator of this row.
    pub(super) fn has_finding_on_allocator(&self, row: &Row<'_>) -> bool {
        let own = row.text("host").zip(row.text("allocator_name"));
        let mut named = self.findings().filter_map(|it| it.allocator.as_ref());
        named.any(|(host, name)| own == Some((host, name)))
    }

    pub(super) fn title(&self) -> &str {
        let first = &self.summaries[0];
        if self.is_whole_run {
            first.name()
        } else {
            first.title()
        }
    }

    /// Whether a row of an analysis is about this. One that names no loop goes with the main loop.
    pub(super) fn holds(&self, row: &Row<'_>) -> bool {
        let part = &self.summaries[0];
        if row.text("run") != Some(part.name()) {
            return false;
        }
        if self.is_whole_run {
            return true;
        }
        let agrees = |column, own| !row.has_column(column) || row.text(column) == own;
        let profile_id = row.has_column("profile_id").then(|| row.int("profile_id"));
        agrees("format", part.format())
            && agrees("capture", part.capture())
            && agrees("loop_name", part.loop_name())
            && (part.is_main_loop() || row.has_column("loop_name"))
            && profile_id
                .flatten()
                .is_none_or(|id| part.profile_ids.contains(&id))
    }
}
