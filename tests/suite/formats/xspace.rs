//! What XSpace events mean: ops, kinds, steps, launches, memory and time, on generated files.

use prost::Message;

use crate::support::files::write;
use crate::support::proto::profiler::{XSpace, x_event::Data};
use crate::support::xspace::{Plane, session, space};
use crate::support::{rows, sample, session_on_bytes};

const DERIVED_LINE: i64 = 0xdead_beef_u32 as i32 as i64;

fn host() -> Plane {
    Plane::new("/host:CPU").line(-5, "python", 0)
}

#[test]
fn a_kernel_gets_the_step_and_op_of_the_call_that_launched_it() {
    let host = host()
        .event("train", 0, 100, "step_num=7; _r=1")
        .event("FunctionRun", 10, 5, "_pt=1; _p=u18446744073709551615")
        .event("train", 200, 100, "step_num=8; _r=1")
        .line(9, "executor", 0)
        // It runs during step 8, but the link says that it is step 7's work.
        .event("ExecutorState::Process", 210, 60, "_ct=1; _c=-1")
        .event("dense/MatMul:MatMul", 215, 30, "")
        .event(
            "cuLaunchKernel",
            220,
            10,
            "correlation_id=u4; kernel_details=regs:17179869185",
        )
        .event("dense/Shape:Shape", 250, 5, "")
        .event("x/_1:_Send", 260, 8, "")
        .event(
            "MemcpyH2D",
            261,
            2,
            "correlation_id=5; memcpy_details=size:999 dest:1",
        );
    let gpu = Plane::new("/device:GPU:1").line(7, "Stream #7(Compute)", 0)
        .event("sgemm", 500, 40, "correlation_id=4; kernel_details=@regs:32 static_shared:64 dynamic_shared:16 grid:2,1,1 block:8,4,1 occ_pct:62.5 new:1")
        .event("ncclDevKernel_AllReduce", 550, 20, "correlation_id=99")
        .line(8, "Stream #2", 0)
        .event("MemcpyH2D", 400, 9, "correlation_id=5; memcpy_details=kind_src:pinned kind_dst:device size:4096 dest:1 async:1")
        .line(DERIVED_LINE + 3, "TensorFlow Ops", 0)
        .event("dense/MatMul:MatMul", 500, 40, "")
        .line(3, "CUPTI overhead", 0)
        .event("Buffer flush", 0, 900, "");
    let session = session([host, Plane::new("/device:GPU:0"), gpu]);
    assert_eq!(
        rows(
            &session,
            "SELECT step, device, kind, name, op_type, self_ns FROM ops ORDER BY start_ns"
        ),
        [
            "7,GPU:1,launch,dense/MatMul,MatMul,30",
            "7,CPU:0,compute,dense/Shape,Shape,5",
            "7,GPU:1,launch,x/_1,_Send,8",
            "7,GPU:1,transfer,x/_1,MemcpyH2D,9",
            "7,GPU:1,compute,dense/MatMul,MatMul,40",
            "NULL,GPU:1,collective,ncclDevKernel_AllReduce,NULL,20",
        ]
    );
    let sql = "SELECT kernel_name, grid, block, registers_per_thread, shared_memory_bytes, occupancy_percent FROM events WHERE registers_per_thread > 0";
    assert_eq!(
        rows(&session, sql),
        ["sgemm,[2, 1, 1],[8, 4, 1],32,80,62.5"]
    );
    assert_eq!(
        rows(
            &session,
            "SELECT step, device, direction, size_bytes, duration_ns FROM transfers"
        ),
        ["7,GPU:1,host_to_device,4096,9"]
    );
    assert_eq!(
        rows(&session, "SELECT line FROM events WHERE kind = 'duplicate'"),
        ["TensorFlow Ops"]
    );
}

