//! Session settings, with a row for each setting and a column for each run.

use super::common::group_by;
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::Part;
use crate::report::subject::Subject;
use crate::report::table::{Cell, Header, Table};

const SETTINGS: Cut = Cut {
    limit: 200,
    noun: "setting",
    kept: "that differ or come first",
};

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let rows: Vec<_> = data.rows("configs").collect();
    let mut settings = group_by(&rows, |row| row.text("setting"));
    if settings.is_empty() {
        return Vec::new();
    }
    let note = SETTINGS.apply(&mut settings, |setting| differs(setting));

    let mut headers = vec![Header::new("Setting")];
    headers.extend((0..data.runs.len()).map(|run| Header::of_run("", run)));
    let cells = settings
        .iter()
        .map(|it| cells(it, &data.subjects))
        .collect();
    [Part::Table(Table::new(headers, cells))]
        .into_iter()
        .chain(note)
        .collect()
}

/// The column `differs` would also count the runs that the page leaves out.
fn differs(setting: &[Row<'_>]) -> bool {
    setting
        .iter()
        .any(|row| row.text("value") != setting[0].text("value"))
}

/// `setting` has a row for each value in each run. A run has several if its configs disagree.
fn cells(setting: &[Row<'_>], runs: &[Subject]) -> Vec<Cell> {
    let remark = differs(setting).then(|| "differs".to_owned());
    let mut cells = vec![Cell::of(setting[0], "setting").with_details(remark)];
    for run in runs {
        let values: Vec<_> = setting
            .iter()
            .filter(|row| run.holds(row))
            .filter_map(|row| row.text("value"))
            .collect();
        cells.push(Cell::text(&values.join(", ")));
    }
    cells
}
