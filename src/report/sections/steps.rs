//! Step time over the run, and what each step is made of.

use super::{left_out, place_namer, step_plot, step_title};
use crate::analysis::Row;
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::plot::{Axis, Plot, Unit, keep_extremes};
use crate::report::results::{Results, group_by};
use crate::summary::device_time::{ACTIVITIES, Activity};
use crate::tables::device::is_cpu;

/// Longer lines have no dots.
const MAX_DOTS: usize = 80;
const MAX_POINTS: usize = 600;
const MAX_LINES_OF_A_RUN: usize = 8;
const MAX_DEVICES: usize = 16;
const MAX_CHARTS: usize = 2;
const MAX_COLUMNS: usize = 60;
/// A longer warm-up would flatten the other steps, and is drawn at the chart's edge.
const MAX_WARMUP_RATIO: f64 = 1.5;

fn duration_ns(row: &Row<'_>) -> f64 {
    row.int("duration_ns").unwrap_or(0) as f64
}

fn time_axis<'a>(steps: impl Iterator<Item = &'a Row<'a>> + Clone) -> Axis {
    let longest = |counts: fn(&&Row<'_>) -> bool| {
        steps
            .clone()
            .filter(counts)
            .map(duration_ns)
            .fold(0.0, f64::max)
    };
    Axis::up_to(
        1.08 * longest(|_| true).min(MAX_WARMUP_RATIO * longest(|it| !it.is("is_warmup"))),
        Unit::Nanoseconds,
    )
}

pub(super) fn over_the_run(results: &Results) -> Vec<Part> {
    let (mut series, mut notes) = (Vec::new(), Vec::new());
    for run in 0..results.runs.len() {
        let mut steps = results.of_run("steps", run);
        steps.retain(|row| row.int("duration_ns").is_some());
        let by_host = group_by(&steps, |row| (row.text("format"), row.text("host")));
        notes.extend(left_out(
            by_host.len(),
            MAX_LINES_OF_A_RUN,
            "host",
            "a line for each of the first",
        ));
        series.extend(
            by_host
                .into_iter()
                .take(MAX_LINES_OF_A_RUN)
                .map(|steps| (run, steps)),
        );
    }
    if series.is_empty() {
        return Vec::new();
    }
    if series.iter().all(|(_, steps)| steps.len() == 1) {
        return single_steps(results, &series)
            .into_iter()
            .chain(notes)
            .collect();
    }
    let is_rising = |pair: &[Row<'_>]| pair[0].int("step") < pair[1].int("step");
    let is_numbered = series
        .iter()
        .all(|(_, steps)| steps[0].int("step").is_some() && steps.windows(2).all(is_rising));
    let points_of = |steps: &[Row<'_>]| -> Vec<_> {
        let x_of = |position: usize, row: &Row<'_>| {
            row.int("step")
                .filter(|_| is_numbered)
                .unwrap_or(position as i64)
        };
        steps
            .iter()
            .enumerate()
            .map(|(position, row)| (x_of(position, row) as f64, duration_ns(row)))
            .collect()
    };
    let xs = series
        .iter()
        .flat_map(|(_, steps)| points_of(steps))
        .map(|(x, _)| x);
    let (low, high) = xs.fold((f64::MAX, f64::MIN), |(low, high), x| {
        (low.min(x), high.max(x))
    });
    let margin = (0.01 * (high - low)).max(0.5);
    let x = Axis {
        low: low - margin,
        high: high + margin,
        unit: Unit::Count,
    };
    let y = time_axis(series.iter().flat_map(|(_, steps)| steps));
    let mut plot = match &series[..] {
        _ if is_numbered => Plot::new(x, y, "step"),
        [(_, steps)] => step_plot(x, y, steps),
        _ => step_plot(x, y, &[]),
    };
    for (run, steps) in &series {
        let (points, run_name) = (points_of(steps), model::name(&results.runs[*run]));
        let counted: Vec<_> = points
            .iter()
            .zip(steps)
            .filter(|(_, it)| !it.is("is_warmup"))
            .map(|it| *it.0)
            .collect();
        plot.line(
            &format!("line run{run}"),
            keep_extremes(&counted, MAX_POINTS),
        );
        let median = steps[0]
            .int("median_ns")
            .map(|median_ns| [x.low, x.high].map(|x| (x, median_ns as f64)));
        plot.line(
            &format!("line dashed run{run}"),
            median.into_iter().flatten(),
        );
        let dots = points
            .iter()
            .zip(steps)
            .filter(|(_, row)| steps.len() <= MAX_DOTS || row.is("is_warmup"));
        for (point, row) in dots.take(MAX_DOTS) {
            let (time, host) = (
                model::time(point.1 as i64),
                model::name(row.text("host").unwrap_or_default()),
            );
            let label = if point.1 > y.high {
                format!("↑ {time}")
            } else {
                String::new()
            };
            let colour = format!(
                "run{run}{}",
                if row.is("is_warmup") { " hollow" } else { "" }
            );
            plot.dot(
                colour,
                *point,
                label,
                format!("{run_name}, {}: {time}\n{host}", step_title(row)),
            );
        }
    }
    if series.iter().any(|(_, steps)| steps.len() > MAX_POINTS) {
        notes.push(Part::Note(
            "Summarised: a line joins the shortest and the longest step of each short stretch."
                .into(),
        ));
    }
    let mut legend: Vec<_> = series
        .iter()
        .map(|(run, _)| (format!("run{run}"), model::name(&results.runs[*run])))
        .collect();
    legend.dedup();
    legend.push(("dashed".into(), "median".into()));
    [Part::Legend(legend), Part::Plot(plot)]
        .into_iter()
        .chain(notes)
        .collect()
}

