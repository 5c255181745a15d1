//! What the page is made of. Every string is plain text, which the templates escape.

use serde::Serialize;

use super::plot::Plot;
use super::table::Table;
use crate::display::escape;
use crate::display::grid;
use crate::display::units;

const MAX_NAME_WIDTH: usize = 160;

#[derive(Serialize)]
pub(super) struct Section {
    pub id: &'static str,
    pub title: &'static str,
    pub lead: &'static str,
    /// Side by side, as far as there is room.
    pub cards: Vec<Card>,
    /// Whether each card needs the page's whole width.
    pub is_wide: bool,
    /// Why something is absent.
    pub absences: Vec<String>,
    pub queries: Vec<Query>,
}

#[derive(Serialize)]
pub(super) struct Query {
    pub command: String,
    pub sql: String,
}

#[derive(Serialize)]
pub(super) struct Card {
    /// Its position among the runs. `None` if the card shows them all.
    pub run: Option<usize>,
    pub parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "it", rename_all = "snake_case")]
pub(super) enum Part {
    Heading(String),
    /// Small print, such as what has been summarised.
    Note(String),
    /// Each a value and what it is.
    Figures(Vec<(String, String)>),
    /// Each a text and the analysis that shows it.
    Findings(Vec<(String, String)>),
    /// Each a colour and what it means.
    Legend(Vec<(String, String)>),
    /// Side by side, as far as there is room.
    Groups(Vec<Vec<Part>>),
    Bars(Vec<Bar>),
    Plot(Plot),
    Table(Table),
    Timeline(Timeline),
}

#[derive(Serialize)]
pub(super) struct Bar {
    pub label: String,
    pub value: String,
    pub blocks: Vec<Block>,
}

/// A coloured rectangle. Places and sizes are percentages of what holds it.
#[derive(Default, Serialize)]
pub(super) struct Block {
    pub left: f64,
    pub width: f64,
    pub bottom: f64,
    pub height: f64,
    /// A class of the style sheet.
    pub colour: String,
    pub label: String,
    pub tip: String,
}

#[derive(Serialize)]
pub(super) struct Timeline {
    pub ticks: Vec<(f64, String)>,
    /// Each a title and its lanes.
    pub tracks: Vec<(String, Vec<Vec<Block>>)>,
}

/// `part` of `whole`, with no more digits than a zoomed chart can show.
pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        (1e5 * (part / whole).clamp(0.0, 1.0)).round() / 1e3
    } else {
        0.0
    }
}

/// Text from a profile, without marks that would reorder the line around it, and of bounded length.
pub(super) fn text(text: &str, max_width: usize) -> String {
    // Marks of no width are not counted by `shorten`.
    grid::shorten(&escape::terminal(text), max_width)
        .chars()
        .take(2 * max_width)
        .collect()
}

pub(super) fn name(name: &str) -> String {
    text(name, MAX_NAME_WIDTH)
}

pub(super) fn time(time_ns: i64) -> String {
    units::duration(time_ns as f64)
}

pub(super) fn size(bytes: i64) -> String {
    units::bytes(bytes as f64)
}

pub(super) fn count(count: usize, noun: &str) -> String {
    units::count(count as u64, noun)
}
