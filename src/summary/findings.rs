//! Plain statements about a run, each with its evidence. docs/analyses.md lists the thresholds.

use super::{RunSummary, StepTime, median};
use crate::display::units::{bytes, count, duration};

const INPUT_WAIT_PERCENT: f64 = 10.0;
const EXPOSED_PERCENT: f64 = 10.0;
const IDLE_PERCENT: f64 = 30.0;
const DOMINANT_OP_PERCENT: f64 = 25.0;
const MEMORY_FULL_PERCENT: f64 = 90.0;
const RESERVED_PERCENT: f64 = 50.0;
const SLOW_STEP_RATIO: f64 = 2.0;
const IMBALANCE_RATIO: f64 = 1.25;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Finding {
    /// One sentence with its figures. Names from the profile are not escaped.
    pub text: String,
    /// The analysis that shows more.
    pub analysis: &'static str,
}

type Rule = fn(&RunSummary) -> Option<String>;

const RULES: [(Rule, &str); 11] = [
    (damage, "health"),
    (nothing_traced, "health"),
    (memory_nearly_full, "live_at_peak"),
    (reserved_memory, "memory_peak"),
    (input_wait, "input_pipeline"),
    (exposed_communication, "exposed_communication"),
    (idle_devices, "idle_gaps"),
    (imbalance, "stragglers"),
    (slow_step, "steps"),
    (single_thread, "configs"),
    (dominant_op, "top_ops"),
];

pub(super) fn of(run: &RunSummary) -> Vec<Finding> {
    RULES
        .iter()
        .filter_map(|(rule, analysis)| {
            Some(Finding {
                text: rule(run)?,
                analysis,
            })
        })
        .collect()
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / (whole as f64).max(1.0)
}

fn stretch(run: &RunSummary) -> &'static str {
    if run.steps.is_empty() {
        "the trace"
    } else {
        "step time"
    }
}

fn damage(run: &RunSummary) -> Option<String> {
    let sources = count(run.source_count as u64, "source");
    (run.damaged_count > 0).then(|| {
        format!(
            "{} of {sources} could not be read in full",
            run.damaged_count
        )
    })
}

fn nothing_traced(run: &RunSummary) -> Option<String> {
    run.top_ops.is_empty().then(|| {
        "No timed ops: trace with FULL_TRACE in TF1, or the profiler in TF2 or JAX".to_owned()
    })
}

fn memory_nearly_full(run: &RunSummary) -> Option<String> {
    let known = run.memory.iter().filter_map(|it| {
        Some((
            it,
            it.peak_in_use_bytes?,
            it.limit_bytes.filter(|it| *it > 0)?,
        ))
    });
    let (peak, used, limit) =
        known.max_by(|a, b| percent(a.1, a.2).total_cmp(&percent(b.1, b.2)))?;
    let (share, used, limit) = (
        percent(used, limit),
        bytes(used as f64),
        bytes(limit as f64),
    );
    (share >= MEMORY_FULL_PERCENT).then(|| {
        format!(
            "{} is {share:.0}% full at its peak: {used} of {limit}",
            peak.allocator_name
        )
    })
}

fn reserved_memory(run: &RunSummary) -> Option<String> {
    run.memory.iter().find_map(|peak| {
        let (reserved, used) = peak.untraced.reserved_bytes.zip(peak.peak_in_use_bytes)?;
        let (share, used, name) = (
            percent(reserved, used),
            bytes(used as f64),
            &peak.allocator_name,
        );
        (share >= RESERVED_PERCENT).then(|| {
            format!(
                "{share:.0}% of {name}'s peak of {used} is reserved as a running program's stack"
            )
        })
    })
}

fn input_wait(run: &RunSummary) -> Option<String> {
    let mut shares: Vec<_> = run
        .input_waits_ns
        .iter()
        .map(|(wait_ns, step_ns)| percent(*wait_ns, *step_ns))
        .collect();
    let waiting_count = shares
        .iter()
        .filter(|share| **share >= INPUT_WAIT_PERCENT)
        .count();
    shares.resize(shares.len().max(run.steps.len()), 0.0);
    let typical = median(shares).unwrap_or(0.0);
    let wait_ns = run
        .input_waits_ns
        .iter()
        .map(|(wait_ns, _)| *wait_ns)
        .fold(0, i64::saturating_add);
    let overall = percent(
        wait_ns,
        run.steps
            .iter()
            .map(|step| step.duration_ns)
            .fold(0, i64::saturating_add),
    );
    let (steps, outside) = (
        count(run.steps.len() as u64, "step"),
        percent(run.outside_wait_ns.0, run.outside_wait_ns.1),
    );
    if typical >= INPUT_WAIT_PERCENT {
        Some(format!(
            "{typical:.0}% of each step waits for input (median of {steps})"
        ))
    } else if overall >= INPUT_WAIT_PERCENT {
        Some(format!(
            "{overall:.0}% of step time waits for input, mainly in {waiting_count} of {steps}"
        ))
    } else {
        let place = if run.steps.is_empty() {
            ""
        } else {
            " outside the steps"
        };
        (outside >= INPUT_WAIT_PERCENT)
            .then(|| format!("{outside:.0}% of the trace waits for input{place}"))
    }
}

