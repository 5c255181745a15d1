//! A comparison as one flat table, for programs.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};

use super::Comparison;
use super::change::Change;
use crate::{Error, Result};

impl Comparison {
    pub(crate) fn to_batch(&self) -> Result<RecordBatch> {
        type Setting = (String, [String; 2]);
        let changes = || self.totals.iter().chain(&self.ops);
        let text = |of_change: fn(&Change) -> Option<&str>,
                    of_setting: fn(&Setting) -> Option<&str>|
         -> ArrayRef {
            Arc::new(
                changes()
                    .map(of_change)
                    .chain(self.settings.iter().map(of_setting))
                    .collect::<StringArray>(),
            )
        };
        let numbers = |of: fn(&Change) -> Option<f64>| {
            changes().map(of).chain(self.settings.iter().map(|_| None))
        };
        let whole = |of| -> ArrayRef {
            Arc::new(
                numbers(of)
                    .map(|it| Some(it?.round() as i64))
                    .collect::<Int64Array>(),
            )
        };
        let percent = numbers(|it| {
            Some((it.values[1].and(it.percent_of_base(it.amount()))? * 100.0).round() / 100.0)
        });
        let is_regression =
            changes().map(|change| change.is_regression(self.options.threshold_percent));
        let is_regression: Vec<_> = is_regression
            .chain(self.settings.iter().map(|_| false))
            .collect();
        RecordBatch::try_from_iter([
            ("metric", text(|it| Some(it.metric), |_| Some("setting"))),
            (
                "name",
                text(
                    |it| it.names.iter().flatten().next_back().map(String::as_str),
                    |it| Some(&it.0),
                ),
            ),
            (
                "base_name",
                text(
                    |it| it.names[0].as_deref().filter(|_| it.is_renumbered()),
                    |_| None,
                ),
            ),
            ("op_type", text(|it| it.op_type.as_deref(), |_| None)),
            (
                "device_type",
                text(|it| it.device_type.as_deref(), |_| None),
            ),
            (
                "unit",
                text(
                    |it| Some(if it.is_time() { "ns" } else { "bytes" }),
                    |_| None,
                ),
            ),
            ("base", whole(|it| it.values[0])),
            ("candidate", whole(|it| it.values[1])),
            ("change", whole(|it| Some(it.amount()))),
            (
                "change_percent",
                Arc::new(percent.collect::<Float64Array>()),
            ),
            ("noise", whole(|it| it.noise)),
            (
                "verdict",
                text(|it| Some(it.verdict().name()), |_| Some("changed")),
            ),
            ("is_regression", Arc::new(BooleanArray::from(is_regression))),
            ("base_setting", text(|_| None, |it| Some(&it.1[0]))),
            ("candidate_setting", text(|_| None, |it| Some(&it.1[1]))),
        ])
        .map_err(Error::encoding)
    }
}
