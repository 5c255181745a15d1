//! `steplake report`.

use std::path::PathBuf;
use std::time::Instant;

use super::args::SessionArgs;
use super::output::{refuse_input_as_output, write_file};
use super::{Exit, terminal};
use crate::display::units;
use crate::report::{self, MAX_RUNS};
use crate::{Error, Result};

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
    /// Show only this run; repeat for more, up to 8
    #[arg(long, value_name = "NAME")]
    run: Vec<String>,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let mut inputs = args.session.read.open(&args.sources)?;
    refuse_input_as_output(&args.output, inputs.local_files())?;
    inputs.keep_runs(&args.run)?;
    let (runs, mut notes): (Vec<_>, _) = (
        inputs.runs().into_iter().map(str::to_owned).collect(),
        Vec::new(),
    );
    if runs.len() > MAX_RUNS {
        inputs.keep_runs(&runs[..MAX_RUNS])?;
        notes.push(format!(
            "The page shows the first {MAX_RUNS} of {} runs, by name. --run chooses others.",
            runs.len()
        ));
        terminal::note(&format!("warning: {}", notes[0]));
    }
    let session = args.session.start(inputs)?;
    let control = steplake::Control::new();
    let bar = crate::cli::progress::ProgressBar::watch(&control);
    let size_bytes = write_file(&args.output, |out| {
        let page = report::render(&session, &notes, &control)?;
        out.write_all(page.as_bytes())
            .map(|()| page.len())
            .map_err(Error::io("write", args.output.display()))
    })?;
    drop(bar);
    let outcome = session.outcome();
    let written = format!(
        "wrote {} ({})",
        args.output.display(),
        units::bytes(size_bytes as f64)
    );
    terminal::report_writing(&outcome, written, started);
    Ok(Exit::after(&outcome))
}
