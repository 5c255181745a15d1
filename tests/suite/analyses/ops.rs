//! The analyses that sum by op, key or setting.

use super::*;
use crate::support::proto::profiler::x_event::Data;
use crate::support::sample;

const STATISTICS: &str = "count total_ns per_step_ns median_ns p95_ns share_percent";

#[test]
fn top_ops_leave_out_the_warm_up_unless_asked() {
    let (log, columns) = (four_steps(), format!("name {STATISTICS}"));
    assert_eq!(
        analyze("top_ops top=2", &log, &columns),
        [
            "a/x/mm 3 90000 30000 20000 60000 75.0",
            "b/mm 3 18000 6000 6000 6000 15.0"
        ]
    );
    assert_eq!(
        analyze("top_ops top=1 include_warmup=true", &log, &columns),
        ["a/x/mm 4 190000 47500 40000 100000 82.61"]
    );
}

#[test]
fn launches_stay_apart_from_device_time() {
    assert_eq!(
        analyze(
            "top_ops",
            sample("made/gpu_streams.pbtxt"),
            "kind op_type total_ns share_percent"
        ),
        [
            "compute Conv2D 500000 66.67",
            "compute MatMul 200000 26.67",
            "transfer MemcpyH2D 50000 6.67",
            "launch Conv2D 38000 79.17",
            "launch MatMul 10000 20.83"
        ]
    );
}

#[test]
fn modules_stay_apart_and_aggregated_events_count_in_totals_only() {
    let plane = Plane::new("/host:CPU")
        .line(1, "worker", 0)
        .event("dot", 0, 10, "hlo_op=dot;hlo_module=f")
        .event("dot", 20, 30, "hlo_op=dot;hlo_module=g")
        .line(2, "totals", 0)
        .raw_event(
            "dot",
            Data::NumOccurrences(5),
            100_000,
            "hlo_op=dot;hlo_module=f",
        );
    assert_eq!(
        analyze(
            "top_ops",
            xspace([plane]),
            "hlo_module count total_ns per_step_ns median_ns"
        ),
        ["f 6 110 null 10", "g 1 30 null 30"]
    );
}

#[test]
fn a_step_saved_four_times_counts_once() {
    let once = analyze(
        "op_types",
        sample("recorded/cnn/step_stats.pb"),
        "op_type count total_ns",
    );
    assert!(!once.is_empty());
    assert_eq!(
        analyze("op_types", sample("recorded/cnn"), "op_type count total_ns"),
        once
    );
}

#[test]
fn the_two_formats_of_one_run_stay_apart() {
    let (log, host) = (
        four_steps(),
        Plane::new("/host:CPU")
            .line(1, "python", 0)
            .event("a/x/mm:MatMul", 0, 7, ""),
    );
    files::write(&log, "host.xplane.pb", space([host]).encode_to_vec());
    assert_eq!(
        analyze("top_ops top=1", &log, "format name total_ns"),
        ["step_stats a/x/mm 90000", "xspace a/x/mm 7"]
    );
}

#[test]
fn op_types_and_scopes_group_the_same_time() {
    let log = four_steps();
    // MatMul's executions are 6, 6, 6, 10, 20 and 60 µs.
    assert_eq!(
        analyze("op_types", &log, &format!("op_type {STATISTICS}")),
        [
            "MatMul 6 108000 36000 8000 60000 90.0",
            "Add 3 12000 4000 4000 4000 10.0"
        ]
    );
    assert_eq!(
        analyze(
            "op_types percentiles=false",
            &log,
            &format!("op_type {STATISTICS}")
        ),
        [
            "MatMul 6 108000 36000 null null 90.0",
            "Add 3 12000 4000 null null 10.0"
        ]
    );
    assert_eq!(
        analyze("scopes depth=1", &log, "scope total_ns"),
        ["a 102000", "b 18000"]
    );
    assert_eq!(
        analyze("scopes", &log, "scope total_ns"),
        ["a/x 90000", "b/mm 18000", "a/y 12000"]
    );
}

