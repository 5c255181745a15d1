//! `export --chrome-trace`.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use prost::Message;
use serde_json::Value;

use crate::steplake;
use crate::support::files::{encode, event_log, write};
use crate::support::xspace::{Plane, space};
use crate::support::{command, finish, sample};

/// The slices and counter values of a trace, with the names of their process and thread.
#[derive(Debug, PartialEq, PartialOrd)]
struct Event {
    process: String,
    thread: String,
    start_ns: i64,
    name: String,
    /// A slice's duration in nanoseconds, or a counter's bytes.
    size: i64,
}

fn parse(json: &[u8]) -> Vec<Event> {
    let trace: Value = serde_json::from_slice(json).unwrap();
    let entries = trace["traceEvents"].as_array().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let named = entries
        .iter()
        .filter(|it| it["ph"] == "M" && it["args"]["name"].is_string());
    let names: HashMap<_, _> = named
        .map(|it| ((&it["pid"], &it["tid"]), text(&it["args"]["name"])))
        .collect();
    // Through a double, as viewers read it.
    let nanoseconds = |value: &Value| (value.as_f64().unwrap() * 1000.0).round() as i64;
    let event = |it: &Value| Event {
        process: names[&(&it["pid"], &Value::Null)].clone(),
        thread: if it["ph"] == "C" {
            "counter".into()
        } else {
            names[&(&it["pid"], &it["tid"])].clone()
        },
        start_ns: nanoseconds(&it["ts"]),
        name: text(&it["name"]),
        size: it["args"]["bytes"]
            .as_i64()
            .unwrap_or_else(|| nanoseconds(&it["dur"])),
    };
    let mut events: Vec<_> = entries
        .iter()
        .filter(|it| it["ph"] != "M")
        .map(event)
        .collect();
    events.sort_by(|a, b| a.partial_cmp(b).unwrap());
    events
}

fn draw(source: impl AsRef<Path>, options: &[&str]) -> Vec<Event> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    finish(command(&[&"export", &"--chrome-trace", &path, &source.as_ref()]).args(options))
        .exits(0);
    parse(&std::fs::read(path).unwrap())
}

fn on<'a>(events: &'a [Event], thread: &str) -> Vec<(&'a str, i64, i64)> {
    events
        .iter()
        .filter(|it| it.thread == thread)
        .map(|it| (&it.name[..], it.start_ns, it.size))
        .collect()
}

#[test]
fn gpu_work_is_drawn_once_with_launches_on_lanes_and_memory_as_a_counter() {
    let events = draw(sample("made/gpu_streams.pbtxt"), &[]);
    let kernels = [
        ("net/conv", 100_000, 100_000),
        ("net/conv", 200_000, 400_000),
        ("net/side", 650_000, 200_000),
    ];
    assert_eq!(on(&events, "/device:GPU:0/stream:13"), kernels);
    assert_eq!(on(&events, "launches"), [("net/conv", 2_000, 38_000)]);
    assert_eq!(on(&events, "launches #2"), [("net/side", 21_000, 10_000)]);
    assert_eq!(on(&events, "steps"), [("step", 0, 850_000)]);
    let held = [(5, 1000), (10, 5000), (25, 7000), (38, 3000), (90, 2000)];
    assert_eq!(
        on(&events, "counter"),
        held.map(|(micros, bytes)| ("GPU_0_bfc traced", micros * 1000, bytes))
    );
    assert_eq!(events.len(), 3 + 2 + 1 + 5 + 1, "the last is the copy");
    assert_eq!(events[0].process, "made · /job:localhost/task:0 · GPU:0");
}

#[test]
fn nanoseconds_nesting_and_odd_names_survive() {
    let space = r#"hostnames: "h" planes { name: "/host:CPU"
        event_metadata { key: 1 value { id: 1 name: "outer \"\\\n" } } event_metadata { key: 2 value { id: 2 name: "inner" } }
        lines { id: 1 name: "main" timestamp_ns: 1700000000000000001
            events { metadata_id: 1 offset_ps: 0 duration_ps: 9000 }
            events { metadata_id: 2 offset_ps: 3000 duration_ps: 2000 }
            events { metadata_id: 2 offset_ps: 7000 duration_ps: 5000 }
            events { metadata_id: 2 num_occurrences: 4 duration_ps: 5000 } } }"#;
    let folder = tempfile::tempdir().unwrap();
    let (source, path) = (
        write(&folder, "h.xplane.pb", encode("profiler.XSpace", space)),
        folder.path().join("t.json"),
    );
    steplake!["export", "--chrome-trace", path, source]
        .exits(0)
        .says("left out 1 row with no start");
    let json = std::fs::read(path).unwrap();
    assert_eq!(
        on(&parse(&json), "main"),
        [("outer \"\\\n", 0, 9), ("inner", 3, 2)]
    );
    assert_eq!(on(&parse(&json), "main #2"), [("inner", 7, 5)]);
    assert!(
        String::from_utf8(json)
            .unwrap()
            .contains("\"1700000000000000001\"")
    );
}

