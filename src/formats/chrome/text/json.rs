//! Scans JSON without copying or converting it.
//!
//! Kineto prints its JSON by hand, and no JSON crate takes the result. So this also accepts control
//! characters and invalid UTF-8 in strings, bare words such as `inf` and `N/A`, missing values and
//! stray commas. docs/traces.md lists the faults, and docs/performance.md compares the crates.

use std::borrow::Cow;

use bytes::Bytes;
use memchr::{memchr2, memmem};

/// How deep lists and objects may nest in one value. Real traces stay under ten.
pub(in crate::formats::chrome) const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::chrome) enum Fault {
    /// The bytes end too soon. More of them may complete the value.
    CutOff,
    Malformed,
    TooDeep,
}

/// A value, as it is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::formats::chrome) enum Value<'a> {
    #[default]
    Missing,
    /// What stands between the quotes of a string that has no backslash.
    Plain(&'a [u8]),
    /// What stands between the quotes of any other string.
    Escaped(&'a [u8]),
    /// A number, `true`, `null` or another word without quotes.
    Word(&'a [u8]),
    /// A list or an object, with its brackets.
    Nested(&'a [u8]),
}

impl<'a> Value<'a> {
    /// The value as it is written, less any quotes.
    #[inline]
    pub(in crate::formats::chrome) fn raw(self) -> &'a [u8] {
        match self {
            Value::Missing => b"",
            Value::Plain(raw) | Value::Escaped(raw) | Value::Word(raw) | Value::Nested(raw) => raw,
        }
    }

    /// The content of a string, or the JSON text of any other value.
    #[inline]
    pub(in crate::formats::chrome) fn text(self) -> Cow<'a, [u8]> {
        match self {
            Value::Escaped(raw) => unescape(raw),
            other => Cow::Borrowed(other.raw()),
        }
    }

    pub(in crate::formats::chrome) fn is_absent(self) -> bool {
        matches!(self, Value::Missing | Value::Word(b"null"))
    }

    /// The elements of a list. Any other value has none.
    pub(in crate::formats::chrome) fn elements(self) -> Vec<Value<'a>> {
        let mut elements = Vec::new();
        if let Value::Nested([b'[', inside @ ..]) = self {
            let mut scanner = Scanner::new(inside);
            while scanner.next_item().is_ok_and(|next| next != b']') {
                match scanner.value() {
                    Ok(Value::Missing) | Err(_) => break,
                    Ok(element) => elements.push(element),
                }
            }
        }
        elements
    }

    /// The value of a key of an object.
    pub(in crate::formats::chrome) fn member(self, wanted: &str) -> Value<'a> {
        let Value::Nested([b'{', inside @ ..]) = self else {
            return Value::Missing;
        };
        let mut scanner = Scanner::new(inside);
        while let Ok(Some(key)) = scanner.next_key() {
            match scanner.value() {
                Ok(value) if key.raw() == wanted.as_bytes() => return value,
                Ok(_) => {}
                Err(_) => break,
            }
        }
        Value::Missing
    }

    /// The list or object that `text` holds, or else `text` as a word.
    pub(in crate::formats::chrome) fn of_text(text: &'a [u8]) -> Value<'a> {
        match text {
            [] => Value::Missing,
            [b'[' | b'{', ..] => Value::Nested(text),
            _ => Value::Word(text),
        }
    }
}

/// Kineto leaves the backslashes of Windows paths as they are, so that `\train.py` reads like a
/// tab and `rain.py` (https://github.com/pytorch/pytorch/issues/98432). They are kept in the name of
/// a Python frame, unless they are doubled, and in any string that has an impossible escape.
#[cold]
fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    let is_frame = memmem::find(raw, b".py(").is_some();
    let surely_escapes = [&br"\\"[..], br#"\""#, br"\/", br"\u"];
    if is_frame
        && !surely_escapes
            .iter()
            .any(|it| memmem::find(raw, it).is_some())
    {
        return Cow::Borrowed(raw);
    }
    // As bytes, serde_json lets control characters and invalid UTF-8 through.
    match serde_json::from_slice::<Bytes>(&[b"\"", raw, b"\""].concat()) {
        Ok(unescaped) => Cow::Owned(unescaped.into()),
        Err(_) => Cow::Borrowed(raw),
    }
}

