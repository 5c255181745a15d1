//! Summarises a run, compares it with an earlier one, and writes a report on both.
//!
//! ```sh
//! cargo run --no-default-features --features report --example compare_runs -- \
//!     samples/recorded/logs/baseline samples/recorded/logs/wide report.html
//! ```

use std::error::Error;

use steplake::diff::{self, DiffOptions, MeasureOptions, Side};
use steplake::report::{self, ReportOptions};
use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session, summary};

fn open(sources: &[&String]) -> steplake::Result<Session> {
    let inputs = Inputs::open(sources, &ReadOptions::default())?;
    Session::new(inputs, &QueryOptions::default())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [base, candidate, page_path] = &arguments[..] else {
        return Err("usage: compare_runs BASE CANDIDATE PAGE.html".into());
    };
    let control = Control::new();

    let candidate_session = open(&[candidate])?;
    for run in summary::summarise(&candidate_session, &control)?.runs() {
        // Names come from the profile, so they are escaped on their way to a terminal.
        let name = run.name().escape_debug();
        if let Some(steps) = run.step_durations() {
            println!("{name}: a step takes {:.2} ms", steps.median_ns / 1e6);
        }
        for finding in run.findings() {
            println!("{name}: {}", finding.message().escape_debug());
        }
    }

    let base_side = Side::measure(&open(&[base])?, &MeasureOptions::default(), &control)?;
    let candidate_side = Side::measure(&candidate_session, &MeasureOptions::default(), &control)?;
    let options = DiffOptions::default();
    let comparison = diff::compare(&base_side, &candidate_side, &options, &control)?;
    for change in comparison.totals() {
        if let Some(percent) = change.difference_percent() {
            let (metric, verdict) = (change.metric().name(), change.verdict().name());
            println!("{metric}: {percent:+.1}% ({verdict})");
        }
    }
    println!("regression: {}", comparison.is_regression());

    let both = open(&[base, candidate])?;
    let report = report::build(&both, &ReportOptions::default(), &control)?;
    std::fs::write(page_path, report.html)?;
    println!(
        "wrote a report on {} runs to {page_path}",
        report.runs.len()
    );
    Ok(())
}
