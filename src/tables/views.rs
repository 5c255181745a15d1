//! Views that give users the rules behind the analyses. Each is made from the same fragments of
//! `queries/` as the analyses are.

use super::ColumnType;
use super::ops::view_columns;
use super::table::{ColumnSpec, Table};
use crate::fragments;

pub(crate) struct RuleView {
    pub table: &'static Table,
    /// In the form of an analysis, with `*` for the view's columns.
    text: &'static str,
}

impl RuleView {
    /// Its query, in the SQL that DataFusion, DuckDB and Spark share.
    pub(crate) fn sql(&self) -> String {
        let names: Vec<_> = self
            .table
            .columns
            .iter()
            .map(|column| column.name)
            .collect();
        let text = self.text.replace('*', &names.join(", "));
        let assembled = fragments::assemble(&text, &|_| None).expect("views name real fragments");
        // A comment could hold a semicolon, at which scripts are split.
        let lines = assembled.sql.lines();
        let code: Vec<_> = lines
            .filter(|line| !line.trim_start().starts_with("--"))
            .collect();
        code.join("\n").replace("$include_warmup", "FALSE")
    }
}

pub(crate) const RULE_VIEWS: [RuleView; 4] = [
    RuleView {
        table: DISTINCT_STEPS,
        text: "WITH\n-- @include _counted_steps\nSELECT * FROM counted_steps",
    },
    RuleView {
        table: COUNTED_OPS,
        text: "WITH\n-- @include _counted_ops\nSELECT * FROM counted_ops",
    },
    RuleView {
        table: DEVICE_ACTIVITY,
        text: "WITH\n-- @include _device_activity\nSELECT * FROM device_activity",
    },
    RuleView {
        table: MEMORY_LEVELS,
        text: "WITH\n-- @include _distinct_levels\nSELECT * FROM distinct_levels",
    },
];

pub(super) const DISTINCT_STEPS: &Table = &Table {
    name: "distinct_steps",
    doc: "A view with one row for each step, even if the step was saved several times. For \
          statistics, filter on `is_counted`, and group by `run`, `format`, `capture` and \
          `loop_name`.",
    columns: view_columns! {
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        profile_id: Int,
        step_index: Int,
        step: Int,
        host: Text,
        /// When the period that `wall_ns` measures began.
        wall_start_ns: Int,
        /// The step time. If an older version exported the step, it is the duration of the marker.
        wall_ns: Int,
        /// Whether it is the first of several steps in its loop on its host, unless `steps.is_warm`
        /// says that warm-up was already over.
        is_warmup: Bool,
        /// Whether the statistics count it. It is false for the warm-up, and if the trace stopped
        /// before the step's work ran.
        is_counted: Bool,
    },
    ops_overrides: None,
};

pub(super) const COUNTED_OPS: &Table = &Table {
    name: "counted_ops",
    doc: "A view with the rows of `ops` that the statistics count: those of the counted steps, \
          and those that belong to no step.",
    columns: view_columns! {
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        profile_id: Int,
        step_index: Int,
        step: Int,
        host: Text,
        device: Text,
        /// As in `ops`.
        lane: Text,
        /// As in `ops`.
        name: Text,
        op_type: Text,
        /// As in `ops`.
        kind: Text,
        start_ns: Int,
        duration_ns: Int,
        /// As in `ops`.
        self_ns: Int,
        /// As in `ops`.
        num_occurrences: Int,
        /// As in `ops`.
        framework_name: Text,
        /// As in `ops`.
        hlo_module: Text,
        /// As in `ops`.
        flops: Int,
        /// As in `ops`.
        bytes_accessed: Int,
        /// As in `ops`.
        done_ns: Int,
        program_id: Int,
        /// As in `ops`.
        kernel_name: Text,
        source_file: Text,
        source_line: Int,
        phase: Text,
    },
    ops_overrides: None,
};

pub(super) const DEVICE_ACTIVITY: &Table = &Table {
    name: "device_activity",
    doc: "A view with one row for each stretch of time in which no op or step of a device starts \
          or ends. A device's stretches do not overlap, so you can add up their durations. \
          Launches are left out, since they are the host's work.",
    columns: view_columns! {
        run: Text,
        format: Text,
        capture: Text,
        profile_id: Int,
        host: Text,
        device: Text,
        start_ns: Int,
        duration_ns: Int,
        /// What the device is doing: the first of `compute`, `collective`, `transfer` and `input`
        /// that is running, or else `idle`.
        activity: Text,
        /// Whether a collective or a transfer is running, even if compute is too.
        has_communication: Bool,
        /// How many ops are running at once. An op that encloses others counts only while nothing
        /// else runs.
        concurrency: Int,
        /// Whether it is in a counted step, or in a profile that has no steps. It is false after
        /// the device's trace was cut off.
        is_counted: Bool,
    },
    ops_overrides: None,
};

pub(super) const MEMORY_LEVELS: &Table = &Table {
    name: "memory_levels",
    doc: "A view with one row for each row of `allocations`, and the level of memory after it. A \
          profile that was saved twice is here once.",
    columns: view_columns! {
        run: Text,
        profile_id: Int,
        step_index: Int,
        step: Int,
        host: Text,
        allocator_name: Text,
        /// When it happened, on the same clock as `start_ns`.
        time_ns: Int,
        /// How much the profile's traced allocations hold in this allocator, after all the records
        /// with this time.
        held_bytes: Int,
    },
    ops_overrides: None,
};
