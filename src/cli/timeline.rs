//! `steplake export --chrome-trace`: writes a timeline.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;

use steplake::timeline::{self, TimelineOptions};
use steplake::{Result, Selection};

use super::args::ReadArgs;
use super::progress::ProgressBar;
use super::{Exit, interrupt, terminal};
use crate::display::units;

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

    let mut options = TimelineOptions::default();
    options.steps = steps.to_vec();
    let control = interrupt::control();
    let bar = ProgressBar::watch(&control);
    let drawn = timeline::write_file(&inputs, &options, path, &control)?;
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
