//! A timeline as a file.

use std::io::BufWriter;
use std::path::Path;

use flate2::write::GzEncoder;

use super::{TimelineOptions, TimelineOutcome, write};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, check_output};
use crate::storage::output::write_output;

/// A trace is very repetitive, so a quick level already shrinks it well.
const GZIP_LEVEL: u32 = 2;
/// The timeline comes in many small writes, each of which would be a call of the compressor.
const GZIP_BUFFER_BYTES: usize = 256 << 10;

/// [`write()`] to a file that appears whole or not at all. It is gzipped if its name ends in `.gz`.
///
/// # Errors
/// As [`write()`] and [`check_output`].
pub fn write_file(
    inputs: &Inputs,
    options: &TimelineOptions,
    path: &Path,
    control: &Control,
) -> Result<TimelineOutcome> {
    check_output(path, inputs.local_files())?;
    let mut options = options.clone();
    options
        .output_name
        .get_or_insert_with(|| path.display().to_string());
    let extension = path.extension().unwrap_or_default();
    write_output(path, |file| {
        if !extension.eq_ignore_ascii_case("gz") {
            return write(inputs, &options, file, control);
        }
        let encoder = GzEncoder::new(file, flate2::Compression::new(GZIP_LEVEL));
        let mut buffered = BufWriter::with_capacity(GZIP_BUFFER_BYTES, encoder);
        let drawn = write(inputs, &options, &mut buffered, control)?;
        buffered
            .into_inner()
            .map_err(|error| error.into_error())
            .and_then(GzEncoder::finish)
            .map_err(Error::io("write", path.display()))?;
        Ok(drawn)
    })
}
