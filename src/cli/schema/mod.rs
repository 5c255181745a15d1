//! `steplake schema`.

mod ddl;

use std::path::PathBuf;

use super::Exit;
use super::output::OutputArgs;
use crate::cli::render::{self, Format, Target, reference};
use crate::display::suggest::advise;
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
    #[arg(
        long,
        value_name = "ENGINE",
        requires = "subject",
        conflicts_with = "format"
    )]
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
        Format::Table => args.output.write_text(
            &tables
                .iter()
                .map(|table| describe(table))
                .collect::<Result<Vec<_>>>()?
                .join("\n"),
        )?,
        Format::Markdown => args.output.write_text(
            &tables
                .iter()
                .map(|it| reference::markdown(it))
                .collect::<Vec<_>>()
                .join("\n"),
        )?,
        _ => args.output.write_batch(reference::columns(&tables)?)?,
    }
    Ok(Exit::Done)
}

pub(super) fn find(name: &str) -> Result<&'static Table> {
    reference::tables_and_views()
        .find(|table| table.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let names: Vec<_> = reference::tables_and_views()
                .map(|table| table.name)
                .collect();
            let advice = advise(name, &names, &format!("Choose from {}", names.join(", ")));
            Error::Query(format!("there is no table `{name}`. {advice}"))
        })
}

pub(super) fn describe(table: &'static Table) -> Result<String> {
    let batch = reference::columns(&[table])?
        .project(&[1, 2, 3, 4])
        .map_err(Error::encoding)?;
    let mut text = format!("{}: {}\n\n", table.name, table.description()).into_bytes();
    let target = Target {
        out: &mut text,
        name: "the schema",
        terminal_width: None,
    };
    render::write(
        &batch.schema(),
        &mut std::iter::once(Ok(batch)),
        Format::Table,
        target,
    )?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
