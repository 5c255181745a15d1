//! The ops and the steps that take too long.

use std::collections::BTreeSet;

use super::idle::{UNNAMED_CODE, idle_times};
use super::{Finding, Kind, MIN_PERCENT, Time, percent, total};
use crate::display::units::{count, duration};
use crate::kernel::Cause;
use crate::summary::device_time::Activity;
use crate::summary::run::{CountedStep, OpTime, RunSummary};
use crate::tables::device::is_cpu;

/// A line or a type stands for several ops, so it takes more to stand out.
const DOMINANT_OP_PERCENT: f64 = 25.0;
const DOMINANT_LINE_PERCENT: f64 = 40.0;
const DOMINANT_TYPE_PERCENT: f64 = 50.0;
const OUTWEIGHING_RATIO: f64 = 2.0;
const SLOW_STEP_RATIO: f64 = 2.0;

fn with_line(op: &OpTime) -> String {
    match &op.source {
        Some(source) => format!("{} ({source})", op.title),
        None => op.title.clone(),
    }
}

/// Where `others` show the device to be held up, an op sets the step time only if it far outweighs them.
pub(super) fn dominant_op(
    run: &RunSummary,
    time: &Time<'_>,
    others: &[Finding],
) -> Option<Finding> {
    let (device_type, computing) = (time.device_type(), time.together.percent(Activity::Compute));
    // Ops run side by side, so one's share of the wall time is at most its share of the op time.
    let share_of = |total_ns: i64, per_step_ns: Option<i64>, of_op_time: f64| {
        let in_steps_ns = per_step_ns.map(|step_ns| step_ns.saturating_mul(run.steps.len() as i64));
        let counted_ns = if run.steps.is_empty() {
            total_ns
        } else {
            in_steps_ns.unwrap_or(0)
        };
        time.percent(counted_ns).min(of_op_time).min(computing)
    };
    let finding = |subject: String, share: f64, least_share: f64| {
        let message = format!(
            "{share:.0}% of {} on the {device_type} is in {subject}",
            time.name
        );
        (share >= least_share).then(|| Kind::DominantOp.about(subject, share, message))
    };

    let op = run
        .top_ops
        .iter()
        .find(|op| op.device_type == device_type && op.kind == "compute")?;
    // An op's time leaves out what it hands to a thread pool. If there is more of that than the top
    // op has, another op may well be the costliest.
    let all_ops_ns = (100.0 * op.total_ns as f64 / op.share_percent) as i64;
    if time
        .together
        .time_ns(Activity::Compute)
        .saturating_sub(all_ops_ns)
        > op.total_ns
    {
        return None;
    }
    let of_line = || {
        let line = run
            .top_lines
            .iter()
            .find(|line| line.device_type == device_type && line.source.is_some())?;
        let subject = format!(
            "{}{}",
            line.source.as_ref()?,
            line.phase
                .as_ref()
                .map_or(String::new(), |it| format!(", {it}"))
        );
        let share = share_of(line.total_ns, line.per_step_ns, line.share_percent);
        Some(finding(subject, share, DOMINANT_LINE_PERCENT)?.shown_by("source_lines"))
    };
    let of_type = || {
        let top = run
            .evidence
            .top_types
            .iter()
            .find(|top| top.device_type == device_type)?;
        let share = share_of(top.total_ns, top.per_step_ns, top.share_percent);
        Some(
            finding(
                format!("ops of type {}", top.op_type),
                share,
                DOMINANT_TYPE_PERCENT,
            )?
            .shown_by("op_types"),
        )
    };
    let share = share_of(op.total_ns, op.per_step_ns, op.share_percent);
    let holdups = others.iter().filter(|other| other.code.holds_a_device_up());
    let held_up_percent: f64 = holdups.filter_map(Finding::share_percent).sum();
    if held_up_percent > 0.0 {
        return finding(
            with_line(op),
            share,
            DOMINANT_OP_PERCENT.max(OUTWEIGHING_RATIO * held_up_percent),
        );
    }
    finding(with_line(op), share, DOMINANT_OP_PERCENT)
        .or_else(of_type)
        .or_else(of_line)
}

