//! The typical step: its ops on a track for each device, under its critical path.

use std::cmp::Reverse;

use super::common::{
    PlaceNamer, group_by, is_launch, is_on_accelerator, left_out_note, step_title,
};
use super::timeline_lanes::{CRITICAL, OpLane, WAITING};
use crate::analysis;
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, LegendEntry, Part, Timeline, TimelineTrack};
use crate::report::plot::{Axis, Unit};
use crate::report::table::{self, TitledColumn, column};

const MAX_TRACKS: usize = 20;
/// For each track.
const MAX_LANES: usize = 6;
/// For all runs together.
const MAX_BLOCKS: usize = 4000;
const MAX_LISTED_HOPS: usize = 5;
/// The finest grain for merging ops is the step's duration, halved this many times.
const MAX_HALVINGS: u32 = 14;
const TICK_COUNT: usize = 10;

/// In the order of the legend. After the first two, each is a `kind` of op.
const COLOURS: [&str; 7] = [
    CRITICAL,
    WAITING,
    "compute",
    "collective",
    "transfer",
    "input",
    "launch",
];

const HOP_COLUMNS: &[TitledColumn] = &[
    column("name", "Op"),
    column("op_type", "Type"),
    column("device", "Device"),
    column("waiting_ns", "Waiting"),
    column("running_ns", "Running"),
];

/// A run has a typical step for each format that it was traced in.
pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let all_ops = data.rows_of_run("typical_step", run);
    let steps = group_by(&all_ops, |op| op.int("profile_id"));
    let mut parts = Vec::new();
    for ops in &steps {
        // Both analyses take the median step, so the profile is enough to match them.
        let mut hops = data.rows_of_run("critical_path", run);
        hops.retain(|hop| hop.int("profile_id") == ops[0].int("profile_id"));

        let mut chart = StepChart::new(ops);
        chart.add_critical_path(&hops);
        parts.extend(chart.into_parts(MAX_BLOCKS / data.runs.len() / steps.len()));
        parts.extend(longest_hops(hops));
    }
    parts
}

fn longest_hops(mut hops: Vec<Row<'_>>) -> Vec<Part> {
    hops.sort_by_key(|hop| {
        let running_ns = i128::from(hop.int("running_ns").unwrap_or(0));
        let waiting_ns = i128::from(hop.int("waiting_ns").unwrap_or(0));
        Reverse(running_ns + waiting_ns)
    });
    let heading = "The longest hops of the critical path";
    table::with_heading(heading, &hops, HOP_COLUMNS, MAX_LISTED_HOPS)
}

fn total_ns(hops: &[Row<'_>], column: &str) -> i64 {
    let times_ns = hops.iter().filter_map(|hop| hop.int(column));
    times_ns.fold(0, i64::saturating_add)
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
}

impl<'a> StepChart<'a> {
    /// `ops` are the step's rows of `typical_step`, each of which repeats the step's own figures.
    fn new(ops: &[Row<'a>]) -> StepChart<'a> {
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
        };
        let hidden_count = chart.add_device_tracks(ops);
        let unlisted = left_out_note(op_count, ops.len(), "op", "the longest");
        chart.notes.extend(unlisted);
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
        by_track.sort_by_key(|ops| {
            let first = &ops[0];
            (
                is_launch(first),
                !is_on_accelerator(first),
                devices.name(first),
            )
        });
        let mut hidden_count = 0;
        for ops in by_track.iter().take(MAX_TRACKS) {
            let device = devices.name(&ops[0]);
            let title = if is_launch(&ops[0]) {
                format!("launching {device}")
            } else {
                device
            };
            let (lanes, left_out_count) = OpLane::spread(ops, MAX_LANES);
            hidden_count += left_out_count;
            self.tracks.push(OpTrack { title, lanes });
        }
        let note = left_out_note(by_track.len(), MAX_TRACKS, "track", "the first");
        self.notes.extend(note);
        hidden_count
    }

    fn note_hidden_ops(&mut self, hidden_count: usize) {
        if hidden_count > 0 {
            let hidden = model::count(hidden_count, "op");
            self.notes.push(Part::Note(format!(
                "Summarised: left out {hidden} that ran beside {MAX_LANES} others."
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
            lanes: vec![OpLane::of_critical_path(hops)],
        };
        self.tracks.insert(0, track);
        if total_ns(hops, "waiting_ns") > total_ns(hops, "running_ns") {
            self.notes.push(Part::note(
                "Most of the critical path is waiting: its ops had their inputs, and were not \
                 yet run. `steplake analyze parallelism` shows how many ran at once.",
            ));
        }
    }

    /// Short ops are merged as far as it takes to keep within `max_blocks`.
    fn into_parts(self, max_blocks: usize) -> Vec<Part> {
        let grain_ns = self.finest_grain_ns(max_blocks);
        let legend = self.legend();
        let timeline = self.timeline(grain_ns);
        let mut parts = vec![
            Part::Heading(self.heading),
            Part::Legend(legend),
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

    fn legend(&self) -> Vec<LegendEntry> {
        COLOURS
            .into_iter()
            .filter(|colour| self.lanes().any(|lane| lane.has_colour(colour)))
            .map(|colour| LegendEntry::new(colour, colour))
            .collect()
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
            ticks: axis.ticks(TICK_COUNT),
            tracks,
        }
    }
}
