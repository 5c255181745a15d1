//! `query` and `schema`: output formats, errors, and reading only what is needed.

use std::fs;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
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
fn a_session_works_inside_async_code() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(
        runtime.block_on(async { rows(&session(sample(STEP)), "SELECT count(*) FROM ops") }),
        ["74"]
    );
}

/// A hash join holds its first input in memory, and streams its second.
#[test]
fn a_join_holds_the_smaller_table_whichever_is_written_first() {
    let session = session(sample(STEP));
    let op_count = &rows(&session, "SELECT count(*) FROM node_stats")[0];
    for tables in ["node_stats JOIN profiles", "profiles JOIN node_stats"] {
        let sql = format!("EXPLAIN SELECT exec_id, message_type FROM {tables} USING (profile_id)");
        let plan = rows(&session, &sql).concat();
        let after_each_scan = plan.split("decoded_rows=").skip(1);
        let row_counts: Vec<_> = after_each_scan
            .filter_map(|text| text.split_whitespace().next())
            .collect();
        assert_eq!(row_counts, ["1", op_count], "{plan}");
    }
}