/// An op on the CPU that the accelerators wait for.
pub(super) fn op_on_cpu(run: &RunSummary, time: &Time<'_>) -> Option<Finding> {
    let waits = idle_times(run, time).filter(|idle| {
        idle.cause == Cause::OtherDevice && idle.subject.as_deref().is_some_and(is_cpu)
    });
    let waiting = time.percent(total(waits.map(|idle| idle.idle_ns)));
    let on_cpu = || run.top_ops.iter().filter(|op| is_cpu(&op.device_type));
    let op = on_cpu().find(|op| op.kind != "input" && op.kind != "launch")?;
    let input_percent: f64 = on_cpu()
        .filter(|op| op.kind == "input")
        .map(|op| op.share_percent)
        .sum();
    let share = waiting * (op.share_percent / (100.0 - input_percent)).min(1.0);
    if share < MIN_PERCENT || !time.is_on_accelerators() {
        return None;
    }
    let subject = with_line(op);
    let message = format!(
        "The {} waits for {share:.0}% of {} while {subject} runs on the CPU",
        time.device_type(),
        time.name
    );
    Some(match op.kind == "compute" {
        true => Kind::DominantOp
            .about(subject, share, message)
            .with_advice(super::advice::ON_CPU_OP),
        false => Kind::ExposedCommunication.about(subject, share, message),
    })
}

/// `others` can explain the step, and then it is no finding of its own.
pub(super) fn slow_step(run: &RunSummary, time: &Time<'_>, others: &[Finding]) -> Option<Finding> {
    let slowest = run.steps.last()?;
    let median_ns = run.step_durations()?.median_ns;
    let time_ns = slowest.duration_ns as f64;
    let ratio = time_ns / median_ns;
    if median_ns <= 0.0 || ratio < SLOW_STEP_RATIO {
        return None;
    }
    let excess_ns = (time_ns - median_ns) as i64;
    let has = |code| others.iter().any(|other| other.code == code);
    let mut compiles = run.evidence.compiles.iter();
    if has(Kind::Compilation)
        && compiles.any(|it| it.step == slowest.number && it.duration_ns > excess_ns / 2)
    {
        return None;
    }
    let in_that_step = idle_times(run, time)
        .filter(|idle| idle.worst_step == slowest.number && idle.worst_ns > excess_ns / 2);
    let reason = in_that_step.max_by_key(|idle| idle.worst_ns);
    let waits_for_input = run
        .waits_in_steps
        .iter()
        .any(|it| it.stretch_ns == slowest.duration_ns && it.wait_ns > excess_ns / 2);

    let mut message = format!(
        "{} took {}, {ratio:.1} times the median",
        step_name(slowest, &run.steps),
        duration(time_ns)
    );
    let explanation =
        match reason.map(|idle| (idle.cause, idle.subject.as_deref().unwrap_or(UNNAMED_CODE))) {
            _ if waits_for_input => Some((Kind::InputWait, "waited for input".to_owned())),
            Some((Cause::Input, _)) => Some((Kind::InputWait, "waited for input".to_owned())),
            Some((Cause::Compiling, function)) => {
                Some((Kind::Compilation, format!("compiled {function}")))
            }
            Some((Cause::HostCode, code)) => Some((Kind::HostCode, format!("ran {code}"))),
            Some((Cause::BetweenSteps, _)) => Some((Kind::BetweenSteps, "started late".to_owned())),
            _ => None,
        };
    if let Some((code, what_it_did)) = explanation {
        if has(code) {
            return None;
        }
        message += &format!(": it {what_it_did}");
    }
    let share = percent(
        excess_ns,
        total(run.steps.iter().map(|step| step.duration_ns)),
    );
    let subject = step_name(slowest, &run.steps);
    let other_count = slow_numbers(&run.steps, median_ns).len().saturating_sub(1);
    if other_count == 0 {
        return Some(Kind::SlowStep.about(subject, share, message));
    }
    let other_steps = count(other_count as u64, "other step");
    message += &format!("; {other_steps} also took twice the median or more");
    let finding = Kind::SlowStep.about(subject, share, message);
    Some(finding.with_advice(super::advice::ON_SEVERAL_SLOW_STEPS))
}

/// A step that is slow on several hosts has one number.
fn slow_numbers(steps: &[CountedStep], median_ns: f64) -> BTreeSet<Option<i64>> {
    let is_slow = |step: &&CountedStep| step.duration_ns as f64 >= SLOW_STEP_RATIO * median_ns;
    steps
        .iter()
        .filter(is_slow)
        .map(|step| step.number)
        .collect()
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

pub(super) fn one_thread(run: &RunSummary, time: &Time<'_>) -> Option<Finding> {
    let threads = run.threads?;
    // A negative inter-op count runs every op in the caller's thread, and 0 lets the system choose
    // (TensorFlow, tensorflow/core/protobuf/config.proto).
    let has_one_thread = (threads.inter_op == 1 || threads.inter_op < 0) && threads.intra_op == 1;
    if !has_one_thread || time.devices.first()?.is_accelerator() {
        return None;
    }
    let share = time.together.percent(Activity::Compute);
    let message = format!(
        "The config allows one thread (inter-op {}, intra-op 1), which computes for {share:.0}% of {}",
        threads.inter_op, time.name
    );
    Some(Kind::OneThread.about(time.subject(), share, message))
}
