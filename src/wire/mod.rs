//! The protobuf wire format, read in place.
//!
//! The numerous messages (executions, events, stats) go from here straight into columns. Property
//! tests hold this reader equal to prost, which decodes everything else.

mod fields;

pub(crate) use self::fields::{Break, Field, Fields};

/// Bytes that are not a protobuf message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
// As wide as the values, so that a result is two registers and needs no unpacking.
#[repr(u64)]
pub(crate) enum WireError {
    #[error("a field runs past the end of its message")]
    Truncated,
    #[error("the bytes are not valid protobuf")]
    Invalid,
}

pub(crate) type Wire<T> = Result<T, WireError>;

/// A field's value, by wire type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    Fixed32(u32),
    /// A proto2 group, which no message read here has.
    Group,
}

/// Stands for the key after the last field. No real key is this large.
pub(crate) const END: u64 = u64::MAX;

/// The key of varint field `number`, for matching on [`Reader::key`].
pub(crate) const fn varint(number: u32) -> u64 {
    (number as u64) << 3
}

/// The key of 64-bit field `number`.
pub(crate) const fn fixed64(number: u32) -> u64 {
    (number as u64) << 3 | 1
}

/// The key of length-delimited field `number`.
pub(crate) const fn bytes(number: u32) -> u64 {
    (number as u64) << 3 | 2
}

/// A cursor over the fields of one message.
#[derive(Debug, Clone)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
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
            [key, rest @ ..] if *key < 0x80 => {
                self.rest = rest;
                Ok(u64::from(*key))
            }
            _ => self.varint().and_then(|key| {
                if key <= u32::MAX.into() {
                    Ok(key)
                } else {
                    Err(WireError::Invalid)
                }
            }),
        }
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Wire<u64> {
        match self.rest {
            [low, rest @ ..] if *low < 0x80 => {
                self.rest = rest;
                Ok(u64::from(*low))
            }
            [low, high, rest @ ..] if *high < 0x80 => {
                self.rest = rest;
                Ok(u64::from(low & 0x7f) | u64::from(*high) << 7)
            }
            _ => {
                let (value, length) = long_varint(self.rest)?;
                self.rest = &self.rest[length..];
                Ok(value)
            }
        }
    }

    #[inline(always)]
    pub(crate) fn int64(&mut self) -> Wire<i64> {
        Ok(self.varint()? as i64)
    }

    /// An `int32` or enum: protobuf keeps the low 32 bits.
    #[inline(always)]
    pub(crate) fn int32(&mut self) -> Wire<i32> {
        Ok(self.varint()? as i32)
    }

    #[inline(always)]
    pub(crate) fn fixed64(&mut self) -> Wire<u64> {
        self.array().map(u64::from_le_bytes)
    }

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

    /// Passes over a field that a view did not match.
    ///
    /// `known` has a bit set for each field number that the view reads. Such a field can only get
    /// here with the wrong wire type, and taking it as absent would give a wrong row.
    #[inline(always)]
    pub(crate) fn skip(&mut self, key: u64, known: u32) -> Wire<()> {
        if known
            .checked_shr((key >> 3) as u32)
            .is_some_and(|bits| bits & 1 == 1)
        {
            return Err(WireError::Invalid);
        }
        // By value, so that the hot loops can keep their reader in registers.
        self.rest = after_value(self.rest, key)?;
        Ok(())
    }

    /// The value of the field whose key was just read.
    #[inline]
    pub(crate) fn value(&mut self, key: u64) -> Wire<Value<'a>> {
        match (key >> 3, key & 7) {
            (0, _) => Err(WireError::Invalid),
            (_, 0) => self.varint().map(Value::Varint),
            (_, 1) => self.fixed64().map(Value::Fixed64),
            (_, 2) => self.bytes().map(Value::Bytes),
            (_, 3) => self.skip_group(key).map(|()| Value::Group),
            (_, 5) => self
                .array()
                .map(|raw| Value::Fixed32(u32::from_le_bytes(raw))),
            _ => Err(WireError::Invalid),
        }
    }

    #[cold]
    fn skip_group(&mut self, start_key: u64) -> Wire<()> {
        const MAX_DEPTH: usize = 100;
        let mut open = vec![start_key >> 3];
        while let Some(&innermost) = open.last() {
            let key = Some(self.key()?)
                .filter(|key| *key != END)
                .ok_or(WireError::Truncated)?;
            match key & 7 {
                3 if open.len() < MAX_DEPTH => open.push(key >> 3),
                4 if key >> 3 == innermost => drop(open.pop()),
                3 | 4 => return Err(WireError::Invalid),
                _ => drop(self.value(key)?),
            }
        }
        Ok(())
    }
}

#[inline(never)]
fn after_value(rest: &[u8], key: u64) -> Wire<&[u8]> {
    let mut reader = Reader::new(rest);
    reader.value(key)?;
    Ok(reader.rest)
}

/// A varint of any length, and that length. Timestamps take eight or nine bytes, so they are
/// read as one word where there is room.
#[inline]
fn long_varint(bytes: &[u8]) -> Wire<(u64, usize)> {
    let Some(word) = bytes.first_chunk().map(|raw| u64::from_le_bytes(*raw)) else {
        let mut value = 0;
        for (index, byte) in bytes.iter().enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if *byte < 0x80 {
                return Ok((value, index + 1));
            }
        }
        return Err(WireError::Truncated);
    };
    let ends = !word & 0x8080_8080_8080_8080;
    let mut low = word & (ends ^ ends.wrapping_sub(1));
    low = (low & 0x007f_007f_007f_007f) | (low & 0x7f00_7f00_7f00_7f00) >> 1;
    low = (low & 0x0000_3fff_0000_3fff) | (low & 0x3fff_0000_3fff_0000) >> 2;
    low = (low & 0x0000_0000_0fff_ffff) | (low & 0x0fff_ffff_0000_0000) >> 4;
    if ends != 0 {
        return Ok((low, ends.trailing_zeros() as usize / 8 + 1));
    }
    match bytes[8..] {
        [ninth, ..] if ninth < 0x80 => Ok((low | u64::from(ninth) << 56, 9)),
        [ninth, tenth, ..] if tenth < 2 => Ok((
            low | u64::from(ninth & 0x7f) << 56 | u64::from(tenth) << 63,
            10,
        )),
        [_, _, ..] => Err(WireError::Invalid),
        _ => Err(WireError::Truncated),
    }
}

/// Reads a message's fields in one pass. Each arm is `wire_type(number) => statement`, and the
/// statement reads the value from the named reader. Other fields are passed over.
///
/// Writers put fields in order of number, so arms in that order are tried one after the other.
/// The processor predicts that far better than one jump on the key.
macro_rules! read_fields {
    ($reader:ident in $message:expr; $($wire_type:ident($number:literal) => $read:expr),+ $(,)?) => {{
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

/// Appends a length-delimited field.
pub(crate) fn put_bytes(number: u32, body: &[u8], out: &mut Vec<u8>) {
    prost::encoding::encode_varint(bytes(number), out);
    prost::encoding::encode_varint(body.len() as u64, out);
    out.extend_from_slice(body);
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
            let (mut ours, mut theirs) = (Reader::new(&input), &input[..]);
            let expected = prost::encoding::decode_varint(&mut theirs).ok().map(|value| (value, theirs.len()));
            prop_assert_eq!(ours.varint().ok().map(|value| (value, ours.rest.len())), expected);
        }
    }
}
