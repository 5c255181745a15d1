//! What to fix in a run, each with its evidence and advice.
//!
//! The thresholds are steplake's own, and `docs/findings.md` lists them. `gather` collects the
//! `evidence` that the rules below judge.
//!
//! | Module | Its findings |
//! |---|---|
//! | `trust` | Reasons to distrust the trace |
//! | `input`, `idle` | What a device waits for |
//! | `ranks` | Communication, and the rank that is late |
//! | `work` | The ops and the steps that take too long |
//! | `memory` | What fills memory |

mod advice;
pub(super) mod evidence;
pub(super) mod gather;
mod idle;
mod input;
mod memory;
mod ranks;
mod trust;
mod work;

use super::device_time::{DeviceTime, TimeBreakdown};
use super::run::RunSummary;

/// A cause that accounts for less of the wall time is no finding.
const MIN_PERCENT: f64 = 10.0;

/// Something to fix in a run, such as a slow input pipeline.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    code: Kind,
    subject: String,
    share_percent: Option<f64>,
    message: String,
    advice: &'static str,
    analysis: &'static str,
    parameters: &'static [(&'static str, &'static str)],
    /// The host and the name of the allocator that the message names.
    pub(crate) allocator: Option<(String, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    DamagedInput,
    IncompleteTrace,
    MixedRecordings,
    OutOfMemory,
    MemoryNearlyFull,
    InputWait,
    Compilation,
    HostCode,
    HostSync,
    BetweenSteps,
    LaunchBound,
    ExposedCommunication,
    Straggler,
    DominantOp,
    SlowStep,
    OneThread,
    DeviceIdle,
    MemoryLeak,
    MemorySpike,
    MemoryReserved,
}

/// Findings come in this order, and then by share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Trust,
    OutOfMemory,
    Time,
    Memory,
}

impl Kind {
    /// Its name, its group, and the analysis that shows more.
    fn facts(self) -> (&'static str, Group, &'static str) {
        use Group::{Memory, Time, Trust};
        match self {
            Kind::DamagedInput => ("damaged_input", Trust, "health"),
            Kind::IncompleteTrace => ("incomplete_trace", Trust, "health"),
            Kind::MixedRecordings => ("mixed_recordings", Trust, "steps"),
            Kind::OutOfMemory => ("out_of_memory", Group::OutOfMemory, "live_at_peak"),
            Kind::MemoryNearlyFull => ("memory_nearly_full", Group::OutOfMemory, "live_at_peak"),
            Kind::InputWait => ("input_wait", Time, "input_pipeline"),
            Kind::Compilation => ("compilation", Time, "compilations"),
            Kind::HostCode => ("host_code", Time, "host_functions"),
            Kind::HostSync => ("host_sync", Time, "idle_causes"),
            Kind::BetweenSteps => ("between_steps", Time, "idle_causes"),
            Kind::LaunchBound => ("launch_bound", Time, "idle_causes"),
            Kind::ExposedCommunication => ("exposed_communication", Time, "exposed_communication"),
            Kind::Straggler => ("straggler", Time, "stragglers"),
            Kind::DominantOp => ("dominant_op", Time, "top_ops"),
            Kind::SlowStep => ("slow_step", Time, "steps"),
            Kind::OneThread => ("one_thread", Time, "configs"),
            Kind::DeviceIdle => ("device_idle", Time, "idle_causes"),
            Kind::MemoryLeak => ("memory_leak", Memory, "memory_growth"),
            Kind::MemorySpike => ("memory_spike", Memory, "live_at_peak"),
            Kind::MemoryReserved => ("memory_reserved", Memory, "memory_peak"),
        }
    }

    fn holds_a_device_up(self) -> bool {
        self.facts().1 == Group::Time
            && !matches!(self, Kind::SlowStep | Kind::OneThread | Kind::DeviceIdle)
    }

    fn about(
        self,
        subject: impl Into<String>,
        share_percent: impl Into<Option<f64>>,
        message: String,
    ) -> Finding {
        let rounded = |share: f64| (100.0 * share.clamp(0.0, 100.0)).round() / 100.0;
        Finding {
            code: self,
            subject: subject.into(),
            share_percent: share_percent.into().map(rounded),
            message,
            advice: "",
            analysis: self.facts().2,
            parameters: &[],
            allocator: None,
        }
    }
}

impl Finding {
    /// A stable name for the kind of cause, such as `input_wait`. Later versions can add more.
    pub fn code(&self) -> &str {
        self.code.facts().0
    }

