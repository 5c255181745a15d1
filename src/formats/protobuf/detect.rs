//! Which message some protobuf bytes are.
//!
//! Decoding proves nothing: one ConfigProto decodes as six other types. So each type is tried in
//! turn, and the one wins whose fields both fit and hold what that type's fields hold.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::repair;
use super::schema::{self, Evidence, Scalar, Schema};
use crate::formats::InputType;
use crate::proto;
use crate::wire::{Fields, Value, WireError};

/// This many fields are enough to tell the types apart, whatever the file's size.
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

/// A field that contradicts the type being tried.
struct Misfit;

/// How well some bytes fit one type.
struct Fit {
    input_type: InputType,
    schema: &'static Schema,
    known_fields: usize,
    unknown_fields: usize,
    /// How many values were typical of their fields.
    evidence: usize,
    has_misfit: bool,
}

/// Orders fits from worst to best, by these fields in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_strong_evidence: bool,
    has_no_misfit: bool,
    excess_of_known_fields: usize,
    evidence: usize,
}

/// The type of `bytes`, which are only the start of a file unless `is_whole`.
pub(crate) fn binary_type(bytes: &[u8], is_whole: bool) -> Result<InputType, Unrecognised> {
    let fits: Vec<_> = schema::all()
        .map(|(input_type, schema)| Fit::measure(input_type, schema, bytes, is_whole))
        .collect();
    let convincing: Vec<_> = fits.iter().filter(|fit| fit.is_convincing()).collect();

    let Some(best_rank) = convincing.iter().map(|fit| fit.rank()).max() else {
        let flawless = fits.iter().filter(|fit| is_whole && fit.is_flawless());
        let possible: Vec<_> = flawless.map(|fit| fit.input_type).collect();
        if possible.is_empty() {
            return Err(Unrecognised::NoType);
        }
        return Err(Unrecognised::Ambiguous(possible));
    };
    let best = convincing.iter().filter(|fit| fit.rank() == best_rank);
    let best: Vec<_> = best.map(|fit| fit.input_type).collect();
    match best[..] {
        [only] => Ok(only),
        _ => Err(Unrecognised::Ambiguous(best)),
    }
}

impl Fit {
    fn measure(
        input_type: InputType,
        schema: &'static Schema,
        bytes: &[u8],
        is_whole: bool,
    ) -> Fit {
        let mut fit = Fit {
            input_type,
            schema,
            known_fields: 0,
            unknown_fields: 0,
            evidence: 0,
            has_misfit: false,
        };
        fit.has_misfit = fit.walk(bytes, &schema.descriptor(), true, 0).is_err();
        if schema.must_be_whole && !(is_whole && ends_after_a_field(bytes)) {
            fit.has_misfit = true;
        }
        fit
    }

    fn is_convincing(&self) -> bool {
        let needed_evidence = if self.has_misfit { STRONG_EVIDENCE } else { 1 };
        self.evidence >= needed_evidence && self.known_fields > self.unknown_fields
    }

    /// Whether nothing speaks against the type, though nothing need speak for it.
    fn is_flawless(&self) -> bool {
        !self.has_misfit && self.unknown_fields == 0 && self.known_fields > 1
    }

    fn rank(&self) -> Rank {
        Rank {
            has_strong_evidence: self.evidence >= STRONG_EVIDENCE,
            has_no_misfit: !self.has_misfit,
            excess_of_known_fields: self.known_fields.saturating_sub(self.unknown_fields),
            evidence: self.evidence,
        }
    }

    /// Counts the fields of `bytes` as those of `message`, up to the first that contradicts it.
    fn walk(
        &mut self,
        bytes: &[u8],
        message: &MessageDescriptor,
        may_be_cut: bool,
        depth: usize,
    ) -> Result<(), Misfit> {
        let mut fields = Fields::new(bytes);
        for field in &mut fields {
            if self.known_fields + self.unknown_fields >= MAX_FIELDS {
                return Ok(());
            }
            let Some(declared) = message.get_field(field.number) else {
                // No version of a map entry has a third field, and no profile has groups.
                if message.is_map_entry() || field.value == Value::Group {
                    return Err(Misfit);
                }
                self.unknown_fields += 1;
                continue;
            };
            let kind = declared.kind();
            let is_cut_too_early = !field.is_whole && !may_be_cut;
            if is_cut_too_early || !repair::fits(&kind, declared.is_list(), field.value) {
                return Err(Misfit);
            }
            self.known_fields += 1;

            match (kind, field.value) {
                (Kind::Message(inner), Value::Bytes(body))
                    if !proto::is_unread(&inner) && depth < MAX_DEPTH =>
                {
                    self.walk(body, &inner, !field.is_whole, depth + 1)?;
                }
                (Kind::Message(_), _) => {}
                (_, value) if field.is_whole => match self.judge(&declared, value) {
                    Evidence::Against => return Err(Misfit),
                    Evidence::Neutral => {}
                    Evidence::For => self.evidence += 1,
                },
                _ => {}
            }
        }
        match fields.broken {
            None => Ok(()),
            Some(broken) if may_be_cut && broken.error == WireError::Truncated => Ok(()),
            Some(_) => Err(Misfit),
        }
    }

    /// Applies the rules of protobuf's own types, and then those of the format.
    fn judge(&self, field: &FieldDescriptor, value: Value<'_>) -> Evidence {
        let judge = self.schema.judge;
        match (field.kind(), value) {
            (Kind::String, Value::Bytes([])) => Evidence::Neutral,
            (Kind::String, Value::Bytes(bytes)) => {
                judge(field, Scalar::Text(&String::from_utf8_lossy(bytes)))
            }
            (Kind::Bool, Value::Varint(2..)) => Evidence::Against,
            (Kind::Int32, Value::Varint(number)) if !fits_32_bits(number) => Evidence::Against,
            (_, Value::Varint(number)) => judge(field, Scalar::Varint(number)),
            _ => judge(field, Scalar::Other),
        }
    }
}

/// A negative int32 is written with its sign extended to 64 bits, though not by every writer.
fn fits_32_bits(varint: u64) -> bool {
    i32::try_from(varint as i64).is_ok() || u32::try_from(varint).is_ok()
}

/// Whether the last field of `bytes` ends exactly where they do.
fn ends_after_a_field(bytes: &[u8]) -> bool {
    let mut fields = Fields::new(bytes);
    for _field in &mut fields {}
    fields.broken.is_none()
}
