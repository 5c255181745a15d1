//! Each op's self time in each sample, summed as the ops stream by.

use std::collections::BTreeMap;

use foldhash::HashMap;
use prost::encoding::{decode_varint, encode_varint};

use super::matching::OpKey;
use super::timings::Timings;
use crate::error::{Error, Result};
use crate::kernel::Groups;
use crate::tables::{Batch, IntColumn, Kind, TextColumn};

/// The columns of `ops` that are read. The first seven say which op a row is of, and where it ran.
pub(super) const OP_COLUMNS: [&str; 10] = [
    "name",
    "framework_name",
    "op_type",
    "hlo_module",
    "kind",
    "device",
    "host",
    "profile_id",
    "step_index",
    "self_ns",
];
const TEXT_COUNT: usize = 7;

/// Ends each text in a joined key. No UTF-8 text holds this byte.
const TEXT_END: u8 = 0xff;

/// An op's times, in only the samples that have one. A job can have many ops and many steps, and
/// each entry takes about three bytes.
#[derive(Debug, Clone, Default)]
pub(super) struct SparseTimes {
    /// For each entry, two varints: how far its sample is from the one before, and its time.
    packed: Vec<u8>,
    last_sample: usize,
}

impl SparseTimes {
    pub(super) fn of(times_ns: &[i64]) -> SparseTimes {
        let mut sparse = SparseTimes::default();
        for (sample, time_ns) in times_ns.iter().enumerate().filter(|(_, ns)| **ns != 0) {
            sparse.push(sample, *time_ns);
        }
        sparse.packed.shrink_to_fit();
        sparse
    }

    pub(super) fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    /// Samples can come in any order, and more than once. A step back wraps around.
    fn push(&mut self, sample: usize, time_ns: i64) {
        encode_varint(
            sample.wrapping_sub(self.last_sample) as u64,
            &mut self.packed,
        );
        encode_varint(time_ns as u64, &mut self.packed);
        self.last_sample = sample;
    }

    fn entries(&self) -> impl Iterator<Item = (usize, i64)> {
        let (mut rest, mut sample) = (&self.packed[..], 0_usize);
        std::iter::from_fn(move || {
            let distance = (!rest.is_empty()).then(|| decode_varint(&mut rest))?.ok()?;
            sample = sample.wrapping_add(distance as usize);
            Some((sample, decode_varint(&mut rest).ok()? as i64))
        })
    }

    /// Adds its times to those of all the samples.
    pub(super) fn add_to(&self, times_ns: &mut [i64]) {
        for (sample, time_ns) in self.entries() {
            times_ns[sample] = times_ns[sample].saturating_add(time_ns);
        }
    }
}

/// An op on one device. These order by op first, so that the devices of an op are neighbours.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlacedOp {
    op: OpKey,
    host: String,
    device: String,
}

impl PlacedOp {
    fn of(joined_texts: &[u8]) -> PlacedOp {
        let mut texts = joined_texts.split(|byte| *byte == TEXT_END);
        let [name, framework_name, op_type, module, kind, device, host] = [(); TEXT_COUNT]
            .map(|()| String::from_utf8_lossy(texts.next().unwrap_or_default()).into_owned());
        PlacedOp {
            op: OpKey {
                // A graph's op is its own origin. Its name must not tie it down when it is renumbered.
                framework_name: if framework_name == name {
                    String::new()
                } else {
                    framework_name
                },
                name,
                op_type,
                device_type: device.split(':').next().unwrap_or_default().to_owned(),
                is_launch: kind == Kind::Launch.name(),
                module: module.replace(|character: char| character.is_ascii_digit(), ""),
            },
            host,
            device,
        }
    }
}

