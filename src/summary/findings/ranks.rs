//! Communication that no compute hides, and the rank or device that the others wait for.

use super::idle::idle_times;
use super::{Finding, Kind, MIN_PERCENT, Time, largest_first};
use crate::display::units::duration;
use crate::kernel::Cause;
use crate::summary::device_time::{Activity, DeviceTime};
use crate::summary::run::{RunSummary, median};

/// A smaller share of exposed time would round to 0%, so it is not named as a cause.
const NAMED_CAUSE_PERCENT: f64 = 0.5;
const IMBALANCE_RATIO: f64 = 1.25;

pub(super) struct Straggler {
    pub finding: Finding,
    /// The parts of all devices' time that are the others' wait for it: in collectives, and idle.
    pub collective_percent: f64,
    pub idle_percent: f64,
}

pub(super) fn straggler(run: &RunSummary, time: &Time<'_>) -> Option<Straggler> {
    let collective_ns = |device: &&DeviceTime| device.breakdown.time_ns(Activity::Collective);
    match time.devices.iter().any(|device| collective_ns(device) > 0) {
        true => late_for_collectives(run, time),
        false => busiest(time),
    }
}

/// The median of a share over all but one device.
fn of_others(
    time: &Time<'_>,
    device: &DeviceTime,
    share_of: impl Fn(&DeviceTime) -> f64,
) -> Option<f64> {
    let others = time
        .devices
        .iter()
        .filter(|other| !std::ptr::eq(**other, device));
    median(others.map(|other| share_of(other)).collect())
}

/// The part of all devices' time that is `share` of each but one.
fn over_all_devices(time: &Time<'_>, share: f64) -> f64 {
    let count = time.devices.len() as f64;
    share * (count - 1.0) / count
}

/// A collective ends on all ranks together, so the late one spends the least time in it.
fn late_for_collectives(run: &RunSummary, time: &Time<'_>) -> Option<Straggler> {
    let waiting = |device: &DeviceTime| device.breakdown.percent(Activity::Collective);
    let late = *time
        .devices
        .iter()
        .min_by(|a, b| waiting(a).total_cmp(&waiting(b)))?;
    let share = of_others(time, late, waiting)? - waiting(late);
    if share < MIN_PERCENT {
        return None;
    }
    let more_of = |activity| {
        let share_of = |device: &DeviceTime| device.breakdown.percent(activity);
        share_of(late) - of_others(time, late, share_of).unwrap_or(0.0)
    };
    let activities = [
        Activity::Compute,
        Activity::Input,
        Activity::Transfer,
        Activity::Idle,
    ];
    let reason = match activities
        .into_iter()
        .max_by(|a, b| more_of(*a).total_cmp(&more_of(*b)))?
    {
        Activity::Compute => "it computes for longer".to_owned(),
        Activity::Input => "it waits longer for input".to_owned(),
        Activity::Transfer => "it copies for longer".to_owned(),
        _ => why_idle(run, time, late),
    };
    let name = time.name_of(late);
    let message = format!(
        "The others wait in collectives for {name} for {share:.0}% of {}: {reason}",
        time.name
    );
    Some(Straggler {
        finding: Kind::Straggler.about(name, share, message),
        collective_percent: over_all_devices(time, share),
        idle_percent: 0.0,
    })
}

fn why_idle(run: &RunSummary, time: &Time<'_>, device: &DeviceTime) -> String {
    let own = idle_times(run, time)
        .filter(|idle| idle.host == device.host && idle.device == device.device);
    let causes =
        largest_first(own.map(|idle| ((idle.cause, idle.subject.as_deref()), idle.idle_ns)));
    match causes.first().map(|(cause, _)| *cause) {
        Some((Cause::Input, _)) => "it waits longer for input".to_owned(),
        Some((Cause::HostCode, Some(code))) => format!("its host runs {code}"),
        Some((Cause::Compiling, Some(function))) => format!("it compiles {function}"),
        _ => "it is idle for longer".to_owned(),
    }
}

/// Without collectives, only accelerators are known to share one step's work.
fn busiest(time: &Time<'_>) -> Option<Straggler> {
    let compute_ns = |device: &DeviceTime| device.breakdown.time_ns(Activity::Compute) as f64;
    let mut others = time.devices.clone();
    others.sort_by(|a, b| compute_ns(a).total_cmp(&compute_ns(b)));
    let busiest = others.pop().filter(|device| device.is_accelerator())?;
    let others_ns = others.iter().map(|device| compute_ns(device));
    let (most_ns, typical_ns) = (
        compute_ns(busiest),
        median(others_ns.filter(|time_ns| *time_ns > 0.0).collect())?,
    );
    let share = 100.0 * (most_ns - typical_ns) / (busiest.breakdown.whole_ns() as f64).max(1.0);
    if most_ns < IMBALANCE_RATIO * typical_ns || share < MIN_PERCENT {
        return None;
    }
    let name = time.name_of(busiest);
    let message = format!(
        "{name} computes for {}, and the others for {}",
        duration(most_ns),
        duration(typical_ns)
    );
    Some(Straggler {
        finding: Kind::Straggler.about(name, share, message),
        collective_percent: 0.0,
        idle_percent: over_all_devices(time, share),
    })
}

pub(super) fn exposed_communication(
    run: &RunSummary,
    time: &Time<'_>,
    straggler: Option<&Straggler>,
) -> Option<Finding> {
    let collective = time.together.percent(Activity::Collective)
        - straggler.map_or(0.0, |it| it.collective_percent);
    let transfer = time.together.percent(Activity::Transfer);
    let share = collective + transfer;
    if share < MIN_PERCENT {
        return None;
    }
    let cause = if collective < NAMED_CAUSE_PERCENT {
        "transfers"
    } else if transfer < NAMED_CAUSE_PERCENT {
        "collectives"
    } else {
        "collectives and transfers"
    };
    let device_type = time.device_type();
    let mut message = format!(
        "{share:.0}% of {} on the {device_type} is {cause} that no compute hides",
        time.name
    );
    let main_kind = if collective >= transfer {
        Activity::Collective
    } else {
        Activity::Transfer
    };
    let longest = run
        .top_ops
        .iter()
        .find(|op| op.device_type == device_type && op.kind == main_kind.name());
    if let Some(op) = longest {
        message += &format!("; the longest is {}", op.title);
    }
    let finding =
        Kind::ExposedCommunication.about(longest.map_or(cause, |op| &op.title), share, message);
    Some(match main_kind {
        Activity::Transfer => finding.with_advice(super::advice::on_copies(run.evidence.framework)),
        _ => finding.shown_by("collectives"),
    })
}
