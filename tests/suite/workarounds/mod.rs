//! SQL that DataFusion alone gets wrong or cannot run. `src/query/workarounds` explains each fault.

mod conditions;
mod joins;
mod keys;
mod memory;
mod rows;
mod sums;
mod windows;

use steplake::{Inputs, QueryOptions, ReadOptions, Session};

use crate::support::sample;

const STEP: &str = "recorded/cnn/step_stats.pb";

fn limited_session(sample_name: &str, limit_bytes: Option<usize>) -> Session {
    let mut options = QueryOptions::default();
    options.memory_limit_bytes = limit_bytes;
    let inputs = Inputs::open([sample(sample_name)], &ReadOptions::default()).unwrap();
    Session::new(inputs, &options).unwrap()
}
