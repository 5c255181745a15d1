//! The tables. Each is declared once with `table!`, and the formats' readers push rows into them.
//!
//! A reader fills a [`Rows`], which has a builder for every table and one pool of [`Strings`].
//! Finishing it gives a [`Batch`] for each table that got rows, and those go to the writers or to
//! the query engine. [`Wanted`] says which tables and columns are built at all.
//!
//! To add a table, declare it as `declare.rs` shows, and list it in `all_tables!` below.

// The declarations.
pub(crate) mod graphs;
pub(crate) mod hlo;
pub(crate) mod ops;
pub(crate) mod shared;
pub(crate) mod step_stats;
pub(crate) mod views;
pub(crate) mod xspace;

// What a declaration is made of.
mod cells;
pub(crate) mod column;
mod column_type;
pub(crate) mod declare;
mod table;

// Rows, from being pushed to being read.
mod batch;
pub(crate) mod device;
#[cfg(any(feature = "analysis", feature = "timeline"))]
mod read;
mod rows;
mod source_record;
mod strings;
#[cfg(feature = "query")]
mod typed;
pub(crate) mod wanted;

use arrow::array::ArrayRef;

pub(crate) use self::batch::{Batch, coded_text_type};
pub(crate) use self::column_type::ColumnType;
pub(crate) use self::declare::Builder;
pub(crate) use self::ops::Kind;
#[cfg(any(feature = "analysis", feature = "timeline"))]
pub(crate) use self::read::Columns;
pub(crate) use self::rows::{Rows, Tally, invalid_utf8, plausible_size};
pub(crate) use self::source_record::SourceRecord;
pub(crate) use self::strings::{Strings, Sym};
pub(crate) use self::table::OpsOverride;
pub use self::table::{ColumnSpec, Table};
#[cfg(feature = "query")]
pub(crate) use self::typed::{IntColumn, TextColumn};
pub(crate) use self::wanted::Wanted;

/// No Unix time in a profile is earlier than 1973, and no relative one is that late.
pub(crate) const EARLIEST_UNIX_NS: i64 = 100_000_000_000_000_000;

/// Makes the list of tables and the struct of their builders from one list, so that they agree.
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

            /// A batch for each table that has rows.
            fn finish(self, strings: &ArrayRef) -> Vec<Batch> {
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
    hlo_modules: hlo::HloModules,
    hlo_instructions: hlo::HloInstructions,
    hlo_frames: hlo::HloFrames,
    hlo_buffers: hlo::HloBuffers,
}

/// Every stored table, in the order of the reference page.
pub fn tables() -> &'static [&'static Table] {
    TABLES
}

/// The views that a session and the statements of [`ddl`](crate::ddl) define over the tables. They
/// have no files, and no batches are read for them.
pub fn views() -> &'static [&'static Table] {
    &[
        ops::OPS,
        views::DISTINCT_STEPS,
        views::COUNTED_OPS,
        views::DEVICE_ACTIVITY,
        views::MEMORY_LEVELS,
    ]
}

/// The stored table of this name.
pub(crate) fn find(name: &str) -> Option<&'static Table> {
    TABLES.iter().copied().find(|table| table.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_is_documented_and_named_once() {
        for table in tables().iter().chain(views()) {
            assert!(
                table.columns.len() <= 64,
                "`ColumnMask` has 64 bits for the columns of {}",
                table.name
            );
            for (position, column) in table.columns.iter().enumerate() {
                let name = format!("{}.{}", table.name, column.name);
                assert!(!column.description().is_empty(), "{name} has no doc");
                assert_eq!(table.position_of(column.name), Some(position), "{name}");
            }
        }
    }
}
