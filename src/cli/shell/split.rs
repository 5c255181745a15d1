//! Cuts lines of input into statements and commands.

use crate::analysis::SQL_ENCLOSURES;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Input {
    Sql(String),
    /// A line that began with a dot, without the dot.
    Command(String),
}

#[derive(Default)]
pub(super) struct Splitter {
    statement: String,
    /// Whether `statement` holds more than comments.
    has_code: bool,
    awaited_closing: Option<&'static str>,
}

impl Splitter {
    /// Takes a line without its ending, and returns what it completes.
    pub(super) fn feed(&mut self, line: &str) -> Vec<Input> {
        let bare = line.trim().trim_end_matches(';');
        let word = ["help", "quit", "exit"].contains(&bare).then_some(bare);
        if let Some(command) = bare
            .strip_prefix('.')
            .or(word)
            .filter(|_| !self.is_pending())
        {
            return vec![Input::Command(command.to_owned())];
        }
        let (line, mut inputs) = (format!("{line}\n"), Vec::new());
        let mut rest = &line[..];
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if let Some(closing) = self.awaited_closing {
                length = rest
                    .find(closing)
                    .map_or(rest.len(), |at| at + closing.len());
                self.awaited_closing.take_if(|_| rest.contains(closing));
            } else if let Some((opening, closing)) = SQL_ENCLOSURES
                .into_iter()
                .find(|(it, _)| rest.starts_with(it))
            {
                self.has_code |= opening == closing;
                (length, self.awaited_closing) = (opening.len(), Some(closing));
            } else if first == ';' {
                inputs.extend(std::mem::take(self).finish());
                rest = &rest[1..];
                continue;
            } else {
                self.has_code |= !first.is_whitespace();
            }
            self.statement += &rest[..length];
            rest = &rest[length..];
        }
        inputs
    }

    /// Whether a statement or a comment has begun and not ended.
    pub(super) fn is_pending(&self) -> bool {
        self.has_code || self.awaited_closing.is_some()
    }

    pub(super) fn finish(self) -> Option<Input> {
        self.is_pending()
            .then(|| Input::Sql(self.statement.trim().to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_semicolon_ends_a_statement() {
        let text = "-- it's; a comment\n.tables\nSELECT 'é;''\n.x', /* ;\n; */ \";\" -- ;\n; ;SELECT 2; -- end\nquit;";
        let mut splitter = Splitter::default();
        let inputs: Vec<_> = text.lines().flat_map(|line| splitter.feed(line)).collect();
        let first = "-- it's; a comment\nSELECT 'é;''\n.x', /* ;\n; */ \";\" -- ;";
        let (sql, command) = (
            |text: &str| Input::Sql(text.into()),
            |text: &str| Input::Command(text.into()),
        );
        assert_eq!(
            inputs,
            [
                command("tables"),
                sql(first),
                sql("SELECT 2"),
                command("quit")
            ]
        );
        assert_eq!(splitter.finish(), None);
    }
}
