//! The tables: each is declared once, and format readers push rows into them.

mod batch;
pub(crate) mod column;
mod declare;
pub(crate) mod device;
pub(crate) mod graphs;
pub(crate) mod ops;
#[cfg(any(feature = "analysis", feature = "timeline"))]
mod read;
pub(crate) mod shared;
mod source_record;
pub(crate) mod step_stats;
mod strings;
pub(crate) mod xspace;

pub(crate) use batch::Batch;
pub(crate) use column::ColumnType;
pub use declare::Table;
pub(crate) use declare::{Builder, ColumnSpec};
pub(crate) use ops::Kind;
#[cfg(any(feature = "analysis", feature = "timeline"))]
pub(crate) use read::Columns;
pub(crate) use source_record::SourceRecord;
pub(crate) use strings::{Strings, Sym};

use crate::diagnostic::{Code, Problem, Problems};

/// No Unix time in a profile is earlier than 1973, and no relative one is that late.
pub(crate) const EARLIEST_UNIX_NS: i64 = 100_000_000_000_000_000;

macro_rules! all_tables {
    ($($name:ident: $builder:ty,)+) => {
        /// Every stored table.
        pub(crate) const TABLES: &[&Table] = &[$(<$builder>::TABLE,)+];

        /// A builder for every table.
        pub(crate) struct Builders {
            $(pub $name: $builder,)+
        }

        impl Builders {
            fn new(wanted: &Wanted) -> Builders {
                Builders { $($name: Builder::new(wanted.columns(<$builder>::TABLE)),)+ }
            }

            fn finish(self, strings: &arrow::array::ArrayRef) -> Vec<Batch> {
                [$(self.$name.finish(strings),)+].into_iter().flatten().collect()
            }
        }
    };
}

all_tables! {
    sources: shared::Sources,
    profiles: shared::Profiles,
    steps: shared::Steps,
    diagnostics: shared::Diagnostics,
    allocations: shared::Allocations,
    transfers: shared::Transfers,
    node_stats: step_stats::NodeStats,
    node_memory: step_stats::NodeMemory,
    node_outputs: step_stats::NodeOutputs,
    referenced_tensors: step_stats::ReferencedTensors,
    tracks: step_stats::Tracks,
    events: xspace::Events,
    event_stats: xspace::EventStats,
    planes: xspace::Planes,
    plane_stats: xspace::PlaneStats,
    lines: xspace::Lines,
    event_metadata: xspace::EventMetadata,
    event_metadata_stats: xspace::EventMetadataStats,
    stat_metadata: xspace::StatMetadata,
    devices: xspace::Devices,
    graph_nodes: graphs::GraphNodes,
    profile_graphs: graphs::ProfileGraphs,
    host_transfers: graphs::HostTransfers,
    op_costs: graphs::OpCosts,
    op_cost_tensors: graphs::OpCostTensors,
    session_configs: graphs::SessionConfigs,
    config_settings: graphs::ConfigSettings,
}

/// Every stored table, in the order of the reference page.
pub fn tables() -> &'static [&'static Table] {
    TABLES
}

pub(crate) fn find(name: &str) -> Option<&'static Table> {
    TABLES.iter().copied().find(|table| table.name == name)
}

/// The tables and columns that someone will read. The rest are not built.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Wanted(std::collections::BTreeMap<&'static str, u64>);

impl Wanted {
    pub(crate) fn everything() -> Wanted {
        Wanted(TABLES.iter().map(|table| (table.name, u64::MAX)).collect())
    }

    /// Adds a table, with the columns at these positions. With none, its rows are still counted.
    pub(crate) fn add(&mut self, table: &'static Table, columns: impl IntoIterator<Item = usize>) {
        *self.0.entry(table.name).or_default() |= columns
            .into_iter()
            .fold(0, |bits, column| bits | 1 << column);
    }

    #[cfg(feature = "query")]
    pub(crate) fn union(&self, other: &Wanted) -> Wanted {
        let mut union = self.clone();
        other
            .0
            .iter()
            .for_each(|(table, bits)| *union.0.entry(table).or_default() |= bits);
        union
    }

    pub(crate) fn has_table(&self, table: &Table) -> bool {
        self.columns(table).is_some()
    }

    /// Whether any of the named columns of `table` is wanted.
    pub(crate) fn has_any(&self, table: &Table, names: &[&str]) -> bool {
        let mut is_wanted = Wanted::bits(self.columns(table));
        table
            .columns
            .iter()
            .any(|column| is_wanted() && names.contains(&column.name))
    }

    fn columns(&self, table: &Table) -> Option<u64> {
        self.0.get(table.name).copied()
    }

    /// Says of each column in turn whether it is wanted.
    #[inline(always)]
    fn bits(columns: Option<u64>) -> impl FnMut() -> bool {
        let mut bits = columns.unwrap_or(0);
        move || {
            let is_wanted = bits & 1 == 1;
            bits >>= 1;
            is_wanted
        }
    }
}

/// One chunk of output: the rows of every table, their text, and the problems met on the way.
pub(crate) struct Rows {
    pub tables: Builders,
    pub strings: Strings,
    pub problems: Problems,
    pub tally: Tally,
}

/// What a source held, counted whichever tables are wanted.
#[derive(Debug, Default, Clone)]
pub(crate) struct Tally {
    pub profiles: u64,
    /// One for each profile that has timings; equal if the timings are.
    pub fingerprints: Vec<i64>,
}

impl Rows {
    pub(crate) fn new(wanted: &Wanted) -> Box<Rows> {
        let (strings, problems, tally) = Default::default();
        Box::new(Rows {
            tables: Builders::new(wanted),
            strings,
            problems,
            tally,
        })
    }

    /// Notes that a derived value did not fit its column.
    #[cold]
    pub(crate) fn out_of_range(&mut self, what: &str) {
        let message = format!(
            "{what} is negative or too large to be true, so the columns derived from it are NULL"
        );
        self.problems.push(Problem::new(Code::OutOfRange, message));
    }

    pub(crate) fn finish(self) -> (Vec<Batch>, Problems, Tally) {
        let Rows {
            tables,
            strings,
            mut problems,
            tally,
        } = self;
        if strings.replaced_utf8 {
            problems.push(invalid_utf8());
        }
        (tables.finish(&strings.into_array()), problems, tally)
    }
}

pub(crate) fn invalid_utf8() -> Problem {
    Problem::new(
        Code::InvalidUtf8,
        "some text is not valid UTF-8; it is kept with U+FFFD in place of the bad bytes",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_is_documented_and_named_once() {
        for table in TABLES.iter().chain([&ops::OPS]) {
            assert!(
                table.columns.len() <= 64,
                "`Wanted` has 64 bits for the columns of {}",
                table.name
            );
            for (index, column) in table.columns.iter().enumerate() {
                assert!(
                    !column.meaning().is_empty(),
                    "{}.{} has no doc",
                    table.name,
                    column.name
                );
                assert!(
                    table.columns[..index]
                        .iter()
                        .all(|earlier| earlier.name != column.name)
                );
            }
        }
    }
}
