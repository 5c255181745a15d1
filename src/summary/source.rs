//! What a summary takes from the HLO: lines of the user's program, and the sizes of XLA's programs.

use std::fmt;

use crate::display::units;
use crate::question::Row;

/// A line of the user's program. It is displayed without its folder, as in `train.py:46`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's path, as recorded.
    pub file: String,
    /// The line's number, from 1.
    pub line: Option<i64>,
}

impl SourceLine {
    pub(super) fn of(row: Row<'_>) -> Option<SourceLine> {
        Some(SourceLine {
            file: row.text("source_file")?.to_owned(),
            line: row.int("source_line"),
        })
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&units::source_line(&self.file, self.line))
    }
}

/// The time of one line in one phase, on all the devices of one type.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LineTime {
    /// `None` for the time that cannot be attributed.
    pub source: Option<SourceLine>,
    /// `forward`, `backward` or `recompute`. `None` for work outside a gradient.
    pub phase: Option<String>,
    /// The type of device, such as `GPU`.
    pub device_type: String,
    /// The self time of its ops, summed.
    pub total_ns: i64,
    /// Their mean self time in a counted step. `None` if they ran in no step.
    pub per_step_ns: Option<i64>,
    /// Its share of the op time on that type of device.
    pub share_percent: f64,
}

impl LineTime {
    /// From a row of `source_lines`.
    pub(super) fn of(row: Row<'_>) -> LineTime {
        LineTime {
            source: SourceLine::of(row),
            phase: row.text("phase").map(str::to_owned),
            device_type: super::gather::name_in(row, "device_type"),
            total_ns: row.int("total_ns").unwrap_or(0),
            per_step_ns: row.int("per_step_ns"),
            share_percent: row.float("share_percent").unwrap_or(0.0),
        }
    }
}

/// The memory that the compiler planned for a program, on one device.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramSize {
    /// The program's name, such as `jit_update`.
    pub hlo_module: String,
    /// All that it needs in order to run.
    pub total_bytes: i64,
    /// The part of that which is for its temporaries.
    pub temp_bytes: i64,
}

impl ProgramSize {
    /// From a row of `hlo_modules`.
    pub(super) fn of(row: Row<'_>) -> ProgramSize {
        ProgramSize {
            hlo_module: super::gather::name_in(row, "hlo_module"),
            total_bytes: row.int("total_bytes").unwrap_or(0),
            temp_bytes: row.int("temp_bytes").unwrap_or(0),
        }
    }
}
