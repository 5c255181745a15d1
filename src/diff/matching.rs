//! Which op of the base is which op of the candidate, when a compiler or a framework has renumbered them.

use std::collections::{BTreeMap, BTreeSet};

/// An op, wherever and however often it ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Op {
    pub name: String,
    pub op_type: String,
    /// `GPU` for `GPU:1`: which of several a job is given is chance.
    pub device_type: String,
    pub is_launch: bool,
    /// Empty unless the op is an HLO instruction whose origin is recorded.
    pub framework_name: String,
    /// Without digits, which change with each compilation.
    pub module: String,
}

/// The ops of each side that are compared as one. Usually there is one on each; a side with none lacks the op.
pub(super) type Match<'a> = [Vec<&'a Op>; 2];

/// A name without its serial numbers, and those numbers: `dense_2/fusion.12.clone` has 2 and 12.
pub(super) fn split_numbers(name: &str) -> (String, Vec<u64>) {
    let (mut stem, mut numbers) = (String::new(), Vec::new());
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let after = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let is_serial = matches!(first, '.' | '_') && !after.starts_with(char::is_alphabetic);
        match rest[..rest.len() - after.len()]
            .parse()
            .ok()
            .filter(|_| is_serial)
        {
            Some(number) => {
                numbers.push(number);
                rest = after;
            }
            None => stem.push(first),
        }
    }
    (stem, numbers)
}

pub(super) fn pair_up<'a>(sides: [Vec<&'a Op>; 2]) -> Vec<Match<'a>> {
    let mut families = BTreeMap::<Op, Match<'a>>::new();
    for (side, ops) in sides.into_iter().enumerate() {
        for op in ops {
            families
                .entry(Op {
                    name: split_numbers(&op.name).0,
                    ..op.clone()
                })
                .or_default()[side]
                .push(op);
        }
    }
    families.into_values().flat_map(pair_up_family).collect()
}

/// The ops of a family differ only in their numbers.
fn pair_up_family(mut family: Match<'_>) -> Vec<Match<'_>> {
    family
        .iter_mut()
        .for_each(|ops| ops.sort_by_cached_key(|op| (split_numbers(&op.name).1, *op)));
    let [base, candidate] = family
        .each_ref()
        .map(|ops| ops.iter().copied().collect::<BTreeSet<_>>());
    // XLA numbers instructions afresh, so `fusion.3` of one compilation need not be that of the next.
    let is_compiled = family.iter().flatten().any(|op| {
        op.name
            .split('.')
            .skip(1)
            .any(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()))
    });
    let names_hold = !is_compiled || base.is_subset(&candidate) || candidate.is_subset(&base);
    let shared: BTreeSet<_> = base
        .intersection(&candidate)
        .copied()
        .filter(|_| names_hold)
        .collect();
    family
        .iter_mut()
        .for_each(|ops| ops.retain(|op| !shared.contains(op)));

    let mut matches: Vec<_> = shared.into_iter().map(|op| [vec![op], vec![op]]).collect();
    let [base, candidate] = family;
    if base.len() == candidate.len() {
        matches.extend(
            base.into_iter()
                .zip(candidate)
                .map(|(base, candidate)| [vec![base], vec![candidate]]),
        );
    } else if base.is_empty() || candidate.is_empty() {
        matches.extend(base.into_iter().map(|op| [vec![op], vec![]]));
        matches.extend(candidate.into_iter().map(|op| [vec![], vec![op]]));
    } else {
        matches.push([base, candidate]);
    }
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(base: &str, candidate: &str) -> Vec<String> {
        let ops = |names: &str| {
            names
                .split(' ')
                .map(|name| Op {
                    name: name.into(),
                    ..Op::default()
                })
                .collect()
        };
        let sides: [Vec<Op>; 2] = [ops(base), ops(candidate)];
        let names = |ops: &Vec<&Op>| {
            ops.iter()
                .map(|op| &op.name[..])
                .collect::<Vec<_>>()
                .join("+")
        };
        let matches = pair_up(sides.each_ref().map(|ops| ops.iter().collect()));
        matches
            .iter()
            .map(|[base, candidate]| format!("{}>{}", names(base), names(candidate)))
            .collect()
    }

    #[test]
    fn only_serial_numbers_leave_a_name() {
        assert_eq!(
            split_numbers("dense_2/fusion.12.clone"),
            ("dense/fusion.clone".into(), vec![2, 12])
        );
        assert_eq!(
            split_numbers("conv1/Conv2D_3x3é_"),
            ("conv1/Conv2D_3x3é_".into(), vec![])
        );
    }

    #[test]
    fn compiled_ops_pair_in_order_and_are_pooled_when_that_cannot_be_told() {
        assert_eq!(pairs("f.9 f.10", "f.10 f.11"), ["f.9>f.10", "f.10>f.11"]);
        assert_eq!(pairs("f.1", "f.1 f.2"), ["f.1>f.1", ">f.2"]);
        assert_eq!(pairs("f.1 f.2", "f.2 f.3 f.4"), ["f.1+f.2>f.2+f.3+f.4"]);
    }

    #[test]
    fn graph_nodes_keep_their_names_first() {
        assert_eq!(
            pairs("a_1 a_2 b", "a_2 a_3 c"),
            ["a_2>a_2", "a_1>a_3", "b>", ">c"]
        );
    }
}
