//! The grammar of the protobuf text format, parsed without a schema.
//!
//! ```text
//! field = name [":"] (value | "[" value {"," value} "]") ["," | ";"]
//! name  = word | "[" word {"/" word} "]"
//! value = word | string {string} | "{" {field} "}" | "<" {field} ">"
//! ```
//!
//! A single word or string needs the colon. A comment runs from `#` to the end of its line.
//!
//! Source: Protocol Buffers, "Text Format Language Specification",
//! <https://protobuf.dev/reference/protobuf/textformat-spec/>.

use std::borrow::Cow;

use crate::formats::protobuf::text::tree::{
    DOS_END_OF_FILE, MAX_DEPTH, Node, SyntaxError, TOO_DEEP, Tree,
};

type Result<T> = std::result::Result<T, SyntaxError>;

const NO_CLOSING_QUOTE: &str = "a string has no closing quote";

/// Whether `byte` can be part of a name, a number or an enum value.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+')
}

pub(super) struct Parser<'a> {
    text: &'a [u8],
    /// Where the next token is looked for.
    pub offset: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a [u8], offset: usize) -> Parser<'a> {
        Parser { text, offset }
    }

    /// An error at the current position.
    pub(super) fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError {
            offset: self.offset,
            cause: cause.to_owned(),
            is_at_end: self.offset >= self.text.len(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    /// Moves past white space and comments, and returns the byte that follows them.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.get(self.offset)?;
            if byte == b'#' {
                let rest = self.rest();
                self.offset += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            } else if byte.is_ascii_whitespace() || byte == DOS_END_OF_FILE {
                self.offset += 1;
            } else {
                return Some(byte);
            }
        }
    }

    /// Moves past `wanted` if it comes next, and says whether it did.
    fn eat(&mut self, wanted: u8) -> bool {
        let is_next = self.peek() == Some(wanted);
        if is_next {
            self.offset += 1;
        }
        is_next
    }

    /// Whether no other token is on the line that the last value was on.
    pub(super) fn is_at_line_end(&mut self) -> bool {
        if self.peek().is_none() {
            return true;
        }
        let before_token = &self.text[..self.offset];
        let space = &before_token[before_token.trim_ascii_end().len()..];
        space.contains(&b'\n')
    }

    fn word(&mut self, cause_if_missing: &str) -> Result<Cow<'a, str>> {
        self.peek();
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| is_word_byte(**byte)).count();
        if length == 0 {
            return Err(self.error(cause_if_missing));
        }
        self.offset += length;
        Ok(String::from_utf8_lossy(&rest[..length]))
    }

    /// Parses one field into `tree`. After an error, `tree` still has what came before it.
    pub(super) fn field(&mut self, tree: &mut Tree<'a>, depth: usize) -> Result<()> {
        let name = self.field_name()?;
        let has_colon = self.eat(b':');
        if self.eat(b'[') {
            while !self.eat(b']') {
                self.value(name.clone(), true, tree, depth)?;
                self.eat(b',');
            }
        } else {
            self.value(name, has_colon, tree, depth)?;
        }
        if !self.eat(b',') {
            self.eat(b';');
        }
        Ok(())
    }

    fn field_name(&mut self) -> Result<Cow<'a, str>> {
        if !self.eat(b'[') {
            return self.word("expected a field name");
        }
        // This names an extension or the type of an Any, as in `[type.googleapis.com/x.Y]`.
        let name = self.word("expected an extension's name")?;
        while self.eat(b'/') {
            self.word("expected a type's name")?;
        }
        if !self.eat(b']') {
            return Err(self.error("expected `]`"));
        }
        Ok(name)
    }

    /// Parses one value, and adds it to `tree` under `name`.
    fn value(
        &mut self,
        name: Cow<'a, str>,
        may_be_scalar: bool,
        tree: &mut Tree<'a>,
        depth: usize,
    ) -> Result<()> {
        match self.peek() {
            Some(b'{' | b'<') if depth >= MAX_DEPTH => return Err(self.error(TOO_DEEP)),
            Some(open @ (b'{' | b'<')) => {
                self.offset += 1;
                let close = if open == b'{' { b'}' } else { b'>' };
                let mut inner = Tree::default();
                let result = self.fields_until(close, &mut inner, depth + 1);
                // An unfinished message is added too, since its whole entries may be of use.
                tree.push(name, Node::Message(inner));
                return result;
            }
            _ if !may_be_scalar => return Err(self.error("expected `:` or `{`")),
            Some(b'"' | b'\'') => tree.push(name, Node::Quoted(self.strings()?)),
            _ => tree.push(name, Node::Word(self.word("expected a value")?)),
        }
        Ok(())
    }

    fn fields_until(&mut self, close: u8, tree: &mut Tree<'a>, depth: usize) -> Result<()> {
        while !self.eat(close) {
            self.field(tree, depth)?;
        }
        tree.is_whole = true;
        Ok(())
    }

    /// One or more adjacent string literals, which make one value.
    fn strings(&mut self) -> Result<Cow<'a, [u8]>> {
        let mut value = Cow::Borrowed(&[][..]);
        while let Some(quote @ (b'"' | b'\'')) = self.peek() {
            self.offset += 1;
            self.string_until(quote, &mut value)?;
        }
        Ok(value)
    }

    /// Appends the rest of a literal to `value`. The usual one, with no escapes, is not copied.
    fn string_until(&mut self, quote: u8, value: &mut Cow<'a, [u8]>) -> Result<()> {
        loop {
            let rest = self.rest();
            let length = memchr::memchr3(quote, b'\\', b'\n', rest).unwrap_or(rest.len());
            if value.is_empty() {
                *value = Cow::Borrowed(&rest[..length]);
            } else {
                value.to_mut().extend_from_slice(&rest[..length]);
            }
            self.offset += length;
            match rest.get(length) {
                Some(b'\\') => {
                    self.offset += 1;
                    self.escape(value.to_mut())?;
                }
                Some(byte) if *byte == quote => {
                    self.offset += 1;
                    return Ok(());
                }
                _ => return Err(self.error(NO_CLOSING_QUOTE)),
            }
        }
    }

    /// Appends what the text after a backslash stands for.
    fn escape(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let Some(&letter) = self.text.get(self.offset) else {
            return Err(self.error(NO_CLOSING_QUOTE));
        };
        if letter.is_ascii_digit() {
            out.push(self.digits(8, 3)? as u8);
            return Ok(());
        }
        self.offset += 1;
        match letter {
            b'a' => out.push(0x07),
            b'b' => out.push(0x08),
            b'f' => out.push(0x0c),
            b'n' => out.push(b'\n'),
            b'r' => out.push(b'\r'),
            b't' => out.push(b'\t'),
            b'v' => out.push(0x0b),
            b'\\' | b'\'' | b'"' | b'?' => out.push(letter),
            b'x' | b'X' => out.push(self.digits(16, 2)? as u8),
            b'u' => push_code_point(self.digits(16, 4)?, out),
            b'U' => push_code_point(self.digits(16, 8)?, out),
            _ => return Err(self.error("unknown escape in a string")),
        }
        Ok(())
    }

    /// A number of at least one digit, and at most `max_digits`.
    fn digits(&mut self, radix: u32, max_digits: usize) -> Result<u32> {
        let start = self.offset;
        let mut value = 0;
        for byte in self.rest().iter().take(max_digits) {
            let Some(digit) = char::from(*byte).to_digit(radix) else {
                break;
            };
            value = value * radix + digit;
            self.offset += 1;
        }
        if self.offset == start {
            return Err(self.error("expected digits in an escape"));
        }
        Ok(value)
    }
}

fn push_code_point(code_point: u32, out: &mut Vec<u8>) {
    let character = char::from_u32(code_point).unwrap_or(char::REPLACEMENT_CHARACTER);
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}
