//! An `XEvent`, and its decoding, which is the innermost loop of an export.
//!
//! Its fields are 1 `metadata_id`, 3 `duration_ps`, 4 `stats`, and either 2 `offset_ps` or
//! 5 `num_occurrences`. An event with the latter is *aggregated*: it stands for several, has their
//! total duration, and has no start.

use super::known_stats::{KnownStat, KnownValues, StatSet};
use super::metadata::EventMetadata;
use super::name_class::NameClass;
use super::stat::Stat;
use super::timeline::Timeline;
use crate::formats::timing::interval::Interval;
use crate::wire::{Reader, Wire, read_fields};

/// The stats that give a TPU op's times on the device's own clock. Where an event has them, they
/// replace its offset and duration (XLA, `GetDeviceEventTimespan` in
/// xla/tsl/profiler/utils/xplane_utils.h).
pub(crate) const DEVICE_TIMES: StatSet =
    StatSet::of(&[KnownStat::DeviceOffsetPs, KnownStat::DeviceDurationPs]);

/// Enough to find an event anywhere in the file, and to decode it again.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EventAddress {
    pub timeline_index: u32,
    pub offset: u32,
}

/// A decoded event. One value is reused for many events, so that decoding allocates nothing.
#[derive(Default)]
pub(crate) struct Event<'a> {
    pub metadata_id: i64,
    /// The position among the plane's event metadata. `None` if the plane has none for this id.
    pub metadata_position: Option<usize>,
    /// The position of the event's line among the members of its timeline.
    pub member: usize,
    /// `None` for an aggregated event.
    pub offset_ps: Option<i64>,
    pub num_occurrences: Option<i64>,
    pub duration_ps: i64,
    /// When it ran. `None` for an aggregated event, and for one whose times cannot be true.
    pub interval: Option<Interval>,
    /// The interval without regard to [`DEVICE_TIMES`]. In TPU profiles it is shifted and clipped
    /// to fit the event's module. That makes it wrong for durations, but right for telling which
    /// module, and so which step, the event belongs to.
    pub recorded_interval: Option<Interval>,
    /// The stats on the event itself, in file order. Only `decode_with_stats` fills this.
    pub stats: Vec<Stat<'a>>,
    /// The known stats, whether they are on the event or on its metadata.
    pub known: KnownValues<'a>,
}

/// Which of an event's stats to keep. Each caller inlines the decoding with one of these.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stats {
    None,
    /// None, but a malformed one is an error.
    Checked,
    Known,
    All,
}

impl<'a> Timeline<'a> {
    /// Decodes the event at `offset` into `event`, but for the list [`Event::stats`].
    #[inline(always)]
    pub(crate) fn decode(&self, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        self.decode_as(Stats::Known, offset, event)
    }

    /// Like [`Timeline::decode`], and it fails alike, but [`Event::known`] is not to be used.
    #[inline(always)]
    pub(crate) fn decode_without_stats(&self, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        if self.plane.has_device_times {
            return self.decode(offset, event);
        }
        self.read_event(Stats::Checked, offset, event)?;
        event.metadata_position = self.plane.event_metadata.position(event.metadata_id);
        Ok(())
    }

    /// Decodes all of the event at `offset`.
    #[inline(always)]
    pub(crate) fn decode_with_stats(&self, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        self.decode_as(Stats::All, offset, event)
    }

    #[inline(always)]
    fn decode_as(&self, stats: Stats, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        self.read_event(stats, offset, event)?;
        event.metadata_position = self.plane.event_metadata.position(event.metadata_id);
        match self.metadata(event) {
            Some(metadata) => event.known.inherit(&metadata.known_values),
            None => event.known.inherit(&[]),
        }
        if event.known.has_any(DEVICE_TIMES) {
            event.interval = self.interval_on_device(event);
        }
        Ok(())
    }

    /// Decodes only the times of the event at `offset`, which is far quicker. The interval is right
    /// only if the event has no [`DEVICE_TIMES`].
    #[inline(always)]
    pub(crate) fn decode_times(&self, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        self.read_event(Stats::None, offset, event)
    }

    #[inline(always)]
    fn read_event(&self, stats: Stats, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        // The offset is that of the line's field, so a key and a length come before the message.
        let mut line_field = Reader::new(self.bytes_at(offset));
        line_field.key()?;
        let message = line_field.bytes()?;

        let mut metadata_id = 0;
        let mut offset_ps = 0;
        let mut duration_ps = 0;
        let mut num_occurrences = None;
        event.stats.clear();
        event.known.clear();
        read_fields!(field in message;
            varint(1) => metadata_id = field.int64()?,
            varint(2) => {
                // Fields 2 and 5 are a `oneof`, so the later one in the message counts.
                offset_ps = field.int64()?;
                num_occurrences = None;
            },
            varint(3) => duration_ps = field.int64()?,
            bytes(4) => {
                let stat = field.bytes()?;
                if stats != Stats::None {
                    self.add_stat(stats, Stat::decode(stat)?, event);
                }
            },
            varint(5) => num_occurrences = Some(field.int64()?),
        );

        event.metadata_id = metadata_id;
        event.duration_ps = duration_ps;
        event.num_occurrences = num_occurrences;
        event.member = self.member_at(offset);
        event.offset_ps = num_occurrences.is_none().then_some(offset_ps);
        // Copying one field to the other would have to wait for the first to be written.
        let interval = event
            .offset_ps
            .and_then(|offset_ps| self.interval(event.member, offset_ps, duration_ps));
        event.recorded_interval = interval;
        event.interval = interval;
        Ok(())
    }

    #[inline(always)]
    fn add_stat(&self, stats: Stats, stat: Stat<'a>, event: &mut Event<'a>) {
        if stats != Stats::Checked
            && let Some(known) = self.plane.stat_metadata.known_value(&stat)
        {
            event.known.insert_if_absent(known);
        }
        if stats == Stats::All {
            event.stats.push(stat);
        }
    }

    #[inline(always)]
    fn interval_on_device(&self, event: &Event<'a>) -> Option<Interval> {
        let recorded_offset_ps = event.offset_ps?;
        let offset_ps = event.known.quantity(KnownStat::DeviceOffsetPs);
        let duration_ps = event.known.quantity(KnownStat::DeviceDurationPs);
        self.interval(
            event.member,
            offset_ps.unwrap_or(recorded_offset_ps),
            duration_ps.unwrap_or(event.duration_ps),
        )
    }

    /// The metadata of an event of this timeline.
    #[inline(always)]
    pub(crate) fn metadata(&self, event: &Event<'a>) -> Option<&'a EventMetadata<'a>> {
        Some(&self.plane.event_metadata.entries[event.metadata_position?])
    }

    /// The name of an event of this timeline, which is empty if it has no metadata.
    pub(crate) fn name(&self, event: &Event<'a>) -> &'a str {
        self.metadata(event).map_or("", |metadata| &metadata.name)
    }

    #[inline(always)]
    pub(crate) fn name_class(&self, event: &Event<'a>) -> NameClass {
        match self.metadata(event) {
            Some(metadata) => metadata.name_class,
            None => NameClass::Other,
        }
    }
}
