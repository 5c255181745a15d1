//! Memory over time, with the peak and who holds it.

use std::cmp::Reverse;

use super::{left_out, place_namer, step_plot, step_title};
use crate::analysis::Row;
use crate::report::model::{self, Part};
use crate::report::plot::{Axis, Plot, Unit, keep_extremes};
use crate::report::results::{Results, group_by};
use crate::report::table::{Cell, Table};
use crate::summary::memory::{PeakSizes, UntracedMemory, fullest_first};

const MAX_CHARTED_ALLOCATORS: usize = 2;
const MAX_LISTED_ALLOCATORS: usize = 32;
const MAX_POINTS: usize = 1200;

fn allocator<'a>(row: &Row<'a>) -> (Option<&'a str>, Option<&'a str>) {
    (row.text("host"), row.text("allocator_name"))
}

/// The two rows of `memory_peak` that matter for an allocator, which has one for each profile.
struct Peaks<'a> {
    /// The earliest with the highest traced peak, which is the one that `live_at_peak` takes.
    traced: Row<'a>,
    /// That with the highest peak in use.
    in_use: Row<'a>,
}

impl<'a> Peaks<'a> {
    fn of(rows: Vec<Row<'a>>) -> Option<Peaks<'a>> {
        let rank = |row: &&Row<'_>| {
            (
                Reverse(row.int("traced_peak_bytes")),
                row.int("peak_time_ns"),
                row.int("profile_id"),
            )
        };
        let in_use = *rows.iter().max_by_key(|row| row.int("peak_in_use_bytes"))?;
        Some(Peaks {
            traced: *rows.iter().min_by_key(rank)?,
            in_use,
        })
    }

    fn bytes(&self) -> PeakSizes {
        PeakSizes {
            traced_bytes: self.traced.int("traced_peak_bytes"),
            in_use_bytes: self.in_use.int("peak_in_use_bytes"),
        }
    }
}

pub(super) fn of_run(results: &Results, run: usize) -> Vec<Part> {
    let (all_peaks, levels) = (
        results.of_run("memory_peak", run),
        results.of_run("memory_timeline", run),
    );
    let mut peaks: Vec<_> = group_by(&all_peaks, allocator)
        .into_iter()
        .filter_map(Peaks::of)
        .collect();
    fullest_first(&mut peaks, Peaks::bytes);
    let (name_of, mut parts) = (place_namer(&all_peaks, "allocator_name"), Vec::new());
    if peaks.len() > 1 || peaks.iter().any(|peak| peak.bytes().in_use_bytes.is_some()) {
        let cells = |&Peaks { traced, in_use }: &Peaks<'_>| {
            let (used, limit) = (
                Cell::of(in_use, "peak_in_use_bytes"),
                Cell::of(in_use, "limit_bytes"),
            );
            vec![
                Cell::text(&name_of(&traced)),
                Cell::of(traced, "traced_peak_bytes"),
                used,
                limit,
            ]
        };
        let titles = ["Allocator", "Traced peak", "Peak in use", "Limit"]
            .map(|title| (title.to_owned(), None))
            .into();
        parts.push(Part::Heading("The highest peaks of each allocator".into()));
        parts.push(Part::Table(Table::new(
            titles,
            peaks
                .iter()
                .take(MAX_LISTED_ALLOCATORS)
                .map(cells)
                .collect(),
        )));
        parts.extend(left_out(
            peaks.len(),
            MAX_LISTED_ALLOCATORS,
            "allocator",
            "the fullest",
        ));
    }
    peaks.retain(|peak| peak.bytes().traced_bytes.is_some());
    let mut groups = Vec::new();
    for Peaks {
        traced: peak,
        in_use,
    } in peaks.iter().take(MAX_CHARTED_ALLOCATORS)
    {
        let is_of_peak = |row: &Row<'_>| {
            allocator(row) == allocator(peak) && row.int("profile_id") == peak.int("profile_id")
        };
        let own: Vec<_> = levels
            .iter()
            .filter(|row| allocator(row) == allocator(peak))
            .copied()
            .collect();
        let (profiles, y) = (
            group_by(&own, |row| row.int("profile_id")),
            bytes_axis(results, peak, &own),
        );
        let mut chart = Vec::new();
        if profiles.len() > 1 {
            chart.push(Part::Heading(format!("{} over the run", name_of(peak))));
            chart.extend(over_the_run(&profiles, y, run));
        }
        let when = if profiles.len() > 1 {
            format!(" in {}, at its traced peak", step_title(peak))
        } else {
            " over time".to_owned()
        };
        chart.push(Part::Heading(name_of(peak) + &when));
        chart.extend(over_time(
            &own.iter().copied().filter(is_of_peak).collect::<Vec<_>>(),
            peak,
            y,
            run,
        ));
        let holders: Vec<_> = results
            .of_run("live_at_peak", run)
            .into_iter()
            .filter(is_of_peak)
            .map(holder)
            .collect();
        let titles = ["Holder", "Holds", "Share"]
            .map(|title| (title.to_owned(), None))
            .into();
        let heading = Part::Heading(format!("Who holds {} at the traced peak", name_of(peak)));
        let untraced = UntracedMemory::of(*in_use).map(|parts| {
            Part::Note(format!(
                "The peak in use includes {parts}, with no holder to list."
            ))
        });
        let holders = [heading, Part::Table(Table::new(titles, holders))]
            .into_iter()
            .chain(untraced);
        groups.push(Part::Groups(vec![chart, holders.collect()]));
    }
    let note =
        "Summarised: in the charts, records close in time show as their highest and last level.";
    let note = (!groups.is_empty()).then(|| Part::Note(note.into()));
    parts.extend(groups.into_iter().chain(note));
    parts.extend(left_out(
        peaks.len(),
        MAX_CHARTED_ALLOCATORS,
        "allocator",
        "charts of the fullest",
    ));
    parts
}

