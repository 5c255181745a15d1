//! The sections of the page. The module of each turns rows of analyses into parts.

mod breakdown;
mod collectives;
mod common;
mod comparison;
mod compilations;
mod configuration;
mod findings;
mod growth;
mod idle;
mod input;
mod kernels;
mod lines;
mod memory;
mod memory_charts;
mod memory_holders;
mod ops;
mod outlines;
mod problems;
mod programs;
mod scopes;
mod steps;
mod timeline;
mod timeline_lanes;
mod timeline_path;
mod transfers;
mod trend;

pub(super) use self::memory::charted_profiles;
use self::outlines::{Absence, Content, OUTLINES, Outline};
use super::data::PageData;
use super::model::{self, AbsentSection, Card, Contents, Section};
use crate::analysis;

/// The findings come first on the page. They are made last, since they link to the others.
pub(super) fn all(data: &PageData) -> Contents {
    let mut sections = Vec::new();
    let mut absent = Vec::new();
    for outline in &OUTLINES {
        let cards = outline.content.cards(data);
        let reasons = outline.absences(data, &cards);
        if !cards.is_empty() {
            sections.push(outline.section(data, cards, reasons));
        } else if !reasons.is_empty() {
            let (id, title) = (outline.id, outline.title);
            absent.push(AbsentSection { id, title, reasons });
        }
    }
    sections.insert(0, findings::section(data, &sections));
    Contents { sections, absent }
}

impl Outline {
    fn section(&self, data: &PageData, cards: Vec<Card>, absences: Vec<String>) -> Section {
        let mut analyses = self.analyses.to_vec();
        match &data.trend {
            Some(trend) if self.id == trend::ID => analyses = trend::analyses(trend).to_vec(),
            _ => analyses.retain(|analysis| data.rows(analysis).next().is_some()),
        }
        Section {
            id: self.id,
            title: self.title,
            lead: self.lead,
            card_width: self.card_width,
            queries: analyses.iter().flat_map(|it| data.queries(it)).collect(),
            absences,
            cards,
        }
    }

    /// A sentence for each reason that some runs have nothing to show.
    fn absences(&self, data: &PageData, cards: &[Card]) -> Vec<String> {
        let is_shown = |run: usize| {
            cards.iter().any(|card| match card.run {
                Some(own) => own == run,
                None => data.has_rows_of_run(self.analyses[0], run),
            })
        };
        let mut runs_by_reason: Vec<(String, Vec<String>)> = Vec::new();
        let mut main_loop_count = 0;
        // What a capture lacks is said once, of its main loop. That loop has the memory of the others.
        for run in (0..data.runs.len()).filter(|run| data.subjects[*run].is_main_loop()) {
            main_loop_count += 1;
            if is_shown(run) {
                continue;
            }
            let Some(reason) = self.reason(data, run) else {
                continue;
            };
            let name = model::name(&data.runs[run]);
            match runs_by_reason.iter_mut().find(|known| known.0 == reason) {
                Some((_, runs)) => runs.push(name),
                None => runs_by_reason.push((reason, vec![name])),
            }
        }
        let spell = |(reason, runs): (String, Vec<String>)| {
            if cards.is_empty() && runs.len() == main_loop_count {
                return reason;
            }
            format!("Nothing for {}. {reason}", runs.join(", "))
        };
        runs_by_reason.into_iter().map(spell).collect()
    }

    /// Why a run would have nothing in this section.
    fn reason(&self, data: &PageData, run: usize) -> Option<String> {
        let reason = match self.absence {
            Absence::Unremarkable => return None,
            Absence::Unless(has_what_it_needs, reason) if has_what_it_needs(data, run) => {
                match data.subjects[run].has_finding("incomplete_trace") {
                    true => format!("{reason} But the trace is incomplete."),
                    false => reason.to_owned(),
                }
            }
            _ => analysis::find(self.analyses[0]).ok()?.absence(),
        };
        Some(
            match data.subjects[run].summaries[0].damaged_source_count() {
                0 => reason,
                _ => format!("The data may be in what could not be read. {reason}"),
            },
        )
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
            Content::ByRun(parts_of) => (0..data.runs.len())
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
