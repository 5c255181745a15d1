//! Which message some protobuf bytes are.
//!
//! Decoding proves nothing: one ConfigProto decodes as six other types. So each type is tried in
//! turn, and the one wins whose fields both fit and hold what that type's fields hold.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::InputType;
use super::names::op::is_identifier;
use crate::proto;
use crate::wire::{Fields, Value, WireError, repair};

/// Enough to tell the types apart, whatever the file's size.
const MAX_FIELDS: usize = 400;
const MAX_DEPTH: usize = 16;

/// With this much evidence, a later misfit is damage and not a sign of another type.
const STRONG_EVIDENCE: usize = 4;

/// Why bytes were not recognised.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unrecognised {
    NoType,
    Ambiguous(Vec<InputType>),
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
struct Fit {
    known: usize,
    unknown: usize,
    evidence: usize,
    /// A field contradicted the type, which ended the look.
    has_misfit: bool,
}

impl Fit {
    fn is_convincing(&self) -> bool {
        self.evidence >= if self.has_misfit { STRONG_EVIDENCE } else { 1 }
            && self.known > self.unknown
    }

    fn rank(&self) -> impl Ord + use<> {
        (
            self.evidence >= STRONG_EVIDENCE,
            !self.has_misfit,
            self.known.saturating_sub(self.unknown),
            self.evidence,
        )
    }
}

/// The type of `bytes`, which are only the start of a file unless `is_whole`.
pub(crate) fn binary_type(bytes: &[u8], is_whole: bool) -> Result<InputType, Unrecognised> {
    let fit = |input_type: InputType| {
        let mut fit = Fit::default();
        fit.has_misfit = look(bytes, &input_type.descriptor(), true, 0, &mut fit).is_none();
        // A config is a few varints, which nearly any cut-off bytes could pass for.
        let mut fields = Fields::new(bytes);
        fit.has_misfit |= input_type == InputType::ConfigProto
            && (!is_whole || fields.any(|_| false) || fields.broken.is_some());
        (input_type, fit)
    };
    let fits: Vec<_> = InputType::messages().map(fit).collect();
    let convincing = || fits.iter().filter(|(_, fit)| fit.is_convincing());
    let candidates: Vec<_> = match convincing().map(|(_, fit)| fit.rank()).max() {
        Some(best) => convincing().filter(|(_, fit)| fit.rank() == best).collect(),
        None => {
            let is_flawless =
                |fit: &Fit| is_whole && !fit.has_misfit && fit.unknown == 0 && fit.known > 1;
            let flawless: Vec<_> = fits
                .iter()
                .filter(|(_, fit)| is_flawless(fit))
                .map(|(found, _)| *found)
                .collect();
            return Err(if flawless.is_empty() {
                Unrecognised::NoType
            } else {
                Unrecognised::Ambiguous(flawless)
            });
        }
    };
    match candidates[..] {
        [(only, _)] => Ok(*only),
        _ => Err(Unrecognised::Ambiguous(
            candidates.iter().map(|(found, _)| *found).collect(),
        )),
    }
}

/// Walks `bytes` as `message`. `None` at the first field that contradicts it.
fn look(
    bytes: &[u8],
    message: &MessageDescriptor,
    may_be_cut: bool,
    depth: usize,
    fit: &mut Fit,
) -> Option<()> {
    let mut fields = Fields::new(bytes);
    for field in &mut fields {
        if fit.known + fit.unknown >= MAX_FIELDS {
            return Some(());
        }
        let Some(declared) = message.get_field(field.number) else {
            // No version of a map entry has a third field, and no profile has groups.
            (!message.is_map_entry() && field.value != Value::Group).then_some(())?;
            fit.unknown += 1;
            continue;
        };
        let kind = declared.kind();
        (repair::fits(&kind, declared.is_list(), field.value) && (field.is_whole || may_be_cut))
            .then_some(())?;
        fit.known += 1;
        match (kind, field.value) {
            (Kind::Message(inner), Value::Bytes(body))
                if !proto::is_unread(&inner) && depth < MAX_DEPTH =>
            {
                look(body, &inner, !field.is_whole, depth + 1, fit)?;
            }
            (Kind::Message(_), _) => {}
            (kind, value) if field.is_whole => {
                fit.evidence += usize::from(is_evidence(&declared, &kind, value)?)
            }
            _ => {}
        }
    }
    fields
        .broken
        .is_none_or(|broken| may_be_cut && broken.error == WireError::Truncated)
        .then_some(())
}

/// Whether a scalar is typical of its field. `None` if that field never holds such a value.
fn is_evidence(field: &FieldDescriptor, kind: &Kind, value: Value<'_>) -> Option<bool> {
    let parent = field.parent_message();
    let is_setting =
        parent.parent_file().name() == "config.proto" && parent.name() != "SessionMetadata";
    match value {
        Value::Bytes(bytes) if *kind == Kind::String => {
            let text = String::from_utf8_lossy(bytes);
            match (parent.name(), field.name()) {
                _ if text.is_empty() => Some(false),
                // Nested messages pass for text, but for their tags and lengths.
                ("NodeDef" | "OpInfo", "op") | ("OpDef", "name") => {
                    is_op_type(&text).then_some(true)
                }
                // A set of protobuf descriptors has the shape of a graph.
                ("NodeDef", "name") if text.ends_with(".proto") => None,
                ("Node", "device") => text.contains(':').then_some(true),
                ("DeviceStepStats", "device") | ("XPlane", "name") => {
                    is_name(&text).then_some(text.starts_with('/') || text == "Task Environment")
                }
                ("XSpace", "hostnames")
                | ("Node" | "NodeDef", "name")
                | ("HostTransferMetadata", "key") => is_name(&text).then_some(false),
                ("DeviceCountEntry", _) => {
                    is_identifier(&text).then_some(matches!(&*text, "CPU" | "GPU" | "TPU"))
                }
                ("MetaInfoDef", "tensorflow_version") => {
                    Some(text.starts_with(|c: char| c.is_ascii_digit()))
                }
                _ if is_setting => is_name(&text).then_some(false),
                _ => Some(false),
            }
        }
        Value::Varint(number) => match (parent.name(), field.name()) {
            _ if *kind == Kind::Bool && number > 1 => None,
            _ if *kind == Kind::Int32
                && i32::try_from(number as i64).is_err()
                && number > u32::MAX.into() =>
            {
                None
            }
            ("NodeExecStats", "all_start_micros" | "all_start_nanos" | "all_end_rel_micros")
            | ("XEvent", "offset_ps" | "duration_ps")
            | ("OpPerformance" | "Node", "compute_cost") => Some(true),
            ("TensorMetadata", "type") => (number < 200).then_some(true),
            ("ConfigProto", "intra_op_parallelism_threads" | "inter_op_parallelism_threads") => {
                ((number as i32).unsigned_abs() <= 1 << 16).then_some(true)
            }
            _ => Some(is_setting && !parent.is_map_entry()),
        },
        _ => Some(is_setting),
    }
}

fn is_name(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_control() && c != '\u{1b}')
}

/// An op type can be a function's name, which is freer than an identifier.
fn is_op_type(text: &str) -> bool {
    is_name(text)
        && !text.contains([' ', ':'])
        && text.starts_with(|c: char| c.is_alphabetic() || c == '_')
}
