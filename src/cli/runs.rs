//! `steplake runs`.

use std::path::PathBuf;
use std::time::Instant;

use steplake::{Result, analysis};

use super::args::SessionArgs;
use super::choice::ChoiceArgs;
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::render::Origin;
use super::{Exit, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake runs lake
  steplake runs --run 'nightly/*' --label branch=main --format csv lake";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let started = Instant::now();
    let session = args.session.open(&args.sources, &args.choice)?;
    args.output.check(session.inputs().local_files())?;
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    let answer = analysis::find("runs")?
        .with_defaults()?
        .run(&session, &control)?;
    drop(bar);
    let written = args
        .output
        .write(&Origin::built_in("runs"), &answer.schema(), answer);
    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    written.map(|_| Exit::after(&outcome))
}
