//! A summary as text: each run in full, or one line for each. Findings come first.

mod alike;
mod devices;

use steplake::summary::{Activity, LineTime, OpTime, RunSummary, TimeBreakdown};

use super::findings::{self, NO_FINDING};
use super::fit::{self, Screen, shorten, wrap};
use super::table::{self, Column, Omissions, Role};
use crate::cli::follow_up::FollowUp;
use crate::display::{escape, grid, units};

/// The room for a section's label, to the left of its lines.
const LABEL_WIDTH: usize = 10;
/// Rather than leave an op's name less than this, its source line goes below it.
const MIN_NAME_WIDTH_BESIDE_SOURCE: usize = 24;
/// An op's name is not shortened below this. Its line is wrapped instead.
const MIN_NAME_WIDTH: usize = 12;

/// The titles of the overview's columns, their roles, and whether they are numeric.
const OVERVIEW_COLUMNS: [(&str, Role, bool); 6] = [
    ("run", Role::Main, false),
    ("steps", Role::Detail(2), true),
    ("median step", Role::Main, true),
    ("compute", Role::Detail(0), true),
    ("traced peak", Role::Detail(1), true),
    ("top op", Role::Detail(3), false),
];

/// How to lay a summary out.
pub(crate) struct SummaryLayout<'a> {
    /// Without one, nothing is wrapped or shortened.
    pub screen: Option<Screen>,
    /// Whether every device and allocator has a line of its own.
    pub lists_each_device: bool,
    pub follow_up: FollowUp<'a>,
}

impl SummaryLayout<'_> {
    /// Everything about each run.
    pub(crate) fn details(&self, runs: &[RunSummary]) -> String {
        let mut omissions = Omissions::default();
        let screens: Vec<_> = runs
            .iter()
            .map(|run| self.one_run(run, &mut omissions))
            .collect();
        screens.join("\n")
            + &self
                .screen
                .map(|screen| omissions.footer(screen))
                .unwrap_or_default()
    }

    fn one_run(&self, run: &RunSummary, omissions: &mut Omissions) -> String {
        let width = Screen::width_of(self.screen);
        let room = width.saturating_sub(LABEL_WIDTH);
        let mut figures = String::new();
        if run.format().is_some() {
            figures += &section("Steps", &plain(step_lines(run)), room);
            figures += &section(
                "Time",
                &devices::time_entries(run.devices(), self.lists_each_device),
                room,
            );
            figures += &section(
                "Top ops",
                &plain(op_lines(run.top_ops(), room, omissions)),
                room,
            );
            figures += &section("Lines", &source_entries(run), room);
        }
        figures += &section("Memory", &memory_entries(run, self.lists_each_device), room);

        let sources = units::count(run.source_count(), "source");
        let title = format!("{}: {sources}", escape::terminal(run.title()));
        let mut text = wrap::beside("", &title, width);
        if run.findings().is_empty() {
            return text
                + &section("Findings", &[Entry::plain(NO_FINDING.to_owned())], room)
                + &figures;
        }
        text += &format!(
            "\nFindings\n{}",
            findings::numbered(run, &self.follow_up, width)
        );
        if !figures.is_empty() {
            text += &format!("\n{figures}");
        }
        text
    }

    /// The weightiest finding of each run, and then one line of figures for each.
    pub(crate) fn overview(&self, runs: &[RunSummary]) -> String {
        let width = Screen::width_of(self.screen);
        let mut text = findings::first_of_each(runs, &self.follow_up, width);
        if !text.is_empty() {
            text = format!("Findings\n{text}\n");
        }
        let rows: Vec<_> = runs.iter().map(overview_cells).collect();
        let mut footer = String::new();
        if let Some(screen) = self.screen {
            let mut omissions = Omissions::default();
            text += &table::draw(&overview_columns(&rows), width, &mut omissions);
            footer = omissions.footer(screen);
        } else {
            text += &whole_overview(&rows);
        }
        if footer.is_empty() {
            footer.push('\n');
        }
        let advice = "`--all` shows each run in full, and `steplake diff` compares two.";
        text + &footer + &wrap::beside("", advice, width)
    }
}

type OverviewRow = [Option<String>; OVERVIEW_COLUMNS.len()];

fn overview_columns(rows: &[OverviewRow]) -> Vec<Column> {
    let mut columns = Vec::new();
    for (position, (title, role, is_numeric)) in OVERVIEW_COLUMNS.into_iter().enumerate() {
        let values = rows.iter().map(|row| row[position].clone()).collect();
        let mut column = Column::new(title, role, values);
        column.is_numeric = is_numeric;
        columns.push(column);
    }
    columns
}

