//! The analyses' headers as rows for `analyze --list`, and as the manual's page.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use steplake::analysis::{Analysis, Parameter};
use steplake::{Error, Result};

use super::fit::{Screen, wrap};

/// One row for each analysis.
pub(crate) fn list(analyses: &[Analysis]) -> Result<RecordBatch> {
    let texts = |text_of: fn(&Analysis) -> String| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(analyses.iter().map(text_of)))
    };
    let is_portable: BooleanArray = analyses
        .iter()
        .map(|analysis| Some(analysis.not_portable.is_none()))
        .collect();
    let columns = [
        ("name", texts(|analysis| analysis.name.clone())),
        ("portable", Arc::new(is_portable)),
        ("parameters", texts(parameters_with_defaults)),
        ("description", texts(|each| each.description.clone())),
    ];
    RecordBatch::try_from_iter(columns).map_err(|cause| Error::Encoding(cause.to_string()))
}

/// Such as `op_type top=20`.
fn parameters_with_defaults(analysis: &Analysis) -> String {
    let words: Vec<_> = analysis.parameters.iter().map(with_default).collect();
    words.join(" ")
}

fn with_default(parameter: &Parameter) -> String {
    match &parameter.default {
        Some(default) => format!("{}={default}", parameter.name),
        None => parameter.name.clone(),
    }
}

/// All about one analysis: wrapped for a terminal, or else as Markdown.
pub(crate) fn description(analysis: &Analysis, screen: Option<Screen>) -> String {
    let Some(Screen { width, .. }) = screen else {
        return markdown(analysis);
    };
    let mut paragraphs = prose(analysis);
    paragraphs[0].insert_str(0, &format!("{}: ", analysis.name));
    let mut parts: Vec<_> = paragraphs
        .iter()
        .map(|text| wrap::beside("", text, width))
        .collect();
    let parameters = analysis.parameters.iter().map(|parameter| {
        let term = format!("  {}", with_default(parameter));
        (
            term,
            format!("({}) {}", accepted(parameter), parameter.meaning),
        )
    });
    let columns = analysis
        .columns
        .iter()
        .map(|it| (format!("  {}", it.names.join(", ")), it.meaning.clone()));
    for (title, entries) in [
        ("Parameters", Vec::from_iter(parameters)),
        ("Columns", Vec::from_iter(columns)),
    ] {
        if !entries.is_empty() {
            parts.push(format!("{title}\n{}", wrap::glossary(&entries, width)));
        }
    }
    parts.join("\n")
}

/// Its paragraphs, of which there is at least one.
fn prose(analysis: &Analysis) -> Vec<String> {
    let mut paragraphs = vec![analysis.description.clone()];
    paragraphs.extend(analysis.details.iter().cloned());
    if let Some(needs) = &analysis.needs {
        paragraphs.push(format!("It needs {needs}"));
    }
    if let Some(reason) = &analysis.not_portable {
        paragraphs.push(format!("Not portable: {reason}"));
    }
    paragraphs
}

/// A section of Markdown for one analysis.
fn markdown(analysis: &Analysis) -> String {
    let mut paragraphs = vec![format!("## {}", analysis.name)];
    paragraphs.extend(prose(analysis));
    if !analysis.parameters.is_empty() {
        let mut table = "| Parameter | Type | Default | Meaning |\n|---|---|---|---|".to_owned();
        table.extend(analysis.parameters.iter().map(parameter_row));
        paragraphs.push(table);
    }
    if !analysis.columns.is_empty() {
        let mut table = "| Column | Meaning |\n|---|---|".to_owned();
        for columns in &analysis.columns {
            table += &format!(
                "\n| `{}` | {} |",
                columns.names.join("`, `"),
                columns.meaning
            );
        }
        paragraphs.push(table);
    }
    paragraphs.join("\n\n") + "\n"
}

fn parameter_row(parameter: &Parameter) -> String {
    let default = match &parameter.default {
        Some(default) => format!("`{default}`"),
        None => "required".to_owned(),
    };
    format!(
        "\n| `{}` | {} | {default} | {} |",
        parameter.name,
        accepted(parameter),
        parameter.meaning
    )
}

/// Its type, or its choices if it has any.
fn accepted(parameter: &Parameter) -> String {
    match parameter.choices() {
        [] => parameter.type_name().to_owned(),
        choices => choices.join(" or "),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reference_page_is_current() {
        let analyses = steplake::analysis::all().unwrap();
        let mut page = include_str!("analyses_introduction.md").replace("\r\n", "\n");
        page += "\n| Analysis | Answers |\n|---|---|\n";
        for analysis in analyses {
            let name = &analysis.name;
            page += &format!("| [{name}](#{name}) | {} |\n", analysis.description);
        }
        for analysis in analyses {
            page += &format!("\n{}", super::markdown(analysis));
        }
        crate::testing::check_generated_page("docs/analyses.md", &page);
    }
}
