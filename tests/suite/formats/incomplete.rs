//! Sound files in which the profiler missed some of the work.

use prost::Message;
use steplake::Session;

use crate::support::xspace::{Plane, session, space};
use crate::support::{rows, session_on_bytes};

const UNIX_NS: i64 = 1_700_000_000_000_000_000;
const DROPPED: &str = "Trace Buffers Dropped";

/// Six steps of 100 ns.
fn host() -> Plane {
    (0..6).fold(Plane::new("/host:CPU").line(1, "main", 0), |host, step| {
        host.event("train", step * 100, 100, &format!("step_num={step}; _r=1"))
    })
}

/// Busy until 200 ns.
fn tpu(name: &str) -> Plane {
    Plane::new(name)
        .line(1, "XLA Ops", 0)
        .event("fusion.1", 0, 100, "")
        .event("fusion.1", 100, 100, "")
}

fn gpu(index: u32, end_ns: i64) -> Plane {
    unused_gpu(index)
        .line(7, "Stream #7(Compute)", 0)
        .event("gemm", 0, end_ns, "correlation_id=1")
}

fn unused_gpu(index: u32) -> Plane {
    Plane::new(&format!("/device:GPU:{index}"))
}

fn reporting(errors: &[&str], warnings: &[&str], devices: Vec<Plane>) -> Session {
    let mut space = space([host()].into_iter().chain(devices));
    space.errors = errors.iter().map(|text| text.to_string()).collect();
    space.warnings = warnings.iter().map(|text| text.to_string()).collect();
    session_on_bytes(space.encode_to_vec())
}

/// `device,cut_ns` of each diagnostic. The join checks its `profile_id`.
#[track_caller]
fn cuts(session: &Session) -> Vec<String> {
    let sql = "SELECT device, cut_ns FROM diagnostics JOIN profiles USING (profile_id)
               WHERE code = 'incomplete_trace' ORDER BY 1, 2";
    rows(session, sql)
}

#[track_caller]
fn assert_says(session: &Session, text: &str) {
    let sql = "SELECT message FROM diagnostics WHERE code = 'incomplete_trace'";
    let messages = rows(session, sql).join("\n");
    assert!(messages.contains(text), "expected `{text}` in {messages}");
}

/// CUPTI's warning, as `ReportNumEventsIfDropped` words it.
fn cupti_warning(reasons: &[&str]) -> String {
    let reasons: Vec<_> = reasons
        .iter()
        .map(|reason| format!(" 7 events dropped because {reason}"))
        .collect();
    format!(
        "Detected GPU events dropped on node: Profiler has collected 9 driver events and 9 device \
         events.{}.",
        reasons.join(";")
    )
}

#[test]
fn a_tpu_is_cut_where_its_buffers_were_dropped() {
    let marked = |name, start_ns| {
        tpu(name)
            .line(2, "XLA TraceMe", 0)
            .event(DROPPED, start_ns, 600 - start_ns, "")
    };
    let session = session([
        host(),
        marked("/device:TPU:0", 250).with_stats("dropped_traces=1000"),
        marked("/device:TPU:0 SparseCore 1", 210),
        tpu("/device:TPU:1").with_stats("dropped_traces=u3"),
        // Neither a count of zero nor a name that no event has is a sign.
        tpu("/device:TPU:2")
            .with_stats("dropped_traces=0")
            .describe(DROPPED, "", ""),
        Plane::new("Task Environment").with_stats(&format!("profile_start_time={UNIX_NS}")),
    ]);
    assert_eq!(
        cuts(&session),
        [
            format!("TPU:0,{}", UNIX_NS + 250),
            format!("TPU:0 SparseCore 1,{}", UNIX_NS + 210),
            format!("TPU:1,{}", UNIX_NS + 200),
        ]
    );
    assert_says(&session, "dropped 350 ns of it. Capture fewer steps");
    assert!(!session.outcome().is_damaged());
}

#[test]
fn a_gap_after_which_the_trace_goes_on_is_no_cut() {
    let tpu = tpu("/device:TPU:0")
        .event("fusion.1", 500, 100, "")
        .line(2, "XLA TraceMe", 0)
        .event(DROPPED, 200, 300, "");
    let session = session([host(), tpu]);
    assert_eq!(cuts(&session), ["TPU:0,NULL"]);
    assert_says(&session, "a gap of 300 ns");
}

