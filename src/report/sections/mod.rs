//! The sections of the page, in order.

mod memory;
mod ops;
mod steps;
mod timeline;

use std::collections::BTreeSet;

use super::model::{self, Card, Part, Section};
use super::plot::{Axis, Plot};
use super::results::{Results, group_by, query};
use super::table::{Cell, Table, titled};
use crate::analysis::{self, Row};
use crate::summary::Finding;

const MAX_TABLE_ROWS: usize = 40;
const MAX_SETTINGS: usize = 200;

pub(super) fn all(results: &Results) -> Vec<Section> {
    let by_run = |parts_of: fn(&Results, usize) -> Vec<Part>| {
        let cards = (0..results.runs.len()).map(|run| Card {
            run: Some(run),
            parts: parts_of(results, run),
        });
        cards.filter(|card| !card.parts.is_empty()).collect()
    };
    let together = |parts: Vec<Part>| {
        (!parts.is_empty())
            .then_some(Card { run: None, parts })
            .into_iter()
            .collect()
    };
    let section = |id, title, lead, analyses: &[&str], cards: Vec<Card>| Section {
        id,
        title,
        lead,
        absences: absence(results, analyses, &cards).into_iter().collect(),
        is_wide: id == "timeline",
        queries: analyses.iter().filter_map(|name| query(name)).collect(),
        cards,
    };
    let mut evidence = BTreeSet::from(["steps", "step_breakdown", "memory_peak"]);
    evidence.extend(
        results
            .summaries
            .iter()
            .flat_map(|it| it.findings())
            .map(|it| it.analysis()),
    );
    let evidence = Vec::from_iter(evidence);
    vec![
        Section {
            absences: Vec::new(),
            ..section("findings", "Findings", "", &evidence, by_run(findings))
        },
        section(
            "steps",
            "Step time",
            "The first of several steps is warm-up. It is drawn hollow, and left out of the statistics of time.",
            &["steps"],
            together(steps::over_the_run(results)),
        ),
        section(
            "breakdown",
            "Where each step goes",
            "Each instant of a step, on each device. Collective, transfer and input are the time that no compute hides.",
            &["step_breakdown"],
            by_run(steps::breakdown),
        ),
        section(
            "ops",
            "Ops",
            "Self time. A share is of all the time on that type of device; launches are host time, and are counted apart.",
            &["top_ops"],
            together(ops::table(results)),
        ),
        section(
            "scopes",
            "Time by scope",
            "Self time by the first two parts of the op's name, and by its type.",
            &["scopes", "op_types"],
            by_run(ops::scopes),
        ),
        section(
            "memory",
            "Memory",
            "The traced level sums the allocations in the trace, so it misses what is reserved, and what was there \
             before, such as weights. “In use” is the allocator's own gauge.",
            &["memory_timeline", "memory_peak", "live_at_peak"],
            by_run(memory::of_run),
        ),
        section(
            "transfers",
            "Transfers",
            "Measured copies include those between steps. The time that no compute hides is within the steps.",
            &["transfers", "exposed_communication", "host_transfers"],
            by_run(transfers),
        ),
        section(
            "timeline",
            "A typical step",
            "The step of median length. `steplake export --chrome-trace` gives every event, for Perfetto.",
            &["typical_step", "critical_path"],
            by_run(timeline::of_run),
        ),
        section(
            "configuration",
            "Configuration",
            "",
            &["configs"],
            together(configuration(results)),
        ),
    ]
}

/// Says which runs have nothing to show, and why.
fn absence(results: &Results, analyses: &[&str], cards: &[Card]) -> Option<String> {
    let has_rows = |run: usize| {
        analyses
            .iter()
            .any(|name| !results.of_run(name, run).is_empty())
    };
    let lacking: Vec<_> = (0..results.runs.len())
        .filter(|run| !has_rows(*run))
        .map(|run| &results.runs[run])
        .collect();
    let names: Vec<_> = lacking.iter().map(|run| model::name(run)).collect();
    let whose = if cards.is_empty() {
        String::new()
    } else {
        format!(" for {}", names.join(", "))
    };
    let is_damaged = results
        .summaries
        .iter()
        .any(|it| it.damaged_source_count() > 0 && lacking.iter().any(|run| *run == it.name()));
    let where_else = if is_damaged {
        " in what could be read"
    } else {
        ""
    };
    let why = analysis::find(analyses[0]).ok()?.absence();
    (cards.is_empty() || !lacking.is_empty()).then(|| format!("No data{whose}{where_else}: {why}"))
}

