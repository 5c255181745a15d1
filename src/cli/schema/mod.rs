//! `steplake schema`.

mod ddl;

use std::fmt::Write;
use std::path::PathBuf;

use super::Exit;
use super::args::OutputArgs;
use crate::query::closest;
use crate::render::{self, Format, Target, reference};
use crate::{Error, Result, Table};

const EXAMPLES: &str = "\
Examples:
  steplake schema
  steplake schema ops
  steplake schema --ddl duckdb lake > attach.sql";

/// Describe the tables: columns, units and meanings
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Describe only this table; with --ddl, the dataset
    #[arg(value_name = "TABLE|DIR")]
    subject: Option<PathBuf>,
    /// Print the statements that attach the dataset DIR in another engine
    #[arg(long, value_name = "ENGINE", requires = "subject", conflicts_with = "format")]
    ddl: Option<ddl::Engine>,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if let (Some(engine), Some(dataset)) = (args.ddl, &args.subject) {
        return ddl::run(engine, dataset, &args.output);
    }
    let tables = match &args.subject {
        Some(name) => vec![find(&name.to_string_lossy())?],
        None => reference::tables_and_views().collect(),
    };
    match args.output.format()? {
        Format::Table => args
            .output
            .write_text(&tables.iter().map(|table| describe(table)).collect::<Result<Vec<_>>>()?.join("\n"))?,
        Format::Markdown => {
            args.output.write_text(&tables.iter().map(|it| reference::markdown(it)).collect::<Vec<_>>().join("\n"))?
        }
        _ => {
            let batch = reference::columns(&tables)?;
            args.output.write(&batch.schema(), std::iter::once(Ok(batch)))?;
        }
    }
    Ok(Exit::Done)
}

fn find(name: &str) -> Result<&'static Table> {
    reference::tables_and_views().find(|table| table.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names = reference::tables_and_views().map(|table| table.name);
        let mut message = format!("there is no table `{name}`.");
        let _ = match closest(name, names.clone()) {
            Some(meant) => write!(message, " Did you mean `{meant}`?"),
            None => write!(message, " Choose from {}", names.collect::<Vec<_>>().join(", ")),
        };
        Error::Query(message)
    })
}

pub(super) fn describe(table: &'static Table) -> Result<String> {
    let batch = reference::columns(&[table])?.project(&[1, 2, 3, 4]).map_err(Error::encoding)?;
    let mut text = format!("{}: {}\n\n", table.name, table.description()).into_bytes();
    let target = Target { out: &mut text, name: "the schema", terminal_width: None };
    render::write(&batch.schema(), &mut std::iter::once(Ok(batch)), Format::Table, target)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
