//! What the findings need beyond a summary's own figures, from the rows of its statements.

use crate::kernel::{Cause, Framework};
use crate::question::Row;
use crate::summary::gather::name_in;
use crate::summary::source::SourceLine;

#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    pub framework: Option<Framework>,
    pub damaged_path: Option<String>,
    /// `incomplete_trace` and `out_of_memory` diagnostics.
    pub trace_faults: Vec<Fault>,
    pub refusals: Vec<Fault>,
    /// Whether part of a device's trace is missing, and nothing says from when.
    pub has_unplaced_gap: bool,
    pub idle_times: Vec<IdleTime>,
    pub compiles: Vec<Compile>,
    /// One for each host.
    pub slowest_stages: Vec<Stage>,
    /// One for each type of device.
    pub top_types: Vec<TypeTime>,
    pub leaks: Vec<Leak>,
    pub spikes: Vec<Spike>,
}

fn owned(row: Row<'_>, column: &str) -> Option<String> {
    row.text(column).map(str::to_owned)
}

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub device: Option<String>,
    pub message: String,
}

impl Evidence {
    pub(crate) fn add_diagnostic(&mut self, row: Row<'_>) {
        let fault = Fault {
            device: owned(row, "device"),
            message: name_in(row, "message"),
        };
        if row.text("code") == Some("out_of_memory") {
            return self.refusals.push(fault);
        }
        self.has_unplaced_gap |= row.int("cut_ns").is_none();
        self.trace_faults.push(fault);
    }
}

/// A row of `idle_times()`.
#[derive(Debug, Clone)]
pub(crate) struct IdleTime {
    pub host: String,
    pub device: String,
    pub cause: Cause,
    pub subject: Option<String>,
    pub detail: Option<String>,
    pub idle_ns: i64,
    pub step_count: i64,
    pub worst_step: Option<i64>,
    pub worst_ns: i64,
}

impl IdleTime {
    pub(crate) fn of(row: Row<'_>) -> IdleTime {
        IdleTime {
            host: owned(row, "host").unwrap_or_default(),
            device: owned(row, "device").unwrap_or_default(),
            cause: Cause::named(row.text("cause").unwrap_or_default()),
            subject: owned(row, "subject"),
            detail: owned(row, "detail"),
            idle_ns: row.int("idle_ns").unwrap_or(0),
            step_count: row.int("step_count").unwrap_or(0),
            worst_step: row.int("worst_step"),
            worst_ns: row.int("worst_ns").unwrap_or(0),
        }
    }
}

/// A row of `compiles()`.
#[derive(Debug, Clone)]
pub(crate) struct Compile {
    pub function: Option<String>,
    pub step: Option<i64>,
    pub duration_ns: i64,
    pub is_after_warmup: bool,
    pub changed: Option<String>,
    pub details: Option<String>,
}

impl Compile {
    pub(crate) fn of(row: Row<'_>) -> Compile {
        Compile {
            function: owned(row, "function_name"),
            step: row.int("step"),
            duration_ns: row.int("duration_ns").unwrap_or(0),
            is_after_warmup: row.is("is_after_warmup"),
            changed: owned(row, "changed"),
            details: owned(row, "details"),
        }
    }
}

/// A row of `queries/_input_stages.sql`.
#[derive(Debug, Clone)]
pub(crate) struct Stage {
    pub name: String,
    pub total_ns: i64,
    pub inside: Option<String>,
}

impl Stage {
    pub(crate) fn of(row: Row<'_>) -> Stage {
        Stage {
            name: name_in(row, "stage"),
            total_ns: row.int("total_ns").unwrap_or(0),
            inside: owned(row, "inside"),
        }
    }
}

/// The type of op with the most time.
#[derive(Debug, Clone)]
pub(crate) struct TypeTime {
    pub device_type: String,
    pub op_type: String,
    pub total_ns: i64,
    pub per_step_ns: Option<i64>,
    pub share_percent: f64,
}

impl TypeTime {
    pub(crate) fn of(row: Row<'_>) -> TypeTime {
        TypeTime {
            device_type: name_in(row, "device_type"),
            op_type: name_in(row, "label"),
            total_ns: row.int("total_ns").unwrap_or(0),
            per_step_ns: row.int("per_step_ns"),
            share_percent: row.float("share_percent").unwrap_or(0.0),
        }
    }
}

/// A row of `growth()` that is a leak.
#[derive(Debug, Clone)]
pub(crate) struct Leak {
    pub host: String,
    pub allocator_name: String,
    /// `None` for the allocator's total.
    pub holder: Option<String>,
    pub bytes_per_step: i64,
    pub step_count: i64,
}

impl Leak {
    pub(crate) fn of(row: Row<'_>) -> Leak {
        Leak {
            host: name_in(row, "host"),
            allocator_name: name_in(row, "allocator_name"),
            holder: owned(row, "holder"),
            bytes_per_step: row.int("bytes_per_step").unwrap_or(0),
            step_count: row.int("step_count").unwrap_or(0),
        }
    }
}

/// Short-lived buffers of one holder, at the peak of an allocator or of a program.
#[derive(Debug, Clone)]
pub(crate) struct Spike {
    /// A host and an allocator, or no host and a program.
    pub place: (Option<String>, String),
    pub holder: String,
    pub buffer_count: i64,
    pub size_bytes: i64,
    pub peak_bytes: i64,
}

impl Spike {
    /// From a row of `spikes()`.
    pub(crate) fn of_allocator(row: Row<'_>) -> Spike {
        Spike {
            place: (Some(name_in(row, "host")), name_in(row, "allocator_name")),
            holder: name_in(row, "holder"),
            buffer_count: 1,
            size_bytes: row.int("size_bytes").unwrap_or(0),
            peak_bytes: row.int("peak_bytes").unwrap_or(0),
        }
    }

    /// From a row of `program_memory`, if it is of the temporaries of a line.
    pub(crate) fn of_program(row: Row<'_>) -> Option<Spike> {
        let line = SourceLine::of(row)?;
        (row.text("role") == Some("temporary")).then(|| Spike {
            place: (None, name_in(row, "hlo_module")),
            holder: line.to_string(),
            buffer_count: row.int("buffer_count").unwrap_or(0),
            size_bytes: row.int("held_bytes").unwrap_or(0),
            peak_bytes: row.int("peak_bytes").unwrap_or(0),
        })
    }
}
