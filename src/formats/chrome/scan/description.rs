//! What an event is, apart from when it happened. Most events repeat an earlier one's description.
//!
//! A description is packed into one run of bytes, so that it can be looked up without allocating.

use std::borrow::Cow;

use crate::formats::chrome::text::event::{Event, Phase};
use crate::formats::chrome::text::json::Value;

/// The parts of an event that give it a meaning. All but the first four are among its args.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::chrome) enum Detail {
    Name,
    Category,
    IsInstant,
    IsAsync,
    Device,
    CopiedBytes,
    Grid,
    Block,
    RegistersPerThread,
    SharedMemoryBytes,
    OccupancyPercent,
    InputDims,
    InputTypes,
    ConcreteInputs,
    ForwardThread,
    Collective,
    InElements,
    OutElements,
    Dtype,
    GroupSize,
    ProcessGroup,
    CallFrom,
    CallStack,
}

impl Detail {
    /// The args are Kineto's (libkineto/src/output_json.cpp and CuptiActivity.cpp) and PyTorch's
    /// (torch/csrc/autograd/profiler_kineto.cpp and torch/csrc/profiler/util.h).
    #[inline]
    fn of_arg(key: &[u8], event_name: &[u8]) -> Option<Detail> {
        Some(match key {
            b"device" => Detail::Device,
            b"bytes" => Detail::CopiedBytes,
            b"grid" => Detail::Grid,
            b"block" => Detail::Block,
            b"registers per thread" => Detail::RegistersPerThread,
            b"shared memory" => Detail::SharedMemoryBytes,
            b"est. achieved occupancy %" => Detail::OccupancyPercent,
            b"Input Dims" | b"Input dims" => Detail::InputDims,
            b"Input type" => Detail::InputTypes,
            // Those of other ops can differ in every step, as a learning rate does.
            b"Concrete Inputs" if event_name.starts_with(b"aten::convolution") => {
                Detail::ConcreteInputs
            }
            b"Fwd thread id" => Detail::ForwardThread,
            b"Collective name" => Detail::Collective,
            b"In msg nelems" => Detail::InElements,
            b"Out msg nelems" => Detail::OutElements,
            b"dtype" => Detail::Dtype,
            b"Group size" => Detail::GroupSize,
            b"Process Group Name" => Detail::ProcessGroup,
            b"CallFrom" => Detail::CallFrom,
            b"Call stack" => Detail::CallStack,
            _ => return None,
        })
    }
}

/// For each detail that is present: its number, the length of its text, and the text.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct Description<'a>(pub &'a [u8]);

impl<'a> Description<'a> {
    /// Writes the description of `event` over `packed`.
    #[inline]
    pub(super) fn pack(event: &Event<'_>, phase: Phase, packed: &mut Vec<u8>) {
        packed.clear();
        let mut push = |detail: Detail, text: &[u8]| {
            packed.push(detail as u8);
            packed.extend_from_slice(&(text.len() as u32).to_le_bytes());
            packed.extend_from_slice(text);
        };
        push(Detail::Name, &event.name.text());
        push(Detail::Category, &event.category.text());
        if matches!(phase, Phase::Instant | Phase::AsyncInstant) {
            push(Detail::IsInstant, b"");
        }
        if phase.is_async() {
            push(Detail::IsAsync, b"");
        }
        for (key, value) in &event.args {
            if let Some(detail) = Detail::of_arg(key.raw(), event.name.raw()) {
                push(detail, &value.text());
            }
        }
    }

    fn find(self, wanted: Detail) -> Option<&'a [u8]> {
        let mut rest = self.0;
        loop {
            let (&detail, after_detail) = rest.split_first()?;
            let (length, after_length) = after_detail.split_first_chunk()?;
            let (text, after_text) = after_length.split_at(u32::from_le_bytes(*length) as usize);
            if detail == wanted as u8 {
                return Some(text);
            }
            rest = after_text;
        }
    }

    pub(in crate::formats::chrome) fn has(self, detail: Detail) -> bool {
        self.find(detail).is_some()
    }

    /// Empty if it is absent.
    pub(in crate::formats::chrome) fn bytes(self, detail: Detail) -> &'a [u8] {
        self.find(detail).unwrap_or_default()
    }

    pub(in crate::formats::chrome) fn text(self, detail: Detail) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(detail))
    }

    pub(in crate::formats::chrome) fn value(self, detail: Detail) -> Value<'a> {
        Value::of_text(self.bytes(detail))
    }

    pub(in crate::formats::chrome) fn integer(self, detail: Detail) -> Option<i64> {
        self.value(detail).integer()
    }
}