fn whole_overview(rows: &[OverviewRow]) -> String {
    let cell =
        |text: &Option<String>| escape::terminal(text.as_deref().unwrap_or("-")).into_owned();
    let mut lines = vec![
        OVERVIEW_COLUMNS
            .map(|(title, ..)| title.to_owned())
            .to_vec(),
    ];
    lines.extend(rows.iter().map(|row| row.iter().map(cell).collect()));
    let is_numeric = OVERVIEW_COLUMNS.map(|(.., is_numeric)| is_numeric);
    grid::lay_out(&lines, is_numeric.to_vec(), false)
}

fn overview_cells(run: &RunSummary) -> OverviewRow {
    let steps = run.step_durations();
    let devices = run.main_devices();
    let compute = devices.first().map(|first| {
        let time: TimeBreakdown = devices.iter().map(|device| &device.breakdown).sum();
        let percent = time.percent(Activity::Compute);
        format!("{} {percent:.0}%", first.device_type())
    });
    let peaks = run.memory_peaks().iter();
    let traced_peak_bytes = peaks.filter_map(|peak| peak.traced_peak_bytes).max();
    let top_op = run.top_ops().first();
    [
        Some(run.title().to_owned()),
        Some(steps.map_or(0, |steps| steps.count).to_string()),
        steps.map(|steps| units::duration(steps.median_ns)),
        compute,
        traced_peak_bytes.map(size),
        top_op.map(|op| format!("{:.0}% {}{}", op.share_percent, op.title, line_beside(op))),
    ]
}

fn duration(time_ns: i64) -> String {
    units::duration(time_ns as f64)
}

fn size(bytes: i64) -> String {
    units::bytes(bytes as f64)
}

/// One line of a section, until it is wrapped.
struct Entry {
    /// What the figures are of. Those that are wrapped stay to the right of it.
    name: Option<String>,
    /// Commas go between them.
    figures: Vec<String>,
}

impl Entry {
    fn named(name: String, figures: Vec<String>) -> Entry {
        Entry {
            name: Some(name),
            figures,
        }
    }

    fn plain(text: String) -> Entry {
        Entry {
            name: None,
            figures: vec![text],
        }
    }

    fn wrapped(&self, room: usize) -> String {
        let margin = self
            .name
            .as_ref()
            .map(|name| format!("{}  ", escape::terminal(name)));
        let mut pieces = Vec::new();
        for (index, figure) in self.figures.iter().enumerate() {
            let comma = if index + 1 < self.figures.len() {
                ","
            } else {
                ""
            };
            pieces.push(format!("{}{comma}", escape::terminal(figure)));
        }
        wrap::pieces_beside(&margin.unwrap_or_default(), &pieces, " ", room)
    }
}

fn plain(lines: Vec<String>) -> Vec<Entry> {
    lines.into_iter().map(Entry::plain).collect()
}

/// Indented lines, with the label beside the first. A section with no entries is left out.
fn section(label: &str, entries: &[Entry], room: usize) -> String {
    let text: String = entries.iter().map(|entry| entry.wrapped(room)).collect();
    wrap::hang(
        &fit::padded(label, LABEL_WIDTH),
        &Vec::from_iter(text.lines()),
    )
}

fn step_lines(run: &RunSummary) -> Vec<String> {
    let mut lines = vec![step_line(run)];
    if run.has_inferred_steps() {
        let source = run.loop_name().unwrap_or("the root events");
        lines.push(format!(
            "inferred from {source}; `--step-marker` chooses another event"
        ));
    }
    lines
}

fn step_line(run: &RunSummary) -> String {
    let Some(steps) = run.step_durations() else {
        return "none marked or repeated, so the whole trace is one stretch".to_owned();
    };
    let mut line = if steps.count == 1 {
        format!("1 step of {}", duration(steps.min_ns))
    } else {
        // A step that two hosts ran is two of these.
        let across = match steps.host_count {
            1 => String::new(),
            host_count => format!(" over {host_count} hosts"),
        };
        format!(
            "{}{across}, median {}, from {} to {}",
            units::count(steps.count, "step"),
            units::duration(steps.median_ns),
            duration(steps.min_ns),
            duration(steps.max_ns)
        )
    };
    match run.warmup_durations_ns() {
        [] => {}
        [warmup_ns] => line += &format!("; warm-up ({}) left out", duration(*warmup_ns)),
        several => line += &format!("; {} warm-ups left out", several.len()),
    }
    line
}

fn is_launch(op: &OpTime) -> bool {
    op.kind == "launch"
}

