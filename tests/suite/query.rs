//! `query` and `schema`: output formats, errors, and reading only what is needed.

use std::fs;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use steplake::{Inputs, QueryOptions, ReadOptions, Session};
use tempfile::tempdir;

use crate::steplake;
use crate::support::files::write;
use crate::support::{cells, rows, sample, session};

const STEP: &str = "recorded/cnn/step_stats.pb";

#[test]
fn every_output_format_keeps_null_and_text_apart() {
    let sql = "SELECT * FROM (VALUES (1, 'a,\"b\"|'), (NULL, ''), (300, NULL)) t(n, text)";
    let output = |format: &str| {
        steplake!["query", "--format", format, sql, sample(STEP)]
            .exits(0)
            .stdout
    };
    assert_eq!(output("csv"), "n,text\n1,\"a,\"\"b\"\"|\"\n,\"\"\n300,\n");
    assert_eq!(
        output("table"),
        "   n  text\n----  ------\n   1  a,\"b\"|\nNULL\n 300  NULL\n"
    );
    assert_eq!(
        output("markdown").lines().nth(2),
        Some("|    1 | a,\"b\"\\| |")
    );
    let objects = [
        r#"{"n":1,"text":"a,\"b\"|"}"#,
        r#"{"n":null,"text":""}"#,
        r#"{"n":300,"text":null}"#,
    ];
    assert_eq!(output("ndjson"), objects.join("\n") + "\n");
    assert_eq!(output("json"), format!("[\n{}\n]\n", objects.join(",\n")));
    let nothing = |format: &str| {
        steplake![
            "query",
            "--format",
            format,
            "SELECT run FROM events",
            sample(STEP)
        ]
        .exits(0)
        .stdout
    };
    assert_eq!(
        [nothing("csv"), nothing("json"), nothing("ndjson")],
        ["run\n", "[]\n", ""]
    );
}

#[test]
fn sql_comes_from_a_file_and_results_go_to_one() {
    let folder = tempdir().unwrap();
    let sql = write(
        &folder,
        "q.sql",
        "\u{feff}CREATE VIEW v AS SELECT * FROM ops;\r\n-- all of them\r\nSELECT * FROM v;\r\n",
    );
    let [parquet, csv, odd] =
        ["out.parquet", "out.CSV", "out.xyz"].map(|name| folder.path().join(name));
    for output in [&parquet, &csv] {
        assert_eq!(
            steplake!["query", "-f", sql, "-o", output, sample(STEP)]
                .exits(0)
                .stdout,
            ""
        );
    }
    let written =
        ParquetRecordBatchReaderBuilder::try_new(fs::File::open(parquet).unwrap()).unwrap();
    assert_eq!(written.metadata().file_metadata().num_rows(), 74);
    assert_eq!(fs::read_to_string(&csv).unwrap().lines().count(), 75);

    steplake!["query", "-f", sql, "-o", odd, sample(STEP)]
        .exits(2)
        .says("--format");
    steplake![
        "query",
        "SELECT 1 / (exec_id - 50) FROM node_stats",
        "-o",
        csv,
        sample(STEP)
    ]
    .exits(1);
    assert_eq!(
        fs::read_to_string(&csv).unwrap().lines().count(),
        75,
        "a failed query must leave the old file"
    );
}

#[test]
fn no_command_writes_over_a_file_that_it_reads() {
    let folder = tempdir().unwrap();
    let content = fs::read(sample("recorded/cnn/run_metadata.json")).unwrap();
    let (profile, sql) = (
        write(&folder, "logs/step.json", &content),
        write(&folder, "q.txt", "SELECT 1"),
    );
    let [logs, pattern, lake] = ["logs", "l*s/*.json", "lake"].map(|name| folder.path().join(name));
    steplake!["export", "--parquet", lake, logs].exits(0);
    for refused in [
        steplake!["query", "SELECT 1", "-o", profile, logs],
        steplake!["query", "SELECT 1", "-o", profile, pattern],
        steplake!["query", "SELECT 1", "-o", lake.join("_steplake.json"), lake],
        steplake!["query", "-f", sql, "-o", sql, logs],
        steplake!["analyze", "steps", "-o", profile, logs],
        steplake!["summary", "-o", profile, logs],
        steplake!["diff", "-o", profile, lake, logs],
        steplake!["list", "-o", profile, logs],
        steplake!["report", "-o", profile, logs],
        steplake!["export", "--chrome-trace", profile, logs],
    ] {
        refused.exits(2).says("are never written");
    }
    // A shell gives these for `logs/*` when the output's name is forgotten.
    for refused in [
        steplake!["report", "-o", profile, sample(STEP)],
        steplake!["export", "--chrome-trace", profile, sample(STEP)],
        steplake!["summary", "-o", profile, sample(STEP)],
    ] {
        refused.exits(2).says("is a profile");
    }
    assert!(fs::read(profile).unwrap() == content);
    // An earlier result among the logs is neither.
    for _ in 0..2 {
        steplake!["export", "--chrome-trace", logs.join("trace.json.gz"), logs].exits(0);
        steplake![
            "query",
            "SELECT * FROM node_stats",
            "-o",
            logs.join("nodes.ndjson"),
            logs
        ]
        .exits(0);
        steplake![
            "query",
            "SELECT 1 AS n",
            "-o",
            logs.join("result.json"),
            logs
        ]
        .exits(0);
    }
}

