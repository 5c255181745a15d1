//! Names for people, with just enough added to tell like things apart.

use super::run::RunSummary;
use crate::question::Row;

/// Gives each summary of one run its title, such as `train (2026_01_01_10_00_00, eval)`.
pub(super) fn name_summaries(of_run: &mut [RunSummary]) {
    let has_several_formats = of_run.iter().any(|it| it.format != of_run[0].format);
    for of_format in of_run.chunk_by_mut(|a, b| a.format == b.format) {
        let has_several_captures = of_format
            .iter()
            .any(|it| it.capture != of_format[0].capture);
        for of_capture in of_format.chunk_by_mut(|a, b| a.capture == b.capture) {
            let has_several_loops = of_capture.len() > 1;
            for summary in of_capture {
                let parts = [
                    summary.format().filter(|_| has_several_formats),
                    summary.capture().filter(|_| has_several_captures),
                    summary.loop_name().filter(|_| has_several_loops),
                ];
                let parts: Vec<&str> = parts.into_iter().flatten().collect();
                if !parts.is_empty() {
                    summary.title = format!("{} ({})", summary.name, parts.join(", "));
                }
            }
        }
    }
}

/// The title of a row of `ranked`, among `all` the rows of its series. XLA calls an op
/// `loop_fusion` in module after module.
pub(super) fn of_op(op: Row<'_>, all: &[Row<'_>]) -> String {
    let name = op.text("label").unwrap_or("(unnamed)");
    let is_namesake = |other: &&Row<'_>| {
        let mut columns = ["label", "device_type", "kind"].into_iter();
        columns.all(|column| other.text(column) == op.text(column))
    };
    let mut parts = Vec::new();
    for column in ["hlo_module", "op_type"] {
        let mut namesakes = all.iter().filter(is_namesake);
        if namesakes.any(|other| other.text(column) != op.text(column)) {
            parts.extend(op.text(column));
        }
    }
    if parts.is_empty() {
        return name.to_owned();
    }
    format!("{name} ({})", parts.join(", "))
}
