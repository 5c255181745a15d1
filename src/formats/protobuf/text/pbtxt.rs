//! The protobuf text format, parsed without a schema.
//!
//! prost-reflect's parser stops at the first field that it does not know, and gives nothing of a
//! file that is cut off or has log lines in it. It is the reference in the tests.

use std::borrow::Cow;

use super::is_root_field;
use super::tree::{MAX_DEPTH, Node, Parsed, SyntaxError, Tree};

type Parse<T> = Result<T, SyntaxError>;

/// Parses the top-level fields in `text`, passing over whatever else is around them.
pub(super) fn parse(text: &[u8]) -> Parsed<'_> {
    let mut parser = Parser { text, at: 0 };
    let mut parsed = Parsed::default();
    let mut has_begun = false;
    while parsed.error.is_none() && parser.peek().is_some() {
        let (start, fields_before) = (parser.at, parsed.tree.fields.len());
        let is_known = starts_root_field(&text[start..], true);
        let result = parser.field(&mut parsed.tree, 0);
        let is_message = matches!(
            parsed.tree.fields.get(fields_before),
            Some((_, Node::Message(_)))
        );
        has_begun |= is_known;
        // Before the message, `loss: 0.5` is a log line. Within it, it is a field of a newer version.
        let is_field = if is_message {
            has_begun || result.is_ok()
        } else {
            has_begun && result.is_ok() && parser.is_at_line_end()
        };
        if is_known || is_field {
            parsed.error = result.err();
            continue;
        }
        parsed.tree.fields.truncate(fields_before);
        let search_from = if is_message {
            parser.at.max(start + 1)
        } else {
            start + 1
        };
        parser.at = find_start(text, search_from).unwrap_or(text.len());
        parsed.has_preamble |= !has_begun;
        if has_begun {
            // The end of a message whose beginning is gone is damage, not a log line.
            let mut lines = text[start..parser.at].split(|byte| *byte == b'\n');
            let has_stray_brace =
                lines.any(|line| line.trim_ascii() == b"}") || text[start] == b'}';
            parsed.error =
                has_stray_brace.then(|| Parser { text, at: start }.error("expected a field name"));
            parsed.skipped_at.get_or_insert(start);
        }
    }
    parsed
}

/// The first place from `from` on where a top-level field of some profile begins.
pub(super) fn find_start(text: &[u8], from: usize) -> Option<usize> {
    let mut at = from;
    while let Some(&byte) = text.get(at) {
        let previous = at.checked_sub(1).map_or(b'\n', |before| text[before]);
        let starts_line = matches!(previous, b'\n' | b'\r');
        if byte == b'#' && starts_line {
            at += memchr::memchr2(b'\n', b'\r', &text[at..])?;
        } else if !is_word_byte(previous) && starts_root_field(&text[at..], starts_line) {
            return Some(at);
        }
        at += 1;
    }
    None
}

