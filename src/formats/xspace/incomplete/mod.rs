//! Signs that the profiler missed some of the job's work, although the file itself is sound.
//!
//! A device whose trace is missing looks idle, so each sign becomes an `incomplete_trace`
//! diagnostic that says which device it is about, and from when.
//!
//! | File | Job |
//! |---|---|
//! | `reports` | Sorts the errors and warnings that the profiler wrote into the file |
//! | `device_trace` | Looks at the events of one accelerator |
//! | `unreported` | Notices a cut in a GPU trace whose warning did not reach the file |
//!
//! This runs for every query, with or without the first pass. So a sound profile has only a few of
//! its events decoded here.

mod device_trace;
mod reports;
mod unreported;

use self::device_trace::DeviceTrace;
use self::reports::Report;
use super::decode::PlaneRole;
use super::profile::Profile;
use crate::diagnostic::{Code, Problem, Problems, ProfilePart};
use crate::display::units;

/// The options are those of XLA, xla/backends/profiler/gpu/cupti_tracer_options_utils.cc.
const GPU_LIMIT_ADVICE: &str = "Capture fewer steps, or raise gpu_max_activity_api_events and \
                                gpu_max_callback_api_events in the profiler's advanced_configuration";
const TPU_LIMIT_ADVICE: &str = "Capture fewer steps, or fewer chips and SparseCores";
const CUPTI_ADVICE: &str = "check that CUDA's libcupti is on LD_LIBRARY_PATH, that the job may use it, \
                            and that no other profiler is attached";

/// The longest name that DNS allows. Each message repeats the name, and a file can give any text.
const MAX_HOST_BYTES: usize = 253;

/// Adds a problem for each way in which the trace is incomplete. `offsets` has the events of each
/// timeline in file order.
pub(super) fn add_problems(profile: &Profile<'_>, offsets: &[Vec<u32>], problems: &mut Problems) {
    let devices = DeviceTrace::all(profile, offsets);
    let gpus = of_role(&devices, PlaneRole::Gpu);
    let tpus = of_role(&devices, PlaneRole::Tpu);
    let reports = reports::all(profile.space);
    let host = &profile.host[..profile.host.len().min(MAX_HOST_BYTES)];
    let mut notes = Notes {
        profile,
        host: format!("host {}", String::from_utf8_lossy(host)),
        found: Vec::new(),
    };

    for device in &devices {
        notes.check_buffers(device);
    }
    for report in &reports {
        notes.add_report(report, &gpus);
    }

    // Damage also loses events, and has a diagnostic of its own. So has a file with no events.
    let may_infer = !problems.status.lost_data() && offsets.iter().any(|line| !line.is_empty());
    if may_infer && !reports.iter().any(Report::explains_missing_gpu_work) {
        notes.check_emptiness(
            &gpus,
            &format!("If the job uses a GPU, its tracer did not start: {CUPTI_ADVICE}"),
        );
        if let Some(evidence) = unreported::evidence_of_cut(profile, offsets, &gpus) {
            notes.add_gpu_cuts(
                &gpus,
                &format!("{evidence}, so the tracer seems to have reached its limit"),
            );
        }
    }
    if may_infer && !tpus.iter().any(|tpu| tpu.dropped_count().is_some()) {
        notes.check_emptiness(
            &tpus,
            "Capture while steps are running, and with a tpu_trace_mode that traces the chips",
        );
    }
    for problem in notes.found {
        problems.push(problem);
    }
}

fn of_role<'a>(devices: &[DeviceTrace<'a>], role: PlaneRole) -> Vec<DeviceTrace<'a>> {
    let of_role = devices.iter().filter(|device| device.plane.role == role);
    of_role.copied().collect()
}

/// Words the problems of one profile.
struct Notes<'a> {
    profile: &'a Profile<'a>,
    /// Such as `host worker-3`.
    host: String,
    found: Vec<Problem>,
}

