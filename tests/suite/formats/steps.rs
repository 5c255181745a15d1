//! The steps of an XSpace and their wall times, on profiles worked out on paper.

use prost::Message;
use steplake::Control;
use steplake::summary::summarise;

use crate::steplake;
use crate::support::xspace::{Plane, session, space};
use crate::support::{files, rows};

const WALLS: &str = "SELECT wall_ns FROM steps ORDER BY step_index";
const LOOPS: &str = "SELECT origin, loop_name, count(*) FROM steps GROUP BY 1, 2 ORDER BY 2";

fn host() -> Plane {
    Plane::new("/host:CPU").line(1, "python", 0)
}

/// Three steps that each take 2 ns to queue a kernel.
fn queueing_host() -> Plane {
    (0..3).fold(host(), |host, step| {
        host.event("train", step * 2, 2, &format!("step_num={step}"))
            .event(
                "cuLaunchKernel",
                step * 2,
                1,
                &format!("correlation_id={step}"),
            )
    })
}

fn gpu(kernel_count: i64) -> Plane {
    let gpu = Plane::new("/device:GPU:0").line(7, "Stream #7(Compute)", 0);
    (0..kernel_count).fold(gpu, |gpu, step| {
        gpu.event(
            "gemm",
            5 + step * 100,
            100,
            &format!("correlation_id={step}"),
        )
    })
}

#[test]
fn a_step_lasts_until_the_work_that_it_queued_is_done() {
    let session = session([queueing_host(), gpu(3)]);
    assert_eq!(rows(&session, WALLS), ["105", "100", "100"]);
    assert_eq!(
        rows(&session, "SELECT DISTINCT duration_ns FROM steps"),
        ["2"]
    );
}

#[test]
fn a_kernel_has_the_step_of_its_call_however_the_ids_are_spaced() {
    // Step `n` makes the calls with these ids. Only the second of each has a kernel in the file.
    let ids_by_step = [[1, 2], [3, 4], [5, 6], [20, 21], [22, 900], [7, 8]];
    let mut host = host();
    let mut gpu = Plane::new("/device:GPU:0").line(7, "Stream #7(Compute)", 0);
    for (step, ids) in (0..).zip(ids_by_step) {
        host = host.event("train", step * 10, 10, &format!("step_num={step}"));
        let stats = ids.map(|id| format!("correlation_id={id}"));
        for (offset_ns, stats) in (0..).zip(&stats) {
            host = host.event("cuLaunchKernel", step * 10 + offset_ns, 1, stats);
        }
        gpu = gpu.event("gemm", 100 + step, 1, &stats[1]);
    }
    let steps = "SELECT step FROM events WHERE name = 'gemm' ORDER BY start_ns";
    assert_eq!(
        rows(&session([host, gpu]), steps),
        ["0", "1", "2", "3", "4", "5"]
    );
}

#[test]
fn a_step_whose_work_ran_after_the_trace_has_no_wall_time() {
    assert_eq!(
        rows(&session([queueing_host(), gpu(2)]), WALLS),
        ["105", "100", "NULL"]
    );
}

#[test]
fn the_time_between_markers_is_the_later_steps() {
    let host = host()
        .event("train", 0, 10, "step_num=0")
        .event("train", 90, 10, "step_num=1")
        .event("eval", 100, 30, "step_num=0")
        .event("train", 140, 10, "step_num=2");
    let session = session([host]);
    assert_eq!(rows(&session, WALLS), ["10", "90", "30", "20"]);
    assert_eq!(rows(&session, LOOPS), ["marker,eval,1", "marker,train,3"]);
}

#[test]
fn loops_on_different_threads_each_have_all_the_time() {
    let host = host()
        .event("train", 0, 50, "step_num=0")
        .event("train", 50, 50, "step_num=1")
        .line(2, "loader", 0)
        .event("load", 1, 10, "step_num=0")
        .event("load", 51, 10, "step_num=1");
    assert_eq!(rows(&session([host]), WALLS), ["50", "10", "50", "50"]);
}

#[test]
fn an_epoch_is_no_step_and_a_number_in_the_name_is_no_loop() {
    let host = host()
        .event("epoch", 0, 100, "step_num=0")
        .event("batch 7", 0, 50, "step_num=7")
        .event("batch 8", 50, 50, "step_num=8");
    assert_eq!(rows(&session([host]), LOOPS), ["marker,batch,2"]);
}

#[test]
fn steps_are_inferred_from_roots_and_from_what_repeats() {
    let twice =
        |name: &str, stats: &str| host().event(name, 0, 40, stats).event(name, 50, 40, stats);
    for (name, stats, expected) in [
        ("my step", "_r=1", "inferred,my step,2"),
        ("train_function", "", "inferred,train_function,2"),
        ("SessionRun", "", "inferred,SessionRun,2"),
        (
            "one_step",
            "tf_function_call=notTraced-nonXla",
            "inferred,one_step,2",
        ),
    ] {
        assert_eq!(rows(&session([twice(name, stats)]), LOOPS), [expected]);
    }

    let modules = |names: [&str; 3]| {
        let tpu = Plane::new("/device:TPU:0").line(1, "XLA Modules", 0);
        let tpu = (0..)
            .zip(names)
            .fold(tpu, |tpu, (n, name)| tpu.event(name, n * 110, 100, ""));
        session([tpu])
    };
    let recompiled = modules(["jit_f(1)", "jit_f(1)", "jit_f(2)"]);
    assert_eq!(rows(&recompiled, WALLS), ["100", "110", "110"]);
    let all_different = modules(["jit_f(1)", "jit_g(2)", "jit_h(3)"]);
    assert_eq!(rows(&all_different, WALLS), [""; 0]);
}

