//! The head of the page: how the runs compare, and each run's key figures and findings.

use std::collections::BTreeSet;

use super::common::{PlaceNamer, group_by, in_format};
use super::{comparison, memory, trend};
use crate::report::data::{PROBLEMS, PageData};
use crate::report::model::{self, Card, CardWidth, Figure, Link, Part, Section, ShownFinding};
use crate::report::table::{TitledColumn, column};
use crate::summary::Finding;

const PEAKS: [TitledColumn; 2] = [
    column("traced_peak_bytes", "traced peak"),
    column("peak_in_use_bytes", "peak in use"),
];

/// `others` are the rest of the page.
pub(super) fn section(data: &PageData, others: &[Section]) -> Section {
    let mut cards = Vec::from_iter(over_the_runs(data, others));
    for run in 0..data.runs.len() {
        let parts = of_run(data, run, others);
        let run = Some(run);
        cards.push(Card { run, parts });
    }
    let findings = data.subjects.iter().flat_map(|subject| subject.findings());
    let mut cited: BTreeSet<&str> = findings.map(Finding::analysis).collect();
    // A section has the command of each analysis that it shows.
    cited.retain(|analysis| data.rows(analysis).next().is_none());
    let analyses = ["findings"].into_iter().chain(cited);
    Section {
        id: "findings",
        title: "Findings",
        lead: "",
        cards,
        card_width: CardWidth::Third,
        absences: Vec::new(),
        queries: analyses.flat_map(|it| data.queries(it)).collect(),
    }
}

fn over_the_runs(data: &PageData, others: &[Section]) -> Option<Card> {
    let headline = |id, (text, small_print)| ShownFinding {
        text,
        advice: small_print,
        subject: String::new(),
        evidence: Vec::from_iter(link(id, None, others)),
    };
    let of_trend = trend::headlines(data).into_iter();
    let mut shown: Vec<_> = of_trend.map(|it| headline(trend::ID, it)).collect();
    let slowest = comparison::headline(data);
    shown.extend(slowest.map(|text| headline(comparison::ID, (text, String::new()))));
    (!shown.is_empty()).then(|| Card {
        run: None,
        parts: vec![Part::Findings(shown)],
    })
}

fn of_run(data: &PageData, run: usize, others: &[Section]) -> Vec<Part> {
    let mut figures = median_steps(data, run);
    figures.extend(highest_peaks(data, run));

    let findings = findings(data, run, others);
    let verdict = if !findings.is_empty() {
        Part::Findings(findings)
    } else if data.has_rows_of_run("top_ops", run) {
        Part::Verdict("Nothing stands out.".to_owned())
    } else {
        Part::Verdict("No op belongs to these steps.".to_owned())
    };
    vec![verdict, Part::Figures(figures)]
}

/// One figure for each format that the run was traced in.
fn median_steps(data: &PageData, run: usize) -> Vec<Figure> {
    let subject = &data.subjects[run];
    let figures = subject.summaries.iter().filter_map(|summary| {
        Some(Figure {
            value: model::time(summary.step_durations()?.median_ns as i64),
            title: format!("median step{}", in_format(subject, summary)),
        })
    });
    figures.collect()
}

/// The highest peak of each kind. The two can belong to different allocators. Of several whose
/// peaks read the same, it names the one that the findings and the section on memory lead with.
fn highest_peaks(data: &PageData, run: usize) -> Vec<Figure> {
    let peaks = memory::peaks_in_order(data, run);
    let allocators = PlaceNamer::new(&peaks, "allocator_name");
    let has_several_allocators = group_by(&peaks, |peak| allocators.name(peak)).len() > 1;
    let mut figures = Vec::new();
    for kind in PEAKS {
        let Some(bytes) = peaks.iter().filter_map(|peak| peak.int(kind.name)).max() else {
            continue;
        };
        let value = model::size(bytes);
        let mut title = kind.title.to_owned();
        let leader = peaks.iter().find(|peak| kind.cell(**peak).text == value);
        if let Some(leader) = leader.filter(|_| has_several_allocators) {
            title += &format!(" of {}", allocators.name(leader));
        }
        figures.push(Figure { value, title });
    }
    figures
}

/// A run has a summary for each format. If it has several, each finding names its format.
fn findings(data: &PageData, run: usize, others: &[Section]) -> Vec<ShownFinding> {
    let subject = &data.subjects[run];
    let mut findings = Vec::new();
    for summary in &subject.summaries {
        for finding in summary.findings() {
            findings.push(ShownFinding {
                text: model::sentence(finding.message()) + &in_format(subject, summary),
                advice: finding.advice().to_owned(),
                subject: model::sentence(finding.subject()),
                evidence: evidence(finding, data, run, others),
            });
        }
    }
    findings
}

fn evidence(finding: &Finding, data: &PageData, run: usize, others: &[Section]) -> Vec<Link> {
    let own_name = Some(data.subjects[run].run_name());
    let has_problems = data.rows(PROBLEMS).any(|it| it.text("run") == own_name);
    // The one finding on a trace that no problem stands behind is that it has no ops.
    if finding.analysis() == "health" && !has_problems {
        let to_the_note = Link {
            target: "absent-ops".to_owned(),
            title: "Nothing to show",
        };
        return vec![link("ops", Some(run), others).unwrap_or(to_the_note)];
    }
    let ids = sections_with_evidence(finding).iter();
    ids.filter_map(|id| link(id, Some(run), others)).collect()
}

/// Those that have the figures which the finding was drawn from.
fn sections_with_evidence(finding: &Finding) -> &'static [&'static str] {
    match (finding.code(), finding.analysis()) {
        ("out_of_memory", _) => &["memory", "problems"],
        ("memory_reserved", _) => &["memory", "programs"],
        (_, "health") => &["problems"],
        (_, "input_pipeline") => &["input", "idle"],
        (_, "compilations") => &["compilations", "idle"],
        (_, "idle_causes" | "host_functions" | "launches") => &["idle", "breakdown"],
        (_, "stragglers") => &["breakdown", "collectives"],
        (_, "collectives") => &["collectives", "transfers"],
        (_, "exposed_communication") => &["transfers", "breakdown"],
        (_, "top_ops") => &["ops"],
        (_, "op_types") => &["scopes"],
        (_, "source_lines") => &["lines"],
        (_, "steps") => &["steps"],
        (_, "configs") => &["configuration"],
        (_, "memory_peak" | "live_at_peak") => &["memory"],
        (_, "memory_growth") => &["growth"],
        (_, "program_memory") => &["programs"],
        _ => &[],
    }
}

/// To the card that a section has on this run, if it has one.
fn link(id: &str, run: Option<usize>, sections: &[Section]) -> Option<Link> {
    let section = sections.iter().find(|section| section.id == id)?;
    let mut cards = section.cards.iter();
    let card = cards.find(|card| card.run.is_none() || card.run == run)?;
    Some(Link {
        target: card.run.map_or(id.to_owned(), |run| format!("{id}-{run}")),
        title: section.title,
    })
}
