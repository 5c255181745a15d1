//! Which run is slower, and by how much.

use crate::diff::Verdict;
use crate::diff::step_times::StepVerdicts;
use crate::display::units;
use crate::report::comparison::{Comparison, Contender};
use crate::report::data::PageData;
use crate::report::model::{self, OF_TIME, Part};
use crate::report::table::{Cell, Header, Table};

pub(super) const ID: &str = "comparison";

/// A mean that has risen this many times as far as the median is a story of its own.
const TELLING_MEAN_RATIO: f64 = 1.25;

/// What sets a run apart from the one with the shortest median.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Slower,
    /// Its median step is as quick, but some of its steps take far longer.
    SlowerAtTimes,
    /// It is the other run that has such steps.
    FasterOnAverage,
    WithinNoise,
    TooFewSteps,
}

impl Gap {
    fn of(verdicts: StepVerdicts) -> Gap {
        match (verdicts.on_median, verdicts.on_mean) {
            (_, Verdict::Better) => Gap::FasterOnAverage,
            (Verdict::Worse, _) => Gap::Slower,
            (_, Verdict::Worse) => Gap::SlowerAtTimes,
            (Verdict::Inconclusive, _) => Gap::TooFewSteps,
            _ => Gap::WithinNoise,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Gap::Slower => "slower",
            Gap::SlowerAtTimes => "slower, through a few long steps",
            Gap::FasterOnAverage => "faster on average",
            Gap::WithinNoise => "within noise",
            Gap::TooFewSteps => "too few steps to measure the noise",
        }
    }

    /// Whether it is more than noise, and the ratio of the slower run's time to the faster's.
    fn weight(self, other: &Contender, fastest: &Contender) -> (bool, f64) {
        let of_medians = other.median_ns / fastest.median_ns.max(1.0);
        let of_means = other.mean_ns.max(1.0) / fastest.mean_ns.max(1.0);
        match self {
            Gap::Slower => (true, of_medians.max(of_means)),
            Gap::SlowerAtTimes => (true, of_means),
            Gap::FasterOnAverage => (true, 1.0 / of_means),
            Gap::WithinNoise | Gap::TooFewSteps => (false, of_medians),
        }
    }
}

/// The widest gap, in words.
pub(super) fn headline(data: &PageData) -> Option<String> {
    let Comparison { fastest, others } = data.comparison.as_ref()?;
    let gaps = others.iter().map(|(it, verdicts)| (it, Gap::of(*verdicts)));
    let (other, gap) = gaps.max_by(|a, b| {
        let (a, b) = (a.1.weight(a.0, fastest), b.1.weight(b.0, fastest));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    })?;

    let name = model::name(&data.runs[other.run]);
    let base = model::name(&data.runs[fastest.run]);
    let medians = against(other.median_ns, fastest.median_ns);
    let means = against(other.mean_ns, fastest.mean_ns);
    let has_telling_mean =
        other.mean_ns * fastest.median_ns > TELLING_MEAN_RATIO * other.median_ns * fastest.mean_ns;
    Some(match gap {
        Gap::Slower if has_telling_mean => format!(
            "{name} is slower than {base}: its median step takes {medians}, and its mean step {means}."
        ),
        Gap::Slower => format!("{name} is slower than {base}: its median step takes {medians}."),
        Gap::SlowerAtTimes => format!(
            "{name} is slower than {base}, through a few long steps: its mean step takes {means}."
        ),
        Gap::FasterOnAverage => format!(
            "{base} is slower than {name}, through a few long steps: its mean step takes {}.",
            against(fastest.mean_ns, other.mean_ns)
        ),
        Gap::WithinNoise => format!(
            "No run is clearly slower than {base}. The median step of {name} takes {medians}, which chance can explain."
        ),
        Gap::TooFewSteps => format!(
            "The median steps of {name} and {base} take {medians}. There are too few steps to measure the noise."
        ),
    })
}

/// Such as `30.6 ms against 12.4 ms (2.5 times as long)`.
fn against(time_ns: f64, base_ns: f64) -> String {
    let times = [time_ns, base_ns].map(|ns| model::time(ns as i64));
    let times = times.join(" against ");
    match model::change(time_ns, base_ns, &OF_TIME) {
        Some(change) => format!("{times} ({change})"),
        None => times,
    }
}

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let Some(Comparison { fastest, others }) = &data.comparison else {
        return Vec::new();
    };
    let judged = others
        .iter()
        .map(|(it, verdicts)| (it, Gap::of(*verdicts).words()));
    let mut all: Vec<_> = judged.chain([(fastest, "the shortest median")]).collect();
    all.sort_by_key(|(contender, _)| contender.run);

    let headers = [
        "Run",
        "Verdict",
        "Median step",
        "Mean step",
        "Steps",
        "Peak memory",
    ];
    let rows = all
        .iter()
        .map(|(it, verdict)| cells(data, it, fastest, verdict));
    let table = Table::new(headers.map(Header::new).into(), rows.collect());
    let mut parts = vec![Part::Table(table)];
    if all.iter().any(|(it, _)| it.format != fastest.format) {
        parts.push(Part::note(
            "These runs were traced in different formats, whose overheads differ.",
        ));
    } else if all.iter().any(|(it, _)| it.loop_name != fastest.loop_name) {
        parts.push(Part::note(
            "The loops of these runs have different names, so a step may not be the same work in each.",
        ));
    }
    parts
}

fn cells(data: &PageData, contender: &Contender, fastest: &Contender, verdict: &str) -> Vec<Cell> {
    let time = |time_ns: f64, base_ns: f64| {
        let change = model::change(time_ns, base_ns, &OF_TIME);
        let change = change.filter(|_| contender.run != fastest.run);
        Cell::number(time_ns, model::time(time_ns as i64)).with_details(change)
    };
    let peak_bytes = data.subjects[contender.run].peak_bytes();
    let step_count = contender.step_count;
    vec![
        Cell {
            run: Some(contender.run),
            ..Cell::text(&data.runs[contender.run])
        },
        Cell::text(verdict),
        time(contender.median_ns, fastest.median_ns),
        time(contender.mean_ns, fastest.mean_ns),
        Cell::number(step_count as f64, units::number(step_count)),
        peak_bytes.map_or_else(Cell::default, |it| Cell::in_unit_of("bytes", it as f64)),
    ]
}
