//! Decides which op of the base is which op of the candidate.
//!
//! Names alone do not say, because serial numbers keep them unique and can change with any edit.
//! XLA adds one after a dot, as in `fusion.12` (XLA, `xla/service/name_uniquer.cc`), and a
//! framework after an underscore, as in `dense_3/MatMul`. Ops that differ only in those numbers
//! form a family, and are matched within it.

use std::collections::{BTreeMap, BTreeSet};

use super::both::Both;

/// An op, wherever and however often it ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OpKey {
    pub name: String,
    pub op_type: String,
    /// `GPU` for `GPU:1`, because it is chance which of several devices a job is given.
    pub device_type: String,
    pub is_launch: bool,
    /// Empty unless the op is an HLO instruction whose origin is recorded.
    pub framework_name: String,
    /// The HLO module's name without its digits, which change with each compilation.
    pub module: String,
}

/// The ops of each side that are compared as one. Usually each side has one. A side with none
/// lacks the op.
pub(super) type OpMatch<'a> = Both<Vec<&'a OpKey>>;

/// A name and its serial numbers, apart.
#[derive(Debug, PartialEq)]
pub(super) struct SplitName {
    pub stem: String,
    pub numbers: Vec<u64>,
}

/// Splits `dense_2/fusion.12.clone` into `dense/fusion.clone`, 2 and 12.
pub(super) fn split_numbers(name: &str) -> SplitName {
    let mut stem = String::new();
    let mut numbers = Vec::new();
    let mut rest = name;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let after_digits = rest.trim_start_matches(|next: char| next.is_ascii_digit());
        let digits = &rest[..rest.len() - after_digits.len()];
        // Digits that begin a word, as in `Conv2D_3x3`, are part of the name.
        if matches!(character, '.' | '_')
            && !after_digits.starts_with(char::is_alphabetic)
            && let Ok(number) = digits.parse()
        {
            numbers.push(number);
            rest = after_digits;
        } else {
            stem.push(character);
        }
    }
    SplitName { stem, numbers }
}

/// Puts every op of both sides into exactly one match.
pub(super) fn pair_up(ops: Both<Vec<&OpKey>>) -> Vec<OpMatch<'_>> {
    let mut families = BTreeMap::<OpKey, OpMatch<'_>>::new();
    for op in ops.base {
        families.entry(family_of(op)).or_default().base.push(op);
    }
    for op in ops.candidate {
        let family = families.entry(family_of(op)).or_default();
        family.candidate.push(op);
    }
    families.into_values().flat_map(pair_up_family).collect()
}

fn family_of(op: &OpKey) -> OpKey {
    OpKey {
        name: split_numbers(&op.name).stem,
        ..op.clone()
    }
}

/// Matches equal names where they can be trusted, and then the rest in numeric order.
fn pair_up_family(family: OpMatch<'_>) -> Vec<OpMatch<'_>> {
    let unchanged = ops_that_keep_their_names(&family);
    let Both { base, candidate } = family.map(|mut ops| {
        ops.retain(|op| !unchanged.contains(op));
        ops.sort_by_cached_key(|op| (split_numbers(&op.name).numbers, *op));
        ops
    });

    let mut matches = Vec::new();
    for op in unchanged {
        matches.push(Both::new(vec![op], vec![op]));
    }
    if base.len() == candidate.len() {
        for (base_op, candidate_op) in base.into_iter().zip(candidate) {
            matches.push(Both::new(vec![base_op], vec![candidate_op]));
        }
    } else if base.is_empty() || candidate.is_empty() {
        for removed in base {
            matches.push(Both::new(vec![removed], Vec::new()));
        }
        for added in candidate {
            matches.push(Both::new(Vec::new(), vec![added]));
        }
    } else {
        // There is no telling which is which, so only their sums are compared.
        matches.push(Both::new(base, candidate));
    }
    matches
}

/// XLA numbers instructions afresh, so `fusion.3` of one compilation need not be that of the next.
/// Its names are only trusted if one side has all of the other's.
fn ops_that_keep_their_names<'a>(family: &OpMatch<'a>) -> BTreeSet<&'a OpKey> {
    let base: BTreeSet<_> = family.base.iter().copied().collect();
    let candidate: BTreeSet<_> = family.candidate.iter().copied().collect();
    let is_compiled = family.iter().flatten().any(|op| has_xla_number(&op.name));
    if is_compiled && !base.is_subset(&candidate) && !candidate.is_subset(&base) {
        return BTreeSet::new();
    }
    base.intersection(&candidate).copied().collect()
}

fn has_xla_number(name: &str) -> bool {
    let mut after_dots = name.split('.').skip(1);
    after_dots.any(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ops_named(names: &str) -> Vec<OpKey> {
        let op_named = |name: &str| OpKey {
            name: name.into(),
            ..OpKey::default()
        };
        names.split(' ').map(op_named).collect()
    }

    fn joined_names(ops: &[&OpKey]) -> String {
        let names: Vec<_> = ops.iter().map(|op| op.name.as_str()).collect();
        names.join("+")
    }

    /// Each match as `base>candidate`.
    fn pairs(base: &str, candidate: &str) -> Vec<String> {
        let sides = Both::new(base, candidate).map(ops_named);
        let mut pairs = Vec::new();
        for ops in pair_up(sides.as_ref().map(|ops| ops.iter().collect())) {
            let names = ops.map(|ops| joined_names(&ops));
            pairs.push(format!("{}>{}", names.base, names.candidate));
        }
        pairs
    }

    #[test]
    fn only_serial_numbers_leave_a_name() {
        let numbered = split_numbers("dense_2/fusion.12.clone");
        assert_eq!(numbered.stem, "dense/fusion.clone");
        assert_eq!(numbered.numbers, [2, 12]);
        let plain = split_numbers("conv1/Conv2D_3x3é_");
        assert_eq!(plain.stem, "conv1/Conv2D_3x3é_");
        assert!(plain.numbers.is_empty());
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
