//! The analyses that only list a table which most datasets lack. Without it they answer at once,
//! since starting the engine and planning would be all of their time.

use crate::tables::graphs::{HostTransfers, SessionConfigs};
use crate::tables::ops::view_columns;
use crate::tables::{Builder, ColumnSpec, ColumnType, Table};

#[derive(Debug, Clone, Copy)]
pub(super) struct Listing {
    /// The analysis has no rows unless this has some.
    pub table: &'static Table,
    /// The analysis's name and columns, which a test holds equal to those of its SQL.
    pub result: &'static Table,
}

pub(super) const LISTINGS: [Listing; 2] = [
    Listing {
        table: SessionConfigs::TABLE,
        result: &Table {
            name: "configs",
            doc: "",
            columns: view_columns! {
                setting: Text,
                run: Text,
                value: Text,
                differs: Bool,
            },
            ops_overrides: None,
        },
    },
    Listing {
        table: HostTransfers::TABLE,
        result: &Table {
            name: "host_transfers",
            doc: "",
            columns: view_columns! {
                run: Text,
                direction: Text,
                key: Text,
                tensor_count: Int,
                size_bytes: Int,
                known_bytes: Int,
                origin: Text,
                node_name: Text,
                op_type: Text,
                hlo_module: Text,
                program_id: Int,
            },
            ops_overrides: None,
        },
    },
];

pub(super) fn of(analysis_name: &str) -> Option<Listing> {
    let mut listings = LISTINGS.into_iter();
    listings.find(|listing| listing.result.name == analysis_name)
}
