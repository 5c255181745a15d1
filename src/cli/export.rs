//! `steplake export`.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;
use flate2::write::GzEncoder;

use super::Exit;
use super::args::{SessionArgs, parse_key_value, refuse_input_as_output, write_file};
use super::terminal::{self, ProgressBar};
use crate::query::closest;
use crate::render::units;
use crate::timeline::{self, Steps};
use crate::{Compression, Error, ExportOptions, FileFormat, Inputs, ReadOptions, Result};

const EXAMPLES: &str = "\
Examples:
  steplake export --parquet lake logs
  steplake export --parquet lake --run nightly --label commit=4f2a logs/train
  steplake export --parquet s3://team/lake gs://team/logs
  steplake export --chrome-trace trace.json.gz --run train --step 10-12 lake";

/// Create or update a dataset from profiles, or write a timeline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("destination").required(true)))]
pub(super) struct Args {
    /// Write Parquet files, a folder for each table
    #[arg(long, value_name = "DIR", group = "destination")]
    parquet: Option<PathBuf>,
    /// Write the same tables as Arrow IPC files
    #[arg(long, value_name = "DIR", group = "destination")]
    arrow: Option<PathBuf>,
    /// Write a timeline for ui.perfetto.dev, gzipped if the name ends in .gz
    #[arg(long, value_name = "FILE", group = "destination", conflicts_with_all = ["label", "compression", "replace"])]
    chrome_trace: Option<PathBuf>,
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required_unless_present = "files_from")]
    sources: Vec<PathBuf>,
    /// Export the files that these lines of `list --format ndjson` name, under their runs; - reads standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["sources", "run", "replace", "chrome_trace"])]
    files_from: Option<PathBuf>,
    /// Name the run, or prefix the names where there are several [default: the folder]. With --chrome-trace: draw only
    /// this run; repeat for more
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    run: Vec<String>,
    /// With --chrome-trace: draw only these steps, such as 7 or 3,10-12
    #[arg(long, value_name = "STEPS", value_delimiter = ',', value_parser = parse_steps)]
    #[arg(conflicts_with_all = ["parquet", "arrow"])]
    step: Vec<RangeInclusive<i64>>,
    /// Store a label in `sources.labels`; repeat for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    label: Vec<(String, String)>,
    /// How to compress Parquet pages
    #[arg(long, value_name = "CODEC", default_value = "zstd", conflicts_with = "arrow")]
    compression: Compression,
    /// First drop whatever else the dataset holds of the runs being exported
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    session: SessionArgs,
}

fn parse_steps(text: &str) -> Result<RangeInclusive<i64>, String> {
    let (first, last) = text.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((text, text));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or_else(|| "expected a step such as 7, or a range such as 10-12".into())
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if let Some(path) = &args.chrome_trace {
        return to_timeline(args, path);
    }
    if args.run.len() > 1 {
        return Err(Error::Usage("--run names the run of an export, so give it once".into()));
    }
    let options = ReadOptions {
        run: args.run.first().cloned(),
        labels: args.label.iter().cloned().collect(),
        ..args.session.read.options()
    };
    match (&args.parquet, &args.arrow) {
        (Some(folder), _) => to_dataset(args, &options, folder, FileFormat::Parquet),
        (_, Some(folder)) => to_dataset(args, &options, folder, FileFormat::Arrow),
        _ => Ok(Exit::Usage),
    }
}

fn to_dataset(args: &Args, options: &ReadOptions, folder: &Path, format: FileFormat) -> Result<Exit> {
    let started = Instant::now();
    let inputs = match &args.files_from {
        Some(list) => Inputs::open_listed(list, options)?,
        None => Inputs::open(&args.sources, options)?,
    };
    let bar = ProgressBar::watch(Arc::clone(&inputs.progress));
    let outcome =
        inputs.export(folder, &ExportOptions { format, compression: args.compression, replace: args.replace })?;
    drop(bar);
    terminal::print_diagnostics(&outcome.diagnostics);
    let (rows, size) = (units::count(outcome.rows_written, "row"), units::bytes(outcome.bytes_written as f64));
    terminal::note(&terminal::closing_line(
        &outcome,
        Some(format!("wrote {rows} ({size}) to {}", folder.display())),
        started,
    ));
    Ok(Exit::after(&outcome))
}

fn to_timeline(args: &Args, path: &Path) -> Result<Exit> {
    let (started, name) = (Instant::now(), path.display().to_string());
    refuse_input_as_output(path, &args.sources)?;
    let mut inputs = Inputs::open(&args.sources, &args.session.read.options())?;
    keep_runs(&mut inputs, &args.run)?;
    let bar = ProgressBar::watch(Arc::clone(&inputs.progress));
    let draw = |out: &mut (dyn Write + Send)| timeline::write(&inputs, &Steps(args.step.clone()), out, &name);
    let drawn = write_file(path, |out| {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            return draw(out);
        }
        let mut gzip = BufWriter::with_capacity(256 << 10, GzEncoder::new(out, flate2::Compression::new(2)));
        let drawn = draw(&mut gzip)?;
        gzip.into_inner().map_err(Into::into).and_then(GzEncoder::finish).map_err(Error::io("write", &name))?;
        Ok(drawn)
    })?;
    drop(bar);
    terminal::print_diagnostics(&drawn.outcome.diagnostics);
    if drawn.untimed_rows > 0 {
        terminal::note(&format!(
            "note: left out {} with no start or duration",
            units::count(drawn.untimed_rows, "row")
        ));
    }
    let written = format!("wrote {} to {name}", units::count(drawn.events, "event"));
    terminal::note(&terminal::closing_line(&drawn.outcome, Some(written), started));
    Ok(Exit::after(&drawn.outcome))
}

pub(super) fn runs_of(inputs: &Inputs) -> BTreeSet<&str> {
    let stored = inputs.stored.iter().map(|stored| &stored.record.run[..]);
    inputs.sources.iter().map(|source| &source.run[..]).chain(stored).collect()
}

/// Drops the sources of every other run, unless `runs` is empty.
pub(super) fn keep_runs(inputs: &mut Inputs, runs: &[String]) -> Result<()> {
    let present = runs_of(inputs);
    // With no source at all, reading says why.
    if let Some(missing) = runs.iter().find(|run| !present.is_empty() && !present.contains(&run[..])) {
        let advice = match closest(missing, present.iter().copied()) {
            Some(meant) => format!("Did you mean `{meant}`?"),
            None => format!("The runs include {}", present.into_iter().take(20).collect::<Vec<_>>().join(", ")),
        };
        return Err(Error::Query(format!("there is no run `{missing}`. {advice}")));
    }
    let is_kept = |run: &str| runs.is_empty() || runs.iter().any(|kept| kept == run);
    inputs.sources.retain(|source| is_kept(&source.run));
    inputs.stored.retain(|stored| is_kept(&stored.record.run));
    Ok(())
}
