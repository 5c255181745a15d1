//! Traces from an NVIDIA H200, against what PyTorch said of them.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{cells, rows, sample, session};

/// The figures of `key_averages()` for each `aten::` op: count, self CPU time, self GPU time, FLOPs.
fn key_averages() -> BTreeMap<String, [i64; 4]> {
    let text = fs::read_to_string(sample("recorded/torch_gpu/key_averages.tsv")).unwrap();
    let lines = text.lines().filter(|line| line.starts_with("aten::"));
    let parse = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let figures = [1, 2, 3, 4].map(|column| cells[column].parse().unwrap());
        (cells[0].to_owned(), figures)
    };
    lines.map(parse).collect()
}

fn by_name(sql: &str) -> BTreeMap<String, i64> {
    let found = cells(&session(sample("recorded/torch_gpu")), sql);
    let pair = |row: Vec<String>| (row[0].clone(), row[1].parse().unwrap());
    found.into_iter().map(pair).collect()
}

#[test]
fn every_op_has_the_gpu_time_that_pytorch_gives_it() {
    let expected: BTreeMap<_, _> = (key_averages().into_iter())
        .filter(|(_, [_, _, gpu_ns, _])| *gpu_ns > 0)
        .map(|(name, [_, _, gpu_ns, _])| (name, gpu_ns))
        .collect();
    assert!(expected.len() > 10);
    let sql = "SELECT name, sum(duration_ns) FROM ops WHERE device = 'GPU:0' AND kind <> 'launch' GROUP BY 1";
    assert_eq!(by_name(sql), expected);
}

#[test]
fn every_op_has_the_host_time_that_pytorch_gives_it_once_its_calls_are_taken_off() {
    let sql = "SELECT o.name, sum(o.self_ns - coalesce(c.call_ns, 0)) FROM events o
        LEFT JOIN (SELECT parent_event_id, sum(duration_ns) AS call_ns FROM events
          WHERE category IN ('cuda_runtime', 'cuda_driver') GROUP BY 1) c ON c.parent_event_id = o.event_id
        WHERE o.category = 'cpu_op' AND o.name LIKE 'aten::%' GROUP BY 1";
    let expected = key_averages().into_iter();
    let expected: BTreeMap<_, _> = expected
        .map(|(name, [_, cpu_ns, ..])| (name, cpu_ns))
        .collect();
    assert_eq!(by_name(sql), expected);
}

#[test]
fn matrix_products_have_the_flops_that_pytorch_gives_them() {
    let ours = by_name("SELECT name, sum(flops) FROM ops WHERE flops > 0 GROUP BY 1");
    let theirs = key_averages();
    for name in ["aten::mm", "aten::bmm"] {
        assert_eq!(ours[name], theirs[name][3], "{name}");
    }
}

#[test]
fn the_kernels_of_a_cuda_graph_go_by_their_own_names_in_the_step_of_the_replay() {
    let sql = "SELECT count(DISTINCT step), count(*) / count(DISTINCT step) FROM ops \
               WHERE device = 'GPU:0' AND step IS NOT NULL AND name LIKE '%elementwise_kernel%'";
    // The job's graph adds and takes the sine 50 times.
    let session = session("tests/data/h200/torch/cuda_graph");
    assert_eq!(rows(&session, sql), ["6,100"]);
}
