//! Plain statements about a run, each with its evidence.
//!
//! Each rule is a function that gives its sentence, or `None` if it does not apply. The thresholds
//! are steplake's own, and `docs/analyses.md` lists them.

use super::device_time::{Activity, DeviceTime, TimeBreakdown};
use super::memory::MemoryPeak;
use super::run::{CountedStep, InputWait, RunSummary, median};
use crate::display::units::{bytes, count, duration};

const INPUT_WAIT_PERCENT: f64 = 10.0;
const EXPOSED_PERCENT: f64 = 10.0;
/// A smaller share of exposed time would round to 0%, so it is not named as a cause.
const NAMED_CAUSE_PERCENT: f64 = 0.5;
const IDLE_PERCENT: f64 = 30.0;
const DOMINANT_OP_PERCENT: f64 = 25.0;
const MEMORY_FULL_PERCENT: f64 = 90.0;
const RESERVED_PERCENT: f64 = 50.0;
const SLOW_STEP_RATIO: f64 = 2.0;
const IMBALANCE_RATIO: f64 = 1.25;

/// Something that stands out in a run, such as devices that are often idle.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    message: String,
    analysis: &'static str,
}

impl Finding {
    /// The finding with its figures, in words for people. The wording can change between versions.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the built-in analysis that shows more.
    pub fn analysis(&self) -> &str {
        self.analysis
    }
}

struct Rule {
    check: fn(&RunSummary) -> Option<String>,
    analysis: &'static str,
}

impl Rule {
    const fn new(check: fn(&RunSummary) -> Option<String>, analysis: &'static str) -> Rule {
        Rule { check, analysis }
    }
}

/// The weightiest first.
const RULES: &[Rule] = &[
    Rule::new(damage, "health"),
    Rule::new(incomplete_trace, "health"),
    Rule::new(nothing_traced, "health"),
    Rule::new(memory_nearly_full, "live_at_peak"),
    Rule::new(reserved_memory, "memory_peak"),
    Rule::new(input_wait, "input_pipeline"),
    Rule::new(exposed_communication, "exposed_communication"),
    Rule::new(idle_devices, "idle_gaps"),
    Rule::new(imbalance, "stragglers"),
    Rule::new(slow_step, "steps"),
    Rule::new(single_thread, "configs"),
    Rule::new(dominant_op, "top_ops"),
];

pub(super) fn of(run: &RunSummary) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in RULES {
        if let Some(message) = (rule.check)(run) {
            let analysis = rule.analysis;
            findings.push(Finding { message, analysis });
        }
    }
    findings
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / (whole as f64).max(1.0)
}

/// The words for the time that the run's percentages are of.
fn counted_time(run: &RunSummary) -> &'static str {
    if run.steps.is_empty() {
        "the trace"
    } else {
        "step time"
    }
}

fn together(devices: &[&DeviceTime]) -> TimeBreakdown {
    devices.iter().map(|device| &device.breakdown).sum()
}

fn damage(run: &RunSummary) -> Option<String> {
    let damaged = run.damaged_source_count;
    if damaged == 0 {
        return None;
    }
    let sources = count(run.source_count, "source");
    Some(format!("{damaged} of {sources} could not be read in full"))
}

fn incomplete_trace(run: &RunSummary) -> Option<String> {
    let (first, others) = run.trace_faults.split_first()?;
    // The advice after the first sentence is in the diagnostic.
    let cause = first.split(". ").next().unwrap_or(first);
    let mut message = format!("The trace is incomplete: {cause}");
    if !others.is_empty() {
        message += &format!(", and {} more", others.len());
    }
    Some(message)
}

fn nothing_traced(run: &RunSummary) -> Option<String> {
    if !run.top_ops.is_empty() || !run.is_main_loop {
        return None;
    }
    Some("No timed ops: trace with FULL_TRACE in TF1, or the profiler in TF2 or JAX".to_owned())
}

/// How near an allocator came to its limit.
struct Fullness<'a> {
    allocator_name: &'a str,
    used_bytes: i64,
    limit_bytes: i64,
}

