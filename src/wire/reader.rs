//! A cursor that reads keys and values from wire format. Every row of an export passes through it.

use super::{
    END, FIXED32, FIXED64, GROUP_END, GROUP_START, LENGTH_DELIMITED, VARINT, Value, Wire,
    WireError, field_number, wire_type,
};

/// The bit that is set in every byte of a varint but its last.
const CONTINUES: u8 = 0x80;

/// The bits of a varint's byte that belong to the number.
const PAYLOAD: u8 = 0x7f;

/// Protobuf's C++ and Java parsers stop at this depth too (Protocol Buffers, "Proto Limits").
const MAX_GROUP_DEPTH: usize = 100;

/// A cursor over the fields of one message.
#[derive(Debug, Clone)]
pub(crate) struct Reader<'a> {
    /// The bytes that are not yet read.
    pub(super) rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(crate) fn new(message: &'a [u8]) -> Reader<'a> {
        Reader { rest: message }
    }

    /// The next field's number and wire type, or [`END`].
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Wire<u64> {
        match self.rest {
            [] => Ok(END),
            [key, rest @ ..] if *key < CONTINUES => {
                self.rest = rest;
                Ok(u64::from(*key))
            }
            _ => {
                let key = self.varint()?;
                if key > u64::from(u32::MAX) {
                    return Err(WireError::Invalid);
                }
                Ok(key)
            }
        }
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Wire<u64> {
        match self.rest {
            [low, rest @ ..] if *low < CONTINUES => {
                self.rest = rest;
                Ok(u64::from(*low))
            }
            [low, high, rest @ ..] if *high < CONTINUES => {
                self.rest = rest;
                Ok(u64::from(low & PAYLOAD) | u64::from(*high) << 7)
            }
            _ => {
                let varint = long_varint(self.rest)?;
                self.rest = &self.rest[varint.length_bytes..];
                Ok(varint.value)
            }
        }
    }

    /// An `int64`, which is stored as its two's complement.
    #[inline(always)]
    pub(crate) fn int64(&mut self) -> Wire<i64> {
        Ok(self.varint()? as i64)
    }

    /// An `int32` or an enum. A negative one is stored in 64 bits, of which the low 32 are kept.
    #[inline(always)]
    pub(crate) fn int32(&mut self) -> Wire<i32> {
        Ok(self.varint()? as i32)
    }

    #[inline(always)]
    pub(crate) fn fixed64(&mut self) -> Wire<u64> {
        Ok(u64::from_le_bytes(self.array()?))
    }

    /// The body of a string, a message or a packed list.
    #[inline(always)]
    pub(crate) fn bytes(&mut self) -> Wire<&'a [u8]> {
        let length = usize::try_from(self.varint()?).map_err(|_| WireError::Truncated)?;
        let (body, rest) = self
            .rest
            .split_at_checked(length)
            .ok_or(WireError::Truncated)?;
        self.rest = rest;
        Ok(body)
    }

    /// Appends the values of a packed list of `int64`.
    pub(crate) fn packed_int64(&mut self, values: &mut Vec<i64>) -> Wire<()> {
        let mut packed = Reader::new(self.bytes()?);
        while !packed.rest.is_empty() {
            values.push(packed.int64()?);
        }
        Ok(())
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Wire<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(WireError::Truncated)?;
        self.rest = rest;
        Ok(*head)
    }

    /// Passes over the value of a field that the caller has no arm for.
    ///
    /// `listed_numbers` has a bit set for each field number that the caller reads. Such a field can
    /// only get here with the wrong wire type, and taking it as absent would give a wrong row.
    #[inline(always)]
    pub(crate) fn skip(&mut self, key: u64, listed_numbers: u32) -> Wire<()> {
        let is_listed = listed_numbers
            .checked_shr(field_number(key))
            .is_some_and(|bits| bits & 1 == 1);
        if is_listed {
            return Err(WireError::Invalid);
        }
        self.rest = after_value(self.rest, key)?;
        Ok(())
    }

    /// The value of the field whose key was just read.
    #[inline]
    pub(crate) fn value(&mut self, key: u64) -> Wire<Value<'a>> {
        // Field numbers start at 1.
        if field_number(key) == 0 {
            return Err(WireError::Invalid);
        }
        match wire_type(key) {
            VARINT => Ok(Value::Varint(self.varint()?)),
            FIXED64 => Ok(Value::Fixed64(self.fixed64()?)),
            LENGTH_DELIMITED => Ok(Value::Bytes(self.bytes()?)),
            GROUP_START => {
                self.skip_group(field_number(key))?;
                Ok(Value::Group)
            }
            FIXED32 => Ok(Value::Fixed32(u32::from_le_bytes(self.array()?))),
            _ => Err(WireError::Invalid),
        }
    }

    /// Reads up to the key that closes group `number`. Groups nest, and each one must be closed
    /// under the number that opened it.
    #[cold]
    fn skip_group(&mut self, number: u32) -> Wire<()> {
        let mut open_groups = vec![number];
        while let Some(&innermost) = open_groups.last() {
            let key = self.key()?;
            if key == END {
                return Err(WireError::Truncated);
            }
            match wire_type(key) {
                GROUP_START if open_groups.len() < MAX_GROUP_DEPTH => {
                    open_groups.push(field_number(key));
                }
                GROUP_END if field_number(key) == innermost => {
                    open_groups.pop();
                }
                GROUP_START | GROUP_END => return Err(WireError::Invalid),
                _ => {
                    self.value(key)?;
                }
            }
        }
        Ok(())
    }
}

