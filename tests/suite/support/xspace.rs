//! A terse way to write an XSpace for a test.

use prost::Message;

use super::proto::profiler::x_event::Data;
use super::proto::profiler::x_stat::Value;
use super::proto::profiler::{XEvent, XEventMetadata, XLine, XPlane, XSpace, XStat, XStatMetadata};

/// Stats are written `name=value`, separated by `;`. A value is an int64, `u` and a uint64, a
/// double, `@` and text to be interned, or else text.
pub struct Plane(pub XPlane);

pub fn space(planes: impl IntoIterator<Item = Plane>) -> XSpace {
    XSpace {
        planes: planes.into_iter().map(|plane| plane.0).collect(),
        ..XSpace::default()
    }
}

pub fn session(planes: impl IntoIterator<Item = Plane>) -> steplake::Session {
    super::session_on_bytes(space(planes).encode_to_vec())
}

impl Plane {
    pub fn new(name: &str) -> Plane {
        Plane(XPlane {
            name: name.into(),
            ..XPlane::default()
        })
    }

    pub fn with_stats(mut self, stats: &str) -> Plane {
        self.0.stats = self.stats(stats);
        self
    }

    /// Starts the line that later events go on.
    pub fn line(mut self, id: i64, name: &str, timestamp_ns: i64) -> Plane {
        self.0.lines.push(XLine {
            id,
            name: name.into(),
            timestamp_ns,
            ..XLine::default()
        });
        self
    }

    pub fn event(self, name: &str, start_ns: i64, duration_ns: i64, stats: &str) -> Plane {
        self.raw_event(
            name,
            Data::OffsetPs(start_ns * 1000),
            duration_ns * 1000,
            stats,
        )
    }

    pub fn raw_event(mut self, name: &str, data: Data, duration_ps: i64, stats: &str) -> Plane {
        let event = XEvent {
            metadata_id: self.metadata(name).id,
            data: Some(data),
            duration_ps,
            stats: self.stats(stats),
        };
        self.0.lines.last_mut().unwrap().events.push(event);
        self
    }

    /// Describes all events of that name.
    pub fn describe(mut self, name: &str, display_name: &str, stats: &str) -> Plane {
        let stats = self.stats(stats);
        let metadata = self.metadata(name);
        (metadata.display_name, metadata.stats) = (display_name.into(), stats);
        self
    }

    pub fn describe_with_bytes(mut self, name: &str, stat_name: &str, bytes: &[u8]) -> Plane {
        let stat = XStat {
            metadata_id: self.stat_id(stat_name),
            value: Some(Value::BytesValue(bytes.to_vec())),
        };
        self.metadata(name).stats.push(stat);
        self
    }

    /// Ids alternate in sign and are far apart, as in real files.
    fn metadata(&mut self, name: &str) -> &mut XEventMetadata {
        let count = self.0.event_metadata.len() as i64;
        let known = self
            .0
            .event_metadata
            .values()
            .find(|it| it.name == name)
            .map(|it| it.id);
        let id = known.unwrap_or(if count % 2 == 0 {
            count + 1
        } else {
            -(count << 40)
        });
        self.0.event_metadata.entry(id).or_insert(XEventMetadata {
            id,
            name: name.into(),
            ..XEventMetadata::default()
        })
    }

    fn stat_id(&mut self, name: &str) -> i64 {
        let known = self
            .0
            .stat_metadata
            .values()
            .find(|it| it.name == name)
            .map(|it| it.id);
        let id = known.unwrap_or(self.0.stat_metadata.len() as i64 + 1);
        self.0.stat_metadata.insert(
            id,
            XStatMetadata {
                id,
                name: name.into(),
                ..XStatMetadata::default()
            },
        );
        id
    }

    fn stats(&mut self, stats: &str) -> Vec<XStat> {
        let stat = |(name, text): (&str, &str)| {
            let value = (text.parse().ok().map(Value::Int64Value))
                .or_else(|| text.strip_prefix('u')?.parse().ok().map(Value::Uint64Value))
                .or_else(|| text.parse().ok().map(Value::DoubleValue))
                .or_else(|| Some(Value::RefValue(self.stat_id(text.strip_prefix('@')?) as u64)))
                .unwrap_or(Value::StrValue(text.into()));
            XStat {
                metadata_id: self.stat_id(name.trim()),
                value: Some(value),
            }
        };
        stats
            .split(';')
            .filter_map(|pair| pair.split_once('='))
            .map(stat)
            .collect()
    }
}
