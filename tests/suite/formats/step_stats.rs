//! Derived columns of StepStats, and GPU work counted once in every tracer's layout.

use steplake::Session;

use super::message;
use crate::support::files::{encode, event_record, record};
use crate::support::proto::{
    Summary, SummaryMetadata, TensorProto, event::What, summary, summary_metadata::PluginData,
};
use crate::support::{rows, sample, session, session_on_bytes};

const START_MICROS: i64 = 1_600_000_000_000_000;

fn track(device: &str, rows: &[&str]) -> String {
    format!("dev_stats {{ device: '{device}' {} }}", rows.concat())
}

fn row(name: &str, label: &str, start_micros: i64, duration_micros: i64) -> String {
    format!(
        "node_stats {{ node_name: '{name}' timeline_label: '{label}' all_start_micros: {} \
         op_end_rel_micros: {duration_micros} all_end_rel_micros: {duration_micros} }}",
        START_MICROS + start_micros
    )
}

fn step(tracks: &[String]) -> Session {
    message("StepStats", &tracks.concat())
}

/// In every layout the op `conv` is launched in 5 µs, computes for 100 µs, and 64 bytes come in for 20 µs.
#[test]
fn gpu_work_counts_once_in_every_layout() {
    let launch = track(
        "/job:localhost/replica:0/task:0/device:GPU:0",
        &[&row("conv", "conv = Conv2D(x)", 0, 5)],
    );
    let gpu = |suffix: &str, rows: &[&str]| track(&format!("/device:GPU:0/{suffix}"), rows);
    let card = |suffix: &str, rows: &[&str]| {
        track(&format!("/gpu:0 (Card 16GB)/context#0/{suffix}"), rows)
    };
    let kernel = |name: &str, label: &str| row(name, label, 50, 100);
    let copy = |name: &str, label: &str| row(name, label, 10, 20);
    let sync = gpu("sync", &[&row("cuStreamSynchronize", "", 0, 900)]);

    let (k1, c1) = (
        kernel("conv:Conv2D", ""),
        copy("x:MEMCPYHtoD", "MEMCPYHtoD 64 bytes (Pinned to Device)"),
    );
    let (k2, c2) = (
        kernel("conv:Conv2D#id=1#::sgemm", ""),
        copy("x::MemcpyHtoD", "64 bytes"),
    );
    let (k3, c3) = (
        kernel(
            "sgemm",
            "sgemm regs:8 shm:0 grid:1,1,1 block:1,1,1@@conv:Conv2D#id=1#",
        ),
        copy("x", "x bytes:64 aync"),
    );
    let (k4, c4) = (
        kernel("conv:Conv2D", "sgemm regs:8"),
        copy(
            "x:_Recv",
            "MemcpyH2D kind_src:pinned kind_dst:device size:64 dest:0",
        ),
    );
    let (k5, c5) = (
        kernel("conv", "conv:Conv2D regs:17 shm:0"),
        copy("MEMCPYHtoD", "x:_Recv num_bytes: 64 destination: 0"),
    );
    let usual = |k: &str, c: &str, copy_stream: &str| {
        vec![
            gpu("stream:all", &[k]),
            gpu("stream:13", &[k]),
            gpu("memcpy", &[c]),
            gpu(copy_stream, &[c]),
        ]
    };
    let layouts = [
        ("up to 1.13", usual(&k1, &c1, "stream:14")),
        (
            "1.14 to 2.0",
            vec![
                gpu("stream:all", &[&k2, &c2]),
                card("stream#1:Kernel", &[&k2]),
                card("null stream", &[&c2]),
            ],
        ),
        (
            "early 2.x",
            [usual(&k3, &c3, "stream:14<MemcpyH2D>"), vec![sync.clone()]].concat(),
        ),
        (
            "current",
            [
                usual(&k4, &c4, "stream:14<MemcpyH2D>"),
                vec![sync.clone(), sync],
            ]
            .concat(),
        ),
        ("type in the label", usual(&k5, &c5, "stream:14")),
        (
            "one shared stream",
            vec![
                gpu("stream:all", &[&k1]),
                gpu("memcpy", &[&c1]),
                gpu("stream:7", &[&k1, &c1]),
            ],
        ),
        (
            "no stream:all",
            vec![
                gpu("stream:13", &[&k1]),
                gpu("memcpy", &[&c1]),
                gpu("stream:14", &[&c1]),
            ],
        ),
        (
            "no streams",
            vec![
                gpu("stream:all", &[&k1]),
                gpu("memcpy", &[&c1]),
                gpu("stream:13", &[]),
            ],
        ),
        (
            "no streams, copies in stream:all",
            vec![gpu("stream:all", &[&k2, &c2])],
        ),
        (
            "only a copy stream",
            vec![
                gpu("stream:all", &[&k1]),
                gpu("memcpy", &[&c1]),
                gpu("stream:14", &[&c1]),
            ],
        ),
    ];
    for (layout, tracks) in layouts {
        let session = step(&[tracks, vec![launch.clone()]].concat());
        let sql = "SELECT host, device, kind, name, op_type, self_ns FROM ops ORDER BY kind";
        let expected = [
            "compute,conv,Conv2D,100000",
            "launch,conv,Conv2D,5000",
            "transfer,x,MemcpyH2D,20000",
        ];
        assert_eq!(
            rows(&session, sql),
            expected.map(|rest| format!("/job:localhost/task:0,GPU:0,{rest}")),
            "{layout}"
        );
        let sql =
            "SELECT direction, size_bytes, t.duration_ns, s.duration_ns FROM transfers t, steps s";
        assert_eq!(
            rows(&session, sql),
            ["host_to_device,64,20000,150000"],
            "{layout}"
        );
    }
}