pub(super) struct Scanner<'a> {
    pub bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Scanner<'a> {
        Scanner { bytes, position: 0 }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    /// Passes over the bytes that `is_skipped` holds for, and gives the next without taking it.
    #[inline(always)]
    fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) -> Result<u8, Fault> {
        while let Some(&byte) = self.bytes.get(self.position) {
            if !is_skipped(byte) {
                return Ok(byte);
            }
            self.position += 1;
        }
        Err(Fault::CutOff)
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Result<u8, Fault> {
        self.skip_while(|byte| byte <= b' ')
    }

    /// The next byte that is neither white space nor a comma.
    #[inline(always)]
    pub(super) fn next_item(&mut self) -> Result<u8, Fault> {
        self.skip_while(|byte| byte <= b' ' || byte == b',')
    }

    /// Takes the next key of an object and its colon, or else the object's closing brace.
    #[inline(always)]
    pub(super) fn next_key(&mut self) -> Result<Option<Value<'a>>, Fault> {
        match self.next_item()? {
            b'}' => {
                self.position += 1;
                Ok(None)
            }
            b'"' => {
                let key = self.string()?;
                if self.peek()? != b':' {
                    return Err(Fault::Malformed);
                }
                self.position += 1;
                Ok(Some(key))
            }
            _ => Err(Fault::Malformed),
        }
    }

    /// Takes a value in a list or an object, and checks that a comma or a bracket follows it.
    #[inline(always)]
    pub(super) fn value(&mut self) -> Result<Value<'a>, Fault> {
        let value = match self.peek()? {
            b'"' => self.string()?,
            b'[' | b'{' => self.nested()?,
            b',' | b']' | b'}' => Value::Missing,
            _ => self.word()?,
        };
        self.expect_end_of_value()?;
        Ok(value)
    }

    #[inline(always)]
    fn expect_end_of_value(&mut self) -> Result<(), Fault> {
        match self.peek()? {
            b',' | b']' | b'}' => Ok(()),
            _ => Err(Fault::Malformed),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Value<'a>, Fault> {
        let start = self.position + 1;
        let rest = &self.bytes[start..];
        let length = find_quote_or_backslash(rest).ok_or(Fault::CutOff)?;
        if rest[length] == b'\\' {
            return self.escaped_string(start);
        }
        self.position = start + length + 1;
        Ok(Value::Plain(&rest[..length]))
    }

    #[cold]
    fn escaped_string(&mut self, start: usize) -> Result<Value<'a>, Fault> {
        let mut end = start;
        loop {
            let rest = self.bytes.get(end..).ok_or(Fault::CutOff)?;
            end += memchr2(b'"', b'\\', rest).ok_or(Fault::CutOff)?;
            if self.bytes[end] == b'"' {
                self.position = end + 1;
                return Ok(Value::Escaped(&self.bytes[start..end]));
            }
            end += 2;
        }
    }

    #[inline(always)]
    fn word(&mut self) -> Result<Value<'a>, Fault> {
        let start = self.position;
        self.skip_while(|byte| !ENDS_A_WORD[usize::from(byte)])?;
        match self.position > start {
            true => Ok(Value::Word(&self.bytes[start..self.position])),
            false => Err(Fault::Malformed),
        }
    }

    fn nested(&mut self) -> Result<Value<'a>, Fault> {
        let start = self.position;
        // One bit for each open bracket, which is set for a brace.
        let mut open_braces = 0_u64;
        let mut depth = 0;
        loop {
            match self.skip_while(|byte| !matches!(byte, b'"' | b'[' | b']' | b'{' | b'}'))? {
                b'"' => {
                    self.string()?;
                    if self.peek()? != b':' {
                        self.expect_end_of_value()?;
                    }
                }
                b'[' | b'{' if depth == MAX_DEPTH => return Err(Fault::TooDeep),
                opening @ (b'[' | b'{') => {
                    open_braces = open_braces << 1 | u64::from(opening == b'{');
                    depth += 1;
                    self.position += 1;
                }
                closing => {
                    if (closing == b'}') != (open_braces & 1 == 1) {
                        return Err(Fault::Malformed);
                    }
                    open_braces >>= 1;
                    depth -= 1;
                    self.position += 1;
                    if depth == 0 {
                        return Ok(Value::Nested(&self.bytes[start..self.position]));
                    }
                }
            }
        }
    }

    /// Takes all up to `end` as the content of a string whose quotes were not escaped.
    pub(super) fn string_up_to(&mut self, end: usize) -> Value<'a> {
        let raw = &self.bytes[self.position + 1..end];
        self.position = end + 1;
        // Its writer escapes nothing, so a backslash stands for itself too.
        Value::Plain(raw)
    }
}

