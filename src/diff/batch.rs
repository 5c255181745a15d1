//! A comparison as one Arrow batch, with a row for each total, op and setting.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::concat_batches;

use super::change::Change;
use super::comparison::Comparison;
use super::pairs::Pair;
use super::settings::SettingChange;
use crate::error::{Error, Result};

/// The cells of one row. Those that do not apply to it are NULL.
#[derive(Default)]
struct DiffRow<'a> {
    metric: &'a str,
    name: Option<&'a str>,
    base_name: Option<&'a str>,
    op_type: Option<&'a str>,
    device_type: Option<&'a str>,
    unit: Option<&'a str>,
    base: Option<f64>,
    candidate: Option<f64>,
    change: Option<f64>,
    change_percent: Option<f64>,
    noise: Option<f64>,
    verdict: &'a str,
    is_regression: bool,
    base_setting: Option<&'a str>,
    candidate_setting: Option<&'a str>,
    origin: Option<&'a str>,
}

impl DiffRow<'_> {
    fn of_change(change: &Change) -> DiffRow<'_> {
        DiffRow {
            metric: change.metric().name(),
            name: change.name(),
            base_name: change.renamed_from(),
            op_type: change.op_type(),
            device_type: change.device_type(),
            unit: Some(change.metric().unit()),
            base: change.base(),
            candidate: change.candidate(),
            change: Some(change.difference()),
            change_percent: change.difference_percent().map(to_two_decimals),
            noise: change.noise(),
            verdict: change.verdict().name(),
            is_regression: change.is_regression(),
            origin: change.origin.as_deref(),
            ..DiffRow::default()
        }
    }

    fn of_setting(setting: &SettingChange) -> DiffRow<'_> {
        DiffRow {
            metric: "setting",
            name: Some(&setting.name),
            verdict: "changed",
            base_setting: Some(&setting.base),
            candidate_setting: Some(&setting.candidate),
            ..DiffRow::default()
        }
    }
}

pub(super) fn of(comparison: &Comparison) -> Result<RecordBatch> {
    let changes = comparison.totals().iter().chain(comparison.ops());
    let mut rows: Vec<_> = changes.map(DiffRow::of_change).collect();
    rows.extend(comparison.settings().iter().map(DiffRow::of_setting));

    let change_percent: Float64Array = rows.iter().map(|row| row.change_percent).collect();
    let is_regression: Vec<_> = rows.iter().map(|row| row.is_regression).collect();
    RecordBatch::try_from_iter([
        ("metric", texts(&rows, |row| Some(row.metric))),
        ("name", texts(&rows, |row| row.name)),
        ("base_name", texts(&rows, |row| row.base_name)),
        ("op_type", texts(&rows, |row| row.op_type)),
        ("device_type", texts(&rows, |row| row.device_type)),
        ("unit", texts(&rows, |row| row.unit)),
        ("base", whole_numbers(&rows, |row| row.base)),
        ("candidate", whole_numbers(&rows, |row| row.candidate)),
        ("change", whole_numbers(&rows, |row| row.change)),
        ("change_percent", Arc::new(change_percent)),
        ("noise", whole_numbers(&rows, |row| row.noise)),
        ("verdict", texts(&rows, |row| Some(row.verdict))),
        ("is_regression", Arc::new(BooleanArray::from(is_regression))),
        ("base_setting", texts(&rows, |row| row.base_setting)),
        (
            "candidate_setting",
            texts(&rows, |row| row.candidate_setting),
        ),
        ("origin", texts(&rows, |row| row.origin)),
    ])
    .map_err(Error::encoding)
}

/// The rows of each pair in turn, with a last column for its key. There is at least one pair.
pub(super) fn of_pairs(pairs: &[Pair]) -> Result<RecordBatch> {
    let mut batches = Vec::new();
    for pair in pairs {
        let batch = of(&pair.comparison)?;
        let keys = StringArray::from(vec![pair.key.as_str(); batch.num_rows()]);
        let schema = batch.schema();
        let names = schema.fields().iter().map(|field| field.name().as_str());
        let columns = names.zip(batch.columns().iter().cloned());
        let columns = columns.chain([("pair", Arc::new(keys) as ArrayRef)]);
        let nullable = columns.map(|(name, column)| (name, column, true));
        batches.push(RecordBatch::try_from_iter_with_nullable(nullable).map_err(Error::encoding)?);
    }
    concat_batches(batches[0].schema_ref(), &batches).map_err(Error::encoding)
}

fn to_two_decimals(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn texts<'a>(rows: &[DiffRow<'a>], cell_of: fn(&DiffRow<'a>) -> Option<&'a str>) -> ArrayRef {
    Arc::new(rows.iter().map(cell_of).collect::<StringArray>())
}

fn whole_numbers(rows: &[DiffRow<'_>], cell_of: fn(&DiffRow<'_>) -> Option<f64>) -> ArrayRef {
    let cells = rows.iter().map(|row| Some(cell_of(row)?.round() as i64));
    Arc::new(cells.collect::<Int64Array>())
}
