//! Each op's self time in each sample, summed as the ops stream by.

use std::collections::BTreeMap;

use foldhash::HashMap;
use prost::encoding::{decode_varint, encode_varint};

use super::matching::{OpKey, Source};
use super::sparse_times::SparseTimes;
use super::timings::Timings;
use crate::display::units;
use crate::error::{Error, Result};
use crate::kernel::Groups;
use crate::tables::{Batch, IntColumn, Kind, TextColumn};

/// The columns of `ops` that are read.
pub(super) const OP_COLUMNS: [&str; 13] = [
    "name",
    "framework_name",
    "op_type",
    "hlo_module",
    "kind",
    "device",
    "host",
    "source_file",
    "phase",
    "source_line",
    "profile_id",
    "step_index",
    "self_ns",
];

/// Ends each text in a joined key. No UTF-8 text holds this byte.
const TEXT_END: u8 = 0xff;

fn join<'a>(texts: impl IntoIterator<Item = Option<&'a str>>) -> Vec<u8> {
    let mut joined = Vec::new();
    for text in texts {
        joined.extend_from_slice(text.unwrap_or_default().as_bytes());
        joined.push(TEXT_END);
    }
    joined
}

/// The columns that say which op a row is of, and where it ran.
struct OpTexts {
    texts: [TextColumn; 9],
    lines: IntColumn,
}

/// The joined texts of an op, and those of a host and a device.
struct PlacedOp {
    op: Vec<u8>,
    place: Vec<u8>,
}

impl OpTexts {
    fn of(ops: &Batch) -> Result<OpTexts> {
        let column =
            |position: usize| TextColumn::of(ops, OP_COLUMNS[position]).map_err(Error::encoding);
        let texts = [
            column(0)?,
            column(1)?,
            column(2)?,
            column(3)?,
            column(4)?,
            column(5)?,
            column(6)?,
            column(7)?,
            column(8)?,
        ];
        let lines = IntColumn::of(ops, "source_line").map_err(Error::encoding)?;
        Ok(OpTexts { texts, lines })
    }

    fn groups(&self, rows: usize) -> Groups {
        let [name, others @ ..] = &self.texts;
        let mut groups = Groups::by(rows, name, &others.each_ref());
        groups.split_by_number(&self.lines);
        groups
    }

    /// `None` if the row is not work.
    fn placed_op(&self, row: usize) -> Option<PlacedOp> {
        let [
            name,
            framework_name,
            op_type,
            module,
            kind,
            device,
            host,
            file,
            phase,
        ] = self.texts.each_ref().map(|it| it.get(row));
        Kind::named(kind?).filter(|kind| kind.is_op())?;
        let device_type = device.and_then(|device| device.split(':').next());
        // The two sides can have run from different checkouts, so the folder is left out.
        let file = file.map(|path| units::source_line(path, None));
        let line = self.lines.get(row).map(|line| line.to_string());
        Some(PlacedOp {
            op: join([
                name,
                framework_name,
                op_type,
                module,
                kind,
                device_type,
                file.as_deref(),
                phase,
                line.as_deref(),
            ]),
            place: join([host, device]),
        })
    }
}

/// From [`PlacedOp::op`].
fn op_key(joined: &[u8]) -> OpKey {
    let mut texts = joined.split(|byte| *byte == TEXT_END);
    let [
        name,
        framework_name,
        op_type,
        module,
        kind,
        device_type,
        file,
        phase,
        line,
    ] = [(); 9].map(|()| String::from_utf8_lossy(texts.next().unwrap_or_default()).into_owned());
    OpKey {
        // A graph's op is its own origin. Its name must not tie it down when it is renumbered.
        framework_name: if framework_name == name {
            String::new()
        } else {
            framework_name
        },
        name,
        op_type,
        device_type,
        is_launch: kind == Kind::Launch.name(),
        module: module.replace(|character: char| character.is_ascii_digit(), ""),
        source: (!file.is_empty()).then(|| {
            let line = line.parse().unwrap_or(0);
            Box::new(Source { file, line, phase })
        }),
    }
}

/// The sums of one batch of ops.
pub(super) struct BatchSums {
    /// For each group of like rows. `None` if they are not work.
    ops: Vec<Option<PlacedOp>>,
    /// For each run of rows that are of one sample.
    samples: Vec<SampleSums>,
}

struct SampleSums {
    loop_position: usize,
    sample: usize,
    /// A group and its time.
    times_ns: Vec<(u32, i64)>,
}

