//! A dataset that is kept for long: choosing its runs, managing them, and noticing damage.

mod checks;
mod choosing;
mod managing;

use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};

use crate::steplake;
use crate::support::files::write;

/// 2026-01-01T00:00:00Z.
const NEW_YEAR_MICROS: i64 = 1_767_225_600_000_000;
const DAY_MICROS: i64 = 86_400_000_000;

/// One step on a day of January 2026, in which each of two GPUs runs one op.
fn step_on(day: i64, op_micros: i64) -> String {
    let start = NEW_YEAR_MICROS + (day - 1) * DAY_MICROS;
    let device = |index: i64| {
        let times = format!(
            "all_start_micros: {start} op_end_rel_micros: {op_micros} all_end_rel_micros: {op_micros}"
        );
        format!(
            "dev_stats {{ device: '/device:GPU:{index}/stream:all' node_stats {{ node_name: 'op{index}:MatMul' {times} }} }}\n"
        )
    };
    device(0) + &device(1)
}

struct Lake {
    folder: TempDir,
    path: PathBuf,
}

impl Lake {
    /// `nightly/1`, `nightly/2` and `lr[0]`, of January 1 to 3, whose ops take 100, 200 and 300 µs.
    fn of_three_runs() -> Lake {
        let folder = tempdir().unwrap();
        let lake = Lake {
            path: folder.path().join("lake"),
            folder,
        };
        for (day, run, label) in [
            (1, "nightly/1", "branch=main"),
            (2, "nightly/2", "branch=fix"),
            (3, "lr[0]", "branch=main"),
        ] {
            let file = write(
                &lake.folder,
                &format!("{day}.pbtxt"),
                step_on(day, day * 100),
            );
            steplake![
                "export",
                "--parquet",
                lake.path,
                "--run",
                run,
                "--label",
                label,
                file
            ]
            .exits(0);
        }
        lake
    }

    fn source(&self, day: i64) -> PathBuf {
        self.folder.path().join(format!("{day}.pbtxt"))
    }

    fn runs(&self) -> String {
        answer(&self.path, "SELECT DISTINCT run FROM ops ORDER BY 1", &[])
    }
}

/// The rows as CSV without its heading, joined by spaces.
#[track_caller]
fn answer(source: &Path, sql: &str, flags: &[&str]) -> String {
    let mut query = crate::support::command(&[&"query", &"--format=csv", &sql, &source]);
    let ran = crate::support::finish(query.args(flags)).exits(0);
    ran.stdout.lines().skip(1).collect::<Vec<_>>().join(" ")
}

/// A table's files that hold rows.
fn files_of(lake: &Path, table: &str) -> Vec<PathBuf> {
    let entries = lake.join(table).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.ends_with("empty.parquet"));
    paths.sort();
    paths
}
