//! PyTorch's traces.

use serde_json::{Value, json};

use super::ask;
use crate::support::kineto::*;

const OPS: &str = "SELECT name, kind, device, step, self_ns FROM ops ORDER BY start_ns, name";

#[test]
fn a_kernel_has_the_op_and_the_step_of_its_call_though_it_runs_later() {
    let trace = trace([
        step(3, 0, 100),
        op("aten::linear", 10, 50),
        op("aten::addmm", 20, 30),
        launch(25, 5, 1),
        step(4, 100, 100),
        op("aten::view", 110, 4),
        // `External id` would join the wrong op.
        with(kernel("sgemm", 120, 130, 1), json!({"External id": 2})),
        gpu("gpu_user_annotation", "ProfilerStep#3", 120, 130, 0),
        op("aten::relu", 130, 10),
        launch(132, 5, 2),
        kernel("relu", 250, 50, 2),
    ]);
    assert_eq!(
        ask(&trace, OPS),
        [
            "aten::linear,launch,GPU:0,3,20000",
            "aten::addmm,launch,GPU:0,3,30000",
            "aten::view,compute,CPU:0,4,4000",
            "aten::addmm,compute,GPU:0,3,130000",
            "aten::relu,launch,GPU:0,4,10000",
            "aten::relu,compute,GPU:0,4,50000",
        ]
    );
    let steps = "SELECT step, duration_ns, wall_ns, is_warmup FROM steps \
                 JOIN (SELECT step_index, is_warmup FROM distinct_steps) USING (step_index) ORDER BY step";
    assert_eq!(
        ask(&trace, steps),
        ["3,100000,250000,false", "4,100000,50000,false"]
    );
}

#[test]
fn a_first_step_that_queues_behind_older_work_is_left_out() {
    let trace = trace([
        launch(0, 2, 1),
        step(3, 10, 10),
        launch(12, 2, 2),
        step(4, 20, 10),
        launch(22, 2, 3),
        kernel("older", 5, 100, 1),
        kernel("first", 105, 100, 2),
        kernel("second", 205, 100, 3),
    ]);
    let sql = "SELECT step, wall_ns FROM distinct_steps WHERE is_counted";
    assert_eq!(ask(trace, sql), ["4,100000"]);
}

#[test]
fn times_keep_every_digit_whichever_side_of_the_events_the_base_is() {
    let events = r#""traceEvents": [{"ph": "X", "cat": "cpu_op", "name": "a", "pid": 1, "tid": 1,
        "ts": 7123456789012.345, "dur": 4.35}]"#;
    let base = r#""baseTimeNanoseconds": 1700000000000000001"#;
    for keys in [format!("{base}, {events}"), format!("{events}, {base}")] {
        assert_eq!(
            ask(
                format!("{{{keys}}}"),
                "SELECT start_ns, duration_ns FROM ops"
            ),
            ["1707123456789012346,4350"]
        );
    }
}

#[test]
fn the_names_of_2021_give_the_same_rows() {
    let old = r#"{"schemaVersion": 1, "traceEvents": [
        {"ph": "X", "cat": "Operator", "name": "ProfilerStep#1", "pid": 9, "tid": "9", "ts": 1623142623000000, "dur": 90},
        {"ph": "X", "cat": "Operator", "name": "aten::mm", "pid": 9, "tid": "9", "ts": 1623142623000010, "dur": 20,
         "args": {"Input dims": [[2, 3], [3, 4]]}},
        {"ph": "X", "cat": "Runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": "9", "ts": 1623142623000012, "dur": 5,
         "args": {"correlation": 6}},
        {"ph": "X", "cat": "Kernel", "name": "sgemm", "pid": 1, "tid": "stream 7", "ts": 1623142623000040, "dur": 8,
         "args": {"device": 1, "stream": 7, "correlation": 6}}]}"#;
    assert_eq!(
        ask(
            old,
            "SELECT name, kind, device, step, flops FROM ops ORDER BY start_ns"
        ),
        [
            "aten::mm,launch,GPU:1,1,NULL",
            "aten::mm,compute,GPU:1,1,48"
        ]
    );
}

#[test]
fn the_loader_and_gloo_have_their_own_kinds() {
    let trace = trace([
        annotation(
            "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
            0,
            50,
        ),
        op("aten::stack", 10, 20),
        annotation("Optimizer.step#SGD.step", 60, 20),
        op("aten::add_", 62, 5),
        with(
            annotation("gloo:all_reduce", 90, 7),
            json!({"Input Dims": [[10, 3]], "Input type": ["float"]}),
        ),
    ]);
    assert_eq!(
        ask(
            &trace,
            "SELECT kind, self_ns, collective, collective_bytes FROM ops ORDER BY start_ns"
        ),
        [
            "input,30000,NULL,NULL",
            "input,20000,NULL,NULL",
            "compute,5000,NULL,NULL",
            "collective,7000,all-reduce,120"
        ]
    );
}