#[test]
fn wrong_names_get_a_suggestion() {
    let fails = |sql: &str| steplake!["query", sql, sample(STEP)].exits(1);
    fails("SELECT * FROM node_stat").says("no table `node_stat`. Did you mean `node_stats`?");
    fails("SELECT duraton_ns FROM ops").says("Did you mean `duration_ns`?");
    fails("SELECT alloc_bytes FROM ops").says("It is a column of allocations.");
    fails("SELEC 1").says("the SQL is not valid");
    fails("COPY ops TO 'copy.parquet'").says("use `-o FILE`");
    steplake!["query", "SELECT 1"]
        .exits(2)
        .says("at least one source");
    steplake!["query", "SELECT 1", "no/such/folder"]
        .exits(1)
        .says("no/such/folder");
    steplake!["schema", "opps"]
        .exits(1)
        .says("Did you mean `ops`?");
}

#[test]
fn schema_describes_the_columns_that_queries_return() {
    let session = session(sample(STEP));
    for table in steplake::tables()
        .iter()
        .map(|table| table.name())
        .chain(["ops"])
    {
        let described = steplake!["schema", table, "--format", "csv"]
            .exits(0)
            .stdout;
        let described: Vec<_> = described
            .lines()
            .skip(1)
            .map(|line| line.split(',').nth(1).unwrap())
            .collect();
        let schema = session
            .query(&format!("SELECT * FROM {table}"))
            .unwrap()
            .schema();
        assert_eq!(
            described,
            schema
                .fields()
                .iter()
                .map(|field| field.name())
                .collect::<Vec<_>>()
        );
    }
    assert!(
        steplake!["completions", "bash"]
            .exits(0)
            .stdout
            .contains("--parquet")
    );
}

/// A query builds only its own columns, and skips whole passes that they do not need.
#[test]
fn a_column_is_the_same_read_alone_as_with_all_others() {
    let source = sample("recorded/keras_memory");
    let everything = session(&source);
    for table in steplake::tables()
        .iter()
        .filter(|table| ["events", "event_stats"].contains(&table.name()))
    {
        let all = cells(&everything, &format!("SELECT * FROM {}", table.name()));
        for (index, field) in table.schema().fields().iter().enumerate() {
            let mut alone = rows(
                &session(&source),
                &format!("SELECT {} FROM {}", field.name(), table.name()),
            );
            let mut expected: Vec<_> = all.iter().map(|row| row[index].clone()).collect();
            alone.sort();
            expected.sort();
            assert!(
                alone == expected,
                "{}.{} differs",
                table.name(),
                field.name()
            );
        }
    }
}

#[test]
fn a_memory_limit_spills_and_gives_the_same_rows() {
    // Tens of megabytes to sort, from rows that do not all fit their quarter of the limit.
    let sql = "SELECT count(*), sum(length(text)), max(rank) FROM (
                 SELECT text, row_number() OVER (ORDER BY text) AS rank FROM (
                   SELECT repeat(timeline_label, 4) || value AS text FROM node_stats, range(30)))";
    let limited = |limit_bytes| {
        let mut options = QueryOptions::default();
        options.memory_limit_bytes = limit_bytes;
        Session::new(
            Inputs::open([sample("recorded/logs")], &ReadOptions::default()).unwrap(),
            &options,
        )
        .unwrap()
    };
    assert_eq!(
        rows(&limited(Some(32 << 20)), sql),
        rows(&limited(None), sql)
    );
    let everything =
        "SELECT count(*), sum(all_end_rel_micros), sum(length(node_name)) FROM node_stats";
    assert_eq!(
        rows(&limited(Some(1 << 16)), everything),
        ["2664,762691,75960"]
    );
}

#[test]
fn a_session_works_inside_async_code() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(
        runtime.block_on(async { rows(&session(sample(STEP)), "SELECT count(*) FROM ops") }),
        ["74"]
    );
}

