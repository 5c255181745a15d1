//! The analyses behind the findings, on traces that are worked out on paper. Times are in µs.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use super::{analyze, analyze_json, folder_with, xspace};
use crate::steplake;
use crate::support::kineto::*;
use crate::support::sample;
use crate::support::xspace::Plane;

fn traced(events: impl IntoIterator<Item = Value>) -> TempDir {
    folder_with("host.pt.trace.json", trace(events))
}

/// An op of 100 µs that launches a kernel, which starts as the op ends.
fn gpu_op(start: i64, kernel_duration: i64) -> [Value; 3] {
    let id = start + 1;
    [
        op("aten::mm", start, 100),
        launch(start + 50, 10, id),
        kernel("gemm", start + 100, kernel_duration, id),
    ]
}

/// One step of 30 ms, in which the GPU runs three kernels of 1 ms, of 3 ms, and of 6.7 ms.
fn eventful_step() -> TempDir {
    let mut events = vec![
        step(1, 0, 30_000),
        annotation(
            "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
            0,
            4_000,
        ),
        // The first kernel hides 1 ms of this function.
        frame("job.py(5): score", 4_100, 8_000),
        frame("<built-in function sleep>", 10_100, 2_000),
        op("aten::item", 12_200, 3_000),
        call("cudaStreamSynchronize", 12_200, 3_000, 0),
        op("dynamo", 16_200, 7_000),
    ];
    events.extend(
        [
            gpu_op(4_000, 1_000),
            gpu_op(12_100, 3_000),
            gpu_op(23_200, 6_700),
        ]
        .concat(),
    );
    traced(events)
}

#[test]
fn each_idle_instant_goes_to_one_cause() {
    let mut rows = analyze(
        "idle_causes",
        eventful_step(),
        "device cause subject detail idle_ns",
    );
    rows.retain(|row| row.starts_with("GPU"));
    assert_eq!(
        rows,
        [
            "GPU:0 compiling function null 7000000",
            "GPU:0 host_code score (job.py:5) null 5000000",
            "GPU:0 input enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__ null 4000000",
            "GPU:0 host_code score (job.py:5) sleep 2000000",
            "GPU:0 sync aten::item null 1000000",
            "GPU:0 launching null null 300000",
        ]
    );
}

#[test]
fn the_causes_add_up_to_the_idle_time_on_every_recording() {
    for source in [
        &sample(""),
        Path::new("tests/data/h200"),
        Path::new("tests/data/cpu"),
    ] {
        let sums = |call| {
            let mut sums = BTreeMap::new();
            for row in analyze_json(call, source) {
                let device = ["run", "host", "device"].map(|column| row[column].to_string());
                *sums.entry(device).or_insert(0) += row["idle_ns"].as_i64().unwrap();
            }
            sums.retain(|_, idle_ns| *idle_ns > 0);
            sums
        };
        assert_eq!(
            sums("idle_causes top=2"),
            sums("step_breakdown include_warmup=false")
        );
    }
}

#[test]
fn a_function_has_the_time_that_the_device_waited_for_it() {
    assert_eq!(
        analyze(
            "host_functions",
            eventful_step(),
            "owner name self_ns total_ns self_waited_ns waited_ns"
        ),
        [
            "user score (job.py:5) 6000000 8000000 5000000 7000000",
            "library sleep 2000000 2000000 2000000 2000000"
        ]
    );
}

#[test]
fn a_function_that_calls_itself_counts_each_instant_once() {
    let calls = [(0, 100), (10, 50), (20, 10)]
        .map(|(start, duration)| frame("job.py(1): walk", start, duration));
    let folder = traced(
        calls
            .into_iter()
            .chain([step(1, 0, 200), op("aten::add", 150, 10)]),
    );
    assert_eq!(
        analyze("host_functions", folder, "count self_ns total_ns"),
        ["3 100000 100000"]
    );
}

