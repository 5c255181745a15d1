//! The format readers, against prost and against profiles worked out on paper.

mod chrome;
mod declarations;
mod fields;
mod generate;
mod incomplete;
mod kinds;
mod nesting;
mod riegeli;
mod step_stats;
mod steps;
mod xspace;

use std::collections::BTreeMap;

use steplake::arrow::array::RecordBatch;
use steplake::{InputType, Inputs, ReadOptions, Session};

use crate::support::files::encode;
use crate::support::{named_cells, session_on_bytes};

/// A session on one message, written in text format.
fn message(name: &str, text: &str) -> Session {
    session_on_bytes(encode(name, text))
}

fn inputs(input_type: InputType, bytes: &[u8]) -> Inputs {
    let mut options = ReadOptions::default();
    (options.input_type, options.threads) = (Some(input_type), 1);
    Inputs::from_bytes("memory", bytes, &options)
}

/// Every cell as text, by table, row and column.
#[derive(Debug, Default, PartialEq)]
struct Tables(BTreeMap<String, Vec<BTreeMap<String, String>>>);

impl Tables {
    fn read(input_type: InputType, bytes: &[u8]) -> Tables {
        let mut tables = Tables::default();
        inputs(input_type, bytes)
            .read(|table, batch| tables.add(table.name(), &batch))
            .unwrap();
        tables
    }

    /// Leaves out what depends on the file's exact bytes.
    fn add(&mut self, table: &str, batch: &RecordBatch) {
        if table != "sources" {
            self.0
                .entry(table.to_owned())
                .or_default()
                .extend(named_cells(batch, &["source_id", "profile_id"]));
        }
    }

    /// The named columns, which are separated by spaces, of each row.
    fn select(&self, table: &str, columns: &str) -> Vec<Vec<String>> {
        let cells = |row: &BTreeMap<String, String>| {
            columns
                .split_whitespace()
                .map(|name| row[name].clone())
                .collect()
        };
        self.0
            .get(table)
            .map(|rows| rows.iter().map(cells).collect())
            .unwrap_or_default()
    }
}