#[test]
fn a_sum_that_does_not_fit_fails_instead_of_wrapping() {
    let session = session(sample(STEP));
    for sql in [
        "sum(start_ns) FROM ops",
        "sum(start_ns) FROM ops GROUP BY kind",
        "sum(start_ns) OVER (ORDER BY exec_id) FROM ops",
    ] {
        let error = session
            .query(&format!("SELECT {sql}"))
            .unwrap()
            .find_map(Result::err)
            .unwrap();
        assert!(error.to_string().contains("DECIMAL(38, 0)"), "{error}");
    }
    let values = "(VALUES (1, 1, 5, true), (2, 1, NULL, true), (3, 1, -7, NULL), (4, 2, NULL, true), (5, 3, 2, false)) t(i, g, x, keep)";
    let grouped = format!(
        "SELECT sum(x), sum(x) FILTER (WHERE keep), sum(x / 2.0) FROM {values} GROUP BY g ORDER BY g"
    );
    assert_eq!(
        rows(&session, &grouped),
        ["-2,5,-1.0", "NULL,NULL,NULL", "2,NULL,1.0"]
    );
    let sliding = format!(
        "SELECT sum(x) OVER (ORDER BY i ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM {values} ORDER BY i"
    );
    assert_eq!(rows(&session, &sliding), ["5", "5", "-7", "-7", "2"]);
}

/// Without a limit, steplake computes running aggregates itself. With one, DataFusion does.
#[test]
fn running_aggregates_equal_those_of_datafusion() {
    let mut limited = QueryOptions::default();
    limited.memory_limit_bytes = Some(1 << 30);
    let theirs = Session::new(
        Inputs::open([sample(STEP)], &ReadOptions::default()).unwrap(),
        &limited,
    )
    .unwrap();
    let ours = session(sample(STEP));
    // Partitions longer than a batch, with ties and NULLs among both the keys and the values.
    let table = "(SELECT value AS i, nullif(value % 3, 2) AS g, nullif(value * 7919 % 4001 / 2, 7) AS k,
                    CASE WHEN value > 40 THEN nullif(value * 104729 % 23 - 11, 0) END AS x FROM range(27000))";
    for window in [
        "PARTITION BY g ORDER BY k",
        "ORDER BY g DESC, k NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
        "PARTITION BY g ORDER BY i ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
        "PARTITION BY k ORDER BY i DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    ] {
        // The last four are not of the kind that steplake computes, and share the window with those that are.
        let sql = format!(
            "SELECT sum(x) OVER w, min(x * i) OVER w, max(x) OVER w AS m, sum(1) OVER w, sum(x / 2.0) OVER w,
               sum(x) FILTER (WHERE i % 2 = 0) OVER w, count(x) OVER w, rank() OVER w
             FROM {table} WINDOW w AS ({window}) ORDER BY i"
        );
        assert!(rows(&ours, &sql) == rows(&theirs, &sql), "{window}");
        let goes_by_row = |session| {
            rows(session, &format!("EXPLAIN {sql}"))
                .concat()
                .contains("BoundedWindowAggExec")
        };
        assert_eq!(
            [goes_by_row(&ours), goes_by_row(&theirs)],
            [false, true],
            "{window}"
        );
    }
    let others = format!(
        "SELECT sum(x) OVER (ORDER BY i ROWS BETWEEN 2 PRECEDING AND CURRENT ROW),
           sum(x) OVER (ORDER BY k RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
           max(x) OVER (ORDER BY i DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING),
           sum(x) OVER (ORDER BY i), sum(x) OVER (ORDER BY i DESC)
         FROM {table} ORDER BY i LIMIT 100"
    );
    assert!(rows(&ours, &others) == rows(&theirs, &others));
}

#[test]
fn a_window_gets_whole_partitions_however_they_lie_across_batches() {
    let session = session(sample(STEP));
    // A batch has 8,192 rows.
    for size in [1, 3, 8192, 10_000, 40_000] {
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE first = value - value % {size} AND n = least({size}, 30000 - first))
             FROM (SELECT value, min(value) OVER w AS first, count(*) OVER w AS n
                   FROM range(30000) WINDOW w AS (PARTITION BY nullif(value / {size}, 1)))"
        );
        assert_eq!(rows(&session, &sql), ["30000,30000"], "{size}");
        assert!(
            rows(&session, &format!("EXPLAIN {sql}"))
                .concat()
                .contains("StreamedWindowAggExec")
        );
    }
}

/// The three runs have twelve steps each, and ops of one kind.
#[test]
fn a_grouped_subquerys_key_is_not_taken_for_the_key_of_its_join() {
    let session = session(sample("recorded/logs"));
    let with = "WITH kinds AS (SELECT DISTINCT kind FROM ops),
                     joined AS (SELECT DISTINCT kind, run, step FROM kinds CROSS JOIN steps)";
    let sorted = rows(
        &session,
        &format!("{with} SELECT * FROM joined ORDER BY kind, step DESC, run DESC LIMIT 2"),
    );
    assert_eq!(sorted, ["compute,wide,11", "compute,baseline_again,11"]);
    let counted = format!(
        "{with} SELECT kind, count(*) FROM (SELECT kind, run FROM joined GROUP BY kind, run) GROUP BY kind"
    );
    assert_eq!(rows(&session, &counted), ["compute,3"]);
}
