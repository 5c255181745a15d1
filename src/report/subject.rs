//! What the page sets side by side: each run, or each capture and loop of a run that has several.

use crate::question::Row;
use crate::summary::RunSummary;

pub(super) struct Subject {
    /// One for each format if this is a whole run, and otherwise just one.
    pub summaries: Vec<RunSummary>,
    is_whole_run: bool,
}

impl Subject {
    /// `summaries` are in the order that a summary gives them.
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
        subjects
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
