//! A query's rows as a table, Markdown, CSV or JSON, or as a Parquet or Arrow file.
//!
//! Rows are written batch by batch, so a result can be larger than memory.

use std::fmt::Display;
use std::io::{self, Write};

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::ipc::writer::FileWriter;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use steplake::{Error, Result};

use super::fit::Screen;
use super::table::{self, Omissions, Origin};
use crate::display::escape;
use crate::display::grid::Grid;

/// A table's columns are sized to this many rows. In a pipe the rest are written as they come, and
/// on a terminal they make further tables.
const SAMPLE_ROWS: usize = 10_000;

/// How a result is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Ndjson,
    Markdown,
    // Only a file's extension chooses the binary formats, which keeps them off a terminal.
    #[value(skip)]
    Parquet,
    #[value(skip)]
    Arrow,
}

/// Where a result goes.
pub(crate) struct Target<'a> {
    pub out: &'a mut (dyn Write + Send),
    /// What error messages call it.
    pub name: &'a str,
    pub is_terminal: bool,
    /// Set if the result is a table, and is to fit the terminal.
    pub screen: Option<Screen>,
    /// Whether CSV may hold text that a spreadsheet would run.
    pub keeps_formulas: bool,
}

impl Target<'_> {
    pub(crate) fn write_text(&mut self, text: &str) -> Result<()> {
        let written = self.out.write_all(text.as_bytes());
        written.map_err(Error::io("write", self.name))
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(Error::io("write", self.name))
    }
}

type Batches<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// One row's cells as text, with `None` for NULL.
type TextRow = Vec<Option<String>>;

/// Writes a result, and returns its number of rows.
pub(crate) fn write(
    origin: &Origin,
    schema: &SchemaRef,
    batches: Batches<'_>,
    format: Format,
    mut target: Target<'_>,
) -> Result<u64> {
    // Waiting for the first batch keeps a query that fails at once from printing a header.
    let first = batches.next().transpose()?;
    let mut row_count = 0;
    let batches = &mut first.map(Ok).into_iter().chain(batches).inspect(|batch| {
        if let Ok(batch) = batch {
            row_count += batch.num_rows() as u64;
        }
    });
    match format {
        Format::Table if let Some(screen) = target.screen => {
            write_fitted(origin, schema, batches, screen, &mut target)?
        }
        Format::Table | Format::Markdown => write_grid(schema, batches, format, &mut target)?,
        Format::Csv => write_csv(schema, batches, &mut target)?,
        Format::Json => write_json_array(batches, &mut target)?,
        Format::Ndjson => write_json_lines(batches, &mut target)?,
        Format::Parquet => write_parquet(schema, batches, &mut target)?,
        Format::Arrow => write_arrow(schema, batches, &mut target)?,
    }
    target.flush()?;
    Ok(row_count)
}

/// Each stretch of rows has its own heading, since what holds for one may not for the next.
fn write_fitted(
    origin: &Origin,
    schema: &SchemaRef,
    batches: Batches<'_>,
    screen: Screen,
    target: &mut Target<'_>,
) -> Result<()> {
    let mut omissions = Omissions::default();
    let mut rows = next_sample(batches)?;
    // A statement such as `CREATE VIEW` has no columns, and so nothing to show.
    if schema.fields().is_empty() {
        return Ok(());
    }
    loop {
        let is_last = rows.len() < SAMPLE_ROWS;
        target.write_text(&table::draw_rows(
            schema,
            rows,
            origin,
            screen.width,
            &mut omissions,
        ))?;
        rows = if is_last {
            Vec::new()
        } else {
            next_sample(batches)?
        };
        if rows.is_empty() {
            return target.write_text(&omissions.footer(screen));
        }
        target.write_text("\n")?;
    }
}

/// Whole batches, until there are [`SAMPLE_ROWS`] rows or no more.
fn next_sample(batches: Batches<'_>) -> Result<Vec<TextRow>> {
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS
        && let Some(batch) = batches.next()
    {
        rows.extend(text_rows(&batch?)?);
    }
    Ok(rows)
}

fn write_grid(
    schema: &SchemaRef,
    batches: Batches<'_>,
    format: Format,
    target: &mut Target<'_>,
) -> Result<()> {
    let is_markdown = format == Format::Markdown;
    let rows = std::iter::once(header(schema)).chain(next_sample(batches)?);
    let sample: Vec<_> = rows.map(|row| grid_cells(row, is_markdown)).collect();
    if schema.fields().is_empty() {
        return Ok(());
    }

    let is_numeric = schema
        .fields()
        .iter()
        .map(|field| field.data_type().is_numeric())
        .collect();
    let grid = Grid::new(&sample, is_numeric, is_markdown);
    target.write_text(&grid.start(&sample))?;
    for batch in batches {
        for row in text_rows(&batch?)? {
            target.write_text(&grid.line(&grid_cells(row, is_markdown)))?;
        }
    }
    Ok(())
}