/// JAX on a CPU: two calls queue their programs, and the pool runs them later.
fn queued_on_cpu(last_marker_ns: i64) -> Plane {
    let mut plane = host();
    for call in 0..2 {
        plane = plane.event("PjitFunction(f)", call * 5, 4, "").event(
            "CommonPjRtLoadedExecutable::Execute",
            call * 5 + 1,
            2,
            "",
        );
    }
    plane = plane.line(2, "tf_XLAPjRtCpuClient", 0);
    for run in 0..2 {
        let op = format!("hlo_op=dot; hlo_module=jit_f; run_id={run}; _pt=0; _p={run}");
        let wait = "ThunkExecutor::Execute (wait for completion)";
        plane = plane.event("dot", 10 + run * 100, 20, &op).event(
            wait,
            30 + run * 100,
            80,
            &format!("run_id={run}"),
        );
    }
    plane
        .line(3, "tf_XLAEigen", 0)
        .event("end: dot", last_marker_ns, 0, "_ct=0; _c=0")
}

#[test]
fn an_op_goes_on_until_its_end_marker_but_not_beyond_its_run() {
    for (marker_ns, done_ns) in [(90, "90"), (500, "110")] {
        let session = session([queued_on_cpu(marker_ns)]);
        let sql = "SELECT done_ns FROM ops ORDER BY start_ns";
        assert_eq!(rows(&session, sql), [done_ns, "NULL"]);
        assert_eq!(rows(&session, WALLS), ["110", "100"]);
    }
}

#[test]
fn no_op_is_blamed_when_the_thread_pool_hides_more_time_than_it_has() {
    // The events take 100 and 25 ns, and the second op goes on until its marker.
    for (marker_ns, expected) in [
        (200, &["50% of the trace on the CPU is in add"][..]),
        (500, &[]),
    ] {
        let plane = host()
            .event("add", 0, 100, "hlo_op=add; hlo_module=jit_f")
            .event("dot", 100, 25, "hlo_op=dot; hlo_module=jit_f; _pt=0; _p=1")
            .line(3, "tf_XLAEigen", 0)
            .event("end: dot", marker_ns, 0, "_ct=0; _c=1");
        let summary = summarise(&session([plane]), &Control::new()).unwrap();
        let findings = summary.runs()[0].findings();
        let messages: Vec<_> = findings.iter().map(|it| it.message()).collect();
        assert_eq!(messages, expected);
    }
}

#[test]
fn the_user_can_choose_the_marker() {
    let folder = tempfile::tempdir().unwrap();
    let host = host()
        .event("train", 0, 100, "step_num=0")
        .event("micro", 0, 30, "")
        .event("micro", 40, 30, "");
    let file = files::write(&folder, "a.xplane.pb", space([host]).encode_to_vec());
    let walls = |name| {
        steplake![
            "query",
            "--format",
            "csv",
            "--step-marker",
            name,
            WALLS,
            file
        ]
    };
    assert_eq!(walls("micro").exits(0).stdout, "wall_ns\n30\n40\n");
    let ran = walls("macro").exits(0).says("no event is named `macro`");
    assert_eq!(ran.stdout, "wall_ns\n100\n");
}

#[test]
fn a_tpus_module_has_the_step_of_the_call_with_its_run_id() {
    let mut host = host();
    let mut tpu = Plane::new("/device:TPU:1").line(1, "XLA Modules", 0);
    for step in 0..2 {
        let run = format!("run_id={step}; queue_id=0");
        host = host
            .event("train", step * 5, 5, &format!("step_num={step}"))
            .event(
                "DoEnqueueProgram",
                step * 5,
                1,
                &format!("{run}; device_ordinal=1"),
            );
        tpu = tpu.event("jit_f(1)", 20 + step * 100, 100, &run);
    }
    let tpu = tpu
        .line(2, "XLA Ops", 0)
        .event("a", 20, 100, "")
        .event("b", 120, 100, "");
    let sparse_core = Plane::new("/device:TPU:1 SparseCore 0")
        .line(1, "Sparse Core Ops", 0)
        .event("gather", 130, 10, "");
    let session = session([host, tpu, sparse_core]);
    let sql = "SELECT name, step FROM ops ORDER BY start_ns";
    assert_eq!(rows(&session, sql), ["a,0", "b,1", "gather,1"]);
    assert_eq!(rows(&session, WALLS), ["120", "100"]);
}

#[test]
fn the_processes_of_one_machine_are_hosts_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    // Files with the same bytes would be one source, so the two differ in when their op starts.
    for (name, start) in [("node", 0), ("rank1_node", 1)] {
        let mut space = space([host().event("a:Add", start, 5, "")]);
        space.hostnames = vec!["node".into()];
        let path = format!("plugins/profile/now/{name}.xplane.pb");
        files::write(&folder, &path, space.encode_to_vec());
    }
    let session = crate::support::session(&folder);
    assert_eq!(
        rows(&session, "SELECT host FROM ops ORDER BY 1"),
        ["node", "rank1_node"]
    );
}

#[test]
fn event_files_beside_a_capture_need_no_steps_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let capture = space([queueing_host()]).encode_to_vec();
    files::write(&folder, "job/plugins/profile/now/a.xplane.pb", capture);
    for run in ["job", "job/train", "job/validation", "other/train"] {
        files::write(
            &folder,
            &format!("{run}/events.out.tfevents.1.a"),
            files::event_log([]),
        );
    }
    let sql = "SELECT run FROM diagnostics WHERE code = 'no_traced_steps'";
    assert_eq!(
        rows(&crate::support::session(&folder), sql),
        ["other/train"]
    );
}
