//! The figures of one run.

use std::collections::BTreeSet;

use super::device_time::DeviceTime;
use super::findings::Finding;
use super::findings::evidence::Evidence;
use super::memory::MemoryPeak;
use super::source::{LineTime, ProgramSize, SourceLine};

/// The figures and findings of one run: of one loop of one capture, in one format.
///
/// Figures of time are of the counted steps. Those leave out the warm-up step, and a step that was
/// saved twice counts once. A profile that marks no steps counts from its first op to its last.
#[derive(Debug, Clone)]
pub struct RunSummary {
    pub(super) name: String,
    pub(super) format: Option<String>,
    pub(super) capture: Option<String>,
    pub(super) loop_name: Option<String>,
    pub(super) is_main_loop: bool,
    /// Its name, with as much of the rest as tells it from the other summaries of the run.
    pub(super) title: String,
    pub(crate) profile_ids: BTreeSet<i64>,
    pub(super) has_inferred_steps: bool,
    pub(super) source_count: u64,
    pub(super) damaged_source_count: u64,
    /// The counted steps, shortest first.
    pub(super) steps: Vec<CountedStep>,
    pub(super) warmup_durations_ns: Vec<i64>,
    pub(super) devices: Vec<DeviceTime>,
    /// One for each counted step that fetched input, on each host.
    pub(super) waits_in_steps: Vec<InputWait>,
    /// The waits that belong to no step, against the length of the profiles that they are in.
    pub(super) wait_outside_steps: InputWait,
    pub(super) top_ops: Vec<OpTime>,
    pub(super) top_lines: Vec<LineTime>,
    pub(super) largest_program: Option<ProgramSize>,
    pub(super) memory_peaks: Vec<MemoryPeak>,
    /// `None` unless the run has configs, and they agree.
    pub(super) threads: Option<ThreadSettings>,
    pub(super) evidence: Evidence,
    pub(super) findings: Vec<Finding>,
}

/// Statistics of the counted steps' `wall_ns` in the table `steps`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct StepDurations {
    /// How many steps were counted, which is at least 1. Each host's step counts.
    pub count: u64,
    /// The median. Of an even count, it is halfway between the middle two.
    pub median_ns: f64,
    /// The shortest.
    pub min_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// How many hosts the steps are of, which is at least 1.
    pub host_count: u64,
}

/// The time of one op, on all the devices of one type.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct OpTime {
    /// The op's name.
    pub name: String,
    /// The type of device, such as `GPU`.
    pub device_type: String,
    /// The `kind` of the view `ops`, such as `compute`. For `launch`, the time is the host's.
    pub kind: String,
    /// Its self time, summed.
    pub total_ns: i64,
    /// Its mean self time in a counted step. `None` if it ran in no step.
    pub per_step_ns: Option<i64>,
    /// Its share of the op time on that type of device. Launches have shares of their own total.
    pub share_percent: f64,
    /// Its name for people, with its module or type if another listed op has the same name.
    pub title: String,
    /// The user's line that led to it, where the profile has one.
    pub source: Option<SourceLine>,
}

/// One step on one host.
#[derive(Debug, Clone)]
pub(super) struct CountedStep {
    pub number: Option<i64>,
    pub duration_ns: i64,
    pub host: Option<String>,
}

/// How much of a stretch of time was spent waiting for input.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct InputWait {
    pub wait_ns: i64,
    pub stretch_ns: i64,
}

/// The thread counts of a TensorFlow `ConfigProto`.
#[derive(Debug, Clone, Copy)]
pub(super) struct ThreadSettings {
    pub inter_op: i64,
    pub intra_op: i64,
}

impl RunSummary {
    /// A run with no figures yet.
    pub(super) fn new(name: &str, format: Option<&str>) -> RunSummary {
        RunSummary {
            name: name.to_owned(),
            format: format.map(str::to_owned),
            capture: None,
            loop_name: None,
            is_main_loop: true,
            title: name.to_owned(),
            profile_ids: BTreeSet::new(),
            has_inferred_steps: false,
            source_count: 0,
            damaged_source_count: 0,
            steps: Vec::new(),
            warmup_durations_ns: Vec::new(),
            devices: Vec::new(),
            waits_in_steps: Vec::new(),
            wait_outside_steps: InputWait::default(),
            top_ops: Vec::new(),
            top_lines: Vec::new(),
            largest_program: None,
            memory_peaks: Vec::new(),
            threads: None,
            evidence: Evidence::default(),
            findings: Vec::new(),
        }
    }

