//! What the page is made of: sections hold cards, and cards hold parts.
//!
//! Every string is plain text, which the templates escape. A colour is a class of the style sheet.

use serde::Serialize;

use super::plot::{Plot, Tick};
use super::table::Table;
use crate::display::{escape, grid, units};

/// In columns of text.
const MAX_NAME_WIDTH: usize = 160;
const MAX_SENTENCE_WIDTH: usize = 600;

#[derive(Serialize)]
pub(super) struct Section {
    pub id: &'static str,
    pub title: &'static str,
    /// How to read the section.
    pub lead: &'static str,
    /// They stand side by side, as far as there is room.
    pub cards: Vec<Card>,
    /// Whether each card needs the page's whole width.
    pub is_wide: bool,
    /// Which runs have nothing to show, and why.
    pub absence: Option<String>,
    pub queries: Vec<ShownQuery>,
}

/// How a reader can get a section's figures.
#[derive(Serialize)]
pub(super) struct ShownQuery {
    pub command: String,
    pub sql: String,
}

#[derive(Serialize)]
pub(super) struct Card {
    /// The position of its run among those shown. `None` if the card shows them all.
    pub run: Option<usize>,
    pub parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
pub(super) enum Part {
    Heading(String),
    /// Small print, such as what has been summarised. Backticks mark code.
    Note(String),
    Figures(Vec<Figure>),
    Findings(Vec<ShownFinding>),
    Legend(Vec<LegendEntry>),
    /// They stand side by side, as far as there is room.
    Groups(Vec<Vec<Part>>),
    Bars(Vec<Bar>),
    Plot(Plot),
    Table(Table),
    Timeline(Timeline),
}

impl Part {
    pub(super) fn heading(text: impl Into<String>) -> Part {
        Part::Heading(text.into())
    }

    pub(super) fn note(text: impl Into<String>) -> Part {
        Part::Note(text.into())
    }
}

/// A number in large type, over what it is.
#[derive(Serialize)]
pub(super) struct Figure {
    pub value: String,
    pub title: String,
}

#[derive(Serialize)]
pub(super) struct ShownFinding {
    pub text: String,
    pub advice: String,
    /// The analysis that shows the evidence.
    pub analysis: String,
}

#[derive(PartialEq, Serialize)]
pub(super) struct LegendEntry {
    colour: String,
    meaning: String,
}

impl LegendEntry {
    pub(super) fn new(colour: impl Into<String>, meaning: impl Into<String>) -> LegendEntry {
        LegendEntry {
            colour: colour.into(),
            meaning: meaning.into(),
        }
    }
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
    pub colour: String,
    pub label: String,
    /// What shows under the pointer.
    pub tip: String,
}

#[derive(Serialize)]
pub(super) struct Timeline {
    pub ticks: Vec<Tick>,
    pub tracks: Vec<TimelineTrack>,
}

#[derive(Serialize)]
pub(super) struct TimelineTrack {
    pub title: String,
    pub lanes: Vec<Vec<Block>>,
}

/// The colour of the run at this position.
pub(super) fn run_colour(run: usize) -> String {
    format!("run{run}")
}

/// `part` of `whole`, from 0 to 100. It has three decimals, as many as a zoomed chart can show.
pub(super) fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        (1e5 * (part / whole).clamp(0.0, 1.0)).round() / 1e3
    } else {
        0.0
    }
}

/// Text from a profile, made fit to show: of bounded length, and without the marks that would
/// reorder the line around it.
pub(super) fn text(text: &str, max_width: usize) -> String {
    let shortened = grid::shorten(&escape::terminal(text), max_width).to_string();
    // Combining marks have no width, so the number of characters needs a bound of its own.
    shortened.chars().take(2 * max_width).collect()
}

pub(super) fn name(name: &str) -> String {
    text(name, MAX_NAME_WIDTH)
}

/// A finding or a warning, which may quote names.
pub(super) fn sentence(sentence: &str) -> String {
    text(sentence, MAX_SENTENCE_WIDTH)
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
