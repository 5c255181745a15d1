//! Step time and peak memory over many runs.

use crate::report::colours::{self, OTHER_RUN};
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, ChangeWords, OF_SIZE, OF_TIME, Part};
use crate::report::plot::{Axis, Plot, Point, Unit, keep_extremes};
use crate::report::table::{Cell, Header, Table};
use crate::report::trend::{Order, Trend, TrendPoint};

pub(super) const ID: &str = "trend";

const LISTED: Cut = Cut {
    limit: 300,
    noun: "run",
    kept: "that come last, or have the longest step or the highest peak. The lines pass through all",
};
const MAX_LINE_POINTS: usize = 1200;
const LASTING_POINTS: usize = 3;
const MAX_TICK_WIDTH: usize = 20;
/// An axis reaches this many times the highest value, to leave room for its dot.
const HEADROOM_RATIO: f64 = 1.15;

struct Measure {
    name: &'static str,
    unit: Unit,
    value_of: fn(&TrendPoint) -> Option<i64>,
    spell: fn(i64) -> String,
    change_words: ChangeWords,
}

const STEP_TIME: Measure = Measure {
    name: "Median step",
    unit: Unit::Nanoseconds,
    value_of: |point| point.median_step_ns,
    spell: model::time,
    change_words: OF_TIME,
};
const PEAK_MEMORY: Measure = Measure {
    name: "Peak memory",
    unit: Unit::Bytes,
    value_of: |point| point.peak_bytes,
    spell: model::size,
    change_words: OF_SIZE,
};

/// Those that the trend's figures come from.
pub(super) fn analyses(trend: &Trend) -> &'static [&'static str] {
    match trend.is_of_captures {
        true => &["steps", "memory_peak"],
        false => &["runs"],
    }
}

/// The course of each measure, and its largest lasting rise.
pub(super) fn headlines(data: &PageData) -> Vec<(String, String)> {
    let Some(trend) = &data.trend else {
        return Vec::new();
    };
    let courses = [STEP_TIME, PEAK_MEMORY].map(|measure| measure.course(trend));
    courses.into_iter().flatten().collect()
}

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let Some(trend) = &data.trend else {
        return Vec::new();
    };
    let mut listed: Vec<_> = trend.points.iter().enumerate().collect();
    let extremes = [STEP_TIME, PEAK_MEMORY].map(|measure| {
        let highest = listed.iter().max_by_key(|it| (measure.value_of)(it.1));
        highest.map(|(position, _)| *position)
    });
    let cut_note = LISTED.apply(&mut listed, |(position, _)| {
        (extremes.contains(&Some(*position)), *position)
    });
    let listed: Vec<_> = listed.into_iter().map(|(_, point)| point).collect();

    let charts = [STEP_TIME, PEAK_MEMORY].map(|measure| measure.chart(data, trend, &listed));
    let charts = charts.into_iter().filter(|chart| !chart.is_empty());
    let mut parts = vec![Part::Groups(charts.collect()), table(data, trend, &listed)];
    parts.extend(cut_note);
    let unplaced_count = trend.points.iter().filter(|it| it.place.is_none()).count();
    if unplaced_count > 0 {
        let lack = trend.label().map_or("time", |_| "such label");
        let runs = model::count(unplaced_count, "run");
        parts.push(Part::Note(format!(
            "The charts leave out {runs} with no {lack}."
        )));
    }
    parts
}

/// The position of a point's run among those that the page shows in full.
fn run_of(data: &PageData, point: &TrendPoint) -> Option<usize> {
    data.runs.iter().position(|title| *title == point.name)
}

/// The last comes first.
fn table(data: &PageData, trend: &Trend, listed: &[&TrendPoint]) -> Part {
    let label = model::name(trend.label().unwrap_or_default());
    let headers = [
        "Run",
        STEP_TIME.name,
        PEAK_MEMORY.name,
        &label,
        "Time (UTC)",
    ];
    let cells = |point: &&TrendPoint| {
        let value = trend.label().and(point.place.as_deref());
        let name = Cell {
            run: run_of(data, point),
            ..Cell::text(&point.name)
        };
        let damage = point
            .is_damaged
            .then(|| "could not be read in full".to_owned());
        vec![
            name.with_details(damage),
            STEP_TIME.cell(point),
            PEAK_MEMORY.cell(point),
            Cell::text(value.unwrap_or_default()),
            Cell::text(point.time.as_deref().unwrap_or_default()),
        ]
    };
    let rows = listed.iter().rev().map(cells).collect();
    let mut table = Table::new(headers.map(Header::new).into(), rows);
    table.is_long = true;
    Part::Table(table)
}

fn axis_title(trend: &Trend) -> String {
    match &trend.order {
        Order::Time => "runs, in order of time (UTC)".to_owned(),
        Order::Number(key) => model::name(key),
        Order::FirstSeen(key) => format!("{}, in order of first run", model::name(key)),
        Order::Name => format!("{}s, in order of name", trend.noun()),
    }
}

