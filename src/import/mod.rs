//! Drives the format readers: runs their tasks on every core, and passes the rows on in order.

mod outcome;
mod record;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use self::outcome::Outcome;
pub(crate) use self::record::SourceRecord;
use crate::diagnostic::{Code, Problem, Problems, Status};
use crate::formats::text::Document;
use crate::formats::{self, Origin, Scheduler, Task, event_log};
use crate::input::{Format, Source, cannot_open};
use crate::tables::shared::DiagnosticRow;
use crate::tables::{Batch, Rows, Tally, Wanted};
use crate::{Error, Inputs, Result, parallel};

/// Smaller files are read side by side, one to a thread; larger ones in turn, on all threads.
const SMALL_FILE_BYTES: u64 = 2 << 20;

/// What came of reading one source.
pub(crate) struct Imported {
    pub record: SourceRecord,
    pub problems: Vec<Problem>,
    pub fingerprints: Vec<i64>,
}

/// The end of the pipeline, for one source.
pub(crate) struct Sink<Encode, Accept> {
    /// Runs on any thread, on batches in any order.
    pub encode: Encode,
    /// Gets the results in order.
    pub accept: Accept,
}

struct Pipeline<'a, Encode, Accept> {
    inputs: &'a Inputs,
    wanted: &'a Wanted,
    threads: usize,
    sink: Sink<Encode, Accept>,
    problems: Problems,
    tally: Tally,
}

impl<T: Send, Encode, Accept> Scheduler for Pipeline<'_, Encode, Accept>
where
    Encode: Fn(Batch) -> Result<T> + Sync,
    Accept: FnMut(T) -> Result<()> + Send,
{
    fn run<'a>(&mut self, tasks: impl Iterator<Item = Task<'a>> + Send) -> Result<()> {
        let Pipeline {
            inputs,
            wanted,
            threads,
            sink: Sink { encode, accept },
            problems,
            tally,
        } = self;
        let work = |task: Task<'a>| {
            let mut rows = Rows::new(wanted);
            task(&mut rows);
            let (batches, problems, tally) = rows.finish();
            (
                batches
                    .into_iter()
                    .map(&*encode)
                    .collect::<Result<Vec<_>>>(),
                problems,
                tally,
            )
        };
        parallel::map_in_order(
            *threads,
            tasks,
            work,
            |(encoded, new_problems, new_tally)| {
                if inputs.progress.is_cancelled.load(Relaxed) {
                    return Err(Error::Cancelled);
                }
                problems.extend(new_problems);
                tally.profiles += new_tally.profiles;
                tally.fingerprints.extend(new_tally.fingerprints);
                encoded?.into_iter().try_for_each(&mut *accept)
            },
        )
    }
}

/// Reads one source into `sink`: every wanted table but `sources`, whose row is in the result.
pub(crate) fn import<T: Send>(
    inputs: &Inputs,
    source: &Source,
    wanted: &Wanted,
    threads: usize,
    sink: Sink<impl Fn(Batch) -> Result<T> + Sync, impl FnMut(T) -> Result<()> + Send>,
) -> Result<Imported> {
    let mut pipeline = Pipeline {
        inputs,
        wanted,
        threads,
        sink,
        problems: Problems::default(),
        tally: Tally::default(),
    };
    let mut record = SourceRecord::of(source, &inputs.options.labels);
    let file_name = source.file.location.file_name();
    let (run, capture) = (&source.run[..], source.file.capture.as_deref());
    let origin = Origin {
        run,
        source_id: source.id,
        capture,
        file_name: &file_name,
        wanted,
        threads,
        offsets_are_real: true,
    };
    if let Err(problem) = decode(inputs, source, origin, &mut record, &mut pipeline)? {
        pipeline.problems.push(problem);
    }

    let (mut problems, tally) = (
        std::mem::take(&mut pipeline.problems),
        std::mem::take(&mut pipeline.tally),
    );
    if source.format == Ok(Format::Records)
        && problems.status.lost_data()
        && record.sound_bytes == 0
    {
        problems.status = Status::Unreadable;
    } else if source.format == Ok(Format::Records)
        && tally.fingerprints.is_empty()
        && !problems.status.lost_data()
    {
        problems.push(formats::no_traced_steps());
    }
    (record.status, record.profile_count) = (problems.status, tally.profiles as i64);
    let problems = problems.into_list();
    if let Some(problem) = problems
        .iter()
        .find(|problem| inputs.options.strict && problem.code.status() != Status::Ok)
    {
        return Err(Error::Strict(Box::new(
            problem.clone().in_file(&record.path),
        )));
    }
    if !problems.is_empty() {
        pipeline.run_one(|rows| push_diagnostics(&problems, source, rows))?;
    }
    Ok(Imported {
        record,
        problems,
        fingerprints: tally.fingerprints,
    })
}