const ENDS_A_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(
            byte as u8,
            0..=b' ' | b',' | b':' | b'"' | b'[' | b']' | b'{' | b'}'
        );
        byte += 1;
    }
    table
};

/// Most strings are keys of a few letters, over which a call to `memchr2` costs more than it saves.
/// So this looks at eight bytes at a time, in a register.
#[inline(always)]
fn find_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // The lowest bit that is set lies in the first byte that is zero (Hacker's Delight, 6-1).
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let mut passed = 0;
    while let Some(eight) = bytes[passed..].first_chunk() {
        let word = u64::from_le_bytes(*eight);
        let quotes = zero_bytes(word ^ (ONES * u64::from(b'"')));
        let backslashes = zero_bytes(word ^ (ONES * u64::from(b'\\')));
        if quotes | backslashes != 0 {
            return Some(passed + (quotes | backslashes).trailing_zeros() as usize / 8);
        }
        passed += 8;
    }
    memchr2(b'"', b'\\', &bytes[passed..]).map(|found| passed + found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(text: &[u8]) -> Result<Value<'_>, Fault> {
        Scanner::new(text).value()
    }

    #[test]
    fn a_string_ends_at_its_first_bare_quote_whatever_its_length() {
        for length in 0..40 {
            let content = "é".repeat(length / 2) + &"a".repeat(length % 2);
            let text = format!("\"{content}\", \"next\"");
            assert_eq!(
                value_of(text.as_bytes()),
                Ok(Value::Plain(content.as_bytes()))
            );
            let text = format!("\"{content}\\\"\\\\\",");
            let unescaped = value_of(text.as_bytes()).unwrap().text();
            assert_eq!(*unescaped, *format!("{content}\"\\").as_bytes());
        }
    }

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        let cases: [(&[u8], &[u8]); 5] = [
            (br"new\train.py(3): f", br"new\train.py(3): f"),
            (br"torch\utils\a.py(3): f", br"torch\utils\a.py(3): f"),
            (br"new\\train.py(3): f", br"new\train.py(3): f"),
            (br"C:\Users\trace.json", br"C:\Users\trace.json"),
            (br"a\tb \u00e9", "a\tb é".as_bytes()),
        ];
        for (raw, expected) in cases {
            assert_eq!(*Value::Escaped(raw).text(), *expected);
        }
    }

    #[test]
    fn lists_and_objects_give_their_parts() {
        let value = value_of(br#"{"a": [1, "]", [2, 3],], "b": , "c": N/A},"#).unwrap();
        let elements = [
            Value::Word(b"1"),
            Value::Plain(b"]"),
            Value::Nested(b"[2, 3]"),
        ];
        assert_eq!(value.member("a").elements(), elements);
        assert_eq!(value.member("b"), Value::Missing);
        assert_eq!(value.member("c"), Value::Word(b"N/A"));
    }

    #[test]
    fn each_fault_is_told_from_the_others() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth) + ",";
        assert!(value_of(nested(MAX_DEPTH).as_bytes()).is_ok());
        assert_eq!(
            value_of(nested(MAX_DEPTH + 1).as_bytes()),
            Err(Fault::TooDeep)
        );
        assert_eq!(value_of(b"[1, 2},"), Err(Fault::Malformed));
        assert_eq!(value_of(br#""a"b","#), Err(Fault::Malformed));
        assert_eq!(value_of(b"12"), Err(Fault::CutOff));
        assert_eq!(value_of(br#""a\"#), Err(Fault::CutOff));
    }
}