/// Runs of one day go by their time of day, and others by their date.
fn tick_labels(trend: &Trend, places: &[&[TrendPoint]]) -> Vec<String> {
    let mut names: Vec<&str> = places
        .iter()
        .filter_map(|it| it[0].place.as_deref())
        .collect();
    if trend.order == Order::Time {
        let halves = names
            .iter()
            .map(|time| time.split_once(' ').unwrap_or((time, time)));
        let (dates, times): (Vec<_>, Vec<_>) = halves.unzip();
        names = if dates.first() == dates.last() {
            times
        } else {
            dates
        };
    }
    names
        .iter()
        .map(|it| model::text(it, MAX_TICK_WIDTH))
        .collect()
}

/// What a sentence calls a place: a run's name, or `commit=4f2a`.
fn place_title(trend: &Trend, place: &[TrendPoint]) -> String {
    match trend.label().zip(place[0].place.as_deref()) {
        Some((key, value)) => model::name(&format!("{key}={value}")),
        None => model::name(&place[0].name),
    }
}

/// The neighbours between which the line steps up most. A run that is slow by itself is a hiccup,
/// so a rise counts only as far as the few points after it are all above the few before it.
fn largest_lasting_rise(line: &[Point]) -> Option<(Point, Point)> {
    let rises = (1..line.len()).map(|position| {
        let (before, after) = line.split_at(position);
        let before = before.iter().rev().take(LASTING_POINTS).map(|it| it.y);
        let after = after.iter().take(LASTING_POINTS).map(|it| it.y);
        (
            position,
            after.fold(f64::MAX, f64::min) - before.fold(f64::MIN, f64::max),
        )
    });
    let (position, rise) = rises.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (rise > 0.0).then(|| (line[position - 1], line[position]))
}

impl Measure {
    fn cell(&self, point: &TrendPoint) -> Cell {
        let cell = |value| Cell::number(value as f64, (self.spell)(value));
        (self.value_of)(point).map(cell).unwrap_or_default()
    }

    /// A point for each place that has this measure: the median of its runs.
    fn line(&self, places: &[&[TrendPoint]]) -> Vec<Point> {
        let points = places.iter().enumerate().filter_map(|(position, place)| {
            let mut values: Vec<i64> = place.iter().filter_map(self.value_of).collect();
            values.sort_unstable();
            let upper = *values.get(values.len() / 2)? as f64;
            let lower = values[(values.len() - 1) / 2] as f64;
            let (x, y) = (position as f64, (lower + upper) / 2.0);
            Some(Point { x, y })
        });
        points.collect()
    }

    /// From the first place to the last, and the largest lasting rise on the way.
    fn course(&self, trend: &Trend) -> Option<(String, String)> {
        let places = trend.places();
        let line = self.line(&places);
        let [first, .., last] = line[..] else {
            return None;
        };
        let between = |from: Point, to: Point| {
            let at = |point: Point| {
                let title = place_title(trend, places[point.x as usize]);
                format!("{} in {title}", (self.spell)(point.y as i64))
            };
            let change = model::change(to.y, from.y, &self.change_words);
            let change = change.map(|it| format!(" ({it})")).unwrap_or_default();
            format!("from {} to {}{change}", at(from), at(to))
        };
        let course = format!("{} went {}.", self.name, between(first, last));
        let rise = largest_lasting_rise(&line).filter(|_| line.len() > 2);
        let spell = |(from, to)| format!("Its largest lasting rise is {}.", between(from, to));
        Some((course, rise.map(spell).unwrap_or_default()))
    }

    /// `dotted` are in the order of the trend.
    fn chart(&self, data: &PageData, trend: &Trend, dotted: &[&TrendPoint]) -> Vec<Part> {
        let places = trend.places();
        let placed = places.iter().flat_map(|place| place.iter());
        let Some(highest) = placed.filter_map(self.value_of).max() else {
            return Vec::new();
        };
        let margin = (0.01 * places.len() as f64).max(0.5);
        let x = Axis {
            low: -margin,
            high: places.len() as f64 - 1.0 + margin,
            unit: Unit::Count,
        };
        let y = Axis::up_to(HEADROOM_RATIO * highest as f64, self.unit);
        let mut plot = Plot::new(x, y, &axis_title(trend));
        plot.name_x_positions(&tick_labels(trend, &places));
        plot.line("line", &keep_extremes(&self.line(&places), MAX_LINE_POINTS));

        let mut dotted = dotted.iter().filter(|it| it.place.is_some()).peekable();
        for (position, place) in places.iter().enumerate() {
            for point in *place {
                let is_dotted = dotted.next_if(|next| next.name == point.name).is_some();
                if let Some(value) = (self.value_of)(point).filter(|_| is_dotted) {
                    self.add_dot(&mut plot, run_of(data, point), point, position, value);
                }
            }
        }
        let legend = Part::Legend(plot.legend());
        vec![Part::heading(self.name), legend, Part::Plot(plot)]
    }

    fn add_dot(
        &self,
        plot: &mut Plot,
        run: Option<usize>,
        point: &TrendPoint,
        position: usize,
        value: i64,
    ) {
        let colour = run.map_or(OTHER_RUN.to_owned(), colours::of_run);
        let place = model::name(point.place.as_deref().unwrap_or_default());
        let tip = format!(
            "{}: {}\n{place}",
            model::name(&point.name),
            (self.spell)(value)
        );
        let (x, y) = (position as f64, value as f64);
        let letter = run.map(colours::letter_of_run).unwrap_or_default();
        plot.dot(&format!("{colour} above"), Point { x, y }, letter, tip);
    }
}
