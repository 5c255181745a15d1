//! The Python stacks that made a module's instructions, and the user's own line in each.

use foldhash::HashMap;

use super::module::{Flaw, Flaws};
use crate::proto::xla::StackFrameIndexProto;
use crate::python::Owner;
use crate::tables::{Strings, Sym};

/// A line of a source file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub file: Sym,
    pub line: Option<i64>,
}

impl Place {
    /// `None` without a file. Lines count from 1.
    pub(super) fn new(file: Sym, line: i32) -> Option<Place> {
        let line = (line > 0).then_some(i64::from(line));
        (file != Sym::NULL).then_some(Place { file, line })
    }
}

pub(super) struct Frame {
    /// 0 for the outermost.
    pub parent_id: i32,
    pub place: Option<Place>,
    pub function: Sym,
    /// The place from here outwards that is most the user's own.
    pub user_place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Frames {
    /// Ids count from 1.
    pub in_order: Vec<Frame>,
}

/// Remembers whose each file is, since every instruction can name the same one.
#[derive(Default)]
pub(super) struct Owners(HashMap<Sym, Owner>);

impl Owners {
    /// Of a place and the best one outside it, that which is more the user's, or else the inner.
    pub(super) fn choose(
        &mut self,
        inner: Option<Place>,
        outer: Option<Place>,
        strings: &Strings,
    ) -> Option<Place> {
        let mut with_owner = |place: Place| {
            let owner = self
                .0
                .entry(place.file)
                .or_insert_with(|| Owner::of(strings.get(place.file)));
            (*owner, place)
        };
        let places = [inner, outer].into_iter().flatten().map(&mut with_owner);
        let (owner, place) = places.min_by_key(|(owner, _)| *owner)?;
        (owner != Owner::Framework).then_some(place)
    }
}

fn position_of(id: i32) -> Option<usize> {
    usize::try_from(id).ok()?.checked_sub(1)
}

/// The entry with an id that counts from 1. Any other id but 0 is a flaw.
fn entry<'a, T>(entries: &'a [T], id: i32, flaws: &mut Flaws) -> Option<&'a T> {
    let found = position_of(id).and_then(|position| entries.get(position));
    if found.is_none() && id != 0 {
        flaws.insert(Flaw::UnknownId);
    }
    found
}

impl Frames {
    pub(super) fn of(
        index: &StackFrameIndexProto,
        strings: &mut Strings,
        flaws: &mut Flaws,
    ) -> Frames {
        let [files, functions] = [&index.file_names, &index.function_names].map(|names| {
            names
                .iter()
                .map(|name| strings.non_empty(name))
                .collect::<Vec<_>>()
        });
        let mut frames = Frames::default();
        for frame in &index.stack_frames {
            let location = entry(&index.file_locations, frame.file_location_id, flaws);
            let location = location.copied().unwrap_or_default();
            let mut name = |names, id| entry(names, id, flaws).copied().unwrap_or(Sym::NULL);
            frames.in_order.push(Frame {
                parent_id: frame.parent_frame_id,
                place: Place::new(name(&files, location.file_name_id), location.line),
                function: name(&functions, location.function_name_id),
                user_place: None,
            });
        }
        frames.find_user_places(strings, flaws);
        frames
    }

    pub(super) fn get(&self, id: i32, flaws: &mut Flaws) -> Option<&Frame> {
        entry(&self.in_order, id, flaws)
    }

    /// Walks outwards from each frame only as far as one that is done, so each is visited once.
    fn find_user_places(&mut self, strings: &Strings, flaws: &mut Flaws) {
        let mut owners = Owners::default();
        // For each frame, the one from which the walk that reached it began.
        let mut walks = vec![None; self.in_order.len()];
        let mut path = Vec::new();
        for start in 0..self.in_order.len() {
            let mut next = Some(start);
            let mut outer_place = None;
            while let Some(position) = next {
                let frame = &self.in_order[position];
                if let Some(walk) = walks[position] {
                    if walk == start {
                        flaws.insert(Flaw::CircleOfFrames);
                    }
                    outer_place = frame.user_place;
                    break;
                }
                walks[position] = Some(start);
                path.push(position);
                next = self
                    .get(frame.parent_id, flaws)
                    .and(position_of(frame.parent_id));
            }
            while let Some(position) = path.pop() {
                let frame = &mut self.in_order[position];
                frame.user_place = owners.choose(frame.place, outer_place, strings);
                outer_place = frame.user_place;
            }
        }
    }
}