fn exposed_communication(run: &RunSummary) -> Option<String> {
    let (_, total) = run.main_devices()?;
    let [_, collective, transfer, ..] = total.percents();
    let what = match (collective >= 0.5, transfer >= 0.5) {
        (true, true) => "collectives and transfers",
        (true, false) => "collectives",
        (false, _) => "transfers",
    };
    let share = collective + transfer;
    (share >= EXPOSED_PERCENT).then(|| {
        format!(
            "{share:.0}% of {} on the {} is {what} that no compute hides",
            stretch(run),
            total.device_type()
        )
    })
}

fn idle_devices(run: &RunSummary) -> Option<String> {
    let (devices, total) = run.main_devices()?;
    let ([.., idle], device_type) = (total.percents(), total.device_type());
    let subject = match devices.len() {
        1 => format!("The {device_type} runs"),
        several => format!("The {several} {device_type}s run"),
    };
    (idle >= IDLE_PERCENT).then(|| format!("{subject} no op for {idle:.0}% of {}", stretch(run)))
}

fn imbalance(run: &RunSummary) -> Option<String> {
    let (devices, _) = run
        .main_devices()
        .filter(|(_, total)| total.is_accelerator())?;
    let busiest = devices.iter().max_by_key(|device| device.parts_ns[0])?;
    let others = devices
        .iter()
        .filter(|device| !std::ptr::eq(*device, busiest) && device.parts_ns[0] > 0);
    let (most_ns, typical_ns) = (
        busiest.parts_ns[0] as f64,
        median(others.map(|it| it.parts_ns[0] as f64).collect())?,
    );
    let host = if devices.iter().all(|it| it.host == busiest.host) {
        String::new()
    } else {
        format!(" of {}", busiest.host)
    };
    (most_ns >= IMBALANCE_RATIO * typical_ns).then(|| {
        format!(
            "{}{host} computes for {}, and the others for {}",
            busiest.device,
            duration(most_ns),
            duration(typical_ns)
        )
    })
}

fn slow_step(run: &RunSummary) -> Option<String> {
    let (slowest, median_ns) = (
        run.steps.last()?,
        run.median_step_ns().filter(|it| *it > 0.0)?,
    );
    let (time_ns, step) = (
        slowest.duration_ns as f64,
        slowest
            .number
            .map_or("One step".into(), |it| format!("Step {it}")),
    );
    // A number comes once for each host and capture.
    let place = |words: &str, name_of: fn(&StepTime) -> Option<&str>| {
        let name = name_of(slowest)
            .filter(|name| run.steps.iter().any(|other| name_of(other) != Some(name)));
        name.map(|name| format!(" {words} {name}"))
            .unwrap_or_default()
    };
    let (host, capture) = (
        place("of", |it| it.host.as_deref()),
        place("in capture", |it| it.capture.as_deref()),
    );
    let ratio = time_ns / median_ns;
    (ratio >= SLOW_STEP_RATIO).then(|| {
        format!(
            "{step}{host}{capture} took {}, {ratio:.1} times the median",
            duration(time_ns)
        )
    })
}

fn single_thread(run: &RunSummary) -> Option<String> {
    let (_, total) = run
        .main_devices()
        .filter(|(_, total)| !total.is_accelerator())?;
    let ((inter_op, intra_op), [compute, ..]) = (run.threads?, total.percents());
    ((inter_op == 1 || inter_op < 0) && intra_op == 1).then(|| {
        format!(
            "The config allows one thread (inter-op {inter_op}, intra-op 1), which computes for {compute:.0}% of {}",
            stretch(run)
        )
    })
}

fn dominant_op(run: &RunSummary) -> Option<String> {
    let op = run
        .top_ops
        .first()
        .filter(|op| op.kind == "compute" && op.share_percent >= DOMINANT_OP_PERCENT)?;
    Some(format!(
        "{:.0}% of {} op time is in {}",
        op.share_percent, op.device_type, op.name
    ))
}
