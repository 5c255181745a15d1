//! `steplake export --chrome-trace`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use flate2::write::GzEncoder;

use super::args::ReadArgs;
use super::output::{refuse_input_as_output, write_file};
use super::progress::ProgressBar;
use super::{Exit, terminal};
use crate::display::units;
use crate::timeline::{self, Steps};
use crate::{Error, Result};

pub(super) fn run(
    path: &Path,
    sources: &[PathBuf],
    read: &ReadArgs,
    runs: &[String],
    steps: &Steps,
) -> Result<Exit> {
    let (started, name) = (Instant::now(), path.display().to_string());
    let mut inputs = read.open(sources)?;
    refuse_input_as_output(path, inputs.local_files())?;
    inputs.keep_runs(runs)?;
    let control = steplake::Control::new();
    let bar = ProgressBar::watch(&control);
    let draw = |out: &mut (dyn Write + Send)| timeline::write(&inputs, steps, out, &name, &control);
    let drawn = write_file(path, |out| {
        if !path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
        {
            return draw(out);
        }
        let mut gzip =
            BufWriter::with_capacity(256 << 10, GzEncoder::new(out, flate2::Compression::new(2)));
        let drawn = draw(&mut gzip)?;
        gzip.into_inner()
            .map_err(Into::into)
            .and_then(GzEncoder::finish)
            .map_err(Error::io("write", &name))?;
        Ok(drawn)
    })?;
    drop(bar);
    if drawn.untimed_rows > 0 {
        let rows = units::count(drawn.untimed_rows, "row");
        terminal::note(&format!("note: left out {rows} with no start or duration"));
    }
    let written = format!("wrote {} to {name}", units::count(drawn.events, "event"));
    terminal::report_writing(&drawn.outcome, written, started);
    Ok(Exit::after(&drawn.outcome))
}
