//! Takes a message apart while noting what is wrong with it, so that the sound parts are kept.

use crate::diagnostic::Problems;
use crate::formats::protobuf::repair;
use crate::formats::{InputType, Origin};
use crate::tables::invalid_utf8;
use crate::wire::{Break, Fields, Value};

/// Collects the problems of one message.
pub(super) struct DamageLog<'a> {
    pub origin: &'a Origin<'a>,
    /// The whole message, from whose start offsets are counted.
    pub message: &'a [u8],
    pub input_type: InputType,
    /// Where the message's record starts, if it is in an event file.
    pub record_offset: Option<u64>,
    pub problems: &'a mut Problems,
}

impl DamageLog<'_> {
    pub(super) fn note(&mut self, broken: Break<'_>) {
        let problem = self.origin.broken(
            self.input_type.name(),
            self.message,
            self.record_offset,
            broken,
        );
        self.problems.push_break(problem);
    }

    /// Decodes `bytes` as the message called `full_name` in `proto/`, keeping what is sound.
    pub(super) fn decode<M: prost::Message + Default>(
        &mut self,
        full_name: &str,
        bytes: &[u8],
    ) -> Option<M> {
        let decoded = repair::decode(full_name, bytes);
        if decoded.repairs.replaced_utf8 {
            self.problems.push(invalid_utf8());
        }
        if let Some(dropped) = decoded.repairs.dropped {
            self.note(dropped);
        }
        decoded.message
    }

    /// The messages in field `number` of `container`, including a last one that is cut off.
    pub(super) fn nested_messages<'b>(
        &mut self,
        container: &'b [u8],
        number: u32,
    ) -> Vec<&'b [u8]> {
        let mut messages = Vec::new();
        let mut fields = Fields::new(container);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            if field.number != number {
                continue;
            }
            match field.value {
                Value::Bytes(body) => messages.push(body),
                _ => self.note(Break::invalid(at)),
            }
        }
        if let Some(broken) = fields.broken {
            self.note(broken);
        }
        messages
    }
}
