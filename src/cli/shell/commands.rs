//! The shell's commands, which begin with a dot.

use std::path::Path;

use clap::ValueEnum;
use steplake::analysis::{self, Analysis, Statement};
use steplake::{Control, Error, Result};

use super::Shell;
use crate::cli::args::parse_key_value;
use crate::cli::output::OutputArgs;
use crate::cli::render::fit::{Screen, wrap};
use crate::cli::render::{self, Format, Origin};
use crate::cli::{analyze, schema, terminal};
use crate::display::suggest::advise;

/// What `.help` and Tab know of a command.
pub(super) struct CommandHelp {
    /// Without the dot.
    pub name: &'static str,
    arguments: &'static str,
    meaning: &'static str,
}

pub(super) const COMMANDS: &[CommandHelp] = &[
    CommandHelp {
        name: "analyses",
        arguments: "[NAME]",
        meaning: "List the analyses, or describe one",
    },
    CommandHelp {
        name: "analyze",
        arguments: "NAME [KEY=VALUE]...",
        meaning: "Run an analysis, or a .sql file in the same form",
    },
    CommandHelp {
        name: "sql",
        arguments: "NAME [KEY=VALUE]...",
        meaning: "Print an analysis's SQL",
    },
    CommandHelp {
        name: "tables",
        arguments: "",
        meaning: "List the tables",
    },
    CommandHelp {
        name: "schema",
        arguments: "TABLE",
        meaning: "Describe a table's columns",
    },
    CommandHelp {
        name: "format",
        arguments: "FORMAT",
        meaning: "Write results as table, csv, json, ndjson or markdown",
    },
    CommandHelp {
        name: "save",
        arguments: "FILE",
        meaning: "Write the next result to a file, in the format of its extension",
    },
    CommandHelp {
        name: "rows",
        arguments: "N",
        meaning: "Show at most this many rows of a table; 0 for all",
    },
    CommandHelp {
        name: "wide",
        arguments: "on|off",
        meaning: "Show every column and exact values, or fit the terminal",
    },
    CommandHelp {
        name: "timer",
        arguments: "on|off",
        meaning: "Say how long each query took",
    },
    CommandHelp {
        name: "help",
        arguments: "",
        meaning: "List the commands",
    },
    CommandHelp {
        name: "quit",
        arguments: "",
        meaning: "Leave, as Ctrl-D does",
    },
];

impl CommandHelp {
    fn usage(&self) -> String {
        format!(".{} {}", self.name, self.arguments)
            .trim_end()
            .to_owned()
    }
}

/// Runs one command. `line` is what follows its dot.
pub(super) fn run(shell: &mut Shell, line: &str, control: &Control) -> Result<()> {
    let words = split_words(line);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let screen = shell.output.screen();
    match words[..] {
        ["analyses"] => shell
            .output
            .write_batch("analyses", render::analyses::list(analysis::all()?)?)?,
        ["analyses", name] => {
            terminal::print(&render::analyses::description(&load(name)?, screen))?
        }
        ["analyze", name, ref values @ ..] => run_analysis(shell, name, values, control)?,
        ["sql", name, ref values @ ..] => {
            let statement = bind(&load(name)?, values)?;
            terminal::print(&format!("{};\n", statement.sql()))?;
        }
        ["tables"] | ["schema"] => print_tables(screen)?,
        ["schema", name] => terminal::print(&render::reference::text(schema::find(name)?, screen))?,
        ["format", name] => shell.output.format = Some(parse_format(name)?),
        ["save", file] => save_next_result(shell, file)?,
        ["rows", count] if let Ok(0_usize) = count.parse() => shell.max_rows = None,
        ["rows", count] if let Ok(count) = count.parse() => shell.max_rows = Some(count),
        ["wide", "on"] => shell.output.wide = true,
        ["wide", "off"] => shell.output.wide = false,
        ["timer", "on"] => shell.shows_time = true,
        ["timer", "off"] => shell.shows_time = false,
        ["help", ..] => print_help(screen)?,
        ["quit" | "exit" | "q"] => shell.has_quit = true,
        _ => return Err(misuse(words.first().copied().unwrap_or_default())),
    }
    Ok(())
}

fn run_analysis(shell: &mut Shell, name: &str, values: &[&str], control: &Control) -> Result<()> {
    let analysis = load(name)?;
    let statement = bind(&analysis, values)?;
    let output = shell.next_output.as_ref().unwrap_or(&shell.output);
    if let Some(screen) = analyze::screen_for_findings(&analysis, output) {
        let page = analyze::findings_page(&shell.session, &shell.reading, screen, control)?;
        shell.report_new_problems();
        return shell.output.write_text(&page);
    }
    let origin = Origin::of_analysis(&analysis, &statement);
    let row_count = shell.show(&origin, control, |session| statement.run(session, control))?;
    if row_count == 0 {
        terminal::note(&format!("note: {}", analysis.absence()));
    }
    Ok(())
}

fn load(name: &str) -> Result<Analysis> {
    analyze::load(Path::new(name))
}

/// Each of `values` is `KEY=VALUE`.
fn bind(analysis: &Analysis, values: &[&str]) -> Result<Statement> {
    let mut pairs = Vec::new();
    for text in values {
        match parse_key_value(text) {
            Ok(pair) => pairs.push(pair),
            Err(problem) => return Err(Error::Usage(format!("`{text}`: {problem}"))),
        }
    }
    analysis.bind(&pairs)
}

fn parse_format(name: &str) -> Result<Format> {
    let ignores_case = true;
    Format::from_str(name, ignores_case).map_err(|_| {
        Error::Usage(format!(
            "there is no format `{name}`. Choose table, csv, json, ndjson or markdown"
        ))
    })
}

fn save_next_result(shell: &mut Shell, file: &str) -> Result<()> {
    let output = OutputArgs {
        output: Some(file.into()),
        raw_text: shell.output.raw_text,
        ..OutputArgs::default()
    };
    output.check(shell.session.inputs().local_files())?;
    shell.next_output = Some(output);
    Ok(())
}

fn print_tables(screen: Option<Screen>) -> Result<()> {
    let tables = render::reference::tables_and_views().into_iter();
    print_glossary(
        tables.map(|table| (table.name().to_owned(), table.description())),
        screen,
    )
}

fn print_help(screen: Option<Screen>) -> Result<()> {
    print_glossary(
        COMMANDS
            .iter()
            .map(|command| (command.usage(), command.meaning)),
        screen,
    )
}

fn print_glossary(
    terms_and_meanings: impl Iterator<Item = (String, &'static str)>,
    screen: Option<Screen>,
) -> Result<()> {
    let entries: Vec<_> = terms_and_meanings
        .map(|(term, meaning)| (term, meaning.to_owned()))
        .collect();
    terminal::print(&wrap::glossary(&entries, Screen::width_of(screen)))
}

/// The error for a command that does not exist, or that was given the wrong arguments.
fn misuse(name: &str) -> Error {
    if let Some(command) = COMMANDS.iter().find(|command| command.name == name) {
        return Error::Usage(format!("expected `{}`", command.usage()));
    }
    let known = COMMANDS.iter().map(|command| format!(".{}", command.name));
    let advice = advise(&format!(".{name}"), known, "`.help` lists them");
    Error::Usage(format!("there is no command `.{name}`. {advice}"))
}

/// Splits at white space. Quotes of either kind keep spaces in a word, and are dropped.
fn split_words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;
    for character in line.chars() {
        match open_quote {
            Some(quote) if character == quote => open_quote = None,
            None if matches!(character, '\'' | '"') => open_quote = Some(character),
            None if character.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
