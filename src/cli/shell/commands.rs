//! The shell's commands, which begin with a dot.

use clap::ValueEnum;

use super::Shell;
use crate::analysis::{self, Analysis, Statement, reference};
use crate::cli::args::parse_key_value;
use crate::cli::output::OutputArgs;
use crate::cli::render::Format;
use crate::cli::render::reference::tables_and_views;
use crate::cli::{analyze, schema, terminal};
use crate::display::suggest::advise;
use crate::{Error, Result};

/// Each command's name, arguments and meaning.
pub(super) const COMMANDS: [(&str, &str, &str); 11] = [
    ("analyses", "[NAME]", "List the analyses, or describe one"),
    (
        "analyze",
        "NAME [KEY=VALUE]...",
        "Run an analysis, or a .sql file in the same form",
    ),
    ("sql", "NAME [KEY=VALUE]...", "Print an analysis's SQL"),
    ("tables", "", "List the tables"),
    ("schema", "TABLE", "Describe a table's columns"),
    (
        "format",
        "FORMAT",
        "Write results as table, csv, json, ndjson or markdown",
    ),
    (
        "save",
        "FILE",
        "Write the next result to a file, in the format of its extension",
    ),
    (
        "rows",
        "N",
        "Show at most this many rows of a table; 0 for all",
    ),
    ("timer", "on|off", "Say how long each query took"),
    ("help", "", "List the commands"),
    ("quit", "", "Leave, as Ctrl-D does"),
];

pub(super) fn run(shell: &mut Shell, line: &str) -> Result<()> {
    let words = split_words(line);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let load = |name: &str| analyze::load(name.as_ref());
    match words[..] {
        ["analyses"] => shell
            .output
            .write_batch(reference::list(analysis::all()?)?)?,
        ["analyses", name] => terminal::print(&reference::markdown(&load(name)?))?,
        ["analyze", name, ref values @ ..] => {
            let analysis = load(name)?;
            let statement = bind(&analysis, values)?;
            if shell.show(|session, control| statement.run(session, control))? == 0 {
                terminal::note(&format!("note: {}", analysis.absence()));
            }
        }
        ["sql", name, ref values @ ..] => {
            terminal::print(&format!("{};\n", bind(&load(name)?, values)?.sql))?
        }
        ["tables"] | ["schema"] => {
            print_pairs(tables_and_views().map(|it| (it.name.to_owned(), it.description())))?
        }
        ["schema", name] => terminal::print(&schema::describe(schema::find(name)?)?)?,
        ["format", name] => {
            let unknown = |_| {
                Error::Usage(format!(
                    "there is no format `{name}`. Choose table, csv, json, ndjson or markdown"
                ))
            };
            shell.output.format = Some(Format::from_str(name, true).map_err(unknown)?);
        }
        ["save", file] => {
            let saved_output = OutputArgs {
                format: None,
                output: Some(file.into()),
            };
            saved_output.check(shell.session.inputs().local_files())?;
            shell.saved_output = Some(saved_output);
        }
        ["rows", count] if let Ok(count) = count.parse() => shell.max_rows = count,
        ["timer", state @ ("on" | "off")] => shell.shows_time = state == "on",
        ["help", ..] => print_pairs(
            COMMANDS
                .iter()
                .map(|(name, takes, does)| (format!(".{name} {takes}"), does)),
        )?,
        ["quit" | "exit" | "q"] => shell.is_over = true,
        _ => return Err(misuse(words.first().copied().unwrap_or_default())),
    }
    Ok(())
}

fn bind(analysis: &Analysis, values: &[&str]) -> Result<Statement> {
    let parse = |text: &&str| {
        parse_key_value(text).map_err(|problem| Error::Usage(format!("`{text}`: {problem}")))
    };
    analysis.bind(&values.iter().map(parse).collect::<Result<Vec<_>>>()?)
}

fn print_pairs(pairs: impl Iterator<Item = (String, impl std::fmt::Display)>) -> Result<()> {
    let pairs: Vec<_> = pairs.collect();
    let width = pairs.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    terminal::print(
        &pairs
            .iter()
            .map(|(name, meaning)| format!("{name:width$}  {meaning}\n"))
            .collect::<String>(),
    )
}

fn misuse(name: &str) -> Error {
    Error::Usage(
        match COMMANDS.iter().find(|(command, ..)| *command == name) {
            Some((_, takes, _)) => format!("expected `{}`", format!(".{name} {takes}").trim_end()),
            None => {
                let commands = COMMANDS.map(|(command, ..)| format!(".{command}"));
                format!(
                    "there is no command `.{name}`. {}",
                    advise(&format!(".{name}"), commands, "`.help` lists them")
                )
            }
        },
    )
}

/// Quotes of either kind keep spaces in a word.
fn split_words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    for character in line.chars() {
        match (character, quote) {
            _ if Some(character) == quote => quote = None,
            ('\'' | '"', None) => quote = Some(character),
            (_, None) if character.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
