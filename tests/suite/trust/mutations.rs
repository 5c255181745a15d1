//! Real files, changed and cut at random.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use steplake::{Error, Inputs, ReadOptions};

use super::{Read, gzip, sample_bytes};
use crate::support::seeded;

/// A real log's version record and its first traced steps, a record each.
static RECORDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let log = sample_bytes("recorded/logs/wide/events.out.tfevents.1798174897.vm");
    let mut rest = &log[..];
    let mut records = std::iter::from_fn(|| {
        rest.split_off(..16 + u64::from_le_bytes(*rest.first_chunk()?) as usize)
    });
    let version = records.next();
    let steps = records
        .filter(|record| !Read::bytes(*record).rows("node_stats").is_empty())
        .take(3);
    version
        .into_iter()
        .chain(steps)
        .map(<[u8]>::to_vec)
        .collect()
});
static ALONE: LazyLock<Vec<Read>> =
    LazyLock::new(|| RECORDS.iter().cloned().map(Read::bytes).collect());

const MESSAGES: [&str; 10] = [
    "recorded/cnn/run_metadata.pb",
    "recorded/cnn/step_stats.pb",
    "recorded/jax/plugins/profile/2026_12_25_05_01_46/vm.xplane.pb",
    "recorded/config/config.pb",
    "recorded/grappler/op_performance.pb",
    "recorded/host_compute/graph.pbtxt",
    "made/host_compute_metadata.pb",
    "made/gpu_streams.pbtxt",
    "made/gpu_contexts_double_encoded.json",
    "made/op_performance.pbtxt",
];

/// Where to edit, how many bytes to remove, and what to put there.
type Edit = (Index, usize, Vec<u8>);

fn edit() -> impl Strategy<Value = Edit> {
    let at = prop_oneof![Just(0), Just(1), 0..40_usize];
    (
        any::<Index>(),
        at,
        prop::collection::vec(prop_oneof![Just(0), Just(0xff), any::<u8>()], 0..3),
    )
}

fn apply(bytes: &mut Vec<u8>, at: usize, (_, removed, added): &Edit) {
    bytes.splice(at..bytes.len().min(at + removed), added.iter().copied());
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_log_gives_exactly_the_rows_of_its_untouched_records(
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), edit()), 1..3),
        cut in prop::option::of(any::<Index>()),
        is_compressed: bool,
    ) {
        let mut records = RECORDS.clone();
        for (which, is_in_header, edit) in &edits {
            let record = which.get_mut(&mut records);
            // Bytes put before a record, or after its payload, could leave all of it sound.
            let room = record.len().saturating_sub(8).clamp(1, if *is_in_header { 11 } else { usize::MAX });
            apply(record, record.len().min(1 + edit.0.index(room)), edit);
        }
        if let Some((cut, last)) = cut.zip(records.last_mut()) {
            last.truncate(cut.index(last.len()));
        }
        let bytes = if is_compressed { gzip(&records.concat()) } else { records.concat() };
        let read = Read::bytes(bytes);
        let is_sound = |index: &usize| memchr::memmem::find(&records[*index], &RECORDS[*index]).is_some();
        for table in ["node_stats", "node_outputs", "allocations", "steps"] {
            let expected = (0..records.len()).filter(is_sound).flat_map(|index| ALONE[index].rows(table));
            prop_assert!(read.rows(table).iter().eq(expected), "{table}: {:?}", read.outcome);
        }
        prop_assert!((0..records.len()).all(|index| is_sound(&index)) || !read.codes().is_empty());
    }

    #[test]
    fn a_cut_off_step_gives_only_executions_of_the_whole_one(
        extension in prop::sample::select(&["pb", "pbtxt", "json"][..]),
        length in 600..16_000_usize,
    ) {
        static WHOLE: LazyLock<Read> = LazyLock::new(|| Read::bytes(sample_bytes(MESSAGES[0])));
        let read = Read::bytes(&sample_bytes(&format!("recorded/cnn/run_metadata.{extension}"))[..length]);
        prop_assert!(read.outcome.is_damaged() && !read.rows("node_stats").is_empty());
        for table in ["node_stats", "node_outputs", "allocations"] {
            prop_assert!(WHOLE.rows(table).starts_with(read.rows(table)), "{table}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_changed_message_is_read_or_refused_without_a_panic(
        path in prop::sample::select(&MESSAGES[..]),
        edits in prop::collection::vec(edit(), 1..4),
        cut in prop::option::weighted(0.3, any::<Index>()),
    ) {
        let mut bytes = sample_bytes(path);
        for edit in &edits {
            let at = edit.0.index(bytes.len() + 1);
            apply(&mut bytes, at, edit);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len() + 1)));
        match Inputs::from_bytes("changed", bytes, &ReadOptions::default()).read(|_, _| {}) {
            Ok(outcome) => prop_assert!(!outcome.is_damaged() || !outcome.diagnostics.is_empty()),
            Err(Error::NothingRead(outcome)) => prop_assert_eq!(outcome.diagnostics[0].code, "unreadable"),
            Err(error) => prop_assert!(false, "{error}"),
        }
    }
}
