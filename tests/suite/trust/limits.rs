//! Large files read normally, and files that only claim to be large are refused.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use tempfile::tempdir;

use super::{Read, log, step};
use crate::support::files::{event_log, record, write};
use crate::support::{Ran, command, finish};

/// A sound header, whatever follows it.
fn header(length: u64) -> Vec<u8> {
    let length = length.to_le_bytes();
    [&length[..], &record(&length)[20..]].concat()
}

/// `start`, and then `unit` repeated to fill this many MiB, as zstd.
fn bomb(start: &[u8], unit: &[u8], mebibytes: usize) -> Vec<u8> {
    let compress = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    [
        compress(start),
        compress(&unit.repeat((8 << 20) / unit.len())).repeat(mebibytes / 8),
    ]
    .concat()
}

/// Exports `file`, on Linux with too little memory for what any file here claims.
fn export_under_a_memory_cap(file: &Path) -> Ran {
    let mut export = command(&[
        &"export",
        &"--threads=1",
        &"--parquet",
        &file.with_extension("lake"),
        &file,
    ]);
    if !cfg!(target_os = "linux") {
        return finish(&mut export);
    }
    let mut capped = std::process::Command::new("sh");
    finish(
        capped
            .args(["-c", "ulimit -d 1500000 && exec \"$@\"", "sh"])
            .arg(export.get_program())
            .args(export.get_args()),
    )
}

/// A field that no message has, of this many zeros.
fn padding(length: usize) -> Vec<u8> {
    let mut field = vec![0xa2, 0x06];
    prost::encoding::encode_varint(length as u64, &mut field);
    [field, vec![0; length]].concat()
}

#[test]
fn a_record_of_100_mb_reads_normally() {
    let read = Read::bytes(event_log([
        step(0),
        [padding(100_000_000), step(1)].concat(),
        step(2),
    ]));
    assert_eq!(
        (read.column("node_stats", "node_name"), read.codes()),
        (vec!["op0", "op1", "op2"], vec![])
    );
}

#[test]
#[ignore = "checks and hashes 4 GiB, which takes a minute in a debug build"]
fn a_log_over_4_gib_reads_normally() {
    let folder = tempdir().unwrap();
    let (path, steps, first_step_bytes) = (folder.path().join("log"), log(2), log(1).len());
    let (mut file, filler) = (File::create(&path).unwrap(), record(&padding(64 << 20)));
    file.write_all(&steps[..first_step_bytes]).unwrap();
    for _ in 0..65 {
        // The zeros are holes, and take no room on disk.
        file.write_all(&filler[..32]).unwrap();
        file.seek(SeekFrom::Current(filler.len() as i64 - 36))
            .unwrap();
        file.write_all(&filler[filler.len() - 4..]).unwrap();
    }
    let offset = file.stream_position().unwrap();
    file.write_all(&steps[first_step_bytes..]).unwrap();
    let session = crate::support::session(&path);
    let found = crate::support::rows(
        &session,
        "SELECT step, byte_offset FROM profiles WHERE step = 1",
    );
    assert!(offset > 1 << 32 && session.outcome().diagnostics.is_empty());
    assert_eq!(found, [format!("1,{offset}")]);
}

#[test]
fn a_false_length_takes_no_memory_and_loses_no_other_record() {
    let (folder, whole, middle) = (tempdir().unwrap(), log(2), log(1).len());
    for length in [i32::MAX as u64, u64::MAX] {
        let bytes = [&whole[..middle], &header(length), &whole[middle..]].concat();
        for bytes in [super::gzip(&bytes), bytes] {
            export_under_a_memory_cap(&write(&folder, "log", &bytes))
                .exits(3)
                .says("length is damaged");
            assert_eq!(Read::bytes(bytes).column("steps", "step"), ["0", "1"]);
        }
    }
    let message = [&step(1)[..], b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f"].concat();
    export_under_a_memory_cap(&write(&folder, "step", message))
        .exits(3)
        .says("cut off");
}

#[test]
fn headers_inside_each_other_are_not_each_checked() {
    let read = Read::bytes([log(1), header(60_000).repeat(10_000)].concat());
    let checked = read
        .codes()
        .iter()
        .filter(|code| **code == "bad_checksum")
        .count();
    assert!(
        (1..40).contains(&checked) && read.column("steps", "step") == ["0"],
        "{checked}"
    );
}

#[test]
fn endless_nesting_is_refused_in_every_encoding() {
    let field = |key: u8, body: Vec<u8>| {
        let mut field = vec![key];
        prost::encoding::encode_varint(body.len() as u64, &mut field);
        [field, body].concat()
    };
    // An attribute whose function has an attribute, and so on.
    let value = (0..2000).fold(Vec::new(), |value, _| {
        field(0x52, field(0x12, field(0x12, value)))
    });
    let binary = field(
        0x0a,
        [
            b"\x0a\x01n\x12\x03Add".into(),
            field(0x2a, field(0x12, value)),
        ]
        .concat(),
    );
    let text = format!(
        "node {{ name: 'n' op: 'Add' {}",
        "attr { value { func { ".repeat(100_000)
    );
    let json = format!(
        r#"{{"node": [{{"name": "n", "op": "Add", "input": {}"#,
        "[".repeat(100_000)
    );
    let groups = [step(1).repeat(2), vec![0x7b; 100_000]].concat();
    let folder = tempdir().unwrap();
    for (bytes, cause) in [
        (text.into(), "too deeply"),
        (json.into(), "too deeply"),
        (binary, "damaged"),
        (groups, "damaged"),
    ] {
        export_under_a_memory_cap(&write(&folder, "nested", bytes))
            .exits(3)
            .says(cause);
    }
}

#[test]
fn a_decompression_bomb_is_refused() {
    let folder = tempdir().unwrap();
    let bombs = [
        (
            bomb(
                &[&step(1).repeat(2)[..], b"\x1a\xff\xff\xff\xff\x07"].concat(),
                b"\0",
                3000,
            ),
            1,
        ),
        (
            bomb(b"\x0a\xff\xff\xff\x7f\x0a\x06/cpu:0", b"\x12\0", 24),
            1,
        ),
        (bomb(super::step_text(1).as_bytes(), b" ", 3000), 1),
        (
            bomb(&[log(1), header(i32::MAX as u64)].concat(), b"\0", 3000),
            3,
        ),
        (
            super::gzip(&bomb(&log(1), &record(&padding(1 << 20)), 3000)),
            3,
        ),
    ];
    for (index, (bytes, code)) in bombs.into_iter().enumerate() {
        export_under_a_memory_cap(&write(&folder, &index.to_string(), bytes))
            .exits(code)
            .says("decompression bomb");
    }
}
