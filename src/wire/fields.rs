//! The fields of a message that may be cut off or damaged, for the containers that can lose entries.

use super::{END, Reader, Value, WireError};

/// One field of a container message.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field<'a> {
    pub number: u32,
    pub value: Value<'a>,
    /// False if the message ends inside this field; `value` then holds the bytes that are there.
    pub is_whole: bool,
}

/// Where and why a container message stopped making sense.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Break<'a> {
    pub error: WireError,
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

/// Yields what it can, the last field's remains included, and then says why it stopped in [`Fields::broken`].
#[derive(Debug, Clone)]
pub(crate) struct Fields<'a> {
    reader: Reader<'a>,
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

    #[cold]
    fn remains(&mut self, at: &'a [u8], error: WireError) -> Option<Field<'a>> {
        self.broken = Some(Break { error, at });
        self.reader.rest = &at[at.len()..];
        let mut reader = Reader::new(at);
        let key = reader.key().ok()?;
        (error == WireError::Truncated && key & 7 == 2 && reader.varint().is_ok()).then_some(
            Field {
                number: (key >> 3) as u32,
                value: Value::Bytes(reader.rest),
                is_whole: false,
            },
        )
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Field<'a>> {
        let at = self.reader.rest;
        let read = match self.reader.key() {
            Ok(END) => return None,
            Ok(key) if key & 7 == 2 && key >= 8 => {
                self.reader.bytes().map(|body| (key, Value::Bytes(body)))
            }
            Ok(key) => self.reader.value(key).map(|value| (key, value)),
            Err(error) => Err(error),
        };
        match read {
            Ok((key, value)) => Some(Field {
                number: (key >> 3) as u32,
                value,
                is_whole: true,
            }),
            Err(error) => self.remains(at, error),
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