#[test]
fn runs_of_one_kernel_keep_apart_all_that_names_them() {
    let mut calls = host().line(1, "tf_Compute", 0);
    for (id, op) in (0..).zip(["a:MatMul", "b:MatMul", "a:MatMul"]) {
        calls = calls.event(op, 100 * id, 50, "");
        calls = calls.event(
            "cuLaunchKernel",
            100 * id + 1,
            5,
            &format!("correlation_id={id}"),
        );
    }
    let mut gpu = Plane::new("/device:GPU:0").line(1, "Stream #1", 0);
    let runs = [
        "correlation_id=0; kernel_details=regs:1",
        "correlation_id=1; kernel_details=regs:2",
        "correlation_id=2; kernel_details=regs:1",
        "correlation_id=9",
        "correlation_id=1; tf_op=c:Conv2D",
        "correlation_id=1; tf_op=XlaModule:; name=jit(f)/sin",
        "correlation_id=1; tf_op=XlaModule:; name=jit(f)/cos",
        "correlation_id=0; memcpy_details=size:8",
    ];
    for (position, stats) in (0..).zip(runs) {
        gpu = gpu.event("gemm", 1000 + 10 * position, 5, stats);
    }
    let sql = "SELECT op_name, kind, coalesce(registers_per_thread, 0) FROM events \
               WHERE name = 'gemm' ORDER BY start_ns";
    assert_eq!(
        rows(&session([calls, gpu]), sql),
        [
            "a,compute,1",
            "b,compute,2",
            "a,compute,1",
            "gemm,compute,0",
            "c,compute,0",
            "jit(f)/sin,compute,0",
            "jit(f)/cos,compute,0",
            "a,transfer,0"
        ]
    );
}

#[test]
fn a_tpu_counts_its_op_line_only_and_reads_stats_from_metadata() {
    let (fusion, looping) = ("%fusion.1 = f32[8] fusion(%p)", "%while = () while(%t)");
    let host = host()
        .event("train", 0, 50, "step_num=3")
        .event("Enqueue", 5, 5, "_pt=12; _p=77")
        .event("train", 100, 500, "step_num=4");
    let tpu = Plane::new("/device:TPU:2")
        .with_stats("device_type_string=TPU v9; peak_teraflops_per_second=1.5; peak_hbm_bw_gigabytes_per_second=2.0")
        .describe(fusion, "fusion.1", "hlo_category=@loop fusion; flops=u40; bytes_accessed=64; tf_op=jit(f)/tanh_2:; program_id=u18446744073709551614")
        .describe("%ar = f32[] all-reduce(%x)", "", "hlo_category=all-reduce; tf_op=(null)")
        .line(1, "XLA Modules", 0)
        .event("jit_f(18446744073709551614)", 200, 100, "_ct=12; _c=77")
        .line(2, "XLA Ops", 0)
        .event(looping, 200, 70, "")
        // As in real captures, the recorded span is clipped to nothing and the device's own is right.
    .event(fusion, 299, 0, "device_offset_ps=210000; device_duration_ps=20078")
        .event(fusion, 240, 20, "flops=41; device_duration_ps=10000")
        .event("%ar = f32[] all-reduce(%x)", 280, 15, "device_offset_ps=310000; device_duration_ps=15000")
        .line(3, "Async XLA Ops", 0)
        .event("copy-start", 200, 90, "hlo_op=copy-done");
    let sparse = Plane::new("/device:TPU:2 SparseCore 1")
        .line(1, "Sparse Core Ops", 0)
        .event("gather", 700, 5, "");
    let session = session([host, tpu, sparse]);
    assert_eq!(
        rows(
            &session,
            "SELECT step, device, kind, name, op_type, hlo_module, flops, start_ns, self_ns FROM ops ORDER BY start_ns"
        ),
        [
            "3,TPU:2,compute,while,while,NULL,NULL,200,40",
            "3,TPU:2,compute,fusion.1,tanh,jit_f,40,210,20",
            "3,TPU:2,compute,fusion.1,tanh,jit_f,41,240,10",
            "3,TPU:2,collective,ar,all-reduce,NULL,NULL,310,15",
            "NULL,TPU:2 SparseCore 1,compute,gather,gather,NULL,NULL,700,5",
        ]
    );
    let sql = "SELECT model, peak_flops_per_second / 1e12, peak_bytes_per_second / 1e9 FROM devices WHERE device = 'TPU:2'";
    assert_eq!(rows(&session, sql), ["TPU v9,1.5,2.0"]);
}

