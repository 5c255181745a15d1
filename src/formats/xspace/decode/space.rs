//! The outermost message, `XSpace`.
//!
//! Its repeated fields are 1 `planes`, 2 `errors`, 3 `warnings` and 4 `hostnames`.

use super::line::Line;
use super::plane::Plane;
use crate::diagnostic::{Code, Problem};
use crate::display::units;
use crate::parallel;
use crate::wire::{Break, Fields, Value};

/// A file has a plane for each device of one host, and a few more.
const MAX_PLANES: usize = 10_000;

/// A line is a thread or a stream. A job that starts threads for every batch has thousands.
const MAX_LINES: usize = 1_000_000;

/// An XSpace whose events are still encoded.
#[derive(Default)]
pub(crate) struct Space<'a> {
    pub file: &'a [u8],
    pub planes: Vec<Plane<'a>>,
    pub hostnames: Vec<&'a [u8]>,
    /// What the profiler itself reported as errors.
    pub errors: Vec<&'a [u8]>,
    /// What the profiler itself reported as warnings.
    pub warnings: Vec<&'a [u8]>,
    /// The places where the file is cut off or damaged.
    pub breaks: Vec<Break<'a>>,
}

/// A line that has been found but not yet read.
struct EncodedLine<'a> {
    plane_index: usize,
    message: &'a [u8],
}

impl<'a> Space<'a> {
    /// Reads the planes and lines of `file`, which must be shorter than 4 GiB. Fails if it has too
    /// many, since an empty one takes two bytes in the file and hundreds in memory.
    pub(crate) fn index(file: &'a [u8], threads: usize) -> Result<Space<'a>, Problem> {
        let mut space = Space {
            file,
            ..Space::default()
        };
        let mut lines = Vec::new();
        let mut fields = Fields::new(file);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            match (field.number, field.value) {
                // A plane that is cut off is still read, for the whole events in it.
                (1, Value::Bytes(message)) => space.add_plane(message, &mut lines)?,
                _ if !field.is_whole => {}
                (2, Value::Bytes(text)) => space.errors.push(text),
                (3, Value::Bytes(text)) => space.warnings.push(text),
                (4, Value::Bytes(text)) => space.hostnames.push(text),
                (1..=4, _) => space.breaks.push(Break::invalid(at)),
                _ => {}
            }
        }
        if let Some(broken) = fields.broken {
            space.breaks.push(broken);
        }
        space.add_lines(&lines, threads);
        Ok(space)
    }

    fn add_plane(
        &mut self,
        message: &'a [u8],
        lines: &mut Vec<EncodedLine<'a>>,
    ) -> Result<(), Problem> {
        let plane_index = self.planes.len();
        if plane_index == MAX_PLANES {
            return Err(too_many("planes", MAX_PLANES));
        }
        let mut own_lines = Fields::new(message).filter(|field| field.number == 3);
        if own_lines.nth(MAX_LINES - lines.len()).is_some() {
            return Err(too_many("lines", MAX_LINES));
        }
        let (plane, line_messages) = Plane::index(message, &mut self.breaks);
        self.planes.push(plane);
        for message in line_messages {
            lines.push(EncodedLine {
                plane_index,
                message,
            });
        }
        Ok(())
    }

    /// Reading a line means stepping over all of its events, so lines are read in parallel.
    fn add_lines(&mut self, encoded: &[EncodedLine<'a>], threads: usize) {
        let file = self.file;
        let lines =
            parallel::collect_in_order(threads, encoded.iter().enumerate(), |(index, line)| {
                Line::index(index, line.message, file)
            });
        for (encoded, line) in encoded.iter().zip(lines) {
            if let Some(broken) = line.first_break {
                self.breaks.push(broken);
            }
            self.planes[encoded.plane_index].lines.push(line);
        }
    }

    /// The Unix time at which the profile began. Older files do not record it.
    ///
    /// The profiler makes the times of all lines relative to this one, and stores it as a stat of
    /// the `Task Environment` plane (XLA,
    /// xla/tsl/profiler/convert/post_process_single_host_xplane.cc).
    pub(crate) fn start_time_ns(&self) -> Option<i64> {
        self.recorded_time_ns("profile_start_time")
    }

    /// The Unix time at which the profile was stopped, which is stored likewise.
    pub(crate) fn stop_time_ns(&self) -> Option<i64> {
        self.recorded_time_ns("profile_stop_time")
    }

    fn recorded_time_ns(&self, stat_name: &str) -> Option<i64> {
        self.planes
            .iter()
            .find_map(|plane| plane.stat(stat_name).quantity())
            .filter(|time_ns| *time_ns > 0)
    }
}

fn too_many(what: &str, limit: usize) -> Problem {
    let message = format!(
        "it has more than {} {what}, which is the limit for one XSpace. Capture fewer steps, or one host to a file",
        units::number(limit as u64)
    );
    Problem::new(Code::Unreadable, message)
}
