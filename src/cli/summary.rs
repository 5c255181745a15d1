//! `steplake summary`.

use std::path::PathBuf;
use std::time::Instant;

use super::args::SessionArgs;
use super::output::OutputArgs;
use super::{Exit, terminal};
use crate::Result;
use crate::cli::render::Format;
use crate::summary::{summarise, text};

const EXAMPLES: &str = "\
Examples:
  steplake summary logs/train
  steplake summary --all logs
  steplake summary --format json lake";

/// Show step time, where it goes, the top ops, peak memory and findings, on one screen
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// With more than three runs, show each in full instead of on one line
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

/// With more runs than this, each gets one line.
const MAX_DETAILED_RUNS: usize = 3;

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let session = args.session.open(&args.sources)?;
    let control = steplake::Control::new();
    let bar = crate::cli::progress::ProgressBar::watch(&control);
    args.output.check(session.inputs().local_files())?;
    let runs = summarise(&session, &control)?;
    drop(bar);
    let written = match args.output.format()? {
        Format::Table => {
            let lay_out = if args.all || runs.len() <= MAX_DETAILED_RUNS {
                text::details
            } else {
                text::overview
            };
            args.output.write_text(&lay_out(&runs, terminal::width()))
        }
        _ => text::rows(&runs).and_then(|rows| args.output.write_batch(rows)),
    };
    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    written.map(|()| Exit::after(&outcome))
}
