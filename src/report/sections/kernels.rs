//! The time of the GPUs, by category of kernel and by kernel.

use super::common::{by_summary, in_format, time_column};
use crate::question::Row;
use crate::report::data::{PageData, TOP_KERNELS};
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, column};

/// Most of a long name is the arguments of a template.
const MAX_KERNEL_WIDTH: usize = 100;
const MAX_SHAPES_WIDTH: usize = 50;

pub(super) fn has_gpu(data: &PageData, run: usize) -> bool {
    let ops = data.rows_of_run("top_ops", run);
    ops.iter().any(|op| op.text("device_type") == Some("GPU"))
}

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    for (summary, rows) in by_summary(data, "kernels", run) {
        let format = in_format(&data.subjects[run], summary);
        let (time, share) = (time_column(&rows), column("share_percent", "Share"));
        let count = column("count", "Count");
        let (categories, kernels): (Vec<_>, Vec<_>) = rows
            .into_iter()
            .partition(|row| row.text("measure") == Some("category"));

        let columns = [column("category", "Category"), time, share, count];
        parts.extend(table::with_heading(
            &format!("By category{format}"),
            &categories,
            &columns,
        ));
        let name = column("kernel_name", "Kernel").drawn_by(kernel_cell);
        let columns = [name, time, share, count, column("mean_ns", "Mean")];
        parts.extend(table::with_heading(
            &format!("By kernel{format}"),
            &kernels,
            &columns,
        ));
        if kernels.len() >= TOP_KERNELS {
            let note = format!("Summarised: the {TOP_KERNELS} kernels with most time.");
            parts.push(Part::Note(note));
        }
    }
    parts
}

fn kernel_cell(kernel: Row<'_>, column: &str) -> Cell {
    let op = kernel
        .text("op")
        .filter(|op| Some(*op) != kernel.text(column));
    let details = [
        kernel.text("category").map(str::to_owned),
        op.map(|op| format!("mostly for {op}")),
        kernel
            .text("tensor_shapes")
            .map(|it| model::text(it, MAX_SHAPES_WIDTH)),
    ];
    Cell::shortened(kernel.text(column).unwrap_or("unnamed"), MAX_KERNEL_WIDTH)
        .with_details(details.into_iter().flatten())
}
