//! Traces of TensorFlow 1, of JAX, and of unknown writers.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::ask;
use crate::support::{files, rows, sample, session};

#[test]
fn a_generic_trace_pairs_its_ends_and_may_lack_its_bracket() {
    let trace = r#"[
        {"ph": "B", "name": "outer", "pid": "app", "tid": 1, "ts": 10},
        {"ph": "B", "name": "other thread", "pid": "app", "tid": 2, "ts": 11},
        {"ph": "B", "name": "inner", "pid": "app", "tid": 1, "ts": 12.5},
        {"ph": "b", "name": "request", "cat": "net", "id": 4, "pid": "app", "tid": 1, "ts": 13},
        {"ph": "E", "pid": "app", "tid": 1, "ts": 15},
        {"ph": "C", "name": "queue", "pid": "app", "ts": 15, "args": {"length": 2}},
        {"ph": "E", "pid": "app", "tid": 1, "ts": 20, "args": {"rows": 8}},
        {"ph": "E", "pid": "app", "tid": 2, "ts": 21},
        {"ph": "e", "name": "request", "cat": "net", "id": 4, "pid": "app", "tid": 2, "ts": 30},"#;
    assert_eq!(
        ask(
            trace,
            "SELECT name, kind, duration_ns, self_ns FROM events ORDER BY start_ns"
        ),
        [
            "outer,compute,10000,7500",
            "other thread,compute,10000,10000",
            "inner,compute,2500,2500",
            "request,span,17000,17000"
        ]
    );
    let sql = "SELECT e.name, s.int64_value FROM events e JOIN event_stats s USING (event_id)";
    assert_eq!(ask(trace, sql), ["outer,8"]);
    assert_eq!(ask(trace, "SELECT status FROM sources"), ["ok"]);
}

#[test]
fn a_timeline_has_the_ops_of_the_step_that_it_was_drawn_from() {
    let sql = "SELECT name, op_type, kind, device FROM ops ORDER BY 1, 2";
    let [drawn, original] = ["timeline.json", "step_stats.pb"]
        .map(|name| rows(&session(sample("recorded/cnn").join(name)), sql));
    assert_eq!(drawn.len(), 74);
    assert_eq!(drawn, original);
}

#[test]
fn a_timeline_beside_its_step_is_passed_over_whatever_its_name() {
    let folder = TempDir::new().unwrap();
    let copy = |from: &str, to| files::write(&folder, to, fs::read(sample(from)).unwrap());
    copy("recorded/cnn/timeline.json", "step_7.json");
    let types = "SELECT message_type FROM profiles ORDER BY 1";
    assert_eq!(rows(&session(&folder), types), ["ChromeTrace"]);
    copy("recorded/cnn/step_stats.pb", "saved.pb");
    assert_eq!(rows(&session(&folder), types), ["StepStats"]);
}

#[test]
fn the_json_of_jax_has_the_gpu_times_of_its_xspace_and_counts_once_beside_it() {
    let folder = Path::new("tests/data/h200/jax/healthy");
    let sql = "SELECT step, name, count(*), sum(duration_ns) FROM ops \
               WHERE device = 'GPU:0' AND kind <> 'launch' GROUP BY 1, 2 ORDER BY 1, 2";
    let of_xspace = rows(&session(folder.join("host.xplane.pb")), sql);
    assert!(of_xspace.len() > 6);
    assert_eq!(
        rows(&session(folder.join("host.trace.json.gz")), sql),
        of_xspace
    );
    assert_eq!(rows(&session(folder), sql), of_xspace);
}
