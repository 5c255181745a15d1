//! What a step is made of on each device: a bar for the mean step, and a column for each step.

use super::common::{
    PlaceNamer, group_by, incomplete_trace_note, is_on_accelerator, is_warmup, plot_by_position,
    step_time_axis, step_title,
};
use crate::question::Row;
use crate::report::colours::{self, STRIPED};
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::natural;
use crate::report::plot::{Axis, Unit};
use crate::summary::device_time::{ACTIVITIES, Activity};

const BARS: Cut = Cut {
    limit: 16,
    noun: "device",
    kept: "that differ most from the rest or come first, with accelerators before CPUs",
};
const CHARTS: Cut = Cut { limit: 2, ..BARS };
const MAX_COLUMNS: usize = 60;
/// A smaller part of a bar has no room for a label.
const MIN_LABELLED_PERCENT: f64 = 10.0;

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let rows = data.rows_of_run("step_breakdown", run);
    if rows.is_empty() {
        return Vec::new();
    }
    let mut devices = devices(&rows);
    let has_steps = rows.iter().any(is_marked_step);
    let heading = if has_steps {
        "The mean step"
    } else {
        "From the first op to the last, as no steps are marked"
    };
    let subject = &data.subjects[run];
    let weight = |device: &DeviceSteps<'_>| {
        let mut findings = subject.findings();
        let is_late = findings.any(|it| it.code() == "straggler" && it.subject() == device.name);
        // In whole percentages, so that of devices which are alike the first are kept.
        let oddness = percent(device.oddness_ns, 2.0 * device.mean.duration_ns()) as i64;
        (is_late, is_on_accelerator(&device.steps[0]), oddness)
    };
    let mut with_bars: Vec<_> = devices.iter().collect();
    let note = BARS.apply(&mut with_bars, |device| weight(device));
    let bars: Vec<_> = with_bars.iter().map(|device| device.mean_bar()).collect();
    let legend = colours::legend_of(bars.iter().flat_map(|bar| &bar.blocks));
    let mut parts = vec![Part::heading(heading), legend, Part::Bars(bars)];
    parts.extend(note);

    devices.retain(|device| has_steps && device.steps.len() > 1);
    let note = CHARTS.apply(&mut devices, weight);
    // All runs share one scale, so that their charts can be compared.
    let y = step_time_axis(data.rows("step_breakdown").filter(is_marked_step));
    for device in &devices {
        parts.push(Part::Heading(format!("Each step on {}", device.name)));
        parts.extend(column_chart(&device.steps, y));
    }
    parts.extend(note);
    parts.extend(incomplete_trace_note(subject));
    parts
}

struct DeviceSteps<'a> {
    name: String,
    /// Its rows of `step_breakdown`. There is at least one.
    steps: Vec<Row<'a>>,
    /// Warm-up counts only if there is nothing else.
    mean: MeanStep,
    /// How far its mean step is from the median of its peers, summed over the activities.
    oddness_ns: f64,
}

/// Accelerators come first.
fn devices<'a>(rows: &[Row<'a>]) -> Vec<DeviceSteps<'a>> {
    let namer = PlaceNamer::new(rows, "device");
    let mut devices = Vec::new();
    for steps in group_by(rows, |row| (row.text("host"), row.text("device"))) {
        let counted = without_warmup(&steps);
        devices.push(DeviceSteps {
            name: namer.name(&steps[0]),
            mean: MeanStep::of(if counted.is_empty() { &steps } else { &counted }),
            steps,
            oddness_ns: 0.0,
        });
    }
    let is_cpu = |device: &DeviceSteps<'_>| !is_on_accelerator(&device.steps[0]);
    devices.sort_by_cached_key(|device| {
        let host = device.steps[0].text("host").unwrap_or_default();
        (
            is_cpu(device),
            natural::key(host),
            natural::key(&device.name),
        )
    });
    for peers in devices.chunk_by_mut(|a, b| is_cpu(a) == is_cpu(b)) {
        for activity in 0..ACTIVITIES.len() {
            let mut times_ns: Vec<f64> =
                peers.iter().map(|it| it.mean.parts_ns[activity]).collect();
            times_ns.sort_by(f64::total_cmp);
            let median_ns = times_ns[times_ns.len() / 2];
            for device in peers.iter_mut() {
                device.oddness_ns += (device.mean.parts_ns[activity] - median_ns).abs();
            }
        }
    }
    devices
}

