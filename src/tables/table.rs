//! What is known of a table without any rows: its name, its meaning and its columns.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::column_type::ColumnType;

/// The name, meaning and columns of a table or view.
#[derive(Debug)]
pub struct Table {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) columns: &'static [ColumnSpec],
    /// For a table that feeds the `ops` view, the view's columns that it fills in a way of its own.
    pub(crate) ops_overrides: Option<&'static [OpsOverride]>,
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

    /// The columns, in the order of [`Table::schema`]. Later versions may add some.
    pub fn columns(&self) -> &'static [ColumnSpec] {
        self.columns
    }

    /// The Arrow schema of this table's batches. Later versions may add columns.
    pub fn schema(&self) -> SchemaRef {
        self.schema_with(&DataType::Utf8)
    }

    /// The schema, with `text` as the type of the text columns.
    pub(crate) fn schema_with(&self, text: &DataType) -> SchemaRef {
        // Every column is nullable, so that files with and without a column agree on its type.
        let fields: Vec<_> = self
            .columns
            .iter()
            .map(|column| Field::new(column.name, column.column_type.data_type(text), true))
            .collect();
        Arc::new(Schema::new(fields))
    }

    /// Where the column of this name is among the table's.
    pub(crate) fn position_of(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// Where the columns of these names are, in the table's order.
    pub(crate) fn positions_of(&self, names: &[&str]) -> Vec<usize> {
        debug_assert!(names.iter().all(|name| self.position_of(name).is_some()));
        let positions = 0..self.columns.len();
        positions
            .filter(|position| names.contains(&self.columns[*position].name))
            .collect()
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        self.name == other.name
    }
}

/// How a table fills one column of the `ops` view.
#[derive(Debug)]
pub(crate) struct OpsOverride {
    /// The view's column.
    pub column: &'static str,
    /// The name of one of the table's own columns, or a whole number.
    pub expression: &'static str,
}

/// The name, type, unit and meaning of a column of a [`Table`].
///
/// ```
/// let ops = steplake::views()[0];
/// let column = ops.columns().iter().find(|column| column.name() == "self_ns").unwrap();
/// assert_eq!(column.sql_type(), "BIGINT");
/// assert_eq!(column.unit(), Some("ns"));
/// ```
#[derive(Debug)]
pub struct ColumnSpec {
    pub(crate) name: &'static str,
    pub(crate) column_type: ColumnType,
    /// Empty for the columns in [`shared_meaning`].
    pub(crate) doc: &'static str,
    /// Empty where the name ends in the unit, or there is none.
    pub(crate) declared_unit: &'static str,
}

impl ColumnSpec {
    /// The name in SQL and in the files.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The type in SQL, such as `BIGINT` or `ARRAY<STRING>`. [`Table::schema`] has the Arrow type.
    pub fn sql_type(&self) -> &'static str {
        self.column_type.sql_name()
    }

    /// The unit of a quantity, such as `ns` or `bytes`.
    pub fn unit(&self) -> Option<&'static str> {
        if !self.declared_unit.is_empty() {
            return Some(self.declared_unit);
        }
        match self.name.rsplit('_').next()? {
            "ns" | "nanos" => Some("ns"),
            "ps" => Some("ps"),
            "micros" => Some("µs"),
            "bytes" => Some("bytes"),
            _ => None,
        }
    }

    /// What the column holds, in a sentence or two of Markdown.
    pub fn description(&self) -> &'static str {
        if self.doc.is_empty() {
            shared_meaning(self.name)
        } else {
            self.doc.trim()
        }
    }
}

/// Columns that mean the same in every table that has them.
fn shared_meaning(column: &str) -> &'static str {
    match column {
        "run" => "The run. By default it is named after the file's folder.",
        "source_id" => "The key of `sources`.",
        "profile_id" => "The key of `profiles`. It does not change when an event file grows.",
        "format" => {
            "The format of the trace: `step_stats`, `xspace` or `chrome_trace`. A run that was traced in two formats can hold the same work twice."
        }
        "capture" => {
            "The capture. If its hosts wrote to different folders, it has the first of their names."
        }
        "loop_name" => "The loop, such as `train`. NULL if it has no name.",
        "step" => "The job's own number for the step, if the file gives one.",
        "step_index" => {
            "With `profile_id`, the key of `steps`. NULL if the row belongs to no step."
        }
        "exec_id" => "With `profile_id`, the key of `node_stats`.",
        "event_id" => "With `profile_id`, the key of `events`.",
        "graph_id" => "Identifies one of the distinct graphs of a source, as in `graph_nodes`.",
        "program_id" => "With `profile_id`, the key of `hlo_modules` (uint64, stored bit for bit).",
        "hlo_module" => "The name of the XLA program, such as `jit_update`. It need not be unique.",
        "source_file" => {
            "The file of the innermost Python frame behind it that is your own code, and not a library's."
        }
        "source_line" => "The line in that file.",
        "phase" => {
            "`forward`, `backward` or `recompute`. NULL for work that is not part of a gradient."
        }
        "plane_index" => "With `profile_id`, the key of `planes`.",
        "line_index" => "With `profile_id`, the key of `lines`.",
        "host" => "The host: a machine's name, a job and task, or `rank N`. Never NULL.",
        "device" => "The device, in a standard form such as `CPU:0`, `GPU:1` or `TPU:0`.",
        "device_name" => "The device as recorded.",
        "node_name" => "The node's name as recorded.",
        "op_type" => "The type of op, such as `MatMul`.",
        "kind" => "`compute`, `collective`, `transfer`, `input`, `launch`, `duplicate` or `span`.",
        "start_ns" => {
            "When it began, as a Unix time. It is a relative time if `profiles.origin_ns` is NULL."
        }
        "duration_ns" => "The time from its start to its end.",
        "allocator_name" => "The allocator. Several devices of one process may share one.",
        "dtype" => "The type of the elements, spelled as in Python, such as `float32`.",
        "shape" => {
            "The dimensions, with -1 for an unknown one. Empty for a scalar, and NULL if their number is unknown."
        }
        "dim_names" => "The names of the dimensions, if any of them has a name.",
        "requested_bytes" => "The size that was asked for.",
        "allocated_bytes" => "The size that was granted, if the allocator tracks it.",
        "allocation_id" => "The allocator's id for the buffer. It is not unique, and can be -1.",
        "has_single_reference" => "Whether only one tensor held the buffer.",
        "ptr" => "The address of the buffer (uint64, stored bit for bit).",
        "stat_index" => "Its position among the stats of its owner. Names can repeat.",
        "stat_id" => "The stat's `metadata_id`, within its plane.",
        "int64_value" => "The value, if it is a signed integer.",
        "uint64_value" => "The value, if it is an unsigned integer (uint64, stored bit for bit).",
        "double_value" => "The value, if it is a floating-point number.",
        "str_value" => "The value, if it is text or a reference to text.",
        "bytes_value" => "The value, if it is binary.",
        "ref_value" => "If the value is a reference, the id that `str_value` was looked up by.",
        _ => "",
    }
}
