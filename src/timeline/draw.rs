//! The second pass: each row becomes a slice on a named lane, or a counter's value.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Steps;
use super::memory::{self, Allocation};
use super::survey::Survey;
use super::trace::{Arrow, Details, Trace, describe};
use super::tracks::{self, Tracks};
use crate::tables::device;
use crate::tables::shared::{Allocations, Steps as StepRows};
use crate::tables::step_stats::NodeStats;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, Columns, Wanted};
use crate::{Result, hash};

const STEPS: Columns<4, 2> = Columns {
    ints: ["profile_id", "step", "start_ns", "duration_ns"],
    texts: ["host", "name"],
};
const NODE_STATS: Columns<7, 8> = Columns {
    ints: [
        "profile_id",
        "step",
        "start_ns",
        "duration_ns",
        "exec_id",
        "thread_id",
        "queued_ns",
    ],
    texts: [
        "host",
        "device",
        "device_name",
        "thread_name",
        "op_name",
        "op_type",
        "kind",
        "timeline_label",
    ],
};
const EVENTS: Columns<9, 10> = Columns {
    ints: [
        "profile_id",
        "step",
        "start_ns",
        "duration_ns",
        "event_id",
        "line_index",
        "flops",
        "bytes_accessed",
        "correlation_id",
    ],
    texts: [
        "host",
        "plane",
        "line",
        "op_name",
        "op_type",
        "kind",
        "tf_op_name",
        "hlo_module",
        "kernel_name",
        "tensor_shapes",
    ],
};
const ALLOCATIONS: Columns<5, 3> = Columns {
    ints: [
        "profile_id",
        "step",
        "time_ns",
        "alloc_bytes",
        "bytes_in_use",
    ],
    texts: ["host", "allocator_name", "device"],
};

pub(super) fn wanted() -> Wanted {
    let mut wanted = Wanted::default();
    STEPS.want(StepRows::TABLE, &mut wanted);
    NODE_STATS.want(NodeStats::TABLE, &mut wanted);
    EVENTS.want(Events::TABLE, &mut wanted);
    ALLOCATIONS.want(Allocations::TABLE, &mut wanted);
    wanted
}

/// A row's place in time, counted from the start of its run.
#[derive(Clone, Copy)]
struct Span {
    profile_id: i64,
    run: usize,
    start_ns: i64,
    duration_ns: i64,
}

pub(super) struct Drawing<'a> {
    survey: &'a Survey,
    steps: &'a Steps,
    trace: Trace<'a>,
    pub untimed_rows: u64,
    tracks: Tracks,
    /// Executions are in order of their end, so a profile's are held until they can be sorted.
    executions: Vec<(Span, usize, Vec<u8>)>,
    /// The same for allocations: by host and allocator, the process and the records.
    allocations: BTreeMap<(String, String), (usize, Vec<Allocation>)>,
    allocations_profile_id: i64,
}

impl<'a> Drawing<'a> {
    pub(super) fn new(survey: &'a Survey, steps: &'a Steps, trace: Trace<'a>) -> Drawing<'a> {
        let (untimed_rows, tracks, executions, allocations, allocations_profile_id) =
            Default::default();
        Drawing {
            survey,
            steps,
            trace,
            untimed_rows,
            tracks,
            executions,
            allocations,
            allocations_profile_id,
        }
    }

    pub(super) fn add(&mut self, batch: &Batch) -> Result<()> {
        match batch.table.name {
            "steps" => self.add_steps(batch),
            "node_stats" => self.add_executions(batch),
            "events" => self.add_events(batch),
            "allocations" => self.add_allocations(batch),
            _ => Ok(()),
        }
    }

    pub(super) fn finish(mut self) -> Result<Trace<'a>> {
        self.draw_executions()?;
        self.draw_allocations()?;
        self.tracks.put_in_order(&mut self.trace)?;
        Ok(self.trace)
    }

