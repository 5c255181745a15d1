//! `steplake report`, as text. tests/browser opens it in Chromium and Firefox.

mod cuts;
mod evidence;
mod runs;

use std::path::Path;

use prost::Message;

use crate::steplake;
use crate::support::files::{encode, event_log, write};
use crate::support::xspace::{Plane, space};
use crate::support::{command, finish, sample};

fn report(source: impl AsRef<Path>, options: &[&str], exit_code: i32) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    finish(command(&[&"report", &"-o", &path, &source.as_ref()]).args(options)).exits(exit_code);
    std::fs::read_to_string(path).unwrap()
}

/// The HTML from `start` to `end`, with the characters that names often hold unescaped.
#[track_caller]
fn part(page: &str, start: &str, end: &str) -> String {
    let (_, rest) = page
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start}"));
    let html = rest.split_once(end).unwrap().0;
    html.replace("&#x2f;", "/").replace("&#x27;", "'")
}

/// What a section shows, with its commands left aside.
#[track_caller]
fn section(page: &str, id: &str) -> String {
    part(
        page,
        &format!("<section id=\"{id}\">"),
        "<details class=\"queries\">",
    )
}

#[track_caller]
fn shows(page: &str, id: &str, texts: &[&str]) {
    let section = section(page, id);
    for text in texts {
        assert!(section.contains(text), "expected `{text}` in {section}");
    }
}

/// Why a section is folded into the note at the end.
#[track_caller]
fn absence(page: &str, id: &str) -> String {
    assert!(!page.contains(&format!("<section id=\"{id}\">")));
    part(page, &format!("<dt id=\"absent-{id}\">"), "</dd>")
}

/// A step of `count` ops, each `micros` long.
fn step(number: i64, count: i64, micros: i64) -> Vec<u8> {
    let node = |op| {
        format!(
            "node_stats {{ node_name: 'op{op}' all_start_micros: {} op_end_rel_micros: {micros} }}",
            1 + number * 1_000_000 + op * micros
        )
    };
    encode(
        "RunMetadata",
        &format!(
            "step_stats {{ dev_stats {{ device: '/cpu:0' {} }} }}",
            (0..count).map(node).collect::<String>()
        ),
    )
}

#[test]
fn a_gpu_step_shows_its_stated_answers_and_why_the_rest_is_absent() {
    let page = report(sample("made/gpu_streams.pbtxt"), &[], 0);
    shows(
        &page,
        "findings",
        &[
            "<strong>850 µs</strong>median step",
            "<strong>6.84 KiB</strong>traced peak",
        ],
    );
    shows(
        &page,
        "breakdown",
        &[
            "compute: 700 µs (82.4%)",
            "transfer: 50.0 µs (5.9%)",
            "idle: 100 µs (11.8%)",
        ],
    );
    shows(&page, "ops", &["net/conv", "500 µs", "GPU launch"]);
    shows(&page, "scopes", &["500 µs · 66.7%"]);
    shows(
        &page,
        "memory",
        &[
            "7000 bytes, 25.0 µs after the trace began",
            "4.88 KiB",
            "1.95 KiB",
        ],
    );
    shows(&page, "transfers", &["host_to_device", "8.00 KiB"]);
    shows(
        &page,
        "timeline",
        &["left:23.529%;width:47.059%", "No critical path"],
    );
    assert!(absence(&page, "configuration").contains("<code>configs</code> needs a ConfigProto"));
}

#[test]
fn runs_stand_side_by_side_and_the_page_leads_with_the_findings_of_summary() {
    let page = report(
        sample("recorded/logs"),
        &["--run", "baseline", "--run", "wide"],
        0,
    );
    shows(
        &page,
        "findings",
        &[
            "<strong>12.4 ms</strong>",
            "<strong>30.6 ms</strong>",
            "<strong>27.4 MiB</strong>",
        ],
    );
    shows(&page, "memory", &["28716072 bytes"]);
    shows(
        &page,
        "timeline",
        &["step 3", "step 8", "critical path", "class=\"critical\""],
    );
    assert_eq!(
        page.matches("had all inputs ready and waited for a thread")
            .count(),
        1,
        "only wide has a single thread"
    );
    shows(
        &page,
        "configuration",
        &[">intra_op_parallelism_threads<small>differs</small></td><td>2</td><td>1</td>"],
    );
    assert!(
        !page.contains("baseline_again")
            && page.contains("steplake analyze top_ops --param top=200")
    );

    let summary = steplake!["summary", sample("recorded/logs/wide")]
        .exits(0)
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let findings: Vec<_> = page
        .split("<li><p>")
        .skip(1)
        .map(|item| item.split_once("</p>").unwrap().0)
        .collect();
    let last = findings
        .last()
        .unwrap()
        .replace("&#x2f;", "/")
        .replace("&#x27;", "'");
    assert!(summary.contains(&last), "{last} is not in {summary}");
}

