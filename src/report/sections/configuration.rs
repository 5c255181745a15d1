//! Session settings, with a row for each setting and a column for each run.

use super::common::{group_by, left_out_note};
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::Part;
use crate::report::subject::Subject;
use crate::report::table::{Cell, Header, Table};

const MAX_SETTINGS: usize = 200;

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let rows: Vec<_> = data.rows("configs").collect();
    let settings = group_by(&rows, |row| row.text("setting"));
    if settings.is_empty() {
        return Vec::new();
    }

    let mut headers = vec![Header::new("Setting")];
    headers.extend((0..data.runs.len()).map(|run| Header::of_run("", run)));
    // The last column marks the settings that differ.
    headers.push(Header::new(""));
    let shown = settings.iter().take(MAX_SETTINGS);
    let cells = shown
        .map(|setting| cells(setting, &data.subjects))
        .collect();

    let mut parts = vec![Part::Table(Table::new(headers, cells))];
    parts.extend(left_out_note(
        settings.len(),
        MAX_SETTINGS,
        "setting",
        "the first",
    ));
    // `configs` is the one analysis on the page that compares runs with each other.
    if !data.left_out_runs.is_empty() {
        parts.push(Part::note(
            "The runs that the page leaves out also count towards which settings are listed, and \
             which differ.",
        ));
    }
    parts
}

/// `setting` has a row for each value in each run. A run has several if its configs disagree.
fn cells(setting: &[Row<'_>], runs: &[Subject]) -> Vec<Cell> {
    let mut cells = vec![Cell::of(setting[0], "setting")];
    for run in runs {
        let values: Vec<_> = setting
            .iter()
            .filter(|row| run.holds(row))
            .filter_map(|row| row.text("value"))
            .collect();
        cells.push(Cell::text(&values.join(", ")));
    }
    let differs = setting[0].is("differs");
    cells.push(Cell::text(if differs { "differs" } else { "" }));
    cells
}
