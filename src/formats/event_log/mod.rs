//! Event files and other TFRecord files, read as a stream.

mod event;
pub(super) mod format;
mod records;

use bytes::Bytes;

use self::event::EventReader;
use self::records::{Record, RecordInput, Records};
use super::protobuf::detect;
use super::tensorflow::graph::Catalog;
use super::tensorflow::message::Message;
use super::tensorflow::step_stats;
use super::{InputType, Origin, Scheduler, Task};
use crate::Result;
use crate::diagnostic::{Code, Problem, Problems};
use crate::wire::{Field, Fields, Value};

/// Input per task, and so per Parquet row group: about 50,000 executions.
const CHUNK_BYTES: usize = 16 << 20;

/// Smaller payloads are copied, so that they do not hold a whole read buffer of other records.
const SHARED_PAYLOAD_BYTES: usize = 64 << 10;

/// Counted for each message besides its bytes, so that a chunk of tiny ones is bounded too.
const MESSAGE_OVERHEAD_BYTES: usize = 512;

/// Reads every record, and returns how many bytes were sound.
pub(crate) fn read(
    input: &mut dyn RecordInput,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<u64> {
    let mut log = Log {
        records: Records::new(input),
        events: EventReader::default(),
        graphs: Catalog::default(),
        origin,
    };
    scheduler.run(std::iter::from_fn(|| log.next_task()))?;
    let sound_bytes = log.records.sound_bytes;
    scheduler.run_one(|rows| log.graphs.push_declarations(origin, rows))?;
    Ok(sound_bytes)
}

/// Whether a TFRecord file that starts with this payload holds profiles, rather than training data
/// or the debugger's events, which use the same field numbers for other things.
pub(crate) fn is_profile_record(payload: &[u8], is_whole: bool) -> bool {
    const WALL_TIME_KEY: u8 = 0x09;
    let holds = |field: Field<'_>, wanted| matches!(field.value, Value::Bytes(body) if body.is_empty() || detect::binary_type(body, field.is_whole) == Ok(wanted));
    let mut fields = Fields::new(payload);
    let is_event = match fields
        .find(|field| field.number > 2 || matches!(field.value, Value::Bytes(_)))
    {
        None => payload.first() == Some(&WALL_TIME_KEY) && (fields.broken.is_none() || !is_whole),
        Some(content) => match (content.number, content.value) {
            (3, Value::Bytes(version)) => version
                .iter()
                .zip(b"brain.Event")
                .all(|(found, wanted)| found == wanted),
            (4, _) => holds(content, InputType::GraphDef),
            (5, Value::Bytes(_)) => payload.first() == Some(&WALL_TIME_KEY),
            (8, Value::Bytes(tagged)) => Fields::new(tagged)
                .any(|field| field.number == 2 && holds(field, InputType::RunMetadata)),
            (9, _) => holds(content, InputType::MetaGraphDef),
            _ => false,
        },
    };
    is_event || bare_message_type(payload, is_whole).is_some()
}

fn bare_message_type(payload: &[u8], is_whole: bool) -> Option<InputType> {
    let is_streamed = |found: &InputType| {
        matches!(
            found,
            InputType::RunMetadata | InputType::StepStats | InputType::GraphDef
        )
    };
    (!payload.is_empty())
        .then(|| detect::binary_type(payload, is_whole).ok())?
        .filter(is_streamed)
}

struct Log<'a> {
    records: Records<'a>,
    events: EventReader,
    graphs: Catalog,
    origin: &'a Origin<'a>,
}

impl<'a> Log<'a> {
    fn next_task(&mut self) -> Option<Task<'a>> {
        let (mut messages, mut problems, mut chunk_bytes) = (Vec::new(), Problems::default(), 0);
        while chunk_bytes < CHUNK_BYTES
            && let Some(record) = self.records.next()
        {
            match record.and_then(|record| self.messages_in(&record)) {
                Ok(found) => {
                    chunk_bytes += found
                        .iter()
                        .map(|message| message.bytes.len() + MESSAGE_OVERHEAD_BYTES)
                        .sum::<usize>();
                    messages.extend(
                        found
                            .into_iter()
                            .map(|message| message.with_graphs(&mut self.graphs, self.origin)),
                    );
                }
                Err(problem) => problems.push(problem),
            }
        }
        if messages.is_empty() && problems.listed.is_empty() {
            return None;
        }
        let origin = self.origin;
        Some(Box::new(move |rows| {
            let mut executions = step_stats::Reader::default();
            messages
                .into_iter()
                .for_each(|message| message.push(origin, &mut executions, rows));
            rows.problems.extend(problems);
        }))
    }

    fn messages_in(&mut self, record: &Record) -> Result<Vec<Message>, Problem> {
        let message = |index, input_type, bytes: &[u8]| {
            let is_large = bytes.len() >= SHARED_PAYLOAD_BYTES;
            let bytes = if is_large {
                record.payload.slice_ref(bytes)
            } else {
                Bytes::copy_from_slice(bytes)
            };
            let profile_id = self.origin.profile_id(record.offset, index);
            Message {
                record_offset: Some(record.offset),
                ..Message::new(bytes, input_type, profile_id)
            }
        };
        let event = self.events.read(&record.payload);
        let is_event = event
            .as_ref()
            .is_ok_and(|event| event.has_content || event.wall_time_seconds.is_some());
        if !is_event && let Some(input_type) = bare_message_type(&record.payload, true) {
            return Ok(vec![message(0, input_type, &record.payload)]);
        }
        let event = event.map_err(|error| {
            let cause = format!(
                "a record has a sound checksum but is not an Event ({error}), and is left out"
            );
            Problem::new(Code::Malformed, cause).at(record.offset)
        })?;
        // Years 1970 to 9999, which every engine can show.
        let wall_time_seconds = event
            .wall_time_seconds
            .filter(|seconds| *seconds > 0.0 && *seconds < 2.5e11);
        let carried = event
            .carried
            .iter()
            .enumerate()
            .map(|(index, carried)| Message {
                step: (carried.input_type == InputType::RunMetadata).then_some(event.step),
                tag: carried.tag.map(Bytes::copy_from_slice),
                wall_time_micros: wall_time_seconds.map(|seconds| (seconds * 1e6).round() as i64),
                ..message(index, carried.input_type, carried.bytes)
            });
        Ok(carried.collect())
    }
}
