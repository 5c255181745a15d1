//! What Tab offers: commands and their arguments, tables, columns and keywords.
//!
//! The statement is half typed and would not parse, so this goes by its words alone.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::AsArray;
use clap::ValueEnum;
use steplake::{Control, Result, Session, analysis};

use super::commands::COMMANDS;
use crate::cli::render::Format;

const KEYWORDS: &str = "SELECT DISTINCT FROM WHERE JOIN LEFT USING GROUP ORDER HAVING LIMIT DESC \
                        WITH UNION OVER PARTITION CASE WHEN THEN ELSE BETWEEN LIKE NULL EXPLAIN \
                        CREATE VIEW";

/// After one of these comes the name of a table.
const WORDS_BEFORE_A_TABLE: [&str; 3] = ["from", "join", "describe"];

/// The names that a session knows.
pub(super) struct Vocabulary {
    /// Of every table and view, including those that the user has created.
    columns_by_table: BTreeMap<String, Vec<String>>,
}

/// What the word before the cursor could become.
pub(super) struct Completion {
    /// Where that word starts, in bytes.
    pub start: usize,
    /// In alphabetical order.
    pub candidates: Vec<String>,
}

impl Vocabulary {
    pub(super) fn of(session: &Session) -> Result<Vocabulary> {
        let sql = "SELECT table_name, column_name FROM information_schema.columns";
        let mut columns_by_table = BTreeMap::<String, Vec<String>>::new();
        for batch in session.sql(sql, &Control::new())? {
            let batch = batch?;
            // An answer's text is always `Utf8`.
            let tables = batch.column(0).as_string::<i32>();
            let columns = batch.column(1).as_string::<i32>();
            for row in 0..batch.num_rows() {
                let known = columns_by_table
                    .entry(tables.value(row).to_owned())
                    .or_default();
                known.push(columns.value(row).to_owned());
            }
        }
        Ok(Vocabulary { columns_by_table })
    }

    /// `cursor` is a position in `text`, in bytes.
    pub(super) fn complete(&self, text: &str, cursor: usize) -> Completion {
        let before = text[..cursor].trim_end_matches(is_in_word);
        let typed = &text[before.len()..cursor];
        let mut candidates = match before.trim_start().strip_prefix('.') {
            Some(command) => self.for_command(command),
            None => self.for_sql(text, before, typed),
        };
        let prefix = typed.to_lowercase();
        candidates.retain(|candidate| candidate.to_lowercase().starts_with(&prefix));
        Completion {
            start: before.len(),
            candidates: candidates.into_iter().collect(),
        }
    }

    /// `command` is what stands between the dot and the word that is being typed.
    fn for_command(&self, command: &str) -> BTreeSet<String> {
        let words: Vec<_> = command.split_whitespace().collect();
        match words[..] {
            [] => COMMANDS
                .iter()
                .map(|command| command.name.to_owned())
                .collect(),
            ["schema"] => self.table_names(),
            ["format"] => format_names(),
            ["analyze" | "analyses" | "sql"] => analysis_names(),
            ["analyze" | "sql", name, ..] => parameter_keys(name),
            _ => BTreeSet::new(),
        }
    }

    /// `typed` is the word so far, and `before` is all of `text` that precedes it.
    fn for_sql(&self, text: &str, before: &str, typed: &str) -> BTreeSet<String> {
        let previous_word = before.split_whitespace().next_back().unwrap_or_default();
        if WORDS_BEFORE_A_TABLE.contains(&previous_word.to_lowercase().as_str()) {
            return self.table_names();
        }
        if before.ends_with('.') || typed.is_empty() {
            return self.columns_in_reach(text);
        }
        // Capitals ask for a keyword, as no column has any.
        if typed.contains(char::is_uppercase) {
            return KEYWORDS.split(' ').map(str::to_owned).collect();
        }
        let mut candidates = self.columns_in_reach(text);
        candidates.extend(KEYWORDS.split(' ').map(str::to_lowercase));
        candidates
    }

    fn table_names(&self) -> BTreeSet<String> {
        self.columns_by_table.keys().cloned().collect()
    }

    /// The columns of the tables that `text` names, or of all tables if it names none yet.
    fn columns_in_reach(&self, text: &str) -> BTreeSet<String> {
        let mut columns = BTreeSet::new();
        for word in text.split(|character| !is_in_word(character)) {
            if let Some(of_table) = self.columns_by_table.get(&word.to_lowercase()) {
                columns.extend(of_table.iter().cloned());
            }
        }
        if columns.is_empty() {
            columns.extend(self.columns_by_table.values().flatten().cloned());
        }
        columns
    }
}

fn format_names() -> BTreeSet<String> {
    Format::value_variants()
        .iter()
        .filter_map(Format::to_possible_value)
        .map(|value| value.get_name().to_owned())
        .collect()
}

fn analysis_names() -> BTreeSet<String> {
    let analyses = analysis::all().unwrap_or_default();
    analyses
        .iter()
        .map(|analysis| analysis.name.clone())
        .collect()
}

/// `top=` and the like, for the built-in analysis of this name.
fn parameter_keys(analysis_name: &str) -> BTreeSet<String> {
    let Ok(analysis) = analysis::find(analysis_name) else {
        return BTreeSet::new();
    };
    let parameters = analysis.parameters.iter();
    parameters
        .map(|parameter| format!("{}=", parameter.name))
        .collect()
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use steplake::{Inputs, QueryOptions, ReadOptions};

    use super::*;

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
        let vocabulary = Vocabulary::of(&session).unwrap();
        let offers = |text: &str| {
            let cursor = text.find('|').unwrap();
            let completion = vocabulary.complete(&text.replace('|', ""), cursor);
            completion.candidates.join(" ")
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
