//! The sections of the page, in order. The module of each turns rows of analyses into parts.

mod breakdown;
mod common;
mod configuration;
mod findings;
mod lines;
mod memory;
mod memory_charts;
mod ops;
mod scopes;
mod steps;
mod timeline;
mod timeline_lanes;
mod transfers;

pub(super) use self::memory::charted_profiles;
use std::collections::BTreeSet;

use super::data::{PageData, shown_query};
use super::model::{self, Card, Part, Section};
use crate::analysis;
use crate::summary::Finding;

/// What a section is, whatever the inputs hold.
struct Outline {
    id: &'static str,
    title: &'static str,
    lead: &'static str,
    /// Those whose rows it shows. The first says what data the section needs.
    analyses: &'static [&'static str],
    content: Content,
}

/// How a section's cards are made.
enum Content {
    /// One card for all runs.
    Together(fn(&PageData) -> Vec<Part>),
    /// A card for each run, side by side.
    SideBySide(fn(&PageData, usize) -> Vec<Part>),
    /// A card for each run, as wide as the page.
    Stacked(fn(&PageData, usize) -> Vec<Part>),
}

/// The sections after the findings.
const OUTLINES: [Outline; 9] = [
    Outline {
        id: "steps",
        title: "Step time",
        lead: "By the wall clock. The first of several steps is warm-up. It is drawn hollow, and \
               left out of the statistics of time.",
        analyses: &["steps"],
        content: Content::Together(steps::of_all_runs),
    },
    Outline {
        id: "breakdown",
        title: "Where each step goes",
        lead: "Each instant of a step, on each device. Collective, transfer and input are the \
               time that no compute hides.",
        analyses: &["step_breakdown"],
        content: Content::SideBySide(breakdown::of_run),
    },
    Outline {
        id: "ops",
        title: "Ops",
        lead: "Self time. A share is of all the time on that type of device; launches are host \
               time, and are counted apart.",
        analyses: &["top_ops"],
        content: Content::Together(ops::of_all_runs),
    },
    Outline {
        id: "scopes",
        title: "Time by scope",
        lead: "Self time by the first two parts of the op's name, and by its type.",
        analyses: &["scopes", "op_types"],
        content: Content::SideBySide(scopes::of_run),
    },
    Outline {
        id: "lines",
        title: "Source lines",
        lead: "The lines of your program with most self time, and those that hold most of the \
               memory that XLA planned for its largest program.",
        analyses: &["source_lines", "program_memory"],
        content: Content::SideBySide(lines::of_run),
    },
    Outline {
        id: "memory",
        title: "Memory",
        lead: "The traced level sums the allocations in the trace, so it misses what is \
               reserved, and what was there before, such as weights. “In use” is the \
               allocator's own gauge.",
        analyses: &["memory_timeline", "memory_peak", "live_at_peak"],
        content: Content::SideBySide(memory::of_run),
    },
    Outline {
        id: "transfers",
        title: "Transfers",
        lead: "Measured copies include those between steps. The time that no compute hides is \
               within the steps.",
        analyses: &["transfers", "exposed_communication", "host_transfers"],
        content: Content::SideBySide(transfers::of_run),
    },
    Outline {
        id: "timeline",
        title: "A typical step",
        lead: "The step of median length. `steplake export --chrome-trace` gives every event, \
               for Perfetto.",
        analyses: &["typical_step", "critical_path"],
        content: Content::Stacked(timeline::of_run),
    },
    Outline {
        id: "configuration",
        title: "Configuration",
        lead: "",
        analyses: &["configs"],
        content: Content::Together(configuration::of_all_runs),
    },
];

pub(super) fn all(data: &PageData) -> Vec<Section> {
    let mut sections = vec![findings_section(data)];
    sections.extend(OUTLINES.iter().map(|outline| outline.section(data)));
    sections
}

/// Unlike the other sections, this has a card for every run, and its analyses depend on what was
/// found.
fn findings_section(data: &PageData) -> Section {
    let mut evidence = BTreeSet::from(["steps", "step_breakdown", "memory_peak"]);
    for summary in data.subjects.iter().flat_map(|it| &it.summaries) {
        evidence.extend(summary.findings().iter().map(Finding::analysis));
    }
    Section {
        id: "findings",
        title: "Findings",
        lead: "",
        cards: Content::SideBySide(findings::of_run).cards(data),
        is_wide: false,
        absence: None,
        queries: evidence.into_iter().filter_map(shown_query).collect(),
    }
}

impl Outline {
    fn section(&self, data: &PageData) -> Section {
        let cards = self.content.cards(data);
        let analyses = self.analyses.iter().copied();
        Section {
            id: self.id,
            title: self.title,
            lead: self.lead,
            is_wide: matches!(self.content, Content::Stacked(_)),
            absence: self.absence(data, !cards.is_empty()),
            queries: analyses.filter_map(shown_query).collect(),
            cards,
        }
    }

    /// Says which runs have nothing to show, and why.
    fn absence(&self, data: &PageData, has_cards: bool) -> Option<String> {
        let mut lacking_runs = Vec::new();
        for (run, run_name) in data.runs.iter().enumerate() {
            let mut analyses = self.analyses.iter();
            if analyses.all(|analysis| data.rows_of_run(analysis, run).is_empty()) {
                lacking_runs.push(run_name.as_str());
            }
        }
        if has_cards && lacking_runs.is_empty() {
            return None;
        }

        let mut text = "No data".to_owned();
        if has_cards {
            let names: Vec<_> = lacking_runs.iter().map(|run| model::name(run)).collect();
            text += &format!(" for {}", names.join(", "));
        }
        // The data may have been in the part of a file that is lost.
        let is_damaged = data.subjects.iter().any(|subject| {
            subject.summaries[0].damaged_source_count() > 0
                && lacking_runs.contains(&subject.title())
        });
        if is_damaged {
            text += " in what could be read";
        }
        let reason = analysis::find(self.analyses.first()?).ok()?.absence();
        Some(format!("{text}: {reason}"))
    }
}

impl Content {
    /// A card with nothing on it is left out.
    fn cards(&self, data: &PageData) -> Vec<Card> {
        let mut cards = match self {
            Content::Together(parts_of) => vec![Card {
                run: None,
                parts: parts_of(data),
            }],
            Content::SideBySide(parts_of) | Content::Stacked(parts_of) => (0..data.runs.len())
                .map(|run| Card {
                    run: Some(run),
                    parts: parts_of(data, run),
                })
                .collect(),
        };
        cards.retain(|card| !card.parts.is_empty());
        cards
    }
}
