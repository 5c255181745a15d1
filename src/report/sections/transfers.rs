//! Copies between devices: those measured, the time that they cost, and those that XLA declares.

use super::common::has_several_hosts;
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::Part;
use crate::report::table::{self, TitledColumn, column};

const MAX_ROWS: usize = 40;

const MEASURED: &[TitledColumn] = &[
    column("device", "Device"),
    column("direction", "Direction"),
    column("count", "Count"),
    column("total_bytes", "Size"),
    column("total_ns", "Time"),
    column("bytes_per_second", "Bandwidth"),
];
const EXPOSED: &[TitledColumn] = &[
    column("device", "Device"),
    column("communication_ns", "Under way"),
    column("exposed_ns", "Not hidden"),
    column("of_steps_percent", "Of the time"),
];
const DECLARED: &[TitledColumn] = &[
    column("key", "Key"),
    column("direction", "Direction"),
    column("tensor_count", "Tensors"),
    column("size_bytes", "Size"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let measured = data.rows_of_run("transfers", run);
    let mut parts = table_by_host("Measured copies", &measured, MEASURED);

    let exposed = data.rows_of_run("exposed_communication", run);
    let heading = "Copies and collectives that no compute hides";
    parts.extend(table_by_host(heading, &exposed, EXPOSED));

    // A declaration belongs to a program, so it has no host.
    let declared = data.rows_of_run("host_transfers", run);
    let heading = "Declared host transfers";
    parts.extend(table::with_heading(heading, &declared, DECLARED, MAX_ROWS));
    parts
}

/// A table that begins with the host, if the rows have several.
fn table_by_host(heading: &str, rows: &[Row<'_>], columns: &[TitledColumn]) -> Vec<Part> {
    let mut columns = columns.to_vec();
    if has_several_hosts(rows) {
        columns.insert(0, column("host", "Host"));
    }
    table::with_heading(heading, rows, &columns, MAX_ROWS)
}
