//! The messages of an XSpace, read in place, and what their names and ids stand for.
//!
//! [`Space::index`] reads everything but the events. Those are too many to keep decoded, so each
//! is known by its offset in the file, and [`Timeline::decode`] reads it whenever it is needed.

mod event;
mod known_stats;
mod line;
mod metadata;
mod name_class;
mod plane;
mod roles;
mod space;
mod stat;
mod timeline;

pub(super) use self::event::{DEVICE_TIMES, Event, EventAddress};
pub(super) use self::known_stats::{KnownStat, KnownValues, StatSet};
pub(super) use self::metadata::EventMetadata;
pub(super) use self::name_class::{EAGER_PREFIX, NameClass};
pub(super) use self::plane::Plane;
pub(super) use self::roles::{LineRole, PlaneRole};
pub(super) use self::space::Space;
pub(super) use self::stat::{Stat, StatValue};
pub(super) use self::timeline::Timeline;
pub(super) use crate::formats::timing::interval::{Interval, floor_ns};
