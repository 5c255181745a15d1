//! Turns DataFusion's errors into the library's, with a way out where there is one.

use datafusion::common::{Column, DataFusionError, SchemaError, TableReference};
use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::parser::ParserError;

use crate::display::suggest;
use crate::error::Error;
use crate::storage::bucket;
use crate::tables::TABLES;
use crate::tables::ops::OPS;

/// Columns such as `run` are in every table, and a list of them all would not help.
const MAX_NAMED_TABLES: usize = 4;

const ADVICE_ON_FILES: &str = "If an export is running, try again. Otherwise run `steplake verify`, and `export --replace` the sources that it names";

/// The error for any failure of DataFusion.
pub(super) fn from_engine(error: DataFusionError) -> Error {
    if let Some(cause) = bucket::plain_cause(&error) {
        return Error::Query(format!("cannot read the dataset: {cause}"));
    }
    match error.find_root() {
        DataFusionError::SchemaError(cause, _) => match &**cause {
            SchemaError::FieldNotFound {
                field,
                valid_fields,
            } => unknown_column(field, valid_fields),
            _ => Error::Query(error.strip_backtrace()),
        },
        DataFusionError::ResourcesExhausted(operator) => Error::MemoryLimit {
            operator: operator.clone(),
        },
        DataFusionError::ParquetError(_) | DataFusionError::ObjectStore(_) => {
            Error::Query(format!("{}. {ADVICE_ON_FILES}", error.strip_backtrace()))
        }
        DataFusionError::SQL(cause, _) => invalid_sql(cause),
        DataFusionError::Plan(problem) => Error::Query(problem.clone()),
        _ => Error::Query(error.strip_backtrace()),
    }
}

/// [`from_engine`], for a failure to plan `statement`.
///
/// DataFusion has no type for a missing table. It gives a general planning error, so the catalog
/// is asked instead (DataFusion 56, `get_table_source` in
/// datafusion/src/execution/session_state.rs).
pub(super) fn from_planner(
    error: DataFusionError,
    statement: &Statement,
    state: &SessionState,
) -> Error {
    if matches!(error.find_root(), DataFusionError::Plan(_))
        && let Some(missing) = first_missing_table(statement, state)
    {
        let known = TABLES.iter().chain(crate::tables::views());
        return Error::UnknownTable {
            name: missing.table().to_owned(),
            known: known.map(|table| table.name.to_owned()).collect(),
        };
    }
    from_engine(error)
}

/// The error for a file of a snapshot that cannot be read.
pub(super) fn unreadable_file(
    file: &super::parquet_file::ParquetFile,
    failure: &super::parquet_file::ReadFailure,
) -> Error {
    use crate::storage::store::Address;

    let name = match &file.address {
        Address::Local(path) => path.display().to_string(),
        Address::Bucket(object) => object.to_string(),
    };
    Error::Query(format!("cannot read {name}: {failure}. {ADVICE_ON_FILES}"))
}

/// The error for a task of the engine that died, which only a bug can cause.
pub(super) fn engine_stopped() -> Error {
    Error::Query("the query engine stopped before the result ended".into())
}

/// The error as [`Session::query`](super::Session::query) gives it. Its callers match every failure
/// of a statement as [`Error::Query`].
pub(super) fn untyped(error: Error) -> Error {
    match error {
        Error::UnknownTable { .. }
        | Error::UnknownColumn { .. }
        | Error::ReadOnly
        | Error::MemoryLimit { .. } => Error::Query(error.to_string()),
        other => other,
    }
}

fn invalid_sql(cause: &ParserError) -> Error {
    let problem = match cause {
        ParserError::TokenizerError(problem) | ParserError::ParserError(problem) => problem,
        ParserError::RecursionLimitExceeded => {
            "recursion limit exceeded: brackets and subqueries nest 50 deep at most. Use WITH"
        }
    };
    Error::Query(format!("the SQL is not valid: {problem}"))
}

fn unknown_column(wrong: &Column, usable: &[Column]) -> Error {
    // If a usable column has this very name, then it is the table before the dot that is wrong.
    if let Some(meant) = usable.iter().find(|column| column.name == wrong.name) {
        return Error::UnknownColumn {
            name: wrong.flat_name(),
            closest: Some(meant.flat_name()),
            found_in: Vec::new(),
        };
    }
    let usable_names = usable.iter().map(|column| &column.name);
    Error::UnknownColumn {
        name: wrong.flat_name(),
        closest: suggest::closest(&wrong.name, usable_names).cloned(),
        found_in: tables_with_column(&wrong.name),
    }
}

fn tables_with_column(name: &str) -> Vec<String> {
    [&OPS]
        .into_iter()
        .chain(TABLES)
        .filter(|table| table.columns.iter().any(|column| column.name == name))
        .map(|table| table.name.to_owned())
        .take(MAX_NAMED_TABLES)
        .collect()
}

fn first_missing_table(statement: &Statement, state: &SessionState) -> Option<TableReference> {
    let reading = reading_part(statement)?;
    let references = state.resolve_table_references(&reading).ok()?;
    references
        .into_iter()
        .find(|reference| !exists(reference, state))
}

/// The part of a statement whose tables must exist. That leaves out a table that it would create.
pub(super) fn reading_part(statement: &Statement) -> Option<Statement> {
    let query = match statement {
        Statement::Explain(explain) => return reading_part(&explain.statement),
        Statement::CreateExternalTable(_) => return None,
        Statement::Statement(standard) => match &**standard {
            ast::Statement::CreateTable(create) => create.query.clone()?,
            ast::Statement::CreateView(create) => create.query.clone(),
            _ => return Some(statement.clone()),
        },
        _ => return Some(statement.clone()),
    };
    Some(Statement::Statement(Box::new(ast::Statement::Query(query))))
}

/// A statement's references include the functions that it reads from, such as `range(10)`.
fn exists(reference: &TableReference, state: &SessionState) -> bool {
    let name = reference.table();
    let schema = state.schema_for_ref(reference.clone());
    schema.is_ok_and(|schema| schema.table_exist(name))
        || state.table_functions().contains_key(name)
}
