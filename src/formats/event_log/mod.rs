//! Event files and other TFRecord files, read as a stream.
//!
//! TensorBoard's event file is a run of checksummed [`records`], each of which holds one [`event`].
//! Most events are scalars and images, which are passed over. Those that hold a RunMetadata or a
//! graph become profiles, and are read as a file of that type would be. A record may also be such a
//! message itself, with no event around it.
//!
//! A file can be far larger than memory, so its messages are handed on in chunks.

mod event;
pub(super) mod format;
mod payload;
mod records;

use bytes::Bytes;

use self::event::{Event, EventReader};
use self::payload::is_profile_record;
use self::records::{Record, RecordInput, Records};
use super::tensorflow::{Envelope, ProfileMessage, SeenGraphs, StepReader};
use super::{InputType, Origin, Scheduler, Task};
use crate::diagnostic::{Code, Problem, Problems};
use crate::error::Result;

/// The input for one task, and so for one Parquet row group. It holds about 50,000 executions.
const CHUNK_BYTES: usize = 16 << 20;

/// Smaller messages are copied, so that they do not keep alive a read buffer of other records.
const MIN_SHARED_MESSAGE_BYTES: usize = 64 << 10;

/// This is counted for each message besides its bytes, so that a chunk of tiny ones is bounded too.
const MESSAGE_OVERHEAD_BYTES: usize = 512;

/// This is in the year 9892. Not every engine can show a timestamp after the year 9999.
const LATEST_WALL_TIME_SECONDS: f64 = 2.5e11;

/// Reads every record, and returns how many bytes were sound.
fn read(
    input: &mut dyn RecordInput,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<u64> {
    let mut log = LogReader {
        records: Records::new(input),
        events: EventReader::default(),
        graphs: SeenGraphs::default(),
        origin,
    };
    scheduler.run(std::iter::from_fn(|| log.next_task()))?;
    let sound_bytes = log.records.sound_bytes;
    scheduler.run_one(|rows| log.graphs.push_declarations(origin, rows))?;
    Ok(sound_bytes)
}

/// The part of reading that must go in file order.
struct LogReader<'a> {
    records: Records<'a>,
    events: EventReader,
    graphs: SeenGraphs,
    origin: &'a Origin<'a>,
}

impl<'a> LogReader<'a> {
    /// Reads the next chunk of messages, and returns the task that makes their rows.
    fn next_task(&mut self) -> Option<Task<'a>> {
        let mut messages = Vec::new();
        let mut problems = Problems::default();
        let mut chunk_bytes = 0;
        while chunk_bytes < CHUNK_BYTES
            && let Some(record) = self.records.next()
        {
            match record.and_then(|record| self.messages_in(&record)) {
                Ok(found) => {
                    for mut message in found {
                        chunk_bytes += message.bytes.len() + MESSAGE_OVERHEAD_BYTES;
                        message.register_graphs(&mut self.graphs, self.origin);
                        messages.push(message);
                    }
                }
                Err(problem) => problems.push(problem),
            }
        }
        if messages.is_empty() && problems.listed.is_empty() {
            return None;
        }
        let origin = self.origin;
        Some(Box::new(move |rows| {
            let mut step_reader = StepReader::default();
            for message in messages {
                message.push(origin, &mut step_reader, rows);
            }
            rows.problems.extend(problems);
        }))
    }

    fn messages_in(&mut self, record: &Record) -> Result<Vec<ProfileMessage>, Problem> {
        let event = self.events.read(&record.payload);
        let is_event = event.as_ref().is_ok_and(|event| !event.is_blank());
        if !is_event && let Some(input_type) = payload::bare_message_type(&record.payload, true) {
            return Ok(vec![self.bare_message(record, input_type)]);
        }
        match event {
            Ok(event) => Ok(self.embedded_messages(record, &event)),
            Err(error) => {
                let cause = format!(
                    "a record has a sound checksum but is not an Event ({error}), and is left out"
                );
                Err(Problem::new(Code::Malformed, cause).at(record.offset))
            }
        }
    }

    fn bare_message(&self, record: &Record, input_type: InputType) -> ProfileMessage {
        let envelope = Envelope {
            record_offset: Some(record.offset),
            ..Envelope::default()
        };
        let bytes = share_or_copy(record, &record.payload);
        let profile_id = self.origin.profile_id(record.offset, 0);
        ProfileMessage::new(bytes, input_type, profile_id, envelope)
    }

    fn embedded_messages(&self, record: &Record, event: &Event<'_>) -> Vec<ProfileMessage> {
        let mut messages = Vec::new();
        for (index, embedded) in event.messages.iter().enumerate() {
            // A graph is logged once for the whole job, so its event's step means nothing.
            let has_step = embedded.input_type == InputType::RunMetadata;
            let envelope = Envelope {
                record_offset: Some(record.offset),
                step: has_step.then_some(event.step),
                tag: embedded.tag.map(Bytes::copy_from_slice),
                wall_time_micros: wall_time_micros(event),
            };
            let bytes = share_or_copy(record, embedded.bytes);
            let profile_id = self.origin.profile_id(record.offset, index);
            messages.push(ProfileMessage::new(
                bytes,
                embedded.input_type,
                profile_id,
                envelope,
            ));
        }
        messages
    }
}

/// An owned form of `message`, which is a slice of the record's payload.
fn share_or_copy(record: &Record, message: &[u8]) -> Bytes {
    if message.len() >= MIN_SHARED_MESSAGE_BYTES {
        record.payload.slice_ref(message)
    } else {
        Bytes::copy_from_slice(message)
    }
}

/// The event's time, if it is a plausible one.
fn wall_time_micros(event: &Event<'_>) -> Option<i64> {
    let seconds = event.wall_time_seconds?;
    if seconds > 0.0 && seconds < LATEST_WALL_TIME_SECONDS {
        Some((seconds * 1e6).round() as i64)
    } else {
        None
    }
}