fn findings(results: &Results, run: usize) -> Vec<Part> {
    let (steps, peaks) = (
        results.of_run("steps", run),
        results.of_run("memory_peak", run),
    );
    let by_format = group_by(&steps, |row| row.text("format"));
    let mut figures = Vec::new();
    for steps in &by_format {
        let format = steps[0]
            .text("format")
            .filter(|_| by_format.len() > 1)
            .map(|it| format!(" in {it}"));
        let of = format!("median step{}", format.unwrap_or_default());
        figures.extend(
            steps[0]
                .int("median_ns")
                .map(|median_ns| (model::time(median_ns), of)),
        );
    }
    let name_of = place_namer(&peaks, "allocator_name");
    let has_several_allocators = group_by(&peaks, &name_of).len() > 1;
    for (column, title) in [
        ("traced_peak_bytes", "traced peak"),
        ("peak_in_use_bytes", "peak in use"),
    ] {
        // The first of equals, since `max_by_key` takes the last.
        let Some(highest) = peaks.iter().rev().max_by_key(|row| row.int(column)) else {
            continue;
        };
        let whose = if has_several_allocators {
            format!(" of {}", name_of(highest))
        } else {
            String::new()
        };
        figures.extend(
            highest
                .int(column)
                .map(|bytes| (model::size(bytes), format!("{title}{whose}"))),
        );
    }
    let summaries: Vec<_> = results
        .summaries
        .iter()
        .filter(|summary| summary.name() == results.runs[run])
        .collect();
    let mut findings = Vec::new();
    for summary in &summaries {
        let format = summary
            .format()
            .filter(|_| summaries.len() > 1)
            .map(|it| format!(" (in {it})"));
        let text = |finding: &Finding| {
            model::text(finding.message(), 600) + format.as_deref().unwrap_or_default()
        };
        findings.extend(
            summary
                .findings()
                .iter()
                .map(|it| (text(it), it.analysis().to_owned())),
        );
    }
    let findings = match (
        findings.is_empty(),
        results.of_run("top_ops", run).is_empty(),
    ) {
        (false, _) => Part::Findings(findings),
        (true, false) => Part::Note("Nothing stands out.".into()),
        (true, true) => Part::Note("This run holds no timed ops.".into()),
    };
    vec![Part::Figures(figures), findings]
}

fn transfers(results: &Results, run: usize) -> Vec<Part> {
    let table = |heading, name, columns: &[_]| {
        let rows = results.of_run(name, run);
        let has_hosts =
            name != "host_transfers" && group_by(&rows, |row| row.text("host")).len() > 1;
        titled(
            heading,
            &rows,
            &[&[("host", "Host")][..usize::from(has_hosts)], columns].concat(),
            MAX_TABLE_ROWS,
        )
    };
    let measured = [
        ("device", "Device"),
        ("direction", "Direction"),
        ("count", "Count"),
        ("total_bytes", "Size"),
        ("total_ns", "Time"),
        ("bytes_per_second", "Bandwidth"),
    ];
    let exposed = [
        ("device", "Device"),
        ("communication_ns", "Under way"),
        ("exposed_ns", "Not hidden"),
        ("of_steps_percent", "Of the time"),
    ];
    let declared = [
        ("key", "Key"),
        ("direction", "Direction"),
        ("tensor_count", "Tensors"),
        ("size_bytes", "Size"),
    ];
    let tables = [
        table("Measured copies", "transfers", &measured),
        table(
            "Copies and collectives that no compute hides",
            "exposed_communication",
            &exposed,
        ),
        table("Declared host transfers", "host_transfers", &declared),
    ];
    tables.into_iter().flatten().collect()
}

fn configuration(results: &Results) -> Vec<Part> {
    let settings = group_by(&results.rows("configs").collect::<Vec<_>>(), |row| {
        row.text("setting")
    });
    let cells = |rows: &Vec<Row<'_>>| {
        let value = |run: &String| {
            let of_run = rows.iter().filter(|row| row.text("run") == Some(run));
            Cell::text(
                &of_run
                    .filter_map(|row| row.text("value"))
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        };
        let differs = Cell::text(if rows[0].is("differs") { "differs" } else { "" });
        [Cell::of(rows[0], "setting")]
            .into_iter()
            .chain(results.runs.iter().map(value))
            .chain([differs])
            .collect()
    };
    let runs = (0..results.runs.len()).map(|run| (String::new(), Some(run)));
    let columns = [("Setting".to_owned(), None)]
        .into_iter()
        .chain(runs)
        .chain([(String::new(), None)])
        .collect();
    let table = Part::Table(Table::new(
        columns,
        settings.iter().take(MAX_SETTINGS).map(cells).collect(),
    ));
    let note = left_out(settings.len(), MAX_SETTINGS, "setting", "the first");
    [table]
        .into_iter()
        .filter(|_| !settings.is_empty())
        .chain(note)
        .collect()
}

fn left_out(count: usize, limit: usize, noun: &str, which: &str) -> Option<Part> {
    (count > limit).then(|| {
        Part::Note(format!(
            "Summarised: {which} {limit} of {}.",
            model::count(count, noun)
        ))
    })
}

/// A device's or an allocator's name, with its host where the rows have several.
fn place_namer<'a>(rows: &[Row<'_>], column: &'a str) -> impl Fn(&Row<'_>) -> String + use<'a> {
    let has_hosts = rows
        .windows(2)
        .any(|pair| pair[0].text("host") != pair[1].text("host"));
    move |row| {
        let host = row
            .text("host")
            .filter(|_| has_hosts)
            .map(|host| format!(" of {host}"));
        model::name(&(row.text(column).unwrap_or("unknown").to_owned() + &host.unwrap_or_default()))
    }
}

fn step_title(row: &Row<'_>) -> String {
    row.int("step").map_or_else(
        || "an unnumbered step".to_owned(),
        |step| format!("step {step}"),
    )
}

/// A chart with a place for each of `steps`, named by their numbers if all have one.
fn step_plot(x: Axis, y: Axis, steps: &[Row<'_>]) -> Plot {
    if steps.is_empty() || steps.iter().any(|row| row.int("step").is_none()) {
        return Plot::new(x, y, "traced steps, in order");
    }
    let mut plot = Plot::new(x, y, "step");
    plot.rename_x(|position| Some(steps.get(position)?.int("step")?.to_string()));
    plot
}
