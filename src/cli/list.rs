//! `steplake list`, and reading its lines back for `export --files-from`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray};
use clap::builder::NonEmptyStringValueParser;
use serde::Deserialize;
use steplake::{Error, InputFile, InputType, ListedFile, Result};

use super::args::ReadArgs;
use super::output::OutputArgs;
use super::{Exit, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake list logs
  steplake list --format ndjson logs | head -100 |
    steplake export --parquet lake --files-from -";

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
    let mut options = args.read.options();
    options.run = args.run.clone();
    let inputs = super::args::open(&args.sources, &options)?;
    args.output.check(inputs.local_files())?;
    if inputs.has_dataset() {
        let message = "`list` shows raw files. For a dataset, run: steplake query \"SELECT * FROM \
                       sources\" DIR";
        return Err(Error::Usage(message.to_owned()));
    }
    let listing = inputs.list()?;
    args.output.write_batch("list", to_batch(&listing.files)?)?;
    terminal::print_diagnostics(&listing.outcome.diagnostics);
    Ok(Exit::after(&listing.outcome))
}

fn to_batch(files: &[InputFile]) -> Result<RecordBatch> {
    let sizes = files.iter().map(|file| file.size_bytes as i64);
    let is_named: BooleanArray = files.iter().map(|file| Some(file.is_named)).collect();
    let columns = [
        ("run", text_column(files, |file| Some(&file.run))),
        ("path", text_column(files, |file| Some(&file.path))),
        ("format", text_column(files, |file| file.encoding)),
        (
            "type",
            text_column(files, |file| file.input_type.map(InputType::name)),
        ),
        ("size_bytes", Arc::new(Int64Array::from_iter_values(sizes))),
        ("is_named", Arc::new(is_named)),
    ];
    RecordBatch::try_from_iter(columns).map_err(|error| Error::Encoding(error.to_string()))
}

fn text_column(files: &[InputFile], text_of: fn(&InputFile) -> Option<&str>) -> ArrayRef {
    Arc::new(files.iter().map(text_of).collect::<StringArray>())
}

/// What `--files-from` needs of a line of `list --format ndjson`.
#[derive(Deserialize)]
struct ListLine {
    run: String,
    path: String,
    is_named: Option<bool>,
}

/// The files that the lines in `list` name. `-` is standard input.
pub(super) fn read_lines(list: &Path) -> Result<Vec<ListedFile>> {
    let text = if list == "-" {
        io::read_to_string(io::stdin())
    } else {
        std::fs::read_to_string(list)
    };
    let text = text.map_err(Error::io("read", list.display()))?;

    let mut files = Vec::new();
    for line in serde_json::Deserializer::from_str(&text).into_iter::<ListLine>() {
        let line = line.map_err(|error| {
            Error::Usage(format!(
                "{}: {error}. Give lines of `steplake list --format ndjson`",
                list.display()
            ))
        })?;
        let mut file = ListedFile::new(line.run, line.path);
        file.is_named = line.is_named.unwrap_or(true);
        files.push(file);
    }
    Ok(files)
}
