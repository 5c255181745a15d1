//! The `table!` macro. A table's row type, builder, schema and reference page all come from it.
//!
//! ```text
//! table! {
//!     /// What one row stands for.
//!     kernels: KernelRow, Kernels {
//!         run: Text,
//!         /// What the column holds.
//!         scratch: OptInt["bytes"],
//!     }
//!     ops {
//!         lane = "stream",
//!     }
//! }
//! ```
//!
//! This declares the SQL table `kernels`, the struct `KernelRow` with a field for each column, and
//! the builder `Kernels`, to which readers `push` rows.
//!
//! - The kinds of column are the types in `column.rs`.
//! - A column without a doc comment takes its meaning from `shared_meaning` in `table.rs`.
//! - A unit goes in brackets, unless the column's name ends in it.
//! - Only a table that feeds the `ops` view has the `ops` block, which `ops.rs` explains.

use arrow::array::ArrayRef;

use super::batch::Batch;
use super::table::Table;
use super::wanted::ColumnMask;

/// A table under construction, as [`super::Rows`] sees it.
pub(crate) trait Builder {
    const TABLE: &'static Table;

    /// `wanted` is `None` if the table is not wanted at all.
    fn new(wanted: Option<ColumnMask>) -> Self;
    /// `None` if there are no rows. `strings` is the text that the rows' handles refer to.
    fn finish(self, strings: &ArrayRef) -> Option<Batch>;
}

macro_rules! table {
    (
        $(#[doc = $table_doc:literal])+
        $table:ident: $row:ident, $builder:ident {
            $($(#[doc = $doc:literal])* $column:ident: $kind:ident $([$unit:literal])?,)+
        }
        $(ops { $($overrides:tt)* })?
    ) => {
        #[derive(Default)]
        pub(crate) struct $row<'a> {
            $(pub $column: $crate::tables::column::ValueOf<'a, $crate::tables::column::$kind>,)+
        }

        pub(crate) struct $builder {
            rows: usize,
            wanted: Option<$crate::tables::wanted::ColumnMask>,
            $($column: $crate::tables::column::$kind,)+
        }

        // This block keeps the imports out of the module that declares the table.
        const _: () = {
            use $crate::tables::column::{self, ColumnBuilder};
            use $crate::tables::wanted::ColumnMask;
            use $crate::tables::{Batch, Builder, ColumnSpec, Table};

            impl $builder {
                #[inline(always)]
                pub(crate) fn push(&mut self, row: $row<'_>) {
                    self.push_only(ColumnMask::ALL, row);
                }

                /// For a caller that knows that no other columns are wanted. With a constant for
                /// `only`, they cost nothing.
                #[inline(always)]
                pub(crate) fn push_only(&mut self, mut only: ColumnMask, row: $row<'_>) {
                    let Some(mut wanted) = self.wanted else { return };
                    let index = self.rows;
                    $(
                        if only.take_first() & wanted.take_first() {
                            self.$column.push(index, row.$column);
                        }
                    )+
                    self.rows = index + 1;
                }
            }

            impl Builder for $builder {
                const TABLE: &'static Table = &Table {
                    name: stringify!($table),
                    doc: concat!($($table_doc),+),
                    columns: &[$(ColumnSpec {
                        name: stringify!($column),
                        column_type: column::$kind::TYPE,
                        doc: concat!($($doc),*),
                        declared_unit: concat!($($unit)?),
                    },)+],
                    ops_overrides: $crate::tables::declare::ops_overrides!($({ $($overrides)* })?),
                };

                fn new(wanted: Option<ColumnMask>) -> Self {
                    let mut positions = 0..;
                    $builder {
                        rows: 0,
                        wanted,
                        $($column: ColumnBuilder::new(positions.next().unwrap_or_default()),)+
                    }
                }

                fn finish(self, strings: &arrow::array::ArrayRef) -> Option<Batch> {
                    let mut wanted = self.wanted?;
                    let rows = self.rows;
                    if rows == 0 {
                        return None;
                    }
                    let columns = vec![
                        $(wanted.take_first().then(|| self.$column.finish(rows, strings)),)+
                    ];
                    Some(Batch { table: Self::TABLE, rows, columns })
                }
            }
        };
    };
}
pub(crate) use table;

/// A table's `ops` block, or its absence, as the value of `Table::ops_overrides`.
macro_rules! ops_overrides {
    () => {
        None
    };
    ({ $($column:ident = $expression:literal,)* }) => {
        Some(&[$($crate::tables::OpsOverride {
            column: stringify!($column),
            expression: $expression,
        },)*])
    };
}
pub(crate) use ops_overrides;
