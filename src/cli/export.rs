//! `steplake export`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::builder::NonEmptyStringValueParser;

use super::Exit;
use super::args::{SessionArgs, parse_key_value};
use super::terminal::{self, ProgressBar};
use crate::render::units;
use crate::{Compression, ExportOptions, FileFormat, Inputs, ReadOptions, Result};

const EXAMPLES: &str = "\
Examples:
  steplake export --parquet lake logs
  steplake export --parquet lake --run nightly --label commit=4f2a logs/train
  steplake export --parquet s3://team/lake gs://team/logs";

/// Create or update a dataset from profiles
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(clap::ArgGroup::new("destination").required(true)))]
pub(super) struct Args {
    /// Write Parquet files, a folder for each table
    #[arg(long, value_name = "DIR", group = "destination")]
    parquet: Option<PathBuf>,
    /// Write the same tables as Arrow IPC files
    #[arg(long, value_name = "DIR", group = "destination")]
    arrow: Option<PathBuf>,
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// Name the run, or prefix the names where there are several [default: the folder]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    run: Option<String>,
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

pub(super) fn run(args: &Args) -> Result<Exit> {
    let options = ReadOptions {
        run: args.run.clone(),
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
    let inputs = Inputs::open(&args.sources, options)?;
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
