//! `steplake shell`.

mod commands;
mod complete;
mod editor;
mod split;

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;
use std::time::Instant;

use arrow::array::RecordBatch;

use self::split::{Input, Splitter};
use super::args::SessionArgs;
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::{Exit, terminal};
use crate::cli::render::Format;
use crate::display::units;
use crate::{Diagnostic, Error, Result, Session};
use steplake::{Answer, Control};

const EXAMPLES: &str = "\
Examples:
  steplake shell lake
  steplake shell --format csv logs < queries.sql

Statements end with `;`. Tab completes, Ctrl-C cancels a query, Ctrl-D leaves, and `.help` lists the commands.";

const ROWS_ON_A_TERMINAL: usize = 100;

/// Run SQL and analyses interactively
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// How to write results
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    format: Format,
    #[command(flatten)]
    session: SessionArgs,
}

struct Shell {
    session: Session,
    output: OutputArgs,
    /// Where the next result goes instead.
    saved_output: Option<OutputArgs>,
    /// For tables only. 0 shows every row.
    max_rows: usize,
    shows_time: bool,
    reported: Vec<Diagnostic>,
    has_failed: bool,
    is_over: bool,
    control: std::sync::Arc<std::sync::Mutex<Control>>,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if args.sources.iter().any(|source| source.as_os_str() == "-") {
        return Err(Error::Usage(
            "the shell reads its statements from standard input, so `-` cannot be a source".into(),
        ));
    }
    let session = args.session.open(&args.sources)?;
    let control = steplake::Control::new();
    let bar = crate::cli::progress::ProgressBar::watch(&control);
    let runs = session
        .sql("SELECT DISTINCT run FROM sources", &control)?
        .into_result_set()?;
    drop(bar);
    let mut shell = Shell {
        session,
        output: OutputArgs {
            format: Some(args.format),
            output: None,
        },
        saved_output: None,
        max_rows: if std::io::stdout().is_terminal() {
            ROWS_ON_A_TERMINAL
        } else {
            0
        },
        shows_time: true,
        reported: Vec::new(),
        has_failed: false,
        is_over: false,
        control: Default::default(),
    };
    shell.report_new_problems();
    if std::io::stdin().is_terminal() {
        let runs = units::count(runs.iter().count() as u64, "run");
        terminal::note(&format!(
            "{runs}. End statements with `;`. `.help` lists the commands, and Ctrl-D leaves."
        ));
        editor::converse(&mut shell)?;
    } else {
        shell.run_script(std::io::stdin().lock())?;
        if shell.has_failed {
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::after(&shell.session.outcome()))
}

impl Shell {
    /// Runs each statement as soon as it is whole. The last needs no `;`.
    fn run_script(&mut self, script: impl BufRead) -> Result<()> {
        let (mut splitter, mut lines) = (Splitter::default(), script.split(b'\n'));
        while !self.is_over
            && let Some(line) = lines.next()
        {
            let line = line.map_err(Error::io("read", "standard input"))?;
            let inputs =
                splitter.feed(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}'));
            inputs.iter().try_for_each(|input| self.handle(input))?;
        }
        splitter
            .finish()
            .map_or(Ok(()), |input| self.handle(&input))
    }

    /// Reports a failure and carries on, unless there is no longer anywhere to write to.
    fn handle(&mut self, input: &Input) -> Result<()> {
        let control = self.control.lock().unwrap().clone();
        let is_cancelled = control.is_cancelled();
        let result = match input {
            _ if self.is_over || is_cancelled => Ok(()),
            Input::Command(line) => commands::run(self, line),
            Input::Sql(sql) => self
                .show(|session, control| session.sql(sql, control))
                .map(drop),
        };
        match result {
            Err(Error::Io { ref path, .. }) if path == "standard output" => return result,
            Ok(()) | Err(Error::Cancelled) => {}
            Err(error) => {
                terminal::print_error(&error);
                self.has_failed = true;
            }
        }
        Ok(())
    }

    /// Runs a query, writes its rows and says how long it took. Returns the number of rows.
    fn show(&mut self, start: impl FnOnce(&Session, &Control) -> Result<Answer>) -> Result<u64> {
        let control = self.control.lock().unwrap().clone();
        let (started, bar) = (Instant::now(), ProgressBar::watch(&control));
        let mut batches = start(&self.session, &control)?;
        let schema = batches.schema();
        drop(bar);
        self.report_new_problems();
        if schema.fields().is_empty() {
            return batches.map(|batch| batch.map(|_| 0)).sum();
        }
        let saved_output = self.saved_output.take();
        let is_limited =
            self.max_rows > 0 && saved_output.is_none() && self.output.format()? == Format::Table;
        let (mut room, mut is_cut) = (
            if is_limited {
                self.max_rows
            } else {
                usize::MAX
            },
            false,
        );
        let limited = std::iter::from_fn(|| {
            let batch = if is_cut { None } else { batches.next() }?;
            Some(batch.map(|batch: RecordBatch| {
                let length = batch.num_rows().min(room);
                (room, is_cut) = (room - length, length < batch.num_rows());
                batch.slice(0, length)
            }))
        });
        let rows = saved_output
            .as_ref()
            .unwrap_or(&self.output)
            .write(&schema, limited)?;
        let (count, time) = (
            units::count(rows, "row"),
            units::duration(started.elapsed().as_nanos() as f64),
        );
        if is_cut {
            terminal::note(&format!(
                "The first {count} in {time}. `.rows 0` shows them all."
            ));
        } else if self.shows_time {
            terminal::note(&format!("{count} in {time}"));
        }
        Ok(rows)
    }

    /// Raw files are read again for new columns, which would repeat every warning.
    fn report_new_problems(&mut self) {
        let mut problems = self.session.outcome().diagnostics;
        problems.retain(|problem| !self.reported.contains(problem));
        terminal::print_diagnostics(&problems);
        self.reported.extend(problems);
    }
}