#[test]
fn host_code_is_not_blamed_while_the_next_op_is_already_queued() {
    let folder = traced([
        step(1, 0, 10_000),
        launch(0, 10, 1),
        launch(10, 10, 2),
        frame("job.py(5): log", 20, 9_980),
        kernel("a", 20, 1_000, 1),
        kernel("b", 9_000, 1_000, 2),
    ]);
    assert_eq!(
        analyze("idle_causes", folder, "cause idle_ns"),
        ["unknown 7980000", "launching 20000"]
    );
}

#[test]
fn a_compile_of_jax_counts_once_though_its_spans_repeat() {
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("train", 0, 1000, "step_num=0")
        .event("PjitFunction(f)", 10, 900, "")
        .event("PjitFunction(f)", 11, 898, "")
        .event("PjitFunction(tanh)", 20, 30, "")
        .event("lower_sharding_computation", 100, 100, "")
        .event("$compiler.py:292 backend_compile_and_load", 290, 520, "")
        .event("backend_compile_and_load", 300, 500, "");
    assert_eq!(
        analyze(
            "compilations",
            xspace([host]),
            "step function_name duration_ns compiler_ns changed"
        ),
        ["0 f 790 500 null"]
    );
}

/// Six steps. `keeps` gives the bytes that an op takes for good in each, or gives back.
fn growth(keeps: [i64; 6], frees_all_in_the_end: bool) -> Vec<String> {
    let (mut events, mut held) = (Vec::new(), Vec::new());
    for (number, bytes) in (1..).zip(keeps) {
        let start = 100 * number;
        events.extend([step(number, start, 100), op("aten::keep", start + 10, 10)]);
        events.extend([
            op("aten::temp", start + 30, 10),
            memory(start + 35, 900, 7, 0),
            memory(start + 50, -900, 7, 0),
        ]);
        if bytes > 0 {
            events.push(memory(start + 15, bytes, start, 0));
            held.push((bytes, start));
        } else if bytes < 0 {
            events.push(memory(start + 15, bytes, held.pop().unwrap().1, 0));
        }
    }
    let frees = held.iter().filter(|_| frees_all_in_the_end);
    events.extend(frees.map(|(bytes, address)| memory(900, -bytes, *address, 0)));
    let mut rows = analyze(
        "memory_growth",
        traced(events),
        "holder bytes_per_step last_bytes is_leak",
    );
    rows.retain(|row| !row.starts_with("null"));
    rows
}

#[test]
fn only_what_keeps_growing_is_a_leak() {
    assert_eq!(growth([50; 6], false), ["aten::keep 50 300 true"]);
    // Made once, in the first step or a later one.
    assert_eq!(
        growth([5000, 0, 0, 0, 0, 0], false),
        ["aten::keep 0 5000 false"]
    );
    assert_eq!(
        growth([0, 0, 0, 0, 5000, 0], false),
        ["aten::keep 0 5000 false"]
    );
    // A cache that fills, gradients that accumulate, and a host that runs ahead.
    assert_eq!(
        growth([40, 40, 40, 40, 0, 0], false),
        ["aten::keep 20 160 false"]
    );
    assert_eq!(
        growth([40, -40, 40, -40, 40, 40], false),
        ["aten::keep 0 80 false"]
    );
    assert_eq!(growth([50; 6], true), ["aten::keep 50 300 false"]);
}

#[test]
fn the_small_buffers_of_one_module_are_one_holder() {
    let mut events = vec![
        frame("nn.Module: Mlp_0", 0, 500),
        frame("net.py(9): forward", 1, 498),
    ];
    for nth in 1..=400 {
        events.push(memory(nth + 1, nth, nth, 0));
    }
    events.extend([op("aten::ones", 600, 10), memory(605, 1000, 999, 0)]);
    let folder = traced(events);
    let holders = |by| {
        analyze(
            &format!("live_at_peak by={by}"),
            &folder,
            "name live_bytes buffer_count",
        )
    };
    assert_eq!(holders("scope"), ["Mlp_0 80200 400", "aten::ones 1000 1"]);
    assert_eq!(holders("line"), ["net.py:9 80200 400", "null 1000 1"]);
    steplake!["analyze", "live_at_peak", "--param=by=layer", folder.path()]
        .exits(2)
        .says("one of op, scope, line");
}
