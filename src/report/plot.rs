//! Charts with two axes. Every place in them is a percentage, so that they fit any width.

use serde::Serialize;

use super::colours::{self, LegendEntry};
use super::model::{Block, percent};
use crate::display::units;

const X_TICK_COUNT: usize = 8;
const Y_TICK_COUNT: usize = 6;
/// For each line that has too many points for a dot on each.
const MAX_PROBES: usize = 40;

/// A pair of values, in the units of the axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Nanoseconds,
    Bytes,
    Count,
}

/// A labelled mark on an axis.
#[derive(Serialize)]
pub(super) struct Tick {
    #[serde(skip)]
    value: f64,
    /// A percentage of the axis.
    place: f64,
    label: String,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    pub unit: Unit,
}

impl Axis {
    pub(super) fn up_to(high: f64, unit: Unit) -> Axis {
        Axis {
            low: 0.0,
            high,
            unit,
        }
    }

    /// How far along the axis a value lies, as a percentage. One beyond an end is at that end.
    pub(super) fn place(&self, value: f64) -> f64 {
        percent(value - self.low, self.high - self.low)
    }

    /// Marks at round values, which cut the axis into at most about `count` stretches.
    pub(super) fn ticks(&self, count: usize) -> Vec<Tick> {
        let spacing = self.round_spacing(((self.high - self.low) / count as f64).max(1.0));
        let first_multiple = (self.low / spacing).ceil();
        let mut ticks = Vec::new();
        for index in 0..=count {
            // Adding zero turns -0 into 0, which prints without a sign.
            let value = (first_multiple + index as f64) * spacing + 0.0;
            if value <= self.high {
                ticks.push(Tick {
                    value,
                    place: self.place(value),
                    label: self.label(value),
                });
            }
        }
        ticks
    }

    /// The smallest round number that is at least `least`. For bytes that is a power of two, and
    /// otherwise 1, 2 or 5 times a power of ten.
    fn round_spacing(&self, least: f64) -> f64 {
        if self.unit == Unit::Bytes {
            return least.log2().ceil().exp2();
        }
        let power = 10_f64.powf(least.log10().floor());
        [power, 2.0 * power, 5.0 * power]
            .into_iter()
            .find(|spacing| *spacing >= least)
            .unwrap_or(10.0 * power)
    }

    /// The value with its unit, and with the digits that tell it from its neighbours: `1.5 ms`, or
    /// `6.9605 s` on an axis that covers a few milliseconds.
    fn label(&self, value: f64) -> String {
        let rounded = match self.unit {
            Unit::Nanoseconds if value != 0.0 => units::duration(value),
            Unit::Bytes if value != 0.0 => return without_trailing_zeros(units::bytes(value)),
            _ => return format!("{value:.0}"),
        };
        let symbol = rounded.rsplit(' ').next().unwrap_or_default();
        // Each unit of time is a thousand of the one before, up to the second.
        let unit_ns = [1e9, 1e6, 1e3].into_iter().find(|it| value.abs() >= *it);
        format!("{} {symbol}", value / unit_ns.unwrap_or(1.0))
    }
}

/// `1.5 MiB` rather than `1.50 MiB`.
fn without_trailing_zeros(quantity: String) -> String {
    match quantity.split_once(' ') {
        Some((number, unit)) if number.contains('.') => {
            let number = number.trim_end_matches('0').trim_end_matches('.');
            format!("{number} {unit}")
        }
        _ => quantity,
    }
}

/// A line or an area, in an SVG that is 100 wide and 100 high.
#[derive(Serialize)]
struct SvgPath {
    /// Classes of the style sheet.
    style: String,
    /// The attribute `d`.
    commands: String,
}

#[derive(Serialize)]
pub(super) struct Plot {
    #[serde(skip)]
    x: Axis,
    #[serde(skip)]
    y: Axis,
    x_title: String,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    paths: Vec<SvgPath>,
    dots: Vec<Block>,
    pub blocks: Vec<Block>,
}