/// The bytes after the value that `rest` starts with. It takes the slice rather than the reader, so
/// that the hot loops can keep their reader in registers.
#[inline(never)]
fn after_value(rest: &[u8], key: u64) -> Wire<&[u8]> {
    let mut reader = Reader::new(rest);
    reader.value(key)?;
    Ok(reader.rest)
}

struct Varint {
    value: u64,
    length_bytes: usize,
}

/// Reads a varint of any length. Timestamps take eight or nine bytes, so the first eight are read
/// as one word, without a branch for each.
#[inline]
fn long_varint(bytes: &[u8]) -> Wire<Varint> {
    let Some((first_eight, after_eight)) = bytes.split_first_chunk::<8>() else {
        return varint_near_end(bytes);
    };
    let word = u64::from_le_bytes(*first_eight);

    // This has a bit set in each byte that could end a varint. The lowest one ends this varint, and
    // the bytes above it belong to the next field.
    let last_bytes = !word & 0x8080_8080_8080_8080;
    let up_to_last_byte = last_bytes ^ last_bytes.wrapping_sub(1);
    let mut value = word & up_to_last_byte;

    // Close the gaps that the top bits leave: runs of 7 bits join into 14, then 28, then 56.
    value = (value & 0x007f_007f_007f_007f) | (value & 0x7f00_7f00_7f00_7f00) >> 1;
    value = (value & 0x0000_3fff_0000_3fff) | (value & 0x3fff_0000_3fff_0000) >> 2;
    value = (value & 0x0000_0000_0fff_ffff) | (value & 0x0fff_ffff_0000_0000) >> 4;

    if last_bytes != 0 {
        return Ok(Varint {
            value,
            length_bytes: last_bytes.trailing_zeros() as usize / 8 + 1,
        });
    }
    match *after_eight {
        [ninth, ..] if ninth < CONTINUES => Ok(Varint {
            value: value | u64::from(ninth) << 56,
            length_bytes: 9,
        }),
        // Nine bytes hold 63 bits, so the tenth may hold only one.
        [ninth, tenth, ..] if tenth <= 1 => Ok(Varint {
            value: value | u64::from(ninth & PAYLOAD) << 56 | u64::from(tenth) << 63,
            length_bytes: 10,
        }),
        [_, _, ..] => Err(WireError::Invalid),
        _ => Err(WireError::Truncated),
    }
}

/// Reads a varint from fewer than eight bytes.
#[inline(always)]
fn varint_near_end(bytes: &[u8]) -> Wire<Varint> {
    let mut value = 0;
    for (index, byte) in bytes.iter().enumerate() {
        value |= u64::from(byte & PAYLOAD) << (7 * index);
        if *byte < CONTINUES {
            return Ok(Varint {
                value,
                length_bytes: index + 1,
            });
        }
    }
    Err(WireError::Truncated)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn varints_read_as_prost_reads_them(
            body in prop::collection::vec(0x80..=0xff_u8, 0..11),
            tail in prop::collection::vec(prop_oneof![0..3_u8, any::<u8>()], 0..10),
        ) {
            let input = [body, tail].concat();
            let mut ours = Reader::new(&input);
            let mut theirs = &input[..];
            let expected = prost::encoding::decode_varint(&mut theirs).ok();
            prop_assert_eq!(ours.varint().ok(), expected);
            if expected.is_some() {
                prop_assert_eq!(ours.rest, theirs);
            }
        }
    }
}
