//! Holds the built-in analyses, and the manual's example, to what their headers say.

use super::{Analysis, ResultSet, Statement, start_in_turn};
use crate::control::Control;
use crate::inputs::{Inputs, ReadOptions};
use crate::query::{QueryOptions, Session};

fn run(statements: &[Statement]) -> Vec<ResultSet> {
    let inputs = Inputs::open(["samples/recorded/two_devices"], &ReadOptions::default()).unwrap();
    let session = Session::new(inputs, &QueryOptions::default()).unwrap();
    start_in_turn(&session, statements, &Control::new())
        .unwrap()
        .map(|answer| answer.unwrap().into_result_set().unwrap())
        .collect()
}

#[test]
fn headers_name_every_column_and_use_every_parameter() {
    // `findings` is put together in a later layer, which tests it.
    let names = super::built_in_names().filter(|name| *name != "findings");
    let analyses: Vec<_> = names.map(|name| super::find(name).unwrap()).collect();
    let statements: Vec<_> = analyses
        .iter()
        .map(|analysis| analysis.with_defaults().unwrap())
        .collect();
    for (analysis, rows) in analyses.iter().zip(run(&statements)) {
        let columns = analysis.columns.iter();
        let mut documented: Vec<_> = columns.flat_map(|columns| &columns.names).collect();
        let fields = rows.0.schema_ref().fields();
        let mut found: Vec<_> = fields.iter().map(|field| field.name()).collect();
        documented.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, documented, "{}", analysis.name);

        super::header::check_parameters(analysis).unwrap();
        for parameter in &analysis.parameters {
            let is_used = analysis.body.contains(&format!("${}", parameter.name));
            assert!(is_used, "{}: {parameter:?}", analysis.name);
        }
    }
}

#[test]
fn a_listing_declares_the_columns_of_its_sql() {
    let columns = |schema: arrow::datatypes::SchemaRef| -> Vec<_> {
        let fields = schema.fields().iter();
        fields
            .map(|field| (field.name().clone(), field.data_type().clone()))
            .collect()
    };
    for listing in super::listing::LISTINGS {
        let statement = super::find(listing.result.name).unwrap().with_defaults();
        let planned = run(&[statement.unwrap()]).remove(0);
        assert_eq!(
            columns(listing.result.schema()),
            columns(planned.0.schema())
        );
    }
}

#[test]
fn the_example_in_the_manual_runs() {
    let manual = std::fs::read_to_string("docs/analyses.md").unwrap();
    let (_, from_example) = manual.split_once("```sql").unwrap();
    let (example, _) = from_example.split_once("```").unwrap();
    let statement = Analysis::parse("example", example)
        .unwrap()
        .bind(&[("op_type", "Conv2D"), ("min_ns", "0")]);
    let rows = run(&[statement.unwrap()]).remove(0);
    let mut names: Vec<_> = rows.iter().filter_map(|row| row.text("name")).collect();
    names.sort_unstable();
    assert_eq!(names, ["conv0/Conv2D", "conv1/Conv2D"]);
}
