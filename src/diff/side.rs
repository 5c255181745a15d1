//! What one side of a comparison measured, step by step.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::matching::Op;
use crate::analysis::{self, Analysis, ResultSet, Statement};
use crate::control::Control;
use crate::query::Answer;
use crate::tables::Columns;
use crate::{Result, Session};

/// The counted steps, and the profiles that have no steps at all.
const STEPS_SQL: &str = "WITH
-- @include _counted_profiles
,
-- @include _counted_steps
SELECT p.run, p.format, p.capture, p.profile_id, s.step_index, s.step, s.duration_ns
FROM counted_profiles AS p
LEFT JOIN counted_steps AS s ON s.profile_id = p.profile_id
WHERE s.is_counted OR p.step_count = 0
ORDER BY p.run, p.capture, s.start_ns, s.step, p.profile_id, s.step_index";

const MEMORY_SQL: &str = "WITH
-- @include _memory_levels
SELECT profile_id, step_index, allocator_name, max(held_bytes) AS traced_peak, max(bytes_in_use) AS peak_in_use
FROM levels GROUP BY profile_id, step_index, allocator_name
UNION ALL
SELECT profile_id, 0, allocator_name, NULL, max(allocator_bytes_in_use)
FROM node_memory WHERE allocator_bytes_in_use > 0 GROUP BY profile_id, allocator_name";

