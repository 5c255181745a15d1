//! What changed between two sources, and whether it is more than noise.

mod change;
mod matching;
mod noise;
mod rows;
mod side;
#[cfg(test)]
mod simulation;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use self::change::{Change, Verdict};
use self::matching::{Match, Op};
use self::noise::{Layout, MIN_STEPS, Series};
pub(crate) use self::side::Side;
use self::side::{PEAKS, Sample, Traces};
use crate::display::units;
use crate::{Error, Result};

const SIDES: [&str; 2] = ["base", "candidate"];
const DEFAULT_SETTING: &str = "(default)";

/// An allocator that holds less of the largest one's peak cannot fail the check: a few bytes double easily.
const MIN_CHECKED_SHARE: f64 = 0.01;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Options {
    pub threshold_percent: f64,
    pub seed: u64,
}

#[derive(Debug)]
pub(crate) struct Comparison {
    options: Options,
    /// Of each side: its runs, each with its number of samples.
    runs: [Vec<(String, usize)>; 2],
    has_steps: [bool; 2],
    /// Step time, then memory.
    totals: Vec<Change>,
    /// The largest change first.
    ops: Vec<Change>,
    /// The settings that differ, with the values of each side.
    settings: Vec<(String, [String; 2])>,
    /// What the figures do not show.
    pub notes: Vec<String>,
}

impl Comparison {
    /// # Errors
    /// If the sides have nothing in common to compare.
    pub(crate) fn of(sides: &[Side; 2], options: Options) -> Result<Comparison> {
        let (nothing, mut notes) = (Traces::default(), Vec::new());
        let traces = choose_traces(sides, &mut notes).map(|traces| traces.unwrap_or(&nothing));
        let has_settings = sides.iter().all(|side| !side.settings.is_empty());
        let has_traces = traces.map(|traces| !traces.samples.is_empty());
        if let Some(side) = has_traces.iter().position(|has| !has)
            && (has_traces[1 - side] || !has_settings)
        {
            return Err(Error::Query(format!(
                "the {} holds no timings to compare. `steplake analyze health` says what it holds, and how to capture more",
                SIDES[side]
            )));
        }
        let runs_of = |traces: &Traces| {
            traces
                .samples
                .chunk_by(|a, b| a.run == b.run)
                .map(|run| (run[0].run.clone(), run.len()))
                .collect()
        };
        let (runs, has_steps) = (traces.map(runs_of), traces.map(|traces| traces.has_steps));
        let (totals, ops, settings) = Default::default();
        let mut comparison = Comparison {
            options,
            runs,
            has_steps,
            totals,
            ops,
            settings,
            notes,
        };
        if has_traces[0] {
            comparison.add_totals(traces);
            comparison.add_ops(traces);
            comparison.add_doubts();
        }
        if has_settings {
            comparison.add_settings(sides);
        } else if let Some(side) = sides.iter().position(|side| !side.settings.is_empty()) {
            comparison.notes.push(format!(
                "Only the {} holds a configuration, so none is compared.",
                SIDES[side]
            ));
        }
        Ok(comparison)
    }

    fn regressions(&self) -> impl Iterator<Item = &Change> {
        self.totals
            .iter()
            .filter(|change| change.is_regression(self.options.threshold_percent))
    }

    pub(crate) fn has_regression(&self) -> bool {
        self.regressions().next().is_some()
    }

    /// Whether the check passes only for want of data.
    pub(crate) fn is_inconclusive(&self) -> bool {
        let mut checked = self
            .totals
            .iter()
            .filter(|change| change.is_checked)
            .peekable();
        !self.has_regression()
            && (checked.peek().is_none() || checked.any(|it| it.verdict() == Verdict::Inconclusive))
    }

    fn add_totals(&mut self, traces: [&Traces; 2]) {
        self.add_total("step_time", None, traces, |sample| sample.duration_ns);
        let keys: BTreeSet<_> = traces
            .iter()
            .flat_map(|it| &it.samples)
            .flat_map(|it| it.peak_bytes.keys())
            .collect();
        for peak in PEAKS {
            let first = self.totals.len();
            for key in keys.iter().filter(|key| key.0 == peak) {
                self.add_total(peak, Some(&key.1), traces, |sample| {
                    sample.peak_bytes.get(*key).copied()
                });
            }
            let size = |change: &Change| {
                change
                    .values
                    .iter()
                    .flatten()
                    .fold(0.0, |size, value| value.max(size))
            };
            let largest = self.totals[first..].iter().map(size).fold(0.0, f64::max);
            self.totals[first..]
                .iter_mut()
                .for_each(|it| it.is_checked &= size(it) >= MIN_CHECKED_SHARE * largest);
        }
        if self
            .totals
            .iter()
            .any(|change| change.values.contains(&None))
        {
            self.notes.push(
                "What only one side recorded is shown as added or removed, and is not checked."
                    .into(),
            );
        }
    }

