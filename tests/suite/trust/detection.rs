//! What is not a profile is passed over in a folder, and explained when it is named.

use tempfile::tempdir;

use super::{EVENTS, Read, log, sample_bytes, step, step_text};
use crate::steplake;
use crate::support::files::{encode, event_log, record, write};
use crate::support::sample;

#[test]
fn what_cannot_be_read_gets_its_cause_and_a_way_out() {
    let binary = sample_bytes("recorded/cnn/run_metadata.pb");
    let as_latin1: String = binary.iter().map(|byte| char::from(*byte)).collect();
    let redirected = format!("\u{feff}{}", as_latin1.replace('\n', "\r\n"));
    let cases: [(Vec<u8>, &str, &str); 9] = [
        (
            [b"\x80\x04\x95\x40\0\0\0\0\0\0\0C\x30", &step(1)[..]].concat(),
            "pickle",
            "SerializeToString",
        ),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n".into(),
            "Git LFS",
            "git lfs pull",
        ),
        (Vec::new(), "empty", "capture fewer steps"),
        (
            String::from_utf8_lossy(&binary).into_owned().into(),
            "text tool",
            "binary mode",
        ),
        (
            String::from_utf8_lossy(&log(3)).into_owned().into(),
            "text tool",
            "binary mode",
        ),
        (
            redirected
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            "text tool",
            "PowerShell",
        ),
        (
            binary
                .split(|byte| *byte == b'\n')
                .collect::<Vec<_>>()
                .join(&b"\r\n"[..]),
            "line ends",
            "binary mode",
        ),
        (
            encode("GraphDef", "node { name: 'a' }"),
            "fits StepStats and HostComputeMetadata",
            "--input-type",
        ),
        (
            record(b"\x0a\x0c\x0a\x0a\x0a\x01a\x12\x05\x1a\x03\x0a\x01\x01"),
            "training examples",
            "log folder",
        ),
    ];
    let folder = tempdir().unwrap();
    for (bytes, cause, way_out) in cases {
        steplake!["list", write(&folder, "input", bytes)]
            .exits(1)
            .says("input: ")
            .says(cause)
            .says(way_out);
    }
    steplake!["list", folder.path().join("missing")]
        .exits(1)
        .says("Check the path");
}

#[test]
fn input_type_settles_bytes_that_fit_two_types() {
    let folder = tempdir().unwrap();
    let file = write(&folder, "graph", encode("GraphDef", "node { name: 'a' }"));
    let ran = steplake![
        "query",
        "--format=csv",
        "--input-type=graph-def",
        "SELECT node_name FROM graph_nodes",
        file
    ];
    assert_eq!(ran.exits(0).stdout, "node_name\na\n");
    steplake!["list", "--input-type=profile", file]
        .exits(2)
        .says("RunMetadata");
}

#[test]
fn a_sound_log_with_no_traced_steps_says_how_to_trace() {
    // PyTorch logs a device with no nodes, and Keras no bytes at all.
    let untraced = [
        encode(
            "RunMetadata",
            "step_stats { dev_stats { device: '/device:CPU:0' } }",
        ),
        Vec::new(),
    ];
    let folder = tempdir().unwrap();
    let graphs_only = sample("recorded/tf2_graph");
    for source in [
        write(&folder, "a", log(0)),
        write(&folder, "b", event_log(untraced)),
        graphs_only,
    ] {
        steplake!["export", "--parquet", folder.path().join("lake"), source]
            .exits(0)
            .says("warning")
            .says("FULL_TRACE");
    }
}

#[test]
fn unrelated_files_in_a_folder_are_passed_over_and_counted() {
    let debug_event =
        |content: &[u8]| record(&[b"\x09\0\0\0\x40\xfc\x54\xd9\x41", content].concat());
    let unrelated: Vec<Vec<u8>> = vec![
        "#pragma once\nnamespace grpc {\nnamespace experimental {\nclass Channel;\n}\n}\n".into(),
        "def f(x):\n    if node < 3 or versions[0]:\n        return cost[x]\n".into(),
        "bzip2 (1.0.8)\n  * Split the library <bzlib.h> out\n  * planes [1]\n".into(),
        "<pre>node <span>a.js</span></pre>".into(),
        "version: 3\nlr: 0.1\n".into(),
        "lr: 0.1\nallow_soft_placement: true\n".into(),
        "INFO:tensorflow:Using config: allow_soft_placement: true\ngpu_options {\n  allow_growth: true\n}\n".into(),
        "model_checkpoint_path: \"model.ckpt-1\"\n".into(),
        r#"{"version": 3, "versions": {"a": 1}, "library": {}}"#.into(),
        r#"{"errors": [], "warnings": ["old"], "experimental": {}}"#.into(),
        r#"[{"node": {"id": 1}, "next": 2}]"#.into(),
        r#"[{"ph": 7.2, "ts": 3, "name": "pond"}]"#.into(),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".into(),
        vec![0; 4096],
        Vec::new(),
        record(b"\tsome text"),
        // The debugger's metadata, source file, graph and execution.
        debug_event(b"\x1a\x0e\x12\x0cdebug.Event:"),
        debug_event(b"\x22\x0a\x0a\x04a.py\x12\x02vm"),
        debug_event(b"\x42\x08\x0a\x03abc\x12\x01f"),
        debug_event(b"\x4a\x07\x0a\x03Mul\x10\x01"),
    ];
    let folder = tempdir().unwrap();
    write(&folder, EVENTS, log(1));
    for (index, bytes) in unrelated.iter().enumerate() {
        write(&folder, &format!("train/other{index}"), bytes);
    }
    let read = Read::path(&folder);
    assert_eq!(
        read.rows("sources").len(),
        1,
        "{:?}",
        read.column("sources", "path")
    );
    assert_eq!(
        (read.outcome.files_passed_over, read.codes()),
        (unrelated.len() as u64, vec![])
    );
}

#[test]
fn a_profile_in_a_folder_is_found_even_if_damaged_or_behind_a_log() {
    let (folder, mut damaged_start) = (tempdir().unwrap(), log(1));
    damaged_start[0] ^= 1;
    write(&folder, "a", damaged_start);
    write(&folder, "b", format!("Epoch 1/1\n{}", step_text(1)));
    write(&folder, "c", &step(2).repeat(2)[..step(2).len() + 9]);
    write(&folder, "d", "allow_soft_placement: true\n");
    for name in ["e.xplane.pb", "f.tfevents.1", "run_metadata.pbtxt"] {
        write(
            &folder,
            name,
            "version https://git-lfs.github.com/spec/v1\n",
        );
    }
    let read = Read::path(&folder);
    assert_eq!(
        read.column("node_stats", "node_name"),
        ["op0", "op1", "op2"]
    );
    assert_eq!(
        read.column("sources", "status"),
        [
            "damaged",
            "ok",
            "partial",
            "ok",
            "unreadable",
            "unreadable",
            "unreadable"
        ]
    );
}
