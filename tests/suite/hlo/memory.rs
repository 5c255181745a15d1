//! The sizes of a program, and who holds its peak.

use super::{analyze, at_line, computation, instruction, program, select};
use crate::support::{rows, sample, session, session_on_bytes};

/// Buffer `id` is defined by instruction `id`.
pub(super) fn buffers(sizes: &[i64]) -> String {
    let buffer = |(id, size)| {
        format!("logical_buffers {{ id: {id} size: {size} defined_at {{ instruction_id: {id} }} }}")
    };
    (0..).zip(sizes).map(buffer).collect()
}

pub(super) fn allocation(size: i64, flags: &str, buffer_ids: &[i64]) -> String {
    let assigned: String = buffer_ids
        .iter()
        .map(|id| format!("assigned {{ logical_buffer_id: {id} }}"))
        .collect();
    format!("buffer_allocations {{ size: {size} {flags} {assigned} }}")
}

/// `+1` allocates buffer 1, `-1` frees it, and `2=1` lets 2 share with it.
pub(super) fn trace(events: &str) -> String {
    let event = |word: &str| match (word.split_once('='), word.split_at(1)) {
        (Some((id, other)), _) => format!(
            "events {{ kind: SHARE_WITH buffer_id: {id} share_with_canonical_id: {other} }}"
        ),
        (None, ("+", id)) => format!("events {{ kind: ALLOC buffer_id: {id} }}"),
        (None, (_, id)) => format!("events {{ kind: FREE buffer_id: {id} }}"),
    };
    format!(
        "heap_simulator_traces {{ {} }}",
        events.split(' ').map(event).collect::<String>()
    )
}

pub(super) fn scalars(count: i64) -> String {
    computation(
        0,
        &(0..count)
            .map(|id| instruction(id, "add", ""))
            .collect::<Vec<_>>(),
    )
}

fn at_peak(sizes: &[i64], events: &str) -> String {
    let ids: Vec<i64> = (0..sizes.len() as i64).collect();
    let assignment = buffers(sizes) + &allocation(999, "", &ids) + &trace(events);
    select(
        program(&scalars(ids.len() as i64), &assignment),
        "SELECT at_peak_bytes FROM hlo_buffers",
    )
    .join(" ")
}

#[test]
fn the_holders_are_those_at_the_first_highest_point() {
    assert_eq!(at_peak(&[10, 20, 30], "+0 +1 -0 -1 +2 -2"), "10 20 0");
    // Memory stays in use until its last sharer leaves, through any chain.
    assert_eq!(
        at_peak(&[10, 10, 10, 5], "+0 1=0 2=1 -0 -1 +3 -2 -3"),
        "10 0 0 5"
    );
    // A sharer that brings it back into use is its holder.
    assert_eq!(at_peak(&[10, 10, 5], "+0 -0 1=0 +2 -1 -2"), "0 10 5");
}

#[test]
fn sizes_are_of_the_main_memory_and_count_a_donated_argument_once() {
    let assignment = [
        buffers(&[100, 100, 40, 8, 7, 1000, 16]),
        allocation(
            100,
            "is_entry_computation_parameter: true maybe_live_out: true",
            &[0, 1],
        ),
        allocation(40, "maybe_live_out: true", &[2]),
        allocation(8, "is_constant: true", &[3]),
        allocation(7, "is_thread_local: true", &[4]),
        allocation(1000, "color: 5", &[5]),
        allocation(64, "", &[6]),
        trace("+5 -5"),
        trace("+6 -6"),
    ];
    let bytes = program(&scalars(7), &assignment.concat());
    let sql = "SELECT argument_bytes, output_bytes, alias_bytes, temp_bytes, total_bytes, peak_bytes FROM hlo_modules";
    assert_eq!(select(bytes.clone(), sql), ["100,140,100,64,212,164"]);
    assert_eq!(
        select(bytes, "SELECT role, at_peak_bytes FROM hlo_buffers"),
        [
            "parameter,100",
            "parameter,0",
            "output,40",
            "constant,8",
            "thread_local,0",
            "temporary,1000",
            "temporary,16"
        ]
    );
}

#[test]
fn program_memory_sums_by_line_and_by_argument_with_the_padding() {
    let tiled = "shape { element_type: F32 dimensions: 3 layout { minor_to_major: 0 tiles { dimensions: 128 } } }";
    let module = computation(
        0,
        &[
            instruction(0, "parameter", "metadata { op_name: 'state.a[0]' }"),
            instruction(1, "parameter", "metadata { op_name: 'state[1]' }"),
            instruction(2, "add", &at_line(7, "jit(f)/add")),
            instruction(3, "tanh", &format!("{tiled} {}", at_line(7, "jit(f)/tanh"))),
        ],
    );
    let argument = |id| allocation(4, "is_entry_computation_parameter: true", &[id]);
    let assignment = [
        buffers(&[4, 4, 4, 512]),
        argument(0),
        argument(1),
        allocation(600, "", &[2, 3]),
        trace("+2 +3 -2 -3"),
    ];
    let session = session_on_bytes(program(&module, &assignment.concat()));
    let columns = "source_line argument held_bytes padding_bytes buffer_count largest_name share_percent total_bytes";
    assert_eq!(
        analyze(&session, "program_memory", &[], columns),
        [
            "7 NULL 516 500 2 tanh.3 98.47 608",
            "NULL state 8 0 2 parameter.0 1.53 608"
        ]
    );
}

/// The large temporary is 2048 by 2048 floats.
#[test]
fn a_recorded_program_has_the_sizes_that_jax_gave() {
    let text = std::fs::read(sample("recorded/jax_train/memory_analysis.json")).unwrap();
    let by_jax: serde_json::Value = serde_json::from_slice(&text).unwrap();
    let session = session(sample("recorded/jax_train"));
    for size in ["argument", "output", "alias", "temp"] {
        let expected = by_jax[format!("{size}_size_in_bytes")].to_string();
        assert_eq!(
            rows(&session, &format!("SELECT {size}_bytes FROM hlo_modules")),
            [expected]
        );
    }
    assert_eq!(
        analyze(
            &session,
            "program_memory",
            &[("top", "1")],
            "source_line held_bytes largest_shape has_run"
        ),
        ["46 16777216 f32[2048,2048]{1,0} true"]
    );
}
