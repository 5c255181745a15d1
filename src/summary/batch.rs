//! Summaries as one Arrow batch, with a row for each figure or finding.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Float64Builder, RecordBatch, StringArray, StringBuilder,
};

use super::device_time::ACTIVITIES;
use super::findings::Finding;
use super::run::RunSummary;
use crate::error::{Error, Result};

pub(super) fn of(runs: &[RunSummary]) -> Result<RecordBatch> {
    let mut table = FigureTable::default();
    for run in runs {
        table.add_steps(run);
        table.add_devices(run);
        table.add_ops(run);
        table.add_lines(run);
        table.add_memory(run);
        for finding in run.findings() {
            table.add_row(run, "finding", Some(finding.message()), None);
        }
    }
    table.finish()
}

/// The rows of `queries/findings.sql`.
pub(super) fn of_findings(runs: &[RunSummary]) -> Result<RecordBatch> {
    let rows = || {
        runs.iter()
            .flat_map(|run| run.findings().iter().map(move |finding| (run, finding)))
    };
    let text = |cell: for<'a> fn(&'a RunSummary, &'a Finding) -> Option<&'a str>| -> ArrayRef {
        Arc::new(StringArray::from_iter(
            rows().map(|(run, finding)| cell(run, finding)),
        ))
    };
    let shares = Float64Array::from_iter(rows().map(|(_, finding)| finding.share_percent()));
    let columns = [
        ("run", text(|run, _| Some(run.name()))),
        ("code", text(|_, finding| Some(finding.code()))),
        ("subject", text(|_, finding| Some(finding.subject()))),
        ("share_percent", Arc::new(shares)),
        ("message", text(|_, finding| Some(finding.message()))),
        ("advice", text(|_, finding| Some(finding.advice()))),
        ("analysis", text(|_, finding| Some(finding.analysis()))),
        ("format", text(|run, _| run.format())),
        ("capture", text(|run, _| run.capture())),
        ("loop_name", text(|run, _| run.loop_name())),
    ];
    let nullable = columns.map(|(name, column)| (name, column, true));
    RecordBatch::try_from_iter_with_nullable(nullable).map_err(Error::encoding)
}

#[derive(Default)]
struct FigureTable {
    run: StringBuilder,
    format: StringBuilder,
    measure: StringBuilder,
    subject: StringBuilder,
    value: Float64Builder,
    capture: StringBuilder,
    loop_name: StringBuilder,
}

impl FigureTable {
    fn add_row(
        &mut self,
        run: &RunSummary,
        measure: &str,
        subject: Option<&str>,
        value: Option<f64>,
    ) {
        self.run.append_value(run.name());
        self.format.append_option(run.format());
        self.measure.append_value(measure);
        self.subject.append_option(subject);
        self.value.append_option(value);
        self.capture.append_option(run.capture());
        self.loop_name.append_option(run.loop_name());
    }

    fn add_steps(&mut self, run: &RunSummary) {
        self.add_row(run, "step_count", None, Some(run.steps.len() as f64));
        if let Some(steps) = run.step_durations() {
            self.add_row(run, "median_step_ns", None, Some(steps.median_ns));
        }
        let waits = run.waits_in_steps.iter().chain([&run.wait_outside_steps]);
        let wait_ns: f64 = waits.map(|wait| wait.wait_ns as f64).sum();
        if wait_ns > 0.0 {
            self.add_row(run, "input_wait_ns", None, Some(wait_ns));
        }
    }

    fn add_devices(&mut self, run: &RunSummary) {
        for device in run.devices() {
            let subject = format!("{} {}", device.host, device.device);
            for activity in ACTIVITIES {
                let measure = format!("{}_ns", activity.name());
                let time_ns = device.breakdown.time_ns(activity);
                self.add_row(run, &measure, Some(&subject), Some(time_ns as f64));
            }
        }
    }

    fn add_ops(&mut self, run: &RunSummary) {
        for op in run.top_ops() {
            let measure = if op.kind == "launch" {
                "op_launch_ns"
            } else {
                "op_self_ns"
            };
            let subject = format!("{} {}", op.device_type, op.title);
            self.add_row(run, measure, Some(&subject), Some(op.total_ns as f64));
        }
    }

    fn add_lines(&mut self, run: &RunSummary) {
        for line in run.top_lines() {
            let source = line.source.as_ref().map(ToString::to_string);
            let mut words = vec![
                &line.device_type[..],
                source.as_deref().unwrap_or("(no line)"),
            ];
            words.extend(line.phase.as_deref());
            self.add_row(
                run,
                "line_self_ns",
                Some(&words.join(" ")),
                Some(line.total_ns as f64),
            );
        }
    }

    fn add_memory(&mut self, run: &RunSummary) {
        if let Some(program) = run.largest_program() {
            let bytes = Some(program.total_bytes as f64);
            self.add_row(run, "program_total_bytes", Some(&program.hlo_module), bytes);
        }
        for peak in run.memory_peaks() {
            let subject = format!("{} {}", peak.host, peak.allocator_name);
            if let Some(bytes) = peak.traced_peak_bytes {
                self.add_row(run, "traced_peak_bytes", Some(&subject), Some(bytes as f64));
            }
            if let Some(bytes) = peak.peak_in_use_bytes {
                self.add_row(run, "peak_in_use_bytes", Some(&subject), Some(bytes as f64));
            }
        }
    }

    fn finish(mut self) -> Result<RecordBatch> {
        RecordBatch::try_from_iter_with_nullable([
            ("run", Arc::new(self.run.finish()) as ArrayRef, false),
            ("format", Arc::new(self.format.finish()), true),
            ("measure", Arc::new(self.measure.finish()), false),
            ("subject", Arc::new(self.subject.finish()), true),
            ("value", Arc::new(self.value.finish()), true),
            ("capture", Arc::new(self.capture.finish()), true),
            ("loop_name", Arc::new(self.loop_name.finish()), true),
        ])
        .map_err(Error::encoding)
    }
}
