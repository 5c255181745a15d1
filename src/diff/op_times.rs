//! Sums each op's self time in each sample, as the rows of `ops` stream by.
//!
//! SQL could group them, but a group for every op in every step would hold the op's names each
//! time. Here each name is held once.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::matching::OpKey;
use crate::tables::Columns;

pub(super) const OP_COLUMNS: Columns<3, 7> = Columns {
    ints: ["profile_id", "step_index", "self_ns"],
    texts: [
        "host",
        "device",
        "kind",
        "name",
        "op_type",
        "framework_name",
        "hlo_module",
    ],
};

/// The text cells of one row, in the order of [`OP_COLUMNS`].
type OpTexts<'a> = [Option<&'a str>; 7];

/// Ends each text in a joined key. No UTF-8 text holds this byte.
const TEXT_END: u8 = 0xff;

pub(super) fn sql() -> String {
    let ints = OP_COLUMNS.ints.join(", ");
    let texts = OP_COLUMNS.texts.join(", ");
    format!("SELECT {ints}, {texts} FROM ops")
}

/// An op on one device. These order by op first, so that the devices of an op are neighbours.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlacedOp {
    op: OpKey,
    host: String,
    device: String,
}

impl PlacedOp {
    fn of(texts: OpTexts<'_>) -> PlacedOp {
        let [host, device, kind, name, op_type, framework_name, module] =
            texts.map(Option::unwrap_or_default);
        // A graph's op is its own origin. Its name must not tie it down when it is renumbered.
        let origin = if framework_name == name {
            ""
        } else {
            framework_name
        };
        PlacedOp {
            op: OpKey {
                name: name.to_owned(),
                op_type: op_type.to_owned(),
                device_type: device.split(':').next().unwrap_or_default().to_owned(),
                is_launch: kind == "launch",
                framework_name: origin.to_owned(),
                module: module.replace(|character: char| character.is_ascii_digit(), ""),
            },
            host: host.to_owned(),
            device: device.to_owned(),
        }
    }
}

#[derive(Default)]
pub(super) struct OpTimeSums {
    /// For each op on each device: its time by sample.
    sums_ns: Vec<BTreeMap<usize, i64>>,
    /// The positions in `sums_ns`.
    position_of_op: BTreeMap<PlacedOp, usize>,
    /// The same positions by a row's joined texts, which can be looked up without allocating.
    position_of_texts: HashMap<Vec<u8>, usize>,
    /// A buffer for the joined texts of the current row.
    joined_texts: Vec<u8>,
}

impl OpTimeSums {
    /// Counts one execution towards the sample at position `sample`.
    #[inline]
    pub(super) fn add(&mut self, texts: OpTexts<'_>, sample: usize, self_ns: i64) {
        self.joined_texts.clear();
        for text in texts {
            let bytes = text.unwrap_or_default().as_bytes();
            self.joined_texts.extend_from_slice(bytes);
            self.joined_texts.push(TEXT_END);
        }
        let position = match self.position_of_texts.get(&self.joined_texts) {
            Some(position) => *position,
            None => self.position_of_new_texts(texts),
        };
        let sum_ns = self.sums_ns[position].entry(sample).or_default();
        *sum_ns = sum_ns.saturating_add(self_ns);
    }

    /// New texts can still be a known op, as when only the number of its module differs.
    fn position_of_new_texts(&mut self, texts: OpTexts<'_>) -> usize {
        let next_position = self.sums_ns.len();
        let entry = self.position_of_op.entry(PlacedOp::of(texts));
        let position = *entry.or_insert(next_position);
        if position == next_position {
            self.sums_ns.push(BTreeMap::new());
        }
        self.position_of_texts
            .insert(self.joined_texts.clone(), position);
        position
    }

    /// Each op's time in each sample, averaged over the devices that ran it in that sample.
    pub(super) fn average_over_devices(self, sample_count: usize) -> BTreeMap<OpKey, Vec<i64>> {
        let placed_ops: Vec<_> = self.position_of_op.keys().collect();
        let mut averages = BTreeMap::new();
        for of_one_op in placed_ops.chunk_by(|a, b| a.op == b.op) {
            let mut times_ns = vec![0_i64; sample_count];
            let mut device_counts = vec![0_i64; sample_count];
            for placed_op in of_one_op {
                for (sample, sum_ns) in &self.sums_ns[self.position_of_op[*placed_op]] {
                    times_ns[*sample] = times_ns[*sample].saturating_add(*sum_ns);
                    device_counts[*sample] += 1;
                }
            }
            for (time_ns, device_count) in times_ns.iter_mut().zip(device_counts) {
                *time_ns /= device_count.max(1);
            }
            averages.insert(of_one_op[0].op.clone(), times_ns);
        }
        averages
    }
}
