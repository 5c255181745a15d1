//! Where a result goes: standard output, or a file that appears whole and never replaces an input or a profile.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::terminal;
use crate::cli::render::{self, Format, Target};
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to write the result [default: table, or by the extension of -o]
    #[arg(long, value_name = "FORMAT")]
    pub format: Option<Format>,
    /// Write to a file: .csv, .json, .ndjson, .md, .txt, .parquet or .arrow
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputArgs {
    pub(super) fn format(&self) -> Result<Format> {
        let Some(path) = self.output.as_ref().filter(|_| self.format.is_none()) else {
            return Ok(self.format.unwrap_or_default());
        };
        Ok(
            match &*path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase()
            {
                "csv" => Format::Csv,
                "json" => Format::Json,
                "ndjson" | "jsonl" => Format::Ndjson,
                "md" | "markdown" => Format::Markdown,
                "txt" => Format::Table,
                "parquet" => Format::Parquet,
                "arrow" | "feather" => Format::Arrow,
                _ => {
                    let advice = "End it in .csv, .json, .ndjson, .md, .txt, .parquet or .arrow, or give --format";
                    return Err(Error::Usage(format!(
                        "cannot tell a format from the name {}. {advice}",
                        path.display()
                    )));
                }
            },
        )
    }

    /// Call this before long work. It reports a wrong extension, and refuses to write over one of `inputs`.
    pub(super) fn check(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        self.format()?;
        self.output
            .as_ref()
            .map_or(Ok(()), |path| refuse_input_as_output(path, inputs))
    }

    pub(super) fn write_batch(&self, batch: RecordBatch) -> Result<()> {
        self.write(&batch.schema(), std::iter::once(Ok(batch)))
            .map(drop)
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
            out.write_all(text.as_bytes())
                .and_then(|()| out.flush())
                .map_err(Error::io("write", name))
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
        write_file(path, |out| {
            write(Target {
                out,
                name: &path.display().to_string(),
                terminal_width: None,
            })
        })
    }
}

pub(super) fn refuse_input_as_output(
    output: &Path,
    inputs: impl IntoIterator<Item = PathBuf>,
) -> Result<()> {
    let Ok(real) = output.canonicalize() else {
        return Ok(());
    };
    let problem = if inputs
        .into_iter()
        .any(|input| input.canonicalize().is_ok_and(|input| input == real))
    {
        "is an input, and inputs are never written to"
    } else if steplake::is_profile(&real) {
        // As in `-o logs/*.pb`, where the name was forgotten and the shell gave the first profile.
        "is a profile, and profiles are never written over"
    } else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "{} {problem}. Choose another name for the output",
        output.display()
    )))
}

/// Writes a file that appears whole or not at all. A device or a pipe is written directly.
pub(super) fn write_file<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let failed = |error| Error::io("write", path.display())(error);
    let write_to = |file: &std::fs::File| {
        let mut out = BufWriter::with_capacity(256 << 10, file);
        write(&mut out).and_then(|result| out.flush().map(|()| result).map_err(failed))
    };
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return write_to(&std::fs::File::create(path).map_err(failed)?);
    }
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let staged = tempfile::Builder::new()
        .prefix(".steplake-")
        .make_in(folder, |path| std::fs::File::create_new(path))
        .map_err(failed)?;
    let result = write_to(staged.as_file())?;
    staged
        .persist(path)
        .map_err(|failure| failed(failure.error))?;
    Ok(result)
}
