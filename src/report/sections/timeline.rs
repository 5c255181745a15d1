//! The typical step: its ops on a track for each device, under its critical path.

use super::common::{PlaceNamer, group_by, is_launch, is_on_accelerator, step_title, total};
use super::timeline_lanes::OpLane;
use super::timeline_path;
use crate::analysis;
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Part, Timeline, TimelineTrack};
use crate::report::op_ids::OpIds;
use crate::report::plot::{Axis, Unit};
use crate::report::{colours, natural};

const TRACKS: Cut = Cut {
    limit: 20,
    noun: "track",
    kept: "with most op time, with accelerators first",
};
/// For each track.
const MAX_LANES: usize = 6;
/// For all runs together.
const MAX_BLOCKS: usize = 4000;
/// The finest grain for merging ops is the step's duration, halved this many times.
const MAX_HALVINGS: u32 = 14;
const TICK_COUNT: usize = 10;

/// A run has a typical step for each format that it was traced in.
pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let all_ops = data.rows_of_run("typical_step", run);
    let steps = group_by(&all_ops, |op| op.int("profile_id"));
    let mut parts = Vec::new();
    for ops in &steps {
        // Both analyses take the median step, so the profile is enough to match them.
        let mut hops = data.rows_of_run("critical_path", run);
        hops.retain(|hop| hop.int("profile_id") == ops[0].int("profile_id"));

        let mut chart = StepChart::new(ops, &data.op_ids);
        // Only this format can hold a graph, so no other is missing one.
        if !hops.is_empty() || ops[0].text("format") == Some("step_stats") {
            chart.add_critical_path(&hops);
        }
        let step_ns = chart.step_ns;
        parts.extend(chart.into_parts(MAX_BLOCKS / data.runs.len() / steps.len()));
        parts.extend(timeline_path::parts(hops, step_ns, &data.op_ids));
    }
    parts
}

struct OpTrack<'a> {
    title: String,
    lanes: Vec<OpLane<'a>>,
}

/// The timeline of one step, as it is put together.
struct StepChart<'a> {
    heading: String,
    step_ns: i64,
    tracks: Vec<OpTrack<'a>>,
    notes: Vec<Part>,
    op_ids: &'a OpIds,
}

impl<'a> StepChart<'a> {
    /// `ops` are the step's rows of `typical_step`, each of which repeats the step's own figures.
    fn new(ops: &[Row<'a>], op_ids: &'a OpIds) -> StepChart<'a> {
        let step = &ops[0];
        let step_ns = step.int("step_duration_ns").unwrap_or(0);
        let op_count = step.int("op_count").unwrap_or(0) as usize;
        let title = if step.int("step_index").is_some() {
            step_title(step)
        } else {
            "the whole profile, as no steps are marked".to_owned()
        };
        let duration = model::time(step_ns);
        let mut chart = StepChart {
            heading: format!("{duration}, {}: {title}", model::count(op_count, "op")),
            step_ns,
            tracks: Vec::new(),
            notes: Vec::new(),
            op_ids,
        };
        let hidden_count = chart.add_device_tracks(ops);
        let listed = Cut {
            limit: ops.len(),
            noun: "op",
            kept: "that took longest",
        };
        chart.notes.extend(listed.note(op_count));
        chart.note_hidden_ops(hidden_count);
        chart
    }

    /// Accelerators come first, then CPUs, and then a track for the launches onto each device.
    /// Returns how many of their ops found no room on a lane.
    fn add_device_tracks(&mut self, ops: &[Row<'a>]) -> usize {
        let devices = PlaceNamer::new(ops, "device");
        let mut by_track = group_by(ops, |op| {
            (op.text("host"), op.text("device"), is_launch(op))
        });
        let section = |ops: &[Row<'_>]| (is_launch(&ops[0]), !is_on_accelerator(&ops[0]));
        by_track.sort_by_cached_key(|ops| {
            let host = natural::key(ops[0].text("host").unwrap_or_default());
            (section(ops), host, natural::key(&devices.name(&ops[0])))
        });
        let note = TRACKS.apply(&mut by_track, |ops| {
            (section(ops) == (false, false), total(ops, "duration_ns"))
        });
        let mut hidden_count = 0;
        for ops in &by_track {
            let device = devices.name(&ops[0]);
            let title = if is_launch(&ops[0]) {
                format!("launching {device}")
            } else {
                device
            };
            let (lanes, left_out_count) = OpLane::spread(ops, MAX_LANES, self.op_ids);
            hidden_count += left_out_count;
            self.tracks.push(OpTrack { title, lanes });
        }
        self.notes.extend(note);
        hidden_count
    }

    fn note_hidden_ops(&mut self, hidden_count: usize) {
        if hidden_count > 0 {
            let hidden = model::count(hidden_count, "op");
            self.notes.push(Part::Note(format!(
                "Summarised: left out {hidden} that ran beside {MAX_LANES} longer ones."
            )));
        }
    }

    /// Puts the path above the other tracks, or says why there is none.
    fn add_critical_path(&mut self, hops: &[Row<'a>]) {
        if hops.is_empty() {
            let reason = analysis::find("critical_path")
                .map(|analysis| analysis.absence())
                .unwrap_or_default();
            let note = format!("No critical path: {reason}");
            self.notes.push(Part::Note(note));
            return;
        }
        let track = OpTrack {
            title: "critical path".to_owned(),
            lanes: vec![OpLane::of_critical_path(hops, self.op_ids)],
        };
        self.tracks.insert(0, track);
    }

    /// Short ops are merged as far as it takes to keep within `max_blocks`.
    fn into_parts(self, max_blocks: usize) -> Vec<Part> {
        let grain_ns = self.finest_grain_ns(max_blocks);
        let timeline = self.timeline(grain_ns);
        let lanes = timeline.tracks.iter().flat_map(|track| &track.lanes);
        let legend = colours::legend_of(lanes.flatten());
        let mut parts = vec![
            Part::Heading(self.heading),
            legend,
            Part::Timeline(timeline),
        ];
        parts.extend(self.notes);
        if grain_ns > 0 {
            let grain = model::time(grain_ns.min(self.step_ns));
            parts.push(Part::Note(format!(
                "Summarised: ops that fit in {grain} together are one block."
            )));
        }
        parts
    }

    fn lanes(&self) -> impl Iterator<Item = &OpLane<'a>> {
        self.tracks.iter().flat_map(|track| &track.lanes)
    }

    /// It is 0 if no merging is needed. The last resort makes one block of each lane.
    fn finest_grain_ns(&self, max_blocks: usize) -> i64 {
        let mut grains_ns = vec![0];
        grains_ns.extend(
            (0..=MAX_HALVINGS)
                .rev()
                .map(|halvings| self.step_ns >> halvings),
        );
        for grain_ns in grains_ns {
            let block_count: usize = self.lanes().map(|lane| lane.block_count(grain_ns)).sum();
            if block_count <= max_blocks {
                return grain_ns;
            }
        }
        i64::MAX
    }

    fn timeline(&self, grain_ns: i64) -> Timeline {
        let axis = Axis::up_to(self.step_ns as f64, Unit::Nanoseconds);
        let mut tracks = Vec::new();
        for track in &self.tracks {
            let lanes = track.lanes.iter().map(|lane| lane.blocks(grain_ns, axis));
            tracks.push(TimelineTrack {
                title: track.title.clone(),
                lanes: lanes.collect(),
            });
        }
        Timeline {
            duration_ns: self.step_ns,
            ticks: axis.ticks(TICK_COUNT),
            tracks,
        }
    }
}