    fn add_total(
        &mut self,
        metric: &'static str,
        name: Option<&str>,
        traces: [&Traces; 2],
        value_of: impl Fn(&Sample) -> Option<i64>,
    ) {
        let (mut layout, mut series) = (Layout::default(), Series::default());
        for side in 0..2 {
            for run in traces[side].samples.chunk_by(|a, b| a.run == b.run) {
                let count_before = series[side].len();
                series[side].extend(run.iter().filter_map(&value_of));
                layout[side]
                    .extend(Some(series[side].len() - count_before).filter(|count| *count > 0));
            }
        }
        let names = series
            .each_ref()
            .map(|values| name.filter(|_| !values.is_empty()).map(str::to_owned));
        if layout.iter().all(|runs| !runs.is_empty()) {
            let change = Change::of(
                metric,
                noise::estimate(&layout, &[&series], self.options.seed)[0],
            );
            self.totals.push(Change {
                names,
                is_checked: true,
                ..change
            });
            self.note_rare_steps(&series);
        } else if layout.iter().any(|runs| !runs.is_empty()) {
            let typical =
                |side: usize| noise::mean(&noise::run_medians(&series[side], &layout[side]));
            let values = [0, 1].map(|side| (!layout[side].is_empty()).then(|| typical(side)));
            self.totals.push(Change {
                metric,
                names,
                values,
                ..Change::default()
            });
        }
    }

    /// A median does not see a few slow steps, nor the one that runs out of memory.
    fn note_rare_steps(&mut self, series: &Series) {
        let Some(change) = self.totals.last() else {
            return;
        };
        let highest = |values: &[i64]| values.iter().copied().max().unwrap_or(0) as f64;
        let [base, candidate] = series.each_ref().map(|it| {
            if change.is_time() {
                mean(it)
            } else {
                highest(it)
            }
        });
        let is_large = |amount: f64, of: f64| {
            100.0 * amount > self.options.threshold_percent.max(5.0) * of.abs()
        };
        if is_large(candidate - base - change.amount().max(0.0), base)
            && !change.is_regression(self.options.threshold_percent)
        {
            let (base, candidate) = (change.in_units(base), change.in_units(candidate));
            let which = if change.is_time() { "mean" } else { "highest" };
            self.notes.push(format!(
                "{}: the {which} rose from {base} to {candidate} through a few steps, which the check does not see.",
                change.title()
            ));
        }
    }

