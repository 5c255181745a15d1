//! What Tab offers.

use std::collections::{BTreeMap, BTreeSet};

use super::commands::COMMANDS;
use crate::{Result, Session, analysis};

const KEYWORDS: &str = "SELECT DISTINCT FROM WHERE JOIN LEFT USING GROUP ORDER HAVING LIMIT DESC WITH UNION OVER \
                        PARTITION CASE WHEN THEN ELSE BETWEEN LIKE NULL EXPLAIN CREATE VIEW";

/// Each table and view with its columns, those that the user has created too.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, Vec<String>>);

impl Names {
    pub(super) fn of(session: &Session) -> Result<Names> {
        let sql = "SELECT table_name, column_name FROM information_schema.columns";
        let (rows, mut names) = (analysis::rows_of(session, sql)?, Names::default());
        for (table, column) in rows
            .iter()
            .filter_map(|row| row.text("table_name").zip(row.text("column_name")))
        {
            names
                .0
                .entry(table.to_owned())
                .or_default()
                .push(column.to_owned());
        }
        Ok(names)
    }

    /// Where the word before the cursor starts, and what it could become.
    pub(super) fn complete(&self, text: &str, cursor: usize) -> (usize, Vec<String>) {
        let start = text[..cursor].trim_end_matches(is_in_word).len();
        let (before, typed) = (&text[..start], &text[start..cursor]);
        let mut candidates = match before.trim_start().strip_prefix('.') {
            Some(command) => self.for_command(&command.split_whitespace().collect::<Vec<_>>()),
            None => self.for_sql(text, before, typed),
        };
        candidates.retain(|candidate| candidate.to_lowercase().starts_with(&typed.to_lowercase()));
        (start, candidates.into_iter().collect())
    }

    fn for_command(&self, words: &[&str]) -> BTreeSet<String> {
        let analyses = analysis::all().unwrap_or_default().iter();
        match words {
            [] => COMMANDS.iter().map(|(name, ..)| name.to_string()).collect(),
            ["schema"] => self.0.keys().cloned().collect(),
            ["format"] => ["table", "csv", "json", "ndjson", "markdown"]
                .map(String::from)
                .into(),
            ["analyze" | "analyses" | "sql"] => {
                analyses.map(|analysis| analysis.name.clone()).collect()
            }
            ["analyze" | "sql", name, ..] => {
                let parameters = analyses
                    .filter(|it| it.name == *name)
                    .flat_map(|it| &it.parameters);
                parameters
                    .map(|parameter| format!("{}=", parameter.name))
                    .collect()
            }
            _ => BTreeSet::new(),
        }
    }

    fn for_sql(&self, text: &str, before: &str, typed: &str) -> BTreeSet<String> {
        let last_word = before
            .split_whitespace()
            .next_back()
            .unwrap_or_default()
            .to_lowercase();
        if ["from", "join", "describe"].contains(&&last_word[..]) {
            return self.0.keys().cloned().collect();
        }
        let mentioned: Vec<_> = text
            .split(|it| !is_in_word(it))
            .filter_map(|it| self.0.get(&it.to_lowercase()))
            .collect();
        let tables = if mentioned.is_empty() {
            self.0.values().collect()
        } else {
            mentioned
        };
        let mut candidates: BTreeSet<_> = tables.into_iter().flatten().cloned().collect();
        if !before.ends_with('.') && !typed.is_empty() {
            let is_lower = !typed.contains(char::is_uppercase);
            let keywords = KEYWORDS.split(' ').map(|it| {
                if is_lower {
                    it.to_lowercase()
                } else {
                    it.to_owned()
                }
            });
            // Capitals ask for a keyword, as no column has any.
            candidates.retain(|_| is_lower);
            candidates.extend(keywords);
        }
        candidates
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Inputs, QueryOptions, ReadOptions};

    #[test]
    fn tab_offers_what_fits_the_place() {
        let inputs =
            Inputs::open(["samples/made/gpu_streams.pbtxt"], &ReadOptions::default()).unwrap();
        let session = Session::new(inputs, &QueryOptions::default()).unwrap();
        assert_eq!(
            session
                .query("CREATE VIEW mine AS SELECT 1 AS one")
                .unwrap()
                .filter(Result::is_err)
                .count(),
            0
        );
        let names = Names::of(&session).unwrap();
        let offers = |text: &str| {
            names
                .complete(&text.replace('|', ""), text.find('|').unwrap())
                .1
                .join(" ")
        };
        assert_eq!(
            offers("SELECT * FROM node_|"),
            "node_memory node_outputs node_stats"
        );
        assert_eq!(offers("SELECT o.dur| FROM ops o"), "duration_ns");
        assert_eq!(offers("SELECT 'é',\n dur|"), "duration_ns duration_ps");
        assert_eq!(offers("SELECT on| FROM mine"), "one");
        assert_eq!(offers("SEL|"), "SELECT");
        assert_eq!(offers(".sch|"), "schema");
        assert_eq!(offers(".analyze top_|"), "top_ops");
        assert_eq!(offers(".analyze top_ops to|"), "top=");
    }
}
