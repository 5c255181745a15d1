//! `steplake query`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use steplake::{Error, Result};

use super::args::{SessionArgs, open, read_text};
use super::choice::ChoiceArgs;
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::render::Origin;
use super::{Exit, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake query \"SELECT run, sum(self_ns) AS ns FROM ops GROUP BY run\" lake
  steplake query --format csv \"SELECT step, wall_ns FROM steps\" logs/train
  steplake query -f slow_ops.sql -o slow_ops.parquet lake

`steplake schema` describes the tables.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "steplake query [OPTIONS] <SQL> <SOURCE>...\n       steplake query [OPTIONS] -f <FILE> <SOURCE>...")]
pub(super) struct Args {
    /// The SQL, unless -f gives it; then profiles, folders of them, or datasets
    #[arg(value_name = "SQL | SOURCE", required = true)]
    arguments: Vec<PathBuf>,
    /// Read the SQL from a file
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(mut args: Args) -> Result<Exit> {
    let started = Instant::now();
    let sql = match &args.file {
        Some(path) => read_text(path)?,
        None => args.arguments.remove(0).to_string_lossy().into_owned(),
    };
    if args.arguments.is_empty() || (args.file.is_none() && Path::new(&sql).exists()) {
        return Err(Error::Usage(
            "give the SQL first and then at least one source: steplake query \"SELECT …\" logs"
                .into(),
        ));
    }
    let mut options = args.session.read.options_with(args.choice.selection());
    options.needed_runs = steplake::runs_named_in(&sql);
    let session = args.session.start(open(&args.arguments, &options)?)?;
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    args.output
        .check(session.inputs().local_files().chain(args.file))?;
    let answer = session.sql(&sql, &control)?;
    drop(bar);
    let written = args
        .output
        .write(&Origin::Sql(sql), &answer.schema(), answer);
    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    written.map(|_| Exit::after(&outcome))
}
