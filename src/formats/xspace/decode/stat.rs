//! An `XStat`: a named value on an event, on event metadata or on a plane.
//!
//! Field 1 is the key of its name in the plane's stat metadata. Its value is in one of the fields
//! 2 to 7, by type.

use std::borrow::Cow;

use crate::wire::{Wire, read_fields};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Stat<'a> {
    /// The key of the stat's name in the plane's stat metadata.
    pub id: i64,
    pub value: StatValue<'a>,
}

impl<'a> Stat<'a> {
    #[inline(always)]
    pub(super) fn decode(message: &'a [u8]) -> Wire<Stat<'a>> {
        let mut stat = Stat::default();
        read_fields!(field in message;
            varint(1) => stat.id = field.int64()?,
            fixed64(2) => stat.value = StatValue::Double(f64::from_bits(field.fixed64()?)),
            varint(3) => stat.value = StatValue::Unsigned(field.varint()?),
            varint(4) => stat.value = StatValue::Signed(field.int64()?),
            bytes(5) => stat.value = StatValue::Text(field.bytes()?),
            bytes(6) => stat.value = StatValue::Bytes(field.bytes()?),
            varint(7) => stat.value = StatValue::Reference(field.int64()?),
        );
        Ok(stat)
    }
}

/// A stat's value.
///
/// The same stat is signed in one file and unsigned or text in the next, so the methods take any
/// type that can be converted. They expect references to have been resolved.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum StatValue<'a> {
    #[default]
    None,
    Double(f64),
    Unsigned(u64),
    Signed(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// A key of the plane's stat metadata. The name of that entry is the value.
    Reference(i64),
}

/// A little less than `i64::MAX`, so that any smaller double converts without being clamped.
const DOUBLE_LIMIT_FOR_I64: f64 = 9.2e18;

impl<'a> StatValue<'a> {
    /// Appends bytes that no other value has, nor starts with.
    #[inline]
    pub(super) fn append_to(self, key: &mut Vec<u8>) {
        let (tag, number, bytes): (u8, u64, &[u8]) = match self {
            StatValue::None => (0, 0, &[]),
            StatValue::Double(value) => (1, value.to_bits(), &[]),
            StatValue::Unsigned(value) => (2, value, &[]),
            StatValue::Signed(value) => (3, value as u64, &[]),
            StatValue::Reference(id) => (4, id as u64, &[]),
            StatValue::Text(bytes) => (5, bytes.len() as u64, bytes),
            StatValue::Bytes(bytes) => (6, bytes.len() as u64, bytes),
        };
        key.push(tag);
        key.extend_from_slice(&number.to_le_bytes());
        key.extend_from_slice(bytes);
    }

    /// The value as an id or an address: all 64 bits count, whatever the sign.
    #[inline]
    pub(crate) fn id(self) -> Option<i64> {
        match self {
            StatValue::Signed(value) => Some(value),
            StatValue::Unsigned(value) => Some(value as i64),
            other => other.quantity(),
        }
    }

    /// The value as a count or a size. One that does not fit is unknown rather than wrapped.
    pub(crate) fn quantity(self) -> Option<i64> {
        match self {
            StatValue::Signed(value) => Some(value),
            StatValue::Unsigned(value) => i64::try_from(value).ok(),
            StatValue::Double(value) if value.abs() < DOUBLE_LIMIT_FOR_I64 => Some(value as i64),
            _ => self.text()?.parse().ok(),
        }
    }

    /// The value as a finite number.
    pub(crate) fn float(self) -> Option<f64> {
        let number = match self {
            StatValue::Signed(value) => value as f64,
            StatValue::Unsigned(value) => value as f64,
            StatValue::Double(value) => value,
            _ => self.text()?.parse().ok()?,
        };
        number.is_finite().then_some(number)
    }

    /// The value as text, unless it is empty or `(null)`, which is how a missing name is printed.
    #[inline]
    pub(crate) fn raw_text(self) -> Option<&'a [u8]> {
        match self {
            StatValue::Text(b"" | b"(null)") => None,
            StatValue::Text(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// [`StatValue::raw_text`], with replacement characters for bytes that are not UTF-8.
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        self.raw_text().map(String::from_utf8_lossy)
    }
}
