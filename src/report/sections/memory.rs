//! Memory: each allocator's peaks, and for the fullest, its charts and who holds it at the peak.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::common::{PlaceNamer, group_by, left_out_note, step_title};
use super::memory_charts;
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::table::{Cell, Header, Table};
use crate::summary::memory::{PeakSizes, UntracedMemory, fullest_first};

const MAX_CHARTED_ALLOCATORS: usize = 2;
const MAX_LISTED_ALLOCATORS: usize = 32;

/// A run's allocators, the fullest first.
fn allocators(data: &PageData, run: usize) -> Vec<Allocator<'_>> {
    let peaks = data.rows_of_run("memory_peak", run);
    let namer = PlaceNamer::new(&peaks, "allocator_name");
    let mut allocators: Vec<_> = group_by(&peaks, AllocatorKey::of)
        .iter()
        .filter_map(|peaks| Allocator::of(peaks, namer))
        .collect();
    fullest_first(&mut allocators, |allocator| PeakSizes {
        traced_bytes: allocator.traced_peak_bytes(),
        in_use_bytes: allocator.peak_in_use_bytes(),
    });
    allocators
}

/// Those of `allocators` that have levels to chart.
fn traced<'a, 'b>(allocators: &'b [Allocator<'a>]) -> impl Iterator<Item = &'b Allocator<'a>> {
    allocators
        .iter()
        .filter(|allocator| allocator.traced_peak_bytes().is_some())
}

/// The profiles that get a chart of their own, in any run.
pub(in crate::report) fn charted_profiles(data: &PageData) -> BTreeSet<i64> {
    let mut profile_ids = BTreeSet::new();
    for run in 0..data.runs.len() {
        for allocator in traced(&allocators(data, run)).take(MAX_CHARTED_ALLOCATORS) {
            profile_ids.extend(allocator.traced_peak.int("profile_id"));
        }
    }
    profile_ids
}

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let allocators = allocators(data, run);
    let mut parts = Vec::new();
    // A single traced peak needs no table, since its chart shows it.
    let has_gauge = allocators
        .iter()
        .any(|allocator| allocator.peak_in_use_bytes().is_some());
    if allocators.len() > 1 || has_gauge {
        parts.extend(peak_table(&allocators));
    }

    let allocators: Vec<_> = traced(&allocators).collect();
    for allocator in allocators.iter().take(MAX_CHARTED_ALLOCATORS) {
        let groups = vec![allocator.charts(data, run), allocator.holders(data, run)];
        parts.push(Part::Groups(groups));
    }
    if !allocators.is_empty() {
        parts.push(Part::note(
            "Summarised: in the charts, records close in time show as their highest and last \
             level.",
        ));
    }
    let which = "charts of the fullest";
    parts.extend(left_out_note(
        allocators.len(),
        MAX_CHARTED_ALLOCATORS,
        "allocator",
        which,
    ));
    parts
}