#[test]
fn a_collective_goes_by_its_args_and_not_by_the_name_of_its_kernel() {
    let args = json!({"Collective name": "all_to_allv", "In msg nelems": 100, "Out msg nelems": 300,
        "dtype": "BFloat16", "Group size": 4, "Process Group Name": "2"});
    let trace = trace([
        with(op("record_param_comms", 0, 20), args),
        launch(5, 5, 1),
        kernel("ncclDevKernel_SendRecv(ncclDevComm*)", 30, 10, 1),
    ]);
    let sql = "SELECT collective, collective_bytes, group_size, process_group FROM ops WHERE kind = 'collective'";
    assert_eq!(ask(&trace, sql), ["all-to-all,600,4,2"]);

    let before_those_args = crate::support::kineto::trace([
        op("record_param_comms", 0, 20),
        annotation("nccl:all_to_all", 2, 10),
        launch(5, 5, 1),
        kernel("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t", 30, 10, 1),
    ]);
    assert_eq!(ask(before_those_args, sql), ["all-to-all,NULL,NULL,NULL"]);
}

#[test]
fn a_backward_op_has_the_module_and_the_line_of_its_forward_op() {
    let sequence = |thread| json!({"Sequence number": 12, "Fwd thread id": thread});
    let trace = trace([
        frame("nn.Module: Net_0", 0, 50),
        frame("model.py(7): forward", 1, 48),
        frame("nn.Module: Linear_1", 5, 30),
        frame("torch/nn/modules/linear.py(134): forward", 6, 28),
        with(op("aten::addmm", 10, 20), sequence(0)),
        with(op("AddmmBackward0", 60, 30), sequence(1)),
        op("aten::mm", 65, 20),
    ]);
    let sql = "SELECT name, framework_name, source_file, source_line, phase FROM ops \
               WHERE name LIKE 'aten%' ORDER BY start_ns";
    assert_eq!(
        ask(&trace, sql),
        [
            "aten::addmm,Net_0/Linear_1,model.py,7,forward",
            "aten::mm,Net_0/Linear_1,model.py,7,backward"
        ]
    );
}

#[test]
fn a_free_names_the_op_that_allocated() {
    let trace = trace([
        op("aten::empty", 0, 10),
        memory(5, 512, 4096, 1512),
        op("aten::add", 20, 10),
        memory(25, -512, 4096, 1000),
    ]);
    let sql = "SELECT node_name, device, alloc_bytes, bytes_in_use, pool_bytes, bytes_reserved \
               FROM allocations ORDER BY time_ns";
    assert_eq!(
        ask(&trace, sql),
        [
            "aten::empty,GPU:0,512,1512,2097152,NULL",
            "aten::empty,GPU:0,-512,1000,2097152,NULL"
        ]
    );
}

#[test]
fn flops_follow_from_the_shapes() {
    let flops = |name, shapes: Value, values: Value| {
        let args = json!({"Input Dims": shapes, "Concrete Inputs": values});
        ask(trace([with(op(name, 0, 9), args)]), "SELECT flops FROM ops").remove(0)
    };
    let none = || json!([]);
    assert_eq!(
        flops("aten::bmm", json!([[5, 2, 3], [5, 3, 4]]), none()),
        "240"
    );
    assert_eq!(
        flops("aten::addmm", json!([[4], [2, 3], [3, 4]]), none()),
        "48"
    );
    // 2 samples of 4 by 4 outputs, and 6 * 3 * 3 * 3 weights.
    let settings = json!([
        "", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"
    ]);
    let shapes = json!([[2, 3, 8, 8], [6, 3, 3, 3], [6]]);
    assert_eq!(
        flops("aten::convolution", shapes.clone(), settings),
        "10368"
    );
    // Without its stride the size of the output is unknown.
    assert_eq!(flops("aten::convolution", shapes, none()), "NULL");
    // Two products of 2 * 3 * 10 * 20 * 8 multiplications each.
    let heads = json!([[2, 3, 10, 8], [2, 3, 20, 8], [2, 3, 20, 8]]);
    assert_eq!(
        flops("aten::_scaled_dot_product_flash_attention", heads, none()),
        "38400"
    );
}

#[test]
fn without_a_schedule_a_step_ends_where_the_optimizer_does() {
    let events = (0..3).flat_map(|nth| {
        let update = annotation("Optimizer.step#Adam.step", 100 * nth + 80, 20);
        [op("aten::mm", 100 * nth, 70), update]
    });
    assert_eq!(
        ask(trace(events), "SELECT origin, wall_ns FROM steps"),
        ["inferred,100000"; 3]
    );
}

#[test]
fn launches_without_any_gpu_work_are_an_incomplete_trace() {
    let trace = trace([op("aten::mm", 0, 20), launch(5, 5, 1)]);
    assert_eq!(
        ask(trace, "SELECT code, device FROM diagnostics"),
        ["incomplete_trace,GPU:0"]
    );
}
