//! One step's ops on lanes, under its critical path.

use super::{left_out, place_namer, step_title};
use crate::analysis::Row;
use crate::report::model::{self, Block, Part, Timeline, percent};
use crate::report::plot::{Axis, Unit};
use crate::report::results::{Results, group_by};
use crate::report::table::titled;
use crate::tables::device::is_cpu;
use crate::timeline::lanes::Lanes;

const MAX_TRACKS: usize = 20;
const MAX_LANES: usize = 6;
/// For all runs together.
const MAX_BLOCKS: usize = 4000;
const MAX_HOPS: usize = 5;
/// Narrower blocks show no name even when zoomed.
const MIN_LABELLED_PERCENT: f64 = 0.15;

#[derive(Clone, Copy)]
struct Span<'a> {
    start_ns: i64,
    end_ns: i64,
    colour: &'a str,
    name: &'a str,
    count: usize,
    /// Of the longest op in it, which gives its colour and name.
    longest_ns: i64,
}

impl<'a> Span<'a> {
    fn new(start_ns: i64, duration_ns: i64, colour: &'a str, row: &Row<'a>) -> Span<'a> {
        let (end_ns, name) = (
            start_ns.saturating_add(duration_ns),
            row.text("name").unwrap_or("unnamed"),
        );
        Span {
            start_ns,
            end_ns,
            colour,
            name,
            count: 1,
            longest_ns: duration_ns,
        }
    }

    fn to_block(self, axis: Axis) -> Block {
        let (left, name) = (
            axis.place(self.start_ns as f64),
            model::text(self.name, 100),
        );
        let (width, start) = (
            percent(axis.place(self.end_ns as f64) - left, 100.0),
            model::time(self.start_ns),
        );
        let tip = match self.count {
            1 => format!(
                "{name}\n{}, {} from {start}",
                self.colour,
                model::time(self.longest_ns)
            ),
            count => format!(
                "{count} short spans from {start}\nthe longest: {name}, {}",
                model::time(self.longest_ns)
            ),
        };
        let label = match self.colour {
            _ if self.count > 1 || width < MIN_LABELLED_PERCENT => String::new(),
            "waiting" => format!("waiting to run {name}"),
            _ => name,
        };
        Block {
            left,
            width,
            colour: model::name(self.colour),
            label,
            tip,
            ..Block::default()
        }
    }
}

/// Joins neighbours while they fit in `grain_ns` together, so that no gap longer than that is painted over.
fn merge<'a>(lane: &[Span<'a>], grain_ns: i64) -> Vec<Span<'a>> {
    let mut merged = Vec::<Span<'a>>::new();
    for span in lane {
        match merged
            .last_mut()
            .filter(|last| span.end_ns.saturating_sub(last.start_ns) < grain_ns)
        {
            Some(last) => {
                let longest = if span.longest_ns > last.longest_ns {
                    *span
                } else {
                    *last
                };
                *last = Span {
                    start_ns: last.start_ns,
                    end_ns: span.end_ns.max(last.end_ns),
                    count: last.count + 1,
                    ..longest
                };
            }
            None => merged.push(*span),
        }
    }
    merged
}

fn on_lanes<'a>(ops: &[Row<'a>]) -> Vec<Vec<Span<'a>>> {
    let (mut placer, mut lanes) = (Lanes::default(), Vec::<Vec<_>>::new());
    for op in ops {
        let [start_ns, duration_ns] =
            ["offset_ns", "duration_ns"].map(|column| op.int(column).unwrap_or(0));
        let span = Span::new(
            start_ns,
            duration_ns,
            op.text("kind").unwrap_or_default(),
            op,
        );
        let lane = placer.place(0, span.start_ns, span.end_ns, false);
        lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
        lanes[lane].push(span);
    }
    lanes
}

/// Each hop's wait, and then its run.
fn critical_lane<'a>(hops: &[Row<'a>]) -> Vec<Span<'a>> {
    let spans = |hop: &Row<'a>| {
        let start_ns = hop.int("offset_ns")?;
        let [waiting_ns, running_ns] =
            ["waiting_ns", "running_ns"].map(|column| hop.int(column).unwrap_or(0));
        Some([
            Span::new(
                start_ns.saturating_sub(waiting_ns),
                waiting_ns,
                "waiting",
                hop,
            ),
            Span::new(start_ns, running_ns, "critical", hop),
        ])
    };
    let mut lane: Vec<_> = hops
        .iter()
        .filter_map(spans)
        .flatten()
        .filter(|span| span.longest_ns > 0)
        .collect();
    lane.sort_by_key(|span| span.start_ns);
    lane
}

pub(super) fn of_run(results: &Results, run: usize) -> Vec<Part> {
    let steps = group_by(&results.of_run("typical_step", run), |row| {
        row.int("profile_id")
    });
    let max_blocks = MAX_BLOCKS / results.runs.len() / steps.len().max(1);
    let of_step = |ops: &Vec<Row<'_>>| {
        let mut hops = results.of_run("critical_path", run);
        // Both analyses take the median step.
        hops.retain(|hop| hop.int("profile_id") == ops[0].int("profile_id"));
        draw(ops, hops, max_blocks)
    };
    steps.iter().flat_map(of_step).collect()
}