#[test]
fn each_used_gpu_is_cut_at_its_last_op_whatever_made_cupti_drop_its_events() {
    let launches = "total driver(callback) events reaches max";
    for reasons in [
        &["total device(activity) events reaches max"][..],
        &["Activity Event dropped by Cupti Lib:"],
        &["Activity Event dropped in dropped buffer:"],
        &["cupti activity buffer full"],
        &[launches, "total device(activity) events reaches max"],
    ] {
        // The op that ends last is not the last on its line.
        let first = gpu(0, 300).event("copy", 10, 5, "");
        let gpus = vec![first, gpu(1, 200), unused_gpu(2)];
        let session = reporting(&[], &[&cupti_warning(reasons)], gpus);
        assert_eq!(cuts(&session), ["GPU:0,300", "GPU:1,200"], "{reasons:?}");
        assert_says(&session, "gpu_max_activity_api_events");
    }

    let session = reporting(&[], &[&cupti_warning(&[launches])], vec![gpu(0, 300)]);
    assert_eq!(cuts(&session), ["NULL,NULL"]);
    assert_says(&session, "launches");
}

#[test]
fn a_tracer_that_failed_is_named_once_with_its_way_out() {
    for (error, way_out) in [
        (
            "node: Failed to load libcupti (is it installed and accessible?)",
            "LD_LIBRARY_PATH",
        ),
        (
            "node: Insufficient privilege to run libcupti (you need root permission).",
            "CAP_SYS_ADMIN",
        ),
    ] {
        let session = reporting(&[error], &[], vec![unused_gpu(0)]);
        assert_eq!(cuts(&session), ["GPU:0,NULL"]);
        assert_says(&session, way_out);
    }
    let lost = "No XSpace data returned from subprocess: 17";
    for session in [
        reporting(&["INTERNAL: no listener"], &[], vec![]),
        reporting(&[], &[lost], vec![]),
    ] {
        assert_eq!(cuts(&session), ["NULL,NULL"]);
        assert_says(&session, "a tracer failed");
    }
}

#[test]
fn accelerators_without_work_are_reported_only_if_none_has_any() {
    let only_overhead =
        unused_gpu(0)
            .line(1, "CUPTI overhead", 0)
            .event("ACTIVITY_BUFFER_REQUEST", 0, 5, "");
    assert_eq!(cuts(&session([host(), only_overhead])), ["GPU:0,NULL"]);
    let unused_tpu = Plane::new("/device:TPU:0").line(1, "XLA Ops", 0);
    assert_eq!(cuts(&session([host(), unused_tpu])), ["TPU:0,NULL"]);
    let two_unused = session([host(), unused_gpu(0), unused_gpu(1)]);
    assert_eq!(cuts(&two_unused), ["NULL,NULL"]);

    assert!(cuts(&session([host(), unused_gpu(0), gpu(1, 50)])).is_empty());
}

#[test]
fn reports_that_lose_no_events_are_no_alarm() {
    let ignored = "advanced_configuration key 'x': the buffer size was dropped.";
    let session = reporting(&["node: No GPU detected.", ignored], &[ignored], vec![]);
    assert!(cuts(&session).is_empty());
}

#[test]
fn launches_long_after_the_last_kernel_show_a_cut_that_no_warning_tells_of() {
    let with_later_calls = |name: &str, count: i64, gpu: Plane| {
        let host = (0..count).fold(host().line(2, "executor", 0), |host, call| {
            host.event(name, 400 + call, 1, &format!("correlation_id={}", call + 2))
        });
        cuts(&session([host, gpu]))
    };
    for name in ["cuLaunchKernel", "hipModuleLaunchKernel", "gemm"] {
        assert_eq!(with_later_calls(name, 3000, gpu(0, 300)), ["GPU:0,300"]);
    }
    // These launches can still have been queued when the trace ended.
    assert!(with_later_calls("cuLaunchKernel", 1000, gpu(0, 300)).is_empty());
    assert!(with_later_calls("cuStreamSynchronize", 3000, gpu(0, 300)).is_empty());
    let unsorted = gpu(0, 9000).event("gemm", 0, 300, "");
    assert!(with_later_calls("cuLaunchKernel", 3000, unsorted).is_empty());
}

#[test]
fn a_query_that_skips_the_first_pass_still_warns() {
    let session = session([host(), unused_gpu(0)]);
    assert_eq!(rows(&session, "SELECT count(*) FROM planes"), ["2"]);
    let outcome = session.outcome();
    let codes: Vec<_> = outcome.diagnostics.iter().map(|it| it.code).collect();
    assert_eq!(codes, ["incomplete_trace"]);
}
