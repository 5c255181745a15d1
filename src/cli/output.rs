//! Where a result goes: to standard output, or to a file.
//!
//! A file appears whole or not at all, and never replaces an input or a profile.

use std::io::{BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use steplake::{Error, Result};

use crate::cli::render::fit::Screen;
use crate::cli::render::{self, Format, Origin, Target};
use crate::cli::terminal;

/// What errors call standard output.
pub(super) const STANDARD_OUTPUT: &str = "standard output";

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to write the result [default: table, or by the extension of -o]
    #[arg(long, value_name = "FORMAT")]
    pub format: Option<Format>,
    /// Write to a file: .csv, .json, .ndjson, .md, .txt, .parquet or .arrow
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// In CSV, leave text that starts with =, +, - or @ as it is. A spreadsheet would run it as a formula
    #[arg(long)]
    pub raw_text: bool,
    /// Do not fit the terminal: show every column, whole names and exact values, as a pipe gets them
    #[arg(long)]
    pub wide: bool,
    /// The shell has a command in place of `--wide`.
    #[arg(skip)]
    pub is_in_shell: bool,
}

impl OutputArgs {
    pub(super) fn format(&self) -> Result<Format> {
        if let Some(format) = self.format {
            return Ok(format);
        }
        match &self.output {
            Some(path) => format_by_extension(path),
            None => Ok(Format::default()),
        }
    }

    /// The terminal that the result is to fit. Only the table format is ever fitted.
    pub(super) fn screen(&self) -> Option<Screen> {
        let is_table = self.output.is_none() && self.format.unwrap_or_default() == Format::Table;
        (is_table && !self.wide && std::io::stdout().is_terminal()).then(|| Screen {
            width: terminal::width(),
            wide_switch: if self.is_in_shell {
                ".wide on"
            } else {
                "--wide"
            },
        })
    }

    /// Reports a wrong extension, and refuses to write over one of `inputs`. Call it before long
    /// work.
    pub(super) fn check(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        self.format()?;
        match &self.output {
            Some(path) => steplake::check_output(path, inputs),
            None => Ok(()),
        }
    }

    /// Writes the result of the command or the listing called `name`.
    pub(super) fn write_batch(&self, name: &str, batch: RecordBatch) -> Result<()> {
        self.write(
            &Origin::built_in(name),
            &batch.schema(),
            std::iter::once(Ok(batch)),
        )?;
        Ok(())
    }

    /// Writes a result, and returns its number of rows.
    pub(super) fn write(
        &self,
        origin: &Origin,
        schema: &SchemaRef,
        mut batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<u64> {
        let format = self.format()?;
        self.with_target(|target| render::write(origin, schema, &mut batches, format, target))
    }

    /// Writes text that is already laid out and escaped.
    pub(super) fn write_text(&self, text: &str) -> Result<()> {
        self.with_target(|mut target| {
            target.write_text(text)?;
            target.flush()
        })
    }

    fn with_target<T>(&self, write: impl FnOnce(Target<'_>) -> Result<T>) -> Result<T> {
        let Some(path) = &self.output else {
            return write(Target {
                out: &mut BufWriter::new(std::io::stdout()),
                name: STANDARD_OUTPUT,
                keeps_formulas: self.raw_text,
                is_terminal: std::io::stdout().is_terminal(),
                screen: self.screen(),
            });
        };
        steplake::write_output(path, |out| {
            write(Target {
                out,
                name: &path.display().to_string(),
                is_terminal: false,
                screen: None,
                keeps_formulas: self.raw_text,
            })
        })
    }
}

fn format_by_extension(path: &Path) -> Result<Format> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    match extension.to_lowercase().as_str() {
        "csv" => Ok(Format::Csv),
        "json" => Ok(Format::Json),
        "ndjson" | "jsonl" => Ok(Format::Ndjson),
        "md" | "markdown" => Ok(Format::Markdown),
        "txt" => Ok(Format::Table),
        "parquet" => Ok(Format::Parquet),
        "arrow" | "feather" => Ok(Format::Arrow),
        _ => Err(Error::Usage(format!(
            "cannot tell a format from the name {}. End it in .csv, .json, .ndjson, .md, .txt, \
             .parquet or .arrow, or give --format",
            path.display()
        ))),
    }
}
