//! Look-ups that are made for every event, and that are quick because events come in order.

use foldhash::HashMap;

/// `partition_point`, for a caller whose answers lie close together. `near` holds the last one.
#[inline]
pub(crate) fn partition_point_near<T>(
    sorted: &[T],
    near: &mut usize,
    is_before: impl Fn(&T) -> bool,
) -> usize {
    let (mut low, mut high) = (0, sorted.len());
    if *near > 0 && sorted.get(*near - 1).is_none_or(|item| !is_before(item)) {
        high = high.min(*near);
    } else {
        low = *near;
        let mut stride = 1;
        while sorted.get(low + stride - 1).is_some_and(&is_before) {
            low += stride;
            stride *= 2;
        }
        high = high.min(low + stride - 1);
    }
    *near = low + sorted[low..high].partition_point(is_before);
    *near
}

/// A tracer numbers all its calls in turn, and at least this share of them is taken to queue work.
const MAX_IDS_PER_ENTRY: u64 = 8;

/// A map from correlation ids. Hashing would scatter neighbouring ids over more memory than the
/// processor's cache holds.
pub(crate) enum IdMap<T> {
    Dense {
        first_id: i64,
        entries: Vec<Option<T>>,
    },
    Sparse(HashMap<i64, T>),
}

impl<T> Default for IdMap<T> {
    fn default() -> IdMap<T> {
        IdMap::Sparse(HashMap::default())
    }
}

impl<T: Copy> IdMap<T> {
    /// Of entries with one id, the last counts.
    pub(crate) fn new(given: impl Iterator<Item = (i64, T)> + Clone) -> IdMap<T> {
        let (mut count, mut first_id, mut last_id) = (0, i64::MAX, i64::MIN);
        given.clone().for_each(|(id, _)| {
            count += 1;
            first_id = first_id.min(id);
            last_id = last_id.max(id);
        });
        let last_position = last_id.abs_diff(first_id);
        if last_position >= count * MAX_IDS_PER_ENTRY {
            return IdMap::Sparse(given.collect());
        }
        let mut entries = vec![None; last_position as usize + 1];
        given.for_each(|(id, value)| entries[id.abs_diff(first_id) as usize] = Some(value));
        IdMap::Dense { first_id, entries }
    }

    #[inline]
    pub(crate) fn get(&self, id: i64) -> Option<T> {
        match self {
            IdMap::Dense { first_id, entries } => {
                *entries.get(usize::try_from(id.checked_sub(*first_id)?).ok()?)?
            }
            IdMap::Sparse(entries) => entries.get(&id).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_starting_place_gives_the_partition_point() {
        let sorted: Vec<usize> = (0..40).collect();
        for start in 0..=sorted.len() {
            for point in 0..=sorted.len() {
                let found = partition_point_near(&sorted, &mut { start }, |item| *item < point);
                assert_eq!(found, point, "from {start}");
            }
        }
    }

    #[test]
    fn ids_are_found_whether_they_are_close_or_far_apart() {
        for far_id in [7, i64::MAX, i64::MIN] {
            let map = IdMap::new([(5, 'a'), (far_id, 'b'), (5, 'c')].into_iter());
            assert_eq!(matches!(map, IdMap::Dense { .. }), far_id == 7);
            let found = [5, far_id, 6, 4, 8, i64::MIN + 1].map(|id| map.get(id));
            assert_eq!(found, [Some('c'), Some('b'), None, None, None, None]);
        }
    }
}
