//! Memory: each allocator's peaks, and for the fullest, its charts and who holds it at the peak.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::common::{PlaceNamer, group_by, step_title};
use super::{memory_charts, memory_holders};
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::Part;
use crate::report::table::{Cell, Header, Table};
use crate::summary::memory::{PeakSizes, UntracedMemory, fullest_first};

/// Any other that a finding names gets its charts too.
const CHARTED_ALLOCATOR_COUNT: usize = 2;
const LISTED: Cut = Cut {
    limit: 32,
    noun: "allocator",
    kept: "that are fullest",
};

/// A run's allocators: those that a finding names, and then the fullest.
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
    let mut charted_count = 0;
    for allocator in &mut allocators {
        allocator.has_finding = data.subjects[run].has_finding_on_allocator(&allocator.traced_peak);
        let is_wanted = allocator.has_finding || charted_count < CHARTED_ALLOCATOR_COUNT;
        allocator.is_charted = is_wanted && allocator.traced_peak_bytes().is_some();
        charted_count += usize::from(allocator.is_charted);
    }
    allocators.sort_by_key(|allocator| !allocator.has_finding);
    allocators
}

/// The rows of `memory_peak` with each allocator's two highest peaks, in the order of the section.
pub(super) fn peaks_in_order(data: &PageData, run: usize) -> Vec<Row<'_>> {
    let allocators = allocators(data, run).into_iter();
    allocators
        .flat_map(|it| [it.traced_peak, it.peak_in_use])
        .collect()
}

/// The profiles that get a chart of their own, in any run.
pub(in crate::report) fn charted_profiles(data: &PageData) -> BTreeSet<i64> {
    let allocators = (0..data.runs.len()).flat_map(|run| allocators(data, run));
    let charted = allocators.filter(|allocator| allocator.is_charted);
    charted
        .filter_map(|it| it.traced_peak.int("profile_id"))
        .collect()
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

    let charted: Vec<_> = allocators.iter().filter(|it| it.is_charted).collect();
    for allocator in &charted {
        let groups = vec![allocator.charts(data, run), allocator.holders(data, run)];
        parts.push(Part::Groups(groups));
    }
    if !charted.is_empty() {
        parts.push(Part::note(
            "Summarised: in the charts, records close in time show as their highest and last \
             level.",
        ));
    }
    let traced = allocators
        .iter()
        .filter(|it| it.traced_peak_bytes().is_some());
    let cut = Cut {
        limit: charted.len(),
        noun: "traced allocator",
        kept: "that are fullest or have a finding",
    };
    parts.extend(cut.note(traced.count()));
    parts
}

fn peak_table(allocators: &[Allocator<'_>]) -> Vec<Part> {
    let headers = ["Allocator", "Traced peak", "Peak in use", "Limit"].map(Header::new);
    let mut rows = Vec::new();
    for allocator in allocators.iter().take(LISTED.limit) {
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
    parts.extend(LISTED.note(allocators.len()));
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
    has_finding: bool,
    is_charted: bool,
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
            has_finding: false,
            is_charted: false,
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
            parts.extend(memory_charts::over_the_run(&profiles, y));
            let step = step_title(&self.traced_peak);
            let heading = format!("{name} in {step}, at its traced peak");
            parts.push(Part::Heading(heading));
        } else {
            parts.push(Part::Heading(format!("{name} over time")));
        }
        parts.extend(memory_charts::over_time(&levels, &self.traced_peak, y));
        parts
    }

    fn holders(&self, data: &'a PageData, run: usize) -> Vec<Part> {
        let mut holders = self.rows(data, "live_at_peak", run);
        holders.retain(|holder| self.is_in_profile_of_peak(holder));

        let heading = format!("Who holds {} at the traced peak", self.name);
        let listing = if !holders.is_empty() {
            memory_holders::table(&holders)
        } else if self.traced_peak_bytes() > Some(0) {
            Part::note(
                "The page has the holders of the run's highest peak, which is in another capture. \
                 `--capture` chooses this one.",
            )
        } else {
            Part::note("The trace holds no allocation that is live then.")
        };
        let mut parts = vec![Part::Heading(heading), listing];
        if let Some(untraced) = UntracedMemory::of(self.peak_in_use) {
            parts.push(Part::Note(format!(
                "The peak in use includes {untraced}, with no holder to list."
            )));
        }
        parts
    }
}
