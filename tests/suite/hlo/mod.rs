//! HLO: its tables, what ops take from it, its analyses, and its files as people have them.

mod damage;
mod files;
mod instructions;
mod memory;
mod ops;

use prost::Message;
use steplake::Session;

use crate::support::files::encode;
use crate::support::xspace::{Plane, space};
use crate::support::{rows, session_on_bytes};

/// The text of an array of 4-byte floats.
fn floats(dimensions: &str) -> String {
    format!("shape {{ element_type: F32 dimensions: [{dimensions}] }}")
}

/// The text of an instruction, whose name is `opcode.id`. It is a scalar unless `more` has a shape.
fn instruction(id: i64, opcode: &str, more: &str) -> String {
    let shape = if more.contains("shape {") {
        String::new()
    } else {
        floats("")
    };
    format!("instructions {{ id: {id} name: '{opcode}.{id}' opcode: '{opcode}' {shape} {more} }}")
}

fn computation(id: i64, instructions: &[String]) -> String {
    format!(
        "computations {{ id: {id} name: 'c{id}' {} }}",
        instructions.join(" ")
    )
}

/// An HloProto called `jit_f`, from the text of its module's fields and of its buffer assignment.
fn program(module: &str, assignment: &str) -> Vec<u8> {
    let text =
        format!("hlo_module {{ name: 'jit_f' {module} }} buffer_assignment {{ {assignment} }}");
    encode("xla.HloProto", &text)
}

/// Frames from 1 up, each a file, a line and the id of its parent.
fn frames(frames: &[(&str, i32, i32)]) -> String {
    let mut text = String::new();
    for (id, (file, line, parent_id)) in (1..).zip(frames) {
        text += &format!(
            "file_names: '{file}' function_names: 'f{id}' \
             file_locations {{ file_name_id: {id} function_name_id: {id} line: {line} }} \
             stack_frames {{ file_location_id: {id} parent_frame_id: {parent_id} }} "
        );
    }
    format!("stack_frame_index {{ {text} }}")
}

fn at_line(line: i32, op_name: &str) -> String {
    format!("metadata {{ source_file: 'src/train.py' source_line: {line} op_name: '{op_name}' }}")
}

/// An XSpace with these planes, and with each program under a name such as `jit_f(7)`.
fn capture(programs: &[(&str, &[u8])], planes: impl IntoIterator<Item = Plane>) -> Vec<u8> {
    let mut metadata = Plane::new("/host:metadata");
    for (name, bytes) in programs {
        metadata = metadata.describe_with_bytes(name, "Hlo Proto", bytes);
    }
    space(planes.into_iter().chain([metadata])).encode_to_vec()
}

#[track_caller]
fn select(bytes: Vec<u8>, sql: &str) -> Vec<String> {
    rows(&session_on_bytes(bytes), sql)
}

/// Some columns of an analysis.
#[track_caller]
fn analyze(session: &Session, name: &str, values: &[(&str, &str)], columns: &str) -> Vec<String> {
    let statement = steplake::analysis::find(name)
        .unwrap()
        .bind(values)
        .unwrap();
    let answer = statement.run(session, &steplake::Control::new()).unwrap();
    let rows = answer.flat_map(|batch| crate::support::named_cells(&batch.unwrap(), &[]));
    rows.map(|row| {
        columns
            .split(' ')
            .map(|column| &row[column][..])
            .collect::<Vec<_>>()
            .join(" ")
    })
    .collect()
}
