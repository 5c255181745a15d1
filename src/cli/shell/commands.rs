//! The shell's commands, which begin with a dot.

use clap::Parser;

use super::Shell;
use crate::analysis::{self, Analysis, Statement, reference};
use crate::cli::args::{OutputArgs, parse_key_value};
use crate::cli::query::read_text;
use crate::cli::{schema, terminal};
use crate::query::closest;
use crate::render::reference::tables_and_views;
use crate::{Error, Result};

/// Each command's name, arguments and meaning.
pub(super) const COMMANDS: [(&str, &str, &str); 11] = [
    ("analyses", "[NAME]", "List the analyses, or describe one"),
    ("analyze", "NAME [KEY=VALUE]...", "Run an analysis, or a .sql file in the same form"),
    ("sql", "NAME [KEY=VALUE]...", "Print an analysis's SQL"),
    ("tables", "", "List the tables"),
    ("schema", "TABLE", "Describe a table's columns"),
    ("format", "FORMAT", "Write results as table, csv, json, ndjson or markdown"),
    ("save", "FILE", "Write the next result to a file, in the format of its extension"),
    ("rows", "N", "Show at most this many rows of a table; 0 for all"),
    ("timer", "on|off", "Say how long each query took"),
    ("help", "", "List the commands"),
    ("quit", "", "Leave, as Ctrl-D does"),
];

pub(super) fn run(shell: &mut Shell<'_>, line: &str) -> Result<()> {
    let words = split_words(line);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["analyses"] => {
            let batch = reference::list(analysis::all()?)?;
            shell.output.write(&batch.schema(), std::iter::once(Ok(batch)))?;
        }
        ["analyses", name] => terminal::print(&reference::markdown(&load(name)?))?,
        ["analyze", name, ref values @ ..] => {
            let analysis = load(name)?;
            let statement = bind(&analysis, values)?;
            if shell.show(|session| Ok(analysis::start(session, &[statement])?.remove(0)))? == 0 {
                terminal::note(&format!("note: {}", analysis.absence()));
            }
        }
        ["sql", name, ref values @ ..] => terminal::print(&format!("{};\n", bind(&load(name)?, values)?.sql))?,
        ["tables"] | ["schema"] => print_pairs(tables_and_views().map(|it| (it.name.to_owned(), it.description())))?,
        ["schema", name] => {
            let table = tables_and_views().find(|table| table.name.eq_ignore_ascii_case(name));
            let missing = || Error::Query(format!("there is no table `{name}`. `.tables` lists them"));
            terminal::print(&schema::describe(table.ok_or_else(missing)?)?)?;
        }
        ["format", format] => shell.output = output("format", format)?,
        ["save", file] => {
            let saved_output = output("output", file)?;
            saved_output.check(shell.sources)?;
            shell.saved_output = Some(saved_output);
        }
        ["rows", count] if let Ok(count) = count.parse() => shell.max_rows = count,
        ["timer", state @ ("on" | "off")] => shell.shows_time = state == "on",
        ["help", ..] => print_pairs(COMMANDS.iter().map(|(name, takes, does)| (format!(".{name} {takes}"), does)))?,
        ["quit" | "exit" | "q"] => shell.is_over = true,
        _ => return Err(misuse(words.first().copied().unwrap_or_default())),
    }
    Ok(())
}

/// The options of the other commands, as if one had been given `--option=value`.
pub(super) fn output(option: &str, value: &str) -> Result<OutputArgs> {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        output: OutputArgs,
    }
    let refusal = |_| {
        Error::Usage(format!(
            "`{value}` is not a valid {option}. The formats are table, csv, json, ndjson and markdown"
        ))
    };
    Options::try_parse_from(["", &format!("--{option}={value}")]).map(|options| options.output).map_err(refusal)
}

fn load(name: &str) -> Result<Analysis> {
    if name.ends_with(".sql") {
        Analysis::parse(name, &read_text(name.as_ref())?)
    } else {
        analysis::find(name).cloned()
    }
}

fn bind(analysis: &Analysis, values: &[&str]) -> Result<Statement> {
    let parse = |text: &&str| parse_key_value(text).map_err(|problem| Error::Usage(format!("`{text}`: {problem}")));
    analysis.bind(&values.iter().map(parse).collect::<Result<Vec<_>>>()?)
}

fn print_pairs(pairs: impl Iterator<Item = (String, impl std::fmt::Display)>) -> Result<()> {
    let pairs: Vec<_> = pairs.collect();
    let width = pairs.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    terminal::print(&pairs.iter().map(|(name, meaning)| format!("{name:width$}  {meaning}\n")).collect::<String>())
}

fn misuse(name: &str) -> Error {
    Error::Usage(match COMMANDS.iter().find(|(command, ..)| *command == name) {
        Some((_, takes, _)) => format!("expected `{}`", format!(".{name} {takes}").trim_end()),
        None => {
            let meant = closest(name, COMMANDS.map(|(command, ..)| command));
            let meant = meant.map(|meant| format!(" Did you mean `.{meant}`?")).unwrap_or_default();
            format!("there is no command `.{name}`.{meant} `.help` lists them")
        }
    })
}

/// Quotes of either kind keep spaces in a word.
fn split_words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars() {
        match (character, quote) {
            _ if Some(character) == quote => quote = None,
            ('\'' | '"', None) => quote = Some(character),
            (_, None) if character.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().into_iter().for_each(|word| word.push(character)),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
