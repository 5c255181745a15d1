//! Charts of one allocator's levels, which are rows of `memory_timeline`.

use super::common::{plot_by_position, step_title};
use crate::question::Row;
use crate::report::colours::{GAUGE, LegendEntry, TRACED};
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::plot::{Axis, Plot, Point, Unit, keep_extremes};

/// For a line over time.
const MAX_POINTS: usize = 1200;
/// For a line with a point for each profile.
const MAX_PROFILE_POINTS: usize = 600;
/// The share of its range by which an axis is extended, to leave room for the peak's label.
const HEADROOM: f64 = 0.18;
/// Labels whose heights differ by no more than this would cover each other.
const LABEL_HEIGHT_PERCENT: f64 = 10.0;

/// An axis with room for `levels`, and for the traced peaks of the allocators of that name in all
/// runs, so that their charts can be compared.
pub(super) fn bytes_axis(data: &PageData, peak: &Row<'_>, levels: &[Row<'_>]) -> Axis {
    let mut values = Vec::new();
    for level in levels {
        values.extend(level.int("held_bytes"));
        values.extend(level.int("in_use_bytes"));
    }
    for other in data.rows("memory_peak") {
        if other.text("allocator_name") == peak.text("allocator_name") {
            values.extend(other.int("traced_peak_bytes"));
        }
    }
    let low = values.iter().copied().fold(0, i64::min) as f64;
    let high = values.iter().copied().fold(0, i64::max) as f64;
    Axis {
        low,
        high: high + HEADROOM * (high - low),
        unit: Unit::Bytes,
    }
}

/// A point for each profile. The traced level starts from nothing in each, so what tells them
/// apart is their peak and what they leave behind.
pub(super) fn over_the_run(profiles: &[Vec<Row<'_>>], y: Axis) -> Vec<Part> {
    let mut peaks = Vec::new();
    let mut leftovers = Vec::new();
    for (position, levels) in profiles.iter().enumerate() {
        let x = position as f64;
        let highest = levels.iter().filter_map(|level| level.int("highest_bytes"));
        if let Some(bytes) = highest.max() {
            peaks.push(Point { x, y: bytes as f64 });
        }
        if let Some(bytes) = levels.last().and_then(|level| level.int("held_bytes")) {
            leftovers.push(Point { x, y: bytes as f64 });
        }
    }

    let x = Axis::up_to(profiles.len() as f64 - 1.0, Unit::Count);
    let steps: Vec<_> = profiles.iter().map(|levels| levels[0]).collect();
    let mut plot = plot_by_position(x, y, &steps);
    plot.line(
        &format!("line {TRACED}"),
        &keep_extremes(&peaks, MAX_PROFILE_POINTS),
    );
    plot.line(
        &format!("line dashed {TRACED}"),
        &keep_extremes(&leftovers, MAX_PROFILE_POINTS),
    );
    plot.probes(TRACED, &peaks, |position| {
        let Point { x, y } = peaks[position];
        let step = step_title(&steps[x as usize]);
        format!("{step}\ntraced peak {}", model::size(y as i64))
    });

    let mut legend = plot.legend();
    legend.push(LegendEntry::dashed("left at the end of the step"));
    let mut parts = vec![Part::Legend(legend), Part::Plot(plot)];
    if profiles.len() > MAX_PROFILE_POINTS {
        parts.push(Part::note(
            "Summarised: the lowest and the highest of each short stretch of steps.",
        ));
    }
    parts
}

/// One profile's traced level as an area, and the allocator's own gauge as a line. `peak` is that
/// profile's row of `memory_peak`.
pub(super) fn over_time(levels: &[Row<'_>], peak: &Row<'_>, y: Axis) -> Vec<Part> {
    let traced = stairs(levels, &["highest_bytes", "held_bytes"]);
    let in_use = stairs(levels, &["in_use_bytes"]);
    if traced.is_empty() {
        return Vec::new();
    }
    let first_ns = traced[0].x;
    let last_ns = traced[traced.len() - 1].x;
    let margin_ns = (0.02 * (last_ns - first_ns)).max(1.0);
    let x = Axis {
        low: first_ns - margin_ns,
        high: last_ns + margin_ns,
        unit: Unit::Nanoseconds,
    };
    let mut plot = Plot::new(x, y, "since the trace began");

    let mut outline = vec![Point {
        x: first_ns,
        y: 0.0,
    }];
    outline.extend(&traced);
    outline.push(Point { x: last_ns, y: 0.0 });
    plot.line(&format!("area {TRACED}"), &outline);
    plot.line(&format!("line {GAUGE}"), &in_use);
    for (colour, name, points) in [(TRACED, "traced", &traced), (GAUGE, "in use", &in_use)] {
        plot.probes(colour, points, |position| {
            let Point { x, y } = points[position];
            let (size, offset) = (model::size(y as i64), model::time(x as i64));
            format!("{size} {name}, {offset} after the trace began")
        });
    }
    mark_peak_in_use(&mut plot, &in_use, peak, y);
    mark_traced_peak(&mut plot, peak);

    vec![Part::Legend(plot.legend()), Part::Plot(plot)]
}

/// A line through the values of `columns` in each row in turn. A level holds until the next
/// record, so the line moves in right angles.
fn stairs(levels: &[Row<'_>], columns: &[&str]) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for level in levels {
        let Some(offset_ns) = level.int("offset_ns") else {
            continue;
        };
        let x = offset_ns as f64;
        for bytes in columns.iter().filter_map(|column| level.int(column)) {
            let y = bytes as f64;
            let previous_y = points.last().map(|point| point.y);
            if previous_y != Some(y) {
                let corner_y = previous_y.unwrap_or(y);
                points.extend([Point { x, y: corner_y }, Point { x, y }]);
            }
        }
    }
    // The last level holds until the last record.
    if let Some(end_ns) = levels.last().and_then(|level| level.int("offset_ns"))
        && let Some(&Point { y, .. }) = points.last()
    {
        points.push(Point {
            x: end_ns as f64,
            y,
        });
    }
    keep_extremes(&points, MAX_POINTS)
}

/// Marks where the gauge first reaches its highest, if that is well above the traced peak.
fn mark_peak_in_use(plot: &mut Plot, in_use: &[Point], peak: &Row<'_>, y: Axis) {
    // Of equal points, `max_by` takes the last.
    let Some(highest) = in_use.iter().rev().max_by(|a, b| a.y.total_cmp(&b.y)) else {
        return;
    };
    let traced_peak_bytes = peak.int("traced_peak_bytes").unwrap_or(0);
    if y.place(highest.y) - y.place(traced_peak_bytes as f64) > LABEL_HEIGHT_PERCENT {
        let label = format!("peak in use {}", model::size(highest.y as i64));
        let tip = format!("{} bytes", highest.y);
        plot.dot(&format!("{GAUGE} above"), *highest, label, tip);
    }
}

fn mark_traced_peak(plot: &mut Plot, peak: &Row<'_>) {
    if let Some(offset_ns) = peak.int("peak_offset_ns")
        && let Some(bytes) = peak.int("traced_peak_bytes")
    {
        let point = Point {
            x: offset_ns as f64,
            y: bytes as f64,
        };
        let label = format!("traced peak {}", model::size(bytes));
        let offset = model::time(offset_ns);
        let tip = format!("{bytes} bytes, {offset} after the trace began");
        plot.dot(&format!("{TRACED} above"), point, label, tip);
    }
}
