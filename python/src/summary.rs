//! The fields of Python's `RunSummary` and its parts.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use steplake::summary::{self, Activity};

#[derive(IntoPyObject)]
pub(crate) struct RunSummary {
    name: String,
    title: String,
    format: Option<String>,
    capture: Option<String>,
    loop_name: Option<String>,
    is_main_loop: bool,
    has_inferred_steps: bool,
    steps: Option<StepTimes>,
    warmup_ns: Vec<i64>,
    devices: Vec<DeviceTime>,
    top_ops: Vec<OpTime>,
    top_lines: Vec<LineTime>,
    memory_peaks: Vec<MemoryPeak>,
    findings: Vec<Finding>,
}

#[derive(IntoPyObject)]
struct StepTimes {
    count: u64,
    median_ns: f64,
    min_ns: i64,
    max_ns: i64,
    host_count: u64,
}

#[derive(IntoPyObject)]
struct DeviceTime {
    host: String,
    device: String,
    /// Pairs, to keep the order of the activities.
    time_ns: Vec<(&'static str, i64)>,
    percent: Vec<(&'static str, f64)>,
}

#[derive(IntoPyObject)]
struct OpTime {
    name: String,
    title: String,
    device_type: String,
    kind: String,
    total_ns: i64,
    per_step_ns: Option<i64>,
    share_percent: f64,
    source: Option<String>,
}

#[derive(IntoPyObject)]
struct LineTime {
    source: Option<String>,
    phase: Option<String>,
    device_type: String,
    total_ns: i64,
    per_step_ns: Option<i64>,
    share_percent: f64,
}

#[derive(IntoPyObject)]
struct MemoryPeak {
    host: String,
    allocator_name: String,
    traced_peak_bytes: Option<i64>,
    peak_in_use_bytes: Option<i64>,
    limit_bytes: Option<i64>,
}

#[derive(IntoPyObject)]
struct Finding {
    run: String,
    code: String,
    subject: String,
    share_percent: Option<f64>,
    message: String,
    advice: String,
    analysis: String,
    parameters: BTreeMap<String, String>,
}

impl From<&summary::RunSummary> for RunSummary {
    fn from(run: &summary::RunSummary) -> RunSummary {
        RunSummary {
            name: run.name().to_owned(),
            title: run.title().to_owned(),
            format: run.format().map(str::to_owned),
            capture: run.capture().map(str::to_owned),
            loop_name: run.loop_name().map(str::to_owned),
            is_main_loop: run.is_main_loop(),
            has_inferred_steps: run.has_inferred_steps(),
            steps: run.step_durations().map(|steps| StepTimes {
                count: steps.count,
                median_ns: steps.median_ns,
                min_ns: steps.min_ns,
                max_ns: steps.max_ns,
                host_count: steps.host_count,
            }),
            warmup_ns: run.warmup_durations_ns().to_vec(),
            devices: run.devices().iter().map(device_time).collect(),
            top_ops: run.top_ops().iter().map(op_time).collect(),
            top_lines: run.top_lines().iter().map(line_time).collect(),
            memory_peaks: run.memory_peaks().iter().map(memory_peak).collect(),
            findings: (run.findings().iter())
                .map(|it| finding(run.name(), it))
                .collect(),
        }
    }
}

fn device_time(device: &summary::DeviceTime) -> DeviceTime {
    let (activities, breakdown) = (Activity::all().iter(), &device.breakdown);
    DeviceTime {
        host: device.host.clone(),
        device: device.device.clone(),
        time_ns: (activities.clone())
            .map(|it| (it.name(), breakdown.time_ns(*it)))
            .collect(),
        percent: activities
            .map(|it| (it.name(), breakdown.percent(*it)))
            .collect(),
    }
}

fn op_time(op: &summary::OpTime) -> OpTime {
    OpTime {
        name: op.name.clone(),
        title: op.title.clone(),
        device_type: op.device_type.clone(),
        kind: op.kind.clone(),
        total_ns: op.total_ns,
        per_step_ns: op.per_step_ns,
        share_percent: op.share_percent,
        source: op.source.as_ref().map(ToString::to_string),
    }
}

fn line_time(line: &summary::LineTime) -> LineTime {
    LineTime {
        source: line.source.as_ref().map(ToString::to_string),
        phase: line.phase.clone(),
        device_type: line.device_type.clone(),
        total_ns: line.total_ns,
        per_step_ns: line.per_step_ns,
        share_percent: line.share_percent,
    }
}

fn memory_peak(peak: &summary::MemoryPeak) -> MemoryPeak {
    MemoryPeak {
        host: peak.host.clone(),
        allocator_name: peak.allocator_name.clone(),
        traced_peak_bytes: peak.traced_peak_bytes,
        peak_in_use_bytes: peak.peak_in_use_bytes,
        limit_bytes: peak.limit_bytes,
    }
}

fn finding(run: &str, finding: &summary::Finding) -> Finding {
    Finding {
        run: run.to_owned(),
        code: finding.code().to_owned(),
        subject: finding.subject().to_owned(),
        share_percent: finding.share_percent(),
        message: finding.message().to_owned(),
        advice: finding.advice().to_owned(),
        analysis: finding.analysis().to_owned(),
        parameters: (finding.parameters().iter())
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect(),
    }
}
