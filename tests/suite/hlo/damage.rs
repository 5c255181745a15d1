//! Modules that are damaged, or that cannot be true.

use super::memory::{allocation, buffers, scalars, trace};
use super::ops::{of_op, three_ops};
use super::{analyze, capture, computation, floats, frames, instruction, program, select};
use crate::support::xspace::Plane;
use crate::support::{rows, session_on_bytes};

fn with_one_module_cut_off() -> Vec<u8> {
    let host = Plane::new("/host:CPU")
        .line(1, "tf_XLAEigen/1", 0)
        .event("dot.1", 0, 10, &of_op("dot.1", "7"))
        .event("dot.1", 20, 10, &of_op("dot.1", "8"));
    let whole = three_ops(10);
    capture(
        &[
            ("jit_f(7)", &whole[..whole.len() - 30]),
            ("jit_f(8)", &whole),
        ],
        [host],
    )
}

#[test]
fn a_damaged_module_loses_only_itself() {
    let of = |sql| select(with_one_module_cut_off(), sql);
    assert_eq!(
        of("SELECT program_id, source_line FROM ops ORDER BY 1"),
        ["7,NULL", "8,10"]
    );
    assert_eq!(
        of("SELECT DISTINCT program_id FROM hlo_instructions"),
        ["8"]
    );
    assert_eq!(of("SELECT is_partial FROM profiles"), ["false"]);
    assert_eq!(of("SELECT status FROM sources"), ["damaged"]);
    assert_eq!(
        of("SELECT code, byte_offset > 0 FROM diagnostics"),
        ["damaged_hlo,true"]
    );
    assert!(
        of("SELECT message FROM diagnostics")[0].starts_with("the HLO module jit_f(7) is damaged")
    );
}

/// The damage shows whether the module was parsed.
#[test]
fn a_query_that_needs_no_hlo_does_not_parse_it() {
    let session = session_on_bytes(with_one_module_cut_off());
    assert_eq!(
        rows(&session, "SELECT name, program_id, self_ns FROM ops").len(),
        2
    );
    assert_eq!(analyze(&session, "op_types", &[], "total_ns"), ["20"]);
    assert_eq!(
        analyze(&session, "step_breakdown", &[], "compute_ns"),
        ["20"]
    );
    assert!(!session.outcome().is_damaged());
    rows(&session, "SELECT phase FROM ops");
    assert!(session.outcome().is_damaged());
}

#[track_caller]
fn assert_flaw(bytes: Vec<u8>, flaw: &str, sql: &str, expected: &[&str]) {
    let session = session_on_bytes(bytes);
    assert_eq!(rows(&session, sql), expected);
    let problems = rows(&session, "SELECT code, message FROM diagnostics");
    assert!(
        matches!(&problems[..], [only] if only.starts_with("inconsistent_hlo") && only.contains(flaw)),
        "{problems:?}"
    );
}

#[test]
fn circles_end() {
    let library = "site-packages/a.py";
    let module = computation(
        0,
        &[instruction(0, "add", "metadata { stack_frame_id: 1 }")],
    ) + &frames(&[(library, 5, 2), (library, 6, 1)]);
    assert_flaw(
        program(&module, ""),
        "frames",
        "SELECT user_line FROM hlo_instructions",
        &["5"],
    );

    let fusion = |id: i64| {
        computation(
            id,
            &[instruction(
                id,
                "fusion",
                &format!("called_computation_ids: {}", 1 - id),
            )],
        )
    };
    let sql = "SELECT flops, source_line FROM hlo_instructions";
    assert_flaw(
        program(&(fusion(0) + &fusion(1)), ""),
        "computations",
        sql,
        &["NULL,NULL"; 2],
    );
}

#[test]
fn ids_that_point_nowhere_give_null() {
    for more in ["operand_ids: 9", "metadata { stack_frame_id: -4 }"] {
        let module = computation(
            0,
            &[instruction(
                0,
                "dot",
                &format!("{more} dot_dimension_numbers {{ lhs_contracting_dimensions: 0 }}"),
            )],
        );
        assert_flaw(
            program(&module, ""),
            "nowhere",
            "SELECT flops, source_file FROM hlo_instructions",
            &["NULL,NULL"],
        );
    }
    let sql = "SELECT total_bytes, peak_bytes FROM hlo_modules";
    for (events, flaw) in [
        ("+0 +9", "nowhere"),
        ("+9", "nowhere"),
        ("+0 0=9", "nowhere"),
        ("+0 -0 -0", "freed"),
    ] {
        let assignment = buffers(&[4]) + &allocation(4, "", &[0]) + &trace(events);
        assert_flaw(program(&scalars(1), &assignment), flaw, sql, &["4,NULL"]);
    }
}

#[test]
fn sizes_that_overflow_give_null() {
    for dimensions in ["4611686018427387904, 4", "-3"] {
        let module = computation(0, &[instruction(0, "add", &floats(dimensions))]);
        assert_flaw(
            program(&module, ""),
            "too large",
            "SELECT output_bytes, padded_bytes FROM hlo_instructions",
            &["NULL,NULL"],
        );
    }
    let huge = |id| allocation(i64::MAX, "is_constant: true", &[id]);
    let assignment = buffers(&[4, 4]) + &huge(0) + &huge(1);
    assert_flaw(
        program(&scalars(2), &assignment),
        "too large",
        "SELECT total_bytes, peak_bytes FROM hlo_modules",
        &["NULL,NULL"],
    );
}

#[test]
fn a_vast_convolution_is_not_counted() {
    let shape = floats("1, 1, 1000000000000");
    let convolution = format!(
        "{shape} operand_ids: 0 window {{ dimensions {{ size: 1000000000000 }} }} convolution_dimension_numbers {{ \
         input_feature_dimension: 1 output_feature_dimension: 1 input_spatial_dimensions: 2 output_spatial_dimensions: 2 }}"
    );
    let module = computation(
        0,
        &[
            instruction(0, "parameter", &shape),
            instruction(1, "convolution", &convolution),
        ],
    );
    assert_flaw(
        program(&module, ""),
        "far larger",
        "SELECT count(flops) FROM hlo_instructions",
        &["0"],
    );
}

#[test]
fn long_chains_of_fusions_and_frames_overflow_no_stack() {
    const DEPTH: i32 = 20_000;
    let fusion = |id: i64| {
        computation(
            id,
            &[instruction(
                id,
                "fusion",
                &format!("called_computation_ids: {}", id + 1),
            )],
        )
    };
    let mut stack: Vec<_> = (2..=DEPTH)
        .map(|parent_id| ("site-packages/a.py", 1, parent_id))
        .collect();
    stack.push(("main.py", 7, 0));
    let innermost = computation(
        DEPTH.into(),
        &[instruction(
            DEPTH.into(),
            "add",
            "metadata { stack_frame_id: 1 }",
        )],
    );
    let module = (0..DEPTH.into()).map(fusion).collect::<String>() + &innermost + &frames(&stack);
    let sql = "SELECT user_line, count(*) FROM hlo_instructions GROUP BY 1";
    assert_eq!(select(program(&module, ""), sql), ["7,20001"]);
}
