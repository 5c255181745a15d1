//! The `steplake` command, for a program that ships it, as the Python package does.

// Only this module prints, and it uses nothing of the library but the public API. Each subcommand
// has a file with its `Args` and a `run`. `render` lays results out as text.

// The option structs are `#[non_exhaustive]`, so a client can only fill them field by field.
#![allow(clippy::field_reassign_with_default)]

mod advice;
mod analyze;
mod args;
mod choice;
mod diff;
mod export;
mod follow_up;
mod interrupt;
mod list;
mod output;
mod progress;
mod query;
#[cfg(test)]
mod reference;
mod remove;
pub(crate) mod render;
mod report;
mod runs;
mod schema;
mod shell;
mod summary;
mod terminal;
mod timeline;
mod verify;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use steplake::{Error, Outcome, Result};

const AFTER_HELP: &str = "\
Start with `summary`. Each of its findings comes with a command that shows the evidence.

A SOURCE is a profile file, a folder of them, a glob, an exported dataset, an s3:// or gs:// URL, or - for standard input.

Examples:
  steplake summary logs/train
  steplake diff logs/yesterday logs/today
  steplake report -o report.html logs
  steplake export --parquet lake logs
  steplake query \"SELECT run, sum(self_ns) AS ns FROM ops GROUP BY run\" lake

Exit codes:
  0  done
  1  failed, or nothing could be read
  2  wrong usage
  3  done, but some input was damaged or unreadable
  4  `diff --check` found a regression
  5  `diff --fail-inconclusive` had too little data to decide";

/// Reads PyTorch, JAX and TensorFlow profiles, and names the cause of a slow or out-of-memory job.
/// It can also store profiles as Parquet, and run SQL over them.
#[derive(Parser)]
#[command(verbatim_doc_comment, name = "steplake", version, after_help = AFTER_HELP, arg_required_else_help = true, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the chosen command's flags are built, since a quick command would spend
// much of its time on the others'.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Say what slows a job or fills its memory, with its step time, top ops and peak memory
    Summary(summary::Args),
    /// Answer one question in depth, with a built-in analysis or one of your own
    Analyze(analyze::Args),
    /// Compare two runs, and say which changes in time and memory are more than noise
    Diff(diff::Args),
    /// Write one page of findings, charts and tables that opens offline
    Report(report::Args),
    /// Create or update a dataset from profiles, or write a timeline
    Export(export::Args),
    /// Run SQL over profiles or datasets
    Query(query::Args),
    /// Run SQL and analyses interactively
    Shell(shell::Args),
    /// Describe the tables that SQL can read, with each column's unit and meaning
    Schema(schema::Args),
    /// List the profile files that an export would read, with their runs
    List(list::Args),
    /// List the runs, with their labels, time, hardware, step time and peak memory
    Runs(runs::Args),
    /// Remove from a dataset the sources that match every condition given
    Remove(remove::Args),
    /// Check every stored byte of a dataset, and exit with 3 on damage
    Verify(verify::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  steplake completions bash > ~/.local/share/bash-completion/completions/steplake"
    )]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Damaged = 3,
    Regression = 4,
    Inconclusive = 5,
    /// As a shell reports a command that Ctrl-C ended.
    Interrupted = 130,
}

impl Exit {
    fn after(outcome: &Outcome) -> Exit {
        if outcome.is_damaged() {
            Exit::Damaged
        } else {
            Exit::Done
        }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os().collect()))
}

/// Runs a command line, of which the first word is the program's name, and returns the exit code.
///
/// It takes over the process: it prints, handles signals, and exits after `--help` or wrong usage.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    if !matches!(command, Command::Shell(_)) {
        interrupt::cancel_on_signals();
    }
    let exit = match run_command(command) {
        _ if interrupt::control().is_cancelled() => Exit::Interrupted,
        Ok(exit) => exit,
        // The reader has what it wanted, as with `| head`.
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => Exit::Done,
        Err(error) => {
            terminal::print_error(&error);
            if advice::is_wrong_usage(&error) {
                Exit::Usage
            } else {
                Exit::Failed
            }
        }
    };
    exit as u8
}

fn run_command(command: Command) -> Result<Exit> {
    match command {
        Command::Summary(args) => summary::run(&args),
        Command::Analyze(args) => analyze::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Shell(args) => shell::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Query(args) => query::run(args),
        Command::Schema(args) => schema::run(&args),
        Command::List(args) => list::run(&args),
        Command::Runs(args) => runs::run(&args),
        Command::Remove(args) => remove::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "steplake", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))?;
            Ok(Exit::Done)
        }
    }
}