#[test]
fn every_op_that_tensorflow_draws_is_there_and_none_overlaps_on_its_lane() {
    let theirs: Value =
        serde_json::from_slice(&std::fs::read(sample("recorded/cnn/timeline.json")).unwrap())
            .unwrap();
    let theirs = theirs["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["ph"] == "X");
    let mut expected: Vec<_> = theirs
        .map(|it| it["args"]["name"].as_str().unwrap())
        .collect();
    // The folder holds the same step in four encodings.
    let events = draw(sample("recorded/cnn"), &[]);
    let ops: Vec<_> = events
        .iter()
        .filter(|it| it.thread.starts_with("executor"))
        .collect();
    for pair in ops
        .windows(2)
        .filter(|pair| pair[0].thread == pair[1].thread)
    {
        assert!(
            pair[0].start_ns + pair[0].size <= pair[1].start_ns,
            "{pair:?}"
        );
    }
    let mut names: Vec<_> = ops.iter().map(|it| &it.name[..]).collect();
    names.sort_unstable();
    expected.sort_unstable();
    assert_eq!(names, expected);
}

#[test]
fn run_and_step_narrow_files_and_datasets_alike() {
    let (folder, options) = (
        tempfile::tempdir().unwrap(),
        ["--run", "wide", "--step", "3,5-6"],
    );
    let events = draw(sample("recorded/logs"), &options);
    assert_eq!(
        on(&events, "steps")
            .iter()
            .map(|it| it.0)
            .collect::<Vec<_>>(),
        ["step 3", "step 5", "step 6"]
    );
    assert!(
        events
            .iter()
            .all(|it| it.process.starts_with("wide ·") && it.start_ns >= 0)
    );
    assert_eq!(
        on(&events, "counter").iter().map(|it| it.2).max(),
        Some(28_716_072)
    );

    steplake![
        "export",
        "--parquet",
        folder.path(),
        sample("recorded/logs")
    ]
    .exits(0);
    assert_eq!(draw(&folder, &options), events);
    assert_eq!(
        on(&draw(sample("recorded/jax"), &["--step", "2"]), "steps").len(),
        1
    );
}

#[test]
fn steps_that_overlap_get_lanes_of_their_own() {
    let step = |start: i64| {
        let node = format!(r#"node_name: "a" all_start_micros: {start} op_end_rel_micros: 10"#);
        encode(
            "RunMetadata",
            &format!(
                r#"step_stats {{ dev_stats {{ device: "/cpu:0" node_stats {{ {node} }} }} }}"#
            ),
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let events = draw(
        write(
            &folder,
            "events.out.tfevents.1",
            event_log([150, 100, 105].map(step)),
        ),
        &[],
    );
    assert_eq!(
        on(&events, "executor"),
        [("a", 0, 10_000), ("a", 50_000, 10_000)]
    );
    assert_eq!(on(&events, "executor #2"), [("a", 5_000, 10_000)]);
}

#[test]
fn threads_of_one_name_stay_apart_and_steps_and_accelerators_come_first() {
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("train", 0, 100, "step_num=0");
    let host = host.line(2, "python", 0).event("unrelated", 10, 5, "");
    let gpu = |name| {
        Plane::new(name)
            .line(1, "Stream #1", 0)
            .event("gemm", 40, 10, "")
    };
    let folder = tempfile::tempdir().unwrap();
    let planes = space([host, gpu("/device:GPU:10"), gpu("/device:GPU:2")]);
    let (source, path) = (
        write(&folder, "run/h.xplane.pb", planes.encode_to_vec()),
        folder.path().join("t.json"),
    );
    steplake!["export", "--chrome-trace", path, source].exits(0);
    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let named = |name: &'static str| {
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(move |it| it["name"] == name)
    };
    assert_ne!(
        named("train").next().unwrap()["tid"],
        named("unrelated").next().unwrap()["tid"]
    );
    let mut processes: Vec<_> = named("process_name").collect();
    let rank_of = |pid: &Value| {
        named("process_sort_index").find(|it| it["pid"] == *pid)?["args"]["sort_index"].as_i64()
    };
    processes.sort_by_key(|process| rank_of(&process["pid"]).unwrap());
    let names: Vec<_> = processes
        .iter()
        .map(|it| it["args"]["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        ["steps", "GPU:2", "GPU:10", "CPU:0"].map(|part| format!("run · h · {part}"))
    );
}

#[test]
fn the_name_chooses_gzip() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut json) = (folder.path().join("trace.json.gz"), Vec::new());
    steplake!["export", "--chrome-trace", path, sample("recorded/jax")].exits(0);
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap())
        .read_to_end(&mut json)
        .unwrap();
    assert_eq!(parse(&json), draw(sample("recorded/jax"), &[]));
}

#[test]
fn a_request_that_draws_nothing_fails_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, logs) = (folder.path().join("trace.json"), sample("recorded/logs"));
    steplake!["export", "--chrome-trace", path, "--step", "99", logs]
        .exits(1)
        .says("from 0 to 11");
    steplake!["export", "--chrome-trace", path, "--run", "wid", logs]
        .exits(1)
        .says("Did you mean `wide`?");
    steplake!["export", "--chrome-trace", path, sample("recorded/config")]
        .exits(1)
        .says("nothing to draw");
    steplake!["export", "--chrome-trace", path, "--step", "5-3", logs].exits(2);
    steplake!["export", "--parquet", path, "--step", "5", logs].exits(2);
    assert!(!path.exists());
}
