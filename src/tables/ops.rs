//! The `ops` view, in which each piece of work counts once, and the `kind` that decides it.

use super::{ColumnSpec, ColumnType, Table};

/// What a timed row stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    Compute,
    Collective,
    Transfer,
    Input,
    /// Host time spent queueing work for an accelerator.
    Launch,
    /// Restates other rows.
    Duplicate,
    #[default]
    Span,
}

impl Kind {
    pub(crate) const NAMES: [&str; 7] = [
        "compute",
        "collective",
        "transfer",
        "input",
        "launch",
        "duplicate",
        "span",
    ];

    /// Whether rows of this kind are in `ops`.
    pub(crate) fn is_op(self) -> bool {
        !matches!(self, Kind::Duplicate | Kind::Span)
    }
}

macro_rules! ops_view {
    ($($(#[doc = $doc:literal])* $column:ident: $type:ident = $from_node_stats:literal, $from_events:literal;)+) => {
        pub(crate) const OPS: &Table = &Table {
            name: "ops",
            doc: "A view: a piece of work from either format, counted once. Sum `self_ns`, and keep `launch` apart.",
            columns: &[$(ColumnSpec {
                name: stringify!($column),
                column_type: ColumnType::$type,
                doc: concat!($($doc),*),
                unit: "",
            },)+],
        };

        const EXPRESSIONS: &[[&str; 2]] = &[$([$from_node_stats, $from_events],)+];
    };
}

ops_view! {
    run: Text = "run", "run";
    profile_id: Int = "profile_id", "profile_id";
    step: Int = "step", "step";
    step_index: Int = "CAST(0 AS BIGINT)", "step_index";
    exec_id: Int = "exec_id", "NULL";
    event_id: Int = "NULL", "event_id";
    host: Text = "host", "host";
    /// The device that did the work; for a `launch`, the accelerator that it feeds.
    device: Text = "device", "device";
    /// The track or line that it was recorded on.
    lane: Text = "device_name", "line";
    /// The graph node or HLO op. A kernel has the name of the op that launched it.
    name: Text = "op_name", "op_name";
    op_type: Text = "op_type", "op_type";
    /// `compute`, `collective`, `transfer`, `input` or `launch`.
    kind: Text = "kind", "kind";
    start_ns: Int = "start_ns", "start_ns";
    duration_ns: Int = "duration_ns", "duration_ns";
    /// The duration without the ops nested in it.
    self_ns: Int = "duration_ns", "self_ns";
    /// For an aggregated event, how many it stands for.
    num_occurrences: Int = "NULL", "num_occurrences";
    /// The framework op's name with its scopes, also for HLO ops that have one.
    framework_name: Text = "op_name", "tf_op_name";
    /// The HLO module. HLO op names repeat between modules.
    hlo_module: Text = "NULL", "hlo_module";
    /// Floating-point operations per occurrence, where recorded.
    flops: Int = "NULL", "flops";
    /// Memory traffic per occurrence, where recorded.
    bytes_accessed: Int = "NULL", "bytes_accessed";
}

/// The view's query, in the SQL that DataFusion, DuckDB and Spark share.
pub(crate) fn view_sql() -> String {
    let select = |side: usize, table: &str| {
        let item = |(column, from): (&ColumnSpec, &[&str; 2])| match from[side] {
            same if same == column.name => same.to_owned(),
            "NULL" => format!(
                "CAST(NULL AS {}) AS {}",
                column.column_type.sql_name(),
                column.name
            ),
            expression => format!("{expression} AS {}", column.name),
        };
        let items: Vec<_> = OPS.columns.iter().zip(EXPRESSIONS).map(item).collect();
        format!(
            "SELECT {}\nFROM {table} WHERE kind <> 'span' AND kind <> 'duplicate'",
            items.join(", ")
        )
    };
    format!(
        "{}\nUNION ALL\n{}",
        select(0, "node_stats"),
        select(1, "events")
    )
}
