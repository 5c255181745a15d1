//! What `summary` shows and the report leads with: each run's figures, and the findings that follow from them.

mod findings;
mod memory;
mod sweep;
pub(crate) mod text;

use std::collections::BTreeMap;

pub(crate) use self::findings::Finding;
pub(crate) use self::memory::{MemoryPeak, Untraced, fullest_first};
use crate::analysis::{Analysis, Statement, find, start};
use crate::analysis::{ResultSet, Row};
use crate::control::Control;
use crate::query::Answer;
use crate::tables::device::is_cpu;
use crate::{Result, Session};

const TOP_OPS: &str = "5";

const PROFILES: &str = "WITH\n-- @include _counted_profiles\n\
    SELECT p.run, p.format, p.capture, p.profile_id, p.has_warmup, s.host, s.step_index, s.step, s.start_ns, \
    s.duration_ns FROM counted_profiles AS p LEFT JOIN steps AS s ON s.profile_id = p.profile_id \
    ORDER BY profile_id, step_index";

const WORK: &str = "WITH\n-- @include _work\n\
    SELECT profile_id, step_index, host, device, start_ns, end_ns, class, is_input_wait FROM work";

/// `top_ops` without the second scan that its median and p95 take.
const LEADERS: &str = "WITH\n-- @include _counted_ops\n, timed AS (SELECT series_id, step_index, device, kind, \
    name AS label, op_type, hlo_module, self_ns AS time_ns, num_occurrences FROM counted_ops),\n\
    -- @include _leaders\nSELECT * FROM leaders ORDER BY section, device_type, place";

const SOURCES: &str = "SELECT run, count(*) AS source_count, \
    sum(CASE WHEN status IN ('ok', 'truncated') THEN 0 ELSE 1 END) AS damaged_count FROM sources GROUP BY run";

const SETTINGS: &str = "SELECT run, max(inter_op_parallelism_threads) AS inter_op, \
    max(intra_op_parallelism_threads) AS intra_op FROM session_configs GROUP BY run \
    HAVING min(inter_op_parallelism_threads) = max(inter_op_parallelism_threads) \
    AND min(intra_op_parallelism_threads) = max(intra_op_parallelism_threads)";

/// The parts of a step, in the order of [`DeviceTime::parts_ns`].
pub(crate) const PARTS: [&str; 5] = ["compute", "collective", "transfer", "input", "idle"];

/// One run. A run that was traced in both formats has one for each.
#[derive(Debug, Clone, Default)]
pub(crate) struct RunSummary {
    pub run: String,
    /// `step_stats` or `xspace`; `None` if the run holds no timings.
    pub format: Option<String>,
    pub source_count: i64,
    pub damaged_count: i64,
    /// Those that statistics count, shortest first.
    pub steps: Vec<StepTime>,
    pub warmups_ns: Vec<i64>,
    /// Accelerators first.
    pub devices: Vec<DeviceTime>,
    /// Each counted step that fetched input: its wait and its duration.
    pub input_waits_ns: Vec<(i64, i64)>,
    /// Waits that belong to no step, and the length of the profiles that they are in.
    pub outside_wait_ns: (i64, i64),
    /// In the order of `top_ops`.
    pub top_ops: Vec<OpTime>,
    /// Each allocator's highest peaks, in the order of [`fullest_first`].
    pub memory: Vec<MemoryPeak>,
    /// Inter-op and intra-op threads, if the run's configs agree on them.
    pub threads: Option<(i64, i64)>,
    /// The weightiest first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone)]
pub(crate) struct StepTime {
    pub number: Option<i64>,
    pub duration_ns: i64,
    pub host: Option<String>,
    pub capture: Option<String>,
}

/// `step_breakdown`, summed over the counted steps.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeviceTime {
    pub host: String,
    pub device: String,
    pub parts_ns: [i64; 5],
}

#[derive(Debug, Clone)]
pub(crate) struct OpTime {
    pub device_type: String,
    pub kind: String,
    pub name: String,
    pub total_ns: i64,
    pub per_step_ns: Option<i64>,
    pub share_percent: f64,
}

impl RunSummary {
    /// The accelerators, or the CPUs where there are none, and their sum. One with no op in any step is a bystander.
    fn main_devices(&self) -> Option<(Vec<DeviceTime>, DeviceTime)> {
        let all = self
            .devices
            .chunk_by(|a, b| a.is_accelerator() == b.is_accelerator())
            .next()?;
        let has_any_work = all.iter().any(DeviceTime::has_work);
        let devices: Vec<_> = all
            .iter()
            .filter(|device| device.has_work() || !has_any_work)
            .cloned()
            .collect();
        let total = DeviceTime::sum(&devices);
        Some((devices, total))
    }

    pub(crate) fn median_step_ns(&self) -> Option<f64> {
        median(
            self.steps
                .iter()
                .map(|step| step.duration_ns as f64)
                .collect(),
        )
    }
}

impl DeviceTime {
    /// Under the name of the first.
    fn sum(devices: &[DeviceTime]) -> DeviceTime {
        let sum = |part: usize| {
            devices
                .iter()
                .map(|device| device.parts_ns[part])
                .fold(0, i64::saturating_add)
        };
        DeviceTime {
            parts_ns: std::array::from_fn(sum),
            ..devices.first().cloned().unwrap_or_default()
        }
    }

