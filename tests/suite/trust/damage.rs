//! Damage loses only what is damaged, and says so.

use prost::Message;
use tempfile::tempdir;

use super::{EVENTS, Read, gzip, log, replace, step, step_text};
use crate::steplake;
use crate::support::files::{encode, write};
use crate::support::xspace::{Plane, space};
use crate::support::{rows, session};

fn flipped(mut bytes: Vec<u8>, at: usize) -> Vec<u8> {
    bytes[at] ^= 0x10;
    bytes
}

#[test]
fn a_cut_off_log_gives_its_earlier_steps_and_later_all_of_them_once() {
    let folder = tempdir().unwrap();
    let (logs, lake, whole) = (
        folder.path().join("logs"),
        folder.path().join("lake"),
        log(3),
    );
    let stages = [
        (0, "", "ok"),
        (5, "", "truncated"),
        (log(2).len() + 20, "0 1", "truncated"),
        (whole.len(), "0 1 2", "ok"),
    ];
    for (length, steps, status) in stages {
        write(&logs, EVENTS, &whole[..length]);
        let ran = steplake!["export", "--parquet", lake, logs].exits(0);
        assert_eq!(
            ran.stderr.contains("the last record is cut off"),
            status == "truncated",
            "{ran:?}"
        );
        assert_eq!(Read::path(&lake).column("steps", "step").join(" "), steps);
        assert_eq!(
            rows(&session(&lake), "SELECT status FROM sources"),
            [status]
        );
    }
}

#[test]
fn a_bad_payload_or_length_loses_one_record_and_exits_3() {
    let offset = log(1).len();
    for (at, code) in [
        (offset + 30, "bad_checksum"),
        (offset, "bad_length"),
        (offset + 9, "bad_length"),
    ] {
        let folder = tempdir().unwrap();
        let (file, lake) = (
            write(&folder, EVENTS, flipped(log(3), at)),
            folder.path().join("lake"),
        );
        steplake!["export", "--parquet", lake, file]
            .exits(3)
            .says(&format!("byte {offset}:"));
        steplake!["export", "--parquet", lake, file]
            .exits(3)
            .says("still damaged");
        let stored = session(&lake);
        assert_eq!(
            rows(&stored, "SELECT step FROM steps ORDER BY 1"),
            ["0", "2"]
        );
        assert_eq!(
            rows(&stored, "SELECT code, byte_offset FROM diagnostics"),
            [format!("{code},{offset}")]
        );
    }
}

#[test]
fn reading_resumes_after_a_torn_record_or_a_hole() {
    let (whole, start, end) = (log(4), log(1).len(), log(2).len());
    let torn = [&whole[..start + 30], &whole[end..]].concat();
    let hole = [&whole[..start], &[0; 700_000], &whole[end..]].concat();
    for bytes in [gzip(&torn), gzip(&hole), torn, hole] {
        let read = Read::bytes(bytes);
        assert_eq!(read.column("steps", "step"), ["0", "2", "3"]);
        assert!(
            read.outcome.is_damaged()
                && read.outcome.diagnostics[0].byte_offset == Some(start as u64)
        );
    }
}

#[test]
fn a_cut_off_message_yields_what_is_whole_and_is_marked_partial() {
    let nodes = "node_stats { node_name: 'a' all_start_micros: 1 } node_stats { node_name: 'b' all_start_micros: 123 }";
    let text = format!("step_stats {{ dev_stats {{ device: '/cpu:0' {nodes} }} }}");
    let json = r#"{"stepStats": {"devStats": [{"device": "/cpu:0", "nodeStats": [{"nodeName": "a"}, {"allStartMicros": 12"#;
    let plane = |name, event| Plane::new(name).line(1, "thread", 0).event(event, 1, 2, "");
    let (binary, xspace) = (
        encode("RunMetadata", &text),
        space([plane("/host:CPU", "a"), plane("/host:2", "b")]),
    );
    let first_plane_bytes = space([plane("/host:CPU", "a")]).encoded_len();
    let cases = [
        (
            binary[..binary.len() - 1].to_vec(),
            "node_stats",
            "node_name",
        ),
        (text[..text.len() - 7].into(), "node_stats", "node_name"),
        (json.into(), "node_stats", "node_name"),
        (
            xspace.encode_to_vec()[..first_plane_bytes + 14].to_vec(),
            "events",
            "name",
        ),
    ];
    for (bytes, table, column) in cases {
        let read = Read::bytes(bytes);
        assert_eq!(read.column(table, column), ["a"], "{:?}", read.outcome);
        assert_eq!(
            (
                read.column("sources", "status"),
                read.column("profiles", "is_partial")
            ),
            (vec!["partial"], vec!["true"])
        );
        assert!(read.outcome.is_damaged());
    }
}