fn starts_root_field(text: &[u8], may_be_scalar: bool) -> bool {
    let (name, rest) = text.split_at(
        text.iter()
            .take(64)
            .take_while(|byte| is_word_byte(**byte))
            .count(),
    );
    let Some(is_message) = std::str::from_utf8(name).ok().and_then(is_root_field) else {
        return false;
    };
    let rest = rest.trim_ascii_start();
    match rest.strip_prefix(b":") {
        Some(_) if !is_message => may_be_scalar,
        after_colon => {
            is_message
                && matches!(
                    after_colon.unwrap_or(rest).trim_ascii_start(),
                    [b'{' | b'<' | b'[', ..]
                )
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+')
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Parser<'a> {
    fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError {
            offset: self.at,
            cause: cause.to_owned(),
            is_at_end: self.at >= self.text.len(),
        }
    }

    /// The next byte that is not space or a comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b'#' => {
                    self.at = memchr::memchr2(b'\n', b'\r', &self.text[self.at..])
                        .map_or(self.text.len(), |end| self.at + end)
                }
                // 0x1a ends a DOS file.
                byte if byte.is_ascii_whitespace() || byte == 0x1a => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    /// Whether nothing but space is left of the line that the last value was on.
    fn is_at_line_end(&mut self) -> bool {
        let is_space = |byte: &&u8| byte.is_ascii_whitespace();
        self.peek().is_none()
            || self.text[..self.at]
                .iter()
                .rev()
                .take_while(is_space)
                .any(|byte| *byte == b'\n')
    }

    fn word(&mut self, expected: &str) -> Parse<Cow<'a, str>> {
        self.peek();
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| is_word_byte(**byte)).count();
        self.at += length;
        if length == 0 {
            Err(self.error(expected))
        } else {
            Ok(String::from_utf8_lossy(&rest[..length]))
        }
    }

    fn field(&mut self, tree: &mut Tree<'a>, depth: usize) -> Parse<()> {
        let name = if self.eat(b'[') {
            // An extension or an Any, such as `[type.googleapis.com/x.Y]`.
            let name = self.word("expected an extension's name")?;
            while self.eat(b'/') {
                self.word("expected a type's name")?;
            }
            self.eat(b']')
                .then_some(name)
                .ok_or_else(|| self.error("expected `]`"))?
        } else {
            self.word("expected a field name")?
        };
        let has_colon = self.eat(b':');
        if !self.eat(b'[') {
            self.value(name, has_colon, tree, depth)?;
        } else {
            while !self.eat(b']') {
                self.value(name.clone(), true, tree, depth)?;
                self.eat(b',');
            }
        }
        if !self.eat(b',') {
            self.eat(b';');
        }
        Ok(())
    }

    fn value(
        &mut self,
        name: Cow<'a, str>,
        may_be_scalar: bool,
        tree: &mut Tree<'a>,
        depth: usize,
    ) -> Parse<()> {
        let node = match self.peek() {
            Some(b'{' | b'<') if depth >= MAX_DEPTH => {
                return Err(self.error("messages are nested too deeply"));
            }
            Some(open @ (b'{' | b'<')) => {
                self.at += 1;
                let mut inner = Tree::default();
                let result = self.fields(
                    &mut inner,
                    if open == b'{' { b'}' } else { b'>' },
                    depth + 1,
                );
                tree.fields.push((name, Node::Message(inner)));
                return result;
            }
            _ if !may_be_scalar => return Err(self.error("expected `:` or `{`")),
            Some(b'"' | b'\'') => Node::Quoted(self.quoted()?),
            _ => Node::Word(self.word("expected a value")?),
        };
        tree.fields.push((name, node));
        Ok(())
    }

    fn fields(&mut self, tree: &mut Tree<'a>, close: u8, depth: usize) -> Parse<()> {
        while !self.eat(close) {
            self.field(tree, depth)?;
        }
        tree.is_whole = true;
        Ok(())
    }

    /// One or more adjacent string literals.
    fn quoted(&mut self) -> Parse<Cow<'a, [u8]>> {
        let mut value = Cow::Borrowed(&[][..]);
        while let Some(quote @ (b'"' | b'\'')) = self.peek() {
            self.at += 1;
            loop {
                let rest = &self.text[self.at..];
                let length = memchr::memchr3(quote, b'\\', b'\n', rest).unwrap_or(rest.len());
                if value.is_empty() {
                    value = rest[..length].into();
                } else {
                    value.to_mut().extend_from_slice(&rest[..length]);
                }
                self.at += length;
                match rest.get(length) {
                    Some(b'\\') => self.escape(value.to_mut())?,
                    Some(found) if *found == quote => break self.at += 1,
                    _ => return Err(self.error("a string has no closing quote")),
                }
            }
        }
        Ok(value)
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Parse<()> {
        self.at += 1;
        let letter = *self
            .text
            .get(self.at)
            .ok_or_else(|| self.error("a string has no closing quote"))?;
        if letter.is_ascii_digit() {
            out.push(self.digits(8, 3)? as u8);
            return Ok(());
        }
        self.at += 1;
        match letter {
            b'x' | b'X' => out.push(self.digits(16, 2)? as u8),
            b'u' | b'U' => {
                let code = self.digits(16, if letter == b'u' { 4 } else { 8 })?;
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            _ => {
                let index = b"nrtabfv\\'\"?".iter().position(|known| *known == letter);
                out.push(
                    b"\n\r\t\x07\x08\x0c\x0b\\'\"?"
                        [index.ok_or_else(|| self.error("unknown escape in a string"))?],
                );
            }
        }
        Ok(())
    }

    fn digits(&mut self, radix: u32, at_most: usize) -> Parse<u32> {
        let digits = self.text[self.at..]
            .iter()
            .take(at_most)
            .map_while(|byte| char::from(*byte).to_digit(radix));
        let (value, count) = digits.fold((0, 0), |(value, count), digit| {
            (value * radix + digit, count + 1)
        });
        self.at += count;
        if count == 0 {
            Err(self.error("expected digits in an escape"))
        } else {
            Ok(value)
        }
    }
}
