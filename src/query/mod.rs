//! SQL over profiles and datasets, with DataFusion.

mod answer;
mod checked_sum;
mod errors;
mod false_keys;
mod lake;
mod memory;
mod provider;
mod small_files;
mod windows;

use std::sync::Arc;

use crate::control::Control;
use crate::runtime::BackgroundRuntime;
use arrow::datatypes::DataType;
use datafusion::common::config::Dialect;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::SQLOptions;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};

pub use self::answer::Answer;
use self::errors::explain;
use self::lake::Lake;
use self::provider::Provider;
use crate::tables::{self, TABLES, Wanted, ops};
use crate::{Error, Inputs, Outcome, Result};

/// Decoded rows beyond this go to temporary files, when no limit is given.
const DEFAULT_DECODED_BYTES: usize = 2 << 30;

const MAX_SPILLS_MERGED_AT_ONCE: usize = 16;

/// How to run SQL. Start from `QueryOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// Past this, decoded rows, sorts, joins and aggregates spill to the system's temporary folder.
    pub memory_limit_bytes: Option<usize>,
}

/// SQL over a set of inputs. Raw files are decoded on first use, and only into the columns used.
///
/// ```
/// use steplake::{Inputs, QueryOptions, ReadOptions, Session};
///
/// let inputs = Inputs::open(["samples/recorded/logs"], &ReadOptions::default())?;
/// let session = Session::new(inputs, &QueryOptions::default())?;
/// let batches = session.query("SELECT DISTINCT run FROM ops")?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 3);
/// # Ok::<(), steplake::Error>(())
/// ```
pub struct Session {
    context: SessionContext,
    lake: Arc<Lake>,
    runtime: BackgroundRuntime,
    has_memory_limit: bool,
}

impl std::fmt::Debug for Session {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Session").field(&self.lake.inputs).finish()
    }
}

impl Session {
    /// # Errors
    /// If the system cannot start threads.
    pub fn new(inputs: Inputs, options: &QueryOptions) -> Result<Session> {
        let threads = inputs.threads();
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime =
            BackgroundRuntime::start(builder.worker_threads(threads).thread_stack_size(8 << 20));
        let runtime = runtime.map_err(Error::io("start", "the query engine"))?;

        let mut config = SessionConfig::new()
            .with_target_partitions(threads)
            .with_information_schema(true);
        let (mut environment, mut text) = (RuntimeEnvBuilder::new(), DataType::Utf8View);
        if let Some(limit_bytes) = options.memory_limit_bytes {
            let pool = Arc::new(memory::SpillEarly::new(limit_bytes, threads));
            environment = environment
                .with_memory_pool(pool)
                .with_max_spill_merge_fan_in(MAX_SPILLS_MERGED_AT_ONCE);
            // Each slice of a string view is charged for all the text behind it, so views exhaust any limit.
            text = DataType::Utf8;
            config.options_mut().sql_parser.map_string_types_to_utf8view = false;
            // Merging spills holds a batch from each.
            config = config.with_batch_size((limit_bytes / threads / (32 << 10)).clamp(256, 8192));
            // A hash join cannot spill.
            config.options_mut().optimizer.prefer_hash_join = false;
            config = config
                .with_sort_spill_reservation_bytes((limit_bytes / 128 / threads).min(1 << 20));
        }
        let state = SessionStateBuilder::new_with_default_features()
            .with_optimizer_rules(false_keys::optimizer_rules())
            .with_physical_optimizer_rule(Arc::new(windows::StreamWindows));
        let context = SessionContext::from(
            state
                .with_config(config)
                .with_runtime_env(environment.build_arc().map_err(explain)?)
                .build(),
        );
        context.register_udaf(checked_sum::CheckedSum::default().into());
        let decoded_bytes = options
            .memory_limit_bytes
            .map_or(DEFAULT_DECODED_BYTES, |limit_bytes| limit_bytes / 4);
        let lake = Arc::new(Lake::new(inputs, decoded_bytes));
        for table in TABLES {
            context
                .register_table(
                    table.name,
                    Arc::new(Provider::new(table, &text, Arc::clone(&lake))),
                )
                .map_err(explain)?;
        }
        let session = Session {
            context,
            lake,
            runtime,
            has_memory_limit: options.memory_limit_bytes.is_some(),
        };
        let view = ViewTable::new(session.plan(&ops::view_sql())?, None);
        session
            .context
            .register_table(ops::OPS.name, Arc::new(view))
            .map_err(explain)?;
        Ok(session)
    }

    /// Runs the statements in `sql`, and streams the rows of the last one.
    ///
    /// # Errors
    /// If a statement is wrong or would write files, if nothing could be read, or on damage in strict mode.
    pub fn query(&self, sql: &str) -> Result<Answer> {
        self.sql(sql, &Control::new())
    }