#[test]
fn a_value_that_is_cut_or_wrong_never_becomes_another_value() {
    let line = |time| {
        format!(
            "planes {{ name: '/host:CPU' lines {{ id: 1 events {{ offset_ps: 5 }} timestamp_ns: {time}"
        )
    };
    for text in [
        line("12x3 } }"),
        line("9223372036854775808 } }"),
        line("123"),
    ] {
        let read = Read::bytes(text);
        assert!(
            read.outcome.is_damaged() && read.rows("events").is_empty(),
            "{:?}",
            read.rows("events")
        );
    }
    for config in [
        "allow_soft_placement: true\ngpu_options { allow_gro",
        "allow_soft_placement: true\nplacement_period: x",
    ] {
        let read = Read::bytes(config);
        assert!(
            read.rows("session_configs").is_empty() && read.codes() == ["unreadable"],
            "{:?}",
            read.outcome
        );
    }
    let read = Read::bytes(step_text(1).replace(": 25", ": 2.5") + &step_text(2));
    assert_eq!(read.column("node_stats", "node_name"), ["op2"]);
    assert!(
        read.outcome.diagnostics[0]
            .message
            .contains("`2.5` is no value for NodeExecStats.all_end_rel_micros")
    );
}

#[test]
fn a_failed_gzip_checksum_gives_no_unchecked_row() {
    let mut stored = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut stored, &step(1)).unwrap();
    let read = Read::bytes(replace(&stored.finish().unwrap(), b"op1", b"op7"));
    assert!(read.rows("node_stats").is_empty() && read.outcome.is_damaged());
}

#[test]
fn one_bad_file_stops_no_other_unless_strict() {
    let folder = tempdir().unwrap();
    let good = write(&folder, "good/step.pb", step(7));
    let bad = [
        (log(2)[..log(2).len() - 1].to_vec(), 0),
        (flipped(log(2), log(1).len()), 3),
        (flipped(log(2), log(1).len() + 30), 3),
        (step(1).repeat(2)[..step(1).len() + 9].to_vec(), 3),
        (b"no profile".into(), 3),
    ];
    for (index, (bytes, code)) in bad.into_iter().enumerate() {
        let (bad, lake) = (
            write(&folder, "bad/input", bytes),
            folder.path().join(index.to_string()),
        );
        steplake!["export", "--strict", "--parquet", lake, bad, good]
            .exits(1)
            .says("strict");
        steplake!["export", "--parquet", lake, bad, good].exits(code);
        assert!(
            Read::path(&lake)
                .column("node_stats", "node_name")
                .contains(&"op7")
        );
        steplake!["export", "--strict", "--parquet", lake, bad, good]
            .exits(1)
            .says("strict");
        steplake!["query", "--strict", "SELECT count(*) FROM steps", bad, good]
            .exits(1)
            .says("strict");
    }
}

#[test]
fn extreme_times_sizes_and_shapes_are_null_and_never_wrapped() {
    let max = i64::MAX;
    let node =
        format!("all_start_micros: {max} op_end_rel_micros: {max} all_end_rel_micros: {max}");
    let memory = format!(
        "memory {{ allocation_records {{ alloc_micros: {max} alloc_bytes: {} }} }}",
        i64::MIN
    );
    let read = Read::bytes(format!(
        "dev_stats {{ device: '/cpu:0' node_stats {{ {node} {memory} }} }}"
    ));
    assert_eq!(
        read.column("node_stats", "all_start_micros"),
        [max.to_string()]
    );
    for (table, column) in [
        ("node_stats", "start_ns"),
        ("node_stats", "duration_ns"),
        ("allocations", "time_ns"),
    ] {
        assert_eq!(read.column(table, column), ["NULL"], "{column}");
    }
    assert_eq!(read.codes(), ["out_of_range"]);

    let tensor = |size: i64| {
        format!(
            "metadata {{ type: DT_FLOAT shape {{ dim {{ size: {size} }} dim {{ size: {size} }} }} }}"
        )
    };
    let tensors = [1 << 30, 1 << 31, 1 << 32, -1].map(tensor).concat();
    let read = Read::bytes(format!("device_to_host {{ key: 'k' {tensors} }}"));
    assert_eq!(
        read.column("host_transfers", "size_bytes"),
        ["4611686018427387904", "NULL", "NULL", "NULL"]
    );

    let read = Read::bytes(format!(
        "node {{ name: 'n' device: '/cpu:0' compute_cost: {max} }}"
    ));
    assert_eq!(read.column("op_costs", "compute_cost_ns"), ["NULL"]);

    let read = Read::bytes(
        space([Plane::new("/host:CPU")
            .line(1, "t", max)
            .event("e", 5, 2, "")])
        .encode_to_vec(),
    );
    assert_eq!(
        (
            read.column("events", "start_ns"),
            read.column("events", "duration_ps")
        ),
        (vec!["NULL"], vec!["2000"])
    );
}
