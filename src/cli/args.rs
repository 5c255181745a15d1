//! The options that several commands share.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use clap::builder::RangedU64ValueParser;

use super::terminal::{self, ProgressBar};
use crate::render::{self, Format, Target};
use crate::{Error, InputType, Inputs, QueryOptions, ReadOptions, Result, Session};

/// Less leaves no room for the batches in flight.
const MIN_MEMORY_LIMIT_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadArgs {
    /// Say what the files hold instead of detecting it: events, run-metadata, step-stats, xspace,
    /// host-compute-metadata, op-performance-list, cost-graph-def, config-proto, graph-def, meta-graph-def or saved-model
    #[arg(long, value_name = "TYPE")]
    input_type: Option<InputType>,
    /// Fail on damaged or cut-off input, instead of keeping what is sound
    #[arg(long)]
    strict: bool,
    /// Threads to use [default: every core, up to 16]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

impl ReadArgs {
    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions {
            input_type: self.input_type,
            strict: self.strict,
            threads: self.threads.unwrap_or(0),
            ..ReadOptions::default()
        }
    }
}

#[derive(clap::Args)]
pub(super) struct SessionArgs {
    #[command(flatten)]
    pub read: ReadArgs,
    /// Spill to disk past this much memory, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = parse_size_bytes, help_heading = "Reading")]
    memory_limit: Option<usize>,
}

impl SessionArgs {
    /// The bar shows while raw files are read. It clears itself when they are, or when dropped.
    pub(super) fn open(&self, sources: &[PathBuf]) -> Result<(Session, ProgressBar)> {
        self.open_with(sources, &self.read.options())
    }

    pub(super) fn open_with(&self, sources: &[PathBuf], options: &ReadOptions) -> Result<(Session, ProgressBar)> {
        self.start(Inputs::open(sources, options)?)
    }

    pub(super) fn start(&self, inputs: Inputs) -> Result<(Session, ProgressBar)> {
        let bar = ProgressBar::watch(Arc::clone(&inputs.progress));
        Ok((Session::new(inputs, &QueryOptions { memory_limit_bytes: self.memory_limit })?, bar))
    }
}

fn parse_size_bytes(text: &str) -> Result<usize, String> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power =
        ["", "k", "m", "g", "t"].iter().position(|prefix| unit.trim_end_matches('b').trim_end_matches('i') == *prefix);
    let size_bytes =
        number.trim().parse::<f64>().ok().zip(power).map(|(number, power)| number * 1024_f64.powi(power as i32));
    match size_bytes.ok_or("expected a size such as 512M or 4G")? as usize {
        size_bytes if size_bytes < MIN_MEMORY_LIMIT_BYTES => Err("must be at least 16M".to_owned()),
        size_bytes => Ok(size_bytes),
    }
}

pub(super) fn parse_key_value(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or_else(|| "expected KEY=VALUE".to_owned())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to write the result [default: table, or by the extension of -o]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
    /// Write to a file: .csv, .json, .ndjson, .md, .txt, .parquet or .arrow
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    /// Call this before long work, so that a wrong extension is reported at once.
    pub(super) fn format(&self) -> Result<Format> {
        let Some(path) = self.output.as_ref().filter(|_| self.format.is_none()) else {
            return Ok(self.format.unwrap_or_default());
        };
        Ok(match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "csv" => Format::Csv,
            "json" => Format::Json,
            "ndjson" | "jsonl" => Format::Ndjson,
            "md" | "markdown" => Format::Markdown,
            "txt" => Format::Table,
            "parquet" => Format::Parquet,
            "arrow" | "feather" => Format::Arrow,
            _ => {
                let advice = "End it in .csv, .json, .ndjson, .md, .txt, .parquet or .arrow, or give --format";
                return Err(Error::Usage(format!("cannot tell a format from the name {}. {advice}", path.display())));
            }
        })
    }

    /// Refuses to write over one of `sources`.
    pub(super) fn check(&self, sources: &[PathBuf]) -> Result<()> {
        self.format()?;
        self.output.as_ref().map_or(Ok(()), |path| refuse_input_as_output(path, sources))
    }

    /// Writes a result, and returns its number of rows.
    pub(super) fn write(
        &self,
        schema: &SchemaRef,
        mut batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<u64> {
        let format = self.format()?;
        self.with_target(|target| render::write(schema, &mut batches, format, target))
    }

    /// Writes text that is already laid out and escaped.
    pub(super) fn write_text(&self, text: &str) -> Result<()> {
        self.with_target(|Target { out, name, .. }| {
            out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Error::io("write", name))
        })
    }

    fn with_target<T>(&self, write: impl FnOnce(Target<'_>) -> Result<T>) -> Result<T> {
        let Some(path) = &self.output else {
            let terminal_width = std::io::stdout().is_terminal().then(terminal::width);
            return write(Target {
                out: &mut BufWriter::new(std::io::stdout()),
                name: "standard output",
                terminal_width,
            });
        };
        write_file(path, |out| write(Target { out, name: &path.display().to_string(), terminal_width: None }))
    }
}

pub(super) fn refuse_input_as_output(output: &Path, sources: &[PathBuf]) -> Result<()> {
    let real = output.canonicalize().ok().filter(|path| path.is_file());
    match sources.iter().find(|source| real.is_some() && source.canonicalize().ok() == real) {
        Some(source) => Err(Error::Usage(format!(
            "{} is an input, and inputs are never written to. Choose another name",
            source.display()
        ))),
        None => Ok(()),
    }
}

/// Writes a file that appears whole or not at all. A device or a pipe is written directly.
pub(super) fn write_file<T>(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
    let failed = |error| Error::io("write", path.display())(error);
    let write_to = |file: &std::fs::File| {
        let mut out = BufWriter::with_capacity(256 << 10, file);
        write(&mut out).and_then(|result| out.flush().map(|()| result).map_err(failed))
    };
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write_to(&std::fs::File::create(path).map_err(failed)?);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let staged = tempfile::Builder::new()
        .prefix(".steplake-")
        .make_in(folder, |path| std::fs::File::create_new(path))
        .map_err(failed)?;
    let result = write_to(staged.as_file())?;
    staged.persist(path).map_err(|failure| failed(failure.error))?;
    Ok(result)
}
