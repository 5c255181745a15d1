//! The `table!` macro. A table's row type, builder, schema and reference page all come from it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::ColumnType;

/// The name, meaning and columns of a table or view.
#[derive(Debug)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) columns: &'static [ColumnSpec],
}

impl Table {
    /// The name in SQL, which is also the table's folder in a dataset.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What one row stands for.
    pub fn description(&self) -> &'static str {
        self.doc.trim()
    }

    /// The Arrow schema of this table's batches. Later versions may add columns.
    pub fn schema(&self) -> SchemaRef {
        self.schema_with(&DataType::Utf8)
    }

    /// Every column is nullable, so that files with and without a column agree on its type.
    pub(crate) fn schema_with(&self, text: &DataType) -> SchemaRef {
        let field =
            |column: &ColumnSpec| Field::new(column.name, column.column_type.data_type(text), true);
        Arc::new(Schema::new(
            self.columns.iter().map(field).collect::<Vec<_>>(),
        ))
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.name == other.name
    }
}

#[derive(Debug)]
pub(crate) struct ColumnSpec {
    pub name: &'static str,
    pub column_type: ColumnType,
    /// Empty for the columns in [`shared_meaning`].
    pub doc: &'static str,
    /// Empty where the name says it.
    pub unit: &'static str,
}

impl ColumnSpec {
    pub(crate) fn meaning(&self) -> &'static str {
        if self.doc.is_empty() {
            shared_meaning(self.name)
        } else {
            self.doc.trim()
        }
    }

    pub(crate) fn unit(&self) -> &'static str {
        match self.name.rsplit('_').next() {
            _ if !self.unit.is_empty() => self.unit,
            Some("ns" | "nanos") => "ns",
            Some("ps") => "ps",
            Some("micros") => "µs",
            Some("bytes") => "bytes",
            _ => "",
        }
    }
}

/// Columns that mean the same in every table that has them.
fn shared_meaning(column: &str) -> &'static str {
    match column {
        "run" => "The run: by default the file's folder, as in TensorBoard.",
        "source_id" => "Key of `sources`.",
        "profile_id" => "Key of `profiles`. It stays the same as a file grows.",
        "step" => "The step number, where the file gives one.",
        "step_index" => "With `profile_id`, the key of `steps`. NULL outside every step.",
        "exec_id" => "With `profile_id`, the key of `node_stats`.",
        "event_id" => "With `profile_id`, the key of `events`.",
        "graph_id" => "Names a distinct graph of a source; see `graph_nodes`.",
        "plane_index" => "With `profile_id`, the key of `planes`.",
        "line_index" => "With `profile_id`, the key of `lines`.",
        "host" => "The job and task, or the host name. Never NULL.",
        "device" => "The device, normalised: `CPU:0`, `GPU:1`, `TPU:0`.",
        "device_name" => "The device as recorded.",
        "node_name" => "The node's name as recorded.",
        "op_type" => "The kind of operation, such as `MatMul`.",
        "kind" => "`compute`, `collective`, `transfer`, `input`, `launch`, `duplicate` or `span`.",
        "start_ns" => "Unix time of the start; relative where `profiles.origin_ns` is NULL.",
        "duration_ns" => "Time from start to end.",
        "allocator_name" => "The allocator. One process's devices may share one.",
        "dtype" => "Element type, spelled as in Python: `float32`.",
        "shape" => "Dimensions; -1 is an unknown one. Empty for a scalar, NULL for unknown rank.",
        "dim_names" => "Names of the dimensions, if any has one.",
        "requested_bytes" => "Size asked for.",
        "allocated_bytes" => "Size granted, if the allocator tracks it.",
        "allocation_id" => "The allocator's id for the buffer. Not unique; can be -1.",
        "has_single_reference" => "Whether only one tensor held the buffer.",
        "ptr" => "Address of the buffer (uint64, stored bit for bit).",
        "stat_index" => "Position among its owner's stats. Names can repeat.",
        "stat_id" => "The stat's `metadata_id`, within its plane.",
        "int64_value" => "The value, if a signed integer.",
        "uint64_value" => {
            "The value, if an unsigned integer (stored bit for bit, so negative from 2^63)."
        }
        "double_value" => "The value, if a double.",
        "str_value" => "The value, if text or a reference to text.",
        "bytes_value" => "The value, if binary.",
        "ref_value" => "The reference that `str_value` was resolved from.",
        _ => "",
    }
}

/// A table under construction, as [`super::Rows`] sees it.
pub(crate) trait Builder {
    const TABLE: &'static Table;

    /// `None` if the table is not wanted at all; else a bit for each wanted column.
    fn new(wanted: Option<u64>) -> Self;
    fn finish(self, strings: &arrow::array::ArrayRef) -> Option<super::Batch>;
}

/// Declares a table. A column without a doc comment takes its meaning from `shared_meaning`.
macro_rules! table {
    (
        $(#[doc = $table_doc:literal])+
        $table:ident: $row:ident, $builder:ident {
            $($(#[doc = $doc:literal])* $column:ident: $type:ident $([$unit:literal])?,)+
        }
    ) => {
        #[derive(Default)]
        pub(crate) struct $row<'a> {
            $(pub $column: <$crate::tables::column::$type as $crate::tables::column::Column>::Value<'a>,)+
        }

        pub(crate) struct $builder {
            rows: usize,
            wanted: Option<u64>,
            $($column: $crate::tables::column::$type,)+
        }

        impl $builder {
            #[inline(always)]
            pub(crate) fn push(&mut self, row: $row<'_>) {
                if self.wanted.is_some() {
                    let (index, mut is_wanted) = (self.rows, $crate::tables::Wanted::bits(self.wanted));
                    $(if is_wanted() {
                        $crate::tables::column::Column::push(&mut self.$column, index, row.$column);
                    })+
                    self.rows = index + 1;
                }
            }
        }

        impl $crate::tables::Builder for $builder {
            const TABLE: &'static $crate::tables::Table = &$crate::tables::Table {
                name: stringify!($table),
                doc: concat!($($table_doc),+),
                columns: &[$($crate::tables::ColumnSpec {
                    name: stringify!($column),
                    column_type: <$crate::tables::column::$type as $crate::tables::column::Column>::TYPE,
                    doc: concat!($($doc),*),
                    unit: concat!($($unit)?),
                },)+],
            };

            fn new(wanted: Option<u64>) -> Self {
                let mut positions = 0..;
                let mut position = || positions.next().unwrap_or(0);
                $builder { rows: 0, wanted, $($column: $crate::tables::column::Column::new(position()),)+ }
            }

            fn finish(self, strings: &arrow::array::ArrayRef) -> Option<$crate::tables::Batch> {
                use $crate::tables::column::Column;
                let (rows, mut is_wanted) = (self.rows, $crate::tables::Wanted::bits(self.wanted));
                (rows > 0).then(|| $crate::tables::Batch {
                    table: Self::TABLE,
                    rows,
                    columns: vec![$(is_wanted().then(|| self.$column.finish(rows, strings)),)+],
                })
            }
        }
    };
}
pub(crate) use table;
