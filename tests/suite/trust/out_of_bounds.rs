//! Input that is absurd, packed up or past a limit costs no more than itself.

use std::fmt::Write;

use tempfile::tempdir;

use super::{gzip, log, step_text};
use crate::steplake;
use crate::support::files::write;
use crate::support::{rows, sample, session};

/// One file in POSIX's ustar format.
fn tar(name: &str, content: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 512];
    header[..name.len()].copy_from_slice(name.as_bytes());
    header[124..135].copy_from_slice(format!("{:011o}", content.len()).as_bytes());
    header[257..265].copy_from_slice(b"ustar\x0000");
    [header, content.to_vec(), vec![0; 1024]].concat()
}

#[test]
fn an_archive_is_called_one_however_it_is_compressed() {
    let (folder, archive) = (tempdir().unwrap(), tar(super::EVENTS, &log(3)));
    let zstd = zstd::encode_all(&archive[..], 1).unwrap();
    for (name, bytes) in [
        ("runs.tar.gz", gzip(&archive)),
        ("runs.tar.zst", zstd),
        ("runs.tar", archive),
    ] {
        steplake!["summary", write(&folder, name, bytes)]
            .exits(1)
            .says("this is an archive. Unpack it first");
    }
}

#[test]
fn an_absurd_number_in_one_run_leaves_the_summary_of_another() {
    let sound = std::fs::read_to_string(sample("made/gpu_streams.pbtxt")).unwrap();
    let folder = tempdir().unwrap();
    write(&folder, "a_sound/step.pbtxt", &sound);
    write(&folder, "b_absurd/step.pbtxt", step_text(1));
    let first_run = || {
        let ran = steplake!["summary", "--all", folder.path()].exits(0);
        ran.stdout.split_once("b_absurd").unwrap().0.to_owned()
    };
    let expected = first_run();
    for (field, value) in [
        ("op_end_rel_micros", i64::MAX / 1000),
        ("all_start_micros", i64::MAX / 1000 - 1000),
        ("all_start_micros", i64::MIN / 1000),
        ("alloc_bytes", i64::MAX),
        ("alloc_bytes", i64::MIN),
        ("requested_bytes", i64::MAX),
        ("allocator_bytes_in_use", i64::MAX),
    ] {
        // Every other one, so that absurd values meet both sound ones and each other.
        let mut absurd = String::new();
        for (index, part) in sound.split(&format!(" {field}: ")).enumerate() {
            let rest = part.trim_start_matches(|it: char| it == '-' || it.is_ascii_digit());
            match index {
                0 => absurd.push_str(part),
                _ if index % 2 == 1 => write!(absurd, " {field}: {value}{rest}").unwrap(),
                _ => write!(absurd, " {field}: {part}").unwrap(),
            }
        }
        assert_ne!(absurd, sound);
        write(&folder, "b_absurd/step.pbtxt", absurd);
        assert_eq!(first_run(), expected, "{field}: {value}");
    }
}

#[test]
fn an_op_of_centuries_loses_only_its_own_duration() {
    let op = |name, micros: i64| {
        format!(
            "node_stats {{ node_name: '{name}' all_start_micros: 1 op_end_rel_micros: {micros} }}"
        )
    };
    let text = format!(
        "dev_stats {{ device: '/cpu:0' {} {} }}",
        op("a", 7),
        op("b", i64::MAX / 2000)
    );
    let session = crate::support::session_on_bytes(text);
    assert_eq!(
        rows(
            &session,
            "SELECT node_name, duration_ns FROM node_stats ORDER BY 1"
        ),
        ["a,7000", "b,NULL"]
    );
}

#[test]
fn an_xspace_with_too_many_planes_or_lines_is_refused() {
    let folder = tempdir().unwrap();
    let mut plane_of_lines = vec![0x0a];
    prost::encoding::encode_varint(2_000_002, &mut plane_of_lines);
    plane_of_lines.extend(b"\x1a\0".repeat(1_000_001));
    for (bytes, cause) in [
        (b"\x0a\0".repeat(10_001), "more than 10,000 planes"),
        (plane_of_lines, "more than 1,000,000 lines"),
    ] {
        let file = write(&folder, "a.xplane.pb", bytes);
        steplake!["summary", "--input-type=xspace", file]
            .exits(1)
            .says(cause);
    }
}

#[test]
fn sql_is_run_up_to_its_limits_and_refused_past_them() {
    let session = session(sample("made/gpu_streams.pbtxt"));
    let sum = |count: usize| format!("SELECT 0{}", " + 1".repeat(count));
    let nested = |depth: usize| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(rows(&session, &sum(1000)), ["1000"]);
    assert_eq!(rows(&session, &nested(40)), ["1"]);
    for (sql, cause) in [
        (sum(1001), "more than 1000 operators"),
        (
            format!("SELECT 1{}", " UNION SELECT 1".repeat(50_000)),
            "more than 1000 operators",
        ),
        (nested(100_000), "50"),
        (
            format!("SELECT '{}'", "a".repeat(1 << 20)),
            "longer than 1.00 MiB",
        ),
    ] {
        let message = session.query(&sql).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text_in_csv() {
    let sql =
        "SELECT '=1+1' AS \"@a\", '+x' AS b, '-2.5' AS c, -3 AS d, '@SUM(A1)' AS e, 'a=b' AS f";
    let source = sample("made/gpu_streams.pbtxt");
    let guarded = steplake!["query", "--format=csv", sql, source]
        .exits(0)
        .stdout;
    assert_eq!(guarded, "'@a,b,c,d,e,f\n'=1+1,'+x,-2.5,-3,'@SUM(A1),a=b\n");
    let raw = steplake!["query", "--format=csv", "--raw-text", sql, source]
        .exits(0)
        .stdout;
    assert_eq!(raw, "@a,b,c,d,e,f\n=1+1,+x,-2.5,-3,@SUM(A1),a=b\n");
}
