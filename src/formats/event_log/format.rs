//! The event log as a format: how it is recognised, and what stays the same as it grows.

use super::records::{self, HEADER_BYTES, RecordInput, Records};
use crate::control::Control;
use crate::diagnostic::{Problem, Status};
use crate::formats::format::{
    Claim, Confidence, Encoding, Extent, FIRST_VERSION, Format, Head, ReadFailure,
};
use crate::formats::{Origin, Scheduler, tensorflow};
use crate::hash;
use crate::storage::codec;
use crate::storage::content::{Content, cannot_read};
use crate::storage::stream::ContentStream;

/// For the records and events. The messages in them have a version of their own.
const IMPORTER_VERSION: i64 = FIRST_VERSION;

const TFRECORD: Encoding = Encoding("tfrecord");

/// In a file that nothing calls a profile, a later header could be part of an archive.
const MAX_UNEXPECTED_DAMAGE_BYTES: usize = 256;

const OTHER_DATA: &str = "this is a TFRecord file, but of other data, such as training examples or \
                          a debugger dump. Pass the job's log folder";

pub(in crate::formats) struct EventLog;

impl Format for EventLog {
    fn recognise(&self, head: &Head<'_>) -> Option<Claim> {
        // A job that has just started has not written a whole header yet. An empty file that the
        // user named is worth a report all the same.
        let is_just_begun =
            head.bytes.len() < HEADER_BYTES && !(head.is_named && head.bytes.is_empty());
        let has_header = self.has_signature(head.bytes);
        if (is_just_begun || has_header) && is_event_file_name(head.file_name) {
            return Some(Claim::new(Confidence::Certain, TFRECORD));
        }
        if has_header {
            return Some(judge_first_record(head.bytes, Confidence::Certain));
        }
        if head.is_text() {
            return None;
        }
        // The first header may be damaged, with sound records after it.
        let start = records::find_header(head.bytes)?;
        if !head.is_expected && start >= MAX_UNEXPECTED_DAMAGE_BYTES {
            return None;
        }
        Some(judge_first_record(&head.bytes[start..], Confidence::Strong))
    }

    fn encoding_when_named(&self, _head: &Head<'_>) -> Encoding {
        TFRECORD
    }

    fn read(
        &self,
        content: &Content,
        _encoding: Encoding,
        origin: &Origin<'_>,
        scheduler: &mut dyn Scheduler,
    ) -> Result<Extent, ReadFailure> {
        let mut stream = open(content, origin.control)?;
        stream.count_as_progress();
        let sound_bytes = super::read(&mut stream, origin, scheduler)?;

        let has_timings = !scheduler.tally().fingerprints.is_empty();
        let problems = scheduler.problems();
        if problems.status.lost_data() {
            if sound_bytes == 0 {
                problems.status = Status::Unreadable;
            }
        } else if !has_timings {
            problems.push(tensorflow::no_traced_steps());
        }
        Ok(Extent {
            sound_bytes,
            content_hash: stream.content_hash(),
            streamed_bytes: Some(stream.size_bytes),
        })
    }

    fn importer_version(&self) -> i64 {
        IMPORTER_VERSION.max(tensorflow::formats::STEPS_VERSION)
    }

    fn is_usual_file_name(&self, file_name: &str) -> bool {
        is_event_file_name(file_name)
    }

    fn has_signature(&self, bytes: &[u8]) -> bool {
        records::payload_length(bytes).is_some()
    }

    /// The file's name and its first sound record, which appending leaves as they are.
    fn identity(&self, content: &Content, control: &Control) -> Result<Option<u64>, Problem> {
        let mut stream = open(content, control)?;
        let Some(first_record) = Records::new(&mut stream).find_map(Result::ok) else {
            return Ok(None);
        };
        let file_name = content.location.file_name();
        let name_hash = hash::of_bytes(codec::without_suffix(&file_name).as_bytes());
        let record_hash = hash::of_bytes(&first_record.payload);
        Ok(Some(hash::of_pair(name_hash, record_hash)))
    }

    fn content_hash(&self, content: &Content, control: &Control) -> Option<u64> {
        let mut stream = open(content, control).ok()?;
        // Reading it as records tells the guard against bombs that the content is sound.
        for _record in Records::new(&mut stream) {}
        Some(stream.content_hash())
    }

    /// The name holds the time and the host at which the file was started.
    fn is_unique_file_name(&self, file_name: &str) -> bool {
        is_event_file_name(file_name)
    }
}

impl RecordInput for ContentStream {
    fn remaining_bytes(&self) -> Option<u64> {
        ContentStream::remaining_bytes(self)
    }

    fn mark_sound(&mut self) {
        ContentStream::mark_sound(self);
    }
}

fn open(content: &Content, control: &Control) -> Result<ContentStream, Problem> {
    content.stream(control).map_err(|error| cannot_read(&error))
}

/// TensorBoard goes by the same test: `IsTensorFlowEventsFile` in
/// tensorboard/backend/event_processing/io_wrapper.py.
fn is_event_file_name(file_name: &str) -> bool {
    file_name.contains("tfevents")
}

/// The claim to a file, from the bytes that start at its first sound header.
fn judge_first_record(record: &[u8], confidence: Confidence) -> Claim {
    let length = records::payload_length(record).unwrap_or(0);
    let after_header = &record[HEADER_BYTES..];
    let payload = &after_header[..length.min(after_header.len())];
    let is_damaged = match after_header.get(length..length + size_of::<u32>()) {
        Some(checksum) => checksum != records::masked_crc(payload).to_le_bytes(),
        None => false,
    };
    // An empty or damaged record says nothing about the others.
    let may_hold_profiles = payload.is_empty()
        || is_damaged
        || super::is_profile_record(payload, payload.len() == length);

    let mut claim = Claim::new(confidence, TFRECORD);
    if !may_hold_profiles {
        claim.objection = Some(OTHER_DATA);
    }
    claim
}
