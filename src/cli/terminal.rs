//! Text for the terminal: warnings, errors and the closing line.

use std::io::{IsTerminal, Write};
use std::time::Instant;

use crate::display::escape;
use crate::display::units;
use crate::{Diagnostic, Error, Outcome, Result, Severity};

/// Of each kind of problem. The `diagnostics` table has the rest.
const MAX_PRINTED: usize = 10;

pub(super) fn width() -> usize {
    console::Term::stdout()
        .size_checked()
        .map_or(120, |(_, columns)| columns.into())
}

pub(super) fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())
        .and_then(|()| out.flush())
        .map_err(Error::io("write", "standard output"))
}

/// Prints one line to standard error. If that is closed, there is no one to tell.
pub(super) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", escape::terminal(text));
}

pub(super) fn print_error(error: &Error) {
    match error {
        Error::NothingRead(outcome) if !outcome.diagnostics.is_empty() => {
            print_diagnostics(&outcome.diagnostics);
            note("error: nothing could be read");
        }
        // The planner's messages have several lines, and no text from a profile.
        Error::Query(message) => format!("error: {message}")
            .lines()
            .for_each(|line| note(&line.replace('\t', "  "))),
        _ => note(&format!("error: {}", super::advice::for_error(error))),
    }
}

pub(super) fn print_diagnostics(diagnostics: &[Diagnostic]) {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for diagnostic in diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.severity > Severity::Info)
    {
        let count = counts.entry(diagnostic.code).or_default();
        *count += 1;
        if *count <= MAX_PRINTED {
            note(&format!(
                "{}: {}",
                diagnostic.severity.name(),
                super::advice::for_diagnostic(diagnostic)
            ));
        }
    }
    for (code, count) in counts.into_iter().filter(|(_, count)| *count > MAX_PRINTED) {
        note(&format!(
            "... and {} more of kind `{code}`; see `SELECT * FROM diagnostics`",
            count - MAX_PRINTED
        ));
    }
}

/// The problems, and on a terminal a line of what was read.
pub(super) fn report_reading(outcome: &Outcome, started: Instant) {
    print_diagnostics(&outcome.diagnostics);
    if std::io::stderr().is_terminal() && outcome.bytes_read > 0 {
        note(&closing_line(outcome, None, started));
    }
}

/// The problems, and a line of what was read and what was `written`.
pub(super) fn report_writing(outcome: &Outcome, written: String, started: Instant) {
    print_diagnostics(&outcome.diagnostics);
    note(&closing_line(outcome, Some(written), started));
}

fn closing_line(outcome: &Outcome, written: Option<String>, started: Instant) -> String {
    let mut read = format!("Read {}", units::count(outcome.sources_read, "source"));
    if outcome.bytes_read > 0 {
        read += &format!(
            " ({}, {})",
            units::count(outcome.profiles, "profile"),
            units::bytes(outcome.bytes_read as f64)
        );
    }
    let counted = |count: u64, verb: &str, noun: &str| {
        (count > 0).then(|| format!("{verb} {}", units::count(count, noun)))
    };
    let parts = [
        Some(read),
        written,
        counted(outcome.sources_unchanged, "skipped", "unchanged source"),
        counted(outcome.files_repeated, "skipped", "repeated file"),
        counted(outcome.files_passed_over, "passed over", "other file"),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    format!(
        "{} in {}.",
        parts.join(", "),
        units::duration(started.elapsed().as_nanos() as f64)
    )
}