impl Plot {
    pub(super) fn new(x: Axis, y: Axis, x_title: &str) -> Plot {
        Plot {
            x,
            y,
            x_title: x_title.to_owned(),
            x_ticks: x.ticks(X_TICK_COUNT),
            y_ticks: y.ticks(Y_TICK_COUNT),
            paths: Vec::new(),
            dots: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// For an x axis whose values are positions in `names`: labels each tick with its name, and
    /// drops those that lie outside the list.
    pub(super) fn name_x_positions(&mut self, names: &[String]) {
        let positions = 0.0..names.len() as f64;
        self.x_ticks.retain(|tick| positions.contains(&tick.value));
        for tick in &mut self.x_ticks {
            tick.label = names[tick.value as usize].clone();
        }
    }

    /// Joins the points in order. With no points, it draws nothing.
    pub(super) fn line(&mut self, style: &str, points: &[Point]) {
        if points.is_empty() {
            return;
        }
        let mut coordinates = Vec::new();
        for point in points {
            let from_left = self.x.place(point.x);
            let from_top = 100.0 - self.y.place(point.y);
            coordinates.push(format!("{from_left:.2},{from_top:.1}"));
        }
        self.paths.push(SvgPath {
            style: style.to_owned(),
            commands: format!("M{}", coordinates.join(" ")),
        });
    }

    pub(super) fn dot(&mut self, colour: &str, point: Point, label: String, tip: String) {
        self.dots.push(Block {
            left: self.x.place(point.x),
            bottom: self.y.place(point.y),
            colour: colour.to_owned(),
            label,
            tip,
            ..Block::default()
        });
    }

    /// Gives a line's figures to a reader who asks: at the highest point of each short stretch, it
    /// puts a dot that shows only while it is read. `tip_at` takes a position in `points`.
    pub(super) fn probes(
        &mut self,
        colour: &str,
        points: &[Point],
        tip_at: impl Fn(usize) -> String,
    ) {
        let positions: Vec<usize> = (0..points.len()).collect();
        for stretch in positions.chunks(points.len().div_ceil(MAX_PROBES).max(1)) {
            let highest = stretch
                .iter()
                .max_by(|a, b| points[**a].y.total_cmp(&points[**b].y));
            if let Some(&position) = highest {
                let style = format!("{colour} probe");
                self.dot(&style, points[position], String::new(), tip_at(position));
            }
        }
    }

    /// An entry for each colour that has been drawn.
    pub(super) fn legend(&self) -> Vec<LegendEntry> {
        let marks = self.dots.iter().chain(&self.blocks);
        let of_paths = self.paths.iter().map(|path| path.style.as_str());
        colours::entries(of_paths.chain(marks.map(|mark| mark.colour.as_str())))
    }
}

/// Thins a line to at most `limit` points. It keeps the lowest and the highest of each short
/// stretch, in their order, so that no spike is lost.
pub(super) fn keep_extremes(points: &[Point], limit: usize) -> Vec<Point> {
    if points.len() <= limit {
        return points.to_vec();
    }
    let stretch_count = (limit / 2).max(1);
    let mut kept = Vec::new();
    for stretch in points.chunks(points.len().div_ceil(stretch_count)) {
        // Of equal points these are the first and the last, so a flat stretch keeps its ends.
        let mut lowest = 0;
        let mut highest = 0;
        for (position, point) in stretch.iter().enumerate() {
            if point.y < stretch[lowest].y {
                lowest = position;
            }
            if point.y >= stretch[highest].y {
                highest = position;
            }
        }
        kept.push(stretch[lowest.min(highest)]);
        kept.push(stretch[lowest.max(highest)]);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ticks(4).into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        assert_eq!(
            labels(Axis::up_to(1.7e6, Unit::Nanoseconds)),
            ["0", "500 µs", "1 ms", "1.5 ms"]
        );
        assert_eq!(
            labels(Axis::up_to(28_716_072.0, Unit::Bytes)),
            ["0", "8 MiB", "16 MiB", "24 MiB"]
        );
        let two_steps = Axis {
            low: -0.5,
            high: 1.5,
            unit: Unit::Count,
        };
        assert_eq!(labels(two_steps), ["0", "1"]);
        assert_eq!(labels(Axis::up_to(0.0, Unit::Bytes)), ["0"]);
        let late_and_short = Axis {
            low: 6_960_400_000.0,
            high: 6_961_600_000.0,
            unit: Unit::Nanoseconds,
        };
        assert_eq!(labels(late_and_short), ["6.9605 s", "6.961 s", "6.9615 s"]);
    }

    #[test]
    fn thinning_keeps_a_single_spike_and_a_single_dip() {
        let mut points: Vec<_> = (0..10_000)
            .map(|x| Point {
                x: x.into(),
                y: 0.0,
            })
            .collect();
        let spike = Point { x: 777.0, y: 9.0 };
        let dip = Point { x: 778.0, y: -9.0 };
        points[777] = spike;
        points[778] = dip;

        let kept = keep_extremes(&points, 100);
        assert!(kept.len() <= 100);
        assert!(kept.windows(2).any(|pair| pair == [spike, dip]));
    }
}