/// The inner error is for a file that cannot be read at all, which stops nothing else.
fn decode(
    inputs: &Inputs,
    source: &Source,
    origin: Origin<'_>,
    record: &mut SourceRecord,
    scheduler: &mut impl Scheduler,
) -> Result<Result<(), Problem>> {
    let (input_type, is_text) = match source.format.clone() {
        Err(problem) => return Ok(Err(problem)),
        Ok(Format::Binary(input_type)) => (input_type, false),
        Ok(Format::Text(input_type) | Format::Json(input_type)) => (input_type, true),
        Ok(Format::Records) => {
            let mut stream = match source.open(Some(Arc::clone(&inputs.progress))) {
                Ok(stream) => stream,
                Err(error) => return Ok(Err(cannot_open(&error))),
            };
            record.sound_bytes = event_log::read(&mut stream, &origin, scheduler)? as i64;
            (record.size_bytes, record.content_hash) =
                (stream.stored_bytes as i64, stream.content_hash() as i64);
            return Ok(Ok(()));
        }
    };
    let loaded = match source.load() {
        Ok(loaded) => loaded,
        Err(problem) => return Ok(Err(problem)),
    };
    (record.sound_bytes, record.content_hash) =
        (loaded.bytes.len() as i64, loaded.content_hash as i64);
    let (mut bytes, mut problems) = (
        loaded.bytes,
        loaded.problem.map(Problems::from).unwrap_or_default(),
    );
    if is_text {
        let (wire, text_problems) = Document::new(&bytes).to_wire(input_type);
        if let Some(refusal) = text_problems
            .listed
            .iter()
            .find(|problem| problem.code == Code::Unreadable)
        {
            return Ok(Err(refusal.clone()));
        }
        bytes = wire.into();
        problems.extend(text_problems);
    }
    formats::read_message(
        bytes,
        input_type,
        problems,
        &Origin {
            offsets_are_real: !is_text,
            ..origin
        },
        scheduler,
    )?;
    inputs.progress.advance(source.file.size_bytes);
    Ok(Ok(()))
}

fn push_diagnostics(problems: &[Problem], source: &Source, rows: &mut Rows) {
    let Rows {
        tables, strings, ..
    } = rows;
    for problem in problems {
        tables.diagnostics.push(DiagnosticRow {
            run: strings.intern(&source.run),
            source_id: source.id,
            byte_offset: problem.byte_offset.map(|offset| offset as i64),
            severity: strings.intern(problem.code.severity().name()),
            code: strings.intern(problem.code.name()),
            message: strings.intern(&problem.message),
        });
    }
}

/// The files in groups: several small ones to read side by side, or one to read on all threads.
pub(crate) fn batches_of_sources(inputs: &Inputs) -> impl Iterator<Item = &[Source]> {
    inputs.progress.done_bytes.store(0, Relaxed);
    inputs.progress.total_bytes.store(
        inputs
            .sources
            .iter()
            .map(|source| source.file.size_bytes)
            .sum(),
        Relaxed,
    );
    let is_small = |source: &Source| {
        source.file.size_bytes < SMALL_FILE_BYTES / if source.codecs.is_empty() { 1 } else { 16 }
    };
    inputs
        .sources
        .chunk_by(move |a, b| is_small(a) && is_small(b))
}

/// The outcome before any file is read. In strict mode, what is already known to be lost is a failure.
pub(crate) fn begin(inputs: &Inputs) -> Result<Outcome> {
    let mut outcome = inputs.found.clone();
    let stored_damage = inputs
        .stored
        .iter()
        .filter(|stored| stored.record.status.lost_data());
    if let Some(first) = stored_damage.clone().next() {
        let count = stored_damage.count();
        let message = format!(
            "{count} source(s) were damaged when exported. See `SELECT * FROM diagnostics`"
        );
        outcome
            .diagnostics
            .push(Problem::new(Code::StoredDamage, message).in_file(first.dataset.describe("")));
    }
    let unreadable = inputs
        .sources
        .iter()
        .find_map(|source| Some(source.format.clone().err()?.in_file(&source.file.location)));
    match outcome.diagnostics.first().cloned().or(unreadable) {
        Some(loss) if inputs.options.strict => Err(Error::Strict(Box::new(loss))),
        _ => Ok(outcome),
    }
}

/// Reads the files, not the datasets, and hands over their batches in a repeatable order.
pub(crate) fn stream(
    inputs: &Inputs,
    wanted: &Wanted,
    deliver: &mut (impl FnMut(Batch) -> Result<()> + Send),
) -> Result<Outcome> {
    let (mut outcome, mut records) = (begin(inputs)?, Vec::new());
    let mut finish = |imported: Imported| {
        records.push(imported.record.clone());
        outcome.add(imported);
    };
    for sources in batches_of_sources(inputs) {
        if let [only] = sources {
            finish(import(
                inputs,
                only,
                wanted,
                inputs.threads(),
                Sink {
                    encode: Ok,
                    accept: &mut *deliver,
                },
            )?);
            continue;
        }
        let collect = |source| {
            let mut batches = Vec::new();
            let accept = |batch| {
                batches.push(batch);
                Ok(())
            };
            import(inputs, source, wanted, 1, Sink { encode: Ok, accept })
                .map(|imported| (imported, batches))
        };
        parallel::map_in_order(inputs.threads(), sources.iter(), collect, |result| {
            let (imported, batches) = result?;
            finish(imported);
            batches.into_iter().try_for_each(&mut *deliver)
        })?;
    }
    let stored = || inputs.stored.iter().map(|stored| &stored.record);
    outcome.sources_read += stored()
        .filter(|record| record.status != Status::Unreadable)
        .count() as u64;
    SourceRecord::to_batch(records.iter().chain(stored())).map_or(Ok(()), deliver)?;
    outcome.require_some_input()
}
