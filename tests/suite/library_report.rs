//! The modules `report` and `timeline`, as a program calls them.

use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;
use steplake::report::{self, MAX_RUNS, Report, ReportOptions, TrendBy};
use steplake::timeline::{self, TimelineOptions};
use steplake::{Control, Error, Inputs, ReadOptions};

use crate::support::files::write;
use crate::support::{command, finish, sample, session};

fn open(source: impl AsRef<Path>) -> Inputs {
    Inputs::open([source], &ReadOptions::default()).unwrap()
}

fn build(source: impl AsRef<Path>, options: &ReportOptions) -> Report {
    report::build(&session(source), options, &Control::new()).unwrap()
}

fn cancelled() -> Control {
    let control = Control::new();
    control.cancel();
    control
}

/// The file that the command writes, when `flag` names it.
fn written_by_command(subcommand: &str, flag: &str, source: &Path) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("output");
    finish(&mut command(&[&subcommand, &flag, &path, &source])).exits(0);
    std::fs::read_to_string(path).unwrap()
}

/// The error of a timeline that fails before it writes anything.
#[track_caller]
fn refusal(source: &str, options: &TimelineOptions, control: &Control) -> Error {
    let mut json = Vec::new();
    let error = timeline::write(&open(sample(source)), options, &mut json, control).unwrap_err();
    assert!(json.is_empty());
    error
}

#[test]
fn a_timeline_is_the_one_that_the_command_writes_and_counts_its_events() {
    let source = sample("made/gpu_streams.pbtxt");
    let options = TimelineOptions::default();
    let mut json = Vec::new();
    let drawn = timeline::write(&open(&source), &options, &mut json, &Control::new()).unwrap();
    let json = String::from_utf8(json).unwrap();
    assert_eq!(
        json,
        written_by_command("export", "--chrome-trace", &source)
    );

    let trace: Value = serde_json::from_str(&json).unwrap();
    let entries = trace["traceEvents"].as_array().unwrap();
    let event_count = entries.iter().filter(|entry| entry["ph"] != "M").count();
    assert!(event_count > 0);
    assert_eq!(drawn.event_count, event_count as u64);
    assert_eq!(drawn.untimed_row_count, 0);
    assert_eq!(drawn.outcome.profiles, 1);
}

#[test]
fn a_timeline_with_nothing_to_draw_says_why_in_its_error() {
    let mut options = TimelineOptions::default();
    let error = refusal("recorded/config", &options, &Control::new());
    assert!(matches!(error, Error::NothingToDraw), "{error}");

    options.steps = vec![999..=999];
    let error = refusal("recorded/config", &options, &Control::new());
    assert!(
        matches!(
            error,
            Error::UnknownStep {
                count: 0,
                range: None,
                ..
            }
        ),
        "{error}"
    );

    let error = refusal("recorded/logs", &options, &Control::new());
    let Error::UnknownStep { count, range, .. } = error else {
        panic!("{error}");
    };
    assert_eq!(count, 12);
    assert_eq!(range, Some(0..=11));
}

#[test]
fn a_failure_to_write_a_timeline_names_the_output() {
    struct FullDisk;
    impl Write for FullDisk {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let inputs = open(sample("made/gpu_streams.pbtxt"));
    let mut options = TimelineOptions::default();
    options.output_name = Some("trace.json".to_owned());
    let error = timeline::write(&inputs, &options, &mut FullDisk, &Control::new()).unwrap_err();
    let Error::Io { path, cause, .. } = error else {
        panic!("{error}");
    };
    assert_eq!(path, "trace.json");
    assert_eq!(cause.kind(), io::ErrorKind::StorageFull);
}

#[test]
fn a_timeline_and_a_report_can_be_cancelled() {
    let source = "made/gpu_streams.pbtxt";
    let error = refusal(source, &TimelineOptions::default(), &cancelled());
    assert!(matches!(error, Error::Cancelled), "{error}");

    let options = ReportOptions::default();
    let error = report::build(&session(sample(source)), &options, &cancelled()).unwrap_err();
    assert!(matches!(error, Error::Cancelled), "{error}");
}

#[test]
fn a_report_is_the_page_that_the_command_writes() {
    let source = sample("made/gpu_streams.pbtxt");
    let report = build(&source, &ReportOptions::default());
    assert_eq!(report.html, written_by_command("report", "-o", &source));
    assert_eq!(report.runs, ["made"]);
    assert!(report.left_out_runs.is_empty());
    assert!(report.notes.is_empty());
}

/// One more run than a page shows in full. The first is far the slowest.
fn too_many_runs() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for run in 0..=MAX_RUNS {
        let micros = if run == 0 { 900_000 } else { 10 };
        let step = format!(
            "step_stats {{ dev_stats {{ device: '/cpu:0' node_stats {{ node_name: 'op_of_{run}' \
             all_start_micros: 1 op_end_rel_micros: {micros} }} }} }}"
        );
        write(&folder, &format!("run_{run}/step.pbtxt"), step);
        let config = format!("inter_op_parallelism_threads: {micros}");
        write(&folder, &format!("run_{run}/config.pbtxt"), config);
    }
    folder
}

#[test]
fn a_report_of_too_many_runs_shows_the_last_and_says_so_after_the_callers_notes() {
    let mut options = ReportOptions::default();
    options.notes.push("<b>Nightly</b>".to_owned());
    let folder = too_many_runs();
    let report = build(&folder, &options);

    assert_eq!(report.runs.len(), MAX_RUNS);
    assert_eq!(report.left_out_runs, ["run_0"]);
    let left_out = "The trend has all 9 runs. The other sections show the last 8.";
    assert_eq!(report.notes, ["<b>Nightly</b>", left_out]);
    for shown in [left_out, "&lt;b&gt;Nightly", "op_of_8", "run_0: 900 ms"] {
        assert!(report.html.contains(shown), "{shown}");
    }
    for absent in ["op_of_0", "<td>900000", "<small>differs", "width:0.001%"] {
        assert!(!report.html.contains(absent), "{absent}");
    }
}

#[test]
fn a_report_of_too_many_runs_keeps_to_a_view_that_the_caller_replaced() {
    let folder = too_many_runs();
    let (session, control) = (session(&folder), Control::new());
    let renamed = "CREATE TABLE renamed AS SELECT * REPLACE ('renamed_op' AS name) FROM ops;
        CREATE OR REPLACE VIEW ops AS SELECT * FROM renamed";
    session.sql(renamed, &control).unwrap().for_each(drop);
    let report = report::build(&session, &ReportOptions::default(), &control).unwrap();
    assert!(report.html.contains(">renamed_op</button>"));
    assert_eq!(report.left_out_runs, ["run_0"]);
}

#[test]
fn a_trend_by_a_label_that_no_run_has_is_an_error() {
    let mut options = ReportOptions::default();
    options.trend_by = Some(TrendBy::Label("commit".to_owned()));
    let session = session(sample("made/gpu_streams.pbtxt"));
    let error = report::build(&session, &options, &Control::new()).unwrap_err();
    assert!(
        matches!(error, Error::NothingChosen { what: "label", .. }),
        "{error}"
    );
}