    /// What to look at: the function, stage, op, rank or allocator.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The part of the wall time after warm-up, or of the memory peak, that it accounts for.
    pub fn share_percent(&self) -> Option<f64> {
        self.share_percent
    }

    /// The finding with its figures, in words for people. The wording can change between versions.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to try, in the terms of the job's framework.
    pub fn advice(&self) -> &str {
        self.advice
    }

    /// The name of the built-in analysis that shows more.
    pub fn analysis(&self) -> &str {
        self.analysis
    }

    /// The names and values of the parameters with which that analysis shows the subject.
    pub fn parameters(&self) -> &[(&str, &str)] {
        self.parameters
    }

    fn with_parameters(self, parameters: &'static [(&'static str, &'static str)]) -> Finding {
        Finding { parameters, ..self }
    }

    fn shown_by(self, analysis: &'static str) -> Finding {
        Finding { analysis, ..self }
    }

    fn at_allocator(self, host: &str, name: &str) -> Finding {
        let allocator = Some((host.to_owned(), name.to_owned()));
        Finding { allocator, ..self }
    }

    fn with_advice(self, advice: &'static str) -> Finding {
        Finding { advice, ..self }
    }
}

pub(super) fn of(run: &RunSummary) -> Vec<Finding> {
    let time = Time::of(run);
    let mut findings = trust::findings(run);
    findings.extend(memory::findings(run));
    // Where a device was not traced, it only seems to wait.
    if !run.evidence.has_unplaced_gap {
        let late = ranks::straggler(run, &time);
        findings.extend(ranks::exposed_communication(run, &time, late.as_ref()));
        findings.extend(idle::findings(run, &time, late.as_ref()));
        findings.extend(late.map(|late| late.finding));
    }
    findings.extend(input::wait(run, &time));
    findings.extend(work::one_thread(run, &time));
    findings.extend(work::dominant_op(run, &time, &findings));
    findings.extend(work::slow_step(run, &time, &findings));

    for finding in findings.iter_mut().filter(|it| it.advice.is_empty()) {
        finding.advice = advice::on(finding.code, run.evidence.framework);
    }
    findings.sort_by(|a, b| {
        let share = |finding: &Finding| finding.share_percent.unwrap_or(f64::INFINITY);
        (a.code.facts().1.cmp(&b.code.facts().1)).then(share(b).total_cmp(&share(a)))
    });
    findings
}

/// The time that shares are of: the counted time of a run's main devices.
struct Time<'a> {
    devices: Vec<&'a DeviceTime>,
    together: TimeBreakdown,
    /// `step time`, or `the trace` if there are no steps.
    name: &'static str,
}

impl<'a> Time<'a> {
    fn of(run: &'a RunSummary) -> Time<'a> {
        let devices = run.main_devices();
        Time {
            together: devices.iter().map(|device| &device.breakdown).sum(),
            devices,
            name: if run.steps.is_empty() {
                "the trace"
            } else {
                "step time"
            },
        }
    }

    fn percent(&self, time_ns: i64) -> f64 {
        percent(time_ns, self.together.whole_ns())
    }

    fn is_on_accelerators(&self) -> bool {
        self.devices.first().is_some_and(|it| it.is_accelerator())
    }

    fn device_type(&self) -> &str {
        self.devices.first().map_or("device", |it| it.device_type())
    }

    /// With its host, if there are several.
    fn name_of(&self, device: &DeviceTime) -> String {
        let has_other_hosts = self.devices.iter().any(|other| other.host != device.host);
        match has_other_hosts {
            true => format!("{} of {}", device.device, device.host),
            false => device.device.clone(),
        }
    }

    /// The one device, or the type of several.
    fn subject(&self) -> String {
        match self.devices[..] {
            [only] => only.device.clone(),
            _ => self.device_type().to_owned(),
        }
    }
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / (whole as f64).max(1.0)
}

/// A sum that stops at the largest `i64`, since a damaged profile can hold any number.
fn total(numbers: impl IntoIterator<Item = i64>) -> i64 {
    numbers.into_iter().fold(0, i64::saturating_add)
}

/// The sum of each key, the largest first.
fn largest_first<K: Ord + Copy>(parts: impl IntoIterator<Item = (K, i64)>) -> Vec<(K, i64)> {
    let mut sums = std::collections::BTreeMap::<K, i64>::new();
    for (key, number) in parts {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(number);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
    sums
}
