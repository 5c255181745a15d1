//! SQL through the public API: cancelling, waiting, lifetimes, threads and typed errors.

use std::time::Duration;

use steplake::arrow::array::{AsArray, RecordBatch};
use steplake::arrow::datatypes::Int64Type;
use steplake::{
    Answer, Control, Error, Inputs, NextBatch, QueryOptions, ReadOptions, Session, analysis,
};

use crate::support::{sample, session};

/// It gives one row, and never gets there.
const ENDLESS: &str = "SELECT max(value) FROM range(9000000000000000000)";

/// The step of `samples/recorded/cnn` has this many executions, as TensorFlow's own parser counts.
const CNN_EXECUTIONS: i64 = 74;

fn cnn() -> Session {
    session(sample("recorded/cnn/run_metadata.pb"))
}

fn only_number(answer: Answer) -> i64 {
    let batches: Vec<RecordBatch> = answer.map(Result::unwrap).collect();
    batches[0].column(0).as_primitive::<Int64Type>().value(0)
}

fn count(session: &Session, column: &str) -> i64 {
    let sql = format!("SELECT count({column}) FROM node_stats");
    only_number(session.sql(&sql, &Control::new()).unwrap())
}

#[test]
fn a_wait_times_out_and_a_cancel_stops_only_its_own_call() {
    let session = cnn();
    let (cancelled, spared) = (Control::new(), Control::new());
    let mut first = session.sql(ENDLESS, &cancelled).unwrap();
    let mut second = session.sql(ENDLESS, &spared).unwrap();
    let moment = Duration::from_millis(5);
    assert!(matches!(first.next_within(moment), Ok(NextBatch::TimedOut)));

    cancelled.cancel();
    assert!(matches!(first.next(), Some(Err(Error::Cancelled))));
    assert!(first.next().is_none());
    assert!(matches!(
        second.next_within(moment),
        Ok(NextBatch::TimedOut)
    ));

    // Dropping the other frees the session's threads.
    drop(second);
    assert_eq!(count(&session, "start_ns"), CNN_EXECUTIONS);
}

#[test]
fn a_query_shows_its_progress_through_the_raw_files() {
    let control = Control::new();
    let answer = cnn().sql("SELECT count(*) FROM node_stats", &control);
    assert_eq!(only_number(answer.unwrap()), CNN_EXECUTIONS);
    let file = sample("recorded/cnn/run_metadata.pb").metadata().unwrap();
    assert_eq!(control.progress().done_bytes, file.len());
}

#[test]
fn a_reader_outlives_its_session_and_a_reload_of_spilled_rows() {
    let inputs = Inputs::open([sample("recorded/logs")], &ReadOptions::default()).unwrap();
    let mut options = QueryOptions::default();
    // A quarter of this holds decoded rows, so nearly all of them go to temporary files.
    options.memory_limit_bytes = Some(64 << 10);
    let small = Session::new(inputs, &options).unwrap();

    // The queue ahead of a reader is short, so the later scans have not begun by the reload.
    let scans = ["SELECT start_ns FROM node_stats"; 20].join(" UNION ALL ");
    let reader = small.sql(&scans, &Control::new()).unwrap().into_reader();
    count(&small, "duration_ns");
    drop(small);

    let read_rows = move || reader.map(|batch| batch.unwrap().num_rows()).sum::<usize>();
    let rows = std::thread::spawn(read_rows).join().unwrap();
    let executions = count(&session(sample("recorded/logs")), "run");
    assert_eq!(rows as i64, 20 * executions);
}

#[test]
fn threads_that_want_different_columns_all_get_every_row() {
    let session = cnn();
    std::thread::scope(|scope| {
        for column in [
            "run",
            "profile_id",
            "exec_id",
            "kind",
            "start_ns",
            "duration_ns",
        ] {
            let session = &session;
            scope.spawn(move || assert_eq!(count(session, column), CNN_EXECUTIONS, "{column}"));
        }
    });
}

#[test]
fn a_reload_that_fails_takes_no_rows_from_another_query() {
    let session = cnn();
    let statement = analysis::Statement::of_sql("SELECT count(start_ns) FROM node_stats");
    let (statements, control) = ([statement], Control::new());
    let mut prepared = analysis::start_in_turn(&session, &statements, &control).unwrap();

    // Asking for a new column gives up the rows in hand, and then this pass is cancelled.
    let cancelled = Control::new();
    cancelled.cancel();
    let failed = session.sql("SELECT max(kind) FROM node_stats", &cancelled);
    assert!(matches!(failed, Err(Error::Cancelled)), "{failed:?}");

    let answer = prepared.next().unwrap().unwrap();
    assert_eq!(only_number(answer), CNN_EXECUTIONS);
    assert_eq!(count(&session, "kind"), CNN_EXECUTIONS);
}

#[test]
fn errors_are_typed_and_name_no_flag() {
    let session = cnn();
    let fail = |sql| session.sql(sql, &Control::new()).unwrap_err();
    let top_ops = analysis::find("top_ops").unwrap();
    let needy = analysis::Analysis::parse("mine", "-- @param n int\nSELECT $n").unwrap();
    let errors = [
        fail("SELECT * FROM opz"),
        fail("SELECT self_nz FROM ops"),
        fail("COPY ops TO 'ops.csv'"),
        analysis::find("top_opz").unwrap_err(),
        analysis::Analysis::parse("mine", "-- Nothing.").unwrap_err(),
        top_ops.bind(&[("tip", "3")]).unwrap_err(),
        top_ops.bind(&[("top", "three")]).unwrap_err(),
        needy.with_defaults().unwrap_err(),
    ];
    let is_as_expected = matches!(
        &errors,
        [
            Error::UnknownTable { .. },
            Error::UnknownColumn { .. },
            Error::ReadOnly,
            Error::UnknownAnalysis { .. },
            Error::InvalidAnalysis { .. },
            Error::UnknownParameter { .. },
            Error::InvalidParameter { .. },
            Error::MissingParameter { .. },
        ]
    );
    assert!(is_as_expected, "{errors:#?}");
    for error in errors {
        assert!(!error.to_string().contains(" --"), "{error}");
    }
}

#[test]
fn the_released_entry_point_keeps_its_one_kind_of_error() {
    let error = cnn().query("SELECT * FROM opz").unwrap_err();
    assert!(matches!(error, Error::Query(_)), "{error:?}");
}
