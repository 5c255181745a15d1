//! What the devices wait for while they run nothing.

use foldhash::HashSet;

use super::evidence::IdleTime;
use super::ranks::Straggler;
use super::{Finding, Kind, MIN_PERCENT, Time, advice, largest_first, percent, total, work};
use crate::display::units::{count, duration};
use crate::kernel::Cause;
use crate::summary::device_time::Activity;
use crate::summary::run::RunSummary;

const IDLE_PERCENT: f64 = 30.0;
pub(super) const UNNAMED_CODE: &str = "code that the trace does not name";
/// How many steps a message lists.
const MAX_LISTED_STEPS: usize = 4;

/// Those of the main devices.
pub(super) fn idle_times<'a>(
    run: &'a RunSummary,
    time: &Time<'a>,
) -> impl Iterator<Item = &'a IdleTime> + use<'a> {
    let devices: HashSet<_> = time
        .devices
        .iter()
        .map(|it| (&it.host, &it.device))
        .collect();
    let all = run.evidence.idle_times.iter();
    all.filter(move |idle| devices.contains(&(&idle.host, &idle.device)))
}

pub(super) fn idle_ns(run: &RunSummary, time: &Time<'_>, cause: Cause) -> i64 {
    total(
        idle_times(run, time)
            .filter(|idle| idle.cause == cause)
            .map(|idle| idle.idle_ns),
    )
}

/// The idle time of one cause and subject.
struct Waiting<'a> {
    subject: &'a str,
    idle_ns: i64,
    /// The detail that has most of that time, if one does.
    detail: Option<&'a str>,
}

/// Those that are long enough to be findings.
fn long_waits<'a>(run: &'a RunSummary, time: &Time<'a>, cause: Cause) -> Vec<Waiting<'a>> {
    let rows: Vec<_> = idle_times(run, time)
        .filter(|idle| idle.cause == cause)
        .collect();
    let subject_of = |idle: &'a IdleTime| idle.subject.as_deref().unwrap_or(UNNAMED_CODE);
    let mut subjects = largest_first(rows.iter().map(|idle| (subject_of(idle), idle.idle_ns)));
    // Many small compiles or syncs are one fault, which the longest stands for.
    if cause != Cause::HostCode {
        let whole_ns = total(subjects.iter().map(|(_, idle_ns)| *idle_ns));
        subjects.truncate(1);
        subjects
            .iter_mut()
            .for_each(|(_, idle_ns)| *idle_ns = whole_ns);
    }
    subjects.retain(|(_, idle_ns)| time.percent(*idle_ns) >= MIN_PERCENT);
    let with_detail = |(subject, idle_ns): (&'a str, i64)| {
        let own = rows.iter().filter(|idle| subject_of(idle) == subject);
        let details = largest_first(own.map(|idle| (idle.detail.as_deref(), idle.idle_ns)));
        let main = details
            .first()
            .filter(|(_, detail_ns)| *detail_ns > idle_ns / 2);
        Waiting {
            subject,
            idle_ns,
            detail: main.and_then(|(detail, _)| *detail),
        }
    };
    subjects.into_iter().map(with_detail).collect()
}

pub(super) fn findings(
    run: &RunSummary,
    time: &Time<'_>,
    straggler: Option<&Straggler>,
) -> Vec<Finding> {
    let (device, whole) = (time.device_type(), time.name);
    let mut findings = Vec::new();
    for wait in long_waits(run, time, Cause::Compiling) {
        findings.push(compilation(run, time, &wait));
    }
    let mut unnamed_code_ns = idle_ns(run, time, Cause::HostCode);
    for Waiting {
        subject,
        idle_ns,
        detail,
    } in long_waits(run, time, Cause::HostCode)
    {
        unnamed_code_ns -= idle_ns;
        let share = time.percent(idle_ns);
        let inside = detail
            .map(|callee| format!(", mostly in {callee}"))
            .unwrap_or_default();
        let message = format!(
            "The {device} waits for {share:.0}% of {whole} while the host runs {subject}{inside}"
        );
        let finding = Kind::HostCode.about(subject, share, message);
        findings.push(match subject {
            UNNAMED_CODE => finding
                .with_advice(advice::on_unexplained(run))
                .shown_by("idle_causes"),
            _ => finding,
        });
    }
    for Waiting {
        subject,
        idle_ns,
        detail,
    } in long_waits(run, time, Cause::Sync)
    {
        let share = time.percent(idle_ns);
        let call = detail.map_or(subject.to_owned(), |caller| {
            format!("{subject} in {caller}")
        });
        let message = format!(
            "{call} waits for results and drains the {device}'s queue, which idles it for {share:.0}% of {whole}"
        );
        findings.push(Kind::HostSync.about(call, share, message));
    }
    findings.extend(between_steps(run, time));
    findings.extend(launch_bound(run, time, unnamed_code_ns));
    findings.extend(work::op_on_cpu(run, time));

    let mut explained_percent: f64 = findings.iter().filter_map(Finding::share_percent).sum();
    explained_percent += time.percent(idle_ns(run, time, Cause::Input));
    explained_percent += straggler.map_or(0.0, |it| it.idle_percent);
    findings.extend(device_idle(run, time, explained_percent));
    findings
}

