//! What the page is made of: sections hold cards, and cards hold parts.
//!
//! Every string is plain text, which the templates escape. A colour is a class of the style sheet.

use serde::Serialize;

use super::colours::LegendEntry;
use super::plot::{Plot, Tick};
use super::table::Table;
use crate::display::{escape, grid, units};

/// In columns of text.
pub(super) const MAX_NAME_WIDTH: usize = 160;
const MAX_SENTENCE_WIDTH: usize = 600;

/// The sections that have something to show, and why the others do not.
pub(super) struct Contents {
    pub sections: Vec<Section>,
    pub absent: Vec<AbsentSection>,
}

#[derive(Serialize)]
pub(super) struct Section {
    pub id: &'static str,
    pub title: &'static str,
    /// How to read the section.
    pub lead: &'static str,
    /// They stand side by side, as far as there is room.
    pub cards: Vec<Card>,
    pub card_width: CardWidth,
    /// Which runs have nothing to show, and why.
    pub absences: Vec<String>,
    pub queries: Vec<ShownQuery>,
}

/// The least that a card needs of a wide page.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CardWidth {
    Third,
    Half,
    Whole,
}

#[derive(Serialize)]
pub(super) struct AbsentSection {
    pub id: &'static str,
    pub title: &'static str,
    pub reasons: Vec<String>,
}

/// How a reader can get a section's figures.
#[derive(Serialize)]
pub(super) struct ShownQuery {
    pub command: String,
    pub sql: Option<String>,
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
    /// What a card comes to, in a sentence.
    Verdict(String),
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
    /// What it names. Following the link highlights the row that has this name.
    pub subject: String,
    /// The best comes first.
    pub evidence: Vec<Link>,
}

/// A place on the page.
#[derive(Serialize)]
pub(super) struct Link {
    /// The `id` of an element.
    pub target: String,
    pub title: &'static str,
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
    /// Its figures, which show when it is pointed at, touched, or reached with the keys.
    pub tip: String,
    /// In the timeline, those of its ops that a table lists.
    pub op_ids: Vec<usize>,
}

#[derive(Serialize)]
pub(super) struct Timeline {
    pub duration_ns: i64,
    /// For the whole step. The script draws others as the reader zooms.
    pub ticks: Vec<Tick>,
    pub tracks: Vec<TimelineTrack>,
}

#[derive(Serialize)]
pub(super) struct TimelineTrack {
    pub title: String,
    pub lanes: Vec<Vec<Block>>,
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

/// How `value` compares with `base`: `12% longer`, `2.5 times as long`. `None` if `base` is 0.
pub(super) fn change(value: f64, base: f64, words: &ChangeWords) -> Option<String> {
    let ratio = (base > 0.0).then(|| value / base)?;
    let percent = 100.0 * (ratio - 1.0).abs();
    let direction = if ratio < 1.0 { words.less } else { words.more };
    Some(if ratio >= 9.95 {
        format!("{ratio:.0} times as {}", words.much)
    } else if ratio >= 2.0 {
        format!("{ratio:.1} times as {}", words.much)
    } else if percent < 0.05 {
        "the same".to_owned()
    } else if (9.95..99.5).contains(&percent) {
        format!("{percent:.0}% {direction}")
    } else {
        format!("{percent:.1}% {direction}")
    })
}

pub(super) struct ChangeWords {
    more: &'static str,
    less: &'static str,
    much: &'static str,
}

pub(super) const OF_TIME: ChangeWords = ChangeWords {
    more: "longer",
    less: "shorter",
    much: "long",
};
pub(super) const OF_SIZE: ChangeWords = ChangeWords {
    more: "more",
    less: "less",
    much: "much",
};

pub(super) fn count(count: usize, noun: &str) -> String {
    units::count(count as u64, noun)
}