    fn add_steps(&mut self, batch: &Batch) -> Result<()> {
        STEPS.read(batch, |times @ [_, step, ..], [host, name]| {
            let Some(span) = self.span(times, None) else {
                return Ok(());
            };
            let process = self.process(span.run, host, tracks::STEPS)?;
            let title = step.map_or_else(|| "step".to_owned(), |step| format!("step {step}"));
            let details = Details {
                texts: &[("name", name)],
                ints: &[("step", step)],
                arrow: None,
            };
            let track = self.tracks.track(process, "steps", 0, false);
            self.draw(span, track, &describe(&title, "step", &details))
        })
    }

    fn add_executions(&mut self, batch: &Batch) -> Result<()> {
        NODE_STATS.read(
            batch,
            |ints,
             [
                host,
                device,
                device_name,
                thread_name,
                name,
                op_type,
                kind,
                label,
            ]| {
                let [
                    profile_id,
                    step,
                    start_ns,
                    duration_ns,
                    exec_id,
                    thread_id,
                    queued_ns,
                ] = ints;
                let Some(span) = self.span([profile_id, step, start_ns, duration_ns], kind) else {
                    return Ok(());
                };
                if self
                    .executions
                    .last()
                    .is_some_and(|(last, ..)| last.profile_id != span.profile_id)
                {
                    self.draw_executions()?;
                }
                let (device_name, thread_id) =
                    (device_name.unwrap_or_default(), thread_id.unwrap_or(0));
                let process = self.process(span.run, host, device.unwrap_or(device_name))?;
                let track = match self.survey.roles.get(device_name).map(String::as_str) {
                    Some("executor") if kind == Some("launch") => {
                        self.tracks.track(process, "launches", 0, false)
                    }
                    Some("executor") => self.tracks.track(process, "executor", 0, false),
                    Some("host_trace") => self.tracks.track(
                        process,
                        thread_name.unwrap_or(&format!("thread {thread_id}")),
                        thread_id,
                        true,
                    ),
                    _ => self.tracks.track(process, device_name, 0, true),
                };
                let details = Details {
                    // Only for a copy does the label say more than the graph does: its size.
                    texts: &[
                        ("op_type", op_type),
                        ("label", label.filter(|_| kind == Some("transfer"))),
                    ],
                    ints: &[
                        ("step", step),
                        ("exec_id", exec_id),
                        ("queued_ns", queued_ns),
                    ],
                    arrow: None,
                };
                self.executions.push((
                    span,
                    track,
                    describe(name.unwrap_or("unnamed"), kind.unwrap_or("span"), &details),
                ));
                Ok(())
            },
        )
    }

    fn draw_executions(&mut self) -> Result<()> {
        let mut executions = std::mem::take(&mut self.executions);
        executions
            .sort_by_key(|(span, track, _)| (*track, span.start_ns, Reverse(span.duration_ns)));
        executions
            .iter()
            .try_for_each(|(span, track, description)| self.draw(*span, *track, description))
    }

    fn add_events(&mut self, batch: &Batch) -> Result<()> {
        let mut last_line = None;
        EVENTS.read(
            batch,
            |ints,
             [
                host,
                plane,
                line,
                name,
                op_type,
                kind,
                tf_op,
                module,
                kernel,
                shapes,
            ]| {
                let [
                    profile_id,
                    step,
                    start_ns,
                    duration_ns,
                    event_id,
                    line_index,
                    flops,
                    bytes_accessed,
                    correlation_id,
                ] = ints;
                let Some(span) = self.span([profile_id, step, start_ns, duration_ns], kind) else {
                    return Ok(());
                };
                let plane = plane.unwrap_or_default();
                let track = match last_line {
                    Some((key, track)) if key == (profile_id, line_index) => track,
                    _ => {
                        // A launch's `device` is the one that it feeds, but it ran on its plane.
                        let process = self.process(
                            span.run,
                            host,
                            device::normalise(plane).as_deref().unwrap_or(plane),
                        )?;
                        let id = line_index
                            .and_then(|index| self.survey.line_ids.get(&(span.profile_id, index)));
                        let name = line.filter(|line| !line.is_empty()).unwrap_or("unnamed");
                        self.tracks
                            .track(process, name, id.copied().unwrap_or(0), true)
                    }
                };
                last_line = Some(((profile_id, line_index), track));
                let details = Details {
                    texts: &[
                        ("op_type", op_type),
                        ("framework_op", tf_op.filter(|_| tf_op != name)),
                        ("hlo_module", module),
                        ("kernel", kernel),
                        ("shapes", shapes),
                    ],
                    ints: &[
                        ("step", step),
                        ("event_id", event_id),
                        ("flops", flops),
                        ("bytes_accessed", bytes_accessed),
                    ],
                    arrow: correlation_id.map(|id| Arrow {
                        id: hash::id(span.profile_id as u64, id as u64),
                        starts_here: !plane.starts_with("/device:"),
                    }),
                };
                self.draw(
                    span,
                    track,
                    &describe(name.unwrap_or("unnamed"), kind.unwrap_or("span"), &details),
                )
            },
        )
    }

