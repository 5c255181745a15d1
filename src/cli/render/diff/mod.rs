//! What `diff` found, and the wording of its notes. `page` lays it out.

mod page;

use arrow::array::RecordBatch;
use steplake::diff::{Comparison, Note, Pair, Pairs};

pub(crate) use self::page::DiffLayout;

const MAX_NAMED_RUNS: usize = 4;

/// What `diff` found.
pub(crate) enum Judged {
    Whole(Box<Comparison>),
    Paired(Pairs),
}

impl Judged {
    pub(crate) fn is_regression(&self) -> bool {
        match self {
            Judged::Whole(comparison) => comparison.is_regression(),
            Judged::Paired(pairs) => pairs.is_regression(),
        }
    }

    pub(crate) fn is_inconclusive(&self) -> bool {
        match self {
            Judged::Whole(comparison) => comparison.is_inconclusive(),
            Judged::Paired(pairs) => pairs.is_inconclusive(),
        }
    }

    pub(crate) fn to_batch(&self) -> steplake::Result<RecordBatch> {
        match self {
            Judged::Whole(comparison) => comparison.to_batch(),
            Judged::Paired(pairs) => pairs.to_batch(),
        }
    }

    /// The result in one line.
    pub(crate) fn headline(&self) -> String {
        match self {
            Judged::Whole(comparison) => comparison.headline(),
            Judged::Paired(pairs) => pairs.headline(),
        }
    }

    /// All the notes, for formats whose rows have no place for them.
    pub(crate) fn notes(&self) -> Vec<String> {
        match self {
            Judged::Whole(comparison) => comparison.notes().iter().map(note).collect(),
            Judged::Paired(pairs) => {
                let mut notes = Vec::from_iter(unpaired_note(pairs));
                for pair in pairs.pairs() {
                    let own = pair.comparison.notes().iter().map(note);
                    notes.extend(own.map(|text| format!("{}: {text}", pair_title(pair))));
                }
                notes
            }
        }
    }

    pub(crate) fn page(&self, layout: DiffLayout) -> String {
        page::render(self, layout)
    }
}

/// Nothing is left of the names of two single runs, so the candidate's stands in.
fn pair_title(pair: &Pair) -> &str {
    match pair.comparison.candidate().runs.first() {
        Some(run) if pair.key.is_empty() => run,
        _ => &pair.key,
    }
}

fn unpaired_note(pairs: &Pairs) -> Option<String> {
    let runs = pairs.unpaired_runs();
    (!runs.is_empty()).then(|| format!("Not judged, for want of a match: {}.", first_names(runs)))
}

/// A note, with the command that helps.
fn note(note: &Note) -> String {
    let mut text = note.message().to_owned();
    match note.analysis() {
        Some("steps") => text += " `steplake analyze steps` says how to mark them.",
        Some("findings") => text += " Run `steplake summary` on the candidate to find it.",
        _ => {}
    }
    if note.suggests_pairs() {
        text += " `--pair-by name` or `--pair-by LABEL` judges matching runs pair by pair.";
    }
    text
}

fn first_names(runs: &[String]) -> String {
    let mut names: Vec<_> = runs.iter().take(MAX_NAMED_RUNS).cloned().collect();
    if runs.len() > MAX_NAMED_RUNS {
        names.push(format!("and {} more", runs.len() - MAX_NAMED_RUNS));
    }
    names.join(", ")
}