/// The ops of the first type of device, which is an accelerator if there is one.
fn op_lines(top_ops: &[OpTime], room: usize, omissions: &mut Omissions) -> Vec<String> {
    let mut groups =
        top_ops.chunk_by(|a, b| a.device_type == b.device_type && is_launch(a) == is_launch(b));
    let ops = groups.next().unwrap_or_default();
    // Totals and times per step cannot be compared, so all lines give the same one.
    let is_per_step = ops.iter().all(|op| op.per_step_ns.is_some());

    let figures_of = |op: &OpTime| {
        let time = time_spent(op.total_ns, op.per_step_ns.filter(|_| is_per_step));
        let mut place = op.device_type.clone();
        if op.kind != "compute" {
            place += &format!(" {}", op.kind);
        }
        format!(
            "{}  ",
            share_and_time(op.share_percent, &time, &escape::terminal(&place))
        )
    };
    let source_of = |op: &OpTime| escape::terminal(&line_beside(op)).into_owned();
    let titles: Vec<_> = ops.iter().map(|op| escape::terminal(&op.title)).collect();

    // All names get the same room, which is the least that any name which needs cutting has.
    let least_room = |beside: &dyn Fn(&OpTime) -> String| {
        let rooms = ops
            .iter()
            .map(|op| room.saturating_sub(fit::width(&beside(op))));
        let tight = rooms
            .zip(&titles)
            .filter(|(room, title)| fit::width(title) > *room);
        tight.map(|(room, _)| room).min().unwrap_or(room)
    };
    let room_beside_source = least_room(&|op| figures_of(op) + &source_of(op));
    let is_source_beside = room_beside_source >= MIN_NAME_WIDTH_BESIDE_SOURCE;
    let name_room = match is_source_beside {
        true => room_beside_source,
        false => least_room(&figures_of).max(MIN_NAME_WIDTH),
    };
    omissions.has_shortened |= fit::widest(&titles) > name_room;

    let mut lines = Vec::new();
    for (op, name) in ops.iter().zip(shorten::distinct(&titles, name_room)) {
        let (figures, source) = (figures_of(op), source_of(op));
        let line = format!("{figures}{name}{source}");
        if fit::width(&line) <= room || source.is_empty() {
            lines.push(line);
        } else {
            let indent = fit::width(&figures).min(room.saturating_sub(fit::width(&source)));
            lines.extend([figures + &name, " ".repeat(indent) + &source]);
        }
    }
    lines
}

fn share_and_time(share_percent: f64, time: &str, place: &str) -> String {
    format!("{share_percent:5.1}% {time:>12}  {place}")
}

fn line_beside(op: &OpTime) -> String {
    op.source
        .as_ref()
        .map(|source| format!("  {source}"))
        .unwrap_or_default()
}

fn time_spent(total_ns: i64, per_step_ns: Option<i64>) -> String {
    match per_step_ns {
        Some(per_step_ns) => format!("{}/step", duration(per_step_ns)),
        None => duration(total_ns),
    }
}

/// Those of the first type of device, as for the ops.
fn source_entries(run: &RunSummary) -> Vec<Entry> {
    let mut groups = run
        .top_lines()
        .chunk_by(|a, b| a.device_type == b.device_type);
    let lines = groups.next().unwrap_or_default();
    let is_per_step = lines.iter().all(|line| line.per_step_ns.is_some());
    let entry_of = |line: &LineTime| {
        let time = time_spent(line.total_ns, line.per_step_ns.filter(|_| is_per_step));
        let source = match (&line.source, &line.phase) {
            (Some(source), Some(phase)) => format!("{source}, {phase}"),
            (Some(source), None) => source.to_string(),
            (None, _) => "no line; `analyze --list source_lines` says why".to_owned(),
        };
        Entry::named(
            share_and_time(line.share_percent, &time, &line.device_type),
            vec![source],
        )
    };
    lines.iter().map(entry_of).collect()
}

fn memory_entries(run: &RunSummary, lists_each: bool) -> Vec<Entry> {
    let mut entries = devices::allocator_entries(run.memory_peaks(), lists_each);
    if let Some(program) = run.largest_program() {
        let needs = format!(
            "{} needs {} on a device, {} of it for temporaries",
            program.hlo_module,
            size(program.total_bytes),
            size(program.temp_bytes)
        );
        let advice = "`analyze program_memory` shows which lines hold it".to_owned();
        entries.extend(plain(vec![needs, advice]));
    }
    if entries.is_empty() && run.format().is_some() {
        entries.push(Entry::plain(
            "not recorded; `analyze memory_peak` says how to".to_owned(),
        ));
    }
    entries
}