impl DeviceSteps<'_> {
    fn mean_bar(&self) -> Bar {
        let axis = Axis::up_to(self.mean.duration_ns(), Unit::Nanoseconds);
        Bar {
            blocks: self.mean.blocks(axis, &self.name),
            value: model::time(self.mean.duration_ns() as i64),
            label: self.name.clone(),
        }
    }
}

/// A profile with no marked steps has one row for each device, which covers all of it.
fn is_marked_step(row: &Row<'_>) -> bool {
    row.int("step_index").is_some()
}

fn without_warmup<'a>(steps: &[Row<'a>]) -> Vec<Row<'a>> {
    let counted = steps.iter().filter(|step| !is_warmup(step));
    counted.copied().collect()
}

/// A column for each step, or for each few steps if there are too many.
fn column_chart(steps: &[Row<'_>], y: Axis) -> Vec<Part> {
    // A step's column is centred on its position, and fills 0.8 of the space to the next.
    let x = Axis {
        low: -0.5,
        high: steps.len() as f64 - 0.5,
        unit: Unit::Count,
    };
    let steps_per_column = steps.len().div_ceil(MAX_COLUMNS);
    let mut plot = plot_by_position(x, y, steps);
    for (column, covered) in steps.chunks(steps_per_column).enumerate() {
        // Warm-up can have a column of its own, but is no part of a mean.
        let counted = if steps_per_column == 1 {
            covered.to_vec()
        } else {
            without_warmup(covered)
        };
        let Some(first) = counted.first() else {
            continue;
        };
        let title = if steps_per_column == 1 {
            step_title(first)
        } else {
            format!("mean of {} from {}", counted.len(), step_title(first))
        };
        let first_position = (column * steps_per_column) as f64;
        let left = x.place(first_position - 0.5 + 0.1 * covered.len() as f64);
        let width = percent(0.8 * covered.len() as f64, steps.len() as f64);
        let stripes = is_warmup(first).then(|| format!(" {STRIPED}"));
        // A column is a bar stood on its end.
        for lying in MeanStep::of(&counted).blocks(y, &title) {
            plot.blocks.push(Block {
                left,
                width,
                bottom: lying.left,
                height: lying.width,
                colour: lying.colour + stripes.as_deref().unwrap_or_default(),
                tip: lying.tip,
                ..Block::default()
            });
        }
    }

    let mut parts = vec![Part::Legend(plot.legend()), Part::Plot(plot)];
    if steps_per_column > 1 {
        parts.push(Part::Note(format!(
            "Summarised: each column is the mean of {steps_per_column} steps."
        )));
    }
    parts
}

/// The mean of some rows of `step_breakdown`.
struct MeanStep {
    /// In the order of [`ACTIVITIES`].
    parts_ns: [f64; ACTIVITIES.len()],
}

impl MeanStep {
    fn of(steps: &[Row<'_>]) -> MeanStep {
        let parts_ns = ACTIVITIES.map(|activity| {
            let column = format!("{}_ns", activity.name());
            let times_ns = steps.iter().filter_map(|step| step.int(&column));
            times_ns.map(|time_ns| time_ns as f64).sum::<f64>() / steps.len() as f64
        });
        MeanStep { parts_ns }
    }

    fn duration_ns(&self) -> f64 {
        self.parts_ns.iter().sum()
    }

    /// The parts end to end along `axis`, from left to right.
    fn blocks(&self, axis: Axis, title: &str) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut end_ns = 0.0;
        for (activity, part_ns) in ACTIVITIES
            .map(Activity::name)
            .into_iter()
            .zip(self.parts_ns)
        {
            if part_ns <= 0.0 {
                continue;
            }
            let left = axis.place(end_ns);
            end_ns += part_ns;
            let share = percent(part_ns, self.duration_ns());
            let label = if share >= MIN_LABELLED_PERCENT {
                format!("{share:.0}% {activity}")
            } else {
                String::new()
            };
            let time = model::time(part_ns as i64);
            blocks.push(Block {
                left,
                width: percent(axis.place(end_ns) - left, 100.0),
                colour: activity.to_owned(),
                label,
                tip: format!("{title}\n{activity}: {time} ({share:.1}%)"),
                ..Block::default()
            });
        }
        blocks
    }
}
