//! However a file was saved, it gives the rows of the clean one.

use std::io::Write;

use prost_reflect::text_format::FormatOptions;
use prost_reflect::{DynamicMessage, SerializeOptions};

use super::{Read, gzip, log, replace, sample_bytes, step, step_text};
use crate::support::descriptor;
use crate::support::files::encode;

fn json(message: &DynamicMessage, options: &SerializeOptions) -> String {
    let mut serializer = serde_json::Serializer::pretty(Vec::new());
    message
        .serialize_with_options(&mut serializer, options)
        .unwrap();
    String::from_utf8(serializer.into_inner()).unwrap()
}

fn step_json() -> String {
    json(
        &DynamicMessage::decode(descriptor("RunMetadata"), &step(1)[..]).unwrap(),
        &SerializeOptions::new(),
    )
}

#[test]
fn text_and_json_that_prost_reflect_writes_give_the_rows_of_the_binary() {
    let made = |name, path| {
        (
            name,
            encode(name, &String::from_utf8(sample_bytes(path)).unwrap()),
        )
    };
    let messages = [
        ("StepStats", sample_bytes("recorded/cnn/step_stats.pb")),
        (
            "profiler.XSpace",
            sample_bytes("recorded/jax/plugins/profile/2026_12_25_05_01_46/vm.xplane.pb"),
        ),
        ("ConfigProto", sample_bytes("recorded/config/config.pb")),
        (
            "OpPerformanceList",
            sample_bytes("recorded/grappler/op_performance.pb"),
        ),
        (
            "tf2xla.HostComputeMetadata",
            sample_bytes("made/host_compute_metadata.pb"),
        ),
    ];
    for (name, binary) in messages
        .into_iter()
        .chain([made("OpPerformanceList", "made/op_performance.pbtxt")])
    {
        let message = DynamicMessage::decode(descriptor(name), &binary[..]).unwrap();
        let camel_case = json(&message, &SerializeOptions::new());
        let plain = SerializeOptions::new()
            .use_proto_field_name(true)
            .stringify_64_bit_integers(false);
        let forms = [
            (
                "text",
                message.to_text_format_with_options(&FormatOptions::new().pretty(true)),
            ),
            ("text on one line", message.to_text_format()),
            (
                "snake_case and numbers",
                json(&message, &plain.use_enum_numbers(true)),
            ),
            (
                "double-encoded",
                serde_json::to_string(&camel_case).unwrap(),
            ),
            ("camelCase and strings", camel_case),
        ];
        let clean = Read::bytes(binary);
        forms.into_iter().for_each(|(form, text)| {
            Read::bytes(text).assert_same_rows(&clean, &format!("{name}, {form}"))
        });
    }
}

#[test]
fn text_and_json_that_tensorflow_wrote_give_the_rows_of_the_binary() {
    let read = |extension| {
        Read::bytes(sample_bytes(&format!(
            "recorded/cnn/run_metadata.{extension}"
        )))
    };
    let clean = read("pb");
    ["pbtxt", "json"]
        .into_iter()
        .for_each(|extension| read(extension).assert_same_rows(&clean, extension));
}

#[test]
fn every_spelling_of_the_text_format_reads_as_prost_reflect_reads_it() {
    let text = r#"step_stats: < dev_stats: [{ device: '/cpu' ":0"; node_stats <
        node_name: "\x61\142\u00e9\303\251\t\"\'\\ # {", all_start_micros: 0x10 all_end_rel_micros: 017
        scheduled_micros: -9223372036854775808 thread_id: 4294967295 memory: []
        memory_stats { persistent_tensor_alloc_ids: [1, -2] persistent_tensor_alloc_ids: 3 }
        output { tensor_description { dtype: 3 allocation_description { has_single_reference: t ptr: 18446744073709551615 } } }
    > thread_names: [{ key: 1 value: "a" }] }] >"#;
    Read::bytes(text).assert_same_rows(&Read::bytes(encode("RunMetadata", text)), "odd spellings");
}

#[test]
fn gzip_zlib_and_zstd_are_undone_around_any_encoding() {
    for plain in [log(3), step(1), step_text(1).into(), step_json().into()] {
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        zlib.write_all(&plain).unwrap();
        let (first, second) = plain.split_at(plain.len() / 2);
        let forms = [
            ("gzip", gzip(&plain)),
            ("zlib", zlib.finish().unwrap()),
            ("zstd", zstd::encode_all(&plain[..], 1).unwrap()),
            ("gzip in two members", [gzip(first), gzip(second)].concat()),
            ("gzip twice", gzip(&gzip(&plain))),
        ];
        let clean = Read::bytes(plain);
        forms
            .into_iter()
            .for_each(|(form, bytes)| Read::bytes(bytes).assert_same_rows(&clean, form));
    }
}