#[test]
fn groups_lead_to_the_users_step_number_or_stand_in_for_it() {
    let gpu = |index: i64| {
        Plane::new(&format!("/device:GPU:{index}"))
            .line(DERIVED_LINE, "Steps", 0)
            .event("2", 100 + index * 30, 50, "group_id=2")
            .line(1, "Stream #1", 0)
            .event("kernel", 900, 5, "group_id=2")
            .event("unrelated", 120 + index * 30, 5, "group_id=9")
    };
    let (steps, ops) = (
        "SELECT step, origin, start_ns, duration_ns FROM steps",
        "SELECT DISTINCT name, step FROM ops ORDER BY 1",
    );
    let unmarked = session([gpu(0), gpu(1)]);
    assert_eq!(rows(&unmarked, steps), ["2,device_steps,100,80"]);
    assert_eq!(rows(&unmarked, ops), ["kernel,2", "unrelated,2"]);
    let marked = session([
        gpu(0),
        host().event("train", 0, 20, "step_num=40; group_id=2"),
    ]);
    assert_eq!(rows(&marked, steps), ["40,marker,0,20"]);
    assert_eq!(rows(&marked, ops), ["kernel,40", "unrelated,40"]);
}

#[test]
fn without_links_time_decides_and_a_restarted_counter_starts_a_new_step() {
    let host = host()
        .event("train", 0, 10, "step_num=0")
        .event("train", 20, 10, "step_num=1")
        .event("train", 40, 10, "step_num=0")
        .line(2, "worker", 0)
        .event("whole run", 1, 99, "")
        .event("a:Add", 8, 5, "")
        .event("b:Add", 15, 2, "")
        .event("looping", 16, 1, "_p=1; _c=1")
        .event("Iterator::Root::Map", 41, 2, "");
    let session = session([host]);
    assert_eq!(
        rows(
            &session,
            "SELECT name, kind, step, step_index FROM events WHERE line = 'worker' ORDER BY event_id"
        ),
        [
            "whole run,span,NULL,NULL",
            "a:Add,compute,0,0",
            "b:Add,compute,NULL,NULL",
            "looping,span,NULL,NULL",
            "Iterator::Root::Map,input,0,2"
        ]
    );
    assert_eq!(
        rows(&session, "SELECT code FROM diagnostics"),
        ["repeated_step"]
    );
}

#[test]
fn a_step_that_is_mostly_the_gap_between_its_devices_gets_a_warning() {
    let chip = |name, start_ns| {
        Plane::new(name)
            .line(1, "Steps", 0)
            .event("7", start_ns, 10, "")
    };
    let warnings = |late_ns| {
        let session = session([chip("/device:TPU:0", 0), chip("/device:TPU:1", late_ns)]);
        rows(
            &session,
            "SELECT code FROM diagnostics WHERE message LIKE '%step 7 at different times%'",
        )
    };
    // The gaps are 20 ns of 40, and 21 of 41.
    assert!(warnings(30).is_empty());
    assert_eq!(warnings(31), ["staggered_step"]);
}

#[test]
fn a_sizeless_free_takes_the_size_at_its_address_on_its_chip() {
    let host = host().event("MemoryDeallocation", 30, 0, "index_on_host=1; addr=u9223372036854775808")
        .event("MemoryDeallocation", 40, 0, "index_on_host=1; addr=u9223372036854775808")
        .event("MemoryDeallocation", 60, 0, "allocator_name=@GPU_3_bfc; addr=5; allocation_bytes=256; tf_op=other")
        .line(2, "allocating", 0)
        .event("MemoryAllocation", 10, 0, "index_on_host=1; addr=u9223372036854775808; allocation_bytes=512; bytes_allocated=512; bytes_reserved=8; shape=bf16[2,128]{1,0}; tf_op=(null)")
        .event("MemoryAllocation", 20, 0, "index_on_host=0; addr=u9223372036854775808; allocation_bytes=64")
        .event("MemoryAllocation", 50, 0, "allocator_name=@GPU_3_bfc; addr=5; allocation_bytes=256; tf_op=conv; data_type=1; shape=[]");
    let sql = "SELECT device, allocator_name, alloc_bytes, bytes_in_use, node_name, dtype, shape FROM allocations ORDER BY time_ns";
    assert_eq!(
        rows(&session([host]), sql),
        [
            "TPU:1,TPU:1,512,520,NULL,bfloat16,[2, 128]",
            "TPU:0,TPU:0,64,NULL,NULL,NULL,NULL",
            "TPU:1,TPU:1,-512,NULL,NULL,bfloat16,[2, 128]",
            "TPU:1,TPU:1,NULL,NULL,NULL,NULL,NULL",
            "GPU:3,GPU_3_bfc,256,NULL,conv,float32,[]",
            "GPU:3,GPU_3_bfc,-256,NULL,conv,float32,[]",
        ]
    );
}

