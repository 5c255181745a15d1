//! Writes the rows that restate the file: its profile, planes, lines, metadata, events and stats.
//!
//! The rows of `steps` and `allocations` are written by the modules that work them out.

mod events;
mod planes;
mod profile;
pub(super) mod recorded;
mod stats;

pub(super) use self::events::push_events;
pub(super) use self::planes::push_planes;
pub(super) use self::profile::push_profile;
