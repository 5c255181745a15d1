//! Long names, cut so that different names stay different.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;

use super::{character_width, width};

/// Each place where a name differs from its like takes room, so only so many are kept.
const MAX_DIFFERENCES: usize = 3;

/// The start of a path keeps this share of the room, however many whole parts its end could show.
const MIN_PATH_HEAD_PERCENT: usize = 15;

/// `names` in their order, each in at most `room` cells. Two are equal only if they were before.
pub(crate) fn distinct(names: &[impl AsRef<str>], room: usize) -> Vec<String> {
    let wholes: IndexSet<&str> = names.iter().map(AsRef::as_ref).collect();
    let (long, short): (Vec<&str>, Vec<&str>) = wholes.iter().partition(|it| width(it) > room);
    let mut cuts = start_cuts(&long);
    for _ in 0..MAX_DIFFERENCES {
        keep_first_differences(&mut cuts, room);
    }

    let mut taken: HashSet<String> = short.into_iter().map(str::to_owned).collect();
    let mut last_number = 1;
    let mut shown = BTreeMap::new();
    for (whole, cut) in long.into_iter().zip(&cuts) {
        let mut text = cut.within(room);
        // With no room for what differs, a number at least says that something does.
        while !taken.insert(text.clone()) {
            last_number += 1;
            let tag = format!("#{last_number}");
            text = cut.within(room.saturating_sub(tag.len())) + &tag;
        }
        shown.insert(whole, text);
    }
    let text_of = |name: &str| shown.get(name).map_or(name, String::as_str).to_owned();
    names.iter().map(|name| text_of(name.as_ref())).collect()
}

/// A name, and what matters most in it.
struct Cut {
    characters: Vec<char>,
    shape: Shape,
    /// The positions at which it differs from names that would otherwise look the same.
    differences: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A function with its arguments, which says most at its start.
    Signature,
    /// Folders or scopes, which say most at their end.
    Path,
    Other,
}

fn start_cuts(names: &[&str]) -> Vec<Cut> {
    let briefs: Vec<_> = names.iter().map(|name| brief_signature(name)).collect();
    let mut uses = BTreeMap::<_, usize>::new();
    for brief in briefs.iter().flatten() {
        *uses.entry(brief).or_default() += 1;
    }
    let cut_of = |(name, brief): (&&str, &Option<String>)| {
        let (text, shape) = match brief {
            Some(brief) if uses[brief] == 1 => (brief.as_str(), Shape::Signature),
            Some(_) => (*name, Shape::Signature),
            None if name.contains('/') => (*name, Shape::Path),
            None => (*name, Shape::Other),
        };
        Cut {
            characters: text.chars().collect(),
            shape,
            differences: Vec::new(),
        }
    };
    names.iter().zip(&briefs).map(cut_of).collect()
}

/// A GPU kernel's C++ signature without its return type and namespaces, which most kernels share.
fn brief_signature(name: &str) -> Option<String> {
    let is_template = name.contains(">(") && name.ends_with(')');
    let signature = name.strip_prefix("void ").or(is_template.then_some(name))?;
    let signature = signature.replace("(anonymous namespace)::", "");
    let mut brief = String::new();
    for part in signature.split_inclusive("::") {
        brief += match part.strip_suffix("::") {
            Some(qualifier) => qualifier.trim_end_matches(is_in_word),
            None => part,
        };
    }
    Some(brief)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Makes the names that look the same keep the first place in which they differ.
fn keep_first_differences(cuts: &mut [Cut], room: usize) {
    let mut by_look = BTreeMap::<_, Vec<_>>::new();
    for cut in cuts {
        by_look.entry(cut.within(room)).or_default().push(cut);
    }
    for alike in by_look.into_values().filter(|alike| alike.len() > 1) {
        let shared_length = |cut: &&mut Cut| {
            let pairs = cut.characters.iter().zip(&alike[0].characters);
            pairs.take_while(|(own, first)| own == first).count()
        };
        let position = alike.iter().map(shared_length).min().unwrap_or(0);
        for cut in alike {
            let last = cut.characters.len().saturating_sub(1);
            cut.differences.push(position.min(last));
        }
    }
}

impl Cut {
    fn within(&self, room: usize) -> String {
        let mut kept = Kept::none_of(&self.characters, room);
        let length = self.characters.len();
        for position in self.differences.iter().filter(|it| **it < length) {
            kept.try_add(*position);
        }
        // The word around a difference says what it is of, as in `layer_17`.
        let reach = room / 4;
        for &position in &self.differences {
            let in_word = |at: &usize| is_in_word(self.characters[*at]);
            let after = (position + 1..length).take_while(in_word).take(reach);
            let before = (0..position).rev().take_while(in_word).take(reach);
            for neighbour in after.chain(before) {
                kept.try_add(neighbour);
            }
        }
        let tail_start = self.tail_start(room.saturating_sub(kept.width));
        for position in (tail_start..length).rev() {
            kept.try_add(position);
        }
        let mut head_length = 0;
        while head_length < length && kept.try_add(head_length) {
            head_length += 1;
        }
        kept.text()
    }

    /// Where the end that is kept begins, if the two ends have `room` between them.
    fn tail_start(&self, room: usize) -> usize {
        let start_within = |tail_room: usize| {
            let mut used = 0;
            let fitting = self.characters.iter().rev().take_while(|character| {
                used += character_width(**character);
                used <= tail_room
            });
            self.characters.len() - fitting.count()
        };
        match self.shape {
            Shape::Signature => self.characters.len(),
            Shape::Other => start_within(room / 2),
            Shape::Path => {
                // Whole parts read best, unless they come to very little.
                let earliest = start_within(room - room * MIN_PATH_HEAD_PERCENT / 100);
                let slash =
                    (earliest..start_within(room / 3)).find(|at| self.characters[*at] == '/');
                slash.unwrap_or(earliest)
            }
        }
    }
}

/// The characters of a name that are shown. Each stretch of the others is one `…`.
struct Kept<'a> {
    characters: &'a [char],
    is_kept: Vec<bool>,
    width: usize,
    room: usize,
}