#[test]
fn each_gpu_falls_back_on_its_own_and_other_activity_counts() {
    let kernel = row("ncclAllReduceKernel", "", 0, 10);
    let session = step(&[
        track("/device:GPU:0/stream:all", &[&kernel]),
        track("/device:GPU:0/stream:3", &[&kernel]),
        track("/device:GPU:1/stream:all", &[&kernel]),
        track("/device:GPU:1/stream:", &[&row("Memset", "", 20, 3)]),
    ]);
    let sql = "SELECT host, device, kind, self_ns FROM ops ORDER BY 2, 3";
    assert_eq!(
        rows(&session, sql),
        [
            "unknown,GPU:0,collective,10000",
            "unknown,GPU:1,collective,10000",
            "unknown,GPU:1,compute,3000"
        ]
    );
}

#[test]
fn nanoseconds_are_used_row_by_row_and_garbage_is_not() {
    let session = session(sample("made/gpu_contexts.pbtxt"));
    let sql = "SELECT kind, start_ns - 1560000000000000000, duration_ns, queued_ns, thread_name FROM node_stats WHERE exec_id >= 4";
    assert_eq!(
        rows(&session, sql),
        [
            "span,150000,6000,NULL,tf_Compute",
            "launch,101150,60500,NULL,NULL"
        ]
    );
}

#[test]
fn times_that_cannot_be_true_are_null() {
    let session = message(
        "StepStats",
        "dev_stats { device: '/cpu:0'
           node_stats { all_start_micros: 9223372036854775807 op_end_rel_micros: 1 }
           node_stats { all_start_micros: 5 op_start_rel_micros: 9 op_end_rel_micros: 2 }
           node_stats { all_start_micros: 7 op_end_rel_micros: 2 all_end_rel_micros: 3 scheduled_micros: 4 } }",
    );
    assert_eq!(
        rows(
            &session,
            "SELECT start_ns, duration_ns, queued_ns FROM node_stats"
        ),
        ["NULL,1000,NULL", "14000,NULL,NULL", "7000,2000,3000"]
    );
    assert_eq!(
        rows(
            &session,
            "SELECT start_ns, duration_ns, origin_ns, code FROM steps, profiles, diagnostics"
        ),
        ["7000,3000,NULL,out_of_range"]
    );
}

#[test]
fn a_call_is_work_only_if_its_function_has_no_rows() {
    let rows_of_step = [
        row("_SOURCE", "_SOURCE = NoOp()", 0, 0),
        row("_SOURCE", "_SOURCE = NoOp()", 12, 0),
        row("inner", "inner = MatMul(a, b)", 15, 30),
        row("traced", "traced = PartitionedCall(x)", 10, 40),
        row("compiled", "compiled = StatefulPartitionedCall(x)", 60, 7),
        row("next", "next = IteratorGetNext(it)", 70, 2),
        row("sum", "sum = CollectiveReduceV2(x)", 80, 1),
    ];
    let session = step(&[track(
        "/cpu:0",
        &rows_of_step.each_ref().map(String::as_str),
    )]);
    let expected = [
        "inner,compute",
        "compiled,compute",
        "next,input",
        "sum,collective",
    ];
    assert_eq!(
        rows(
            &session,
            "SELECT name, kind FROM ops WHERE self_ns > 0 ORDER BY start_ns"
        ),
        expected
    );
}

/// The figures are those in the rows' own labels.
#[test]
fn rpcs_are_transfers_on_the_receiving_host() {
    let session = session(sample("recorded/parameter_server"));
    let sql = "SELECT host, direction, source_device, size_bytes, duration_ns FROM transfers WHERE name LIKE 'edge_33_%'";
    assert_eq!(
        rows(&session, sql),
        ["/job:worker/task:0,network,/job:ps/replica:0/task:0/device:CPU:0,62720,1307000"]
    );
    assert_eq!(
        rows(
            &session,
            "SELECT kind, count(*) FROM ops GROUP BY 1 ORDER BY 1"
        ),
        ["compute,82", "transfer,14"]
    );
}

#[test]
fn run_metadata_is_found_in_summaries_and_in_bare_records() {
    let traced = encode(
        "RunMetadata",
        &format!(
            "step_stats {{ {} }}",
            track("/cpu:0", &[&row("a", "a = Add(b, c)", 0, 9)])
        ),
    );
    let summary = |step, tag: &str, plugin: Option<&str>| {
        let plugin_data = plugin.map(|name| PluginData {
            plugin_name: name.into(),
            content: Vec::new(),
        });
        let value = summary::Value {
            tag: tag.into(),
            value: Some(summary::value::Value::Tensor(TensorProto {
                string_val: vec![traced.clone()],
                ..Default::default()
            })),
            metadata: plugin_data.map(|it| SummaryMetadata {
                plugin_data: Some(it),
                ..Default::default()
            }),
            ..Default::default()
        };
        event_record(step, What::Summary(Summary { value: vec![value] }))
    };
    let log = [
        summary(1, "trace", Some("graph_run_metadata")),
        summary(2, "trace", None),
        summary(3, "model", Some("graph_keras_model")),
        summary(4, "model", None),
    ];
    assert_eq!(
        rows(
            &session_on_bytes(log.concat()),
            "SELECT step, name, duration_ns FROM steps"
        ),
        ["1,trace,9000", "2,trace,9000"]
    );
    assert_eq!(
        rows(
            &session_on_bytes(record(&traced)),
            "SELECT step, op_type, self_ns FROM ops"
        ),
        ["NULL,Add,9000"]
    );
}
