//! The args of events as `event_stats`, and the top-level keys as `plane_stats`.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::formats::chrome::kineto::Profile;
use crate::formats::chrome::text::blocks;
use crate::formats::chrome::text::document::Visitor;
use crate::formats::chrome::text::event::{Event, Phase};
use crate::formats::chrome::text::json::Value;
use crate::formats::format::ReadFailure;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::{Scheduler, Task};
use crate::hash;
use crate::storage::content::{Content, cannot_read};
use crate::tables::xspace::{EventStatRow, PlaneStatRow};
use crate::tables::{Rows, Strings, Sym};

/// A JSON value as columns. Only the one of its own type is set.
#[derive(Default)]
struct ValueColumns {
    int64_value: Option<i64>,
    uint64_value: Option<i64>,
    double_value: Option<f64>,
    str_value: Sym,
}

impl ValueColumns {
    #[inline]
    fn of(value: Value<'_>, strings: &mut Strings) -> ValueColumns {
        let mut columns = ValueColumns::default();
        let is_word = matches!(value, Value::Word(_));
        let has_point = value.raw().ends_with(b".0");
        if is_word
            && !has_point
            && let Some(number) = value.integer()
        {
            columns.int64_value = Some(number);
        } else if is_word && let Some(number) = value.parse::<u64>() {
            columns.uint64_value = Some(number.cast_signed());
        } else if is_word && let Some(number) = value.parse::<f64>() {
            columns.double_value = Some(number);
        } else if !value.is_absent() {
            columns.str_value = strings.intern(value.text());
        }
        columns
    }
}

/// A trace gives its args no ids, so each has one that is made from its name.
fn stat_id(name: &[u8]) -> i64 {
    (hash::of_bytes(name) >> 33) as i64
}

/// They belong to no one process, and go with the first.
pub(super) fn push_top_level_keys(profile: &Profile<'_>, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for (stat_index, key) in profile.trace.keys.iter().enumerate() {
        let value = ValueColumns::of(key.value(), strings);
        rows.tables.plane_stats.push(PlaneStatRow {
            run: strings.intern(profile.origin.run),
            profile_id: profile.profile_id,
            plane_index: 0,
            stat_index: stat_index as i64,
            stat_id: stat_id(&key.name),
            name: strings.intern(&key.name),
            int64_value: value.int64_value,
            uint64_value: value.uint64_value,
            double_value: value.double_value,
            str_value: value.str_value,
            ..PlaneStatRow::default()
        });
    }
}

/// Reads the file again, since the args are most of it and were not kept.
pub(super) fn write_event_stats(
    profile: &Profile<'_>,
    content: &Content,
    scheduler: &mut dyn Scheduler,
) -> Result<(), ReadFailure> {
    let mut event_ids = vec![MaybeIndex::NONE; profile.trace.ordinal_count as usize];
    for (event_id, slice) in profile.timeline.lines.iter().flat_map(|line| line.events()) {
        event_ids[slice.ordinal as usize] = MaybeIndex::new(event_id);
    }
    let event_ids = &event_ids;

    let mut stream = content
        .stream(profile.origin.control)
        .map_err(|error| cannot_read(&error))?;
    let failure = OnceLock::new();
    let segments = blocks::load_again(&mut stream, profile.trace.segments.iter().copied());
    let loaded = segments.map_while(|loaded| loaded.map_err(|error| failure.set(error)).ok());
    scheduler.run(loaded.map(|segment| -> Task<'_> {
        Box::new(move |rows| {
            let run = rows.strings.intern(profile.origin.run);
            let next_ordinal = segment.first_ordinal;
            segment.visit(&mut StatWriter {
                profile,
                event_ids,
                next_ordinal,
                run,
                names: HashMap::default(),
                rows,
            });
        })
    }))?;
    profile.origin.control.check()?;
    failure
        .get()
        .map_or(Ok(()), |error| Err(cannot_read(error).into()))
}

struct StatWriter<'a> {
    profile: &'a Profile<'a>,
    /// By ordinal.
    event_ids: &'a [MaybeIndex],
    next_ordinal: u32,
    run: Sym,
    /// The name and the id of each arg, by its key as it is written.
    names: HashMap<Box<[u8]>, (Sym, i64)>,
    rows: &'a mut Rows,
}

impl StatWriter<'_> {
    #[inline]
    fn name_and_id(&mut self, key: Value<'_>) -> (Sym, i64) {
        if let Some(known) = self.names.get(key.raw()) {
            return *known;
        }
        let name = key.text();
        let entry = (self.rows.strings.intern(&name), stat_id(&name));
        self.names.insert(key.raw().into(), entry);
        entry
    }
}

impl Visitor for StatWriter<'_> {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        let phase = event.phase();
        if !phase.is_timed() {
            return;
        }
        let profile = self.profile;
        let (mut ordinal, mut first_stat_index) = (self.next_ordinal, 0);
        self.next_ordinal += 1;
        if matches!(phase, Phase::End | Phase::AsyncEnd)
            && let Some(end) = profile.trace.slice_ends.get(&ordinal)
        {
            (ordinal, first_stat_index) = (end.begin_ordinal, end.begin_arg_count.into());
        }
        let Some(event_id) = self.event_ids.get(ordinal as usize).and_then(|id| id.get()) else {
            return;
        };
        let step_index = profile.placements.events[event_id].step_index.get();
        let step = step_index.and_then(|index| profile.steps[index].number);
        for (stat_index, (key, value)) in (first_stat_index..).zip(&event.args) {
            let (name, stat_id) = self.name_and_id(*key);
            let value = ValueColumns::of(*value, &mut self.rows.strings);
            self.rows.tables.event_stats.push(EventStatRow {
                run: self.run,
                profile_id: profile.profile_id,
                step,
                event_id: event_id as i64,
                stat_index,
                stat_id,
                name,
                int64_value: value.int64_value,
                uint64_value: value.uint64_value,
                double_value: value.double_value,
                str_value: value.str_value,
                bytes_value: None,
                ref_value: None,
            });
        }
    }
}
