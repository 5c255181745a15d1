//! Holds every kernel equal to the SQL that it stands in for, on made-up tables.
//!
//! A session whose `ops` has been replaced runs the SQL as it is printed. So each result is worked
//! out twice over the same rows: in a plain session, and in one where `ops` is replaced by itself.
//! `STEPLAKE_ORACLE_SEEDS=100` tries more tables.

mod made_up;

use arrow::array::RecordBatch;
use arrow::util::display::array_value_to_string;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::made_up::MadeUp;
use crate::analysis::{self, Analysis, Statement};
use crate::control::Control;
use crate::diff::{self, DiffOptions, MeasureOptions, Side};
use crate::error::Error;
use crate::inputs::{Inputs, ReadOptions};
use crate::query::{QueryOptions, Session};
use crate::summary;
use crate::tables::ops;

const DEFAULT_SEEDS: u64 = 3;

/// The same rows, with kernels and without.
struct Sessions {
    with_kernels: Session,
    plain_sql: Session,
}

fn session_of(tables: &MadeUp, budget_bytes: usize, options: &QueryOptions) -> Session {
    // Its rows are never read. It only keeps the tables from being taken for empty.
    let inputs = Inputs::open(["samples/recorded/cnn"], &ReadOptions::default()).unwrap();
    let session = Session::new(inputs, options).unwrap();
    session.use_rows(tables.batches.clone(), budget_bytes);
    session
}

fn each_case(check: impl Fn(&Sessions, &MadeUp, &mut ChaCha8Rng, u64)) {
    let given = std::env::var("STEPLAKE_ORACLE_SEEDS");
    for seed in 0..given.map_or(DEFAULT_SEEDS, |count| count.parse().unwrap()) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let tables = MadeUp::new(&mut random);
        // All in files, all in memory, and some of each. Files give only the columns that are asked
        // for, so a kernel that forgets one is found out.
        let budget_bytes = [0, usize::MAX, 400_000][seed as usize % 3];
        let sessions = Sessions {
            with_kernels: session_of(&tables, budget_bytes, &QueryOptions::default()),
            plain_sql: session_of(&tables, usize::MAX, &QueryOptions::default()),
        };
        let replace_ops = format!("CREATE OR REPLACE VIEW ops AS {}", ops::view_sql());
        assert_eq!(sessions.plain_sql.query(&replace_ops).unwrap().count(), 0);
        assert!(
            sessions
                .with_kernels
                .has_original_tables(&Control::new())
                .unwrap()
        );
        assert!(
            !sessions
                .plain_sql
                .has_original_tables(&Control::new())
                .unwrap()
        );
        check(&sessions, &tables, &mut random, seed);
    }
}

/// The names and types of the columns, and then each row.
fn lines(batch: &RecordBatch) -> Vec<String> {
    let fields = batch.schema_ref().fields().iter();
    let heading = fields.map(|field| format!("{} {}, ", field.name(), field.data_type()));
    let mut lines = vec![heading.collect()];
    for row in 0..batch.num_rows() {
        let cells = batch
            .columns()
            .iter()
            .map(|column| match column.is_null(row) {
                true => "NULL".to_owned(),
                false => format!("{:?}", array_value_to_string(column, row).unwrap()),
            });
        lines.push(cells.collect::<Vec<_>>().join(" "));
    }
    lines
}

#[track_caller]
fn assert_same_rows(found: &RecordBatch, expected: &RecordBatch, what: &str) {
    let (found, expected) = (lines(found), lines(expected));
    for (found_line, expected_line) in found.iter().zip(&expected) {
        assert_eq!(found_line, expected_line, "{what}\n{}", expected[0]);
    }
    assert_eq!(found.len(), expected.len(), "{what}");
}

fn result(statement: &Statement, session: &Session) -> RecordBatch {
    let answer = statement.run(session, &Control::new()).unwrap();
    answer.into_result_set().unwrap().0
}

/// Values for about half of an analysis's parameters.
fn some_values(
    analysis: &Analysis,
    tables: &MadeUp,
    random: &mut ChaCha8Rng,
) -> Vec<(String, String)> {
    let profile_id = tables.profile_ids.choose(random).unwrap().to_string();
    let mut values = Vec::new();
    for parameter in &analysis.parameters {
        let choices: &[&str] = match parameter.name.as_str() {
            "include_warmup" | "percentiles" | "by_shape" => &["true", "false"],
            "top" | "points" | "programs" => &["1", "2", "5", "1000"],
            "short_ns" => &["1", "3"],
            "by" => &["scope", "line"],
            "depth" => &["1", "3", "13"],
            "device" => &["GPU", "GPU:1", "CPU:0"],
            "step" => &["0", "1", "2"],
            "profile_id" => &[&profile_id],
            other => panic!("add values for the parameter `{other}`"),
        };
        if random.random_bool(0.5) {
            values.push((
                parameter.name.clone(),
                choices.choose(random).unwrap().to_string(),
            ));
        }
    }
    values
}

#[test]
fn every_analysis_gives_the_rows_of_its_sql() {
    each_case(|sessions, tables, random, seed| {
        for analysis in analysis::all().unwrap() {
            let values = match seed {
                0 => Vec::new(),
                _ => some_values(analysis, tables, random),
            };
            let statement = analysis.bind(&values).unwrap();
            let expected = result(&statement, &sessions.plain_sql);
            let what = format!("seed {seed}: {} {values:?}", analysis.name);
            assert_same_rows(
                &result(&statement, &sessions.with_kernels),
                &expected,
                &what,
            );

            // The first three have no kernel, and the last two no SQL, so nothing is compared there.
            let may_be_empty = [
                "configs",
                "host_transfers",
                "program_memory",
                "compilations",
                "host_functions",
            ]
            .contains(&analysis.name.as_str());
            assert!(
                seed > 0 || may_be_empty || expected.num_rows() > 0,
                "{what} has no rows"
            );
        }
    });
}

#[test]
fn kernels_that_share_their_passes_give_the_same_summary_and_diff() {
    each_case(|sessions, _, _, seed| {
        let control = Control::new();
        let [found, expected] = [&sessions.with_kernels, &sessions.plain_sql].map(|session| {
            let summary = summary::summarise(session, &control).unwrap();
            let sides = [false, true].map(|include_warmup| {
                Side::measure(session, &MeasureOptions { include_warmup }, &control).unwrap()
            });
            let comparison = diff::compare(&sides[0], &sides[1], &DiffOptions::default(), &control);
            [
                summary.to_batch().unwrap(),
                comparison.unwrap().to_batch().unwrap(),
            ]
        });
        for (found, expected) in found.iter().zip(&expected) {
            assert!(expected.num_rows() > 0);
            assert_same_rows(found, expected, &format!("seed {seed}"));
        }
    });
}

#[test]
fn a_kernel_that_outgrows_the_memory_limit_says_so() {
    let tables = MadeUp::new(&mut ChaCha8Rng::seed_from_u64(0));
    let options = QueryOptions {
        memory_limit_bytes: Some(4096),
    };
    let session = session_of(&tables, 0, &options);
    let statement = analysis::find("memory_peak")
        .unwrap()
        .with_defaults()
        .unwrap();
    let result = statement.run(&session, &Control::new());
    assert!(
        matches!(result, Err(Error::MemoryLimit { .. })),
        "{result:?}"
    );
}