    /// [`Session::query`], which `control` can watch and cancel.
    ///
    /// # Errors
    /// As [`Session::query`], or if the call is cancelled.
    pub fn sql(&self, sql: &str, control: &Control) -> Result<Answer> {
        let mut statements = DFParser::parse_sql(sql).map_err(explain)?;
        let last = statements
            .pop_back()
            .ok_or_else(|| Error::Query("there is no statement to run".into()))?;
        for statement in statements {
            self.run(self.plan_statement(statement)?, control)?
                .try_for_each(|batch| batch.map(drop))?;
        }
        self.run(self.plan_statement(last)?, control)
    }

    /// What came of reading the inputs. Raw files are only read by the first query.
    pub fn outcome(&self) -> Outcome {
        self.lake.outcome()
    }

    /// The inputs that the session reads.
    pub fn inputs(&self) -> &Inputs {
        &self.lake.inputs
    }

    /// The plan of one statement, not yet optimised.
    pub(crate) fn plan(&self, sql: &str) -> Result<LogicalPlan> {
        self.plan_statement(
            self.context
                .state()
                .sql_to_statement(sql, &Dialect::Generic)
                .map_err(explain)?,
        )
    }

    fn plan_statement(&self, statement: Statement) -> Result<LogicalPlan> {
        let state = self.context.state();
        let plan = self.block_on(state.statement_to_plan(statement.clone()));
        let plan =
            plan.map_err(|error| errors::explain_planning(error, &self.context, &statement))?;
        let refusal = |_| Error::ReadOnly;
        SQLOptions::new()
            .with_allow_dml(false)
            .verify_plan(&plan)
            .map_err(refusal)?;
        Ok(plan)
    }

    /// Optimises plans, and decodes in one pass all that they need from raw files.
    pub(crate) fn prepare(
        &self,
        plans: &[LogicalPlan],
        control: &Control,
    ) -> Result<Vec<LogicalPlan>> {
        let (state, mut wanted) = (self.context.state(), Wanted::default());
        let optimise = |plan| match state.optimize(plan)? {
            // The quick way holds a whole partition, where DataFusion's own streams it.
            plan if self.has_memory_limit => Ok(plan),
            plan => windows::speed_up(plan),
        };
        let optimised = plans
            .iter()
            .map(optimise)
            .collect::<Result<Vec<_>, _>>()
            .map_err(explain)?;
        for plan in &optimised {
            let add_scan = |node: &LogicalPlan| {
                if let LogicalPlan::TableScan(scan) = node
                    && let Some(table) = tables::find(scan.table_name.table())
                {
                    wanted.add(
                        table,
                        scan.projection
                            .clone()
                            .unwrap_or_else(|| (0..table.columns.len()).collect()),
                    );
                }
                Ok(TreeNodeRecursion::Continue)
            };
            plan.apply_with_subqueries(add_scan).map_err(explain)?;
        }
        self.lake.load(&wanted, control)?;
        Ok(optimised)
    }

    fn run(&self, plan: LogicalPlan, control: &Control) -> Result<Answer> {
        let optimised = self
            .prepare(std::slice::from_ref(&plan), control)?
            .remove(0);
        if !matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Statement(_)) {
            return self.run_prepared(&optimised, control);
        }
        let stream = self.block_on(async {
            self.context
                .execute_logical_plan(plan)
                .await?
                .execute_stream()
                .await
        });
        Ok(Answer::new(
            stream.map_err(explain)?,
            self.runtime.handle(),
            control.clone(),
        ))
    }

    /// Runs a query that [`Session::prepare`] returned.
    pub(crate) fn run_prepared(&self, plan: &LogicalPlan, control: &Control) -> Result<Answer> {
        let state = self.context.state();
        let stream = self.block_on(async {
            execute_stream(
                state
                    .query_planner()
                    .create_physical_plan(plan, &state)
                    .await?,
                state.task_ctx(),
            )
        });
        Ok(Answer::new(
            stream.map_err(explain)?,
            self.runtime.handle(),
            control.clone(),
        ))
    }

    /// An answer whose rows were worked out elsewhere.
    pub(crate) fn answer_of(&self, batch: arrow::array::RecordBatch, control: &Control) -> Answer {
        let stream = datafusion::physical_plan::stream::RecordBatchStreamAdapter::new(
            batch.schema(),
            futures::stream::iter([Ok(batch)]),
        );
        Answer::new(Box::pin(stream), self.runtime.handle(), control.clone())
    }

    /// Unlike the runtime's own `block_on`, this does not panic when called from async code.
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let _context = self.runtime.handle().enter();
        futures::executor::block_on(tokio::task::unconstrained(future))
    }
}
