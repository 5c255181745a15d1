//! `steplake diff`: compares two sources, and can fail a build on a regression.

use std::path::{Path, PathBuf};

use steplake::diff::{self, DiffOptions, MeasureOptions, PairBy, Side};
use steplake::{Outcome, Result, Selection};

use super::args::{SessionArgs, parse_key_value};
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::render::Format;
use super::render::diff::{DiffLayout, Judged};
use super::{Exit, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake diff logs/baseline logs/wide
  steplake diff --check --threshold 5 --format markdown 'logs/main_*' logs/branch
  steplake diff lake lake --base-run monday --base-run tuesday --candidate-run wednesday
  steplake diff --check --pair-by name 'sweep/old_*' 'sweep/new_*'

If a side holds several runs, the differences between them count as noise.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Before: a profile, a folder of one or more runs, a quoted glob, or a dataset
    base: PathBuf,
    /// After: a source of any of those kinds
    candidate: PathBuf,
    /// Exit with 4 if step time, total time or peak memory is worse by more than both the threshold and the noise
    #[arg(long)]
    check: bool,
    /// Like --check, and also exit with 5 if the data is too little to decide
    #[arg(long)]
    fail_inconclusive: bool,
    /// Compare matching runs pair by pair. Runs match by a label, or by `name` without the part that all of a side's names share
    #[arg(long, value_name = "name|LABEL")]
    pair_by: Option<String>,
    /// How much worse a figure must be to count as a regression
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = parse_percent)]
    threshold: f64,
    /// Take only the runs of BASE with this name, or that match this glob; repeat for more
    #[arg(long, value_name = "PATTERN")]
    base_run: Vec<String>,
    /// The same for CANDIDATE
    #[arg(long, value_name = "PATTERN")]
    candidate_run: Vec<String>,
    /// Take only the sources of BASE with this label; repeat for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    base_label: Vec<(String, String)>,
    /// The same for CANDIDATE
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    candidate_label: Vec<(String, String)>,
    /// Take only these captures of BASE; repeat for more
    #[arg(long, value_name = "PATTERN")]
    base_capture: Vec<String>,
    /// The same for CANDIDATE
    #[arg(long, value_name = "PATTERN")]
    candidate_capture: Vec<String>,
    /// Count each run's first step too, which is otherwise left out as warm-up
    #[arg(long)]
    include_warmup: bool,
    /// Ops to show in each list of a table or of Markdown. Other formats have them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// The seed for the random shuffles that measure noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
    let Some(percent) = number.filter(|number| number.is_finite() && *number >= 0.0) else {
        return Err("expected a percentage such as 10 or 2.5%".into());
    };
    // A bare 0.1 may be meant as a fraction, and a wrong guess would be out by a hundred times.
    if percent > 0.0 && percent < 1.0 && !text.ends_with('%') {
        // Rounding hides the error of binary fractions: 0.07 times 100 is not quite 7.
        let if_a_fraction = (percent * 1e8).round() / 1e6;
        return Err(format!(
            "write {text}% or {if_a_fraction}%, whichever you mean"
        ));
    }
    Ok(percent)
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let base = measure(
        args,
        &args.base,
        selection(&args.base_run, &args.base_label, &args.base_capture),
    )?;
    let candidate = measure(
        args,
        &args.candidate,
        selection(
            &args.candidate_run,
            &args.candidate_label,
            &args.candidate_capture,
        ),
    )?;
    let mut options = DiffOptions::default();
    options.threshold_percent = args.threshold;
    options.seed = args.seed;
    let control = interrupt::control();
    let judged = match args.pair_by.as_deref() {
        None => Judged::Whole(Box::new(diff::compare(
            &base.side,
            &candidate.side,
            &options,
            &control,
        )?)),
        Some(text) => {
            let pair_by = match text {
                "name" => PairBy::Name,
                label => PairBy::Label(label.to_owned()),
            };
            Judged::Paired(diff::compare_pairs(
                &base.side,
                &candidate.side,
                &pair_by,
                &options,
                &control,
            )?)
        }
    };

    let written = write(args, &judged);
    let failure = if judged.is_regression() && (args.check || args.fail_inconclusive) {
        Some(Exit::Regression)
    } else {
        (judged.is_inconclusive() && args.fail_inconclusive).then_some(Exit::Inconclusive)
    };
    if let Some(exit) = failure {
        // The check must fail even if the reader has gone, as with `| head`.
        match written {
            Ok(()) => terminal::note(&format!("check failed. {}", judged.headline())),
            Err(error) => terminal::print_error(&error),
        }
        return Ok(exit);
    }
    if args.check && judged.is_inconclusive() {
        terminal::note(
            "warning: the check is inconclusive, and so does not fail. --fail-inconclusive makes it",
        );
    }
    written?;
    if base.outcome.is_damaged() {
        return Ok(Exit::after(&base.outcome));
    }
    Ok(Exit::after(&candidate.outcome))
}

fn selection(runs: &[String], labels: &[(String, String)], captures: &[String]) -> Selection {
    let mut selection = Selection::default();
    selection.runs = runs.to_vec();
    selection.labels = labels.to_vec();
    selection.captures = captures.to_vec();
    selection
}

/// One side, and what came of reading it.
struct MeasuredSide {
    side: Side,
    outcome: Outcome,
}

/// The session ends here, so that only one side at a time is decoded in memory.
fn measure(args: &Args, source: &Path, selection: Selection) -> Result<MeasuredSide> {
    let inputs = args.session.read.open(&[source.to_owned()], selection)?;
    args.output.check(inputs.local_files())?;
    let session = args.session.start(inputs)?;

    let mut options = MeasureOptions::default();
    options.include_warmup = args.include_warmup;
    let control = interrupt::control();
    let side = {
        let _bar = ProgressBar::watch(&control);
        Side::measure(&session, &options, &control)?
    };
    let outcome = session.outcome();
    terminal::print_diagnostics(&outcome.diagnostics);
    Ok(MeasuredSide { side, outcome })
}

fn write(args: &Args, judged: &Judged) -> Result<()> {
    let format = args.output.format()?;
    if !matches!(format, Format::Table | Format::Markdown) {
        // Rows have no place for the notes.
        for note in judged.notes() {
            terminal::note(&format!("note: {note}"));
        }
        return args.output.write_batch("diff", judged.to_batch()?);
    }
    let layout = DiffLayout {
        is_markdown: format == Format::Markdown,
        screen: args.output.screen(),
        is_wide: args.output.wide,
        max_ops: args.top,
    };
    args.output.write_text(&judged.page(layout))
}