/// The sums of one batch of ops.
pub(super) struct BatchSums {
    /// For each group of like rows, its joined texts. `None` if the rows are not work.
    texts: Vec<Option<Vec<u8>>>,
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
        let texts = OP_COLUMNS[..TEXT_COUNT]
            .iter()
            .map(|name| TextColumn::of(ops, name));
        let texts = texts
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::encoding)?;
        let kinds = TextColumn::of(ops, "kind").map_err(Error::encoding)?;
        let groups = Groups::by(ops.rows, &texts[0], &Vec::from_iter(&texts[1..]));
        let joined_texts = |row: usize| {
            Kind::named(kinds.get(row)?).filter(|kind| kind.is_op())?;
            let mut joined = Vec::new();
            for column in &texts {
                joined.extend_from_slice(column.get(row).unwrap_or_default().as_bytes());
                joined.push(TEXT_END);
            }
            Some(joined)
        };
        let texts: Vec<_> = groups
            .examples()
            .into_iter()
            .map(|row| joined_texts(row?))
            .collect();

        let (step_indices, self_times) = (ints("step_index")?, ints("self_ns")?);
        let mut sums_ns: Vec<Option<i64>> = vec![None; texts.len()];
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
        Ok(BatchSums { texts, samples })
    }
}

/// The sums of all the batches so far.
#[derive(Default)]
pub(super) struct OpTimeSums {
    /// A number for each distinct joined text.
    numbers: HashMap<Vec<u8>, usize>,
    /// By that number: the position of each loop that the op ran in, with its times there.
    times: Vec<Vec<(usize, SparseTimes)>>,
}

impl OpTimeSums {
    /// Returns about how many bytes it has grown by.
    pub(super) fn add(&mut self, batch: BatchSums) -> usize {
        let mut added_bytes = 0;
        let mut number_of = |texts: Vec<u8>| {
            *self.numbers.entry(texts).or_insert_with_key(|texts| {
                added_bytes += 2 * (texts.len() + size_of::<PlacedOp>());
                self.times.push(Vec::new());
                self.times.len() - 1
            })
        };
        let numbers: Vec<_> = batch
            .texts
            .into_iter()
            .map(|texts| texts.map(&mut number_of))
            .collect();
        for sums in batch.samples {
            for (group, time_ns) in sums.times_ns {
                let Some(number) = numbers[group as usize] else {
                    continue;
                };
                let by_loop = &mut self.times[number];
                let known = by_loop
                    .iter()
                    .position(|(position, _)| *position == sums.loop_position);
                let position = known.unwrap_or_else(|| {
                    by_loop.push((sums.loop_position, SparseTimes::default()));
                    by_loop.len() - 1
                });
                let (_, times) = &mut by_loop[position];
                let room_before = times.packed.capacity();
                times.push(sums.sample, time_ns);
                added_bytes += times.packed.capacity() - room_before;
            }
        }
        added_bytes
    }

    /// Gives each loop its ops, with their times averaged over the devices that ran them.
    pub(super) fn hand_over(mut self, loops: Vec<&mut Timings>) {
        // Different texts can be one op, as when only the numbers of their modules differ.
        let mut by_loop: Vec<BTreeMap<PlacedOp, Vec<SparseTimes>>> =
            loops.iter().map(|_| BTreeMap::new()).collect();
        for (texts, number) in self.numbers {
            for (loop_position, times) in std::mem::take(&mut self.times[number]) {
                by_loop[loop_position]
                    .entry(PlacedOp::of(&texts))
                    .or_default()
                    .push(times);
            }
        }
        for (timings, placed_ops) in loops.into_iter().zip(by_loop) {
            let mut by_op = BTreeMap::<OpKey, Vec<_>>::new();
            for (placed, times) in placed_ops {
                by_op.entry(placed.op).or_default().push(times);
            }
            let averages = by_op
                .into_iter()
                .map(|(op, by_device)| (op, average(&by_device)));
            timings.op_times_ns = averages.collect();
        }
    }
}

/// The time in each sample, over the number of devices that have one there.
fn average(by_device: &[Vec<SparseTimes>]) -> SparseTimes {
    let mut entries = Vec::new();
    for (device, parts) in by_device.iter().enumerate() {
        let of_device = parts.iter().flat_map(SparseTimes::entries);
        entries.extend(of_device.map(|(sample, time_ns)| (sample, device, time_ns)));
    }
    entries.sort_by_key(|(sample, ..)| *sample);

    let mut averages = SparseTimes::default();
    for of_sample in entries.chunk_by(|a, b| a.0 == b.0) {
        let device_count = of_sample.chunk_by(|a, b| a.1 == b.1).count() as i64;
        let times_ns = of_sample.iter().map(|(.., time_ns)| *time_ns);
        averages.push(
            of_sample[0].0,
            times_ns.fold(0, i64::saturating_add) / device_count,
        );
    }
    averages.packed.shrink_to_fit();
    averages
}
