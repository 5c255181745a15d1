//! Descriptions of the tables and of the analyses.

use pyo3::prelude::*;
use steplake::analysis;

use crate::errors::exception;

#[derive(IntoPyObject)]
pub(crate) struct Table {
    name: &'static str,
    description: &'static str,
    columns: Vec<Column>,
}

#[derive(IntoPyObject)]
struct Column {
    name: &'static str,
    sql_type: &'static str,
    unit: Option<&'static str>,
    description: &'static str,
}

#[pyfunction]
pub(crate) fn tables() -> Vec<Table> {
    let all = steplake::views().iter().chain(steplake::tables());
    all.map(|table| Table {
        name: table.name(),
        description: table.description(),
        columns: (table.columns().iter())
            .map(|column| Column {
                name: column.name(),
                sql_type: column.sql_type(),
                unit: column.unit(),
                description: column.description(),
            })
            .collect(),
    })
    .collect()
}

#[derive(IntoPyObject)]
pub(crate) struct Analysis {
    name: &'static str,
    description: &'static str,
    needs: Option<&'static str>,
    parameters: Vec<Parameter>,
}

#[derive(IntoPyObject)]
struct Parameter {
    name: &'static str,
    type_name: &'static str,
    choices: &'static [String],
    default: Option<&'static str>,
    description: &'static str,
}

#[pyfunction]
pub(crate) fn analyses() -> PyResult<Vec<Analysis>> {
    let all = analysis::all().map_err(exception)?.iter();
    let described = all.map(|analysis| Analysis {
        name: &analysis.name,
        description: &analysis.description,
        needs: analysis.needs.as_deref(),
        parameters: (analysis.parameters.iter())
            .map(|parameter| Parameter {
                name: &parameter.name,
                type_name: parameter.type_name(),
                choices: parameter.choices(),
                default: parameter.default.as_deref(),
                description: &parameter.meaning,
            })
            .collect(),
    });
    Ok(described.collect())
}
