//! Step time over the course of each run, in one chart.

use super::common::{
    group_by, is_warmup, left_out_note, plot_by_position, step_duration_ns, step_time_axis,
    step_title,
};
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, Bar, Block, LegendEntry, Part, percent, run_colour};
use crate::report::plot::{Axis, Plot, Point, Unit, keep_extremes};

/// A line of more steps has a dot only for warm-up.
const MAX_DOTS: usize = 80;
const MAX_POINTS: usize = 600;
const MAX_LINES_OF_A_RUN: usize = 8;

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let mut lines = Vec::new();
    let mut notes = Vec::new();
    for (run, run_name) in data.runs.iter().enumerate() {
        let mut steps = data.rows_of_run("steps", run);
        steps.retain(|step| step.int("wall_ns").is_some());
        let by_host = group_by(&steps, |step| (step.text("format"), step.text("host")));
        let which = "a line for each of the first";
        notes.extend(left_out_note(
            by_host.len(),
            MAX_LINES_OF_A_RUN,
            "host",
            which,
        ));
        for steps in by_host.into_iter().take(MAX_LINES_OF_A_RUN) {
            lines.push(StepLine {
                run_name: model::name(run_name),
                colour: run_colour(run),
                steps,
            });
        }
    }
    if lines.is_empty() {
        return Vec::new();
    }

    let mut parts = if lines.iter().all(|line| line.steps.len() == 1) {
        bars(&lines)
    } else {
        chart(&lines)
    };
    parts.extend(notes);
    if lines.iter().any(|line| line.steps.len() > MAX_POINTS) {
        parts.push(Part::note(
            "Summarised: a line joins the shortest and the longest step of each short stretch.",
        ));
    }
    parts
}

/// With one step to a line, there is no course to draw.
fn bars(lines: &[StepLine<'_>]) -> Vec<Part> {
    let durations_ns = lines.iter().map(|line| step_duration_ns(&line.steps[0]));
    let longest_ns = durations_ns.fold(0.0, f64::max);
    let mut bars = Vec::new();
    for line in lines {
        let step = &line.steps[0];
        let duration_ns = step_duration_ns(step);
        let block = Block {
            width: percent(duration_ns, longest_ns),
            colour: line.colour.clone(),
            tip: host_name(step),
            ..Block::default()
        };
        bars.push(Bar {
            label: line.run_name.clone(),
            value: model::time(duration_ns as i64),
            blocks: vec![block],
        });
    }
    vec![
        Part::Bars(bars),
        Part::note("Only one step was traced, so it counts."),
    ]
}

fn chart(lines: &[StepLine<'_>]) -> Vec<Part> {
    // Step numbers can be the x values only if they order the steps of every line.
    let is_by_number = lines.iter().all(StepLine::has_rising_numbers);
    let x = x_axis(lines.iter().flat_map(|line| line.points(is_by_number)));
    let y = step_time_axis(lines.iter().flat_map(|line| &line.steps).copied());
    let mut plot = match lines {
        _ if is_by_number => Plot::new(x, y, "step"),
        [only] => plot_by_position(x, y, &only.steps),
        // One position can be a different step on each line.
        _ => plot_by_position(x, y, &[]),
    };

    let mut legend = Vec::new();
    for line in lines {
        let points = line.points(is_by_number);
        line.draw_course(&mut plot, &points);
        line.draw_median(&mut plot, x);
        line.draw_dots(&mut plot, &points, y);
        legend.push(LegendEntry::new(&line.colour, &line.run_name));
    }
    legend.dedup();
    legend.push(LegendEntry::new("dashed", "median"));
    vec![Part::Legend(legend), Part::Plot(plot)]
}

/// An axis over all the points, with a margin so that no dot is cut in half.
fn x_axis(points: impl Iterator<Item = Point>) -> Axis {
    let mut low = f64::MAX;
    let mut high = f64::MIN;
    for point in points {
        low = low.min(point.x);
        high = high.max(point.x);
    }
    let margin = (0.01 * (high - low)).max(0.5);
    Axis {
        low: low - margin,
        high: high + margin,
        unit: Unit::Count,
    }
}

fn host_name(step: &Row<'_>) -> String {
    model::name(step.text("host").unwrap_or_default())
}

/// The steps of one host of a run, in one format.
struct StepLine<'a> {
    run_name: String,
    colour: String,
    /// Rows of `steps`. There is at least one.
    steps: Vec<Row<'a>>,
}

impl StepLine<'_> {
    fn has_rising_numbers(&self) -> bool {
        // `None` is less than any number, so it can only come first in a rising list.
        self.steps[0].int("step").is_some()
            && self
                .steps
                .is_sorted_by(|a, b| a.int("step") < b.int("step"))
    }

    /// Each step's duration, at its number or else at its position.
    fn points(&self, is_by_number: bool) -> Vec<Point> {
        let mut points = Vec::new();
        for (position, step) in self.steps.iter().enumerate() {
            let x = match step.int("step") {
                Some(number) if is_by_number => number as f64,
                _ => position as f64,
            };
            let y = step_duration_ns(step);
            points.push(Point { x, y });
        }
        points
    }

    /// The line passes through every step but warm-up.
    fn draw_course(&self, plot: &mut Plot, points: &[Point]) {
        let mut counted = Vec::new();
        for (step, point) in self.steps.iter().zip(points) {
            if !is_warmup(step) {
                counted.push(*point);
            }
        }
        let style = format!("line {}", self.colour);
        plot.line(&style, &keep_extremes(&counted, MAX_POINTS));
    }

    fn draw_median(&self, plot: &mut Plot, x: Axis) {
        if let Some(median_ns) = self.steps[0].int("median_ns") {
            let y = median_ns as f64;
            let ends = [Point { x: x.low, y }, Point { x: x.high, y }];
            plot.line(&format!("line dashed {}", self.colour), &ends);
        }
    }

    fn draw_dots(&self, plot: &mut Plot, points: &[Point], y: Axis) {
        let has_room_for_all = self.steps.len() <= MAX_DOTS;
        let dots = self.steps.iter().zip(points);
        let dots = dots.filter(|(step, _)| has_room_for_all || is_warmup(step));
        for (step, point) in dots.take(MAX_DOTS) {
            let time = model::time(point.y as i64);
            // A dot that is held at the chart's edge says how high it really is.
            let label = if point.y > y.high {
                format!("↑ {time}")
            } else {
                String::new()
            };
            let mut colour = self.colour.clone();
            if is_warmup(step) {
                colour += " hollow";
            }
            let title = step_title(step);
            let tip = format!("{}, {title}: {time}\n{}", self.run_name, host_name(step));
            plot.dot(&colour, *point, label, tip);
        }
    }
}