impl BatchSums {
    /// `ops` has [`OP_COLUMNS`]. Each of `loops` takes the rows of its own samples.
    pub(super) fn of(ops: &Batch, loops: &[&Timings]) -> Result<BatchSums> {
        let ints = |name| IntColumn::of(ops, name).map_err(Error::encoding);
        let texts = OpTexts::of(ops)?;
        let groups = texts.groups(ops.rows);
        let placed_ops: Vec<_> = groups
            .examples()
            .into_iter()
            .map(|row| texts.placed_op(row?))
            .collect();

        let (step_indices, self_times) = (ints("step_index")?, ints("self_ns")?);
        let mut sums_ns: Vec<Option<i64>> = vec![None; placed_ops.len()];
        let mut samples = Vec::new();
        for (rows, profile_id) in ints("profile_id")?.runs(0..ops.rows) {
            for (rows, step_index) in step_indices.runs(rows) {
                let mut positions = loops
                    .iter()
                    .map(|timings| timings.position(profile_id, step_index));
                let found = (0..)
                    .zip(&mut positions)
                    .find_map(|(at, sample)| Some((at, sample?)));
                let Some((loop_position, sample)) = found else {
                    continue;
                };
                let mut times_ns = Vec::new();
                for row in rows {
                    let group = groups.of_row[row];
                    let sum_ns = sums_ns[group as usize].get_or_insert_with(|| {
                        times_ns.push((group, 0));
                        0
                    });
                    *sum_ns = sum_ns.saturating_add(self_times.get(row).unwrap_or(0));
                }
                for (group, time_ns) in &mut times_ns {
                    *time_ns = sums_ns[*group as usize].take().unwrap_or(0);
                }
                samples.push(SampleSums {
                    loop_position,
                    sample,
                    times_ns,
                });
            }
        }
        Ok(BatchSums {
            ops: placed_ops,
            samples,
        })
    }
}

/// An op's times in one loop, before they are averaged over devices.
#[derive(Default)]
struct DeviceTimes {
    loop_position: usize,
    times: SparseTimes,
    /// For each entry of `times`, the number of its place, as a varint.
    places: Vec<u8>,
}

impl DeviceTimes {
    fn size_bytes(&self) -> usize {
        self.times.size_bytes() + self.places.capacity()
    }
}

/// What a comparison comes to hold for each op, apart from its names and its times.
const BYTES_PER_OP: usize = 1024;

/// The sums of all the batches so far.
#[derive(Default)]
pub(super) struct OpTimeSums {
    op_numbers: HashMap<Vec<u8>, usize>,
    place_numbers: HashMap<Vec<u8>, u64>,
    /// By the number of an op: an entry for each loop that it ran in.
    times: Vec<Vec<DeviceTimes>>,
}

impl OpTimeSums {
    /// Returns about how many bytes it has grown by.
    pub(super) fn add(&mut self, batch: BatchSums) -> usize {
        let mut added_bytes = 0;
        let mut numbers_of = |placed: PlacedOp| {
            let op = *self
                .op_numbers
                .entry(placed.op)
                .or_insert_with_key(|texts| {
                    added_bytes += 2 * texts.len() + BYTES_PER_OP;
                    self.times.push(Vec::with_capacity(1));
                    self.times.len() - 1
                });
            let next_place = self.place_numbers.len() as u64;
            (
                op,
                *self.place_numbers.entry(placed.place).or_insert(next_place),
            )
        };
        let numbers: Vec<_> = batch
            .ops
            .into_iter()
            .map(|placed| placed.map(&mut numbers_of))
            .collect();
        for SampleSums {
            loop_position,
            sample,
            times_ns,
        } in batch.samples
        {
            for (group, time_ns) in times_ns {
                let Some((op, place)) = numbers[group as usize] else {
                    continue;
                };
                let by_loop = &mut self.times[op];
                let known = by_loop
                    .iter()
                    .position(|it| it.loop_position == loop_position);
                let position = known.unwrap_or_else(|| {
                    by_loop.push(DeviceTimes {
                        loop_position,
                        ..DeviceTimes::default()
                    });
                    by_loop.len() - 1
                });
                let of_loop = &mut by_loop[position];
                let bytes_before = of_loop.size_bytes();
                of_loop.times.push(sample, time_ns);
                encode_varint(place, &mut of_loop.places);
                added_bytes += of_loop.size_bytes() - bytes_before;
            }
        }
        added_bytes
    }

    /// Gives each loop its ops, with their times averaged over the devices that ran them.
    pub(super) fn hand_over(mut self, loops: Vec<&mut Timings>) {
        // Different texts can be one op, as when only the numbers of their modules differ.
        let mut by_loop: Vec<BTreeMap<OpKey, Vec<DeviceTimes>>> =
            loops.iter().map(|_| BTreeMap::new()).collect();
        for (texts, number) in self.op_numbers {
            for times in std::mem::take(&mut self.times[number]) {
                let parts = by_loop[times.loop_position]
                    .entry(op_key(&texts))
                    .or_default();
                parts.reserve_exact(1);
                parts.push(times);
            }
        }
        for (timings, by_op) in loops.into_iter().zip(by_loop) {
            let averages = by_op.into_iter().map(|(op, parts)| (op, average(&parts)));
            timings.op_times_ns = averages.collect();
        }
    }
}

/// The time in each sample, over the number of devices that have one there.
fn average(parts: &[DeviceTimes]) -> SparseTimes {
    let mut entries = Vec::new();
    for part in parts {
        let mut places = &part.places[..];
        let place_each =
            |(sample, time_ns)| Some((sample, decode_varint(&mut places).ok()?, time_ns));
        entries.extend(part.times.entries().filter_map(place_each));
    }
    entries.sort_unstable();

    let mut averages = SparseTimes::default();
    for of_sample in entries.chunk_by(|a, b| a.0 == b.0) {
        let device_count = of_sample.chunk_by(|a, b| a.1 == b.1).count() as i64;
        let times_ns = of_sample.iter().map(|(.., time_ns)| *time_ns);
        averages.push(
            of_sample[0].0,
            times_ns.fold(0, i64::saturating_add) / device_count,
        );
    }
    averages.shrunk()
}
