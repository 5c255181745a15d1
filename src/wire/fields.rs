//! The fields of a message that may be cut off or damaged.
//!
//! A message that only groups entries, such as the executions of a device, is still true when some
//! of them are missing. So it is read field by field, for as long as its bytes make sense.

use super::{END, LENGTH_DELIMITED, Reader, Value, WireError, field_number, wire_type};

/// One field of a message.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field<'a> {
    pub number: u32,
    pub value: Value<'a>,
    /// False if the message ends inside this field; `value` then holds the bytes that are there.
    pub is_whole: bool,
}

/// Where and why a message stopped making sense.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Break<'a> {
    pub error: WireError,
    /// The bytes from that place on. They are a slice of the input, which gives their offset.
    pub at: &'a [u8],
}

impl Break<'_> {
    pub(crate) fn invalid(at: &[u8]) -> Break<'_> {
        Break {
            error: WireError::Invalid,
            at,
        }
    }
}

/// Yields each field that can be read, including what remains of a last one that is cut off.
#[derive(Debug, Clone)]
pub(crate) struct Fields<'a> {
    reader: Reader<'a>,
    /// Why the fields ended early, if they did. Look at it after the last field.
    pub broken: Option<Break<'a>>,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(message: &'a [u8]) -> Fields<'a> {
        Fields {
            reader: Reader::new(message),
            broken: None,
        }
    }

    /// The bytes from the next field on.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.reader.rest
    }

    /// Ends the iteration at the field that `at` starts with. If that field is length-delimited and
    /// only its body is cut off, the part that is there is returned.
    #[cold]
    fn stop_at(&mut self, at: &'a [u8], error: WireError) -> Option<Field<'a>> {
        self.broken = Some(Break { error, at });
        // The empty rest still points into the input, so that an offset can be taken from it.
        self.reader.rest = &at[at.len()..];

        let mut reader = Reader::new(at);
        let key = reader.key().ok()?;
        if error != WireError::Truncated || wire_type(key) != LENGTH_DELIMITED {
            return None;
        }
        let _claimed_length = reader.varint().ok()?;
        Some(Field {
            number: field_number(key),
            value: Value::Bytes(reader.rest),
            is_whole: false,
        })
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        let at = self.reader.rest;
        let key = match self.reader.key() {
            Ok(END) => return None,
            Ok(key) => key,
            Err(error) => return self.stop_at(at, error),
        };
        let number = field_number(key);
        // Nearly every field is a nested message, so that case is spared the general one's jump.
        let value = if wire_type(key) == LENGTH_DELIMITED && number != 0 {
            self.reader.bytes().map(Value::Bytes)
        } else {
            self.reader.value(key)
        };
        match value {
            Ok(value) => Some(Field {
                number,
                value,
                is_whole: true,
            }),
            Err(error) => self.stop_at(at, error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_off_field_yields_its_remains() {
        let mut fields = Fields::new(b"\x08\x05\x12\x09abc");
        assert_eq!(fields.next().unwrap().value, Value::Varint(5));
        let cut = fields.next().unwrap();
        assert_eq!(
            (cut.number, cut.value, cut.is_whole),
            (2, Value::Bytes(b"abc"), false)
        );
        assert!(fields.next().is_none());
        assert_eq!(fields.broken.unwrap().error, WireError::Truncated);
    }

    #[test]
    fn endless_groups_are_refused() {
        let mut fields = Fields::new(&[0x0b; 100_000]);
        assert!(fields.next().is_none());
        assert_eq!(fields.broken.unwrap().error, WireError::Invalid);
    }
}
