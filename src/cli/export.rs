//! `steplake export`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;

use super::args::{ReadArgs, parse_key_value};
use super::progress::ProgressBar;
use super::{Exit, terminal, timeline};
use crate::display::units;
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
    #[arg(
        long,
        value_name = "CODEC",
        default_value = "zstd",
        conflicts_with = "arrow"
    )]
    compression: Codec,
    /// First drop whatever else the dataset holds of the runs being exported
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    read: ReadArgs,
}

/// Stands in for [`Compression`], which would otherwise promise clap's traits to the library's callers.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Codec {
    /// Small and fast
    Zstd,
    /// Larger, and read by the oldest engines
    Snappy,
    /// Slower than zstd, and no smaller
    Gzip,
    /// No compression
    None,
}

fn parse_steps(text: &str) -> Result<RangeInclusive<i64>, String> {
    let (first, last) = text
        .split_once('-')
        .filter(|(first, _)| !first.is_empty())
        .unwrap_or((text, text));
    let range = first
        .trim()
        .parse()
        .ok()
        .zip(last.trim().parse().ok())
        .map(|(first, last)| first..=last);
    range
        .filter(|range| !range.is_empty())
        .ok_or_else(|| "expected a step such as 7, or a range such as 10-12".into())
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if let Some(path) = &args.chrome_trace {
        return timeline::run(
            path,
            &args.sources,
            &args.read,
            &args.run,
            &args.step,
        );
    }
    if args.run.len() > 1 {
        return Err(Error::Usage(
            "--run names the run of an export, so give it once".into(),
        ));
    }
    let options = ReadOptions {
        run: args.run.first().cloned(),
        labels: args.label.iter().cloned().collect(),
        ..args.read.options()
    };
    match (&args.parquet, &args.arrow) {
        (Some(folder), _) => to_dataset(args, &options, folder, FileFormat::Parquet),
        (_, Some(folder)) => to_dataset(args, &options, folder, FileFormat::Arrow),
        _ => Ok(Exit::Usage),
    }
}

fn to_dataset(
    args: &Args,
    options: &ReadOptions,
    folder: &Path,
    format: FileFormat,
) -> Result<Exit> {
    let started = Instant::now();
    let control = steplake::Control::new();
    let inputs = match &args.files_from {
        Some(list) => Inputs::open_listed(&super::list::read_lines(list)?, options, &control)?,
        None => Inputs::open(&args.sources, options)?,
    };
    let compression = match args.compression {
        Codec::Zstd => Compression::Zstd,
        Codec::Snappy => Compression::Snappy,
        Codec::Gzip => Compression::Gzip,
        Codec::None => Compression::None,
    };
    let bar = ProgressBar::watch(&control);
    let outcome = inputs.export_with(
        folder,
        &ExportOptions {
            format,
            compression,
            replace: args.replace,
        },
        &control,
    )?;
    drop(bar);
    let (rows, size) = (
        units::count(outcome.rows_written, "row"),
        units::bytes(outcome.bytes_written as f64),
    );
    terminal::report_writing(
        &outcome,
        format!("wrote {rows} ({size}) to {}", folder.display()),
        started,
    );
    Ok(Exit::after(&outcome))
}
