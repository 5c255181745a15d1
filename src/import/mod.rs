//! One source: from a file, through its format, to batches of rows.
//!
//! [`Source::inspect`] recognises the file and gives it its identity, and [`import`] reads it.

mod inspect;
mod pipeline;
mod source;

use std::collections::BTreeMap;

use self::pipeline::Pipeline;
pub(crate) use self::pipeline::Sink;
pub(crate) use self::source::{Candidate, Source};
use crate::control::Control;
use crate::diagnostic::{Code, Problem, Problems, Status};
use crate::error::{Error, Result};
use crate::formats::Origin;
use crate::formats::format::{Extent, ReadFailure};
use crate::formats::scheduler::Scheduler;
use crate::outcome::Outcome;
use crate::tables::shared::DiagnosticRow;
use crate::tables::{Batch, Rows, SourceRecord, Tally, Wanted};

/// How to read one source.
#[derive(Clone, Copy)]
pub(crate) struct ImportSettings<'a> {
    pub wanted: &'a Wanted,
    pub threads: usize,
    pub labels: &'a BTreeMap<String, String>,
    pub step_marker: Option<&'a str>,
    /// Whether damage is a failure.
    pub is_strict: bool,
    pub control: &'a Control,
}

/// What came of reading one source.
pub(crate) struct Imported {
    pub record: SourceRecord,
    pub problems: Vec<Problem>,
    /// One for each profile that has timings.
    pub fingerprints: Vec<i64>,
}

impl Imported {
    pub(crate) fn add_to(self, outcome: &mut Outcome) {
        let record = self.record;
        if record.status != Status::Unreadable {
            outcome.sources_read += 1;
            outcome.bytes_read += record.size_bytes as u64;
            outcome.profiles += record.profile_count as u64;
        }
        outcome.is_damaged |= record.status.lost_data();
        for problem in self.problems {
            outcome.diagnostics.push(problem.in_file(&record.path));
        }
        outcome.add_timings(&record.run, &record.path, &self.fingerprints);
    }
}

/// Reads one source into `sink`: every wanted table but `sources`, whose row is in the result.
pub(crate) fn import<T: Send>(
    source: &Source,
    settings: ImportSettings<'_>,
    sink: Sink<impl Fn(Batch) -> Result<T> + Sync, impl FnMut(T) -> Result<()> + Send>,
) -> Result<Imported> {
    let mut pipeline = Pipeline {
        wanted: settings.wanted,
        threads: settings.threads,
        control: settings.control,
        sink,
        problems: Problems::default(),
        tally: Tally::default(),
    };
    let mut record = source.record(settings);
    let mut uncounted_bytes = source.content().size_bytes;
    match read(source, settings, &mut pipeline) {
        Ok(extent) => {
            record.sound_bytes = extent.sound_bytes as i64;
            record.content_hash = extent.content_hash as i64;
            if let Some(streamed_bytes) = extent.streamed_bytes {
                record.size_bytes = streamed_bytes as i64;
                uncounted_bytes = 0;
            }
        }
        Err(ReadFailure::Unreadable(problem)) => pipeline.problems.push(problem),
        Err(ReadFailure::Stopped(error)) => return Err(error),
    }
    // Cancelling makes reads fail, and that must not be recorded as damage.
    settings.control.check()?;
    settings.control.advance(uncounted_bytes);

    let tally = std::mem::take(&mut pipeline.tally);
    record.status = pipeline.problems.status;
    record.profile_count = tally.profiles as i64;
    let mut problems = std::mem::take(&mut pipeline.problems).into_list();
    if source.is_beside_capture {
        problems.retain(|problem| problem.code != Code::NoTracedSteps);
    }
    if settings.is_strict
        && let Some(damage) = problems.iter().find(|met| met.code.status() != Status::Ok)
    {
        let diagnostic = damage.clone().in_file(&record.path);
        return Err(Error::Strict(Box::new(diagnostic)));
    }
    if !problems.is_empty() {
        let scheduler: &mut dyn Scheduler = &mut pipeline;
        scheduler.run_one(|rows| push_diagnostics(&problems, source, rows))?;
    }
    Ok(Imported {
        record,
        problems,
        fingerprints: tally.fingerprints,
    })
}

fn read(
    source: &Source,
    settings: ImportSettings<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<Extent, ReadFailure> {
    let recognised = source.recognised.clone()?;
    let origin = Origin {
        run: &source.run,
        source_id: source.id,
        capture: source.file.capture.as_deref(),
        file_name: &source.file_name(),
        step_marker: settings.step_marker,
        wanted: settings.wanted,
        threads: settings.threads,
        control: settings.control,
        offsets_are_real: true,
        drawn_as: None,
    };
    let format = recognised.input_type.format();
    format.read(source.content(), recognised.encoding, &origin, scheduler)
}

fn push_diagnostics(problems: &[Problem], source: &Source, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for problem in problems {
        let missing = problem.profile_part.as_deref();
        rows.tables.diagnostics.push(DiagnosticRow {
            run: strings.intern(&source.run),
            source_id: source.id,
            byte_offset: problem.byte_offset.map(|offset| offset as i64),
            severity: strings.intern(problem.code.severity().name()),
            code: strings.intern(problem.code.name()),
            message: strings.intern(&problem.message),
            profile_id: missing.map(|missing| missing.profile_id),
            device: strings.optional(missing.and_then(|missing| missing.device.as_ref())),
            cut_ns: missing.and_then(|missing| missing.cut_ns),
        });
    }
}
