//! The headers as rows for `analyze --list`, and as the reference page.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};

use super::{Analysis, Parameter};
use crate::{Error, Result};

/// One row for each analysis.
pub(crate) fn list(analyses: &[Analysis]) -> Result<RecordBatch> {
    let texts =
        |text: fn(&Analysis) -> String| Arc::new(StringArray::from_iter_values(analyses.iter().map(text))) as ArrayRef;
    let portable: BooleanArray = analyses.iter().map(|analysis| Some(analysis.not_portable.is_none())).collect();
    RecordBatch::try_from_iter([
        ("name", texts(|analysis| analysis.name.clone())),
        ("portable", Arc::new(portable)),
        ("parameters", texts(|it| it.parameters.iter().map(Parameter::with_default).collect::<Vec<_>>().join(" "))),
        ("description", texts(|analysis| analysis.description.clone())),
    ])
    .map_err(Error::encoding)
}

/// A section of Markdown for one analysis.
pub(crate) fn markdown(analysis: &Analysis) -> String {
    let mut parts = vec![format!("## {}", analysis.name), analysis.description.clone()];
    parts.extend(analysis.details.iter().cloned());
    parts.extend(analysis.needs.iter().map(|needs| format!("It needs {needs}")));
    parts.extend(analysis.not_portable.iter().map(|reason| format!("Not portable: {reason}")));
    let mut add_table = |head: &str, rows: Vec<String>| {
        let rule = "|---".repeat(head.matches('|').count() + 1);
        parts.extend((!rows.is_empty()).then(|| format!("| {head} |\n{rule}|\n{}", rows.join("\n"))));
    };
    let parameter = |it: &Parameter| {
        let default = it.default.as_ref().map_or_else(|| "required".to_owned(), |default| format!("`{default}`"));
        format!("| `{}` | {} | {default} | {} |", it.name, it.type_name, it.meaning)
    };
    add_table("Parameter | Type | Default | Meaning", analysis.parameters.iter().map(parameter).collect());
    let column = |(names, meaning): &(String, String)| format!("| `{}` | {meaning} |", names.replace(", ", "`, `"));
    add_table("Column | Meaning", analysis.columns.iter().map(column).collect());
    parts.join("\n\n") + "\n"
}