impl<'a> Kept<'a> {
    fn none_of(characters: &'a [char], room: usize) -> Kept<'a> {
        Kept {
            characters,
            is_kept: vec![false; characters.len()],
            width: 1,
            room,
        }
    }

    /// Returns whether the character is now kept.
    fn try_add(&mut self, position: usize) -> bool {
        if self.is_kept[position] {
            return true;
        }
        // Its `…` gives way to one on each side where something is still left out.
        let is_left_out =
            |at: Option<usize>| at.and_then(|at| self.is_kept.get(at)) == Some(&false);
        let sides = [position.checked_sub(1), Some(position + 1)];
        let ellipses = sides.into_iter().filter(|at| is_left_out(*at)).count();
        let width = self.width - 1 + ellipses + character_width(self.characters[position]);
        if width <= self.room {
            self.is_kept[position] = true;
            self.width = width;
        }
        self.is_kept[position]
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (position, character) in self.characters.iter().enumerate() {
            if self.is_kept[position] {
                text.push(*character);
            } else if position == 0 || self.is_kept[position - 1] {
                text.push('…');
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_loses_its_middle_and_a_path_keeps_whole_parts() {
        assert_eq!(
            distinct(&["abcdefghijklmnop", "short"], 9),
            ["abcd…mnop", "short"]
        );
        // The end may have 17 of the 19 cells beside the ellipsis, and its whole parts take 13.
        assert_eq!(
            distinct(&["model/encoder/block/dense/MatMul"], 20),
            ["model/…/dense/MatMul"]
        );
        assert_eq!(distinct(&["畳み込み層の重み"], 9), ["畳み…重み"]);
    }

    #[test]
    fn names_that_differ_in_the_middle_keep_that_word() {
        let names =
            [17, 22, 17].map(|it| format!("replica/encoder/layer_{it}/attention/dropout/Mul"));
        // The word and two ellipses take 10 cells, the last two parts 12, and the start the other 2.
        let shown = [17, 22, 17].map(|it| format!("re…layer_{it}…/dropout/Mul"));
        assert_eq!(distinct(&names, 24), shown);
    }

    #[test]
    fn a_kernel_keeps_its_own_name_rather_than_its_arguments() {
        let kernel = "void at::native::reduce<at::native::Add<float> >(int, float const*, char*)";
        assert_eq!(distinct(&[kernel], 20), ["reduce<Add<float> >…"]);
    }

    proptest! {
        #[test]
        fn they_fit_and_stay_distinct(
            names in prop::collection::hash_set("(void )?a{0,20}([ab層/…]|::){0,12}a{0,20}", 0..40),
            room in 6_usize..30,
        ) {
            let names = Vec::from_iter(names);
            let shown = distinct(&names, room);
            prop_assert!(shown.iter().all(|name| width(name) <= room), "{shown:?}");
            prop_assert_eq!(shown.iter().collect::<HashSet<_>>().len(), names.len());
        }
    }
}
