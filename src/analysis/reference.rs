//! The headers as rows for `analyze --list`, and as the reference page.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};

use super::{Analysis, Parameter};
use crate::{Error, Result};

/// One row for each analysis.
pub(crate) fn list(analyses: &[Analysis]) -> Result<RecordBatch> {
    let texts = |text: fn(&Analysis) -> String| {
        Arc::new(StringArray::from_iter_values(analyses.iter().map(text))) as ArrayRef
    };
    let portable: BooleanArray = analyses
        .iter()
        .map(|analysis| Some(analysis.not_portable.is_none()))
        .collect();
    RecordBatch::try_from_iter([
        ("name", texts(|analysis| analysis.name.clone())),
        ("portable", Arc::new(portable)),
        (
            "parameters",
            texts(|it| {
                it.parameters
                    .iter()
                    .map(Parameter::with_default)
                    .collect::<Vec<_>>()
                    .join(" ")
            }),
        ),
        (
            "description",
            texts(|analysis| analysis.description.clone()),
        ),
    ])
    .map_err(Error::encoding)
}

/// A section of Markdown for one analysis.
pub(crate) fn markdown(analysis: &Analysis) -> String {
    let mut parts = vec![
        format!("## {}", analysis.name),
        analysis.description.clone(),
    ];
    parts.extend(analysis.details.iter().cloned());
    parts.extend(
        analysis
            .needs
            .iter()
            .map(|needs| format!("It needs {needs}")),
    );
    parts.extend(
        analysis
            .not_portable
            .iter()
            .map(|reason| format!("Not portable: {reason}")),
    );
    let mut add_table = |head: &str, rows: Vec<String>| {
        let rule = "|---".repeat(head.matches('|').count() + 1);
        parts.extend(
            (!rows.is_empty()).then(|| format!("| {head} |\n{rule}|\n{}", rows.join("\n"))),
        );
    };
    let parameter = |it: &Parameter| {
        let default = it
            .default
            .as_ref()
            .map_or_else(|| "required".to_owned(), |default| format!("`{default}`"));
        format!(
            "| `{}` | {} | {default} | {} |",
            it.name, it.type_name, it.meaning
        )
    };
    add_table(
        "Parameter | Type | Default | Meaning",
        analysis.parameters.iter().map(parameter).collect(),
    );
    let column = |(names, meaning): &(String, String)| {
        format!("| `{}` | {meaning} |", names.replace(", ", "`, `"))
    };
    add_table(
        "Column | Meaning",
        analysis.columns.iter().map(column).collect(),
    );
    parts.join("\n\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{ResultSet, Statement, all, start_in_turn};
    use crate::{Inputs, QueryOptions, ReadOptions, Session};

    const INTRODUCTION: &str = include_str!("introduction.md");

    fn run(statements: &[Statement]) -> Vec<ResultSet> {
        let inputs =
            Inputs::open(["samples/recorded/two_devices"], &ReadOptions::default()).unwrap();
        let session = Session::new(inputs, &QueryOptions::default()).unwrap();
        start_in_turn(&session, statements, &crate::control::Control::new())
            .unwrap()
            .map(|stream| stream.unwrap().into_result_set().unwrap())
            .collect()
    }

    #[test]
    fn the_reference_page_is_current() {
        let line = |it: &Analysis| format!("| [{0}](#{0}) | {1} |\n", it.name, it.description);
        let contents: String = all().unwrap().iter().map(line).collect();
        let sections: Vec<_> = all().unwrap().iter().map(markdown).collect();
        let introduction = INTRODUCTION.replace("\r\n", "\n");
        let page = format!(
            "{introduction}\n| Analysis | Answers |\n|---|---|\n{contents}\n{}",
            sections.join("\n")
        );
        crate::testing::check_generated_page("docs/analyses.md", &page);
    }

    #[test]
    fn headers_name_every_column_and_use_every_parameter() {
        let statements: Vec<_> = all()
            .unwrap()
            .iter()
            .map(|analysis| analysis.with_defaults().unwrap())
            .collect();
        for (analysis, rows) in all().unwrap().iter().zip(run(&statements)) {
            let mut documented: Vec<_> = analysis
                .columns
                .iter()
                .flat_map(|(names, _)| names.split(", "))
                .collect();
            let mut found: Vec<_> = rows
                .0
                .schema_ref()
                .fields()
                .iter()
                .map(|field| &field.name()[..])
                .collect();
            documented.sort_unstable();
            found.sort_unstable();
            assert_eq!(found, documented, "{}", analysis.name);
            for parameter in &analysis.parameters {
                assert!(
                    analysis.body.contains(&format!("${}", parameter.name)),
                    "{}: {parameter:?}",
                    analysis.name
                );
            }
        }
    }

    #[test]
    fn the_example_in_the_manual_runs() {
        let example = INTRODUCTION
            .split("```sql")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        let statement = Analysis::parse("example", example)
            .unwrap()
            .bind(&[("op_type", "Conv2D"), ("min_ns", "0")]);
        let rows = run(&[statement.unwrap()]).remove(0);
        let mut names: Vec<_> = rows.iter().filter_map(|row| row.text("name")).collect();
        names.sort_unstable();
        assert_eq!(names, ["conv0/Conv2D", "conv1/Conv2D"]);
    }
}
