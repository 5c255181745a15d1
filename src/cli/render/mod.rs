//! Results as text, or as a file.

pub(crate) mod diff;
pub(crate) mod reference;
pub(crate) mod summary;

use std::io::Write;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::display::escape;
use crate::display::grid::Grid;
use crate::{Error, Result};

/// Columns are sized to this many rows, and the rest stream.
const SAMPLE_ROWS: usize = 10_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Ndjson,
    Markdown,
    #[value(skip)]
    Parquet,
    #[value(skip)]
    Arrow,
}

/// Where a result goes.
pub(crate) struct Target<'a> {
    pub out: &'a mut (dyn Write + Send),
    /// For error messages.
    pub name: &'a str,
    /// Set if `out` is a terminal.
    pub terminal_width: Option<usize>,
}

impl Target<'_> {
    fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        write(self.out).map_err(Error::io("write", self.name))
    }
}

/// Writes a result, and returns its number of rows.
pub(crate) fn write(
    schema: &SchemaRef,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    format: Format,
    mut target: Target<'_>,
) -> Result<u64> {
    // Waiting for the first batch keeps a query that fails at once from printing a header.
    let first = batches.next().transpose()?;
    let mut rows = 0;
    let count = |batch: &Result<RecordBatch>| {
        rows += batch.as_ref().map_or(0, RecordBatch::num_rows) as u64
    };
    let mut batches = first.map(Ok).into_iter().chain(batches).inspect(count);
    let failed = |error: &dyn std::fmt::Display| {
        Error::io("write", target.name)(std::io::Error::other(error.to_string()))
    };
    match format {
        Format::Table | Format::Markdown => write_grid(
            schema,
            &mut batches,
            format == Format::Markdown,
            &mut target,
        )?,
        Format::Csv => write_csv(schema, &mut batches, &mut target)?,
        Format::Json | Format::Ndjson => {
            write_json(&mut batches, format == Format::Json, &mut target)?
        }
        Format::Parquet => {
            let properties = WriterProperties::builder()
                .set_compression(parquet::basic::Compression::ZSTD(Default::default()));
            let mut writer =
                ArrowWriter::try_new(&mut *target.out, schema.clone(), Some(properties.build()))
                    .map_err(|it| failed(&it))?;
            batches.try_for_each(|batch| writer.write(&batch?).map_err(|it| failed(&it)))?;
            writer.close().map_err(|it| failed(&it))?;
        }
        Format::Arrow => {
            let mut writer = arrow::ipc::writer::FileWriter::try_new(&mut *target.out, schema)
                .map_err(|it| failed(&it))?;
            batches.try_for_each(|batch| writer.write(&batch?).map_err(|it| failed(&it)))?;
            writer.finish().map_err(|it| failed(&it))?;
        }
    }
    target.write(|out| out.flush())?;
    Ok(rows)
}

/// Each row's cells as text, with `None` for NULL.
fn cells_of(batch: &RecordBatch) -> Result<Vec<Vec<Option<String>>>> {
    let options = FormatOptions::new().with_null("NULL");
    let mut rows = vec![Vec::with_capacity(batch.num_columns()); batch.num_rows()];
    for array in batch.columns() {
        let (formatter, nulls) = (
            ArrayFormatter::try_new(array, &options).map_err(Error::encoding)?,
            array.logical_nulls(),
        );
        for (index, row) in rows.iter_mut().enumerate() {
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index));
            row.push(
                is_valid
                    .then(|| formatter.value(index).try_to_string())
                    .transpose()
                    .map_err(Error::encoding)?,
            );
        }
    }
    Ok(rows)
}

fn header(schema: &SchemaRef) -> Vec<Option<String>> {
    schema
        .fields()
        .iter()
        .map(|field| Some(field.name().clone()))
        .collect()
}

type Batches<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

fn write_grid(
    schema: &SchemaRef,
    batches: Batches<'_>,
    is_markdown: bool,
    target: &mut Target<'_>,
) -> Result<()> {
    let escape_row = |row: Vec<Option<String>>| -> Vec<String> {
        let escape = |cell: String| {
            if is_markdown {
                escape::markdown(&cell)
            } else {
                escape::terminal(&cell).into_owned()
            }
        };
        row.into_iter()
            .map(|cell| cell.map_or_else(|| "NULL".to_owned(), escape))
            .collect()
    };
    let mut sample = vec![escape_row(header(schema))];
    while sample.len() < SAMPLE_ROWS
        && let Some(batch) = batches.next()
    {
        sample.extend(cells_of(&batch?)?.into_iter().map(escape_row));
    }
    if schema.fields().is_empty() {
        return Ok(());
    }
    let is_numeric = schema
        .fields()
        .iter()
        .map(|field| field.data_type().is_numeric())
        .collect();
    let grid = Grid::new(
        &sample,
        is_numeric,
        is_markdown,
        target.terminal_width.filter(|_| !is_markdown),
    );
    target.write(|out| out.write_all(grid.start(&sample).as_bytes()))?;
    for batch in batches {
        let rows = cells_of(&batch?)?;
        target.write(|out| {
            rows.into_iter()
                .try_for_each(|row| out.write_all(grid.line(&escape_row(row)).as_bytes()))
        })?;
    }
    Ok(())
}

fn write_csv(schema: &SchemaRef, batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    // A file or a pipe gets the exact text. Only a terminal would act on it.
    let is_terminal = target.terminal_width.is_some();
    let cell = |text: &String| {
        escape::csv(&if is_terminal {
            escape::terminal(text)
        } else {
            text.into()
        })
        .into_owned()
    };
    let line = |row: &Vec<Option<String>>| {
        row.iter()
            .map(|it| it.as_ref().map(cell).unwrap_or_default())
            .collect::<Vec<_>>()
            .join(",")
    };
    target.write(|out| writeln!(out, "{}", line(&header(schema))))?;
    for batch in batches {
        let rows = cells_of(&batch?)?;
        target.write(|out| {
            rows.iter()
                .try_for_each(|row| writeln!(out, "{}", line(row)))
        })?;
    }
    Ok(())
}

fn write_json(batches: Batches<'_>, as_array: bool, target: &mut Target<'_>) -> Result<()> {
    let mut is_first = true;
    for batch in batches {
        let mut writer = WriterBuilder::new()
            .with_explicit_nulls(true)
            .build::<_, LineDelimited>(Vec::new());
        writer
            .write(&batch?)
            .and_then(|()| writer.finish())
            .map_err(Error::encoding)?;
        for object in escape::json(&String::from_utf8_lossy(&writer.into_inner())).lines() {
            let before = if std::mem::take(&mut is_first) {
                "[\n"
            } else {
                ",\n"
            };
            target.write(|out| {
                if as_array {
                    write!(out, "{before}{object}")
                } else {
                    writeln!(out, "{object}")
                }
            })?;
        }
    }
    target.write(|out| {
        if as_array {
            writeln!(out, "{}", if is_first { "[]" } else { "\n]" })
        } else {
            Ok(())
        }
    })
}