impl Fullness<'_> {
    fn of(peak: &MemoryPeak) -> Option<Fullness<'_>> {
        Some(Fullness {
            allocator_name: &peak.allocator_name,
            used_bytes: peak.peak_in_use_bytes?,
            limit_bytes: peak.limit_bytes.filter(|limit| *limit > 0)?,
        })
    }

    fn percent(&self) -> f64 {
        percent(self.used_bytes, self.limit_bytes)
    }
}

fn memory_nearly_full(run: &RunSummary) -> Option<String> {
    let allocators = run.memory_peaks.iter().filter_map(Fullness::of);
    let fullest = allocators.max_by(|a, b| a.percent().total_cmp(&b.percent()))?;
    if fullest.percent() < MEMORY_FULL_PERCENT {
        return None;
    }
    Some(format!(
        "{} is {:.0}% full at its peak: {} of {}",
        fullest.allocator_name,
        fullest.percent(),
        bytes(fullest.used_bytes as f64),
        bytes(fullest.limit_bytes as f64)
    ))
}

fn reserved_memory(run: &RunSummary) -> Option<String> {
    run.memory_peaks.iter().find_map(|peak| {
        let used_bytes = peak.peak_in_use_bytes?;
        let share = percent(peak.untraced?.reserved_bytes?, used_bytes);
        if share < RESERVED_PERCENT {
            return None;
        }
        Some(format!(
            "{share:.0}% of {}'s peak of {} is reserved as a running program's stack",
            peak.allocator_name,
            bytes(used_bytes as f64)
        ))
    })
}

fn waiting_percent(wait: &InputWait) -> f64 {
    percent(wait.wait_ns, wait.stretch_ns)
}

fn input_wait(run: &RunSummary) -> Option<String> {
    wait_in_most_steps(run)
        .or_else(|| wait_in_some_steps(run))
        .or_else(|| wait_outside_steps(run))
}

fn wait_in_most_steps(run: &RunSummary) -> Option<String> {
    let mut shares: Vec<_> = run.waits_in_steps.iter().map(waiting_percent).collect();
    // A step that fetched no input did not wait for any.
    if shares.len() < run.steps.len() {
        shares.resize(run.steps.len(), 0.0);
    }
    let share = median(shares)?;
    if share < INPUT_WAIT_PERCENT {
        return None;
    }
    let steps = count(run.steps.len() as u64, "step");
    Some(format!(
        "{share:.0}% of each step waits for input (median of {steps})"
    ))
}

fn wait_in_some_steps(run: &RunSummary) -> Option<String> {
    let wait_ns = total_ns(run.waits_in_steps.iter().map(|wait| wait.wait_ns));
    let steps_ns = total_ns(run.steps.iter().map(|step| step.duration_ns));
    let share = percent(wait_ns, steps_ns);
    if share < INPUT_WAIT_PERCENT {
        return None;
    }
    let shares = run.waits_in_steps.iter().map(waiting_percent);
    let waiting_count = shares.filter(|share| *share >= INPUT_WAIT_PERCENT).count();
    let steps = count(run.steps.len() as u64, "step");
    Some(format!(
        "{share:.0}% of step time waits for input, mainly in {waiting_count} of {steps}"
    ))
}

fn wait_outside_steps(run: &RunSummary) -> Option<String> {
    let share = waiting_percent(&run.wait_outside_steps);
    if share < INPUT_WAIT_PERCENT {
        return None;
    }
    let mut message = format!("{share:.0}% of the trace waits for input");
    if !run.steps.is_empty() {
        message += " outside the steps";
    }
    Some(message)
}

fn exposed_communication(run: &RunSummary) -> Option<String> {
    let devices = run.main_devices();
    let device_type = devices.first()?.device_type();
    let time = together(&devices);
    let collective = time.percent(Activity::Collective);
    let transfer = time.percent(Activity::Transfer);
    let share = collective + transfer;
    if share < EXPOSED_PERCENT {
        return None;
    }
    let cause = if collective < NAMED_CAUSE_PERCENT {
        "transfers"
    } else if transfer < NAMED_CAUSE_PERCENT {
        "collectives"
    } else {
        "collectives and transfers"
    };
    Some(format!(
        "{share:.0}% of {} on the {device_type} is {cause} that no compute hides",
        counted_time(run)
    ))
}

