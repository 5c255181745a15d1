//! What a reader is told about the source that it reads.

use super::InputType;
use crate::control::Control;
use crate::diagnostic::{Code, Problem};
use crate::hash;
use crate::tables::{Sym, Wanted};
use crate::wire::{self, Break, WireError};

/// Where the bytes came from, and what the caller wants of them.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub run: &'a str,
    pub source_id: i64,
    /// The folder under `plugins/profile` that the file is in.
    pub capture: Option<&'a str>,
    pub file_name: &'a str,
    /// The name of the events that the user chose as steps.
    pub step_marker: Option<&'a str>,
    /// A reader may skip the work for other tables and columns.
    pub wanted: &'a Wanted,
    pub threads: usize,
    pub control: &'a Control,
    /// Whether positions in the bytes are positions in the file. They are not for text that has
    /// been put into wire format.
    pub offsets_are_real: bool,
    /// The type of the file, if the message was rebuilt from a drawing of it.
    pub drawn_as: Option<InputType>,
}

impl Origin<'_> {
    /// The id of a profile. It is made from the position of its record, so it holds as the file
    /// grows. A file that is one profile passes zeros.
    pub(super) fn profile_id(&self, record_offset: u64, index_in_record: usize) -> i64 {
        let position = hash::of_pair(record_offset, index_in_record as u64);
        hash::id(self.source_id as u64, position)
    }

    /// The problem for a break in a protobuf `message` of the type `type_name`. The message is a
    /// whole file, or lies in the record at `record_offset`.
    pub(super) fn broken(
        &self,
        type_name: &str,
        message: &[u8],
        record_offset: Option<u64>,
        broken: Break<'_>,
    ) -> Problem {
        let reaches_the_end = broken.at.as_ptr_range().end == message.as_ptr_range().end;
        let problem = if broken.error == WireError::Truncated && reaches_the_end {
            let text = format!(
                "the {type_name} is cut off; what was whole is kept. Copy or capture it again; a \
                 capture over 2 GiB always fails this way"
            );
            Problem::new(Code::TruncatedMessage, text)
        } else {
            let text = format!(
                "the {type_name} is damaged: {}; that part is left out. Get a fresh copy of the \
                 file",
                broken.error
            );
            Problem::new(Code::Malformed, text)
        };
        match record_offset {
            Some(offset) => problem.at(offset),
            None if self.offsets_are_real => problem.at(wire::offset_in(message, broken.at) as u64),
            None => problem,
        }
    }
}

/// The columns that tie a row to its profile.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    pub run: Sym,
    pub profile_id: i64,
    pub step: Option<i64>,
}