#[test]
fn what_editors_shells_and_loggers_do_to_text_changes_no_row() {
    let clean = Read::bytes(step(1));
    let log_lines = "2024-05-01 12:00:00.1: I gpu_device.cc:1] it's a \"GPU\n\u{1b}[1mEpoch 1/2 [==>..]\nconfig {'lr': 1}\n";
    for text in [
        step_text(1),
        step_json(),
        serde_json::to_string(&step_json()).unwrap(),
    ] {
        let crlf = text.replace('\n', "\r\n");
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(order).collect::<Vec<_>>()
        };
        let mut forms = vec![
            ("UTF-8 mark", format!("\u{feff}{text}").into()),
            (
                "PowerShell redirect",
                utf16(&format!("\u{feff}{crlf}\r\n"), u16::to_le_bytes),
            ),
            (
                "big-endian UTF-16",
                utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
            ),
            ("UTF-16 with no mark", utf16(&text, u16::to_le_bytes)),
            ("blank lines", format!("\n\n{text}\n\n").into()),
            ("CRLF", crlf.into()),
            (
                "comment first",
                format!("# saved by step_stats {{ hook }}\n{text}").into(),
            ),
            ("log lines", format!("{log_lines}{text}").into()),
            (
                "many lines like fields",
                format!("{}{text}", "loss: 0.5\n".repeat(500)).into(),
            ),
            (
                "JSON log lines",
                format!("{}{text}", "{\"loss\": 0.5}\n".repeat(500)).into(),
            ),
        ];
        if !text.starts_with('"') {
            forms.push(("log prefix", format!("INFO:root:{text}").into()));
            forms.push((
                "log lines after",
                format!("{text}\nTraining done.\n").into(),
            ));
        }
        for (form, bytes) in forms {
            Read::bytes(bytes).assert_same_rows(&clean, &format!("{form} of {text:.12}"));
        }
    }
    for end in ["\n", "\r\n", "\r"] {
        let text = format!(
            "# first{end}{}",
            step_text(1).replace('\n', &format!(" # a }} comment{end}"))
        );
        Read::bytes(text).assert_same_rows(&clean, "comments");
    }
}

#[test]
fn a_second_message_in_a_file_is_never_dropped() {
    let (text, json) = (step_text(1), step_json());
    for file in [
        format!("{text}step 2\n{text}"),
        format!("{json}\nstep 2\n{json}"),
        format!("[{json}, {json}]"),
    ] {
        let read = Read::bytes(file);
        assert_eq!(read.column("node_stats", "node_name"), ["op1", "op1"]);
        assert!(read.codes().contains(&"merged_messages"));
    }
}

#[test]
fn fields_and_enum_values_of_a_newer_tensorflow_are_passed_over() {
    let field = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let new = b"\xa0\x06\x01\xaa\x06\x02\x08\x01";
    let output = field(7, &field(3, b"\x08\x63"));
    let node = [&field(1, b"op")[..], new, b"\x10\x07\x28\x19", &output].concat();
    let binary = [
        &field(
            1,
            &field(1, &[field(1, b"/cpu:0"), field(2, &node)].concat()),
        )[..],
        new,
    ]
    .concat();
    let text = "step_stats { dev_stats { device: '/cpu:0' node_stats { node_name: 'op' energy { joules: [1, 2] }
        all_start_micros: 7 all_end_rel_micros: 25 output { tensor_description { dtype: DT_FLOAT2 } } } } }\nlater: 1\n";
    let json = r#"{"stepStats": {"devStats": [{"device": "/cpu:0", "nodeStats": [{"nodeName": "op", "energy": {"joules": [1]},
        "allStartMicros": "7", "allEndRelMicros": 25, "output": [{"tensorDescription": {"dtype": "DT_FLOAT2"}}]}]}]}, "later": 1}"#;
    let clean = Read::bytes(binary);
    assert_eq!(
        (
            clean.column("node_stats", "all_end_rel_micros"),
            clean.codes()
        ),
        (vec!["25"], vec![])
    );
    for read in [Read::bytes(text), Read::bytes(json)] {
        assert_eq!(read.rows("node_stats"), clean.rows("node_stats"));
        assert_eq!(
            (read.column("node_outputs", "dtype"), read.codes()),
            (vec!["NULL"], vec!["unknown_field"])
        );
    }
}

#[test]
fn an_unknown_type_in_a_list_does_not_shift_the_others() {
    let graph = "node { name: 'n' op: '_XlaRecvAtHost' attr { key: 'key' value { s: 'k' } }
        attr { key: 'Toutputs' value { list { type: DT_FLOAT2 type: DT_INT64 } } } }";
    assert_eq!(
        Read::bytes(graph).column("host_transfers", "dtype"),
        ["NULL", "int64"]
    );
}

#[test]
fn a_name_that_is_not_utf8_is_kept_with_a_diagnostic() {
    let escaped = step_text(1).replace("op1", "op\\351").into();
    let raw = [step(1), step_text(1).into(), step_json().into()]
        .map(|file| replace(&file, b"op1", b"op\xe9"));
    for read in raw.into_iter().chain([escaped]).map(Read::bytes) {
        assert_eq!(
            (read.column("node_stats", "node_name"), read.codes()),
            (vec!["op\u{fffd}"], vec!["invalid_utf8"])
        );
        assert!(!read.outcome.is_damaged());
    }
    let graph = Read::bytes(replace(
        &encode("GraphDef", "node { name: 'op1' op: 'Add' }"),
        b"op1",
        b"op\xe9",
    ));
    assert_eq!(
        (graph.column("graph_nodes", "node_name"), graph.codes()),
        (vec!["op\u{fffd}"], vec!["invalid_utf8"])
    );
}
