//! `steplake report`: writes the page for the chosen runs.

use std::path::PathBuf;
use std::time::Instant;

use steplake::report::{self, MAX_RUNS, ReportOptions};
use steplake::{Error, Inputs, Result};

use super::args::SessionArgs;
use super::choice::ChoiceArgs;
use super::progress::ProgressBar;
use super::{Exit, interrupt, terminal};
use crate::display::units;

const EXAMPLES: &str = "\
Examples:
  steplake report -o report.html logs/train
  steplake report -o report.html --run baseline --run wide lake";

/// Write one page of findings, charts and tables that opens offline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let mut inputs = args
        .session
        .read
        .open(&args.sources, args.choice.selection())?;
    steplake::check_output(&args.output, inputs.local_files())?;
    let mut options = ReportOptions::default();
    if let Some(note) = keep_runs_that_fit(&mut inputs)? {
        terminal::note(&format!("warning: {note}"));
        options.notes.push(note);
    }

    let session = args.session.start(inputs)?;
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    // The file is opened first, so that a wrong path fails before the long work.
    let size_bytes = steplake::write_output(&args.output, |out| {
        let html = report::build(&session, &options, &control)?.html;
        out.write_all(html.as_bytes())
            .map_err(Error::io("write", args.output.display()))?;
        Ok(html.len())
    })?;
    drop(bar);

    let outcome = session.outcome();
    let size = units::bytes(size_bytes as f64);
    let written = format!("wrote {} ({size})", args.output.display());
    terminal::report_writing(&outcome, written, started);
    Ok(Exit::after(&outcome))
}

/// Drops the runs that the page has no room for, so that they are not read. If there are any, it
/// returns a note that says so.
fn keep_runs_that_fit(inputs: &mut Inputs) -> Result<Option<String>> {
    let runs: Vec<String> = inputs.runs().into_iter().map(str::to_owned).collect();
    if runs.len() <= MAX_RUNS {
        return Ok(None);
    }
    inputs.keep_runs(&runs[..MAX_RUNS])?;
    Ok(Some(format!(
        "The page shows the first {MAX_RUNS} of {} runs, by name. --run chooses others.",
        runs.len()
    )))
}
