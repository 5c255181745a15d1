//! `steplake schema`: what the tables hold, and how to attach them in another engine.

use std::path::{Path, PathBuf};

use steplake::{Error, Result, Table, ddl};

use crate::cli::output::OutputArgs;
use crate::cli::render::{Format, reference};
use crate::cli::{Exit, terminal};
use crate::display::suggest::advise;

const EXAMPLES: &str = "\
Examples:
  steplake schema
  steplake schema ops
  steplake schema --ddl duckdb lake > attach.sql";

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
    ddl: Option<EngineName>,
    #[command(flatten)]
    output: OutputArgs,
}

/// The values of `--ddl`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    Duckdb,
    Spark,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if let Some(engine) = args.ddl
        && let Some(dataset) = &args.subject
    {
        return print_ddl(engine, dataset, &args.output);
    }
    let tables = match &args.subject {
        Some(name) => vec![find(&name.to_string_lossy())?],
        None => reference::tables_and_views(),
    };
    let each = tables.iter().copied();
    let sections: Vec<_> = match args.output.format()? {
        Format::Table => each
            .map(|table| reference::text(table, args.output.screen()))
            .collect(),
        Format::Markdown => each.map(reference::markdown).collect(),
        _ => {
            args.output
                .write_batch("schema", reference::batch(&tables)?)?;
            return Ok(Exit::Done);
        }
    };
    args.output.write_text(&sections.join("\n"))?;
    Ok(Exit::Done)
}

/// The table or view of this name, in any case.
pub(super) fn find(name: &str) -> Result<&'static Table> {
    let tables = reference::tables_and_views();
    if let Some(table) = tables
        .iter()
        .find(|table| table.name().eq_ignore_ascii_case(name))
    {
        return Ok(table);
    }
    let names: Vec<_> = tables.iter().map(|table| table.name()).collect();
    let advice = advise(name, &names, &format!("Choose from {}", names.join(", ")));
    Err(Error::Query(format!(
        "there is no table `{name}`. {advice}"
    )))
}

fn print_ddl(engine: EngineName, dataset: &Path, output: &OutputArgs) -> Result<Exit> {
    let engine = match engine {
        EngineName::Duckdb => ddl::Engine::DuckDb,
        EngineName::Spark => ddl::Engine::Spark,
    };
    let script = ddl::script(dataset, engine).map_err(advise_conversion)?;
    output.write_text(&format!("{};\n", script.statements.join(";\n\n")))?;
    terminal::print_diagnostics(&script.outcome.diagnostics);
    for warning in &script.warnings {
        terminal::note(&format!("warning: {warning}"));
    }
    Ok(Exit::after(&script.outcome))
}

fn advise_conversion(mut error: Error) -> Error {
    if let Error::Dataset { problem, .. } = &mut error
        && problem == ddl::NEEDS_PARQUET
    {
        problem.push_str(". Convert it: steplake export --parquet NEW DIR");
    }
    error
}