fn draw<'a>(ops: &[Row<'a>], mut hops: Vec<Row<'a>>, max_blocks: usize) -> Vec<Part> {
    let [step_ns, op_count] =
        ["step_duration_ns", "op_count"].map(|it| ops[0].int(it).unwrap_or(0));
    let (axis, name_of) = (
        Axis::up_to(step_ns as f64, Unit::Nanoseconds),
        place_namer(ops, "device"),
    );
    let is_launch = |op: &Row<'_>| op.text("kind") == Some("launch");
    let mut groups = group_by(ops, |op| {
        (op.text("host"), op.text("device"), is_launch(op))
    });
    groups.sort_by_key(|it| {
        (
            is_launch(&it[0]),
            it[0].text("device").is_none_or(is_cpu),
            name_of(&it[0]),
        )
    });
    let track = |ops: &Vec<Row<'a>>| {
        (
            format!(
                "{}{}",
                if is_launch(&ops[0]) { "launching " } else { "" },
                name_of(&ops[0])
            ),
            on_lanes(ops),
        )
    };
    let mut tracks: Vec<_> = groups.iter().take(MAX_TRACKS).map(track).collect();
    let mut notes: Vec<_> = left_out(groups.len(), MAX_TRACKS, "track", "the first")
        .into_iter()
        .collect();
    notes.extend(left_out(op_count as usize, ops.len(), "op", "the longest"));
    let hidden = tracks
        .iter_mut()
        .flat_map(|(_, lanes)| lanes.split_off(MAX_LANES.min(lanes.len())))
        .flatten()
        .count();
    let hidden_note = || {
        format!(
            "Summarised: left out {} that ran beside {MAX_LANES} others.",
            model::count(hidden, "op")
        )
    };
    notes.extend((hidden > 0).then(|| Part::Note(hidden_note())));
    if hops.is_empty() {
        let why = crate::analysis::find("critical_path")
            .map(|analysis| analysis.absence())
            .unwrap_or_default();
        notes.push(Part::Note(format!("No critical path: {why}")));
    } else {
        tracks.insert(0, ("critical path".to_owned(), vec![critical_lane(&hops)]));
        let total_ns = |column| {
            hops.iter()
                .filter_map(|hop| hop.int(column))
                .fold(0, i64::saturating_add)
        };
        let queued = "Most of the critical path is waiting: its ops had their inputs, and were not yet run. \
                      `steplake analyze parallelism` shows how many ran at once.";
        notes.extend(
            (total_ns("waiting_ns") > total_ns("running_ns")).then(|| Part::Note(queued.into())),
        );
    }

    let lanes = || tracks.iter().flat_map(|(_, lanes)| lanes);
    let fits = |grain_ns: &i64| {
        lanes()
            .map(|lane| merge(lane, *grain_ns).len())
            .sum::<usize>()
            <= max_blocks
    };
    let grain_ns = [0]
        .into_iter()
        .chain((0..=14).rev().map(|halvings| step_ns >> halvings))
        .find(fits)
        .unwrap_or(i64::MAX);
    let merge_note = || {
        format!(
            "Summarised: ops that fit in {} together are one block.",
            model::time(grain_ns.min(step_ns))
        )
    };
    notes.extend((grain_ns > 0).then(|| Part::Note(merge_note())));
    let blocks = |lane: &Vec<Span<'_>>| {
        merge(lane, grain_ns)
            .into_iter()
            .map(|span| span.to_block(axis))
            .collect()
    };
    let drawn = tracks
        .iter()
        .map(|(title, lanes)| (title.clone(), lanes.iter().map(blocks).collect()))
        .collect();

    let colours = [
        "critical",
        "waiting",
        "compute",
        "collective",
        "transfer",
        "input",
        "launch",
    ]
    .into_iter();
    let colours = colours.filter(|colour| lanes().flatten().any(|span| span.colour == *colour));
    let which = if ops[0].int("step_index").is_some() {
        step_title(&ops[0])
    } else {
        "the whole profile, as no steps are marked".into()
    };
    let heading = format!(
        "{}, {}: {which}",
        model::time(step_ns),
        model::count(op_count as usize, "op")
    );
    let legend = colours
        .map(|colour| (colour.to_owned(), colour.to_owned()))
        .collect();
    let timeline = Part::Timeline(Timeline {
        ticks: axis.ticks(10),
        tracks: drawn,
    });

    hops.sort_by_key(|hop| {
        std::cmp::Reverse(
            ["running_ns", "waiting_ns"]
                .iter()
                .filter_map(|it| hop.int(it))
                .map(i128::from)
                .sum::<i128>(),
        )
    });
    let columns = [
        ("name", "Op"),
        ("op_type", "Type"),
        ("device", "Device"),
        ("waiting_ns", "Waiting"),
        ("running_ns", "Running"),
    ];
    let table = titled(
        "The longest hops of the critical path",
        &hops,
        &columns,
        MAX_HOPS,
    );
    [Part::Heading(heading), Part::Legend(legend), timeline]
        .into_iter()
        .chain(notes)
        .chain(table)
        .collect()
}
