//! What ops take from their instructions, and what the analyses make of it.

use super::{analyze, at_line, capture, computation, floats, instruction, program, select};
use crate::steplake;
use crate::support::files::write;
use crate::support::xspace::Plane;
use crate::support::{sample, session_on_bytes};

/// `dot.1` has 2000 FLOPs, and is on `line`. `add.2` is on the next, and `copy.3` on none.
pub(super) fn three_ops(line: i32) -> Vec<u8> {
    let product = format!(
        "{} operand_ids: [0, 0] dot_dimension_numbers {{ lhs_contracting_dimensions: 1 }} {}",
        floats("10, 10"),
        at_line(line, "jit(f)/jvp(dense)/dot_general")
    );
    let instructions = [
        instruction(0, "parameter", &floats("10, 10")),
        instruction(1, "dot", &product),
        instruction(
            2,
            "add",
            &at_line(line + 1, "jit(f)/transpose(jvp(bias))/add"),
        ),
        instruction(3, "copy", ""),
        instruction(4, "call", &at_line(99, "jit(f)/a")).replace("call.4", "command_buffer"),
    ];
    program(&computation(0, &instructions), "")
}

pub(super) fn of_op(name: &str, program_id: &str) -> String {
    format!("hlo_op={name}; hlo_module=jit_f; program_id={program_id}")
}

fn cpu() -> Plane {
    Plane::new("/host:CPU").line(1, "tf_XLAEigen/1", 0)
}

/// Kernels of 10 ns on one stream, each written as `kernel:hlo_op`.
fn gpu_capture(kernels: &str) -> Vec<u8> {
    let mut gpu = Plane::new("/device:GPU:0").line(1, "Stream #1(Compute)", 0);
    for (index, word) in (0..).zip(kernels.split(' ')) {
        let (kernel, op) = word.split_once(':').unwrap();
        gpu = gpu.event(
            kernel,
            20 * index,
            10,
            &format!("{}; correlation_id={index}", of_op(op, "7")),
        );
    }
    capture(&[("jit_f(7)", &three_ops(10))], [gpu])
}

#[test]
fn an_op_finds_its_instruction_by_program_and_not_by_name() {
    let host = cpu()
        .event("dot.1", 0, 10, &of_op("dot.1", "7"))
        .event("dot.1", 20, 30, &of_op("dot.1", "u18446744073709551615"))
        .event("dot.1", 60, 5, "hlo_op=dot.1; hlo_module=jit_f")
        .event("dot.1", 70, 4, "hlo_op=dot.1; hlo_module=jit_g");
    let (first, second, third) = (three_ops(10), three_ops(20), three_ops(30));
    let programs = [
        ("jit_f(7)", &first[..]),
        ("jit_f(18446744073709551615)", &second),
        ("jit_g(8)", &third),
    ];
    let session = session_on_bytes(capture(&programs, [host]));
    assert_eq!(
        crate::support::rows(
            &session,
            "SELECT program_id, source_line, phase FROM ops ORDER BY start_ns"
        ),
        [
            "7,10,forward",
            "-1,20,forward",
            "NULL,NULL,NULL",
            "NULL,30,forward"
        ]
    );
    assert_eq!(
        analyze(&session, "top_ops", &[], "name source_line total_ns"),
        ["dot.1 20 30", "dot.1 10 10", "dot.1 NULL 5", "dot.1 30 4"]
    );
}

#[test]
fn a_program_without_ops_has_not_run() {
    let host = cpu().event("dot.1", 0, 10, &of_op("dot.1", "7"));
    let programs = [
        ("jit_f(7)", &three_ops(10)[..]),
        ("jit_f(8)", &three_ops(20)),
    ];
    let sql = "SELECT program_id, has_run FROM hlo_modules ORDER BY 1";
    assert_eq!(
        select(capture(&programs, [host]), sql),
        ["7,true", "8,false"]
    );
    assert_eq!(select(capture(&programs, []), sql), ["7,NULL", "8,NULL"]);
}

#[test]
fn what_has_no_line_is_one_row_that_is_always_listed() {
    let session = session_on_bytes(gpu_capture(
        "a:dot.1 b:add.2 a:dot.1 a:dot.1 b:add.2 a:dot.1 c:copy.3 d:command_buffer a:dot.1 b:add.2",
    ));
    let columns = "source_file source_line phase total_ns share_percent";
    assert_eq!(
        analyze(&session, "source_lines", &[], columns),
        [
            "src/train.py 10 forward 50 50.0",
            "src/train.py 11 backward 30 30.0",
            "NULL NULL NULL 20 20.0"
        ]
    );
    assert_eq!(
        analyze(&session, "source_lines", &[("top", "1")], "source_line"),
        ["10", "NULL"]
    );
    assert_eq!(
        analyze(&session, "scopes", &[("top", "2")], "scope"),
        ["jit(f)/jvp(dense)", "jit(f)/transpose(jvp(bias))"]
    );
}

