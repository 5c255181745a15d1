//! A summary as text for a terminal: each run in full, or one line for each.

use steplake::summary::{
    Activity, DeviceTime, Finding, LineTime, MemoryPeak, OpTime, RunSummary, TimeBreakdown,
};

use crate::display::{escape, grid, units};

/// With more devices than this, those of one type share a line.
const MAX_DEVICES: usize = 4;
const MAX_ALLOCATORS: usize = 2;
/// The room for a section's label, to the left of its lines.
const LABEL_WIDTH: usize = 10;
/// An op's name is not shortened below this, even if its line then overflows.
const MIN_NAME_WIDTH: usize = 24;
/// A smaller share would be shown as 0.0%.
const MIN_SHOWN_PERCENT: f64 = 0.05;

/// Everything about each run, in lines of about `width` columns.
pub(crate) fn details(runs: &[RunSummary], width: usize) -> String {
    let mut screens = Vec::new();
    for run in runs {
        let sources = units::count(run.source_count(), "source");
        let mut text = format!("{}: {sources}\n", escape::terminal(run.title()));
        if run.format().is_some() {
            text += &section("Steps", &step_lines(run));
            text += &section("Time", &device_lines(run.devices()));
            let op_width = width.saturating_sub(LABEL_WIDTH);
            text += &section("Top ops", &op_lines(run.top_ops(), op_width));
            text += &section("Lines", &source_lines(run));
        }
        text += &section("Memory", &memory_lines(run));
        text += &section("Findings", &finding_lines(run.findings()));
        screens.push(text);
    }
    screens.join("\n")
}

/// One line for each run, and then the weightiest finding of each.
pub(crate) fn overview(runs: &[RunSummary], width: usize) -> String {
    let header = [
        "run",
        "steps",
        "median step",
        "compute",
        "traced peak",
        "top op",
    ];
    let is_numeric = vec![false, true, true, true, true, false];
    let mut rows = vec![header.map(str::to_owned).to_vec()];
    rows.extend(runs.iter().map(overview_cells));

    let mut text = grid::lay_out(&rows, is_numeric, false, Some(width)) + "\n";
    for run in runs {
        if let Some(finding) = run.findings().first() {
            let line = format!("{}: {}", run.title(), finding_line(finding));
            text += &format!("{}\n", escape::terminal(&line));
        }
    }
    text + "`--all` shows each run in full, and `steplake diff` compares two.\n"
}

fn overview_cells(run: &RunSummary) -> Vec<String> {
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
    vec![
        cell(Some(run.title().to_owned())),
        steps.map_or(0, |steps| steps.count).to_string(),
        cell(steps.map(|steps| units::duration(steps.median_ns))),
        cell(compute),
        cell(traced_peak_bytes.map(size)),
        cell(top_op.map(|op| format!("{:.0}% {}{}", op.share_percent, op.title, line_beside(op)))),
    ]
}

fn cell(text: Option<String>) -> String {
    match text {
        Some(text) => escape::terminal(&text).into_owned(),
        None => "-".to_owned(),
    }
}

fn duration(time_ns: i64) -> String {
    units::duration(time_ns as f64)
}

fn size(bytes: i64) -> String {
    units::bytes(bytes as f64)
}

