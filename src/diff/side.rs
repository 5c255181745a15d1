//! Measures one side of a comparison, sample by sample.
//!
//! A sample is one step on all its hosts. Where no profile marks its steps, it is a whole profile.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::change::Metric;
use super::matching::OpKey;
use super::op_times::{self, OP_COLUMNS, OpTimeSums};
use crate::analysis::{self, Analysis, ResultSet, Row, Statement};
use crate::control::Control;
use crate::error::Result;
use crate::query::{Answer, Session};

/// The counted steps, and the profiles that have no steps at all.
const STEPS_SQL: &str = "WITH
-- @include _counted_profiles
,
-- @include _counted_steps
SELECT p.run, p.format, p.capture, p.profile_id, s.step_index, s.step, s.duration_ns
FROM counted_profiles AS p
LEFT JOIN counted_steps AS s ON s.profile_id = p.profile_id
WHERE s.is_counted OR p.step_count = 0
ORDER BY p.run, p.capture, s.start_ns, s.step, p.profile_id, s.step_index";

/// Each allocator's peaks in each step. The columns have the names of [`PEAK_METRICS`].
const PEAKS_SQL: &str = "WITH
-- @include _memory_levels
SELECT profile_id, step_index, allocator_name,
  max(held_bytes) AS traced_peak, max(bytes_in_use) AS peak_in_use
FROM levels GROUP BY profile_id, step_index, allocator_name
UNION ALL
SELECT profile_id, 0, allocator_name, NULL, max(allocator_bytes_in_use)
FROM node_memory WHERE allocator_bytes_in_use > 0 GROUP BY profile_id, allocator_name";

pub(super) const PEAK_METRICS: [Metric; 2] = [Metric::TracedPeak, Metric::PeakInUse];

/// What to measure. Start from `MeasureOptions::default()`, and give both sides the same.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MeasureOptions {
    /// Counts the warm-up step too, which is the first of several.
    pub include_warmup: bool,
}

/// The measurements of one or more runs of the same code: the base, or the candidate.
///
/// It does not borrow its session, and can take part in any number of comparisons.
#[derive(Debug, Clone)]
pub struct Side {
    /// A run that was traced in two formats holds the same work twice, so formats are kept apart.
    pub(super) timings_by_format: BTreeMap<String, Timings>,
    /// Each setting's values. Empty if the side holds no configuration.
    pub(super) settings: BTreeMap<String, BTreeSet<String>>,
}

impl Side {
    /// Measures every run of `session`, in one pass over its raw files.
    ///
    /// The spread between several runs counts as noise. To measure only some runs, choose them
    /// with [`Inputs::keep_runs`](crate::Inputs::keep_runs). Damaged sources give their sound rows,
    /// and [`Session::outcome`] says what was lost.
    ///
    /// # Errors
    /// Those of [`Session::query`], and [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn measure(session: &Session, options: &MeasureOptions, control: &Control) -> Result<Side> {
        let include_warmup = options.include_warmup.to_string();
        let statements = [
            Analysis::parse("diff", STEPS_SQL)?.bind(&[("include_warmup", include_warmup)])?,
            Analysis::parse("diff", PEAKS_SQL)?.with_defaults()?,
            analysis::find("configs")?.with_defaults()?,
            Statement::of_sql(op_times::sql()),
        ];
        let [steps, peaks, settings, ops] = analysis::start(session, statements, control)?;

        let mut timings_by_format = read_steps(&steps.into_result_set()?);
        let peaks = peaks.into_result_set()?;
        for timings in timings_by_format.values_mut() {
            timings.add_peaks(&peaks);
        }
        let settings = read_settings(&settings.into_result_set()?);
        add_op_times(&mut timings_by_format, ops)?;
        Ok(Side {
            timings_by_format,
            settings,
        })
    }

    pub(super) fn has_settings(&self) -> bool {
        !self.settings.is_empty()
    }
}

/// One step on all its hosts, or one profile that marks no steps.
#[derive(Debug, Clone)]
pub(super) struct Sample {
    pub run: String,
    /// That of the slowest host. `None` for a whole profile.
    pub duration_ns: Option<i64>,
    /// By kind of peak and then by allocator, on the host where it is highest.
    peaks_bytes: HashMap<Metric, BTreeMap<String, i64>>,
}

impl Sample {
    /// The allocators that have this kind of peak.
    pub(super) fn allocators(&self, metric: Metric) -> impl Iterator<Item = &str> {
        let by_allocator = self.peaks_bytes.get(&metric).into_iter().flatten();
        by_allocator.map(|(allocator, _)| allocator.as_str())
    }

    pub(super) fn peak_bytes(&self, metric: Metric, allocator: &str) -> Option<i64> {
        self.peaks_bytes.get(&metric)?.get(allocator).copied()
    }

    fn raise_peak(&mut self, metric: Metric, allocator: &str, bytes: i64) {
        let by_allocator = self.peaks_bytes.entry(metric).or_default();
        let highest = by_allocator.entry(allocator.to_owned()).or_insert(bytes);
        *highest = bytes.max(*highest);
    }
}

/// The samples of a side's profiles of one format. There is at least one.
#[derive(Debug, Clone, Default)]
pub(super) struct Timings {
    /// Whether the samples are steps, rather than whole profiles.
    pub has_steps: bool,
    /// Run by run.
    pub samples: Vec<Sample>,
    /// Each op's self time in each sample, averaged over the devices that ran it there.
    pub op_times_ns: BTreeMap<OpKey, Vec<i64>>,
    /// The position in `samples` of each counted step.
    positions: HashMap<ProfileStep, usize>,
}