#[test]
fn the_kernels_of_one_execution_have_its_flops_once() {
    let roofline = |kernels| {
        analyze(
            &session_on_bytes(gpu_capture(kernels)),
            "roofline",
            &[],
            "count total_ns flops_per_second",
        )
    };
    // 4000 FLOPs in 40 ns, however the kernels are arranged.
    let twice = ["2 40 100000000000.0"];
    assert_eq!(roofline("a:dot.1 b:dot.1 c:add.2 a:dot.1 b:dot.1"), twice);
    assert_eq!(roofline("a:dot.1 a:dot.1 c:add.2 a:dot.1 a:dot.1"), twice);
    assert_eq!(roofline("a:dot.1 b:dot.1 a:dot.1 b:dot.1"), twice);
    assert_eq!(
        roofline("MemcpyD2D:dot.1 a:dot.1 b:dot.1 c:add.2 MemcpyD2D:dot.1 a:dot.1 b:dot.1"),
        twice
    );
    assert_eq!(roofline("a:dot.1 a:dot.1 a:dot.1"), ["3 30 200000000000.0"]);
}

#[test]
fn an_execution_that_outlasts_its_event_gives_no_rate() {
    let linked = |id| format!("{}; _p={id}", of_op("dot.1", "7"));
    let deferred = || {
        cpu()
            .event("dot.1", 0, 1, &linked(1))
            .event("end: dot.1", 50, 1, "_c=1")
    };
    let roofline = |host| {
        let session = session_on_bytes(capture(&[("jit_f(7)", &three_ops(10))], [host]));
        analyze(
            &session,
            "roofline",
            &[],
            "count flops_per_second flops_per_byte",
        )
    };
    assert_eq!(roofline(deferred()), ["1 NULL 1.667"]);
    assert_eq!(
        roofline(deferred().event("dot.1", 100, 40, &linked(2))),
        ["2 50000000000.0 1.667"]
    );
}

/// Line 46 of the recorder takes the sine of the tangent of four million numbers.
#[test]
fn the_summary_and_the_report_name_the_hot_line() {
    let summary = steplake!["summary", sample("recorded/jax_train")]
        .exits(0)
        .stdout;
    assert!(
        summary.contains("tan_sine_fusion  record_jax.py:46"),
        "{summary}"
    );
    assert!(summary.contains("jit_update needs 20.1 MiB"), "{summary}");
    let first_line = summary.lines().find(|line| line.starts_with("Lines"));
    assert!(
        first_line.unwrap().ends_with("record_jax.py:46"),
        "{summary}"
    );

    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    steplake!["report", "-o", page, sample("recorded/jax_train")].exits(0);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("record_jax.py:46") && page.contains("Memory of jit_update"));
}

#[test]
fn diff_follows_fusions_that_changed_numbers_and_moved() {
    let folder = tempfile::tempdir().unwrap();
    let side = |name: &str, ops: [(i64, i32, i64); 2]| {
        let mut host = cpu();
        for step in 0..12 {
            host = host.event("train", 1000 * step, 900, &format!("step_num={step}"));
            for (start_ns, (id, _, time_ns)) in [1, 400].into_iter().zip(ops) {
                let op = format!("add.{id}");
                host = host.event(&op, 1000 * step + start_ns, time_ns, &of_op(&op, "7"));
            }
        }
        let instructions =
            ops.map(|(id, line, _)| instruction(id, "add", &at_line(line, "jit(f)/add")));
        let module = program(&computation(0, &instructions), "");
        write(
            &folder,
            &format!("{name}/host.xplane.pb"),
            capture(&[("jit_f(7)", &module)], [host]),
        )
    };
    let base = side("base", [(1, 10, 300), (2, 20, 50)]);
    let candidate = side("candidate", [(2, 13, 300), (1, 23, 50)]);
    let ran = steplake!["diff", "--format=json", base, candidate].exits(0);
    let changes: Vec<serde_json::Value> = serde_json::from_str(&ran.stdout).unwrap();
    let of_ops: Vec<_> = changes
        .iter()
        .filter(|row| row["op_type"] == "add")
        .collect();
    assert_eq!(of_ops.len(), 2, "{}", ran.stdout);
    assert!(
        of_ops
            .iter()
            .all(|row| row["base"].is_number() && row["base"] == row["candidate"]),
        "{}",
        ran.stdout
    );
}

/// Each of four devices gives 400 bytes, and so receives 1,200 from the others, in 100 ns.
#[test]
fn an_all_gathers_bus_bandwidth_is_what_a_device_receives() {
    let groups = "operand_ids: 0 replica_groups { replica_ids: [0, 1, 2, 3] }";
    let instructions = [
        instruction(0, "parameter", &floats("100")),
        instruction(1, "all-gather", &format!("{} {groups}", floats("400"))),
    ];
    let module = program(&computation(0, &instructions), "");
    let gpu = Plane::new("/device:GPU:0")
        .line(1, "Stream #1(Compute)", 0)
        .event(
            "ncclDevKernel_AllGather",
            0,
            100,
            &of_op("all-gather.1", "7"),
        );
    let session = session_on_bytes(capture(&[("jit_f(7)", &module)], [gpu]));
    assert_eq!(
        analyze(
            &session,
            "collectives",
            &[],
            "size_bytes bus_bytes_per_second"
        ),
        ["400 12000000000.0"]
    );
}