const OPS: Columns<3, 7> = Columns {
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

/// The two peaks, as named in `MEMORY_SQL` and in the result.
pub(super) const PEAKS: [&str; 2] = ["traced_peak", "peak_in_use"];

/// One observation: a step on all its hosts, or a whole profile where none has steps.
#[derive(Debug, Default)]
pub(super) struct Sample {
    pub run: String,
    pub duration_ns: Option<i64>,
    /// By kind of peak and allocator, on the host where it is highest.
    pub peak_bytes: BTreeMap<(&'static str, String), i64>,
}

/// The profiles of one format. A run that was traced both ways holds the same work twice.
#[derive(Debug, Default)]
pub(super) struct Traces {
    pub has_steps: bool,
    /// Run by run.
    pub samples: Vec<Sample>,
    /// Self time in each sample, averaged over the devices that ran the op in it.
    pub ops: BTreeMap<Op, Vec<i64>>,
    /// By profile and step index: the position in `samples`.
    positions: HashMap<(i64, Option<i64>), usize>,
}

impl Traces {
    fn position(&self, profile_id: Option<i64>, step_index: Option<i64>) -> Option<usize> {
        self.positions
            .get(&(profile_id?, step_index.filter(|_| self.has_steps)))
            .copied()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Side {
    pub(super) by_format: BTreeMap<String, Traces>,
    /// Each setting's values. Empty if the side has no configuration.
    pub(super) settings: BTreeMap<String, BTreeSet<String>>,
}

impl Side {
    pub(crate) fn measure(
        session: &Session,
        include_warmup: bool,
        control: &Control,
    ) -> Result<Side> {
        let ops_sql = format!(
            "SELECT {}, {} FROM ops",
            OPS.ints.join(", "),
            OPS.texts.join(", ")
        );
        let statements = [
            Analysis::parse("diff", STEPS_SQL)?
                .bind(&[("include_warmup", include_warmup.to_string())])?,
            Analysis::parse("diff", MEMORY_SQL)?.with_defaults()?,
            analysis::find("configs")?.with_defaults()?,
            Statement::of_sql(ops_sql),
        ];
        let [steps, memory, settings, ops] = analysis::start(session, statements, control)?;
        let mut side = Side::default();
        side.add_steps(&steps.into_result_set()?);
        side.add_memory(&memory.into_result_set()?);
        for row in settings.into_result_set()?.iter() {
            let values = side
                .settings
                .entry(row.text("setting").unwrap_or_default().to_owned())
                .or_default();
            values.extend(row.text("value").map(str::to_owned));
        }
        side.add_ops(ops)?;
        Ok(side)
    }

    fn add_steps(&mut self, rows: &ResultSet) {
        let format_of = |text: Option<&str>| text.unwrap_or_default().to_owned();
        for row in rows.iter() {
            self.by_format
                .entry(format_of(row.text("format")))
                .or_default()
                .has_steps |= row.int("step_index").is_some();
        }
        let (mut repeats, mut shared) = (HashMap::<_, usize>::default(), HashMap::default());
        for row in rows.iter() {
            let traces = self
                .by_format
                .entry(format_of(row.text("format")))
                .or_default();
            let (profile_id, step_index) =
                (row.int("profile_id").unwrap_or(0), row.int("step_index"));
            if traces.has_steps && step_index.is_none() {
                continue;
            }
            // The hosts of a capture take each step together, so they are one observation and not several.
            let (run, capture, step) = (
                row.text("run").unwrap_or_default(),
                row.text("capture"),
                row.int("step"),
            );
            let repeat = repeats
                .entry((profile_id, step))
                .and_modify(|count| *count += 1)
                .or_default();
            let key = (
                row.text("format"),
                run,
                capture.ok_or(profile_id),
                step,
                *repeat,
            );
            let position = *shared.entry(key).or_insert_with(|| {
                traces.samples.push(Sample {
                    run: run.to_owned(),
                    ..Sample::default()
                });
                traces.samples.len() - 1
            });
            traces.samples[position].duration_ns = traces.samples[position]
                .duration_ns
                .max(row.int("duration_ns"));
            traces.positions.insert((profile_id, step_index), position);
        }
    }

    fn add_memory(&mut self, rows: &ResultSet) {
        for (row, peak) in rows.iter().flat_map(|row| PEAKS.map(|peak| (row, peak))) {
            for traces in self.by_format.values_mut() {
                let position = traces.position(row.int("profile_id"), row.int("step_index"));
                let Some((position, bytes)) = position.zip(row.int(peak)) else {
                    continue;
                };
                let key = (
                    peak,
                    row.text("allocator_name").unwrap_or_default().to_owned(),
                );
                let highest = traces.samples[position]
                    .peak_bytes
                    .entry(key)
                    .or_insert(bytes);
                *highest = bytes.max(*highest);
            }
        }
    }

    fn add_ops(&mut self, stream: Answer) -> Result<()> {
        let mut formats: Vec<_> = self
            .by_format
            .values_mut()
            .map(|traces| (traces, OpTimes::default()))
            .collect();
        for batch in stream {
            OPS.read_arrow(&batch?, |[profile_id, step_index, self_ns], texts| {
                for (traces, times) in &mut formats {
                    if let Some(position) = traces.position(profile_id, step_index) {
                        times.add(texts, position, self_ns.unwrap_or(0));
                    }
                }
                Ok(())
            })?;
        }
        formats
            .into_iter()
            .for_each(|(traces, times)| traces.ops = times.per_device(traces.samples.len()));
        Ok(())
    }
}

/// Sums taken as the rows stream by. In SQL, a group for every op in every step would hold its names each time.
#[derive(Default)]
struct OpTimes {
    /// By a row's texts: the position in `sums_ns`.
    by_texts: HashMap<Vec<u8>, usize>,
    /// By op, host and device: the same.
    by_place: BTreeMap<(Op, String, String), usize>,
    /// By sample.
    sums_ns: Vec<BTreeMap<usize, i64>>,
    key: Vec<u8>,
}

impl OpTimes {
    fn add(&mut self, texts: [Option<&str>; 7], sample: usize, self_ns: i64) {
        self.key.clear();
        for text in texts {
            self.key
                .extend_from_slice(text.unwrap_or_default().as_bytes());
            // No UTF-8 text holds this byte.
            self.key.push(0xff);
        }
        let position = self.by_texts.get(&self.key).copied().unwrap_or_else(|| {
            let [host, device] =
                [texts[0], texts[1]].map(|text| text.unwrap_or_default().to_owned());
            let position = *self
                .by_place
                .entry((op_of(texts), host, device))
                .or_insert(self.sums_ns.len());
            self.sums_ns.resize_with(self.by_place.len(), BTreeMap::new);
            self.by_texts.insert(self.key.clone(), position);
            position
        });
        let sum_ns = self.sums_ns[position].entry(sample).or_default();
        *sum_ns = sum_ns.saturating_add(self_ns);
    }

    fn per_device(self, sample_count: usize) -> BTreeMap<Op, Vec<i64>> {
        let places: Vec<_> = self
            .by_place
            .iter()
            .map(|((op, ..), position)| (op, &self.sums_ns[*position]))
            .collect();
        let average = |places: &[(&Op, &BTreeMap<usize, i64>)]| {
            let mut totals = vec![(0_i64, 0); sample_count];
            for (sample, sum_ns) in places.iter().flat_map(|(_, sums_ns)| *sums_ns) {
                totals[*sample] = (
                    totals[*sample].0.saturating_add(*sum_ns),
                    totals[*sample].1 + 1,
                );
            }
            (
                places[0].0.clone(),
                totals
                    .into_iter()
                    .map(|(sum_ns, devices)| sum_ns / devices.max(1))
                    .collect(),
            )
        };
        places.chunk_by(|a, b| a.0 == b.0).map(average).collect()
    }
}

fn op_of(texts: [Option<&str>; 7]) -> Op {
    let [_host, device, kind, name, op_type, framework_name, module] =
        texts.map(Option::unwrap_or_default);
    Op {
        name: name.to_owned(),
        op_type: op_type.to_owned(),
        device_type: device.split(':').next().unwrap_or_default().to_owned(),
        is_launch: kind == "launch",
        framework_name: if framework_name == name {
            String::new()
        } else {
            framework_name.to_owned()
        },
        module: module.replace(|character: char| character.is_ascii_digit(), ""),
    }
}
