//! The `ops` view, in which each piece of work counts once, and the `kind` that decides it.
//!
//! The view is the union of every table whose `table!` ends in an `ops` block, without the rows
//! whose `kind` is not work. A table fills each column of the view from its own column of that
//! name, or with NULL if it has none. Its `ops` block lists only the exceptions: each is
//! another of its columns, or a whole number.
//!
//! A new format that fills `events` needs no change here. Nor does a new timed table: it needs a
//! `kind` column and an `ops` block.

use super::TABLES;
use super::column_type::ColumnType;
use super::table::{ColumnSpec, Table};

/// What a timed row stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Compute,
    Collective,
    Transfer,
    Input,
    /// Host time spent queueing work for an accelerator.
    Launch,
    /// Work that other rows already account for.
    Duplicate,
    /// A stretch of time that is not itself work, such as a step or a scope.
    #[default]
    Span,
}

impl Kind {
    /// The values of the `kind` column, in the order of the variants.
    pub(crate) const NAMES: [&str; 7] = [
        "compute",
        "collective",
        "transfer",
        "input",
        "launch",
        "duplicate",
        "span",
    ];

    /// The kinds that the view leaves out.
    const NOT_OPS: [Kind; 2] = [Kind::Span, Kind::Duplicate];

    /// The kind that a value of the `kind` column stands for.
    #[cfg(feature = "analysis")]
    pub(crate) fn named(name: &str) -> Option<Kind> {
        use Kind::{Collective, Compute, Duplicate, Input, Launch, Span, Transfer};
        let all = [
            Compute, Collective, Transfer, Input, Launch, Duplicate, Span,
        ];
        all.into_iter().find(|kind| kind.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        Kind::NAMES[self as usize]
    }

    /// Whether rows of this kind are in `ops`.
    #[inline]
    pub(crate) fn is_op(self) -> bool {
        !Kind::NOT_OPS.contains(&self)
    }
}

/// Columns as `table!` declares them, but with a [`ColumnType`] each, since a view has no builder.
macro_rules! view_columns {
    ($($(#[doc = $doc:literal])* $column:ident: $type:ident,)+) => {
        &[$(ColumnSpec {
            name: stringify!($column),
            column_type: ColumnType::$type,
            doc: concat!($($doc),*),
            declared_unit: "",
        },)+]
    };
}
pub(crate) use view_columns;

pub(crate) const OPS: &Table = &Table {
    name: "ops",
    doc: "A view with one row for each piece of work, from any format, and with none counted \
          twice. To total time, sum `self_ns`, and keep the rows whose `kind` is `launch` apart.",
    columns: view_columns! {
        run: Text,
        profile_id: Int,
        step: Int,
        step_index: Int,
        exec_id: Int,
        event_id: Int,
        host: Text,
        /// The device that did the work. For a `launch`, it is the accelerator that the work was
        /// queued for.
        device: Text,
        /// The thread, stream or other track on which it was recorded.
        lane: Text,
        /// The name of the op, graph node or HLO op. A kernel has the name of the op that launched
        /// it.
        name: Text,
        op_type: Text,
        /// `compute`, `collective`, `transfer`, `input` or `launch`.
        kind: Text,
        start_ns: Int,
        duration_ns: Int,
        /// Its self time: the duration minus that of the ops nested in it.
        self_ns: Int,
        /// If the profiler merged several executions into this one event, how many there were.
        num_occurrences: Int,
        /// The name of the framework's op with its scopes. An HLO op has that of the op that it was
        /// compiled from, if known.
        framework_name: Text,
        /// The XLA program that it is in. Different programs can have ops of the same name.
        hlo_module: Text,
        /// The floating-point operations of one execution, as recorded, or else worked out from the
        /// HLO or the shapes. If an execution takes several kernels, one of them has them all and
        /// the others have 0.
        flops: Int,
        /// The memory traffic of one execution, found in the same way as `flops`.
        bytes_accessed: Int,
        /// If it handed work to a thread pool and that work ended after the op did, when the work
        /// ended.
        done_ns: Int,
        program_id: Int,
        /// The name of the GPU kernel. Identical fusions share one kernel.
        kernel_name: Text,
        source_file: Text,
        source_line: Int,
        phase: Text,
        /// The shapes as recorded: those of the inputs of a PyTorch or TensorFlow op, or of the
        /// result of an HLO op.
        tensor_shapes: Text,
        /// For a collective, which kind it is, such as `all-reduce`.
        collective: Text,
        /// For a collective, its size on one rank, as in `events`.
        collective_bytes: Int,
        /// For a collective, how many ranks take part.
        group_size: Int,
        /// For a collective, PyTorch's name for that group of ranks.
        process_group: Text,
    },
    ops_overrides: None,
};

/// Where a table takes one column of the view from.
#[derive(Debug, Clone, Copy)]
enum Filling {
    /// Its column at this position.
    Column(usize),
    Number(i64),
    Null,
}

impl Filling {
    fn of(column: &str, table: &Table) -> Filling {
        let mut overrides = table.ops_overrides.into_iter().flatten();
        let found = overrides.find(|entry| entry.column == column);
        let source = found.map_or(column, |entry| entry.expression);
        match (table.position_of(source), source.parse()) {
            (Some(position), _) => Filling::Column(position),
            (None, Ok(number)) => Filling::Number(number),
            (None, Err(_)) => Filling::Null,
        }
    }
}

/// The tables that feed the view.
pub(crate) fn timed_tables() -> impl Iterator<Item = &'static Table> {
    let tables = TABLES.iter().copied();
    tables.filter(|table| table.ops_overrides.is_some())
}

/// The columns of `table` from which it fills these columns of the view.
#[cfg(feature = "analysis")]
pub(crate) fn columns_behind(view_columns: &[&str], table: &Table) -> Vec<&'static str> {
    let mut names = Vec::new();
    for column in view_columns {
        if let Filling::Column(position) = Filling::of(column, table) {
            names.push(table.columns[position].name);
        }
    }
    names
}

/// A batch of a table that feeds the view, with the view's columns. It keeps all its rows, so the
/// caller leaves out those whose `kind` is not work.
#[cfg(feature = "analysis")]
pub(crate) fn with_view_columns(batch: &super::Batch) -> super::Batch {
    use arrow::array::Int64Array;

    let mut columns = Vec::with_capacity(OPS.columns.len());
    for column in OPS.columns {
        columns.push(match Filling::of(column.name, batch.table) {
            Filling::Column(position) => batch.columns[position].clone(),
            Filling::Number(number) => {
                Some(std::sync::Arc::new(Int64Array::from(vec![number])) as _)
            }
            Filling::Null => None,
        });
    }
    super::Batch {
        table: OPS,
        rows: batch.rows,
        columns,
    }
}

/// The view's query, in the SQL that DataFusion, DuckDB and Spark share.
pub(crate) fn view_sql() -> String {
    let selects: Vec<_> = timed_tables().map(select_from).collect();
    selects.join("\nUNION ALL\n")
}

fn select_from(table: &Table) -> String {
    let items: Vec<_> = OPS
        .columns
        .iter()
        .map(|column| select_item(column, table))
        .collect();
    let conditions = Kind::NOT_OPS.map(|kind| format!("kind <> '{}'", kind.name()));
    format!(
        "SELECT {}\nFROM {} WHERE {}",
        items.join(", "),
        table.name,
        conditions.join(" AND ")
    )
}

/// How `table` fills one column of the view.
fn select_item(column: &ColumnSpec, table: &Table) -> String {
    let name = column.name;
    match Filling::of(name, table) {
        Filling::Column(position) if table.columns[position].name == name => name.to_owned(),
        Filling::Column(position) => format!("{} AS {name}", table.columns[position].name),
        Filling::Number(number) => format!("CAST({number} AS BIGINT) AS {name}"),
        Filling::Null => format!("CAST(NULL AS {}) AS {name}", column.sql_type()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A misspelled override would be ignored, and its column of the view silently NULL.
    #[test]
    fn every_table_that_feeds_the_view_fits_it() {
        for table in TABLES {
            let Some(overrides) = table.ops_overrides else {
                continue;
            };
            assert!(table.position_of("kind").is_some(), "{}", table.name);
            for entry in overrides {
                assert!(OPS.position_of(entry.column).is_some(), "{entry:?}");
                let filling = Filling::of(entry.column, table);
                assert!(!matches!(filling, Filling::Null), "{entry:?}");
            }
            for column in OPS.columns {
                let is_overridden = overrides.iter().any(|entry| entry.column == column.name);
                if !is_overridden && let Some(position) = table.position_of(column.name) {
                    let own_type = table.columns[position].column_type;
                    assert_eq!(
                        own_type, column.column_type,
                        "{}.{}",
                        table.name, column.name
                    );
                }
            }
        }
    }
}
