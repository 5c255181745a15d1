//! `steplake diff`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::args::SessionArgs;
use super::output::OutputArgs;
use super::{Exit, terminal};
use crate::cli::render::Format;
use crate::diff::{Comparison, Options, Side};
use crate::{Inputs, Outcome, Result};

const EXAMPLES: &str = "\
Examples:
  steplake diff logs/baseline logs/wide
  steplake diff --check --threshold 5 --format markdown 'logs/main_*' logs/branch
  steplake diff lake lake --base-run monday --base-run tuesday --candidate-run wednesday

Where a side holds several runs, their spread counts as noise.";

/// Compare step time, memory, ops and configuration, and tell change from noise
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Before: a profile, a folder of one or more runs, a quoted glob, or a dataset
    base: PathBuf,
    /// After: the same
    candidate: PathBuf,
    /// Exit with 4 if step time or peak memory is worse by more than both the threshold and the noise
    #[arg(long)]
    check: bool,
    /// How much worse is a regression
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = parse_percent)]
    threshold: f64,
    /// Take only this run of BASE; repeat for more
    #[arg(long, value_name = "RUN")]
    base_run: Vec<String>,
    /// Take only this run of CANDIDATE; repeat for more
    #[arg(long, value_name = "RUN")]
    candidate_run: Vec<String>,
    /// Count the first step of each run too
    #[arg(long)]
    include_warmup: bool,
    /// Ops to show in each list of a table or of Markdown. Other formats have them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Seeds the shuffles that measure noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    match text.trim_end_matches('%').trim().parse::<f64>() {
        Ok(number) if number > 0.0 && number < 1.0 && !text.ends_with('%') => Err(format!(
            "write {text}% or {}%, whichever you mean",
            (number * 1e8).round() / 1e6
        )),
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("expected a percentage such as 10 or 2.5%".into()),
    }
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let (base, base_outcome) = measure(args, &args.base, &args.base_run)?;
    let (candidate, candidate_outcome) = measure(args, &args.candidate, &args.candidate_run)?;
    let comparison = Comparison::of(
        &[base, candidate],
        Options {
            threshold_percent: args.threshold,
            seed: args.seed,
        },
    )?;
    let written = write(args, &comparison);
    if args.check && comparison.has_regression() {
        // The gate must hold even if the reader has gone, as with `| head`.
        match written {
            Ok(()) => terminal::note(&format!("check failed. {}", comparison.headline())),
            Err(error) => terminal::print_error(&error),
        }
        return Ok(Exit::Regression);
    }
    if args.check && comparison.is_inconclusive() {
        terminal::note(
            "warning: the check is inconclusive, and so does not fail. Trace more steps",
        );
    }
    written.map(|()| {
        Exit::after(if base_outcome.is_damaged() {
            &base_outcome
        } else {
            &candidate_outcome
        })
    })
}

/// One side at a time, so that only one is ever decoded in memory.
fn measure(args: &Args, source: &PathBuf, runs: &[String]) -> Result<(Side, Outcome)> {
    let mut inputs = Inputs::open([source], &args.session.read.options())?;
    args.output.check(inputs.local_files())?;
    inputs.keep_runs(runs)?;
    let session = args.session.start(inputs)?;
    let control = steplake::Control::new();
    let bar = crate::cli::progress::ProgressBar::watch(&control);
    let side = Side::measure(&session, args.include_warmup, &control)?;
    drop(bar);
    terminal::print_diagnostics(&session.outcome().diagnostics);
    Ok((side, session.outcome()))
}

fn write(args: &Args, comparison: &Comparison) -> Result<()> {
    match args.output.format()? {
        Format::Markdown => args
            .output
            .write_text(&comparison.to_text(true, None, args.top)),
        Format::Table => {
            let width = std::io::stdout().is_terminal().then(terminal::width);
            args.output
                .write_text(&comparison.to_text(false, width, args.top))
        }
        _ => {
            comparison
                .notes
                .iter()
                .for_each(|note| terminal::note(&format!("note: {note}")));
            args.output.write_batch(comparison.to_batch()?)
        }
    }
}
