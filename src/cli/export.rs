//! `steplake export`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;
use steplake::{Compression, Control, Error, ExportOptions, FileFormat, Inputs, Result};

use super::args::{ReadArgs, parse_key_value};
use super::choice::parse_steps;
use super::progress::ProgressBar;
use super::{Exit, interrupt, list, terminal, timeline};
use crate::display::units;

const EXAMPLES: &str = "\
Examples:
  steplake export --parquet lake logs
  steplake export --parquet lake --run nightly --label commit=4f2a logs/train
  steplake export --parquet s3://team/lake gs://team/logs
  steplake export --chrome-trace trace.json.gz --run train --step 10-12 lake";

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
    #[arg(long, value_name = "FILE", group = "destination", conflicts_with_all = ["label", "drop_label", "compression", "compatible", "replace", "no_sync"])]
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
    /// Take only the runs with this name, or that match this glob; repeat for more
    #[arg(long, value_name = "PATTERN")]
    only_run: Vec<String>,
    /// With --chrome-trace: draw only these steps, such as 7 or 3,10-12
    #[arg(long, value_name = "STEPS", value_delimiter = ',', value_parser = parse_steps)]
    #[arg(conflicts_with_all = ["parquet", "arrow"])]
    step: Vec<RangeInclusive<i64>>,
    /// Store a label in `sources.labels`, or change its value; repeat for more. Other stored labels stay
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_key_value)]
    label: Vec<(String, String)>,
    /// Take a stored label off the sources being exported; repeat for more
    #[arg(long, value_name = "KEY")]
    drop_label: Vec<String>,
    /// Write only the encodings and the codec that old readers know, such as fastparquet and Spark 3.2
    #[arg(long, conflicts_with = "arrow")]
    compatible: bool,
    /// How to compress Parquet pages. With --compatible, the default is snappy
    #[arg(
        long,
        value_name = "CODEC",
        default_value = "zstd",
        default_value_if("compatible", "true", "snappy"),
        conflicts_with = "arrow"
    )]
    compression: Codec,
    /// First drop whatever else the dataset holds of the runs being exported, and write even unchanged sources again
    #[arg(long)]
    replace: bool,
    /// Do not wait for the disk. It is quicker, but a power cut can then undo a finished export
    #[arg(long)]
    no_sync: bool,
    #[command(flatten)]
    read: ReadArgs,
}

/// Stands in for [`Compression`], which would otherwise promise clap's traits to its callers.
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

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Compression {
        match codec {
            Codec::Zstd => Compression::Zstd,
            Codec::Snappy => Compression::Snappy,
            Codec::Gzip => Compression::Gzip,
            Codec::None => Compression::None,
        }
    }
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if let Some(path) = &args.chrome_trace {
        return timeline::run(
            path,
            &args.sources,
            &args.read,
            &[&args.run[..], &args.only_run].concat(),
            &args.step,
        );
    }
    match (&args.parquet, &args.arrow) {
        (Some(folder), _) => to_dataset(args, folder, FileFormat::Parquet),
        (_, Some(folder)) => to_dataset(args, folder, FileFormat::Arrow),
        // clap has already required one destination.
        (None, None) => Ok(Exit::Usage),
    }
}

fn open(args: &Args, control: &Control) -> Result<Inputs> {
    if args.run.len() > 1 {
        let message = "--run names the run of an export, so give it once";
        return Err(Error::Usage(message.to_owned()));
    }
    let mut options = args.read.options();
    options.run = args.run.first().cloned();
    options.selection.runs = args.only_run.clone();
    options.labels = args.label.iter().cloned().collect();
    match &args.files_from {
        Some(lines) => Inputs::open_listed(&list::read_lines(lines)?, &options, control),
        None => Inputs::open_with(&args.sources, &options, control),
    }
}

fn to_dataset(args: &Args, folder: &Path, format: FileFormat) -> Result<Exit> {
    let started = Instant::now();
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    let inputs = open(args, &control)?;

    let mut options = ExportOptions::default();
    options.format = format;
    options.compression = args.compression.into();
    options.replace = args.replace;
    options.compatible = args.compatible;
    options.skip_sync = args.no_sync;
    options.dropped_labels = args.drop_label.clone();
    let outcome = inputs.export_with(folder, &options, &control)?;
    drop(bar);

    let rows = units::count(outcome.rows_written, "row");
    let size = units::bytes(outcome.bytes_written as f64);
    let written = format!("wrote {rows} ({size}) to {}", folder.display());
    terminal::report_writing(&outcome, written, started);
    Ok(Exit::after(&outcome))
}