/// Indented lines, with the label beside the first. A section with no lines is left out.
fn section(label: &str, lines: &[String]) -> String {
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        let margin = if index == 0 { label } else { "" };
        text += &format!("{margin:LABEL_WIDTH$}{}\n", escape::terminal(line));
    }
    text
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
        format!(
            "{}, median {}, from {} to {}",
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

fn device_lines(devices: &[DeviceTime]) -> Vec<String> {
    let has_several_hosts = devices.iter().any(|device| device.host != devices[0].host);
    let is_crowded = devices.len() > MAX_DEVICES;
    let mut lines = Vec::new();
    for group in devices.chunk_by(|a, b| is_crowded && a.device_type() == b.device_type()) {
        let name = match group {
            [only] if has_several_hosts => format!("{} {}", only.host, only.device),
            [only] => only.device.clone(),
            _ => format!("{} {}s", group.len(), group[0].device_type()),
        };
        let time: TimeBreakdown = group.iter().map(|device| &device.breakdown).sum();
        let mut shares = Vec::new();
        for activity in Activity::all() {
            let percent = time.percent(*activity);
            if percent >= MIN_SHOWN_PERCENT {
                shares.push(format!("{} {percent:.1}%", activity.name()));
            }
        }
        lines.push(format!("{name}  {}", shares.join(", ")));
    }
    lines
}

fn is_launch(op: &OpTime) -> bool {
    op.kind == "launch"
}

/// The ops of the first type of device, which is an accelerator if there is one.
fn op_lines(top_ops: &[OpTime], width: usize) -> Vec<String> {
    let mut groups =
        top_ops.chunk_by(|a, b| a.device_type == b.device_type && is_launch(a) == is_launch(b));
    let ops = groups.next().unwrap_or_default();
    // Totals and times per step cannot be compared, so all lines give the same one.
    let is_per_step = ops.iter().all(|op| op.per_step_ns.is_some());

    let mut lines = Vec::new();
    for op in ops {
        let time = time_spent(op.total_ns, op.per_step_ns.filter(|_| is_per_step));
        let mut place = op.device_type.clone();
        if op.kind != "compute" {
            place += &format!(" {}", op.kind);
        }
        let figures = format!("{:5.1}% {time:>12}  {place}  ", op.share_percent);
        let source = line_beside(op);
        let room = width.saturating_sub(figures.chars().count() + source.chars().count());
        let name = grid::shorten(&escape::terminal(&op.title), room.max(MIN_NAME_WIDTH));
        lines.push(figures + &name + &source);
    }
    lines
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
fn source_lines(run: &RunSummary) -> Vec<String> {
    let mut groups = run
        .top_lines()
        .chunk_by(|a, b| a.device_type == b.device_type);
    let lines = groups.next().unwrap_or_default();
    let is_per_step = lines.iter().all(|line| line.per_step_ns.is_some());
    let text_of = |line: &LineTime| {
        let time = time_spent(line.total_ns, line.per_step_ns.filter(|_| is_per_step));
        let source = match (&line.source, &line.phase) {
            (Some(source), Some(phase)) => format!("{source}, {phase}"),
            (Some(source), None) => source.to_string(),
            (None, _) => "no line; `analyze --list source_lines` says why".to_owned(),
        };
        format!(
            "{:5.1}% {time:>12}  {}  {source}",
            line.share_percent, line.device_type
        )
    };
    lines.iter().map(text_of).collect()
}

fn memory_lines(run: &RunSummary) -> Vec<String> {
    let mut lines = allocator_lines(run.memory_peaks());
    if let Some(program) = run.largest_program() {
        lines.push(format!(
            "{} needs {} on a device, {} of it for temporaries",
            program.hlo_module,
            size(program.total_bytes),
            size(program.temp_bytes)
        ));
        lines.push("`analyze program_memory` shows which lines hold it".to_owned());
    }
    if lines.is_empty() && run.format().is_some() {
        lines.push("not recorded; `analyze memory_peak` says how to".to_owned());
    }
    lines
}

fn allocator_lines(peaks: &[MemoryPeak]) -> Vec<String> {
    if peaks.is_empty() {
        return Vec::new();
    }
    let has_several_hosts = peaks.iter().any(|peak| peak.host != peaks[0].host);
    let mut lines = Vec::new();
    for peak in peaks.iter().take(MAX_ALLOCATORS) {
        let name = if has_several_hosts {
            format!("{} {}", peak.host, peak.allocator_name)
        } else {
            peak.allocator_name.clone()
        };
        lines.push(format!("{name}  {}", peak_figures(peak)));
    }
    let advice = "`analyze live_at_peak` shows who holds the traced peak";
    match peaks.len().saturating_sub(MAX_ALLOCATORS) {
        0 => lines.push(advice.to_owned()),
        more => lines.push(format!("and {more} more; {advice}")),
    }
    lines
}

fn peak_figures(peak: &MemoryPeak) -> String {
    let mut figures = Vec::new();
    if let Some(bytes) = peak.traced_peak_bytes {
        figures.push(format!("traced peak {}", size(bytes)));
    }
    if let Some(bytes) = peak.peak_in_use_bytes {
        let mut figure = format!("peak in use {}", size(bytes));
        if let Some(untraced) = peak.untraced {
            figure += &format!(" ({untraced})");
        }
        figures.push(figure);
    }
    if let Some(bytes) = peak.limit_bytes {
        figures.push(format!("limit {}", size(bytes)));
    }
    figures.join(", ")
}

fn finding_lines(findings: &[Finding]) -> Vec<String> {
    if findings.is_empty() {
        return vec!["nothing stands out".to_owned()];
    }
    let with_advice = |finding| [finding_line(finding), format!("  {}", finding.advice())];
    findings.iter().flat_map(with_advice).collect()
}

fn finding_line(finding: &Finding) -> String {
    format!("{} (analyze {})", finding.message(), finding.analysis())
}
