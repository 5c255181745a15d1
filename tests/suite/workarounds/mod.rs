//! SQL that DataFusion alone gets wrong or cannot run. `src/query/workarounds` explains each fault.

mod conditions;
mod joins;
mod keys;
mod memory;
mod rows;
mod sums;
mod windows;

const STEP: &str = "recorded/cnn/step_stats.pb";
