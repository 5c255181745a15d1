//! `steplake shell`: statements and dot commands, typed on a terminal or piped in.
//!
//! Lines come from `editor` or from standard input, `split` makes statements and commands of them,
//! and [`Shell::handle`] runs each in one session.

mod commands;
mod complete;
mod editor;
mod interrupt;
mod split;

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;
use std::time::Instant;

use arrow::array::RecordBatch;
use steplake::{Answer, Control, Diagnostic, Error, Result, Session};

use self::interrupt::Interrupts;
use self::split::{Input, Splitter};
use crate::cli::args::SessionArgs;
use crate::cli::choice::ChoiceArgs;
use crate::cli::follow_up::Reading;
use crate::cli::output::{OutputArgs, STANDARD_OUTPUT};
use crate::cli::progress::ProgressBar;
use crate::cli::render::{Format, Origin};
use crate::cli::{Exit, terminal};
use crate::display::units;

const EXAMPLES: &str = "\
Examples:
  steplake shell lake
  steplake shell --format csv logs < queries.sql

Statements end with `;`. Tab completes, Ctrl-C cancels a query, Ctrl-D leaves, and `.help` lists \
the commands.";

const ROWS_ON_A_TERMINAL: usize = 100;
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// How to write results
    #[arg(long, value_name = "FORMAT", default_value = "table")]
    format: Format,
    /// Do not fit tables to the terminal: show every column, whole names and exact values
    #[arg(long)]
    wide: bool,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    if args.sources.iter().any(|source| source.as_os_str() == "-") {
        return Err(Error::Usage(
            "the shell reads its statements from standard input, so `-` cannot be a source".into(),
        ));
    }
    let session = args.session.open(&args.sources, &args.choice)?;
    // This first query also finds out, before any prompt, whether the sources can be read at all.
    let run_count = count_runs(&session)?;
    let mut shell = Shell::new(session, args);
    shell.report_new_problems();
    if std::io::stdin().is_terminal() {
        terminal::note(&format!(
            "{}. End statements with `;`. `.help` lists the commands, and Ctrl-D leaves.",
            units::count(run_count, "run")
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

fn count_runs(session: &Session) -> Result<u64> {
    let control = Control::new();
    let _bar = ProgressBar::watch(&control);
    count_rows(session.sql("SELECT DISTINCT run FROM sources", &control)?)
}

fn count_rows(answer: Answer) -> Result<u64> {
    let mut count = 0;
    for batch in answer {
        count += batch?.num_rows() as u64;
    }
    Ok(count)
}

/// A session, and the settings that the dot commands change.
struct Shell {
    session: Session,
    reading: Reading,
    interrupts: Interrupts,
    output: OutputArgs,
    /// Where the next result goes instead of `output`, after `.save`.
    next_output: Option<OutputArgs>,
    /// The most rows to show in the table format. `None` shows every row.
    max_rows: Option<usize>,
    shows_time: bool,
    /// The problems that have been printed.
    reported: Vec<Diagnostic>,
    /// Whether any statement or command has failed, which a script's exit code tells.
    has_failed: bool,
    has_quit: bool,
}

impl Shell {
    fn new(session: Session, args: &Args) -> Shell {
        Shell {
            session,
            reading: Reading::new(&args.sources, &args.choice, &args.session),
            interrupts: Interrupts::default(),
            output: OutputArgs {
                format: Some(args.format),
                wide: args.wide,
                is_in_shell: true,
                ..OutputArgs::default()
            },
            next_output: None,
            max_rows: std::io::stdout()
                .is_terminal()
                .then_some(ROWS_ON_A_TERMINAL),
            shows_time: true,
            reported: Vec::new(),
            has_failed: false,
            has_quit: false,
        }
    }

    /// Runs each statement as soon as it is whole. The last needs no `;`.
    fn run_script(&mut self, script: impl BufRead) -> Result<()> {
        let mut splitter = Splitter::default();
        for line in script.split(b'\n') {
            let line = line.map_err(Error::io("read", "standard input"))?;
            let line = String::from_utf8_lossy(&line);
            for input in splitter.feed(line.trim_start_matches(BYTE_ORDER_MARK)) {
                self.handle(&input)?;
            }
            if self.has_quit {
                return Ok(());
            }
        }
        match splitter.finish() {
            Some(input) => self.handle(&input),
            None => Ok(()),
        }
    }

    /// Runs one input. It reports a failure and carries on, unless there is no longer anywhere to
    /// write to.
    fn handle(&mut self, input: &Input) -> Result<()> {
        let control = self.interrupts.next_control();
        if self.has_quit || control.is_cancelled() {
            return Ok(());
        }
        let Err(error) = self.execute(input, &control) else {
            return Ok(());
        };
        match &error {
            Error::Io { path, .. } if path == STANDARD_OUTPUT => return Err(error),
            // The editor says so before its next prompt.
            Error::Cancelled => {}
            _ => {
                terminal::print_error(&error);
                self.has_failed = true;
            }
        }
        Ok(())
    }

    fn execute(&mut self, input: &Input, control: &Control) -> Result<()> {
        match input {
            Input::Command(line) => commands::run(self, line, control),
            Input::Sql(sql) => {
                self.show(&Origin::Sql(sql.clone()), control, |session| {
                    session.sql(sql, control)
                })?;
                Ok(())
            }
        }
    }

    /// Starts a query that runs under `control`, writes its rows and says how long it took. Returns
    /// the number of rows.
    fn show(
        &mut self,
        origin: &Origin,
        control: &Control,
        start: impl FnOnce(&Session) -> Result<Answer>,
    ) -> Result<u64> {
        let started = Instant::now();
        let bar = ProgressBar::watch(control);
        let answer = start(&self.session)?;
        drop(bar);
        self.report_new_problems();

        // A statement such as `CREATE VIEW` has no result, and leaves `.save` for the next one.
        let schema = answer.schema();
        if schema.fields().is_empty() {
            count_rows(answer)?;
            return Ok(0);
        }

        let next_output = self.next_output.take();
        let is_limited = next_output.is_none() && self.output.format()? == Format::Table;
        let mut batches = FirstRows::new(answer, self.max_rows.filter(|_| is_limited));
        let output = next_output.as_ref().unwrap_or(&self.output);
        let row_count = output.write(origin, &schema, &mut batches)?;

        let rows = units::count(row_count, "row");
        let time = units::duration(started.elapsed().as_nanos() as f64);
        if batches.is_cut {
            terminal::note(&format!(
                "The first {rows} in {time}. `.rows 0` shows them all."
            ));
        } else if self.shows_time {
            terminal::note(&format!("{rows} in {time}"));
        }
        Ok(row_count)
    }

    /// Prints each problem only once, though raw files are read again whenever a query needs new
    /// columns.
    fn report_new_problems(&mut self) {
        let mut problems = self.session.outcome().diagnostics;
        problems.retain(|problem| !self.reported.contains(problem));
        terminal::print_diagnostics(&problems);
        self.reported.extend(problems);
    }
}

/// An answer's batches, up to a number of rows.
struct FirstRows {
    answer: Answer,
    rows_left: usize,
    /// Whether a row beyond the limit has been seen.
    is_cut: bool,
}

impl FirstRows {
    fn new(answer: Answer, max_rows: Option<usize>) -> FirstRows {
        FirstRows {
            answer,
            rows_left: max_rows.unwrap_or(usize::MAX),
            is_cut: false,
        }
    }

    fn keep_what_fits(&mut self, batch: &RecordBatch) -> RecordBatch {
        let length = batch.num_rows().min(self.rows_left);
        self.rows_left -= length;
        self.is_cut = length < batch.num_rows();
        batch.slice(0, length)
    }
}

impl Iterator for FirstRows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.is_cut {
            return None;
        }
        let batch = self.answer.next()?;
        Some(batch.map(|batch| self.keep_what_fits(&batch)))
    }
}
