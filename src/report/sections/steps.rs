//! Step time over the course of each run, in one chart.

use super::common::{
    group_by, has_several_hosts, is_warmup, plot_by_position, step_duration_ns, step_time_axis,
    step_title,
};
use crate::question::Row;
use crate::report::colours::{self, HOLLOW, LegendEntry};
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::natural;
use crate::report::plot::{Axis, Plot, Point, Unit, keep_extremes};

/// A line of more steps has a dot only for warm-up and for its slowest step.
const MAX_DOTS: usize = 80;
const MAX_POINTS: usize = 600;
const LINES_OF_A_RUN: Cut = Cut {
    limit: 8,
    noun: "host",
    kept: "with the slowest steps",
};

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let mut lines = Vec::new();
    let mut notes = Vec::new();
    for (run, run_name) in data.runs.iter().enumerate() {
        let mut steps = data.rows_of_run("steps", run);
        steps.retain(|step| step.int("wall_ns").is_some());
        let names_hosts = has_several_hosts(&steps);
        let mut by_host = group_by(&steps, |step| (step.text("format"), step.text("host")));
        by_host.sort_by_cached_key(|steps| natural::key(&host_name(&steps[0])));
        notes.extend(LINES_OF_A_RUN.apply(&mut by_host, |steps| {
            slowest(steps).and_then(|position| steps[position].int("wall_ns"))
        }));
        for steps in by_host {
            let mut title = model::name(run_name);
            if names_hosts {
                title += &format!(", {}", host_name(&steps[0]));
            }
            lines.push(StepLine {
                title,
                letter: (data.runs.len() > 1).then(|| colours::letter_of_run(run)),
                colour: colours::of_run(run),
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
            tip: line.tip(step),
            ..Block::default()
        };
        bars.push(Bar {
            label: line.title.clone(),
            value: model::time(duration_ns as i64),
            blocks: vec![block],
        });
    }
    vec![
        colours::legend_of(bars.iter().flat_map(|bar| &bar.blocks)),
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

    for line in lines {
        let points = line.points(is_by_number);
        line.draw_course(&mut plot, &points);
        line.draw_median(&mut plot, x);
        line.draw_dots(&mut plot, &points, y);
    }
    let mut legend = plot.legend();
    legend.push(LegendEntry::dashed("median"));
    vec![Part::Legend(legend), Part::Plot(plot)]
}

/// The position of the longest step that is not warm-up.
fn slowest(steps: &[Row<'_>]) -> Option<usize> {
    let counted = (0..steps.len()).filter(|position| !is_warmup(&steps[*position]));
    counted.max_by_key(|position| steps[*position].int("wall_ns"))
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
    title: String,
    /// That of its run, if there are several.
    letter: Option<String>,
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

    fn tip(&self, step: &Row<'_>) -> String {
        let time = model::time(step_duration_ns(step) as i64);
        let remark = if is_warmup(step) { " (warm-up)" } else { "" };
        format!("{}\n{}: {time}{remark}", self.title, step_title(step))
    }

    fn draw_dots(&self, plot: &mut Plot, points: &[Point], y: Axis) {
        let has_room_for_all = self.steps.len() <= MAX_DOTS;
        let slowest = slowest(&self.steps);
        for (position, (step, point)) in self.steps.iter().zip(points).enumerate() {
            if !has_room_for_all && !is_warmup(step) && Some(position) != slowest {
                continue;
            }
            let mut style = self.colour.clone();
            if is_warmup(step) {
                style += &format!(" {HOLLOW}");
            }
            let mut label = String::new();
            // A dot that is held at the chart's edge says how high it really is.
            if point.y > y.high {
                label = format!("↑ {}", model::time(point.y as i64));
            } else if Some(position) == slowest {
                label = self.letter.clone().unwrap_or_default();
                style += " above";
            }
            plot.dot(&style, *point, label, self.tip(step));
        }
        if !has_room_for_all {
            plot.probes(&self.colour, points, |position| {
                self.tip(&self.steps[position])
            });
        }
    }
}
