//! Summaries as one screen of text, and as rows for the other formats.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};

use super::{DeviceTime, PARTS, RunSummary};
use crate::display::escape;
use crate::display::grid::{self, shorten};
use crate::display::units;
use crate::{Error, Result};

const MAX_DEVICES: usize = 4;
const MAX_ALLOCATORS: usize = 2;
const LABEL_WIDTH: usize = 10;

fn duration(time_ns: i64) -> String {
    units::duration(time_ns as f64)
}

/// With its format, if the run is there in both. `all` is in order of run.
fn title(run: &RunSummary, all: &[RunSummary]) -> String {
    let is_twice = all
        .get(all.partition_point(|other| other.run < run.run) + 1)
        .is_some_and(|next| next.run == run.run);
    run.format.as_ref().filter(|_| is_twice).map_or_else(
        || run.run.clone(),
        |format| format!("{} ({format})", run.run),
    )
}

/// Everything about each run.
pub(crate) fn details(runs: &[RunSummary], width: usize) -> String {
    let describe = |run: &RunSummary| {
        let mut text = format!(
            "{}: {}\n",
            escape::terminal(&title(run, runs)),
            units::count(run.source_count as u64, "source")
        );
        let sections = [
            ("Steps", step_lines(run)),
            ("Time", device_lines(run)),
            ("Top ops", op_lines(run, width.saturating_sub(LABEL_WIDTH))),
            ("Memory", memory_lines(run)),
            ("Findings", finding_lines(run)),
        ];
        for (label, lines) in sections
            .into_iter()
            .filter(|(label, _)| run.format.is_some() || *label == "Findings")
        {
            for (index, line) in lines.iter().enumerate() {
                text += &format!(
                    "{:LABEL_WIDTH$}{}\n",
                    if index == 0 { label } else { "" },
                    escape::terminal(line)
                );
            }
        }
        text
    };
    runs.iter().map(describe).collect::<Vec<_>>().join("\n")
}

fn step_lines(run: &RunSummary) -> Vec<String> {
    let (Some(median_ns), Some(least), Some(most)) =
        (run.median_step_ns(), run.steps.first(), run.steps.last())
    else {
        return vec!["none marked, so the whole trace is one stretch".into()];
    };
    let mut line = match run.steps.len() {
        1 => format!("1 step of {}", duration(least.duration_ns)),
        several => {
            let (steps, median) = (
                units::count(several as u64, "step"),
                units::duration(median_ns),
            );
            format!(
                "{steps}, median {median}, from {} to {}",
                duration(least.duration_ns),
                duration(most.duration_ns)
            )
        }
    };
    match run.warmups_ns[..] {
        [] => {}
        [warmup_ns] => line += &format!("; warm-up ({}) left out", duration(warmup_ns)),
        ref several => line += &format!("; {} warm-ups left out", several.len()),
    }
    vec![line]
}

fn device_lines(run: &RunSummary) -> Vec<String> {
    let has_several_hosts = run
        .devices
        .iter()
        .any(|device| device.host != run.devices[0].host);
    let line = |devices: &[DeviceTime]| {
        let percents = DeviceTime::sum(devices).percents();
        let shown = PARTS
            .iter()
            .zip(percents)
            .filter(|(_, percent)| *percent >= 0.05);
        let parts: Vec<_> = shown
            .map(|(part, percent)| format!("{part} {percent:.1}%"))
            .collect();
        let name = match devices {
            [only] if has_several_hosts => format!("{} {}", only.host, only.device),
            [only] => only.device.clone(),
            _ => format!("{} {}s", devices.len(), devices[0].device_type()),
        };
        format!("{name}  {}", parts.join(", "))
    };
    let is_crowded = run.devices.len() > MAX_DEVICES;
    run.devices
        .chunk_by(|a, b| is_crowded && a.device_type() == b.device_type())
        .map(line)
        .collect()
}

/// Those of the accelerator, if there is one.
fn op_lines(run: &RunSummary, width: usize) -> Vec<String> {
    let mut groups = run.top_ops.chunk_by(|a, b| {
        a.device_type == b.device_type && (a.kind == "launch") == (b.kind == "launch")
    });
    let ops = groups.next().unwrap_or_default();
    let is_per_step = ops.iter().all(|op| op.per_step_ns.is_some());
    let line = |op: &super::OpTime| {
        let time = op
            .per_step_ns
            .filter(|_| is_per_step)
            .map(|ns| format!("{}/step", duration(ns)));
        let (time, share) = (
            time.unwrap_or_else(|| duration(op.total_ns)),
            op.share_percent,
        );
        let kind = if op.kind == "compute" {
            String::new()
        } else {
            format!(" {}", op.kind)
        };
        let figures = format!("{share:5.1}% {time:>12}  {}{kind}  ", op.device_type);
        format!(
            "{figures}{}",
            shorten(
                &escape::terminal(&op.name),
                width.saturating_sub(figures.chars().count()).max(24)
            )
        )
    };
    ops.iter().map(line).collect()
}

