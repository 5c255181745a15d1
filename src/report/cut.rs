//! Cutting a list that is too long for the page. A cut keeps what matters most, and says so.

use std::cmp::Reverse;

use super::model::{self, Part};

/// Keeps the `limit` items of most weight, in the order that they had. Of equals it keeps the first.
pub(super) fn keep_weightiest<T, W: Ord>(
    items: &mut Vec<T>,
    limit: usize,
    weight_of: impl Fn(&T) -> W,
) {
    if items.len() <= limit {
        return;
    }
    let mut positions: Vec<usize> = (0..items.len()).collect();
    positions.sort_by_cached_key(|position| Reverse(weight_of(&items[*position])));
    let mut is_kept = vec![false; items.len()];
    for position in &positions[..limit] {
        is_kept[*position] = true;
    }
    let mut verdicts = is_kept.into_iter();
    items.retain(|_| verdicts.next() == Some(true));
}

/// How long a list may be, and the words for saying that it was longer.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub limit: usize,
    /// What the list holds, such as `host`.
    pub noun: &'static str,
    /// Which of them stay, such as `with the slowest steps`.
    pub kept: &'static str,
}

impl Cut {
    /// Gives a note if anything was dropped.
    pub(super) fn apply<T, W: Ord>(
        self,
        items: &mut Vec<T>,
        weight_of: impl Fn(&T) -> W,
    ) -> Option<Part> {
        let note = self.note(items.len());
        keep_weightiest(items, self.limit, weight_of);
        note
    }

    /// Such as "Summarised: of 20 hosts, these are the 8 with the slowest steps."
    pub(super) fn note(self, count: usize) -> Option<Part> {
        let Cut { limit, noun, kept } = self;
        (count > limit).then(|| {
            let all = model::count(count, noun);
            Part::Note(format!(
                "Summarised: of {all}, these are the {limit} {kept}."
            ))
        })
    }
}
