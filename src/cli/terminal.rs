//! Text for the terminal: warnings, errors and the closing line.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::time::Instant;

use steplake::{Diagnostic, Error, Outcome, Result, Severity};

use super::advice;
use super::render::fit::{self, wrap};
use crate::display::{escape, units};

/// Of each kind of problem. The `diagnostics` table has the rest.
const MAX_PRINTED: usize = 10;
/// For a terminal that does not say how wide it is.
const USUAL_WIDTH: usize = 80;
/// Nothing could be read in less, so lines are left to run over.
const MIN_WIDTH: usize = 20;
/// Where a note goes on to another line.
const NOTE_INDENT: &str = "  ";

/// Of the terminal that is standard output.
pub(super) fn width() -> usize {
    width_of(&console::Term::stdout())
}

fn width_of(terminal: &console::Term) -> usize {
    match terminal.size_checked() {
        Some((_rows, columns)) => MIN_WIDTH.max(columns.into()),
        None => USUAL_WIDTH,
    }
}

pub(super) fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())
        .and_then(|()| out.flush())
        .map_err(Error::io("write", "standard output"))
}

/// Prints to standard error: one line in a log, and as many as it takes on a terminal.
pub(super) fn note(text: &str) {
    let text = escape::terminal(text);
    if !std::io::stderr().is_terminal() {
        return note_line(&text);
    }
    let width = width_of(&console::Term::stderr());
    if fit::width(&text) <= width {
        return note_line(&text);
    }
    let lines = wrap::lines(&text, width - NOTE_INDENT.len());
    note_line(&lines.join(&format!("\n{NOTE_INDENT}")));
}

/// If standard error is closed, there is no one to tell.
fn note_line(escaped: &str) {
    let _ = writeln!(std::io::stderr(), "{escaped}");
}

pub(super) fn print_error(error: &Error) {
    let message = format!("error: {}", advice::for_error(error));
    match error {
        Error::NothingRead(outcome) if !outcome.diagnostics.is_empty() => {
            print_diagnostics(&outcome.diagnostics);
            note("error: nothing could be read");
        }
        // The planner's messages have several lines, and no text from a profile.
        Error::Query(_) => {
            for line in message.lines() {
                note_line(&escape::terminal(&line.replace('\t', "  ")));
            }
        }
        _ => note(&message),
    }
}

pub(super) fn print_diagnostics(diagnostics: &[Diagnostic]) {
    let mut counts_by_code = BTreeMap::<&str, usize>::new();
    for diagnostic in diagnostics {
        if diagnostic.severity == Severity::Info {
            continue;
        }
        let count = counts_by_code.entry(diagnostic.code).or_default();
        *count += 1;
        if *count <= MAX_PRINTED {
            let severity = diagnostic.severity.name();
            let message = advice::for_diagnostic(diagnostic);
            note(&format!("{severity}: {message}"));
        }
    }
    for (code, count) in counts_by_code {
        if count > MAX_PRINTED {
            let more = count - MAX_PRINTED;
            note(&format!(
                "... and {more} more of kind `{code}`; see `SELECT * FROM diagnostics`"
            ));
        }
    }
}

/// Prints the problems, and on a terminal a line of what was read.
pub(super) fn report_reading(outcome: &Outcome, started: Instant) {
    print_diagnostics(&outcome.diagnostics);
    if std::io::stderr().is_terminal() && outcome.bytes_read > 0 {
        note(&closing_line(outcome, None, started));
    }
}

/// Prints the problems, and a line of what was read and what was `written`.
pub(super) fn report_writing(outcome: &Outcome, written: String, started: Instant) {
    print_diagnostics(&outcome.diagnostics);
    note(&closing_line(outcome, Some(written), started));
}

fn closing_line(outcome: &Outcome, written: Option<String>, started: Instant) -> String {
    let mut line = format!("Read {}", units::count(outcome.sources_read, "source"));
    if outcome.bytes_read > 0 {
        let profiles = units::count(outcome.profiles, "profile");
        let size = units::bytes(outcome.bytes_read as f64);
        line += &format!(" ({profiles}, {size})");
    }
    if let Some(written) = written {
        line += &format!(", {written}");
    }
    for (verb, count, noun) in [
        ("skipped", outcome.sources_unchanged, "unchanged source"),
        ("skipped", outcome.files_repeated, "repeated file"),
        ("passed over", outcome.files_passed_over, "other file"),
    ] {
        if count > 0 {
            line += &format!(", {verb} {}", units::count(count, noun));
        }
    }
    let elapsed = units::duration(started.elapsed().as_nanos() as f64);
    format!("{line} in {elapsed}.")
}
