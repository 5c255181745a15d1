//! Finds a step by time alone, for the events that no link reaches.

use super::lookup::partition_point_near;

/// A stretch of time that belongs to a step. Windows sort by start, and they may overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepWindow {
    pub start_ns: i64,
    pub end_ns: i64,
    pub step_index: usize,
}

impl StepWindow {
    /// Whether a stretch that starts no earlier than this window lies inside it.
    #[inline]
    fn holds(&self, start_ns: i64, end_ns: i64) -> bool {
        start_ns < self.end_ns && end_ns <= self.end_ns
    }
}

#[derive(Default)]
pub(crate) struct StepWindows {
    sorted: Vec<StepWindow>,
    /// For each window, the position of the one that ends last among it and those before it.
    last_to_end: Vec<usize>,
}

impl StepWindows {
    pub(crate) fn new(mut windows: Vec<StepWindow>) -> StepWindows {
        windows.sort_unstable();
        let mut last_to_end = Vec::with_capacity(windows.len());
        let mut last_so_far = 0;
        for (position, window) in windows.iter().enumerate() {
            if window.end_ns >= windows[last_so_far].end_ns {
                last_so_far = position;
            }
            last_to_end.push(last_so_far);
        }
        StepWindows {
            sorted: windows,
            last_to_end,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &StepWindow> {
        self.sorted.iter()
    }

    /// The step of a window that holds the whole stretch from `start_ns` to `end_ns`.
    ///
    /// Of the windows that have begun by then, the last to begin is preferred. If that is too
    /// short, the last to end is tried, since no other can hold the stretch unless it does.
    #[inline]
    pub(crate) fn step_around(&self, start_ns: i64, end_ns: i64) -> Option<usize> {
        let begun = self
            .sorted
            .partition_point(|window| window.start_ns <= start_ns);
        self.step_among_first(begun, start_ns, end_ns)
    }

    /// [`StepWindows::step_around`], with a `near` for [`partition_point_near`].
    #[inline]
    pub(crate) fn step_around_near(
        &self,
        start_ns: i64,
        end_ns: i64,
        near: &mut usize,
    ) -> Option<usize> {
        let begun = partition_point_near(&self.sorted, near, |window| window.start_ns <= start_ns);
        self.step_among_first(begun, start_ns, end_ns)
    }

    #[inline]
    fn step_among_first(&self, begun: usize, start_ns: i64, end_ns: i64) -> Option<usize> {
        let last_to_begin = begun.checked_sub(1)?;
        for position in [last_to_begin, self.last_to_end[last_to_begin]] {
            let window = &self.sorted[position];
            if window.holds(start_ns, end_ns) {
                return Some(window.step_index);
            }
        }
        None
    }
}
