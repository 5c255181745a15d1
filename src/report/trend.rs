//! Many runs in a row, each with its step time and peak memory.

use std::collections::{BTreeMap, BTreeSet};

use super::TrendBy;
use super::natural;
use super::subject::Subject;
use super::table::Cell;
use crate::analysis::{self, Statement};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::query::Session;
use crate::question::{self, ResultSet, Row};

/// The column `labels` of `runs` cannot be split again, since a value can hold spaces.
const LABELS_SQL: &str = "SELECT run, unnest(map_keys(labels)) AS label, unnest(map_values(labels)) AS value FROM sources";

#[derive(Clone, PartialEq)]
pub(super) enum Order {
    Time,
    /// The values of this label are numbers.
    Number(String),
    /// The values of this label come in the order of their first runs, as commits do.
    FirstSeen(String),
    /// Of the runs, which record no time, or of the captures.
    Name,
}

#[derive(Clone)]
pub(super) struct TrendPoint {
    pub name: String,
    /// Such as `2026-12-26 06:33:05`, in UTC.
    pub time: Option<String>,
    /// What it is ordered by. `None` if it lacks that.
    pub place: Option<String>,
    pub median_step_ns: Option<i64>,
    pub peak_bytes: Option<i64>,
    pub is_damaged: bool,
}

#[derive(Clone)]
pub(super) struct Trend {
    pub order: Order,
    /// Whether the points are captures rather than whole runs.
    pub is_of_captures: bool,
    /// In order, with those that have no place first.
    pub points: Vec<TrendPoint>,
}

impl Trend {
    /// It reads no ops.
    pub(super) fn of_runs(session: &Session, by: &TrendBy, control: &Control) -> Result<Trend> {
        let runs = analysis::find("runs")?.with_defaults()?;
        let statements = [runs, Statement::of_sql(LABELS_SQL)];
        let answers = analysis::start_in_turn(session, &statements, control)?;
        let [runs, labels] = question::result_sets(answers)?;

        let mut points: Vec<_> = runs.iter().map(TrendPoint::of_run).collect();
        points.sort_by_cached_key(|point| (point.time.clone(), natural::key(&point.name)));
        let order = match by {
            TrendBy::Label(key) => order_by_label(&mut points, key, &labels)?,
            TrendBy::Time if points.iter().any(|point| point.time.is_some()) => Order::Time,
            TrendBy::Time => {
                for point in &mut points {
                    point.place = Some(point.name.clone());
                }
                Order::Name
            }
        };
        Ok(Trend {
            order,
            is_of_captures: false,
            points,
        })
    }

    /// For a few runs with many captures. A capture's folder is named after its time.
    pub(super) fn of_captures(subjects: &[Subject]) -> Trend {
        let main_loops = subjects.iter().filter(|subject| subject.is_main_loop());
        Trend {
            order: Order::Name,
            is_of_captures: true,
            points: main_loops.map(TrendPoint::of_capture).collect(),
        }
    }

    /// The names of the last `count` points.
    pub(super) fn last(&self, count: usize) -> Vec<&str> {
        let last = &self.points[self.points.len().saturating_sub(count)..];
        last.iter().map(|point| point.name.as_str()).collect()
    }

    /// What each point is.
    pub(super) fn noun(&self) -> &'static str {
        if self.is_of_captures {
            "capture"
        } else {
            "run"
        }
    }

    /// The label that orders it, if one does.
    pub(super) fn label(&self) -> Option<&str> {
        match &self.order {
            Order::Number(key) | Order::FirstSeen(key) => Some(key),
            Order::Time | Order::Name => None,
        }
    }

    /// What shares each place on the axis: the runs with one value of the label, or else one run.
    pub(super) fn places(&self) -> Vec<&[TrendPoint]> {
        let unplaced_count = self.points.partition_point(|point| point.place.is_none());
        let placed = &self.points[unplaced_count..];
        let is_by_label = self.label().is_some();
        let places = placed.chunk_by(|a, b| is_by_label && a.place == b.place);
        places.collect()
    }
}

impl TrendPoint {
    fn of_run(row: Row<'_>) -> TrendPoint {
        let time = Some(Cell::of(row, "time").text.replace('T', " ")).filter(|it| !it.is_empty());
        TrendPoint {
            name: row.text("run").unwrap_or_default().to_owned(),
            place: time.clone(),
            time,
            median_step_ns: row.int("median_step_ns"),
            peak_bytes: row.int("peak_bytes"),
            is_damaged: !matches!(row.text("status"), Some("ok" | "truncated")),
        }
    }

    fn of_capture(subject: &Subject) -> TrendPoint {
        let summary = subject.summary_with_most_steps();
        let place = summary.capture().unwrap_or(summary.name());
        TrendPoint {
            name: subject.title().to_owned(),
            time: None,
            place: Some(place.to_owned()),
            median_step_ns: summary.step_durations().map(|it| it.median_ns as i64),
            peak_bytes: subject.peak_bytes(),
            is_damaged: summary.damaged_source_count() > 0,
        }
    }
}

/// `points` are in order of time, which those with one value keep.
fn order_by_label(points: &mut [TrendPoint], key: &str, labels: &ResultSet) -> Result<Order> {
    let mut values_by_run = BTreeMap::<_, BTreeSet<_>>::new();
    for row in labels.iter().filter(|row| row.text("label") == Some(key)) {
        let values = values_by_run.entry(row.text("run")).or_default();
        values.extend(row.text("value"));
    }
    if values_by_run.is_empty() {
        let known = labels.iter().filter_map(|row| row.text("label"));
        let known = known.map(str::to_owned).collect();
        return Err(Error::nothing_chosen("label", key, known));
    }

    let mut first_positions = BTreeMap::new();
    for (position, point) in points.iter_mut().enumerate() {
        let values = values_by_run.get(&Some(point.name.as_str()));
        point.place = values.map(|values| Vec::from_iter(values.iter().copied()).join(", "));
        if let Some(place) = &point.place {
            first_positions.entry(place.clone()).or_insert(position);
        }
    }
    points.sort_by_cached_key(|point| point.place.as_ref().map(|place| first_positions[place]));

    let number = |text: &str| text.parse::<f64>().ok().filter(|it| it.is_finite());
    if !first_positions.keys().all(|value| number(value).is_some()) {
        return Ok(Order::FirstSeen(key.to_owned()));
    }
    let number_of = |point: &TrendPoint| {
        let value = point.place.as_deref().and_then(number);
        value.unwrap_or(f64::NEG_INFINITY)
    };
    points.sort_by(|a, b| number_of(a).total_cmp(&number_of(b)));
    Ok(Order::Number(key.to_owned()))
}
