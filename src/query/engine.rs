//! Sets up DataFusion: its settings, its memory limit, the workarounds and the tables.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{FunctionRegistry, SessionStateBuilder};
use datafusion::optimizer::Optimizer;
use datafusion::prelude::{SessionConfig, SessionContext};
use tempfile::TempDir;

use super::catalog::Catalog;
use super::errors::from_engine;
use super::wait;
use super::workarounds::{
    checked_sum, false_keys, false_orders, lone_groups, lost_join_keys, memory_pool,
    streamed_windows, unsigned_differences,
};
use crate::control::Control;
use crate::error::Error;
use crate::runtime::BackgroundRuntime;

/// A plan is run by recursion, and those of the analyses are deep.
const THREAD_STACK_BYTES: usize = 8 << 20;

/// A merge holds a batch from each of its spill files, so their number must be bounded too.
const MAX_SPILLS_MERGED_AT_ONCE: usize = 16;

/// Under a limit, a batch gets one row for each this much of a thread's share.
const LIMIT_BYTES_PER_BATCH_ROW: usize = 32 << 10;
const MIN_BATCH_ROWS: usize = 256;
const MAX_BATCH_ROWS: usize = 8192;

/// The most that a sort sets aside for merging its rows before it spills them.
const MAX_SORT_RESERVE_BYTES: usize = 1 << 20;

/// Decoded rows beyond this go to temporary files, when no limit is given.
const DEFAULT_DECODED_BYTES: usize = 2 << 30;

/// DataFusion with steplake's tables, and the threads that run its queries.
pub(super) struct Engine {
    pub context: SessionContext,
    pub catalog: Catalog,
    pub runtime: Arc<BackgroundRuntime>,
}

impl Engine {
    pub(super) fn start(
        threads: usize,
        memory_limit_bytes: Option<usize>,
    ) -> Result<Engine, Error> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .worker_threads(threads)
            .thread_stack_size(THREAD_STACK_BYTES);
        let mut runtime = BackgroundRuntime::start(&mut builder)
            .map_err(Error::io("start", "the query engine"))?;

        // If there is no room for it, only a query that spills need fail.
        runtime.folder = memory_limit_bytes.and_then(|_| tempfile::tempdir().ok());
        let spill_folder = runtime.folder.as_ref().map(TempDir::path);
        let context =
            new_context(threads, memory_limit_bytes, spill_folder).map_err(from_engine)?;
        let text_type = text_type(memory_limit_bytes);
        let catalog = wait::to_the_end(Catalog::set_up(&context, &text_type), &Control::new())?;
        Ok(Engine {
            catalog: catalog.map_err(from_engine)?,
            context,
            runtime: Arc::new(runtime),
        })
    }
}

/// The part of the limit that is for decoded rows. The rest is for working on them.
pub(super) fn decoded_bytes(memory_limit_bytes: Option<usize>) -> usize {
    memory_limit_bytes.map_or(DEFAULT_DECODED_BYTES, |limit_bytes| limit_bytes / 4)
}

/// The type of text inside queries. Each slice of a string view is charged for all the text behind
/// it, so views would exhaust any limit.
pub(super) fn text_type(memory_limit_bytes: Option<usize>) -> DataType {
    match memory_limit_bytes {
        Some(_) => DataType::Utf8,
        None => DataType::Utf8View,
    }
}

/// A context that has no tables yet.
fn new_context(
    threads: usize,
    memory_limit_bytes: Option<usize>,
    spill_folder: Option<&Path>,
) -> Result<SessionContext> {
    let mut config = SessionConfig::new()
        .with_target_partitions(threads)
        .with_information_schema(true);
    let mut environment = RuntimeEnvBuilder::new();
    if let Some(folder) = spill_folder {
        environment = environment.with_temp_file_path(folder);
    }

    if let Some(limit_bytes) = memory_limit_bytes {
        let pool = memory_pool::SpillEarlyPool::new(
            limit_bytes - decoded_bytes(memory_limit_bytes),
            threads,
        );
        environment = environment
            .with_memory_pool(Arc::new(pool))
            .with_max_spill_merge_fan_in(MAX_SPILLS_MERGED_AT_ONCE);
        config = fit_to_limit(config, limit_bytes / threads);
        config.options_mut().sql_parser.map_string_types_to_utf8view = false;
    }

    let mut optimizer_rules = Optimizer::new().rules;
    false_keys::guard_keys(&mut optimizer_rules);
    lone_groups::guard_filters(&mut optimizer_rules);
    lost_join_keys::guard_joins(&mut optimizer_rules);

    let mut state = SessionStateBuilder::new_with_default_features()
        .with_relation_planners(vec![Arc::new(false_keys::CheckKeys)])
        .with_analyzer_rule(Arc::new(false_orders::ForgetOrders))
        .with_analyzer_rule(Arc::new(false_keys::CheckKeys))
        .with_optimizer_rules(optimizer_rules)
        .with_physical_optimizer_rule(Arc::new(streamed_windows::StreamWindows))
        .with_config(config)
        .with_runtime_env(environment.build_arc()?)
        .build();
    state.register_expr_planner(Arc::new(unsigned_differences::SignDifferences))?;
    let context = SessionContext::from(state);
    context.register_udaf(checked_sum::CheckedSum::default().into());
    Ok(context)
}

/// Chooses operators that can spill, and shrinks what they hold while they do.
fn fit_to_limit(mut config: SessionConfig, bytes_per_thread: usize) -> SessionConfig {
    // A hash join cannot spill, and a merge join can.
    config.options_mut().optimizer.prefer_hash_join = false;

    let batch_rows = bytes_per_thread / LIMIT_BYTES_PER_BATCH_ROW;
    let sort_reserve_bytes = (bytes_per_thread / 128).min(MAX_SORT_RESERVE_BYTES);
    config
        .with_batch_size(batch_rows.clamp(MIN_BATCH_ROWS, MAX_BATCH_ROWS))
        .with_sort_spill_reservation_bytes(sort_reserve_bytes)
}
