//! Who holds an allocator's memory at its peak: the rows of `live_at_peak`, as a table.

use crate::display::units;
use crate::question::Row;
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const COLUMNS: &[TitledColumn] = &[
    column("name", "Holder").drawn_by(holder_cell),
    column("live_bytes", "Holds"),
    column("share_percent", "Share"),
];

pub(super) fn table(holders: &[Row<'_>]) -> Part {
    table::of_rows(holders, COLUMNS)
}

/// Buffers that no op is named for are grouped by their size, so that is what names them.
fn holder_cell(holder: Row<'_>, column: &str) -> Cell {
    let buffer_count = holder.int("buffer_count").unwrap_or(1).max(1);
    let each_bytes = holder.int("live_bytes").unwrap_or(0) / buffer_count;
    let each = units::count(each_bytes.unsigned_abs(), "byte");
    let tensor = Cell::of(holder, "dtype").text + &Cell::of(holder, "shape").text;
    let buffers = model::count(buffer_count as usize, "buffer");
    // Only an XSpace or a Chrome trace has the event, and there a holder's buffers are of one size.
    let is_of_one_size = holder.text("allocated_in").is_some();

    let mut details = Vec::new();
    let name = match holder.text(column) {
        Some(name) => {
            if is_of_one_size && tensor.is_empty() {
                details.push(format!("{buffers} of {each}"));
            } else if buffer_count > 1 {
                details.push(buffers);
            }
            name.to_owned()
        }
        None => format!("{buffers} of {each}"),
    };
    details.insert(0, tensor);
    if each_bytes < 0 {
        details.push("freed from before the trace".to_owned());
    }
    if let Some(scratch_bytes) = holder.int("scratch_bytes").filter(|bytes| *bytes > 0) {
        details.push(format!("{} scratch", model::size(scratch_bytes)));
    }
    // The event around the allocation is often the op itself, and then adds nothing.
    let event = holder
        .text("allocated_in")
        .filter(|it| !it.starts_with(&name));
    details.extend(event.map(|event| format!("in {event}")));
    Cell::text(&name).with_details(details)
}
