//! The protobuf wire format, read in place.
//!
//! The numerous messages (executions, events, stats) go from here straight into columns. Property
//! tests check that this reader agrees with prost, which decodes everything else.
//!
//! A message is a run of fields, with no header and no end mark. Each field is a key and then a
//! value. The key is the varint `field_number << 3 | wire_type`, and the wire type says how long
//! the value is:
//!
//! | Wire type | Value |
//! |---|---|
//! | 0 | A varint: seven bits a byte, lowest first. The top bit is set in all bytes but the last |
//! | 1 | Eight bytes, little-endian |
//! | 2 | A varint length and that many bytes: a string, a message or a packed list |
//! | 3 and 4 | None. They open and close a group of fields |
//! | 5 | Four bytes, little-endian |
//!
//! Source: Protocol Buffers, "Encoding", <https://protobuf.dev/programming-guides/encoding/>.
//!
//! [`read_fields`] reads a message that is of use only when it is whole. [`Fields`] reads one whose
//! entries are still of use when it is cut off or damaged.

mod fields;
mod reader;

pub(crate) use self::fields::{Break, Field, Fields};
pub(crate) use self::reader::Reader;

/// Bytes that are not a protobuf message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
// The error is as wide as the values, so that a result fits two registers and needs no unpacking.
#[repr(u64)]
pub(crate) enum WireError {
    #[error("a field runs past the end of its message")]
    Truncated,
    #[error("the bytes are not valid protobuf")]
    Invalid,
}

/// The result of reading wire format.
pub(crate) type Wire<T> = Result<T, WireError>;

/// A field's value, by wire type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
    /// A proto2 group. No message of a profile has one, so its content is not kept.
    Group,
}

// The wire types.
const VARINT: u64 = 0;
const FIXED64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;
const FIXED32: u64 = 5;

/// Stands for the key after the last field. No real key is this large.
pub(crate) const END: u64 = u64::MAX;

/// The key of varint field `number`, for matching on [`Reader::key`].
pub(crate) const fn varint(number: u32) -> u64 {
    (number as u64) << 3 | VARINT
}

/// The key of 64-bit field `number`.
pub(crate) const fn fixed64(number: u32) -> u64 {
    (number as u64) << 3 | FIXED64
}

/// The key of length-delimited field `number`.
pub(crate) const fn bytes(number: u32) -> u64 {
    (number as u64) << 3 | LENGTH_DELIMITED
}

/// The field number in a key, which [`Reader::key`] has checked to fit 32 bits.
#[inline(always)]
const fn field_number(key: u64) -> u32 {
    (key >> 3) as u32
}

#[inline(always)]
const fn wire_type(key: u64) -> u64 {
    key & 7
}

/// Reads a message's fields in one pass, inside a function that returns [`Wire`].
///
/// ```text
/// read_fields!(field in message;
///     varint(1) => size = field.int64()?,
///     bytes(2) => name = field.bytes()?,
/// );
/// ```
///
/// Each arm is `wire_type(number) => statement`, with a number below 32. The statement must read
/// the value from the named [`Reader`], and runs each time that the field occurs. Fields with other
/// numbers are passed over. A listed number with an unlisted wire type is an error.
///
/// Fields may come in any order, but writers put them in order of number, so the arms are tried one
/// after the other. The processor predicts that far better than one jump on the key.
macro_rules! read_fields {
    (
        $reader:ident in $message:expr;
        $($wire_type:ident($number:literal) => $read:expr),+ $(,)?
    ) => {{
        let mut $reader = $crate::wire::Reader::new($message);
        let mut key = $reader.key()?;
        loop {
            $(while key == const { $crate::wire::$wire_type($number) } {
                $read;
                key = $reader.key()?;
            })+
            if key == $crate::wire::END {
                break;
            }
            // A listed field that is out of order is left for the next round.
            if $(key != const { $crate::wire::$wire_type($number) })&&+ {
                $reader.skip(key, const { 0 $(| 1 << $number)+ })?;
                key = $reader.key()?;
            }
        }
    }};
}
pub(crate) use read_fields;

/// Where `part`, a slice of `whole`, begins.
pub(crate) fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr()
        .addr()
        .saturating_sub(whole.as_ptr().addr())
        .min(whole.len())
}

/// Appends a varint field.
pub(crate) fn put_varint(number: u32, value: u64, out: &mut Vec<u8>) {
    prost::encoding::encode_varint(varint(number), out);
    prost::encoding::encode_varint(value, out);
}

/// Appends a length-delimited field.
pub(crate) fn put_bytes(number: u32, body: &[u8], out: &mut Vec<u8>) {
    prost::encoding::encode_varint(bytes(number), out);
    prost::encoding::encode_varint(body.len() as u64, out);
    out.extend_from_slice(body);
}
