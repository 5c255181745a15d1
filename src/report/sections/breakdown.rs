//! What a step is made of on each device: a bar for the mean step, and a column for each step.

use super::common::{
    PlaceNamer, group_by, is_on_accelerator, is_warmup, left_out_note, plot_by_position,
    step_time_axis, step_title,
};
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, Bar, Block, LegendEntry, Part, percent};
use crate::report::plot::{Axis, Unit};
use crate::summary::device_time::{ACTIVITIES, Activity};

const MAX_DEVICES: usize = 16;
const MAX_CHARTS: usize = 2;
const MAX_COLUMNS: usize = 60;
/// A smaller part of a bar has no room for a label.
const MIN_LABELLED_PERCENT: f64 = 10.0;

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let rows = data.rows_of_run("step_breakdown", run);
    if rows.is_empty() {
        return Vec::new();
    }
    let namer = PlaceNamer::new(&rows, "device");
    let mut devices = group_by(&rows, |row| (row.text("host"), row.text("device")));
    devices.sort_by_key(|steps| !is_on_accelerator(&steps[0]));

    let has_steps = rows.iter().any(is_marked_step);
    let heading = if has_steps {
        "The mean step"
    } else {
        "From the first op to the last, as no steps are marked"
    };
    let legend = ACTIVITIES.map(|activity| LegendEntry::new(activity.name(), activity.name()));
    let shown = devices.iter().take(MAX_DEVICES);
    let bars = shown.map(|steps| mean_bar(steps, namer.name(&steps[0])));
    let mut parts = vec![
        Part::Legend(legend.into()),
        Part::heading(heading),
        Part::Bars(bars.collect()),
    ];
    parts.extend(left_out_note(
        devices.len(),
        MAX_DEVICES,
        "device",
        "the first",
    ));
    if !has_steps {
        return parts;
    }

    devices.retain(|steps| steps.len() > 1);
    // All runs share one scale, so that their charts can be compared.
    let y = step_time_axis(data.rows("step_breakdown").filter(is_marked_step));
    for steps in devices.iter().take(MAX_CHARTS) {
        let device = namer.name(&steps[0]);
        parts.push(Part::Heading(format!("Each step on {device}")));
        parts.extend(column_chart(steps, y));
    }
    let which = "charts of the first";
    parts.extend(left_out_note(devices.len(), MAX_CHARTS, "device", which));
    parts
}

/// A profile with no marked steps has one row for each device, which covers all of it.
fn is_marked_step(row: &Row<'_>) -> bool {
    row.int("step_index").is_some()
}

fn without_warmup<'a>(steps: &[Row<'a>]) -> Vec<Row<'a>> {
    let counted = steps.iter().filter(|step| !is_warmup(step));
    counted.copied().collect()
}

/// A device's mean step. Warm-up counts only if there is nothing else.
fn mean_bar(steps: &[Row<'_>], label: String) -> Bar {
    let counted = without_warmup(steps);
    let mean = MeanStep::of(if counted.is_empty() { steps } else { &counted });
    let axis = Axis::up_to(mean.duration_ns(), Unit::Nanoseconds);
    Bar {
        blocks: mean.blocks(axis, &label),
        value: model::time(mean.duration_ns() as i64),
        label,
    }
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
        let fade = if is_warmup(first) { " faded" } else { "" };
        // A column is a bar stood on its end.
        for lying in MeanStep::of(&counted).blocks(y, &title) {
            plot.blocks.push(Block {
                left,
                width,
                bottom: lying.left,
                height: lying.width,
                colour: lying.colour + fade,
                label: String::new(),
                tip: lying.tip,
            });
        }
    }

    let mut parts = vec![Part::Plot(plot)];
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