fn grid_cells(row: TextRow, is_markdown: bool) -> Vec<String> {
    row.into_iter()
        .map(|cell| match cell {
            None => "NULL".to_owned(),
            Some(text) if is_markdown => escape::markdown(&text),
            Some(text) => escape::terminal(&text).into_owned(),
        })
        .collect()
}

fn write_csv(schema: &SchemaRef, batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    target.write_text(&csv_line(&header(schema), target))?;
    for batch in batches {
        for row in text_rows(&batch?)? {
            target.write_text(&csv_line(&row, target))?;
        }
    }
    Ok(())
}

fn csv_line(row: &TextRow, target: &Target<'_>) -> String {
    let mut line = String::new();
    for (position, cell) in row.iter().enumerate() {
        if position > 0 {
            line.push(',');
        }
        let Some(text) = cell else { continue };
        let text = if target.keeps_formulas {
            text.into()
        } else {
            escape::formula(text)
        };
        // Only a terminal would act on control characters.
        match target.is_terminal {
            true => line += &escape::csv(&escape::terminal(&text)),
            false => line += &escape::csv(&text),
        }
    }
    line + "\n"
}

fn write_json_lines(batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    for batch in batches {
        target.write_text(&json_lines(&batch?)?)?;
    }
    Ok(())
}

fn write_json_array(batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    let mut has_rows = false;
    for batch in batches {
        for object in json_lines(&batch?)?.lines() {
            target.write_text(if has_rows { ",\n" } else { "[\n" })?;
            target.write_text(object)?;
            has_rows = true;
        }
    }
    target.write_text(if has_rows { "\n]\n" } else { "[]\n" })
}

/// A line with one object for each row.
fn json_lines(batch: &RecordBatch) -> Result<String> {
    let mut writer = WriterBuilder::new()
        .with_explicit_nulls(true)
        .build::<_, LineDelimited>(Vec::new());
    writer.write(batch).map_err(encoding_error)?;
    writer.finish().map_err(encoding_error)?;
    let encoded = writer.into_inner();
    Ok(escape::json(&String::from_utf8_lossy(&encoded)).into_owned())
}

fn write_parquet(schema: &SchemaRef, batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    let name = target.name;
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .build();
    let mut writer = ArrowWriter::try_new(&mut *target.out, schema.clone(), Some(properties))
        .map_err(write_error(name))?;
    for batch in batches {
        writer.write(&batch?).map_err(write_error(name))?;
    }
    writer.close().map_err(write_error(name))?;
    Ok(())
}

fn write_arrow(schema: &SchemaRef, batches: Batches<'_>, target: &mut Target<'_>) -> Result<()> {
    let name = target.name;
    let mut writer = FileWriter::try_new(&mut *target.out, schema).map_err(write_error(name))?;
    for batch in batches {
        writer.write(&batch?).map_err(write_error(name))?;
    }
    writer.finish().map_err(write_error(name))
}

fn header(schema: &SchemaRef) -> TextRow {
    let fields = schema.fields().iter();
    fields.map(|field| Some(field.name().clone())).collect()
}

fn text_rows(batch: &RecordBatch) -> Result<Vec<TextRow>> {
    // This spelling is for a NULL inside a list or a map.
    let options = FormatOptions::new().with_null("NULL");
    let mut rows = vec![Vec::with_capacity(batch.num_columns()); batch.num_rows()];
    for array in batch.columns() {
        let formatter = ArrayFormatter::try_new(array, &options).map_err(encoding_error)?;
        let nulls = array.logical_nulls();
        for (index, row) in rows.iter_mut().enumerate() {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) {
                row.push(None);
            } else {
                let text = formatter.value(index).try_to_string();
                row.push(Some(text.map_err(encoding_error)?));
            }
        }
    }
    Ok(rows)
}

/// For `map_err`, where Arrow cannot build or format rows.
pub(crate) fn encoding_error(cause: impl Display) -> Error {
    Error::Encoding(cause.to_string())
}

/// For `map_err`, where a file's writer fails.
fn write_error<E: Display>(name: &str) -> impl FnOnce(E) -> Error {
    move |cause| Error::io("write", name)(io::Error::other(cause.to_string()))
}