impl Notes<'_> {
    fn add(&mut self, device: Option<&str>, cut_ns: Option<i64>, message: String) {
        let missing = ProfilePart {
            profile_id: self.profile.id,
            device: device.map(str::to_owned),
            cut_ns,
        };
        self.found
            .push(Problem::new(Code::IncompleteTrace, message).about(missing));
    }

    fn add_cut(&mut self, device: &DeviceTrace<'_>, cut_ns: Option<i64>, cause_and_advice: &str) {
        let message = format!(
            "the trace of {} on {} stops early: {cause_and_advice}",
            device.name, self.host
        );
        self.add(Some(device.name), cut_ns, message);
    }

    /// What a TPU's tracer says in the device's own plane.
    fn check_buffers(&mut self, device: &DeviceTrace<'_>) {
        if let Some(dropped) = device.last_dropped_stretch() {
            let length = units::duration((dropped.end_ns - dropped.start_ns) as f64);
            let last_op = device.last_op();
            if last_op.is_some_and(|op| op.start_ns >= dropped.end_ns) {
                let message = format!(
                    "the trace of {} on {} has a gap of {length}, which looks like idle time: the \
                     tracer dropped its buffers. {TPU_LIMIT_ADVICE}",
                    device.name, self.host
                );
                self.add(Some(device.name), None, message);
            } else {
                let cause = format!("the tracer dropped {length} of it. {TPU_LIMIT_ADVICE}");
                self.add_cut(device, Some(dropped.start_ns), &cause);
            }
        } else if let Some(count) = device.dropped_count() {
            let records = units::count(count, "record");
            let cause = format!("the tracer dropped {records}. {TPU_LIMIT_ADVICE}");
            self.add_cut(device, device.last_op().map(|op| op.end_ns), &cause);
        }
    }

    fn add_report(&mut self, report: &Report, gpus: &[DeviceTrace<'_>]) {
        let host = &self.host;
        match report {
            Report::DroppedEvents => {
                self.add_gpu_cuts(gpus, "the tracer ran out of room and dropped events");
            }
            Report::DroppedLaunches => {
                let message = format!(
                    "the GPU tracer on {host} dropped the host's later launches, so their kernels \
                     may lack op names and steps. {GPU_LIMIT_ADVICE}"
                );
                self.add(None, None, message);
            }
            Report::CuptiNotAllowed => {
                let message = format!(
                    "no GPU work was traced on {host}: the job may not use CUPTI. Run it as root or \
                     with CAP_SYS_ADMIN, or set the driver's NVreg_RestrictProfilingToAdminUsers=0"
                );
                self.add(only_name(gpus), None, message);
            }
            Report::CuptiNotLoaded => {
                let message = format!(
                    "no GPU work was traced on {host}: CUPTI could not be loaded. To trace it, \
                     {CUPTI_ADVICE}"
                );
                self.add(only_name(gpus), None, message);
            }
            Report::OtherFailure(text) => {
                let message = format!(
                    "a tracer failed on {host}, so its events may be missing: \"{text}\". Look for \
                     the cause in the job's log, and capture again"
                );
                self.add(None, None, message);
            }
        }
    }

    /// The GPUs of a process share one tracer and its limit. The file does not say when that was
    /// reached, so each GPU's trace counts as whole up to its own last op.
    fn add_gpu_cuts(&mut self, gpus: &[DeviceTrace<'_>], cause: &str) {
        let count_before = self.found.len();
        for gpu in gpus {
            if let Some(op) = gpu.last_op() {
                self.add_cut(
                    gpu,
                    Some(op.end_ns),
                    &format!("{cause}. {GPU_LIMIT_ADVICE}"),
                );
            }
        }
        if self.found.len() == count_before {
            let host = &self.host;
            let message = format!("the trace of {host} has gaps: {cause}. Capture fewer steps");
            self.add(None, None, message);
        }
    }

    /// The tracer adds a plane for every GPU that it can see, used or not (XLA, `Export` in
    /// xla/backends/profiler/gpu/cupti_collector.cc). So an empty plane only means something if
    /// all of its kind are empty. XProf then warns too (`kNoDeviceTraceCollected` in
    /// xprof/utils/diagnostics.cc).
    fn check_emptiness(&mut self, devices: &[DeviceTrace<'_>], advice: &str) {
        if devices.is_empty() || devices.iter().any(DeviceTrace::shows_work) {
            return;
        }
        let name = only_name(devices);
        let subject = match name {
            Some(name) => name.to_owned(),
            None => format!("any of the {} accelerators", devices.len()),
        };
        let message = format!("no work was traced on {subject} of {}. {advice}", self.host);
        self.add(name, None, message);
    }
}

fn only_name<'a>(devices: &[DeviceTrace<'a>]) -> Option<&'a str> {
    match devices {
        [only] => Some(only.name),
        _ => None,
    }
}
