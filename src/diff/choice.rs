//! Chooses what of two sides is compared: one format, and the loops that match.

use std::cmp::Reverse;

use super::both::Both;
use super::notes::Note;
use super::side::Side;
use super::timings::Timings;

pub(super) struct Choice<'a> {
    /// `None` for a side with no timings.
    pub main_loop: Both<Option<&'a Timings>>,
    /// The other loops that both sides have.
    pub other_loops: Vec<Both<&'a Timings>>,
}

pub(super) fn of<'a>(sides: Both<&'a Side>, notes: &mut Vec<Note>) -> Choice<'a> {
    let loops = choose_format(sides, notes).map(|loops| {
        let mut longest_first: Vec<_> = loops.iter().collect();
        longest_first.sort_by_cached_key(|timings| Reverse(timings.total_ns()));
        longest_first
    });
    let mut shared = Vec::new();
    for base in &loops.base {
        let mut candidates = loops.candidate.iter();
        if let Some(candidate) = candidates.find(|other| other.loop_name == base.loop_name) {
            shared.push(Both::new(*base, *candidate));
        }
    }
    let longest = loops.as_ref().map(|loops| loops.first().copied());
    let is_shared = |timings: &Option<&Timings>| {
        let name = timings.map(|timings| &timings.loop_name);
        shared.iter().any(|pair| Some(&pair.base.loop_name) == name)
    };
    // If neither side has the other's main loop, it has been renamed.
    let main_loop = if longest.any(is_shared) {
        shared.remove(0).map(Some)
    } else {
        longest
    };

    if let Some((base, candidate)) = main_loop.base.zip(main_loop.candidate) {
        let names = Both::new(&base.loop_name, &candidate.loop_name);
        if names.base != names.candidate && names.all(|name| !name.is_empty()) {
            notes.push(Note::new(format!(
                "The steps are those of `{}` in the base, and of `{}` in the candidate.",
                names.base, names.candidate
            )));
        } else if loops.any(|loops| loops.len() > 1) {
            notes.push(Note::new(format!(
                "Ops and memory are those of the loop `{}`. A loop that only one side has is left out.",
                names.candidate
            )));
        }
    }
    Choice {
        main_loop,
        other_loops: shared,
    }
}

/// The loops in the format that both sides have most steps of. If they share no format, each side
/// gives its first.
fn choose_format<'a>(sides: Both<&'a Side>, notes: &mut Vec<Note>) -> Both<&'a [Timings]> {
    let by_format = sides.map(|side| &side.loops_by_format);
    let formats = by_format.base.keys();
    let shared_formats = formats.filter(|format| by_format.candidate.contains_key(*format));
    let best_format = shared_formats.max_by_key(|format| {
        let sizes = by_format.map(|all| {
            let loops = &all[*format];
            let sample_count: usize = loops.iter().map(|timings| timings.samples.len()).sum();
            // Any number of steps is worth more than whole profiles.
            (loops[0].has_steps, sample_count)
        });
        sizes.base.min(sizes.candidate)
    });

    let Some(format) = best_format else {
        if by_format.all(|all| !all.is_empty()) {
            notes.push(Note::new(
                "The sides were traced in different formats, whose overheads and op names differ.",
            ));
        }
        return by_format.map(|all| all.values().next().map_or(&[][..], Vec::as_slice));
    };
    if by_format.any(|all| all.len() > 1) {
        notes.push(Note::new(format!(
            "There are traces in both formats. Only those in {format} are compared."
        )));
    }
    by_format.map(|all| all[format].as_slice())
}
