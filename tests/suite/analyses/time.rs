//! The analyses that follow the clock.

use super::*;
use crate::support::sample;

const PARTS: &str = "device compute_ns collective_ns transfer_ns input_ns idle_ns";

#[test]
fn steps_are_set_against_a_median_without_the_warm_up() {
    assert_eq!(
        analyze(
            "steps",
            four_steps(),
            "step duration_ns median_ns vs_median_percent is_warmup"
        ),
        [
            "0 110000 30000 266.67 true",
            "1 20000 30000 -33.33 false",
            "2 30000 30000 0.0 false",
            "3 70000 30000 133.33 false"
        ]
    );
}

#[test]
fn the_typical_step_is_the_median_one_or_the_shorter_of_two() {
    let columns = "step name offset_ns op_count";
    assert_eq!(
        analyze("typical_step top=2", four_steps(), columns),
        ["2 a/x/mm 0 3", "2 b/mm 24000 3"]
    );
    // With the warm-up, the steps take 110, 20, 30 and 70 µs.
    assert_eq!(
        analyze(
            "typical_step top=1 include_warmup=true",
            four_steps(),
            "step"
        ),
        ["2"]
    );
}

#[test]
fn a_loop_does_not_hide_what_runs_inside_it() {
    assert_eq!(
        analyze("step_breakdown include_warmup=false", tpu_steps(), PARTS)[..3],
        [
            "CPU:0 0 0 0 70 30",
            "TPU:0 40 30 10 0 20",
            "TPU:1 40 0 0 0 60"
        ]
    );
}

#[test]
fn work_counts_in_the_step_during_which_it_runs() {
    let host = Plane::new("/host:CPU").line(1, "python", 0);
    let host =
        host.event("train", 0, 100, "step_num=0;_r=1")
            .event("train", 100, 100, "step_num=1;_r=1");
    let tpu = Plane::new("/device:TPU:0")
        .line(1, "XLA Ops", 0)
        .event("dot", 70, 90, "");
    assert_eq!(
        analyze("step_breakdown", xspace([host, tpu]), PARTS),
        ["TPU:0 30 0 0 0 70", "TPU:0 60 0 0 0 40"]
    );
}

/// No steps. Compute in 0..50, 20..40 and 90..100, and a collective in 30..70.
fn overlapping_streams() -> TempDir {
    let gpu = Plane::new("/device:GPU:0")
        .line(1, "Stream #1", 0)
        .event("long", 0, 50, "")
        .event("last", 90, 10, "");
    let gpu = gpu.line(2, "Stream #2", 0).event("short", 20, 20, "");
    xspace([gpu
        .line(3, "Stream #3", 0)
        .event("ncclAllReduce", 30, 40, "")])
}

#[test]
fn compute_hides_communication_in_a_profile_without_steps() {
    let profile = overlapping_streams();
    assert_eq!(
        analyze("step_breakdown", &profile, PARTS),
        ["GPU:0 60 20 0 0 20"]
    );
    let columns = "communication_ns exposed_ns exposed_percent of_steps_percent";
    assert_eq!(
        analyze("exposed_communication", &profile, columns),
        ["40 20 50.0 20.0"]
    );
}

#[test]
fn parallelism_accounts_for_all_time() {
    assert_eq!(
        analyze("parallelism", overlapping_streams(), "concurrency total_ns"),
        ["0 20", "1 50", "2 20", "3 10"]
    );
}

#[test]
fn a_gap_follows_the_op_that_ended_last() {
    let columns = "gap_ns op_before op_after";
    assert_eq!(
        analyze("idle_gaps", overlapping_streams(), columns),
        ["20 ncclAllReduce last"]
    );
    assert_eq!(
        analyze("idle_gaps", tpu_steps(), columns)[..2],
        ["60 dot.1 dot.1", "20 while.1 fusion.1"]
    );
}

#[test]
fn only_the_consumer_waits_for_input() {
    assert_eq!(
        analyze(
            "input_pipeline",
            tpu_steps(),
            "measure stage step total_ns share_percent"
        ),
        [
            "stage Iterator::Prefetch::Repeat::Map null 140 70.0",
            "stage Iterator::Prefetch null 60 30.0",
            "wait null 1 40 40.0",
            "wait null 2 40 40.0"
        ]
    );
}

#[test]
fn stragglers_compare_devices_and_hosts() {
    let columns = "step device lag_ns times_last step_count";
    assert_eq!(
        analyze("stragglers", tpu_steps(), columns),
        ["1 TPU:0 40 1 2", "2 TPU:1 5 1 2"]
    );

    let folder = TempDir::new().unwrap();
    for (name, durations) in [("fast", [90, 20, 30]), ("slow", [10, 50, 80])] {
        let mut host = Plane::new("/host:CPU").line(1, "python", 0);
        for (duration, step) in durations.into_iter().zip(0..) {
            host = host.event("train", step * 100, 100, &format!("step_num={step};_r=1"));
            host = host.event("mm:MatMul", step * 100, duration, "");
        }
        files::write(
            &folder,
            &format!("plugins/profile/one/{name}.xplane.pb"),
            space([host]).encode_to_vec(),
        );
    }
    assert_eq!(
        analyze("stragglers", &folder, "step host lag_ns times_last"),
        ["1 slow 30 2", "2 slow 50 2"]
    );
    // Each host has a warm-up of its own.
    assert_eq!(
        analyze("top_ops", &folder, "count total_ns per_step_ns"),
        ["4 180 45"]
    );
}

