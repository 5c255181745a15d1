//! A timeline: the lines of a plane that share an id, and so hold the events of one thread or
//! stream between them.

use foldhash::HashMap;

use super::line::Line;
use super::plane::Plane;
use super::roles::{LineClass, LineRole};
use super::space::Space;
use crate::formats::timing::interval::{Interval, floor_ns};
use crate::tables::EARLIEST_UNIX_NS;

/// A timeline that starts further from zero than this has no usable times. The margin is far more
/// than any interval, so adding one to the start cannot overflow.
const START_LIMIT_NS: u64 = 1 << 62;

pub(crate) struct Timeline<'a> {
    file: &'a [u8],
    pub plane_index: usize,
    pub plane: &'a Plane<'a>,
    /// The lines, in file order. There is at least one.
    pub members: Vec<MemberLine<'a>>,
    pub role: LineRole,
    /// Whether XProf made it out of other lines.
    pub is_derived: bool,
    /// Whether tf.data started it, which its name shows (TensorFlow, the calls of `StartThread` in
    /// tensorflow/core/kernels/data).
    pub is_tf_data_thread: bool,
    /// The time from which intervals count: Unix time where the file allows, or else the time since
    /// the profile began. `None` if the recorded value cannot be true.
    start_ns: Option<i64>,
}

/// A line as a part of its timeline.
pub(crate) struct MemberLine<'a> {
    pub line: &'a Line<'a>,
    /// How much later than the timeline it starts. `None` if that overflows.
    delay_ps: Option<i64>,
}

/// What the lines of one timeline have in common.
#[derive(PartialEq, Eq, Hash)]
struct TimelineKey<'a> {
    line_id: i64,
    role: LineRole,
    /// Some writers set no ids, which leaves them all 0. Their lines are told apart by name.
    label: Option<&'a [u8]>,
}

impl<'a> Timeline<'a> {
    /// The timelines of all planes, in the file order of their first lines.
    pub(crate) fn all(space: &'a Space<'a>) -> Vec<Timeline<'a>> {
        let profile_start_ns = space.start_time_ns();
        let mut timelines: Vec<Timeline<'a>> = Vec::new();
        for (plane_index, plane) in space.planes.iter().enumerate() {
            let mut index_by_key = HashMap::default();
            for line in &plane.lines {
                let LineClass { role, is_derived } = line.classify(plane.role);
                let key = TimelineKey {
                    line_id: line.id,
                    role,
                    label: (line.id == 0).then(|| line.label()),
                };
                let index = *index_by_key.entry(key).or_insert(timelines.len());
                if index == timelines.len() {
                    timelines.push(Timeline {
                        file: space.file,
                        plane_index,
                        plane,
                        members: Vec::new(),
                        role,
                        is_derived,
                        is_tf_data_thread: line.label().starts_with(b"tf_data"),
                        start_ns: line_start_ns(line, profile_start_ns),
                    });
                }
                timelines[index].add_line(line);
            }
        }
        timelines
    }

    fn add_line(&mut self, line: &'a Line<'a>) {
        let first_line = self.members.first().map_or(line, |first| first.line);
        let delay_ps = line
            .timestamp_ns
            .checked_sub(first_line.timestamp_ns)
            .and_then(|delay_ns| delay_ns.checked_mul(1000));
        self.members.push(MemberLine { line, delay_ps });
    }

    /// The name of its first line.
    pub(crate) fn label(&self) -> &'a [u8] {
        self.members[0].line.label()
    }

    /// The offset in the file of each event, in file order.
    pub(crate) fn event_offsets(&self) -> Vec<u32> {
        let of_lines: Vec<_> = self
            .members
            .iter()
            .map(|member| &member.line.event_offsets[..])
            .collect();
        of_lines.concat()
    }

    /// Moves a time of this timeline to the axis that all rows share.
    #[inline(always)]
    pub(crate) fn time_ns(&self, time_ps: i64) -> i64 {
        self.start_ns.unwrap_or(0) + floor_ns(time_ps)
    }

    /// The file from the event at `offset` on.
    #[inline(always)]
    pub(crate) fn bytes_at(&self, offset: u32) -> &'a [u8] {
        &self.file[offset as usize..]
    }

    /// The position in `members` of the line that holds the event at `offset`.
    #[inline(always)]
    pub(super) fn member_at(&self, offset: u32) -> usize {
        if self.members.len() == 1 {
            return 0;
        }
        let begun = self
            .members
            .partition_point(|member| member.line.offset <= offset);
        begun - 1
    }

    /// The interval of an event on the line at position `member`, unless its times cannot be true.
    #[inline(always)]
    pub(super) fn interval(
        &self,
        member: usize,
        offset_ps: i64,
        duration_ps: i64,
    ) -> Option<Interval> {
        if duration_ps < 0 || self.start_ns.is_none() {
            return None;
        }
        let start_ps = self.members[member].delay_ps?.checked_add(offset_ps)?;
        let end_ps = start_ps.checked_add(duration_ps)?;
        Some(Interval { start_ps, end_ps })
    }
}

/// A line's timestamp normally counts from the start of the profile, but some are Unix time.
fn line_start_ns(line: &Line<'_>, profile_start_ns: Option<i64>) -> Option<i64> {
    let mut start_ns = line.timestamp_ns;
    if start_ns < EARLIEST_UNIX_NS
        && let Some(profile_start_ns) = profile_start_ns
    {
        start_ns = start_ns.checked_add(profile_start_ns)?;
    }
    (start_ns.unsigned_abs() < START_LIMIT_NS).then_some(start_ns)
}
