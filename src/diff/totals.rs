//! Compares the figures of a whole step: its median and total time, and each allocator's peaks.
//!
//! These are the figures that can be a regression. Each is tested on its own.

use std::collections::BTreeSet;

use super::DiffOptions;
use super::both::Both;
use super::change::{Change, Metric, Verdict};
use super::noise::{self, Estimator, Series};
use super::notes::Note;
use super::timings::{PEAK_METRICS, Sample, Timings};
use crate::control::Control;
use crate::display::units;
use crate::error::Result;

/// An allocator that holds less than this share of the largest one's peak is never a regression,
/// because a few bytes double easily.
const MIN_CHECKED_SHARE: f64 = 0.01;

/// A rise in a few steps gets no note below this percentage, however low the threshold is.
const MIN_NOTED_PERCENT: f64 = 5.0;

/// The median and the total of the steps' times.
pub(super) fn judge_times(
    estimator: &Estimator<'_>,
    series: &Series,
    threshold_percent: f64,
) -> [Change; 2] {
    let mut median = Change::tested(Metric::StepTime, estimator.estimate(series));
    median.threshold_percent = Some(threshold_percent);
    // A shift that passes the check must not fail it as part of the total.
    let mut known_shift_ns = 0.0;
    if median.is_regression() || median.verdict() == Verdict::Better {
        let noise_ns = median.noise().unwrap_or(0.0);
        known_shift_ns = median.difference() - noise_ns.copysign(median.difference());
    }
    let mut total = Change::tested(
        Metric::TotalTime,
        estimator.estimate_total(series, known_shift_ns),
    );
    total.threshold_percent = Some(threshold_percent);
    [median, total]
}

/// `other_loops` are judged by their times alone.
pub(super) fn compare(
    timings: Both<&Timings>,
    other_loops: &[Both<&Timings>],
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
    totals.extend(comparer.compare_times(timings, None)?);
    for other in other_loops {
        totals.extend(comparer.compare_times(*other, Some(&other.base.loop_name))?);
    }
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
    fn compare_times(
        &mut self,
        timings: Both<&Timings>,
        name: Option<&str>,
    ) -> Result<Vec<Change>> {
        // A marker's time cannot be compared with the wall clock's.
        let has_wall_times = timings.all(|side| side.has_wall_times());
        let time_of = |sample: &Sample| {
            if has_wall_times {
                sample.wall_ns
            } else {
                sample.marker_ns
            }
        };
        let recorded = timings.map(|side| RecordedValues::of(side, time_of));
        if recorded.any(|side| side.values.is_empty()) {
            return Ok(one_sided(Metric::StepTime, name, &recorded)
                .into_iter()
                .collect());
        }
        if !has_wall_times {
            self.notes.push(Note::new(
                "An older version exported some of these steps, so the markers' times are compared. \
                 Exporting again would give the wall clock's.",
            ));
        }
        let run_lengths = recorded.as_ref().map(|side| side.run_lengths.clone());
        let series = recorded.map(|side| side.values);
        let estimator = Estimator::new(&run_lengths, &[&series], self.options.seed, self.control)?;
        let mut changes = judge_times(&estimator, &series, self.options.threshold_percent);
        for change in &mut changes {
            change.names = timings.map(|_| name.map(str::to_owned));
        }
        let [median, total] = &changes;
        if !total.is_regression() {
            self.note_rare_steps(median, &series);
        }
        Ok(changes.into())
    }

    /// One kind of peak, for each allocator that has it on either side.
    fn compare_peaks(&mut self, metric: Metric) -> Result<Vec<Change>> {
        let timings = self.timings;
        let samples = timings.iter().flat_map(|side| &side.samples);
        let allocators: BTreeSet<_> = samples.flat_map(|one| one.allocators(metric)).collect();
        let mut peaks = Vec::new();
        for allocator in allocators {
            let peak_of = |sample: &Sample| sample.peak_bytes(metric, allocator);
            peaks.extend(self.compare_peak(metric, allocator, peak_of)?);
        }

        let largest = peaks.iter().map(larger_figure).fold(0.0, f64::max);
        for peak in &mut peaks {
            if larger_figure(peak) < MIN_CHECKED_SHARE * largest {
                peak.threshold_percent = None;
            }
        }
        Ok(peaks)
    }

    /// One peak, from the samples that record it. `None` if no sample of either side does.
    fn compare_peak(
        &mut self,
        metric: Metric,
        allocator: &str,
        value_of: impl Fn(&Sample) -> Option<i64>,
    ) -> Result<Option<Change>> {
        let recorded = self.timings.map(|side| RecordedValues::of(side, &value_of));
        if recorded.any(|side| side.values.is_empty()) {
            return Ok(one_sided(metric, Some(allocator), &recorded));
        }
        let run_lengths = recorded.as_ref().map(|side| side.run_lengths.clone());
        let series = recorded.map(|side| side.values);
        let estimator = Estimator::new(&run_lengths, &[&series], self.options.seed, self.control)?;
        let mut change = Change::tested(metric, estimator.estimate(&series));
        change.names = self.timings.map(|_| Some(allocator.to_owned()));
        change.threshold_percent = Some(self.options.threshold_percent);
        self.note_rare_steps(&change, &series);
        Ok(Some(change))
    }

    /// A median does not see a few slow steps, nor the one step that runs out of memory. This says
    /// so when the mean time or the highest peak has risen well beyond the median.
    fn note_rare_steps(&mut self, change: &Change, series: &Series) {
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
             cannot tell from chance.",
            change.title(),
            in_units(figures.base),
            in_units(figures.candidate)
        )));
    }
}

/// A total that at most one side records. `None` if neither does.
fn one_sided(
    metric: Metric,
    name: Option<&str>,
    recorded: &Both<RecordedValues>,
) -> Option<Change> {
    let values = recorded.as_ref().map(RecordedValues::typical);
    if values.all(Option::is_none) {
        return None;
    }
    let mut change = Change::untested(metric, values);
    change.names = values.map(|value| value.and(name).map(str::to_owned));
    Some(change)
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