    /// The run's name, as in the column `run` of every table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The `format` of the table `profiles`, such as `xspace`. `None` if the run holds no timings.
    pub fn format(&self) -> Option<&str> {
        self.format.as_deref()
    }

    /// The capture's folder. `None` for profiles that are in none.
    pub fn capture(&self) -> Option<&str> {
        self.capture.as_deref()
    }

    /// The name of the steps' markers, or of the function that they were inferred from.
    pub fn loop_name(&self) -> Option<&str> {
        self.loop_name.as_deref()
    }

    /// Whether this is the loop with the most time in its capture. That one also has the memory
    /// peaks, and the work outside every step.
    pub fn is_main_loop(&self) -> bool {
        self.is_main_loop
    }

    /// The run's name for people, with the format, capture and loop where the run has several.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Whether the profiles mark no steps, so that these were inferred.
    pub fn has_inferred_steps(&self) -> bool {
        self.has_inferred_steps
    }

    /// How many sources the run has, of any format.
    pub fn source_count(&self) -> u64 {
        self.source_count
    }

    /// How many of those are damaged or unreadable. One that is only cut off does not count.
    pub fn damaged_source_count(&self) -> u64 {
        self.damaged_source_count
    }

    /// How long the counted steps took. `None` if the run has no steps.
    pub fn step_durations(&self) -> Option<StepDurations> {
        let durations_ns = self.steps.iter().map(|step| step.duration_ns as f64);
        let hosts: BTreeSet<_> = self.steps.iter().map(|step| &step.host).collect();
        Some(StepDurations {
            count: self.steps.len() as u64,
            median_ns: median(durations_ns.collect())?,
            min_ns: self.steps.first()?.duration_ns,
            max_ns: self.steps.last()?.duration_ns,
            host_count: hosts.len() as u64,
        })
    }

    /// The duration of each warm-up step that was left out.
    pub fn warmup_durations_ns(&self) -> &[i64] {
        &self.warmup_durations_ns
    }

    /// Where the time goes on each device. Accelerators come first, by host and then by name.
    pub fn devices(&self) -> &[DeviceTime] {
        &self.devices
    }

    /// The devices that the findings are about: the accelerators, or the CPUs if there are none.
    ///
    /// A device with no op in any step takes no part in the job. It is left out, unless all are so.
    pub fn main_devices(&self) -> Vec<&DeviceTime> {
        let has_accelerator = self.devices.iter().any(DeviceTime::is_accelerator);
        let mut devices: Vec<_> = self.devices.iter().collect();
        devices.retain(|device| device.is_accelerator() == has_accelerator);
        if devices.iter().any(|device| device.breakdown.has_work()) {
            devices.retain(|device| device.breakdown.has_work());
        }
        devices
    }

    /// The few ops with most self time on each type of device, the longest first.
    ///
    /// Those of accelerators come first, then those of CPUs, and then launches.
    pub fn top_ops(&self) -> &[OpTime] {
        &self.top_ops
    }

    /// The few lines with most self time on each type of device, and the time that has no line.
    ///
    /// They are ordered as [`RunSummary::top_ops`] is. There are none unless the run has HLO or Python stacks.
    pub fn top_lines(&self) -> &[LineTime] {
        &self.top_lines
    }

    /// Of XLA's programs that ran, or else of those in a dump, the one that needs most memory.
    pub fn largest_program(&self) -> Option<&ProgramSize> {
        self.largest_program.as_ref()
    }

    /// Each allocator's peaks. The first two hold the highest traced peak and peak in use.
    pub fn memory_peaks(&self) -> &[MemoryPeak] {
        &self.memory_peaks
    }

    /// What stands out, the weightiest first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

/// The middle value, or halfway between the middle two. `None` if there are no values.
pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    if values.is_empty() {
        return None;
    }
    values.sort_by(f64::total_cmp);
    let lower = values[(values.len() - 1) / 2];
    let upper = values[values.len() / 2];
    Some((lower + upper) / 2.0)
}