fn holder(row: Row<'_>) -> Vec<Cell> {
    let (name, allocated_in) = (row.text("name"), row.text("allocated_in"));
    let tensor = [Cell::of(row, "dtype").text, Cell::of(row, "shape").text].concat();
    let details = [
        row.int("live_bytes")
            .filter(|bytes| *bytes < 0)
            .map(|_| "freed from before the trace".to_owned()),
        Some(tensor).filter(|tensor| !tensor.is_empty()),
        row.int("buffer_count")
            .filter(|count| *count > 1)
            .map(|count| model::count(count as usize, "buffer")),
        row.int("scratch_bytes")
            .filter(|bytes| *bytes > 0)
            .map(|bytes| format!("{} scratch", model::size(bytes))),
        allocated_in
            .filter(|event| name.is_some_and(|name| !event.starts_with(name)))
            .map(|it| format!("in {}", model::name(it))),
    ];
    let detail = details
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
    let who = Cell {
        detail,
        ..Cell::text(name.or(allocated_in).unwrap_or("unnamed"))
    };
    vec![
        who,
        Cell::of(row, "live_bytes"),
        Cell::of(row, "share_percent"),
    ]
}

/// One scale for the allocators of that name in all runs, so that their charts can be compared.
fn bytes_axis(results: &Results, peak: &Row<'_>, levels: &[Row<'_>]) -> Axis {
    let namesakes = results
        .rows("memory_peak")
        .filter(|it| it.text("allocator_name") == peak.text("allocator_name"));
    let peaks = namesakes.filter_map(|row| row.int("traced_peak_bytes"));
    let values = levels
        .iter()
        .flat_map(|row| [row.int("held_bytes"), row.int("in_use_bytes")])
        .flatten()
        .chain(peaks);
    let (low, high) = values.fold((0.0, 0.0), |(low, high), value| {
        ((value as f64).min(low), (value as f64).max(high))
    });
    Axis {
        low,
        high: high + 0.18 * (high - low),
        unit: Unit::Bytes,
    }
}

