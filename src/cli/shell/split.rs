//! Cuts lines of input into statements and commands.
//!
//! A statement ends at a semicolon outside quotes and comments. The query engine's own tokenizer
//! finds those, so that the shell and the engine agree on where a quote or a comment ends.
//!
//! The tokenizer cannot stop in the middle of a token and go on later. Starting again from the top
//! of the statement for each new line would take quadratic time. So each line is tokenized alone,
//! behind a copy of the marks, such as `'` or `/*`, that opened what the last line left unfinished.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Span, Token, Tokenizer};

/// These are commands even without a dot, since they are what a lost user types.
const COMMANDS_WITHOUT_DOT: [&str; 3] = ["help", "quit", "exit"];

/// How many nested comments are followed from one line to the next. The limit bounds the work for
/// a line.
const MAX_OPEN_COMMENTS: usize = 16;

/// One thing for the shell to run.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Input {
    /// A statement, without its semicolon.
    Sql(String),
    /// A line that began with a dot, without the dot.
    Command(String),
}

/// Collects lines until they make whole statements.
#[derive(Default)]
pub(super) struct Splitter {
    /// The text since the last semicolon.
    statement: String,
    /// Whether `statement` holds more than comments and white space.
    has_code: bool,
    /// The marks that opened the quote or comment in which `statement` ends, if it ends in one.
    opening: Option<String>,
}

impl Splitter {
    /// Takes a line without its ending, and returns what it completes.
    pub(super) fn feed(&mut self, line: &str) -> Vec<Input> {
        if !self.is_pending()
            && let Some(command) = as_command(line)
        {
            return vec![Input::Command(command.to_owned())];
        }

        let opening = self.opening.take().unwrap_or_default();
        let text = format!("{opening}{line}\n");
        let scanned = scan(&text);

        let mut inputs = Vec::new();
        let mut start = opening.len();
        for semicolon in scanned.semicolons {
            self.statement += &text[start..semicolon.offset];
            self.has_code |= semicolon.follows_code;
            if let Some(input) = std::mem::take(self).finish() {
                inputs.push(input);
            }
            start = semicolon.offset + 1;
        }
        self.statement += &text[start..];
        self.has_code |= scanned.ends_with_code;
        self.opening = scanned.opening;
        inputs
    }

    /// Whether a statement or a comment has begun and not ended.
    pub(super) fn is_pending(&self) -> bool {
        self.has_code || self.opening.is_some()
    }

    /// What is left at the end of the input. If it is unfinished, the engine will say so.
    pub(super) fn finish(self) -> Option<Input> {
        if !self.is_pending() {
            return None;
        }
        Some(Input::Sql(self.statement.trim().to_owned()))
    }
}

fn as_command(line: &str) -> Option<&str> {
    let bare = line.trim().trim_end_matches(';');
    if COMMANDS_WITHOUT_DOT.contains(&bare) {
        return Some(bare);
    }
    bare.strip_prefix('.')
}

/// What the tokenizer found in one line.
#[derive(Default)]
struct ScannedLine {
    semicolons: Vec<Semicolon>,
    /// Whether there is code after the last semicolon.
    ends_with_code: bool,
    /// The marks that opened the quote or comment in which the line ends.
    opening: Option<String>,
}

struct Semicolon {
    /// In bytes, from the start of the scanned text.
    offset: usize,
    /// Whether there is code between the previous semicolon of the line and this one.
    follows_code: bool,
}

/// `line` ends with its only line feed.
fn scan(line: &str) -> ScannedLine {
    // The tokenizer reads the inside of `/*! */` as code, and gives those tokens wrong positions
    // (sqlparser, src/tokenizer.rs, `tokenize_comment_hints`). Here it is a comment like any other.
    let line = line.replace("/*!", "/* ");
    let mut scanned = ScannedLine::default();
    let mut offset = 0;
    while offset < line.len() {
        let mut tokens = Vec::new();
        let result = Tokenizer::new(&GenericDialect, &line[offset..])
            .tokenize_with_location_into_buf(&mut tokens);
        for token in tokens {
            match token.token {
                Token::Whitespace(_) => {}
                Token::SemiColon => scanned.semicolons.push(Semicolon {
                    offset,
                    follows_code: std::mem::take(&mut scanned.ends_with_code),
                }),
                _ => scanned.ends_with_code = true,
            }
            offset += length_bytes(token.span, &line[offset..]);
        }
        if result.is_ok() {
            break;
        }

        // The error has no type, so the start of the token that failed has to say what went wrong.
        let failed = &line[offset..];
        scanned.ends_with_code |= !failed.starts_with("/*");
        scanned.opening = opening_of(failed);
        if scanned.opening.is_some() {
            break;
        }
        // This is a mistake for the engine to report, or the letter before an unfinished quote.
        offset += failed.chars().next().map_or(0, char::len_utf8);
    }
    scanned
}