fn peak_table(allocators: &[Allocator<'_>]) -> Vec<Part> {
    let headers = ["Allocator", "Traced peak", "Peak in use", "Limit"].map(Header::new);
    let mut rows = Vec::new();
    for allocator in allocators.iter().take(MAX_LISTED_ALLOCATORS) {
        rows.push(vec![
            Cell::text(&allocator.name),
            Cell::of(allocator.traced_peak, "traced_peak_bytes"),
            Cell::of(allocator.peak_in_use, "peak_in_use_bytes"),
            Cell::of(allocator.peak_in_use, "limit_bytes"),
        ]);
    }
    let mut parts = vec![
        Part::heading("The highest peaks of each allocator"),
        Part::Table(Table::new(headers.into(), rows)),
    ];
    parts.extend(left_out_note(
        allocators.len(),
        MAX_LISTED_ALLOCATORS,
        "allocator",
        "the fullest",
    ));
    parts
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AllocatorKey<'a> {
    host: Option<&'a str>,
    name: Option<&'a str>,
}

impl<'a> AllocatorKey<'a> {
    fn of(row: &Row<'a>) -> AllocatorKey<'a> {
        AllocatorKey {
            host: row.text("host"),
            name: row.text("allocator_name"),
        }
    }
}

/// An allocator has a row of `memory_peak` for each profile. These are the two that matter.
struct Allocator<'a> {
    name: String,
    /// The earliest row with the highest traced peak, which is the one that `live_at_peak` takes.
    traced_peak: Row<'a>,
    /// The row with the highest peak in use.
    peak_in_use: Row<'a>,
}

impl<'a> Allocator<'a> {
    fn of(peaks: &[Row<'a>], namer: PlaceNamer) -> Option<Allocator<'a>> {
        let traced_peak = *peaks.iter().min_by_key(|peak| {
            let highest_first = Reverse(peak.int("traced_peak_bytes"));
            (
                highest_first,
                peak.int("peak_time_ns"),
                peak.int("profile_id"),
            )
        })?;
        let peak_in_use = *peaks
            .iter()
            .max_by_key(|peak| peak.int("peak_in_use_bytes"))?;
        Some(Allocator {
            name: namer.name(&traced_peak),
            traced_peak,
            peak_in_use,
        })
    }

    fn traced_peak_bytes(&self) -> Option<i64> {
        self.traced_peak.int("traced_peak_bytes")
    }

    fn peak_in_use_bytes(&self) -> Option<i64> {
        self.peak_in_use.int("peak_in_use_bytes")
    }

    /// The rows of an analysis that are about this allocator.
    fn rows(&self, data: &'a PageData, analysis: &str, run: usize) -> Vec<Row<'a>> {
        let key = AllocatorKey::of(&self.traced_peak);
        let mut rows = data.rows_of_run(analysis, run);
        rows.retain(|row| AllocatorKey::of(row) == key);
        rows
    }

    fn is_in_profile_of_peak(&self, row: &Row<'_>) -> bool {
        row.int("profile_id") == self.traced_peak.int("profile_id")
    }

    /// A chart over all profiles, if there are several, and one of the profile with the peak.
    fn charts(&self, data: &'a PageData, run: usize) -> Vec<Part> {
        let name = &self.name;
        let of_steps = self.rows(data, "memory_timeline", run);
        let levels = data.charted_levels(self.traced_peak.int("profile_id"));
        let levels: Vec<_> = levels
            .filter(|level| AllocatorKey::of(level) == AllocatorKey::of(&self.traced_peak))
            .collect();
        let y =
            memory_charts::bytes_axis(data, &self.traced_peak, &[&of_steps[..], &levels].concat());
        let profiles = group_by(&of_steps, |level| level.int("profile_id"));

        let mut parts = Vec::new();
        if profiles.len() > 1 {
            parts.push(Part::Heading(format!("{name} over the run")));
            parts.extend(memory_charts::over_the_run(&profiles, y, run));
            let step = step_title(&self.traced_peak);
            let heading = format!("{name} in {step}, at its traced peak");
            parts.push(Part::Heading(heading));
        } else {
            parts.push(Part::Heading(format!("{name} over time")));
        }
        parts.extend(memory_charts::over_time(&levels, &self.traced_peak, y, run));
        parts
    }

    fn holders(&self, data: &'a PageData, run: usize) -> Vec<Part> {
        let headers = ["Holder", "Holds", "Share"].map(Header::new);
        let mut holders = self.rows(data, "live_at_peak", run);
        holders.retain(|holder| self.is_in_profile_of_peak(holder));
        let rows = holders.into_iter().map(holder_cells).collect();

        let mut parts = vec![
            Part::Heading(format!("Who holds {} at the traced peak", self.name)),
            Part::Table(Table::new(headers.into(), rows)),
        ];
        if let Some(untraced) = UntracedMemory::of(self.peak_in_use) {
            parts.push(Part::Note(format!(
                "The peak in use includes {untraced}, with no holder to list."
            )));
        }
        parts
    }
}

/// `holder` is a row of `live_at_peak`.
fn holder_cells(holder: Row<'_>) -> Vec<Cell> {
    let name = holder.text("name").or(holder.text("allocated_in"));
    let who = Cell {
        detail: holder_details(holder).join(" · "),
        ..Cell::text(name.unwrap_or("unnamed"))
    };
    vec![
        who,
        Cell::of(holder, "live_bytes"),
        Cell::of(holder, "share_percent"),
    ]
}

fn holder_details(holder: Row<'_>) -> Vec<String> {
    let mut details = Vec::new();
    if holder.int("live_bytes").is_some_and(|bytes| bytes < 0) {
        details.push("freed from before the trace".to_owned());
    }
    let tensor = Cell::of(holder, "dtype").text + &Cell::of(holder, "shape").text;
    if !tensor.is_empty() {
        details.push(tensor);
    }
    if let Some(buffer_count) = holder.int("buffer_count")
        && buffer_count > 1
    {
        details.push(model::count(buffer_count as usize, "buffer"));
    }
    if let Some(scratch_bytes) = holder.int("scratch_bytes")
        && scratch_bytes > 0
    {
        details.push(format!("{} scratch", model::size(scratch_bytes)));
    }
    // The event around the allocation is often the op itself, and then adds nothing.
    if let Some(event) = holder.text("allocated_in")
        && let Some(name) = holder.text("name")
        && !event.starts_with(name)
    {
        details.push(format!("in {}", model::name(event)));
    }
    details
}
