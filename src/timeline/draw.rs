//! The second pass over the inputs: each row becomes a slice on a track, or a counter's value.

use std::cmp::Reverse;

use super::TimelineOptions;
use super::layout::{Layout, Nesting, ProcessName, STEPS_PROCESS, TrackId};
use super::memory::{AllocationRecord, PendingCounters};
use super::plan::{DrawingPlan, Run};
use super::rows::{
    self, AllocationToDraw, EventToDraw, ExecutionToDraw, LineKey, StepToDraw, Timing,
};
use super::trace::{FlowEnd, ProcessId, SliceDescription, TraceWriter};
use crate::error::Result;
use crate::hash;
use crate::tables::{Batch, device};

/// The name of a slice or a track that the profile does not name.
const UNNAMED: &str = "unnamed";
/// The category of a slice whose `kind` is NULL.
const DEFAULT_CATEGORY: &str = "span";

/// Where a slice goes in time, counted from the start of its run.
#[derive(Clone, Copy)]
struct SliceTime<'a> {
    profile_id: i64,
    run: &'a Run,
    start_ns: i64,
    duration_ns: i64,
}

/// A slice that waits for the rest of its profile.
struct PendingSlice<'a> {
    time: SliceTime<'a>,
    track: TrackId,
    description_json: Vec<u8>,
}

/// A line of events, and the track that it is drawn on.
#[derive(Clone, Copy)]
struct LineTrack {
    line: LineKey,
    track: TrackId,
}

/// A trace that is being drawn. Give it every batch, and then finish it.
pub(super) struct Drawing<'a> {
    plan: &'a DrawingPlan,
    options: &'a TimelineOptions,
    trace: TraceWriter<'a>,
    layout: Layout,
    /// Executions come in order of their end, and lanes are filled in order of start. So those of
    /// a profile are held until they can be sorted.
    pending_executions: Vec<PendingSlice<'a>>,
    pending_counters: PendingCounters,
    /// The events of a line come together, so remembering the last saves looking up most tracks.
    last_line: Option<LineTrack>,
    untimed_row_count: u64,
}