    fn add_allocations(&mut self, batch: &Batch) -> Result<()> {
        ALLOCATIONS.read(
            batch,
            |[profile_id, step, time_ns, alloc_bytes, bytes_in_use], [host, allocator, device]| {
                let Some((profile_id, run)) = self.run_of(profile_id) else {
                    return Ok(());
                };
                let Some(time_ns) = time_ns.and_then(|it| self.survey.runs[run].since_start_ns(it))
                else {
                    return Ok(());
                };
                if self.allocations_profile_id != profile_id {
                    self.draw_allocations()?;
                    self.allocations_profile_id = profile_id;
                }
                // Devices can share an allocator, whose counter then goes with the first of them.
                let process = self.process(run, host, device.unwrap_or("memory"))?;
                let key = (
                    host.unwrap_or_default().to_owned(),
                    allocator.unwrap_or("memory").to_owned(),
                );
                let (first, records) = self.allocations.entry(key).or_insert((process, Vec::new()));
                *first = process.min(*first);
                records.push(Allocation {
                    time_ns,
                    alloc_bytes,
                    bytes_in_use,
                    is_drawn: self.steps.include(step),
                });
                Ok(())
            },
        )
    }

    fn draw_allocations(&mut self) -> Result<()> {
        std::mem::take(&mut self.allocations)
            .into_iter()
            .try_for_each(|((_, allocator), (process, mut records))| {
                memory::draw(&mut self.trace, process, &allocator, &mut records)
            })
    }

    fn run_of(&self, profile_id: Option<i64>) -> Option<(i64, usize)> {
        Some((profile_id?, *self.survey.run_of.get(&profile_id?)?))
    }

    /// `None` for a row that is not drawn.
    fn span(
        &mut self,
        [profile_id, step, start_ns, duration_ns]: [Option<i64>; 4],
        kind: Option<&str>,
    ) -> Option<Span> {
        let (profile_id, run) = self
            .run_of(profile_id)
            .filter(|_| kind != Some("duplicate") && self.steps.include(step))?;
        let times = start_ns
            .and_then(|it| self.survey.runs[run].since_start_ns(it))
            .zip(duration_ns);
        self.untimed_rows += u64::from(times.is_none());
        times.map(|(start_ns, duration_ns)| Span {
            profile_id,
            run,
            start_ns,
            duration_ns,
        })
    }

    fn process(&mut self, run: usize, host: Option<&str>, part: &str) -> Result<usize> {
        self.tracks.process(
            [&self.survey.runs[run].name, host.unwrap_or_default(), part],
            &mut self.trace,
        )
    }

    fn draw(&mut self, span: Span, track: usize, description: &[u8]) -> Result<()> {
        let Span {
            profile_id,
            start_ns,
            duration_ns,
            ..
        } = span;
        let thread = self.tracks.lane(
            track,
            profile_id,
            (start_ns, start_ns.saturating_add(duration_ns)),
            &mut self.trace,
        )?;
        self.trace.slice(thread, start_ns, duration_ns, description)
    }
}
