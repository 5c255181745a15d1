//! Merges the pieces of a capture: planes of one name become one plane.
//!
//! Each piece numbers its metadata for itself, so entries are matched by name and renumbered. Lines
//! need no merging, since those that share an id are one timeline anyway.

use foldhash::HashMap;

use crate::proto::profiler::x_stat::Value;
use crate::proto::profiler::{XPlane, XSpace, XStat};

#[derive(Default)]
pub(super) struct MergedSpace {
    /// All but the planes.
    space: XSpace,
    planes: Vec<MergedPlane>,
    position_by_name: HashMap<String, usize>,
}

impl MergedSpace {
    pub(super) fn add(&mut self, piece: XSpace) {
        self.space.hostnames.extend(piece.hostnames);
        self.space.errors.extend(piece.errors);
        self.space.warnings.extend(piece.warnings);
        for plane in piece.planes {
            let known = self.position_by_name.entry(plane.name.clone());
            let position = *known.or_insert(self.planes.len());
            if position == self.planes.len() {
                let mut merged = MergedPlane::default();
                merged.plane.id = plane.id;
                merged.plane.name.clone_from(&plane.name);
                self.planes.push(merged);
            }
            self.planes[position].add(plane);
        }
    }

    pub(super) fn finish(mut self) -> XSpace {
        let space = &mut self.space;
        for texts in [&mut space.hostnames, &mut space.errors, &mut space.warnings] {
            let mut seen = foldhash::HashSet::default();
            texts.retain(|text| seen.insert(text.clone()));
        }
        space.planes = self.planes.into_iter().map(|merged| merged.plane).collect();
        self.space
    }
}

#[derive(Default)]
struct MergedPlane {
    plane: XPlane,
    event_id_by_key: HashMap<Vec<u8>, i64>,
    stat_id_by_name: HashMap<String, i64>,
}

/// A piece's metadata ids, and those that they have in the merged plane.
#[derive(Default)]
struct NewIds(HashMap<i64, i64>);

impl NewIds {
    /// The new ids start at 1, so one that led nowhere still does.
    fn of(&self, old_id: i64) -> i64 {
        self.0.get(&old_id).copied().unwrap_or(0)
    }

    fn apply_to(&self, stats: &mut [XStat]) {
        for stat in stats {
            stat.metadata_id = self.of(stat.metadata_id);
            if let Some(Value::RefValue(id)) = &mut stat.value {
                *id = self.of(*id as i64) as u64;
            }
        }
    }
}

impl MergedPlane {
    fn add(&mut self, mut piece: XPlane) {
        let mut stat_ids = NewIds::default();
        for (old_id, mut metadata) in piece.stat_metadata {
            let next_id = self.stat_id_by_name.len() as i64 + 1;
            let known = self.stat_id_by_name.entry(metadata.name.clone());
            metadata.id = *known.or_insert(next_id);
            stat_ids.0.insert(old_id, metadata.id);
            self.plane
                .stat_metadata
                .entry(metadata.id)
                .or_insert(metadata);
        }

        let mut event_ids = NewIds::default();
        let mut added_ids = Vec::new();
        for (old_id, mut metadata) in piece.event_metadata {
            // Ops of different programs can share a name, so all of an entry must match.
            metadata.id = 0;
            stat_ids.apply_to(&mut metadata.stats);
            let next_id = self.event_id_by_key.len() as i64 + 1;
            let key = prost::Message::encode_to_vec(&metadata);
            metadata.id = *self.event_id_by_key.entry(key).or_insert(next_id);
            event_ids.0.insert(old_id, metadata.id);
            if metadata.id == next_id {
                added_ids.push(next_id);
                self.plane.event_metadata.insert(next_id, metadata);
            }
        }
        for id in added_ids {
            self.plane.event_metadata.entry(id).and_modify(|metadata| {
                for child_id in &mut metadata.child_id {
                    *child_id = event_ids.of(*child_id);
                }
            });
        }

        for event in piece.lines.iter_mut().flat_map(|line| &mut line.events) {
            event.metadata_id = event_ids.of(event.metadata_id);
            stat_ids.apply_to(&mut event.stats);
        }
        self.plane.lines.extend(piece.lines);

        // Of a stat of the plane, such as when the profile began, the first value counts.
        stat_ids.apply_to(&mut piece.stats);
        let earlier = self.plane.stats.iter().map(|stat| stat.metadata_id);
        let earlier: foldhash::HashSet<i64> = earlier.collect();
        piece
            .stats
            .retain(|stat| !earlier.contains(&stat.metadata_id));
        self.plane.stats.extend(piece.stats);
    }
}