fn memory_lines(run: &RunSummary) -> Vec<String> {
    let has_several_hosts = run
        .memory
        .iter()
        .any(|peak| peak.host != run.memory[0].host);
    let line = |peak: &super::MemoryPeak| {
        let figure = |name, size: Option<i64>| {
            size.map(|size| format!("{name} {}", units::bytes(size as f64)))
        };
        let untraced = peak
            .untraced
            .describe()
            .map(|parts| format!(" ({parts})"))
            .unwrap_or_default();
        let figures = [
            figure("traced peak", peak.traced_peak_bytes),
            figure("peak in use", peak.peak_in_use_bytes).map(|text| text + &untraced),
            figure("limit", peak.limit_bytes),
        ];
        let host = if has_several_hosts {
            format!("{} ", peak.host)
        } else {
            String::new()
        };
        format!(
            "{host}{}  {}",
            peak.allocator_name,
            figures.into_iter().flatten().collect::<Vec<_>>().join(", ")
        )
    };
    let mut lines: Vec<_> = run.memory.iter().take(MAX_ALLOCATORS).map(line).collect();
    lines.push(match run.memory.len().saturating_sub(MAX_ALLOCATORS) {
        _ if lines.is_empty() => "not recorded; `analyze memory_peak` says how to".into(),
        0 => "`analyze live_at_peak` shows who holds the traced peak".into(),
        more => format!("and {more} more; `analyze live_at_peak` shows who holds the traced peak"),
    });
    lines
}

fn finding_lines(run: &RunSummary) -> Vec<String> {
    let lines: Vec<_> = run
        .findings
        .iter()
        .map(|it| format!("{} (analyze {})", it.text, it.analysis))
        .collect();
    if lines.is_empty() {
        vec!["nothing stands out".into()]
    } else {
        lines
    }
}

/// One line for each run, and then their findings.
pub(crate) fn overview(runs: &[RunSummary], width: usize) -> String {
    let cells = |run: &RunSummary| {
        let or_dash = |text: Option<String>| {
            text.map_or("-".to_owned(), |text| escape::terminal(&text).into_owned())
        };
        let traced_bytes = run
            .memory
            .iter()
            .filter_map(|peak| peak.traced_peak_bytes)
            .max();
        [
            Some(title(run, runs)),
            Some(run.steps.len().to_string()),
            run.median_step_ns().map(units::duration),
            run.main_devices()
                .map(|(_, it)| format!("{} {:.0}%", it.device_type(), it.percents()[0])),
            traced_bytes.map(|size| units::bytes(size as f64)),
            run.top_ops
                .first()
                .map(|op| format!("{:.0}% {}", op.share_percent, op.name)),
        ]
        .map(or_dash)
        .to_vec()
    };
    let header = [
        "run",
        "steps",
        "median step",
        "compute",
        "traced peak",
        "top op",
    ]
    .map(str::to_owned)
    .to_vec();
    let rows: Vec<_> = std::iter::once(header)
        .chain(runs.iter().map(cells))
        .collect();
    let mut text = grid::lay_out(
        &rows,
        vec![false, true, true, true, true, false],
        false,
        Some(width),
    ) + "\n";
    for run in runs.iter().filter(|run| !run.findings.is_empty()) {
        text += &format!(
            "{}\n",
            escape::terminal(&format!("{}: {}", title(run, runs), finding_lines(run)[0]))
        );
    }
    text + "`--all` shows each run in full, and `steplake diff` compares two.\n"
}

/// One row for each figure or finding.
pub(crate) fn rows(runs: &[RunSummary]) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for run in runs {
        let mut add = |measure: &str, subject: Option<String>, value: Option<f64>| {
            rows.extend(
                (value.is_some() || measure == "finding")
                    .then(|| (run, measure.to_owned(), subject, value)),
            );
        };
        add("step_count", None, Some(run.steps.len() as f64));
        add("median_step_ns", None, run.median_step_ns());
        add("input_wait_ns", None, {
            let waits = run
                .input_waits_ns
                .iter()
                .map(|(wait_ns, _)| *wait_ns as f64);
            Some(waits.sum::<f64>() + run.outside_wait_ns.0 as f64).filter(|wait_ns| *wait_ns > 0.0)
        });
        for device in &run.devices {
            for (part, time_ns) in PARTS.iter().zip(device.parts_ns) {
                add(
                    &format!("{part}_ns"),
                    Some(format!("{} {}", device.host, device.device)),
                    Some(time_ns as f64),
                );
            }
        }
        for op in &run.top_ops {
            let measure = if op.kind == "launch" {
                "op_launch_ns"
            } else {
                "op_self_ns"
            };
            add(
                measure,
                Some(format!("{} {}", op.device_type, op.name)),
                Some(op.total_ns as f64),
            );
        }
        for peak in &run.memory {
            for (measure, size) in [
                ("traced_peak_bytes", peak.traced_peak_bytes),
                ("peak_in_use_bytes", peak.peak_in_use_bytes),
            ] {
                add(
                    measure,
                    Some(format!("{} {}", peak.host, peak.allocator_name)),
                    size.map(|size| size as f64),
                );
            }
        }
        run.findings
            .iter()
            .for_each(|finding| add("finding", Some(finding.text.clone()), None));
    }
    let texts = |values: Vec<Option<&str>>| Arc::new(StringArray::from(values)) as ArrayRef;
    RecordBatch::try_from_iter_with_nullable([
        (
            "run",
            texts(rows.iter().map(|row| Some(&row.0.run[..])).collect()),
            false,
        ),
        (
            "format",
            texts(rows.iter().map(|row| row.0.format.as_deref()).collect()),
            true,
        ),
        (
            "measure",
            texts(rows.iter().map(|row| Some(&row.1[..])).collect()),
            false,
        ),
        (
            "subject",
            texts(rows.iter().map(|row| row.2.as_deref()).collect()),
            true,
        ),
        (
            "value",
            Arc::new(rows.iter().map(|row| row.3).collect::<Float64Array>()),
            true,
        ),
    ])
    .map_err(Error::encoding)
}
