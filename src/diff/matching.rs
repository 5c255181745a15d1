//! Decides which op of the base is which op of the candidate.
//!
//! Names alone do not say, because serial numbers keep them unique and can change with any edit.
//! XLA adds one after a dot, as in `fusion.12` (XLA, `xla/service/name_uniquer.cc`), and a
//! framework after an underscore, as in `dense_3/MatMul`. Ops that differ only in those numbers
//! form a family, and are matched within it: by where they came from, if that is known, and then by
//! name.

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
    /// `None` unless the op is an HLO instruction whose line is known.
    pub source: Option<Box<Source>>,
}

/// The user's line that led to an op, and the phase in which it did.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub file: String,
    pub line: i64,
    pub phase: String,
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
    // A side that an older version exported, or whose capture has no HLO, knows less of its ops.
    let has_lines = ops
        .as_ref()
        .map(|ops| ops.iter().any(|op| op.source.is_some()));
    let are_equally_known = has_lines.base == has_lines.candidate;
    let mut groups = Vec::new();
    for family in split(ops, family_of).into_values() {
        let lacks_origins = family.any(|ops| ops.iter().all(|op| op.framework_name.is_empty()));
        if !are_equally_known && lacks_origins {
            groups.push(family);
        } else {
            groups.extend(
                split_by_origin(family)
                    .into_iter()
                    .flat_map(split_by_source),
            );
        }
    }
    groups.into_iter().flat_map(pair_up_by_name).collect()
}

fn split<'a, K: Ord>(
    ops: OpMatch<'a>,
    key_of: impl Fn(&'a OpKey) -> K,
) -> BTreeMap<K, OpMatch<'a>> {
    let mut groups = BTreeMap::<K, OpMatch<'a>>::new();
    for op in ops.base {
        groups.entry(key_of(op)).or_default().base.push(op);
    }
    for op in ops.candidate {
        groups.entry(key_of(op)).or_default().candidate.push(op);
    }
    groups
}

fn family_of(op: &OpKey) -> (String, &str, &str, bool, &str) {
    let stem = split_numbers(&op.name).stem;
    (stem, &op.op_type, &op.device_type, op.is_launch, &op.module)
}

/// Ops from different framework ops are different, unless only a scope was renamed: their framework
/// ops are then each on one side alone, and their line is the same.
fn split_by_origin(family: OpMatch<'_>) -> Vec<OpMatch<'_>> {
    let mut groups = Vec::new();
    let mut one_sided = OpMatch::default();
    for group in split(family, |op| &op.framework_name).into_values() {
        if group.any(Vec::is_empty) && group.iter().flatten().all(|op| op.source.is_some()) {
            one_sided.base.extend(group.base);
            one_sided.candidate.extend(group.candidate);
        } else {
            groups.push(group);
        }
    }
    groups.extend(split(one_sided, |op| &op.source).into_values());
    groups
}

/// An edit moves the lines below it but keeps their order. So if both sides have equally many lines
/// in a file, the first goes with the first. If one side only adds some, equal lines go together.
fn split_by_source(ops: OpMatch<'_>) -> Vec<OpMatch<'_>> {
    if ops.any(|ops| ops.iter().all(|op| op.source.is_none())) {
        return vec![ops];
    }
    let line_of = |op: &OpKey| op.source.as_ref().map(|source| source.line);
    let mut groups = Vec::new();
    for of_file in split(ops, |op| op.source.as_ref().map(|it| (&it.file, &it.phase))).into_values()
    {
        let lines = of_file
            .as_ref()
            .map(|ops| ops.iter().map(|op| line_of(op)).collect::<BTreeSet<_>>());
        if lines.base.len() == lines.candidate.len() {
            let by_line = split(of_file, line_of).into_values();
            let (base, candidate): (Vec<_>, Vec<_>) =
                by_line.map(|it| (it.base, it.candidate)).unzip();
            let [base, candidate] =
                [base, candidate].map(|side| side.into_iter().filter(|ops| !ops.is_empty()));
            groups.extend(
                base.zip(candidate)
                    .map(|(base, candidate)| Both::new(base, candidate)),
            );
        } else if has_all_of_the_other(&lines) {
            groups.extend(split(of_file, line_of).into_values());
        } else {
            groups.push(of_file);
        }
    }
    groups
}

fn has_all_of_the_other<T: Ord>(sides: &Both<BTreeSet<T>>) -> bool {
    sides.base.is_subset(&sides.candidate) || sides.candidate.is_subset(&sides.base)
}

/// Matches equal names where they can be trusted, and then the rest in numeric order.
fn pair_up_by_name(ops: OpMatch<'_>) -> Vec<OpMatch<'_>> {
    let kept_names = names_that_are_kept(&ops);
    let mut by_name = split(ops, |op| kept_names.get(&op.name[..]).copied());
    let Both { base, candidate } = by_name.remove(&None).unwrap_or_default().map(|mut ops| {
        ops.sort_by_cached_key(|op| (split_numbers(&op.name).numbers, *op));
        ops
    });

    let mut matches: Vec<_> = by_name.into_values().collect();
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
fn names_that_are_kept<'a>(ops: &OpMatch<'a>) -> BTreeSet<&'a str> {
    let names = ops
        .as_ref()
        .map(|ops| ops.iter().map(|op| &op.name[..]).collect::<BTreeSet<_>>());
    let is_compiled = names.iter().flatten().any(|name| has_xla_number(name));
    if is_compiled && !has_all_of_the_other(&names) {
        return BTreeSet::new();
    }
    names.base.intersection(&names.candidate).copied().collect()
}

fn has_xla_number(name: &str) -> bool {
    let mut after_dots = name.split('.').skip(1);
    after_dots.any(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each op is `name`, `name@line` or `name@line<framework_op`.
    fn ops_named(names: &str) -> Vec<OpKey> {
        let op_named = |text: &str| {
            let (text, framework_name) = text.split_once('<').unwrap_or((text, ""));
            let (name, line) = text.split_once('@').unwrap_or((text, ""));
            let source_at = |line| {
                Box::new(Source {
                    line,
                    ..Source::default()
                })
            };
            OpKey {
                name: name.into(),
                framework_name: framework_name.into(),
                source: line.parse().ok().map(source_at),
                ..OpKey::default()
            }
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
    fn lines_tell_which_fusion_is_which() {
        let swapped = ["f.1>f.2", "f.2>f.1"];
        assert_eq!(pairs("f.1@10 f.2@20", "f.2@10 f.1@20"), swapped);
        assert_eq!(pairs("f.1@10 f.2@20", "f.2@20 f.1@30"), swapped);
        assert_eq!(pairs("f.1@20", "f.1@10 f.2@20"), [">f.1", "f.1>f.2"]);
        // Lines were added and moved, so they say nothing.
        assert_eq!(pairs("f.1@20", "f.2@11 f.3@21"), ["f.1>f.2+f.3"]);
    }

    #[test]
    fn a_renamed_scope_and_a_side_without_hlo_lose_no_op() {
        assert_eq!(pairs("f.1@10<a", "f.2@10<b"), ["f.1>f.2"]);
        assert_eq!(pairs("f.1@10<a", "f.1@20<b"), ["f.1>", ">f.1"]);
        assert_eq!(
            pairs("f.1 f.2", "f.1@20<a f.2@10<b"),
            ["f.1>f.1", "f.2>f.2"]
        );
    }

    #[test]
    fn graph_nodes_keep_their_names_first() {
        assert_eq!(
            pairs("a_1 a_2 b", "a_2 a_3 c"),
            ["a_2>a_2", "a_1>a_3", "b>", ">c"]
        );
    }
}
