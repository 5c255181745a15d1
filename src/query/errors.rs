//! DataFusion's errors, reworded with a way out.

use datafusion::common::{DataFusionError, SchemaError};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;

use crate::Error;
use crate::display::suggest::{advise, closest};
use crate::tables::{TABLES, ops::OPS};

pub(super) fn explain(error: DataFusionError) -> Error {
    if let Some(plain) = crate::storage::bucket::plain_cause(&error) {
        return Error::Query(format!("cannot read the dataset: {plain}"));
    }
    Error::Query(match error.find_root() {
        DataFusionError::SchemaError(cause, _)
            if let SchemaError::FieldNotFound {
                field,
                valid_fields,
            } = &**cause =>
        {
            let is_in_scope = valid_fields.iter().any(|valid| valid.name == field.name);
            let has_it = |table: &&&crate::Table| {
                table.columns.iter().any(|column| column.name == field.name)
            };
            let holders: Vec<_> = [OPS]
                .iter()
                .chain(TABLES)
                .filter(has_it)
                .map(|table| table.name)
                .take(4)
                .collect();
            let elsewhere = (!holders.is_empty() && !is_in_scope)
                .then(|| format!(" It is a column of {}.", holders.join(", ")));
            let meant = closest(
                &field.name,
                valid_fields.iter().map(|valid| &valid.name[..]),
            );
            let meant = valid_fields
                .iter()
                .find(|valid| Some(&valid.name[..]) == meant);
            let meant = meant.map(|it| {
                format!(
                    " Did you mean `{}`?",
                    if is_in_scope {
                        it.flat_name()
                    } else {
                        it.name.clone()
                    }
                )
            });
            let (meant, elsewhere) = (meant.unwrap_or_default(), elsewhere.unwrap_or_default());
            format!(
                "there is no column `{}` here.{meant}{elsewhere} `steplake schema TABLE` lists the columns",
                field.flat_name()
            )
        }
        DataFusionError::ResourcesExhausted(cause) => {
            format!(
                "this part of the query cannot spill to disk, and needs more memory ({cause}). Raise --memory-limit"
            )
        }
        DataFusionError::ParquetError(_) | DataFusionError::ObjectStore(_) => {
            format!(
                "{}. If an export is running, try again; otherwise export the source again",
                error.strip_backtrace()
            )
        }
        DataFusionError::SQL(cause, _) => {
            format!(
                "the SQL is not valid: {}",
                cause.to_string().trim_start_matches("sql parser error: ")
            )
        }
        DataFusionError::Plan(cause) => cause.clone(),
        _ => error.strip_backtrace(),
    })
}

pub(super) fn explain_planning(
    error: DataFusionError,
    context: &SessionContext,
    statement: &Statement,
) -> Error {
    let references = context
        .state()
        .resolve_table_references(statement)
        .unwrap_or_default();
    let is_blamed = |name: &&str| {
        error
            .find_root()
            .to_string()
            .contains(&format!("{name}' not found"))
    };
    let Some(missing) = references
        .iter()
        .map(|reference| reference.table())
        .find(is_blamed)
    else {
        return explain(error);
    };
    let names = TABLES.iter().chain([&OPS]).map(|table| table.name);
    let advice = advise(missing, names, "`steplake schema` lists the tables");
    Error::Query(format!("there is no table `{missing}`. {advice}"))
}
