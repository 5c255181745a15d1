//! Where a statement uses its parameters: each `$name` outside comments and quotes.
//!
//! The query engine's own tokenizer finds them, so the two agree on where a quote or a comment ends.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

/// One use of a parameter.
pub(super) struct Placeholder {
    /// Of the `$`, in bytes.
    offset: usize,
    /// Without the `$`.
    pub name: String,
}

/// Whether `text` can name a parameter.
pub(super) fn is_name(text: &str) -> bool {
    let is_part = |character: char| character.is_ascii_alphanumeric() || character == '_';
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_part)
}

/// The placeholders of `sql`, in order.
pub(super) fn find(sql: &str) -> Vec<Placeholder> {
    if !sql.contains('$') {
        return Vec::new();
    }
    let mut tokens = Vec::new();
    // A quote that never closes ends the search. The engine reports it when the statement is run.
    let _ = Tokenizer::new(&GenericDialect, sql).tokenize_with_location_into_buf(&mut tokens);

    let mut cursor = Cursor::new(sql);
    let mut placeholders = Vec::new();
    for token in tokens {
        let Token::Placeholder(text) = token.token else {
            continue;
        };
        let Some(name) = text.strip_prefix('$').filter(|name| is_name(name)) else {
            continue;
        };
        let offset = cursor.advance_to(token.span.start);
        // The tokenizer reads the inside of `/*! */` as code, and gives those tokens wrong positions.
        if sql[offset..].starts_with(&text) {
            let name = name.to_owned();
            placeholders.push(Placeholder { offset, name });
        }
    }
    placeholders
}

/// `sql` with each placeholder replaced by the literal of its name.
pub(super) fn replace(sql: &str, literals: &[(&str, String)]) -> String {
    let mut filled = String::new();
    let mut copied_bytes = 0;
    for Placeholder { offset, name } in find(sql) {
        if let Some((_, literal)) = literals.iter().find(|(known, _)| *known == name) {
            filled += &sql[copied_bytes..offset];
            filled += literal;
            copied_bytes = offset + '$'.len_utf8() + name.len();
        }
    }
    filled + &sql[copied_bytes..]
}

/// Turns the tokenizer's lines and columns, which count from 1 and in characters, into bytes.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    location: Location,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Cursor<'a> {
        Cursor {
            text,
            offset: 0,
            location: Location::new(1, 1),
        }
    }

    fn advance_to(&mut self, wanted: Location) -> usize {
        for character in self.text[self.offset..].chars() {
            if self.location >= wanted {
                break;
            }
            self.offset += character.len_utf8();
            self.location = match character {
                '\n' => Location::new(self.location.line + 1, 1),
                _ => Location::new(self.location.line, self.location.column + 1),
            };
        }
        self.offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_placeholders_in_code_are_replaced() {
        let sql = "SELECT 'é$a''$a', \"$a\", `$a`, $a+$ab -- $a\n/* $a /* $a */ $a */ ,$1,$a";
        let literals = [("a", "1".to_owned()), ("ab", "2".to_owned())];
        assert_eq!(
            replace(sql, &literals),
            "SELECT 'é$a''$a', \"$a\", `$a`, 1+2 -- $a\n/* $a /* $a */ $a */ ,$1,1"
        );
    }

    #[test]
    fn those_before_an_unclosed_quote_are_found() {
        let found = find("SELECT $first, 'open $second");
        let names: Vec<_> = found.iter().map(|used| used.name.as_str()).collect();
        assert_eq!(names, ["first"]);
    }
}