    fn add_ops(&mut self, traces: [&Traces; 2]) {
        if self.has_steps[0] != self.has_steps[1] {
            return self
                .notes
                .push("Only one side has steps, so the times of ops cannot be compared.".into());
        }
        let layout = self
            .runs
            .each_ref()
            .map(|runs| runs.iter().map(|(_, count)| *count).collect::<Vec<_>>());
        let matches = matching::pair_up(traces.map(|traces| traces.ops.keys().collect()));
        let series_of = |ops: &Match<'_>| -> Series {
            [0, 1].map(|side| {
                let mut sums_ns = vec![0_i64; traces[side].samples.len()];
                for times_ns in ops[side].iter().map(|op| &traces[side].ops[*op]) {
                    sums_ns
                        .iter_mut()
                        .zip(times_ns)
                        .for_each(|(sum, time)| *sum = sum.saturating_add(*time));
                }
                sums_ns
            })
        };
        let mut tested = Vec::new();
        for (ops, series) in matches.iter().map(|ops| (ops, series_of(ops))) {
            let is_rare = || {
                (0..2).all(|side| {
                    noise::run_medians(&series[side], &layout[side])
                        .iter()
                        .all(|it| *it == 0.0)
                })
            };
            let never_takes_time = series.iter().flatten().all(|time_ns| *time_ns == 0);
            if ops.iter().any(Vec::is_empty) || (is_rare() && !never_takes_time) {
                let values =
                    [0, 1].map(|side| (!ops[side].is_empty()).then(|| mean(&series[side])));
                self.ops.push(named(
                    ops,
                    Change {
                        values,
                        ..Change::default()
                    },
                ));
            } else {
                tested.push((ops, series));
            }
        }
        let family: Vec<_> = tested.iter().map(|(_, series)| series).collect();
        let estimates = noise::estimate(&layout, &family, self.options.seed);
        self.ops.extend(
            tested
                .iter()
                .zip(estimates)
                .map(|((ops, _), estimate)| named(ops, Change::of("", estimate))),
        );
        self.ops
            .sort_by(|a, b| b.amount().abs().total_cmp(&a.amount().abs()));
    }

    fn add_doubts(&mut self) {
        let counts = self
            .runs
            .each_ref()
            .map(|runs| runs.iter().map(|(_, count)| *count).sum::<usize>());
        if self.has_steps == [false; 2] {
            self.notes.push(
                "Neither side marks its steps, so whole profiles are compared. `steplake analyze steps` says how to mark them."
                    .into(),
            );
        }
        if counts.iter().any(|count| *count < MIN_STEPS) {
            self.notes.push(format!(
                "Telling change from noise takes {MIN_STEPS} steps on each side, after warm-up."
            ));
        } else if !self.ops.is_empty() && self.ops.iter().all(|op| op.noise.is_none()) {
            let ops = units::count(self.ops.len() as u64, "op");
            self.notes.push(format!(
                "With {ops} to test, these steps are too few to single one out. Trace 10 or more."
            ));
        }
        let is_time_changed =
            |it: &Change| it.is_time() && matches!(it.verdict(), Verdict::Worse | Verdict::Better);
        if self.runs.iter().all(|runs| runs.len() == 1) && self.totals.iter().any(is_time_changed) {
            self.notes.push(
                "With one run on each side, noise is only that between steps. Runs of the same code can differ by 20%: \
                 give a side several runs to count that too."
                    .into(),
            );
        }
    }

    fn add_settings(&mut self, sides: &[Side; 2]) {
        let values = |setting: &String| {
            let join =
                |values: &BTreeSet<String>| values.iter().cloned().collect::<Vec<_>>().join(", ");
            sides.each_ref().map(|side| {
                side.settings
                    .get(setting)
                    .map_or_else(|| DEFAULT_SETTING.to_owned(), join)
            })
        };
        let all: BTreeMap<_, _> = sides
            .iter()
            .flat_map(|side| side.settings.keys())
            .map(|it| (it.clone(), values(it)))
            .collect();
        self.settings = all
            .into_iter()
            .filter(|(_, [base, candidate])| base != candidate)
            .collect();
    }
}

fn mean(values: &[i64]) -> f64 {
    values.iter().map(|value| *value as f64).sum::<f64>() / values.len() as f64
}

/// The format that both sides have most steps of, or failing that, the one that each has.
fn choose_traces<'a>(sides: &'a [Side; 2], notes: &mut Vec<String>) -> [Option<&'a Traces>; 2] {
    let size = |traces: &Traces| (traces.has_steps, traces.samples.len());
    let in_both = |(format, base): (&'a String, &'a Traces)| {
        Some((format, [base, sides[1].by_format.get(format)?]))
    };
    let shared = sides[0]
        .by_format
        .iter()
        .filter_map(in_both)
        .max_by_key(|(_, both)| size(both[0]).min(size(both[1])));
    if let Some((format, both)) = shared {
        if sides.iter().any(|side| side.by_format.len() > 1) {
            notes.push(format!(
                "There are traces in both formats. Only those in {format} are compared."
            ));
        }
        return both.map(Some);
    }
    if sides.iter().all(|side| !side.by_format.is_empty()) {
        notes.push(
            "The sides were traced in different formats, whose overheads and op names differ."
                .into(),
        );
    }
    sides.each_ref().map(|side| side.by_format.values().next())
}

fn named(ops: &Match<'_>, change: Change) -> Change {
    let name = |ops: &Vec<&Op>| match ops[..] {
        [] => None,
        [op] => Some(op.name.clone()),
        [op, ..] => Some(format!(
            "{}* ({} ops)",
            matching::split_numbers(&op.name).0,
            ops.len()
        )),
    };
    let any = ops.iter().flatten().next();
    Change {
        metric: if any.is_some_and(|op| op.is_launch) {
            "launch_time"
        } else {
            "op_time"
        },
        names: ops.each_ref().map(name),
        op_type: any.map(|op| op.op_type.clone()).filter(|it| !it.is_empty()),
        device_type: any
            .map(|op| op.device_type.clone())
            .filter(|it| !it.is_empty()),
        ..change
    }
}