/// Each traced step starts from nothing, so what tells them apart is their peak and what they leave.
fn over_the_run(profiles: &[Vec<Row<'_>>], y: Axis, run: usize) -> Vec<Part> {
    let points = |bytes_of: fn(&[Row<'_>]) -> Option<i64>| {
        let points = profiles
            .iter()
            .zip(0..)
            .filter_map(|(rows, x)| Some((f64::from(x), bytes_of(rows)? as f64)));
        keep_extremes(&points.collect::<Vec<_>>(), MAX_POINTS / 2)
    };
    let highest = points(|rows| rows.iter().filter_map(|row| row.int("highest_bytes")).max());
    let left = points(|rows| rows.last()?.int("held_bytes"));
    let steps: Vec<_> = profiles.iter().map(|rows| rows[0]).collect();
    let mut plot = step_plot(
        Axis::up_to(profiles.len() as f64 - 1.0, Unit::Count),
        y,
        &steps,
    );
    plot.line(&format!("line run{run}"), highest);
    plot.line("line dashed", left);
    let legend = vec![
        (format!("run{run}"), "traced peak".into()),
        ("dashed".into(), "left at the end".into()),
    ];
    let note = "Summarised: the lowest and the highest of each short stretch of steps.";
    [Part::Legend(legend), Part::Plot(plot)]
        .into_iter()
        .chain((profiles.len() > MAX_POINTS / 2).then(|| Part::Note(note.into())))
        .collect()
}

fn over_time(levels: &[Row<'_>], peak: &Row<'_>, y: Axis, run: usize) -> Vec<Part> {
    let number = |row: &Row<'_>, column: &str| row.int(column).map(|value| value as f64);
    // A level holds until the next record, so the line moves in right angles.
    let stairs = |columns: &[&str]| {
        let (mut points, mut last) = (Vec::new(), None);
        for (row, column) in levels
            .iter()
            .flat_map(|row| columns.iter().map(move |column| (row, column)))
        {
            if let Some((x, y)) = number(row, "offset_ns")
                .zip(number(row, column))
                .filter(|(_, y)| Some(*y) != last)
            {
                points.extend([(x, last.replace(y).unwrap_or(y)), (x, y)]);
            }
        }
        points.extend(
            levels
                .last()
                .and_then(|row| number(row, "offset_ns"))
                .zip(last),
        );
        keep_extremes(&points, MAX_POINTS)
    };
    let (traced, in_use) = (
        stairs(&["highest_bytes", "held_bytes"]),
        stairs(&["in_use_bytes"]),
    );
    let Some(((first_ns, _), (last_ns, _))) = traced.first().copied().zip(traced.last().copied())
    else {
        return Vec::new();
    };
    let margin_ns = (0.02 * (last_ns - first_ns)).max(1.0);
    let x = Axis {
        low: first_ns - margin_ns,
        high: last_ns + margin_ns,
        unit: Unit::Nanoseconds,
    };
    let mut plot = Plot::new(x, y, "since the trace began");
    let mut legend = vec![(format!("run{run}"), "traced".to_owned())];
    legend.extend((!in_use.is_empty()).then(|| ("gauge".to_owned(), "in use".to_owned())));
    plot.line(
        &format!("area run{run}"),
        [(first_ns, 0.0)]
            .into_iter()
            .chain(traced)
            .chain([(last_ns, 0.0)]),
    );
    let fullest = in_use
        .iter()
        .rev()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .copied();
    // Where the two peaks meet, one label would cover the other.
    let is_apart = |(_, bytes): &(f64, f64)| {
        y.place(*bytes) - y.place(number(peak, "traced_peak_bytes").unwrap_or(0.0)) > 10.0
    };
    if let Some(point) = fullest.filter(is_apart) {
        plot.dot(
            "gauge above".into(),
            point,
            format!("peak in use {}", model::size(point.1 as i64)),
            format!("{} bytes", point.1),
        );
    }
    plot.line("line gauge", in_use);
    if let Some((offset_ns, bytes)) = peak
        .int("peak_offset_ns")
        .zip(peak.int("traced_peak_bytes"))
    {
        let tip = format!(
            "{bytes} bytes, {} after the trace began",
            model::time(offset_ns)
        );
        plot.dot(
            "peak above".into(),
            (offset_ns as f64, bytes as f64),
            format!("traced peak {}", model::size(bytes)),
            tip,
        );
    }
    vec![Part::Legend(legend), Part::Plot(plot)]
}
