//! `steplake report`: writes the page for the chosen runs.

use std::path::PathBuf;
use std::time::Instant;

use steplake::report::{self, ReportOptions, TrendBy};
use steplake::{Error, Result};

use super::args::SessionArgs;
use super::choice::ChoiceArgs;
use super::progress::ProgressBar;
use super::{Exit, interrupt, terminal};
use crate::display::units;

const EXAMPLES: &str = "\
Examples:
  steplake report -o report.html logs/train
  steplake report -o report.html --run baseline --run wide lake
  steplake report -o report.html --run 'nightly/*' --trend-by commit lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Chart step time and peak memory over the runs, by `time` or by a label [default: by time, of more than 8 runs]
    #[arg(long, value_name = "time|LABEL")]
    trend_by: Option<String>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let inputs = args
        .session
        .read
        .open(&args.sources, args.choice.selection())?;
    steplake::check_output(&args.output, inputs.local_files())?;
    let mut options = ReportOptions::default();
    options.trend_by = args.trend_by.as_deref().map(|text| match text {
        "time" => TrendBy::Time,
        label => TrendBy::Label(label.to_owned()),
    });

    let session = args.session.start(inputs)?;
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    // The file is opened first, so that a wrong path fails before the long work.
    let report = steplake::write_output(&args.output, |out| {
        let report = report::build(&session, &options, &control)?;
        out.write_all(report.html.as_bytes())
            .map_err(Error::io("write", args.output.display()))?;
        Ok(report)
    })?;
    drop(bar);

    if !report.left_out_runs.is_empty() {
        terminal::note(&format!(
            "note: the page shows {} runs in full, and leaves out the details of {} more. --run chooses others",
            report.runs.len(),
            report.left_out_runs.len()
        ));
    }
    let outcome = session.outcome();
    let size = units::bytes(report.html.len() as f64);
    let written = format!("wrote {} ({size})", args.output.display());
    terminal::report_writing(&outcome, written, started);
    Ok(Exit::after(&outcome))
}
