//! `steplake summary`: each run's main figures and findings, on one screen or as rows.

use std::path::PathBuf;
use std::time::Instant;

use steplake::Result;
use steplake::summary::{self, Summary};

use super::args::SessionArgs;
use super::choice::ChoiceArgs;
use super::follow_up::{FollowUp, Reading};
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::render::Format;
use super::render::summary::SummaryLayout;
use super::{Exit, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake summary logs/train
  steplake summary --all logs
  steplake summary --format json lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// Show every run in full. Otherwise, with more than three runs, each gets one line
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

/// With more runs than this, each gets one line.
const MAX_DETAILED_RUNS: usize = 3;

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let session = args.session.open(&args.sources, &args.choice)?;
    args.output.check(session.inputs().local_files())?;
    let control = interrupt::control();
    let summary = {
        let _bar = ProgressBar::watch(&control);
        summary::summarise(&session, &control)?
    };

    // Damage in the input is reported even if the output cannot be written.
    let written = write(args, &summary);
    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    written?;
    Ok(Exit::after(&outcome))
}

fn write(args: &Args, summary: &Summary) -> Result<()> {
    if args.output.format()? != Format::Table {
        return args.output.write_batch("summary", summary.to_batch()?);
    }
    let runs = summary.runs();
    let reading = &Reading::new(&args.sources, &args.choice, &args.session);
    let layout = SummaryLayout {
        screen: args.output.screen(),
        lists_each_device: args.output.wide,
        follow_up: FollowUp { reading, runs },
    };
    let text = if args.all || runs.len() <= MAX_DETAILED_RUNS {
        layout.details(runs)
    } else {
        layout.overview(runs)
    };
    args.output.write_text(&text)
}
