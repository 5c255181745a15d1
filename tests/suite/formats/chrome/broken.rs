//! The invalid JSON that PyTorch writes, traces that are cut off, and the limits.

use tempfile::TempDir;

use super::ask;
use crate::steplake;
use crate::support::files;

const NAMES: &str = "SELECT name FROM events ORDER BY start_ns";
const CODES: &str = "SELECT code FROM diagnostics";

/// An event as Kineto lays it out.
fn event(name: &[u8], start: usize, args: &str) -> Vec<u8> {
    let rest = format!(
        "\", \"pid\": 1, \"tid\": 1,\n    \"ts\": {start}, \"dur\": 1,\n    \"args\": {{\n      {args}\n    }}\n  }}"
    );
    let start = b"\n  {\n    \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"";
    [start, name, rest.as_bytes()].concat()
}

fn document(keys: &str, events: &[Vec<u8>]) -> Vec<u8> {
    let start = format!("{{\n  \"schemaVersion\": 1,{keys}\n  \"traceEvents\": [");
    [
        start.as_bytes(),
        &events.join(&b','),
        b"\n  ],\n  \"traceName\": \"t\"\n}",
    ]
    .concat()
}

fn between_sound_events(middle: Vec<u8>) -> Vec<u8> {
    document("", &[event(b"first", 1, ""), middle, event(b"last", 9, "")])
}

#[test]
fn a_name_may_hold_anything() {
    let names: [(&[u8], &str); 6] = [
        (br#"f.py(1): say "hi""#, r#"f.py(1): say "hi""#),
        (
            br#"<lambda> {"a": 1}, {"ph": "X"}"#,
            r#"<lambda> {"a": 1}, {"ph": "X"}"#,
        ),
        (b"tab\there\nand a line", "tab\there\nand a line"),
        (b"caf\xe9", "caf\u{fffd}"),
        (
            br"C:\Users\me\train.py(3): new",
            r"C:\Users\me\train.py(3): new",
        ),
        (br#"valid \"quote\" \u00e9"#, "valid \"quote\" é"),
    ];
    for (written, name) in names {
        let trace = between_sound_events(event(written, 5, ""));
        assert_eq!(ask(&trace, NAMES), ["first", name, "last"]);
    }
}

#[test]
fn bare_words_missing_values_and_stray_commas_lose_nothing() {
    for fault in [
        r#""bandwidth": inf, "n": 3"#,
        r#""blocks per SM": -nan, "n": 3"#,
        r#""context": N/A, "n": 3"#,
        r#""n": 3,"#,
        r#""Process Group Description": , "n": 3"#,
    ] {
        let trace = between_sound_events(event(b"middle", 5, fault));
        assert_eq!(ask(&trace, NAMES), ["first", "middle", "last"], "{fault}");
        let sql = "SELECT int64_value FROM event_stats WHERE name = 'n'";
        assert_eq!(ask(&trace, sql), ["3"], "{fault}");
        assert!(ask(&trace, CODES).is_empty(), "{fault}");
    }
}

#[test]
fn an_event_beyond_repair_is_the_only_one_lost() {
    let trace = between_sound_events(event(b"middle", 5, r#""dims": [[1, 2}"#));
    assert_eq!(ask(&trace, NAMES), ["first", "last"]);
    assert_eq!(ask(&trace, CODES), ["malformed"]);
}

#[test]
fn log_text_among_the_keys_loses_no_event() {
    let log = "\n  \"INFO\": [\"opened \"C:\\a\" {\nat 12:00\"],";
    let trace = document(log, &[event(b"only", 1, "")]);
    assert_eq!(ask(&trace, NAMES), ["only"]);
    assert_eq!(ask(&trace, "SELECT status FROM sources"), ["ok"]);
}

#[test]
fn a_trace_cut_anywhere_keeps_its_whole_events() {
    let events = [1, 3, 5].map(|start| event(b"op", start, r#""Input Dims": [[1], []]"#));
    let whole = document("", &events);
    let end_of_first =
        whole.len() - 2 * (events[0].len() + 1) - "\n  ],\n  \"traceName\": \"t\"\n}".len();
    for length in (end_of_first..whole.len()).step_by(7) {
        let whole_count = (1 + (length - end_of_first) / (events[0].len() + 1)).min(3);
        let sql = "SELECT count(*), min(status) FROM events, sources";
        assert_eq!(
            ask(&whole[..length], sql),
            [format!("{whole_count},partial")],
            "{length}"
        );
    }
}

/// A block of text is cut where an event seems to start, which such a name makes a wrong guess.
#[test]
fn the_rows_do_not_depend_on_where_blocks_are_cut() {
    let decoy = br#"x\"}, {\"ph\": \"X\"}"#;
    let nested = r#""list": [{"a": 1}, {"ph": "X", "name": "inner", "ts": 1, "dur": 1}, {"a": 2}]"#;
    let events: Vec<_> = (0..20_000)
        .map(|nth| event(decoy, 2 * nth, nested))
        .collect();
    let trace = document("", &events);
    assert!(trace.len() > 4 << 20);
    let sql = "SELECT count(*), count(DISTINCT name), count(DISTINCT start_ns) FROM events";
    assert_eq!(ask(&trace, sql), ["20000,1,20000"]);
    assert_eq!(ask(&trace, "SELECT count(*) FROM event_stats"), ["20000"]);
}

#[test]
fn an_event_past_a_limit_is_refused_by_name() {
    let folder = TempDir::new().unwrap();
    let deep = format!("\"a\": {}", "[".repeat(1_000_000));
    let long = format!("\"a\": \"{}\"", "x".repeat(18 << 20));
    for (args, limit) in [(deep, "64"), (long, "16")] {
        let trace = between_sound_events(event(b"middle", 5, &args));
        let path = files::write(&folder, "trace.json", trace);
        let refusal = steplake!["query", "SELECT count(*) FROM events", path];
        refusal.exits(1).says("which is the limit").says(limit);
    }
}