#[test]
fn aggregated_extreme_and_split_events_survive() {
    let host = host()
        .raw_event(
            "sum:Add",
            Data::NumOccurrences(4),
            9000,
            "self_duration_ps=6000",
        )
        .raw_event(
            "late:Add",
            Data::OffsetPs(i64::MAX),
            5000,
            "flops=u18446744073709551615",
        )
        .raw_event("backwards:Add", Data::OffsetPs(0), -1, "")
        .event("outer:If", 100, 50, "")
        .line(-5, "python", 110)
        .event("inner:Add", 0, 20, "");
    let mut space = space([host]);
    (space.errors, space.warnings) = (vec!["CUPTI failed".into()], vec!["events dropped".into()]);
    let session = session_on_bytes(space.encode_to_vec());
    assert_eq!(
        rows(
            &session,
            "SELECT op_name, num_occurrences, start_ns, duration_ns, self_ns, depth, flops FROM events ORDER BY 1"
        ),
        [
            "backwards,NULL,NULL,NULL,NULL,NULL,NULL",
            "inner,NULL,110,20,20,1,NULL",
            "late,NULL,NULL,5,5,NULL,NULL",
            "outer,NULL,100,50,30,0,NULL",
            "sum,4,NULL,9,6,NULL,NULL",
        ]
    );
    let sql = "SELECT severity, code FROM diagnostics ORDER BY 2";
    assert_eq!(
        rows(&session, sql),
        [
            "warning,incomplete_trace",
            "warning,incomplete_trace",
            "warning,out_of_range",
            "error,profiler_error",
            "warning,profiler_warning"
        ]
    );
    assert!(!session.outcome().is_damaged());
}

#[test]
fn hosts_of_a_capture_share_a_time_axis_and_stay_distinct() {
    const UNIX_NS: i64 = 1_700_000_000_000_000_000;
    let capture = |line_ns: i64, start_ns: Option<i64>, hostname: Option<&str>| {
        let gpu = Plane::new("/device:GPU:0")
            .line(1, "Stream #1", line_ns)
            .event("kernel", 3, 1, "");
        let environment = start_ns.map(|it| {
            Plane::new("Task Environment").with_stats(&format!("profile_start_time=u{it}"))
        });
        XSpace {
            hostnames: hostname.into_iter().map(String::from).collect(),
            ..space([gpu].into_iter().chain(environment))
        }
        .encode_to_vec()
    };
    let logs = tempfile::tempdir().unwrap();
    write(
        &logs,
        "job/plugins/profile/monday/a.xplane.pb",
        capture(20, Some(UNIX_NS + 500), Some("10.0.0.1:6003")),
    );
    write(
        &logs,
        "job/plugins/profile/monday/b.example.xplane.pb",
        capture(20, Some(UNIX_NS), None),
    );
    write(
        &logs,
        "job/plugins/profile/monday/c.xplane.pb",
        capture(UNIX_NS + 90, None, None),
    );
    write(
        &logs,
        "job/plugins/profile/tuesday/d.xplane.pb",
        capture(20, None, None),
    );
    let sql = "SELECT o.run, capture, o.host, device, start_ns, origin_ns IS NULL FROM ops o JOIN profiles USING (profile_id) ORDER BY 3";
    assert_eq!(
        rows(&crate::support::session(&logs), sql),
        [
            format!("job,monday,10.0.0.1:6003,GPU:0,{},false", UNIX_NS + 523),
            format!("job,monday,b.example,GPU:0,{},false", UNIX_NS + 23),
            format!("job,monday,c,GPU:0,{},false", UNIX_NS + 93),
            "job,tuesday,d,GPU:0,23,true".to_owned(),
        ]
    );
}

/// Each of the five recorded steps runs the same program.
#[test]
fn every_step_of_a_real_capture_has_the_same_ops() {
    for (capture, op, per_step) in [
        ("recorded/keras", "op_type = 'MatMul'", 2),
        ("recorded/jax", "name = 'wrapped_tanh'", 1),
    ] {
        let session = crate::support::session(sample(capture));
        let expected: Vec<_> = (0..5).map(|step| format!("{step},{per_step}")).collect();
        assert_eq!(
            rows(
                &session,
                &format!("SELECT step, count(*) FROM ops WHERE {op} GROUP BY 1 ORDER BY 1")
            ),
            expected
        );
        assert_eq!(
            rows(
                &session,
                "SELECT count(*) > 0 FROM event_metadata_stats WHERE name = 'Hlo Proto'"
            ),
            [(per_step == 1).to_string()]
        );
    }
}
