//! The head of the page: a run's key figures, and the findings of its summary.

use std::cmp::Reverse;

use super::common::{PlaceNamer, group_by};
use crate::report::data::PageData;
use crate::report::model::{self, Figure, Part, ShownFinding};
use crate::report::table::{TitledColumn, column};

const PEAKS: [TitledColumn; 2] = [
    column("traced_peak_bytes", "traced peak"),
    column("peak_in_use_bytes", "peak in use"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut figures = median_steps(data, run);
    figures.extend(highest_peaks(data, run));

    let findings = findings(data, run);
    let verdict = if !findings.is_empty() {
        Part::Findings(findings)
    } else if data.rows_of_run("top_ops", run).is_empty() {
        Part::note("This run holds no timed ops.")
    } else {
        Part::note("Nothing stands out.")
    };
    vec![Part::Figures(figures), verdict]
}

/// One figure for each format that the run was traced in.
fn median_steps(data: &PageData, run: usize) -> Vec<Figure> {
    let by_format = group_by(&data.rows_of_run("steps", run), |row| row.text("format"));
    let mut figures = Vec::new();
    for steps in &by_format {
        let Some(median_ns) = steps[0].int("median_ns") else {
            continue;
        };
        let title = match steps[0].text("format") {
            Some(format) if by_format.len() > 1 => format!("median step in {format}"),
            _ => "median step".to_owned(),
        };
        figures.push(Figure {
            value: model::time(median_ns),
            title,
        });
    }
    figures
}

/// The highest peak of each kind. The two can belong to different allocators.
fn highest_peaks(data: &PageData, run: usize) -> Vec<Figure> {
    let peaks = data.rows_of_run("memory_peak", run);
    let allocators = PlaceNamer::new(&peaks, "allocator_name");
    let has_several_allocators = group_by(&peaks, |peak| allocators.name(peak)).len() > 1;
    let mut figures = Vec::new();
    for kind in PEAKS {
        // Of equal peaks, `min_by_key` takes the first, where `max_by_key` would take the last.
        let Some(highest) = peaks.iter().min_by_key(|peak| Reverse(peak.int(kind.name))) else {
            continue;
        };
        let Some(bytes) = highest.int(kind.name) else {
            continue;
        };
        let mut title = kind.title.to_owned();
        if has_several_allocators {
            title += &format!(" of {}", allocators.name(highest));
        }
        figures.push(Figure {
            value: model::size(bytes),
            title,
        });
    }
    figures
}

/// A run has a summary for each format. If it has several, each finding names its format.
fn findings(data: &PageData, run: usize) -> Vec<ShownFinding> {
    let summaries = &data.subjects[run].summaries;
    let mut findings = Vec::new();
    for summary in summaries {
        for finding in summary.findings() {
            let mut text = model::sentence(finding.message());
            if summaries.len() > 1
                && let Some(format) = summary.format()
            {
                text += &format!(" (in {format})");
            }
            findings.push(ShownFinding {
                text,
                advice: finding.advice().to_owned(),
                analysis: finding.analysis().to_owned(),
            });
        }
    }
    findings
}