/// The length of the token with which `text` starts. A span counts characters.
fn length_bytes(span: Span, text: &str) -> usize {
    if span.end.line > span.start.line {
        return text.len();
    }
    let characters = (span.end.column - span.start.column) as usize;
    text.chars().take(characters).map(char::len_utf8).sum()
}

/// The marks that put the tokenizer into the state in which it reached the end of `unfinished`.
/// `None` if that does not start with a quote or a comment.
fn opening_of(unfinished: &str) -> Option<String> {
    if unfinished.starts_with("/*") {
        return Some("/*".repeat(open_comments(unfinished)));
    }
    if let Some(rest) = unfinished.strip_prefix('$') {
        let (tag, _) = rest.split_once('$')?;
        return Some(format!("${tag}$"));
    }
    if unfinished.starts_with(['\'', '"', '`']) {
        return Some(unfinished[..1].to_owned());
    }
    None
}

/// Comments nest, so as many are open as it takes closings to satisfy the tokenizer.
fn open_comments(unfinished: &str) -> usize {
    let mut closed = unfinished.to_owned();
    for count in 1..MAX_OPEN_COMMENTS {
        closed += "*/";
        if Tokenizer::new(&GenericDialect, &closed).tokenize().is_ok() {
            return count;
        }
    }
    MAX_OPEN_COMMENTS
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sql(text: &str) -> Input {
        Input::Sql(text.to_owned())
    }

    fn command(text: &str) -> Input {
        Input::Command(text.to_owned())
    }

    fn feed_lines(splitter: &mut Splitter, text: &str) -> Vec<Input> {
        text.lines().flat_map(|line| splitter.feed(line)).collect()
    }

    #[test]
    fn only_a_bare_semicolon_ends_a_statement() {
        let text = "-- it's; a comment\n.tables\nSELECT 'é;''\n.x', /* ;\n; */ \";\" -- ;\n\
                    ; ;SELECT 2; -- end\nquit;";
        let mut splitter = Splitter::default();
        let first = "-- it's; a comment\nSELECT 'é;''\n.x', /* ;\n; */ \";\" -- ;";
        assert_eq!(
            feed_lines(&mut splitter, text),
            [
                command("tables"),
                sql(first),
                sql("SELECT 2"),
                command("quit")
            ]
        );
        assert_eq!(splitter.finish(), None);
    }

    #[test]
    fn quotes_and_comments_end_where_the_engine_ends_them() {
        for statement in [
            r"SELECT E'it\'s;'",
            "SELECT N'a;\n;'",
            "SELECT $$a;\n';$$, $tag$;\n$$;$tag$",
            "SELECT /* a /* b;\n*/ ;\n*/ 1",
            "SELECT /*! ; */ 1",
            // The tokenizer refuses these for good, and the engine has to be asked why.
            "SELECT 1 ._a",
            r"SELECT E'\0'",
        ] {
            let inputs = feed_lines(&mut Splitter::default(), &format!("{statement}; SELECT 2;"));
            assert_eq!(inputs, [sql(statement), sql("SELECT 2")]);
        }
    }

    #[test]
    fn what_is_unfinished_waits_and_is_handed_over_at_the_end() {
        for opening in ["'", "\"", "`", "$$", "/*", "/*!", "SELECT"] {
            let text = format!("{opening} a\n.quit");
            let mut splitter = Splitter::default();
            assert_eq!(feed_lines(&mut splitter, &text), []);
            assert_eq!(splitter.finish(), Some(sql(&text)));
        }
    }

    /// In quadratic time, each of these would take many minutes.
    #[test]
    fn a_long_statement_is_scanned_once() {
        for (opening, line, closing) in [
            ("SELECT", "';',\n", "1"),
            ("SELECT '", "it''s;\n", "'"),
            ("SELECT /*", "/* ; */\n", "*/ 1"),
        ] {
            let statement = format!("{opening}\n{}{closing}", line.repeat(50_000));
            let inputs = feed_lines(&mut Splitter::default(), &format!("{statement};"));
            assert!(inputs == [sql(&statement)], "{opening}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn lines_are_split_as_the_whole_text_would_be(text in "[;;;'\"`$/*é a\n-]{0,24}") {
            let text = format!("{text}\n");
            if let Ok(tokens) = Tokenizer::new(&GenericDialect, &text).tokenize() {
                let statements = tokens
                    .split(|token| *token == Token::SemiColon)
                    .filter(|part| part.iter().any(|token| !matches!(token, Token::Whitespace(_))));
                let mut splitter = Splitter::default();
                let mut inputs = feed_lines(&mut splitter, &text);
                inputs.extend(splitter.finish());
                prop_assert_eq!(inputs.len(), statements.count());
            }
        }
    }
}