#[test]
fn the_critical_path_takes_the_latest_input_and_crosses_devices() {
    let pair = "attr { key: 'tensor_name' value { s: 'edge_1' } }";
    let text = format!(
        "step_stats {{ {} {} }}
         partition_graphs {{ node {{ name: 'early' op: 'Const' }} node {{ name: 'late' op: 'Exp' input: 'early' }}
           node {{ name: 'send' op: '_Send' input: 'late:0' {pair} }} }}
         partition_graphs {{ node {{ name: 'recv' op: '_Recv' {pair} }} node {{ name: 'side' op: 'Const' }}
           node {{ name: 'sum' op: 'Add' input: ['^side', 'recv'] }} }}",
        cpu(0, &[node("early", "Const", 0, 10, ""), node("late", "Exp", 12, 30, "")]),
        cpu(1, &[node("side", "Const", 0, 35, ""), node("sum", "Add", 50, 5, "")])
    );
    assert_eq!(
        analyze(
            "critical_path",
            folder_with("step.pbtxt", text),
            "hop name device running_ns waiting_ns received"
        ),
        [
            "1 sum CPU:1 5000 8000 edge_1",
            "2 late CPU:0 30000 2000 null",
            "3 early CPU:0 10000 0 null"
        ]
    );
}

/// The hops of one step on a CPU. Each node is its name and the names of its inputs.
fn hops_of(ops: &[String], nodes: &[(&str, &str)]) -> Vec<String> {
    let declare = |(name, inputs): &(&str, &str)| {
        format!("node {{ name: '{name}' op: 'Op' input: [{inputs}] }}")
    };
    let graph: String = nodes.iter().map(declare).collect();
    let text = format!(
        "step_stats {{ {} }} partition_graphs {{ {graph} }}",
        cpu(0, ops)
    );
    let columns = "name running_ns waiting_ns waited_for queued_ns";
    analyze("critical_path", folder_with("step.pbtxt", text), columns)
}

#[test]
fn the_critical_path_follows_the_op_that_held_the_thread() {
    // `handle` needs nothing, but the one thread is in `conv` until 100.
    let ops = [
        node("conv", "Op", 0, 100, ""),
        node("handle", "Op", 102, 1, ""),
        node("apply", "Op", 104, 6, ""),
    ];
    let nodes = [("conv", ""), ("handle", ""), ("apply", "'conv', 'handle'")];
    assert_eq!(
        hops_of(&ops, &nodes),
        [
            "apply 6000 1000 input null",
            "handle 1000 2000 thread 102000",
            "conv 100000 0 null null"
        ]
    );
}

#[test]
fn the_critical_path_blames_no_op_for_a_wait_that_it_did_not_cause() {
    let nodes = [("first", ""), ("other", ""), ("last", "'first'")];
    let after_first = ["last 5000 90000 input null", "first 10000 0 null null"];
    let first = node("first", "Op", 0, 10, "");
    let last = |more: &str| node("last", "Op", 100, 5, more);
    let other = |start, duration| node("other", "Op", start, duration, "");

    // The threads were free for most of the wait.
    let ops = [first.clone(), other(90, 9), last("")];
    assert_eq!(hops_of(&ops, &nodes), after_first);
    // The op that ran throughout had not ended, so `last` did not take its thread.
    let ops = [first.clone(), other(5, 99), last("")];
    assert_eq!(hops_of(&ops, &nodes), after_first);
    // The executor did not have `last` ready until `other` had ended.
    let scheduled = format!("scheduled_micros: {}", super::ORIGIN_MICROS + 99);
    let ops = [first, other(10, 88), last(&scheduled)];
    assert_eq!(hops_of(&ops, &nodes), after_first);
}

#[test]
fn the_critical_path_of_one_thread_holds_every_convolution() {
    let wide = sample("recorded/logs/wide");
    let types = analyze("critical_path", &wide, "op_type");
    // Two layers, each forward and for its filter. The first needs no gradient for its input.
    let convolutions = types.iter().filter(|name| name.starts_with("Conv2D"));
    assert_eq!(convolutions.count(), 5, "{types:?}");
}

#[test]
fn the_critical_path_of_a_loop_has_no_holes() {
    let hops = analyze_json("critical_path", &sample("recorded/while_loop"));
    let int = |hop: &Value, column: &str| hop[column].as_i64().unwrap();
    for pair in hops.windows(2) {
        let input_end_ns = int(&pair[1], "offset_ns") + int(&pair[1], "running_ns");
        assert_eq!(
            input_end_ns + int(&pair[0], "waiting_ns"),
            int(&pair[0], "offset_ns")
        );
        assert!(int(&pair[0], "waiting_ns") >= 0);
    }
    let names: std::collections::HashSet<_> = hops.iter().map(|hop| hop["name"].as_str()).collect();
    assert!(
        names.len() < hops.len(),
        "the path passes through several iterations"
    );
}
