//! Charts with two axes, in percentages so that they fit any width.

use serde::Serialize;

use super::model::{Block, percent};
use crate::display::units;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Nanoseconds,
    Bytes,
    Count,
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

    pub(super) fn place(&self, value: f64) -> f64 {
        percent(value - self.low, self.high - self.low)
    }

    /// Round values, at most about `count` of them, each with its place and label.
    pub(super) fn ticks(&self, count: usize) -> Vec<(f64, String)> {
        let least = ((self.high - self.low) / count as f64).max(1.0);
        let power = 10_f64.powf(least.log10().floor());
        let decimal = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|factor| factor * power)
            .find(|step| *step >= least);
        let step = if self.unit == Unit::Bytes {
            least.log2().ceil().exp2()
        } else {
            decimal.unwrap_or(10.0 * power)
        };
        let values =
            (0..=count).map(|index| ((self.low / step).ceil() + index as f64) * step + 0.0);
        values
            .filter(|value| *value <= self.high)
            .map(|value| (self.place(value), self.label(value)))
            .collect()
    }

    fn label(&self, value: f64) -> String {
        let text = match self.unit {
            Unit::Nanoseconds if value != 0.0 => units::duration(value),
            Unit::Bytes if value != 0.0 => units::bytes(value),
            _ => return format!("{value:.0}"),
        };
        match text
            .split_once(' ')
            .filter(|(number, _)| number.contains('.'))
        {
            Some((number, unit)) => format!(
                "{} {unit}",
                number.trim_end_matches('0').trim_end_matches('.')
            ),
            None => text,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Plot {
    #[serde(skip)]
    pub x: Axis,
    #[serde(skip)]
    pub y: Axis,
    x_title: String,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
    /// Each a style and an SVG path.
    paths: Vec<(String, String)>,
    dots: Vec<Block>,
    pub blocks: Vec<Block>,
}

impl Plot {
    pub(super) fn new(x: Axis, y: Axis, x_title: &str) -> Plot {
        let (paths, dots, blocks) = Default::default();
        Plot {
            x,
            y,
            x_title: x_title.to_owned(),
            x_ticks: x.ticks(8),
            y_ticks: y.ticks(6),
            paths,
            dots,
            blocks,
        }
    }

    /// Names the places on the x axis anew, where those are positions and not values.
    pub(super) fn rename_x(&mut self, name_at: impl Fn(usize) -> Option<String>) {
        let rename = |(place, label): &(f64, String)| Some((*place, name_at(label.parse().ok()?)?));
        self.x_ticks = self.x_ticks.iter().filter_map(rename).collect();
    }

    pub(super) fn line(&mut self, style: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let point = |(x, y)| format!("{:.2},{:.1}", self.x.place(x), 100.0 - self.y.place(y));
        let points: Vec<_> = points.into_iter().map(point).collect();
        self.paths.extend(
            (!points.is_empty()).then(|| (style.to_owned(), format!("M{}", points.join(" ")))),
        );
    }

    pub(super) fn dot(&mut self, colour: String, (x, y): (f64, f64), label: String, tip: String) {
        self.dots.push(Block {
            left: self.x.place(x),
            bottom: self.y.place(y),
            colour,
            label,
            tip,
            ..Block::default()
        });
    }
}

/// At most `limit` points in the same order: the lowest and the highest of each stretch, so that no spike is lost.
pub(super) fn keep_extremes(points: &[(f64, f64)], limit: usize) -> Vec<(f64, f64)> {
    if points.len() <= limit {
        return points.to_vec();
    }
    let extremes = |stretch: &[(f64, f64)]| {
        let by_height = |a: &usize, b: &usize| stretch[*a].1.total_cmp(&stretch[*b].1);
        let [low, high] = [
            (0..stretch.len()).min_by(by_height),
            (0..stretch.len()).max_by(by_height),
        ]
        .map(|it| it.unwrap_or(0));
        [stretch[low.min(high)], stretch[low.max(high)]]
    };
    points
        .chunks(points.len().div_ceil((limit / 2).max(1)))
        .flat_map(extremes)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_in_their_unit() {
        let labels = |axis: Axis| {
            axis.ticks(4)
                .into_iter()
                .map(|(_, label)| label)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            labels(Axis::up_to(1.7e6, Unit::Nanoseconds)),
            ["0", "500 µs", "1 ms", "1.5 ms"]
        );
        assert_eq!(
            labels(Axis::up_to(28_716_072.0, Unit::Bytes)),
            ["0", "8 MiB", "16 MiB", "24 MiB"]
        );
        assert_eq!(
            labels(Axis {
                low: -0.5,
                high: 1.5,
                unit: Unit::Count
            }),
            ["0", "1"]
        );
        assert_eq!(labels(Axis::up_to(0.0, Unit::Bytes)), ["0"]);
    }

    #[test]
    fn thinning_keeps_a_single_spike_and_a_single_dip() {
        let height = |x| {
            [(777, 9.0), (778, -9.0)]
                .iter()
                .find(|it| it.0 == x)
                .map_or(0.0, |it| it.1)
        };
        let kept = keep_extremes(
            &(0..10_000)
                .map(|x| (f64::from(x), height(x)))
                .collect::<Vec<_>>(),
            100,
        );
        assert!(
            kept.len() <= 100
                && kept
                    .windows(2)
                    .any(|pair| pair == [(777.0, 9.0), (778.0, -9.0)])
        );
    }
}