fn idle_devices(run: &RunSummary) -> Option<String> {
    let devices = run.main_devices();
    let device_type = devices.first()?.device_type();
    let share = together(&devices).percent(Activity::Idle);
    if share < IDLE_PERCENT {
        return None;
    }
    let subject = match devices.len() {
        1 => format!("The {device_type} runs"),
        several => format!("The {several} {device_type}s run"),
    };
    let whole = counted_time(run);
    Some(format!("{subject} no op for {share:.0}% of {whole}"))
}

fn compute_ns(device: &DeviceTime) -> i64 {
    device.breakdown.time_ns(Activity::Compute)
}

fn imbalance(run: &RunSummary) -> Option<String> {
    let mut others = run.main_devices();
    others.sort_by_key(|device| compute_ns(device));
    let busiest = others.pop().filter(|device| device.is_accelerator())?;
    let most_ns = compute_ns(busiest) as f64;
    let others_ns = others.iter().map(|device| compute_ns(device) as f64);
    let typical_ns = median(others_ns.filter(|time_ns| *time_ns > 0.0).collect())?;
    if most_ns < IMBALANCE_RATIO * typical_ns {
        return None;
    }
    let mut name = busiest.device.clone();
    if others.iter().any(|other| other.host != busiest.host) {
        name += &format!(" of {}", busiest.host);
    }
    Some(format!(
        "{name} computes for {}, and the others for {}",
        duration(most_ns),
        duration(typical_ns)
    ))
}

fn slow_step(run: &RunSummary) -> Option<String> {
    let slowest = run.steps.last()?;
    let median_ns = run.step_durations()?.median_ns;
    let time_ns = slowest.duration_ns as f64;
    let ratio = time_ns / median_ns;
    if median_ns <= 0.0 || ratio < SLOW_STEP_RATIO {
        return None;
    }
    Some(format!(
        "{} took {}, {ratio:.1} times the median",
        step_name(slowest, &run.steps),
        duration(time_ns)
    ))
}

/// A step's number comes once for each host, so that is named where it varies.
fn step_name(step: &CountedStep, all: &[CountedStep]) -> String {
    let mut name = match step.number {
        Some(number) => format!("Step {number}"),
        None => "One step".to_owned(),
    };
    if let Some(host) = &step.host
        && all.iter().any(|other| other.host != step.host)
    {
        name += &format!(" of {host}");
    }
    name
}

fn single_thread(run: &RunSummary) -> Option<String> {
    let threads = run.threads?;
    let devices = run.main_devices();
    // A negative inter-op count runs every op in the caller's thread, and 0 lets the system choose
    // (TensorFlow, tensorflow/core/protobuf/config.proto).
    let has_one_thread = (threads.inter_op == 1 || threads.inter_op < 0) && threads.intra_op == 1;
    if !has_one_thread || devices.first()?.is_accelerator() {
        return None;
    }
    Some(format!(
        "The config allows one thread (inter-op {}, intra-op 1), which computes for {:.0}% of {}",
        threads.inter_op,
        together(&devices).percent(Activity::Compute),
        counted_time(run)
    ))
}

fn dominant_op(run: &RunSummary) -> Option<String> {
    let op = run.top_ops.first()?;
    if op.kind != "compute" || op.share_percent < DOMINANT_OP_PERCENT {
        return None;
    }
    // An op's time leaves out what it hands to a thread pool. If there is more of that than the top
    // op has, another op may well be the costliest.
    let mut devices: Vec<_> = run.devices.iter().collect();
    devices.retain(|device| device.device_type() == op.device_type);
    let computing_ns = together(&devices).time_ns(Activity::Compute);
    let all_ops_ns = (100.0 * op.total_ns as f64 / op.share_percent) as i64;
    if computing_ns.saturating_sub(all_ops_ns) > op.total_ns {
        return Some(format!(
            "Op times cover only {:.0}% of the {}'s compute, so the top op may not be the costliest",
            percent(all_ops_ns, computing_ns),
            op.device_type
        ));
    }
    let mut message = format!(
        "{:.0}% of {} op time is in {}",
        op.share_percent, op.device_type, op.title
    );
    if let Some(source) = &op.source {
        message += &format!(", from {source}");
    }
    Some(message)
}

/// A sum of times that stops at the largest `i64`, since a damaged profile can hold any number.
fn total_ns(times_ns: impl Iterator<Item = i64>) -> i64 {
    times_ns.fold(0, i64::saturating_add)
}
