//! `steplake analyze`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};

use super::args::{SessionArgs, parse_key_value, read_text};
use super::output::OutputArgs;
use super::{Exit, terminal};
use crate::analysis::{self, Analysis, Statement, reference};
use crate::cli::render::Format;
use crate::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  steplake analyze --list
  steplake analyze --list top_ops
  steplake analyze top_ops --param top=5 logs/train
  steplake analyze live_at_peak --format csv lake
  steplake analyze memory_peak --print-sql
  steplake analyze my_analysis.sql --param op_type=MatMul lake";

/// More runs without rows are only counted.
const MAX_NAMED_RUNS: usize = 5;

/// Run a ready-made analysis, or one of your own
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A built-in analysis, or a .sql file in the same form
    #[arg(value_name = "NAME", required_unless_present = "list")]
    name: Option<PathBuf>,
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Set a parameter; may be repeated
    #[arg(short, long = "param", value_name = "KEY=VALUE", value_parser = parse_key_value)]
    params: Vec<(String, String)>,
    /// List the analyses; with NAME, describe its parameters and columns
    #[arg(long, conflicts_with_all = ["sources", "params", "print_sql"])]
    list: bool,
    /// Print the statement with its parameters filled in, and run nothing
    #[arg(long, conflicts_with_all = ["format", "output"])]
    print_sql: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let Some(name) = &args.name else {
        return list(analysis::all()?, &args.output);
    };
    args.output.check([name.clone()])?;
    let analysis = load(name)?;
    if args.list {
        return match args.output.format()? {
            Format::Table | Format::Markdown => args
                .output
                .write_text(&reference::markdown(&analysis))
                .map(|()| Exit::Done),
            _ => list(&[analysis], &args.output),
        };
    }
    let statement = analysis.bind(&args.params)?;
    if args.print_sql {
        if let Some(reason) = &analysis.not_portable {
            terminal::note(&format!(
                "note: `{}` is not portable: {reason}",
                analysis.name
            ));
        }
        return terminal::print(&format!("{}\n", statement.sql)).map(|()| Exit::Done);
    }
    if args.sources.is_empty() {
        return Err(Error::Usage(format!(
            "give at least one source: steplake analyze {} logs",
            analysis.name
        )));
    }

    let session = args.session.open(&args.sources)?;
    let control = steplake::Control::new();
    let bar = crate::cli::progress::ProgressBar::watch(&control);
    args.output.check(session.inputs().local_files())?;
    let [result, runs] = analysis::start(
        &session,
        [
            statement,
            Statement::of_sql("SELECT DISTINCT run FROM profiles"),
        ],
        &control,
    )?;
    drop(bar);
    let runs = runs.into_result_set()?;
    let mut unanswered: BTreeSet<_> = runs.iter().filter_map(|row| row.text("run")).collect();
    let tick_off = |batch: &Result<RecordBatch>| {
        match batch
            .iter()
            .find_map(|batch| batch.column_by_name("run")?.as_string_opt::<i32>())
        {
            Some(runs) => runs
                .iter()
                .flatten()
                .for_each(|run| _ = unanswered.remove(run)),
            None => unanswered.clear(),
        };
    };
    let written = args
        .output
        .write(&result.schema(), result.inspect(tick_off));
    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    note_absence(&analysis, written?, &unanswered, !args.params.is_empty());
    Ok(Exit::after(&outcome))
}

fn list(analyses: &[Analysis], output: &OutputArgs) -> Result<Exit> {
    output
        .write_batch(reference::list(analyses)?)
        .map(|()| Exit::Done)
}

/// A built-in analysis, or a `.sql` file.
pub(super) fn load(name: &Path) -> Result<Analysis> {
    let shown = name.to_string_lossy();
    match analysis::find(&shown) {
        Ok(built_in) => Ok(built_in.clone()),
        Err(_)
            if name
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) =>
        {
            Analysis::parse(&shown, &read_text(name)?)
        }
        Err(_) if name.exists() => Err(Error::Usage(format!(
            "{shown} is not an analysis. Give a name from `steplake analyze --list` or a .sql file, and then the sources"
        ))),
        Err(error) => Err(error),
    }
}

fn note_absence(
    analysis: &Analysis,
    row_count: u64,
    unanswered: &BTreeSet<&str>,
    has_params: bool,
) {
    if row_count > 0 && (unanswered.is_empty() || analysis.needs.is_none()) {
        return;
    }
    let mut text = "note: no rows".to_owned();
    if row_count > 0 {
        text += &format!(
            " for {}",
            unanswered
                .iter()
                .copied()
                .take(MAX_NAMED_RUNS)
                .collect::<Vec<_>>()
                .join(", ")
        );
        if unanswered.len() > MAX_NAMED_RUNS {
            text += &format!(" and {} more", unanswered.len() - MAX_NAMED_RUNS);
        }
    }
    if has_params {
        text += " with these parameters";
    }
    if analysis.needs.is_some() {
        text += &format!(". {}", analysis.absence());
    }
    terminal::note(&text);
}