/// With one step to a run there is no course to draw.
fn single_steps(results: &Results, series: &[(usize, Vec<Row<'_>>)]) -> [Part; 2] {
    let longest_ns = series
        .iter()
        .map(|(_, steps)| duration_ns(&steps[0]))
        .fold(0.0, f64::max);
    let bar = |(run, steps): &(usize, Vec<Row<'_>>)| {
        let (time_ns, tip) = (
            duration_ns(&steps[0]),
            model::name(steps[0].text("host").unwrap_or_default()),
        );
        let block = Block {
            width: percent(time_ns, longest_ns),
            colour: format!("run{run}"),
            tip,
            ..Block::default()
        };
        Bar {
            label: model::name(&results.runs[*run]),
            value: model::time(time_ns as i64),
            blocks: vec![block],
        }
    };
    [
        Part::Bars(series.iter().map(bar).collect()),
        Part::Note("Only one step was traced, so it counts.".into()),
    ]
}

fn mean_parts_ns(steps: &[Row<'_>]) -> [f64; 5] {
    let mean = |column: String| {
        steps
            .iter()
            .filter_map(|it| it.int(&column))
            .map(|it| it as f64)
            .sum::<f64>()
            / steps.len() as f64
    };
    ACTIVITIES
        .map(Activity::name)
        .map(|class| mean(format!("{class}_ns")))
}

/// The parts end to end along `axis`, as `left` and `width`.
fn stack(parts_ns: [f64; 5], axis: Axis, title: &str) -> Vec<Block> {
    let (whole_ns, mut start_ns) = (parts_ns.iter().sum(), 0.0);
    let block = |(class, part_ns): (&str, f64)| {
        let (left, share) = (axis.place(start_ns), percent(part_ns, whole_ns));
        start_ns += part_ns;
        Block {
            left,
            width: percent(axis.place(start_ns) - left, 100.0),
            colour: class.to_owned(),
            label: if share >= 10.0 {
                format!("{share:.0}% {class}")
            } else {
                String::new()
            },
            tip: format!(
                "{title}\n{class}: {} ({share:.1}%)",
                model::time(part_ns as i64)
            ),
            ..Block::default()
        }
    };
    ACTIVITIES
        .map(Activity::name)
        .into_iter()
        .zip(parts_ns)
        .filter(|(_, part_ns)| *part_ns > 0.0)
        .map(block)
        .collect()
}

pub(super) fn breakdown(results: &Results, run: usize) -> Vec<Part> {
    let rows = results.of_run("step_breakdown", run);
    let (name_of, mut devices) = (
        place_namer(&rows, "device"),
        group_by(&rows, |it| (it.text("host"), it.text("device"))),
    );
    if devices.is_empty() {
        return Vec::new();
    }
    devices.sort_by_key(|steps| steps[0].text("device").is_none_or(is_cpu));
    let bar = |steps: &Vec<Row<'_>>| {
        let counted: Vec<_> = steps
            .iter()
            .filter(|row| !row.is("is_warmup"))
            .copied()
            .collect();
        let (parts_ns, label) = (
            mean_parts_ns(if counted.is_empty() { steps } else { &counted }),
            name_of(&steps[0]),
        );
        let whole = Axis::up_to(parts_ns.iter().sum(), Unit::Nanoseconds);
        Bar {
            blocks: stack(parts_ns, whole, &label),
            value: model::time(whole.high as i64),
            label,
        }
    };
    let has_steps = rows.iter().any(|row| row.int("step_index").is_some());
    let mut parts = vec![
        Part::Legend(
            ACTIVITIES
                .map(Activity::name)
                .map(|class| (class.to_owned(), class.to_owned()))
                .into(),
        ),
        Part::Heading(
            if has_steps {
                "The mean step"
            } else {
                "From the first op to the last, as no steps are marked"
            }
            .into(),
        ),
        Part::Bars(devices.iter().take(MAX_DEVICES).map(bar).collect()),
    ];
    parts.extend(left_out(devices.len(), MAX_DEVICES, "device", "the first"));
    devices.retain(|steps| steps.len() > 1);
    // One scale for all runs, so that their charts can be compared.
    let everything: Vec<_> = results
        .rows("step_breakdown")
        .filter(|row| row.int("step_index").is_some())
        .collect();
    for steps in devices.iter().filter(|_| has_steps).take(MAX_CHARTS) {
        parts.push(Part::Heading(format!(
            "Each step on {}",
            name_of(&steps[0])
        )));
        parts.extend(columns(steps, time_axis(everything.iter())));
    }
    parts.extend(
        left_out(devices.len(), MAX_CHARTS, "device", "charts of the first").filter(|_| has_steps),
    );
    parts
}

fn columns(steps: &[Row<'_>], y: Axis) -> Vec<Part> {
    let (x, together) = (
        Axis {
            low: -0.5,
            high: steps.len() as f64 - 0.5,
            unit: Unit::Count,
        },
        steps.len().div_ceil(MAX_COLUMNS),
    );
    let mut plot = step_plot(x, y, steps);
    for (index, chunk) in steps.chunks(together).enumerate() {
        let counted: Vec<_> = chunk
            .iter()
            .filter(|row| together == 1 || !row.is("is_warmup"))
            .copied()
            .collect();
        let Some(first) = counted.first() else {
            continue;
        };
        let title = if together == 1 {
            step_title(first)
        } else {
            format!("mean of {} from {}", counted.len(), step_title(first))
        };
        let left = x.place((index * together) as f64 - 0.5 + 0.1 * chunk.len() as f64);
        let (width, fade) = (
            percent(0.8 * chunk.len() as f64, steps.len() as f64),
            if first.is("is_warmup") { " faded" } else { "" },
        );
        plot.blocks.extend(
            stack(mean_parts_ns(&counted), y, &title)
                .into_iter()
                .map(|block| Block {
                    left,
                    width,
                    bottom: block.left,
                    height: block.width,
                    colour: block.colour + fade,
                    label: String::new(),
                    tip: block.tip,
                }),
        );
    }
    let note = (together > 1).then(|| {
        Part::Note(format!(
            "Summarised: each column is the mean of {together} steps."
        ))
    });
    [Part::Plot(plot)].into_iter().chain(note).collect()
}