#[test]
fn each_peak_is_the_highest_of_its_kind_and_says_whose_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let mut start = 0;
    let mut save = |allocators: &[(&str, i64, i64)]| {
        start += 100;
        let memory = |(name, traced, in_use): &(&str, i64, i64)| {
            format!(
                "memory {{ allocator_name: '{name}' allocator_bytes_in_use: {in_use} \
                 allocation_records {{ alloc_micros: {start} alloc_bytes: {traced} }} }}"
            )
        };
        let memory: String = allocators.iter().map(memory).collect();
        let node =
            format!("node_name: 'op' all_start_micros: {start} op_end_rel_micros: 5 {memory}");
        let text = format!("dev_stats {{ device: '/cpu:0' node_stats {{ {node} }} }}");
        write(&folder, &format!("{start}.pb"), encode("StepStats", &text));
    };
    save(&[("a", 300, 300), ("b", 200, 200), ("weights", 20, 210)]);
    save(&[("weights", 10, 900)]);
    let page = report(&folder, &[], 0);
    shows(
        &page,
        "findings",
        &[
            "300 B</strong>traced peak of a",
            "900 B</strong>peak in use of weights",
        ],
    );
    shows(
        &page,
        "memory",
        &[
            ">20 B</td><td class=\"n\" data-n=\"900.0\">900 B",
            "Who holds a ",
            "Who holds weights ",
        ],
    );
    shows(&page, "breakdown", &["traced steps, in order"]);
}

#[test]
fn findings_name_their_format_where_a_run_has_both() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "step.pb", step(0, 1, 10));
    let host = Plane::new("/host:CPU")
        .line(1, "python", 0)
        .event("mm:MatMul", 0, 10, "");
    write(&folder, "host.xplane.pb", space([host]).encode_to_vec());
    shows(
        &report(&folder, &[], 0),
        "findings",
        &["is in op0 (in step_stats)", "is in mm (in xspace)"],
    );
}

#[test]
fn a_large_run_is_summarised_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "long/events.out.tfevents.1",
        event_log((0..700).map(|number| step(number, 1, 10 + number % 7))),
    );
    write(&folder, "dense/step.pb", step(0, 6000, 2));
    let page = report(&folder, &[], 0);
    shows(&page, "steps", &["Summarised: a line joins"]);
    shows(&page, "breakdown", &["the mean of 12 steps"]);
    shows(&page, "ops", &["Summarised: the 200 ops"]);
    shows(&page, "timeline", &["6,000 ops", "together are one block"]);
    assert!(page.len() < 1_000_000, "{}", page.len());
}

#[test]
fn damage_and_left_out_runs_are_on_the_page() {
    let folder = tempfile::tempdir().unwrap();
    for run in 1..=8 {
        write(&folder, &format!("run{run}/step.pb"), step(run, 1, run));
    }
    let whole = std::fs::read(sample("recorded/cnn/step_stats.pb")).unwrap();
    write(&folder, "run9/cut.pb", &whole[..whole.len() / 2]);
    let page = report(&folder, &[], 3);
    assert!(page.contains("The trend has all 9 runs. The other sections show the last 8."));
    assert_eq!(page.matches("<p class=\"warning\">error: ").count(), 1);
    shows(&page, "problems", &["cut.pb"]);
    let reasons = part(&page, "<dt id=\"absent-configuration\">", "</dl>");
    assert!(reasons.contains("Nothing for run9. The data may be in what could not be read."));
}