    fn has_work(&self) -> bool {
        let [working_ns @ .., _idle_ns] = self.parts_ns;
        working_ns.iter().any(|part_ns| *part_ns > 0)
    }

    pub(crate) fn is_accelerator(&self) -> bool {
        !is_cpu(&self.device)
    }

    pub(crate) fn device_type(&self) -> &str {
        self.device.split(':').next().unwrap_or_default()
    }

    pub(crate) fn percents(&self) -> [f64; 5] {
        let whole: f64 = self.parts_ns.iter().map(|part_ns| *part_ns as f64).sum();
        self.parts_ns
            .map(|part_ns| 100.0 * part_ns as f64 / whole.max(1.0))
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}

fn owned(row: Row<'_>, column: &str) -> String {
    row.text(column).unwrap_or("(unnamed)").to_owned()
}

/// A run and a format.
type SeriesKey<'a> = (Option<&'a str>, Option<&'a str>);

fn series_of(row: Row<'_>) -> SeriesKey<'_> {
    (row.text("run"), row.text("format"))
}

/// Every run, by name, from one pass over the raw files.
pub(crate) fn summarise(session: &Session, control: &Control) -> Result<Vec<RunSummary>> {
    let ([steps, leaders, sources, settings, ops], peaks) =
        (statements()?, find("memory_peak")?.with_defaults()?);
    let [peaks, own @ ..] = start(
        session,
        [peaks, steps, leaders, sources, settings, ops],
        control,
    )?;
    from_results(own, &peaks.into_result_set()?)
}

/// What a summary needs besides `memory_peak`.
pub(crate) fn statements() -> Result<[Statement; 5]> {
    let own = |sql| Analysis::parse("summary", sql);
    Ok([
        own(PROFILES)?.with_defaults()?,
        own(LEADERS)?.bind(&[("top", TOP_OPS)])?,
        Statement::of_sql(SOURCES),
        Statement::of_sql(SETTINGS),
        own(WORK)?.with_defaults()?,
    ])
}

/// From the results of [`statements`] and of `memory_peak`.
pub(crate) fn from_results(
    [steps, leaders, sources, settings, ops]: [Answer; 5],
    peaks: &ResultSet,
) -> Result<Vec<RunSummary>> {
    let mut work = sweep::Work::default();
    for batch in ops {
        work.add(&batch?)?;
    }
    let (steps, leaders) = (steps.into_result_set()?, leaders.into_result_set()?);
    let (sources, settings) = (sources.into_result_set()?, settings.into_result_set()?);

    let mut series = BTreeMap::<SeriesKey<'_>, RunSummary>::new();
    let mut series_of_profile = BTreeMap::new();
    let steps: Vec<_> = steps.iter().collect();
    for of_profile in steps.chunk_by(|a, b| a.int("profile_id") == b.int("profile_id")) {
        series_of_profile.insert(of_profile[0].int("profile_id"), series_of(of_profile[0]));
        work.add_profile_to(
            series.entry(series_of(of_profile[0])).or_default(),
            of_profile,
        );
    }
    for row in leaders.iter() {
        series
            .entry(series_of(row))
            .or_default()
            .top_ops
            .push(OpTime {
                device_type: owned(row, "device_type"),
                kind: owned(row, "kind"),
                name: owned(row, "label"),
                total_ns: row.int("total_ns").unwrap_or(0),
                per_step_ns: row.int("per_step_ns"),
                share_percent: row.float("share_percent").unwrap_or(0.0),
            });
    }
    for row in peaks.iter() {
        if let Some(summary) = series_of_profile
            .get(&row.int("profile_id"))
            .and_then(|key| series.get_mut(key))
        {
            memory::add_peak(&mut summary.memory, row);
        }
    }
    Ok(finish(series, &sources, &settings))
}

fn finish<'a>(
    mut series: BTreeMap<SeriesKey<'a>, RunSummary>,
    sources: &'a ResultSet,
    settings: &'a ResultSet,
) -> Vec<RunSummary> {
    let by_run = |rows: &'a ResultSet| {
        rows.iter()
            .map(|row| (row.text("run"), row))
            .collect::<BTreeMap<_, _>>()
    };
    let (sources, settings) = (by_run(sources), by_run(settings));
    for &run in sources.keys() {
        if series
            .range((run, None)..)
            .next()
            .is_none_or(|((found, _), _)| *found != run)
        {
            series.insert((run, None), RunSummary::default());
        }
    }
    let complete = |((run, format), mut summary): (SeriesKey<'_>, RunSummary)| {
        let count = |column| {
            sources
                .get(&run)
                .and_then(|row| row.int(column))
                .unwrap_or(0)
        };
        (summary.source_count, summary.damaged_count) =
            (count("source_count"), count("damaged_count"));
        (summary.run, summary.format) = (
            run.unwrap_or_default().to_owned(),
            format.map(str::to_owned),
        );
        summary.threads = settings
            .get(&run)
            .and_then(|row| row.int("inter_op").zip(row.int("intra_op")));
        summary
            .steps
            .sort_by_key(|step| (step.duration_ns, step.number));
        summary.devices.sort_by_key(|it| {
            (
                !it.is_accelerator(),
                it.host.clone(),
                it.device.len(),
                it.device.clone(),
            )
        });
        fullest_first(&mut summary.memory, |it| {
            (it.traced_peak_bytes, it.peak_in_use_bytes)
        });
        summary.findings = findings::of(&summary);
        summary
    };
    series.into_iter().map(complete).collect()
}
