//! `steplake export --chrome-trace`: writes a timeline, gzipped if its name says so.

use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;

use flate2::write::GzEncoder;
use steplake::timeline::{self, TimelineOptions};
use steplake::{Error, Result, Selection};

use super::args::ReadArgs;
use super::output::{refuse_input_as_output, write_file};
use super::progress::ProgressBar;
use super::{Exit, interrupt, terminal};
use crate::display::units;

/// A trace is very repetitive, so a quick level already shrinks it well.
const GZIP_LEVEL: u32 = 2;
/// The timeline comes in many small writes, each of which would be a call of the compressor.
const GZIP_BUFFER_BYTES: usize = 256 << 10;

pub(super) fn run(
    path: &Path,
    sources: &[PathBuf],
    read: &ReadArgs,
    runs: &[String],
    steps: &[RangeInclusive<i64>],
) -> Result<Exit> {
    let started = Instant::now();
    let mut selection = Selection::default();
    selection.runs = runs.to_vec();
    let inputs = read.open(sources, selection)?;
    refuse_input_as_output(path, inputs.local_files())?;

    let mut options = TimelineOptions::default();
    options.steps = steps.to_vec();
    options.output_name = Some(path.display().to_string());
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    let drawn = write_file_by_extension(path, |out| {
        timeline::write(&inputs, &options, out, &control)
    })?;
    drop(bar);

    if drawn.untimed_row_count > 0 {
        let rows = units::count(drawn.untimed_row_count, "row");
        terminal::note(&format!("note: left out {rows} with no start or duration"));
    }
    let events = units::count(drawn.event_count, "event");
    let written = format!("wrote {events} to {}", path.display());
    terminal::report_writing(&drawn.outcome, written, started);
    Ok(Exit::after(&drawn.outcome))
}

/// Like [`write_file`], but it compresses if the name ends in `.gz`.
fn write_file_by_extension<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let extension = path.extension().unwrap_or_default();
    if !extension.eq_ignore_ascii_case("gz") {
        return write_file(path, write);
    }
    write_file(path, |file| {
        let encoder = GzEncoder::new(file, flate2::Compression::new(GZIP_LEVEL));
        let mut buffered = BufWriter::with_capacity(GZIP_BUFFER_BYTES, encoder);
        let result = write(&mut buffered)?;
        buffered
            .into_inner()
            .map_err(|error| error.into_error())
            .and_then(GzEncoder::finish)
            .map_err(Error::io("write", path.display()))?;
        Ok(result)
    })
}
