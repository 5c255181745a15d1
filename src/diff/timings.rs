//! The samples of one loop. A sample is one step on all its hosts, or a profile that has no steps.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::change::Metric;
use super::matching::OpKey;
use super::sparse_times::SparseTimes;
use crate::question::{ResultSet, Row};

pub(super) const PEAK_METRICS: [Metric; 2] = [Metric::TracedPeak, Metric::PeakInUse];

/// One step on all its hosts, or one profile that marks no steps.
#[derive(Debug, Clone)]
pub(super) struct Sample {
    pub run: String,
    capture: Option<String>,
    /// That of the slowest host. `None` for a whole profile, or if an older version stored it.
    pub wall_ns: Option<i64>,
    /// How long the longest of its markers lasted.
    pub marker_ns: Option<i64>,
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

/// The samples of one loop in a side's profiles of one format. There is at least one.
#[derive(Debug, Clone, Default)]
pub(super) struct Timings {
    /// Empty if it has no name.
    pub loop_name: String,
    /// Whether the samples are steps, rather than whole profiles.
    pub has_steps: bool,
    /// Run by run.
    pub samples: Vec<Sample>,
    /// Each op's self time in each sample, averaged over the devices that ran it there.
    pub op_times_ns: BTreeMap<OpKey, SparseTimes>,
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
    pub(super) fn has_wall_times(&self) -> bool {
        self.samples.iter().all(|sample| sample.wall_ns.is_some())
    }

    pub(super) fn total_ns(&self) -> i64 {
        let times = self.samples.iter();
        let times_ns = times.filter_map(|sample| sample.wall_ns.or(sample.marker_ns));
        times_ns.fold(0, i64::saturating_add)
    }

    /// The part that is of these runs. `None` if there is none.
    pub(super) fn of_runs(&self, runs: &[&str]) -> Option<Timings> {
        let mut kept: Vec<usize> = (0..self.samples.len()).collect();
        kept.retain(|position| runs.contains(&self.samples[*position].run.as_str()));
        let mut op_times_ns = BTreeMap::new();
        for (op, sparse) in &self.op_times_ns {
            let mut times_ns = vec![0; self.samples.len()];
            sparse.add_to(&mut times_ns);
            let kept_ns: Vec<i64> = kept.iter().map(|position| times_ns[*position]).collect();
            let kept_times = SparseTimes::of(&kept_ns);
            if !kept_times.is_empty() {
                op_times_ns.insert(op.clone(), kept_times);
            }
        }
        (!kept.is_empty()).then(|| Timings {
            loop_name: self.loop_name.clone(),
            has_steps: self.has_steps,
            samples: kept.iter().map(|at| self.samples[*at].clone()).collect(),
            op_times_ns,
            positions: HashMap::default(),
        })
    }

    /// The samples of each run. Captures differ as runs do, so each counts as one.
    pub(super) fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples
            .chunk_by(|a, b| a.run == b.run && a.capture == b.capture)
    }

    /// The sample that a row belongs to. `None` for warm-up, for work outside every step, and for
    /// another format or loop.
    #[inline]
    pub(super) fn position(
        &self,
        profile_id: Option<i64>,
        step_index: Option<i64>,
    ) -> Option<usize> {
        let key = ProfileStep {
            profile_id: profile_id?,
            step_index: step_index.filter(|_| self.has_steps),
        };
        self.positions.get(&key).copied()
    }

    /// From rows of `step_slots` that are of one format and loop, in order of run and capture.
    pub(super) fn of_steps(rows: Vec<Row<'_>>) -> Timings {
        let mut timings = Timings {
            loop_name: rows[0].text("loop_name").unwrap_or_default().to_owned(),
            has_steps: rows[0].int("step_index").is_some(),
            ..Timings::default()
        };
        let mut times_seen = HashMap::<_, usize>::default();
        let mut known_samples = HashMap::default();
        for row in rows {
            let profile_id = row.int("profile_id").unwrap_or(0);
            let occurrence = times_seen.entry((profile_id, row.int("step"))).or_default();
            *occurrence += 1;
            let key = SampleKey::of(row, profile_id, *occurrence);
            let position = *known_samples
                .entry(key)
                .or_insert_with_key(|key| timings.add_sample(key));

            let sample = &mut timings.samples[position];
            sample.marker_ns = sample.marker_ns.max(row.int("duration_ns"));
            if row.is("has_wall_time") {
                sample.wall_ns = sample.wall_ns.max(row.int("wall_ns"));
            }
            let step = ProfileStep {
                profile_id,
                step_index: row.int("step_index"),
            };
            timings.positions.insert(step, position);
        }
        timings
    }

    /// Returns the new sample's position.
    fn add_sample(&mut self, key: &SampleKey<'_>) -> usize {
        self.samples.push(Sample {
            run: key.run.to_owned(),
            capture: key.capture.map(str::to_owned),
            wall_ns: None,
            marker_ns: None,
            peaks_bytes: HashMap::default(),
        });
        self.samples.len() - 1
    }

    pub(super) fn add_peaks(&mut self, rows: &ResultSet) {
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
