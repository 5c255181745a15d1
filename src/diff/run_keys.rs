//! What is left of the runs' names once each side's common part is dropped, as `b128` is of
//! `monday_b128` and `tuesday_b128`.

use std::collections::BTreeSet;

use super::both::Both;

/// One key for each name. Of the ways to drop a common part, the one that matches most runs counts.
pub(super) fn of(names: Both<&[&str]>) -> Both<Vec<String>> {
    let words = names.map(|names| names.iter().map(|name| words(name)).collect::<Vec<_>>());
    let ways = [
        words.as_ref().map(|own| without_common_ends(own)),
        Both::new(
            without_own_words(&words.base, &words.candidate),
            without_own_words(&words.candidate, &words.base),
        ),
        names.map(|names| names.iter().map(|name| (*name).to_owned()).collect()),
    ];
    // Of equals, `max_by_key` takes the last: whole names before anything, and then whole words.
    let best = ways.into_iter().max_by_key(|keys| {
        let of_base: BTreeSet<_> = keys.base.iter().collect();
        keys.candidate
            .iter()
            .filter(|key| of_base.contains(key))
            .count()
    });
    best.unwrap_or_default()
}

/// The runs of letters, of digits, and of other characters. So `b128` and `b16` share only the `b`.
fn words(name: &str) -> Vec<&str> {
    let class = |byte: &u8| {
        (
            byte.is_ascii_digit(),
            byte.is_ascii_punctuation() || *byte == b' ',
        )
    };
    let mut rest = name;
    let chunks = name.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let words = chunks.map(|chunk| {
        let word;
        (word, rest) = rest.split_at(chunk.len());
        word
    });
    words.collect()
}

fn key(words: &[&str]) -> String {
    let text = words.concat();
    text.trim_matches(|character: char| character.is_ascii_punctuation())
        .to_owned()
}

fn without_common_ends(names: &[Vec<&str>]) -> Vec<String> {
    let mut rests: Vec<&[&str]> = names.iter().map(Vec::as_slice).collect();
    while let Some(word) = rests.first().and_then(|rest| rest.first())
        && rests.iter().all(|rest| rest.first() == Some(word))
    {
        rests = rests.iter().map(|rest| &rest[1..]).collect();
    }
    while let Some(word) = rests.first().and_then(|rest| rest.last())
        && rests.iter().all(|rest| rest.last() == Some(word))
    {
        rests = rests.iter().map(|rest| &rest[..rest.len() - 1]).collect();
    }
    rests.into_iter().map(key).collect()
}

/// Drops the words that all of a side's names have, and none of the other's.
fn without_own_words(own: &[Vec<&str>], other: &[Vec<&str>]) -> Vec<String> {
    let other_words: BTreeSet<&str> = other.iter().flatten().copied().collect();
    let mut dropped = own.first().cloned().unwrap_or_default();
    dropped
        .retain(|word| !other_words.contains(word) && own.iter().all(|name| name.contains(word)));
    let keys = own.iter().map(|name| {
        let mut kept = name.clone();
        kept.retain(|word| !dropped.contains(word));
        key(&kept)
    });
    keys.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The positions of the names that match.
    fn matches(base: &[&str], candidate: &[&str]) -> Vec<(usize, usize)> {
        let keys = of(Both::new(base, candidate));
        let of_base = keys.base.iter().enumerate();
        let found = of_base.filter_map(|(position, key)| {
            Some((
                position,
                keys.candidate.iter().position(|other| other == key)?,
            ))
        });
        found.collect()
    }

    #[test]
    fn runs_match_by_what_varies_within_a_side() {
        let in_order = [(0, 0), (1, 1)];
        assert_eq!(
            matches(&["c5_b16", "c5_b128"], &["c6_b16", "c6_b128", "c6_b256"]),
            in_order
        );
        assert_eq!(
            matches(&["v_1_s_1", "v_1_s_2"], &["v_2_s_1", "v_2_s_2"]),
            in_order
        );
        assert_eq!(
            matches(&["a_main_x", "b_main_y"], &["a_new_x", "b_new_y"]),
            in_order
        );
        assert_eq!(
            matches(&["größe/alt", "klein/alt"], &["größe/neu", "klein/neu"]),
            in_order
        );
        assert_eq!(matches(&["main_b256"], &["new_b128", "new_b256"]), [(0, 1)]);
        assert_eq!(matches(&["main"], &["branch"]), [(0, 0)]);
        assert_eq!(matches(&["x_1", "x_2"], &["y_3", "y_4"]), []);
    }
}