fn compilation(run: &RunSummary, time: &Time<'_>, wait: &Waiting<'_>) -> Finding {
    let function = wait.subject;
    let mut compiles: Vec<_> = run.evidence.compiles.iter().collect();
    compiles.retain(|compile| compile.is_after_warmup || run.steps.is_empty());
    // A device that is not idle during a long compile only runs the compiler's trials of kernels.
    let step_ns = run.step_durations().map(|steps| steps.median_ns as i64);
    let beyond_a_step_ns = total(
        compiles
            .iter()
            .filter_map(|it| Some((it.duration_ns - step_ns?).max(0))),
    );
    let steps_ns = total(run.steps.iter().map(|step| step.duration_ns));
    let idle_share = time.percent(wait.idle_ns);
    let share = percent(beyond_a_step_ns, steps_ns).max(idle_share);
    let all_count = compiles.len();
    compiles.retain(|compile| {
        compile
            .function
            .as_deref()
            .is_none_or(|name| name == function)
    });

    let mut message = format!(
        "{share:.0}% of {} goes to tracing and compiling {function}",
        time.name
    );
    let mut steps: Vec<_> = compiles.iter().filter_map(|compile| compile.step).collect();
    steps.sort_unstable();
    steps.dedup();
    message += &match steps[..] {
        [] => String::new(),
        [only] => format!(" in step {only}"),
        _ if steps.len() > MAX_LISTED_STEPS => format!(" in {} steps", steps.len()),
        [ref first @ .., last] => {
            let first: Vec<_> = first.iter().map(i64::to_string).collect();
            format!(" in steps {} and {last}", first.join(", "))
        }
    };
    if all_count > compiles.len() {
        message += &format!(
            ", and to {}",
            count((all_count - compiles.len()) as u64, "other compile")
        );
    }
    let explained = compiles.iter().find(|compile| compile.details.is_some());
    if let Some(details) = explained.and_then(|compile| compile.details.as_ref()) {
        message += &format!(": {details}");
    }
    let finding = Kind::Compilation.about(function, share, message);
    match explained.and_then(|compile| compile.changed.as_deref()) {
        Some("static") => finding.with_advice(advice::on_static_argument(run.evidence.framework)),
        None if run.steps.is_empty() => finding.with_advice(advice::ON_FIRST_COMPILE),
        _ => finding,
    }
}

fn between_steps(run: &RunSummary, time: &Time<'_>) -> Option<Finding> {
    let waits: Vec<_> = idle_times(run, time)
        .filter(|idle| idle.cause == Cause::BetweenSteps)
        .collect();
    let idle_ns = total(waits.iter().map(|idle| idle.idle_ns));
    let share = time.percent(idle_ns);
    if share < MIN_PERCENT {
        return None;
    }
    let each =
        duration(idle_ns as f64 / total(waits.iter().map(|idle| idle.step_count)).max(1) as f64);
    let message = format!(
        "{share:.0}% of step time passes between the steps, {each} at a time, and the trace does not say on what"
    );
    Some(Kind::BetweenSteps.about(run.loop_name().unwrap_or(run.name()), share, message))
}

/// Python that is spread thinly between the ops is part of the cost of launching them.
fn launch_bound(run: &RunSummary, time: &Time<'_>, thin_code_ns: i64) -> Option<Finding> {
    let launching_ns = idle_ns(run, time, Cause::Launching);
    let share = time.percent(launching_ns.saturating_add(thin_code_ns));
    let computing = time.together.percent(Activity::Compute);
    // On a CPU, the launches and the ops take turns on the same cores, so some idle time is normal.
    let least_share = if time.is_on_accelerators() {
        IDLE_PERCENT
    } else {
        IDLE_PERCENT.max(computing)
    };
    if share < least_share || launching_ns < thin_code_ns / 2 {
        return None;
    }
    let message = format!(
        "The {} waits for the next op to be launched for {share:.0}% of {}, and computes for {computing:.0}%",
        time.device_type(),
        time.name
    );
    let finding = Kind::LaunchBound.about(time.subject(), share, message);
    // TF1 records no calls of the GPU's runtime. Its timeline is a Chrome trace of no known framework.
    let may_be_tf1 = run.format() == Some("step_stats")
        || (run.format() == Some("chrome_trace") && run.evidence.framework.is_none());
    let has_calls = time.device_type() == "GPU" && !may_be_tf1;
    Some(if has_calls {
        finding.shown_by("launches")
    } else {
        finding
    })
}

fn device_idle(run: &RunSummary, time: &Time<'_>, explained_percent: f64) -> Option<Finding> {
    let idle_percent = time.together.percent(Activity::Idle);
    let share = idle_percent - explained_percent;
    if share < IDLE_PERCENT {
        return None;
    }
    let mut message = match time.devices.len() {
        1 => format!("The {} runs", time.device_type()),
        several => format!("The {several} {}s run", time.device_type()),
    };
    message += &match explained_percent >= MIN_PERCENT {
        true => format!(
            " no op for {share:.0}% of {} that no other finding explains",
            time.name
        ),
        false => format!(" no op for {idle_percent:.0}% of {}", time.name),
    };
    let unknown = idle_times(run, time).filter(|idle| idle.cause == Cause::Unknown);
    let calls = largest_first(
        unknown
            .filter_map(|it| Some((it.detail.as_deref().or(it.subject.as_deref())?, it.idle_ns))),
    );
    if let Some((call, _)) = calls
        .first()
        .filter(|(_, idle_ns)| time.percent(*idle_ns) > share / 2.0)
    {
        message += &format!(", mostly while the host is in {call}");
    }
    Some(
        Kind::DeviceIdle
            .about(time.subject(), share, message)
            .with_advice(advice::on_unexplained(run)),
    )
}
