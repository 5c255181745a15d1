//! Devices or allocators whose figures read the same, and one name for them all.

use indexmap::IndexMap;

/// Up to this many names are listed, where they are too unlike for a range.
const MAX_LISTED: usize = 2;

/// Groups `(name, figures)` by the figures, in the order of each group's first member.
pub(super) fn group<F: Eq + std::hash::Hash>(
    members: impl IntoIterator<Item = (String, F)>,
) -> Vec<(Vec<String>, F)> {
    let mut by_figures = IndexMap::<F, Vec<String>>::new();
    for (name, figures) in members {
        by_figures.entry(figures).or_default().push(name);
    }
    by_figures
        .into_iter()
        .map(|(figures, names)| (names, figures))
        .collect()
}

/// Such as `TPU:0-3`, `GPU_[4,6]_bfc` or `a and 7 more`.
pub(super) fn shared_name(names: &[String]) -> String {
    match names {
        [first, _, ..] => with_ranges(names).unwrap_or_else(|| match names.len() {
            ..=MAX_LISTED => names.join(", "),
            count => format!("{first} and {} more", count - 1),
        }),
        _ => names.concat(),
    }
}

/// `None` unless the names differ in one number, and in nothing else.
fn with_ranges(names: &[String]) -> Option<String> {
    let first = names.first()?;
    let is_digit = |it: char| it.is_ascii_digit();
    let mut number_starts = first.match_indices(is_digit).map(|(start, _)| start);
    number_starts.find_map(|start| {
        let (before, rest) = first.split_at(start);
        let after = rest.trim_start_matches(is_digit);
        let number_of = |name: &String| {
            let digits = name.strip_prefix(before)?.strip_suffix(after)?;
            // `07` would come back as `7`.
            digits
                .parse::<u32>()
                .ok()
                .filter(|number| number.to_string() == digits)
        };
        let numbers = names.iter().map(number_of).collect::<Option<Vec<_>>>()?;
        (!before.ends_with(is_digit)).then(|| match after {
            "" => format!("{before}{}", ranges(numbers)),
            _ => format!("{before}[{}]{after}", ranges(numbers)),
        })
    })
}

fn ranges(mut numbers: Vec<u32>) -> String {
    numbers.sort_unstable();
    let stretches = numbers
        .chunk_by(|a, b| b - a == 1)
        .map(|stretch| match stretch {
            [first, .., last] => format!("{first}-{last}"),
            _ => stretch[0].to_string(),
        });
    stretches.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_name_claims_no_device_that_is_not_in_it() {
        for (names, expected) in [
            ("GPU:0", "GPU:0"),
            ("TPU:0;TPU:1;TPU:2;TPU:3", "TPU:0-3"),
            ("GPU:10;GPU:9;GPU:1", "GPU:1,9-10"),
            ("GPU_6_bfc;GPU_4_bfc", "GPU_[4,6]_bfc"),
            ("rank 0 CPU:0;rank 1 CPU:0", "rank [0-1] CPU:0"),
            ("rank 0 GPU:0;rank 1 GPU:1", "rank 0 GPU:0, rank 1 GPU:1"),
            ("n07;n08;n09", "n07 and 2 more"),
        ] {
            let names: Vec<_> = names.split(';').map(str::to_owned).collect();
            assert_eq!(shared_name(&names), expected);
        }
    }
}
