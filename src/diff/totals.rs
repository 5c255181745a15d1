//! Compares the figures of a whole step: its time, and each allocator's peaks.
//!
//! These are the figures that can be a regression. Each is tested on its own.

use std::collections::BTreeSet;

use super::DiffOptions;
use super::both::Both;
use super::change::{Change, Metric};
use super::noise::{self, Estimator};
use super::notes::Note;
use super::side::{PEAK_METRICS, Sample, Timings};
use crate::control::Control;
use crate::display::units;
use crate::error::Result;

/// An allocator that holds less than this share of the largest one's peak is never a regression,
/// because a few bytes double easily.
const MIN_CHECKED_SHARE: f64 = 0.01;

/// A rise in a few steps gets no note below this percentage, however low the threshold is.
const MIN_NOTED_PERCENT: f64 = 5.0;

pub(super) fn compare(
    timings: Both<&Timings>,
    options: &DiffOptions,
    control: &Control,
    notes: &mut Vec<Note>,
) -> Result<Vec<Change>> {
    let mut comparer = TotalComparer {
        timings,
        options,
        control,
        notes,
    };
    let mut totals = Vec::new();
    totals.extend(comparer.compare(Metric::StepTime, None, |sample| sample.duration_ns)?);
    for metric in PEAK_METRICS {
        totals.extend(comparer.compare_peaks(metric)?);
    }
    if totals.iter().any(|total| total.values.any(Option::is_none)) {
        notes.push(Note::new(
            "What only one side recorded is shown as added or removed, and is not checked.",
        ));
    }
    Ok(totals)
}

struct TotalComparer<'a> {
    timings: Both<&'a Timings>,
    options: &'a DiffOptions,
    control: &'a Control,
    notes: &'a mut Vec<Note>,
}

impl TotalComparer<'_> {
    /// One kind of peak, for each allocator that has it on either side.
    fn compare_peaks(&mut self, metric: Metric) -> Result<Vec<Change>> {
        let timings = self.timings;
        let samples = timings.iter().flat_map(|side| &side.samples);
        let allocators: BTreeSet<_> = samples.flat_map(|one| one.allocators(metric)).collect();
        let mut peaks = Vec::new();
        for allocator in allocators {
            let peak_of = |sample: &Sample| sample.peak_bytes(metric, allocator);
            peaks.extend(self.compare(metric, Some(allocator), peak_of)?);
        }

        let largest = peaks.iter().map(larger_figure).fold(0.0, f64::max);
        for peak in &mut peaks {
            if larger_figure(peak) < MIN_CHECKED_SHARE * largest {
                peak.threshold_percent = None;
            }
        }
        Ok(peaks)
    }

    /// One total, from the samples that record it. `None` if no sample of either side does.
    fn compare(
        &mut self,
        metric: Metric,
        allocator: Option<&str>,
        value_of: impl Fn(&Sample) -> Option<i64>,
    ) -> Result<Option<Change>> {
        let recorded = self.timings.map(|side| RecordedValues::of(side, &value_of));
        let is_recorded = recorded.as_ref().map(|side| !side.values.is_empty());
        let name = allocator.map(str::to_owned);
        let names = is_recorded.map(|is_recorded| name.clone().filter(|_| is_recorded));
        if !is_recorded.base && !is_recorded.candidate {
            return Ok(None);
        }
        if !is_recorded.base || !is_recorded.candidate {
            let values = recorded.as_ref().map(RecordedValues::typical);
            let mut change = Change::untested(metric, values);
            change.names = names;
            return Ok(Some(change));
        }

        let run_lengths = recorded.as_ref().map(|side| side.run_lengths.clone());
        let series = recorded.map(|side| side.values);
        let estimator = Estimator::new(&run_lengths, &[&series], self.options.seed, self.control)?;
        let mut change = Change::tested(metric, estimator.estimate(&series));
        change.names = names;
        change.threshold_percent = Some(self.options.threshold_percent);
        self.note_rare_steps(&change, &series);
        Ok(Some(change))
    }

    /// A median does not see a few slow steps, nor the one step that runs out of memory. This says
    /// so when the mean time or the highest peak has risen well beyond the median.
    fn note_rare_steps(&mut self, change: &Change, series: &noise::Series) {
        let is_time = change.metric() == Metric::StepTime;
        let statistic = if is_time { noise::mean_step } else { highest };
        let figures = series.as_ref().map(|values| statistic(values));

        let unseen_rise = figures.candidate - figures.base - change.difference().max(0.0);
        let noted_percent = self.options.threshold_percent.max(MIN_NOTED_PERCENT);
        let is_large = 100.0 * unseen_rise > noted_percent * figures.base.abs();
        if !is_large || change.is_regression() {
            return;
        }
        let statistic_name = if is_time { "mean" } else { "highest" };
        let in_units = if is_time {
            units::duration
        } else {
            units::bytes
        };
        self.notes.push(Note::new(format!(
            "{}: the {statistic_name} rose from {} to {} through a few steps, which the check \
             does not see.",
            change.title(),
            in_units(figures.base),
            in_units(figures.candidate)
        )));
    }
}

/// The values of one total on one side. Not every sample records every total.
struct RecordedValues {
    /// Run by run.
    values: Vec<i64>,
    /// How many of them each run gives. Runs that give none are left out.
    run_lengths: Vec<usize>,
}

impl RecordedValues {
    fn of(timings: &Timings, value_of: impl Fn(&Sample) -> Option<i64>) -> RecordedValues {
        let mut values = Vec::new();
        let mut run_lengths = Vec::new();
        for run in timings.runs() {
            let count_before = values.len();
            values.extend(run.iter().filter_map(&value_of));
            if values.len() > count_before {
                run_lengths.push(values.len() - count_before);
            }
        }
        RecordedValues {
            values,
            run_lengths,
        }
    }

    fn typical(&self) -> Option<f64> {
        if self.values.is_empty() {
            return None;
        }
        let medians = noise::run_medians(&self.values, &self.run_lengths);
        Some(noise::mean(&medians))
    }
}

fn highest(values: &[i64]) -> f64 {
    values.iter().copied().max().unwrap_or(0) as f64
}

fn larger_figure(change: &Change) -> f64 {
    change.values.iter().flatten().copied().fold(0.0, f64::max)
}
