//! What the main devices wait for. Like the findings, it takes them all together.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::common::{by_summary, group_by, in_format, incomplete_trace_note, total};
use crate::kernel::Cause;
use crate::question::Row;
use crate::report::colours::{self, IDLE};
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::table::{Cell, Header, Table};
use crate::summary::{Activity, DeviceTime};

const WAITS: Cut = Cut {
    limit: 6,
    noun: "named wait",
    kept: "that took longest",
};
/// A cause or a wait with less of the time is not listed.
const MIN_LISTED_PERCENT: f64 = 0.1;
/// The `cause` of the row that sums a device's shortest waits.
const OTHERS: &str = "(others)";

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let subject = &data.subjects[run];
    let mut parts = Vec::new();
    for (summary, mut waits) in by_summary(data, "idle_causes", run) {
        let devices = Devices::of(&summary.main_devices());
        waits.retain(|wait| devices.include(wait));
        if waits.is_empty() {
            continue;
        }
        let (title, format) = (&devices.title, in_format(subject, summary));
        let share = devices.percent(&waits);
        parts.push(Part::Heading(format!(
            "{title}{format}: idle for {share:.1}% of the time"
        )));
        parts.extend(bars_by_cause(&waits, &devices));
        parts.extend(named_waits(&waits, &devices));
    }
    if parts.is_empty() {
        return parts;
    }
    if subject.has_finding("launch_bound") {
        parts.push(Part::note(
            "The finding on launches also counts the host code that is spread thinly between them.",
        ));
    }
    parts.extend(incomplete_trace_note(subject));
    parts
}

struct Devices<'a> {
    /// Their hosts and names.
    places: BTreeSet<(&'a str, &'a str)>,
    title: String,
    whole_ns: f64,
}

impl<'a> Devices<'a> {
    fn of(devices: &[&'a DeviceTime]) -> Devices<'a> {
        let mut whole_ns = 0.0;
        for device in devices {
            let times_ns = Activity::all()
                .iter()
                .map(|it| device.breakdown.time_ns(*it) as f64);
            whole_ns += times_ns.sum::<f64>();
        }
        let title = match devices {
            [] => String::new(),
            [only] => only.device.clone(),
            [first, ..] => format!("The mean of {} {}s", devices.len(), first.device_type()),
        };
        let places = devices
            .iter()
            .map(|it| (it.host.as_str(), it.device.as_str()));
        Devices {
            places: places.collect(),
            title: model::name(&title),
            whole_ns,
        }
    }

    fn include(&self, wait: &Row<'_>) -> bool {
        let place = wait.text("host").zip(wait.text("device"));
        place.is_some_and(|place| self.places.contains(&place))
    }

    fn percent(&self, waits: &[Row<'_>]) -> f64 {
        percent(total(waits, "idle_ns") as f64, self.whole_ns)
    }

    fn mean_ns(&self, waits: &[Row<'_>]) -> f64 {
        total(waits, "idle_ns") as f64 / self.places.len() as f64
    }
}

fn longest_first<'a, K: Ord>(
    waits: &[Row<'a>],
    key_of: impl Fn(&Row<'a>) -> K,
) -> Vec<Vec<Row<'a>>> {
    let mut groups = group_by(waits, key_of);
    groups.sort_by_cached_key(|group| Reverse(total(group, "idle_ns")));
    groups
}

fn cause_in_words(wait: &Row<'_>) -> &'static str {
    let name = wait.text("cause").unwrap_or_default();
    match Cause::named(name) {
        _ if name == OTHERS => "many shorter waits",
        Cause::Input => "waiting for input",
        Cause::Compiling => "compiling",
        Cause::HostCode => "host code",
        Cause::Sync => "the host waited for results",
        Cause::Launching => "launching the next op",
        Cause::OtherDevice => "another device",
        Cause::BetweenSteps => "between the steps",
        Cause::Unknown => "unexplained",
    }
}

fn bars_by_cause(waits: &[Row<'_>], devices: &Devices<'_>) -> Vec<Part> {
    let mut bars = Vec::new();
    for of_cause in longest_first(waits, |wait| wait.text("cause")) {
        let (label, share) = (cause_in_words(&of_cause[0]), devices.percent(&of_cause));
        if share < MIN_LISTED_PERCENT {
            break;
        }
        let time = model::time(devices.mean_ns(&of_cause) as i64);
        let value = format!("{time} · {share:.1}%");
        let block = Block {
            width: share,
            colour: IDLE.to_owned(),
            tip: format!("{label}\n{value}"),
            ..Block::default()
        };
        bars.push(Bar {
            label: label.to_owned(),
            value,
            blocks: vec![block],
        });
    }
    if bars.is_empty() {
        return Vec::new();
    }
    vec![Part::Legend(colours::entries([IDLE])), Part::Bars(bars)]
}

fn named_waits(waits: &[Row<'_>], devices: &Devices<'_>) -> Vec<Part> {
    let mut groups = longest_first(waits, |wait| (wait.text("cause"), wait.text("subject")));
    groups.retain(|group| {
        group[0].text("subject").is_some() && devices.percent(group) >= MIN_LISTED_PERCENT
    });
    if groups.is_empty() {
        return Vec::new();
    }
    let note = WAITS.apply(&mut groups, |group| total(group, "idle_ns"));
    let headers = ["Waited for", "Idle", "Share", "Cause", "Worst step"].map(Header::new);
    let rows = groups.iter().map(|group| cells(group, devices)).collect();
    let table = Part::Table(Table::new(headers.into(), rows));
    [table].into_iter().chain(note).collect()
}

/// `waits` have one cause and one subject.
fn cells(waits: &[Row<'_>], devices: &Devices<'_>) -> Vec<Cell> {
    let main = &longest_first(waits, |wait| wait.text("detail"))[0];
    let is_most = total(main, "idle_ns") > total(waits, "idle_ns") / 2;
    let detail = main[0].text("detail").filter(|_| is_most);
    let detail = detail.map(|detail| match waits[0].text("cause").map(Cause::named) {
        Some(Cause::Sync) => format!("mostly called from {detail}"),
        _ => format!("mostly in {detail}"),
    });
    let worst = waits.iter().max_by_key(|wait| wait.int("worst_ns"));
    vec![
        Cell::of(waits[0], "subject").with_details(detail),
        Cell::in_unit_of("idle_ns", devices.mean_ns(waits)),
        Cell::in_unit_of("share_percent", devices.percent(waits)),
        Cell::text(cause_in_words(&waits[0])),
        worst
            .map(|wait| Cell::of(*wait, "worst_step"))
            .unwrap_or_default(),
    ]
}