#[test]
fn scheduling_delay_works_on_both_formats() {
    assert_eq!(
        analyze(
            "scheduling_delay",
            four_steps(),
            "name count total_ns median_ns"
        ),
        ["a/y/add 3 9000 3000"]
    );
    let host = Plane::new("/host:CPU").line(1, "python", 0).event(
        "cuLaunchKernel",
        10,
        5,
        "correlation_id=7",
    );
    let gpu = Plane::new("/device:GPU:0").line(1, "Stream #1", 0).event(
        "gemm",
        40,
        10,
        "correlation_id=7",
    );
    assert_eq!(
        analyze("scheduling_delay", xspace([host, gpu]), "name total_ns"),
        ["gemm 25"]
    );
}

#[test]
fn roofline_places_an_op_under_the_device_limits() {
    // 4000 FLOP and 1000 bytes in 20 ns, on 2 TFLOP/s and 100 GB/s.
    let columns = "name count flops_per_second flops_per_byte of_peak_flops_percent bound";
    assert_eq!(
        analyze("roofline", tpu_steps(), columns),
        ["fusion.1 2 200000000000.0 4.0 10.0 memory"]
    );
}

#[test]
fn costs_meet_the_median_of_measured_steps() {
    let log = four_steps();
    files::write(
        &log,
        "costs.pbtxt",
        "op_performance { op { op: 'MatMul' } node: 'a/x/mm' compute_cost: 8000 }",
    );
    assert_eq!(
        analyze(
            "cost_vs_actual",
            &log,
            "name cost_ns actual_ns error_ns actual_over_cost step_count"
        ),
        ["a/x/mm 8000 20000 12000 2.5 3"]
    );
}

#[test]
fn transfers_are_measured_and_host_transfers_declared() {
    let columns = "direction count total_bytes total_ns bytes_per_second";
    assert_eq!(
        analyze("transfers", sample("made/gpu_streams.pbtxt"), columns),
        ["host_to_device 1 8192 50000 163840000.0"]
    );

    let tensor = |size| format!("metadata {{ type: DT_FLOAT shape {{ dim {{ size: {size} }} }} }}");
    let text = format!(
        "device_to_host {{ key: 'a' {} {} }} device_to_host {{ key: 'b' {} {} }} host_to_device {{ key: 'a' }}",
        tensor(3),
        tensor(5),
        tensor(2),
        tensor(-1)
    );
    let folder = folder_with("one.pbtxt", &text);
    files::write(&folder, "copy.pbtxt", text + "\n");
    assert_eq!(
        analyze(
            "host_transfers",
            folder,
            "direction key tensor_count size_bytes known_bytes"
        ),
        [
            "device_to_host a 2 32 32",
            "device_to_host b 2 null 8",
            "host_to_device a 0 0 0"
        ]
    );
}

#[test]
fn configs_show_what_differs_first() {
    let folder = folder_with(
        "a/config.pbtxt",
        "intra_op_parallelism_threads: 4 allow_soft_placement: true",
    );
    files::write(&folder, "b/config.pbtxt", "allow_soft_placement: true");
    assert_eq!(
        analyze("configs", folder, "setting run value differs")[..4],
        [
            "intra_op_parallelism_threads a 4 true",
            "intra_op_parallelism_threads b (default) true",
            "allow_soft_placement a true false",
            "allow_soft_placement b true false"
        ]
    );
}

#[test]
fn health_reports_copies_and_what_cannot_be_served() {
    let text = std::fs::read_to_string(sample("made/gpu_streams.pbtxt")).unwrap();
    let folder = folder_with("one.pbtxt", &text);
    files::write(&folder, "two.pbtxt", text + "\n");
    let mut rows = analyze(
        "health",
        folder,
        "repeated_count step_count op_count allocation_count cannot_serve",
    );
    rows.sort();
    let rest = "1 6 5 collectives, configs, cost_vs_actual, critical_path, host_transfers, \
                input_pipeline, launches, program_memory, roofline, scheduling_delay, \
                source_lines, stragglers";
    assert_eq!(rows, [format!("0 {rest}"), format!("1 {rest}")]);
}
