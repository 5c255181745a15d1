//! `steplake list`.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray};
use clap::builder::NonEmptyStringValueParser;

use super::args::ReadArgs;
use super::output::OutputArgs;
use super::{Exit, terminal};
use crate::input::Source;
use crate::{Error, Inputs, ReadOptions, Result};

const EXAMPLES: &str = "\
Examples:
  steplake list logs
  steplake list --format ndjson logs | head -100 | steplake export --parquet lake --files-from -";

/// List the profile files that an export would read, with their runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, or folders of them
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// Name the runs as `export --run` would
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    run: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let inputs = Inputs::open(
        &args.sources,
        &ReadOptions {
            run: args.run.clone(),
            ..args.read.options()
        },
    )?;
    args.output.check(inputs.local_files())?;
    if !inputs.stored.is_empty() {
        return Err(Error::Usage(
            "`list` shows raw files. For a dataset, run: steplake query \"SELECT * FROM sources\" DIR".into(),
        ));
    }
    let mut outcome = crate::import::begin(&inputs)?;
    for source in &inputs.sources {
        match source.format.clone() {
            Ok(_) => outcome.sources_read += 1,
            Err(problem) => outcome.add_loss(problem.in_file(&source.file.location)),
        }
    }
    let outcome = outcome.require_some_input()?;
    let texts = |text: fn(&Source) -> Option<String>| {
        Arc::new(inputs.sources.iter().map(text).collect::<StringArray>()) as ArrayRef
    };
    let batch = RecordBatch::try_from_iter([
        ("run", texts(|source| Some(source.run.clone()))),
        (
            "path",
            texts(|source| Some(source.file.location.to_string())),
        ),
        (
            "format",
            texts(|source| {
                source
                    .format
                    .as_ref()
                    .ok()
                    .map(|format| format.name().to_owned())
            }),
        ),
        (
            "type",
            texts(|source| {
                source
                    .format
                    .as_ref()
                    .ok()
                    .map(|format| format.input_type().name().to_owned())
            }),
        ),
        (
            "size_bytes",
            Arc::new(Int64Array::from_iter_values(
                inputs.sources.iter().map(|it| it.file.size_bytes as i64),
            )),
        ),
        (
            "is_named",
            Arc::new(
                inputs
                    .sources
                    .iter()
                    .map(|it| Some(it.file.is_named))
                    .collect::<BooleanArray>(),
            ),
        ),
    ])
    .map_err(Error::encoding)?;
    args.output.write_batch(batch)?;
    terminal::print_diagnostics(&outcome.diagnostics);
    Ok(Exit::after(&outcome))
}
