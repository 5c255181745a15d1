//! Findings as text, each with its advice and a command that shows the evidence.

use steplake::summary::{Finding, RunSummary};

use super::fit::{Screen, command, wrap};
use crate::cli::follow_up::FollowUp;
use crate::display::escape;

/// A command stands this much further in than the words about it.
const COMMAND_INDENT: &str = "  ";

pub(super) const NO_FINDING: &str = "nothing stands out";

/// What `analyze findings` shows on a terminal.
pub(crate) fn page(runs: &[RunSummary], follow_up: &FollowUp<'_>, screen: Screen) -> String {
    let mut parts = Vec::new();
    for run in runs {
        let title = escape::terminal(run.title());
        parts.push(match run.findings() {
            [] => wrap::beside("", &format!("{title}: {NO_FINDING}"), screen.width),
            _ => wrap::beside("", &title, screen.width) + &numbered(run, follow_up, screen.width),
        });
    }
    if runs.iter().any(|run| !run.findings().is_empty()) {
        let switch = screen.wide_switch;
        let footer = format!("Hidden: code, subject, share_percent. `{switch}` shows it all.");
        parts.push(wrap::beside("", &footer, screen.width));
    }
    parts.join("\n")
}

/// All the findings of a run, the weightiest first.
pub(super) fn numbered(run: &RunSummary, follow_up: &FollowUp<'_>, width: usize) -> String {
    let mut text = String::new();
    for (index, finding) in run.findings().iter().enumerate() {
        let number = format!("{}. ", index + 1);
        let indent = " ".repeat(number.len());
        text += &wrap::beside(&number, &sentence(finding.message()), width);
        text += &wrap::beside(&indent, &sentence(finding.advice()), width);
        text += &evidence(run, finding, follow_up, &indent, width);
    }
    text
}

/// The weightiest finding of each run that has one, and the codes of its others.
pub(super) fn first_of_each(runs: &[RunSummary], follow_up: &FollowUp<'_>, width: usize) -> String {
    let mut text = String::new();
    for run in runs {
        if let Some((finding, others)) = run.findings().split_first() {
            let mut line = sentence(&format!("{}: {}", run.title(), finding.message()));
            if !others.is_empty() {
                let codes: Vec<_> = others.iter().map(Finding::code).collect();
                line += &format!(" Also found: {}.", codes.join(", "));
            }
            text += &wrap::beside("- ", &line, width);
            text += &evidence(run, finding, follow_up, "  ", width);
        }
    }
    text
}

fn sentence(text: &str) -> String {
    let stop = if text.ends_with('.') { "" } else { "." };
    format!("{}{stop}", escape::terminal(text))
}

fn evidence(
    run: &RunSummary,
    finding: &Finding,
    follow_up: &FollowUp<'_>,
    indent: &str,
    width: usize,
) -> String {
    let analysis = finding.analysis();
    match follow_up.command(finding, run) {
        Some(words) => command::pasteable(&words, &format!("{indent}{COMMAND_INDENT}"), width),
        None => {
            let advice =
                format!("Save the input to a file, and run `steplake analyze {analysis}` on that.");
            wrap::beside(indent, &advice, width)
        }
    }
}