impl<'a> Drawing<'a> {
    pub(super) fn new(
        plan: &'a DrawingPlan,
        options: &'a TimelineOptions,
        trace: TraceWriter<'a>,
    ) -> Drawing<'a> {
        Drawing {
            plan,
            options,
            trace,
            layout: Layout::default(),
            pending_executions: Vec::new(),
            pending_counters: PendingCounters::default(),
            last_line: None,
            untimed_row_count: 0,
        }
    }

    pub(super) fn add(&mut self, batch: &Batch) -> Result<()> {
        match batch.table.name {
            "steps" => rows::read_steps(batch, |row| self.add_step(row)),
            "node_stats" => rows::read_executions(batch, |row| self.add_execution(row)),
            "events" => rows::read_events(batch, |row| self.add_event(row)),
            "allocations" => rows::read_allocations(batch, |row| self.add_allocation(row)),
            _ => Ok(()),
        }
    }

    /// How many rows would have been drawn if they had a start and a duration.
    pub(super) fn untimed_row_count(&self) -> u64 {
        self.untimed_row_count
    }

    /// Ends the trace, and returns the number of its slices and counter values.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.draw_pending_executions()?;
        self.pending_counters.draw(&mut self.trace)?;
        self.layout.write_order(&mut self.trace)?;
        self.trace.finish(&self.plan.unix_origins_ns())
    }

    fn add_step(&mut self, row: &StepToDraw<'_>) -> Result<()> {
        let Some(time) = self.slice_time(row.timing, None) else {
            return Ok(());
        };
        let process = self.process(time.run, row.host, STEPS_PROCESS)?;
        let track = self.layout.track(process, "steps", 0, Nesting::Never);
        let title = match row.timing.step {
            Some(step) => format!("step {step}"),
            None => "step".to_owned(),
        };
        let description = SliceDescription {
            name: &title,
            category: "step",
            texts: &[("name", row.name)],
            ints: &[("step", row.timing.step)],
            flow: None,
        };
        self.draw_slice(time, track, &description.to_json()?)
    }

    fn add_execution(&mut self, row: &ExecutionToDraw<'_>) -> Result<()> {
        let Some(time) = self.slice_time(row.timing, row.kind) else {
            return Ok(());
        };
        if let Some(last) = self.pending_executions.last()
            && last.time.profile_id != time.profile_id
        {
            self.draw_pending_executions()?;
        }
        let track = self.track_of_execution(time.run, row)?;
        // Only a copy's label says more than the graph does: it gives the size.
        let label = row.timeline_label.filter(|_| row.kind == Some("transfer"));
        let description = SliceDescription {
            name: row.op_name.unwrap_or(UNNAMED),
            category: row.kind.unwrap_or(DEFAULT_CATEGORY),
            texts: &[("op_type", row.op_type), ("label", label)],
            ints: &[
                ("step", row.timing.step),
                ("exec_id", row.exec_id),
                ("queued_ns", row.queued_ns),
            ],
            flow: None,
        };
        self.pending_executions.push(PendingSlice {
            time,
            track,
            description_json: description.to_json()?,
        });
        Ok(())
    }

    fn track_of_execution(&mut self, run: &Run, row: &ExecutionToDraw<'_>) -> Result<TrackId> {
        let device_name = row.device_name.unwrap_or_default();
        let process = self.process(run, row.host, row.device.unwrap_or(device_name))?;
        let layout = &mut self.layout;
        let track = match self.plan.role_of(device_name) {
            Some("executor") if row.kind == Some("launch") => {
                layout.track(process, "launches", 0, Nesting::Never)
            }
            Some("executor") => layout.track(process, "executor", 0, Nesting::Never),
            Some("host_trace") => {
                let thread_id = row.thread_id.unwrap_or(0);
                let numbered = format!("thread {thread_id}");
                let name = row.thread_name.unwrap_or(&numbered);
                layout.track(process, name, thread_id, Nesting::Allowed)
            }
            _ => layout.track(process, device_name, 0, Nesting::Allowed),
        };
        Ok(track)
    }

    fn draw_pending_executions(&mut self) -> Result<()> {
        let mut slices = std::mem::take(&mut self.pending_executions);
        slices.sort_by_key(|slice| {
            let longest_first = Reverse(slice.time.duration_ns);
            (slice.track, slice.time.start_ns, longest_first)
        });
        for slice in &slices {
            self.draw_slice(slice.time, slice.track, &slice.description_json)?;
        }
        Ok(())
    }

    fn add_event(&mut self, row: &EventToDraw<'_>) -> Result<()> {
        let Some(time) = self.slice_time(row.timing, row.kind) else {
            return Ok(());
        };
        let track = self.track_of_event(time, row)?;
        let framework_op = row.tf_op_name.filter(|_| row.tf_op_name != row.op_name);
        // A launch on the host and the work that it queued on a device share a correlation id.
        let flow = row.correlation_id.map(|correlation_id| FlowEnd {
            id: hash::id(time.profile_id as u64, correlation_id as u64),
            is_start: !row.plane.unwrap_or_default().starts_with("/device:"),
        });
        let description = SliceDescription {
            name: row.op_name.unwrap_or(UNNAMED),
            category: row.kind.unwrap_or(DEFAULT_CATEGORY),
            texts: &[
                ("op_type", row.op_type),
                ("framework_op", framework_op),
                ("hlo_module", row.hlo_module),
                ("kernel", row.kernel_name),
                ("shapes", row.tensor_shapes),
            ],
            ints: &[
                ("step", row.timing.step),
                ("event_id", row.event_id),
                ("flops", row.flops),
                ("bytes_accessed", row.bytes_accessed),
            ],
            flow,
        };
        self.draw_slice(time, track, &description.to_json()?)
    }

    fn track_of_event(&mut self, time: SliceTime<'_>, row: &EventToDraw<'_>) -> Result<TrackId> {
        let line = LineKey {
            profile_id: time.profile_id,
            line_index: row.line_index,
        };
        if let Some(last) = self.last_line
            && last.line == line
        {
            return Ok(last.track);
        }
        // The plane says where an event ran. The column `device` does not: for a launch, it is
        // the device that the work was queued on.
        let plane = row.plane.unwrap_or_default();
        let device = device::normalise(plane);
        let process = self.process(time.run, row.host, device.as_deref().unwrap_or(plane))?;

        let name = row.line.filter(|name| !name.is_empty()).unwrap_or(UNNAMED);
        let line_id = self.plan.line_id(line).unwrap_or(0);
        let track = self.layout.track(process, name, line_id, Nesting::Allowed);
        self.last_line = Some(LineTrack { line, track });
        Ok(track)
    }

    fn add_allocation(&mut self, row: &AllocationToDraw<'_>) -> Result<()> {
        let Some(profile_id) = row.profile_id else {
            return Ok(());
        };
        let Some(run) = self.plan.run_of(profile_id) else {
            return Ok(());
        };
        let Some(time_ns) = row.time_ns.and_then(|time_ns| run.since_start_ns(time_ns)) else {
            return Ok(());
        };
        self.pending_counters
            .move_to_profile(profile_id, &mut self.trace)?;
        let process = self.process(run, row.host, row.device.unwrap_or("memory"))?;
        let record = AllocationRecord {
            time_ns,
            alloc_bytes: row.alloc_bytes,
            bytes_in_use: row.bytes_in_use,
            is_drawn: self.options.includes_step(row.step),
        };
        let host = row.host.unwrap_or_default();
        let allocator_name = row.allocator_name.unwrap_or("memory");
        self.pending_counters
            .add(host, allocator_name, process, record);
        Ok(())
    }

    /// `None` for a row that is not drawn. It counts those that lack only their times.
    fn slice_time(&mut self, timing: Timing, kind: Option<&str>) -> Option<SliceTime<'a>> {
        let profile_id = timing.profile_id?;
        let run = self.plan.run_of(profile_id)?;
        if rows::is_duplicate(kind) || !self.options.includes_step(timing.step) {
            return None;
        }
        if let Some(recorded_start_ns) = timing.start_ns
            && let Some(start_ns) = run.since_start_ns(recorded_start_ns)
            && let Some(duration_ns) = timing.duration_ns
        {
            return Some(SliceTime {
                profile_id,
                run,
                start_ns,
                duration_ns,
            });
        }
        self.untimed_row_count += 1;
        None
    }

    fn process(&mut self, run: &Run, host: Option<&str>, device: &str) -> Result<ProcessId> {
        let name = ProcessName {
            run: run.name.clone(),
            host: host.unwrap_or_default().to_owned(),
            device: device.to_owned(),
        };
        self.layout.process(name, &mut self.trace)
    }

    fn draw_slice(
        &mut self,
        time: SliceTime<'_>,
        track: TrackId,
        description_json: &[u8],
    ) -> Result<()> {
        let span_ns = time.start_ns..time.start_ns.saturating_add(time.duration_ns);
        let thread = self
            .layout
            .place(track, time.profile_id, span_ns, &mut self.trace)?;
        self.trace
            .slice(thread, time.start_ns, time.duration_ns, description_json)
    }
}
