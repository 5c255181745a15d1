//! `analyze` and `summary`, on profiles small enough to work out on paper and on recorded ones.

mod causes;
mod command;
mod findings;
mod gpu;
mod memory;
mod ops;
mod summary;
mod time;
mod views;
mod wall;

use std::path::Path;

use prost::Message;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::xspace::{Plane, space};
use crate::support::{command as steplake_command, files, finish};

/// The JSON rows of `analyze`. `call` is the name, and then any `KEY=VALUE`.
#[track_caller]
fn analyze_json(call: &str, source: &Path) -> Vec<Value> {
    let mut words = call.split(' ');
    let mut command = steplake_command(&[
        &"analyze",
        &words.next().unwrap(),
        &source,
        &"--format=json",
    ]);
    command.args(words.map(|pair| format!("--param={pair}")));
    serde_json::from_str(&finish(&mut command).exits(0).stdout).unwrap()
}

/// Each row as the values of `columns`, separated by spaces.
#[track_caller]
fn analyze(call: &str, source: impl AsRef<Path>, columns: &str) -> Vec<String> {
    let cell = |row: &Value, column: &str| match row
        .get(column)
        .unwrap_or_else(|| panic!("no {column} in {row}"))
    {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let line = |row| {
        columns
            .split(' ')
            .map(|column| cell(row, column))
            .collect::<Vec<_>>()
            .join(" ")
    };
    analyze_json(call, source.as_ref())
        .iter()
        .map(line)
        .collect()
}

/// A folder with one file.
fn folder_with(name: &str, content: impl AsRef<[u8]>) -> TempDir {
    let folder = TempDir::new().unwrap();
    files::write(&folder, name, content);
    folder
}

fn xspace(planes: impl IntoIterator<Item = Plane>) -> TempDir {
    folder_with("host.xplane.pb", space(planes).encode_to_vec())
}

/// The text of an executor row. Times are in µs, after an arbitrary origin.
fn node(name: &str, op_type: &str, start: i64, duration: i64, more: &str) -> String {
    format!(
        "node_stats {{ node_name: '{name}' timeline_label: '{name} = {op_type}()' all_start_micros: {} \
         op_end_rel_micros: {duration} all_end_rel_micros: {duration} {more} }}",
        ORIGIN_MICROS + start
    )
}

const ORIGIN_MICROS: i64 = 1_600_000_000_000_000;

fn cpu(index: u8, nodes: &[String]) -> String {
    format!(
        "dev_stats {{ device: '/job:localhost/replica:0/task:0/device:CPU:{index}' {} }}",
        nodes.join(" ")
    )
}

/// Four steps, in which `a/x/mm` takes 100, 10, 20 and 60 µs, and then `a/y/add` 4 and `b/mm` 6.
/// `a/y/add` is queued for 3 µs.
fn four_steps() -> TempDir {
    let step = |(duration, start): (i64, i64)| {
        let queued = format!("scheduled_micros: {}", ORIGIN_MICROS + start + duration - 3);
        let nodes = [
            node("a/x/mm", "MatMul", start, duration, ""),
            node("a/y/add", "Add", start + duration, 4, &queued),
            node("b/mm", "MatMul", start + duration + 4, 6, ""),
        ];
        files::encode(
            "RunMetadata",
            &format!("step_stats {{ {} }}", cpu(0, &nodes)),
        )
    };
    folder_with(
        "events.out.tfevents.1",
        files::event_log([(100, 0), (10, 1000), (20, 2000), (60, 3000)].map(step)),
    )
}

/// Steps of 100 ns at 0, 100 and 200. In the last two, counting from the step's start:
/// the host waits for input in 0..40, and a background stage runs in 0..70;
/// TPU:0 has a loop in 10..90 around a fusion in 10..30, an all-reduce in 30..60 and a copy in 60..70;
/// TPU:1 computes in 10..50 in step 1, and in 10..95 in step 2.
fn tpu_steps() -> TempDir {
    let mut host = Plane::new("/host:CPU").line(1, "python", 0);
    for step in 0..3 {
        host = host.event("train", step * 100, 100, &format!("step_num={step};_r=1"));
        host = host
            .event("next:IteratorGetNext", step * 100, 40, "")
            .event("Iterator::Prefetch", step * 100 + 5, 30, "");
    }
    host = host.line(2, "tf_data_iterator_resource", 0);
    let mut first = Plane::new("/device:TPU:0")
        .with_stats("peak_teraflops_per_second=2.0;peak_hbm_bw_gigabytes_per_second=100.0")
        .describe("fusion.1", "fusion.1", "flops=4000;bytes_accessed=1000")
        .line(1, "XLA Ops", 0);
    for (start, index) in [(100, 0), (200, 1)] {
        host = host.event(
            &format!("Iterator::Prefetch::Repeat[{index}]::Map"),
            start,
            70,
            "",
        );
        first = first
            .event("while.1", start + 10, 80, "")
            .event("fusion.1", start + 10, 20, "");
        first = first.event("all-reduce.1", start + 30, 30, "").event(
            "copy-done.1",
            start + 60,
            10,
            "",
        );
    }
    let second = Plane::new("/device:TPU:1")
        .line(1, "XLA Ops", 0)
        .event("dot.1", 110, 40, "")
        .event("dot.1", 210, 85, "");
    xspace([host, first, second])
}