/// The key of the table `steps`. The step is `None` for a whole profile.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct ProfileStep {
    profile_id: i64,
    step_index: Option<i64>,
}

impl Timings {
    /// The samples of each run.
    pub(super) fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.chunk_by(|a, b| a.run == b.run)
    }

    /// The sample that a row belongs to. `None` for warm-up, for work outside every step, and for
    /// a profile of another format.
    #[inline]
    fn position(&self, profile_id: Option<i64>, step_index: Option<i64>) -> Option<usize> {
        let key = ProfileStep {
            profile_id: profile_id?,
            step_index: step_index.filter(|_| self.has_steps),
        };
        self.positions.get(&key).copied()
    }

    /// From the rows of [`STEPS_SQL`] that are of one format.
    fn of_steps(mut rows: Vec<Row<'_>>) -> Timings {
        let mut timings = Timings {
            has_steps: rows.iter().any(|row| row.int("step_index").is_some()),
            ..Timings::default()
        };
        // A whole profile is not comparable with a step, so it only counts if there are no steps.
        if timings.has_steps {
            rows.retain(|row| row.int("step_index").is_some());
        }

        let mut times_seen = HashMap::<_, usize>::default();
        let mut known_samples = HashMap::default();
        for row in rows {
            let profile_id = row.int("profile_id").unwrap_or(0);
            let occurrence = times_seen.entry((profile_id, row.int("step"))).or_default();
            *occurrence += 1;
            let key = SampleKey::of(row, profile_id, *occurrence);
            let position = *known_samples
                .entry(key)
                .or_insert_with_key(|key| timings.add_sample(key.run));

            let sample = &mut timings.samples[position];
            sample.duration_ns = sample.duration_ns.max(row.int("duration_ns"));
            let step = ProfileStep {
                profile_id,
                step_index: row.int("step_index"),
            };
            timings.positions.insert(step, position);
        }
        timings
    }

    /// Returns the new sample's position.
    fn add_sample(&mut self, run: &str) -> usize {
        self.samples.push(Sample {
            run: run.to_owned(),
            duration_ns: None,
            peaks_bytes: HashMap::default(),
        });
        self.samples.len() - 1
    }

    fn add_peaks(&mut self, rows: &ResultSet) {
        for row in rows.iter() {
            let Some(position) = self.position(row.int("profile_id"), row.int("step_index")) else {
                continue;
            };
            let allocator = row.text("allocator_name").unwrap_or_default();
            for metric in PEAK_METRICS {
                if let Some(bytes) = row.int(metric.name()) {
                    self.samples[position].raise_peak(metric, allocator, bytes);
                }
            }
        }
    }
}

/// Steps with the same key are one sample. The hosts of a capture take each step together, so
/// counting them apart would overstate the evidence.
#[derive(PartialEq, Eq, Hash)]
struct SampleKey<'a> {
    run: &'a str,
    capture: Option<&'a str>,
    /// Set for a profile that is in no capture, and so shares its steps with no other.
    lone_profile_id: Option<i64>,
    step_number: Option<i64>,
    /// Tells apart the steps of one profile that have the same number, or none.
    occurrence: usize,
}

impl<'a> SampleKey<'a> {
    fn of(row: Row<'a>, profile_id: i64, occurrence: usize) -> SampleKey<'a> {
        let capture = row.text("capture");
        SampleKey {
            run: row.text("run").unwrap_or_default(),
            capture,
            lone_profile_id: capture.is_none().then_some(profile_id),
            step_number: row.int("step"),
            occurrence,
        }
    }
}

fn read_steps(rows: &ResultSet) -> BTreeMap<String, Timings> {
    let mut rows_by_format = BTreeMap::<_, Vec<_>>::new();
    for row in rows.iter() {
        let format = row.text("format").unwrap_or_default();
        rows_by_format.entry(format).or_default().push(row);
    }
    rows_by_format
        .into_iter()
        .map(|(format, rows)| (format.to_owned(), Timings::of_steps(rows)))
        .collect()
}

/// From the rows of the `configs` analysis.
fn read_settings(rows: &ResultSet) -> BTreeMap<String, BTreeSet<String>> {
    let mut settings = BTreeMap::<_, BTreeSet<_>>::new();
    for row in rows.iter() {
        let name = row.text("setting").unwrap_or_default();
        let values = settings.entry(name.to_owned()).or_default();
        if let Some(value) = row.text("value") {
            values.insert(value.to_owned());
        }
    }
    settings
}

/// From the rows of [`op_times::sql`].
fn add_op_times(timings_by_format: &mut BTreeMap<String, Timings>, ops: Answer) -> Result<()> {
    let mut formats = Vec::new();
    for timings in timings_by_format.values_mut() {
        formats.push((timings, OpTimeSums::default()));
    }
    for batch in ops {
        OP_COLUMNS.read_arrow(&batch?, |[profile_id, step_index, self_ns], texts| {
            for (timings, sums) in &mut formats {
                if let Some(sample) = timings.position(profile_id, step_index) {
                    sums.add(texts, sample, self_ns.unwrap_or(0));
                }
            }
            Ok(())
        })?;
    }
    for (timings, sums) in formats {
        timings.op_times_ns = sums.average_over_devices(timings.samples.len());
    }
    Ok(())
}
