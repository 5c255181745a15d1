//! [`Session`]: takes a statement from its text to its [`Answer`].

use std::fmt;
use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::common::config::Dialect;
use datafusion::dataframe::DataFrame;
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{DFParser, Statement};

use super::answer::Answer;
use super::cache::SnapshotCache;
use super::errors::{self, from_engine};
use super::snapshot::Snapshot;
use super::workarounds::{repeated_rows, running_windows};
use super::{engine, provider, wait};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::runtime::BackgroundRuntime;
use crate::tables::{Wanted, ops};

/// Decoded rows beyond this go to temporary files, when no limit is given.
const DEFAULT_DECODED_BYTES: usize = 2 << 30;

/// A plan is run by recursion, and those of the analyses are deep.
const THREAD_STACK_BYTES: usize = 8 << 20;

/// How to run SQL. Start from `QueryOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// Past this, decoded rows, sorts, joins and aggregates spill to the system's temporary folder.
    /// The queries that a session runs at the same time share it.
    pub memory_limit_bytes: Option<usize>,
}

/// SQL over a set of inputs. Raw files are decoded on first use, and only into the columns used.
///
/// A query that needs more columns decodes the files again. Several threads can query one session:
/// each query sees all tables as one pass found them, whatever the other threads do.
///
/// ```
/// use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session};
///
/// let inputs = Inputs::open(["samples/recorded/logs"], &ReadOptions::default())?;
/// let session = Session::new(inputs, &QueryOptions::default())?;
///
/// let mut runs = 0;
/// for batch in session.sql("SELECT DISTINCT run FROM ops", &Control::new())? {
///     runs += batch?.num_rows();
/// }
/// assert_eq!(runs, 3);
/// # Ok::<(), steplake::Error>(())
/// ```
pub struct Session {
    context: SessionContext,
    cache: SnapshotCache,
    runtime: Arc<BackgroundRuntime>,
    has_memory_limit: bool,
}

/// An optimised plan, with the rows that it reads.
pub(crate) struct PreparedQuery {
    plan: LogicalPlan,
    snapshot: Arc<Snapshot>,
}

impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Session").field(self.inputs()).finish()
    }
}

impl Session {
    /// Starts the engine. No raw file is read yet.
    ///
    /// # Errors
    /// If the system cannot start threads.
    pub fn new(inputs: Inputs, options: &QueryOptions) -> Result<Session> {
        let threads = inputs.threads();
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .worker_threads(threads)
            .thread_stack_size(THREAD_STACK_BYTES);
        let runtime = BackgroundRuntime::start(&mut builder)
            .map_err(Error::io("start", "the query engine"))?;

        let decoded_bytes = match options.memory_limit_bytes {
            Some(limit_bytes) => limit_bytes / 4,
            None => DEFAULT_DECODED_BYTES,
        };
        let session = Session {
            context: engine::new_context(threads, options.memory_limit_bytes)
                .map_err(from_engine)?,
            cache: SnapshotCache::new(inputs, decoded_bytes),
            runtime: Arc::new(runtime),
            has_memory_limit: options.memory_limit_bytes.is_some(),
        };

        let ops_plan = session.plan(&ops::view_sql(), &Control::new())?;
        let ops_view = Arc::new(ViewTable::new(ops_plan, None));
        session
            .context
            .register_table(ops::OPS.name, ops_view)
            .map_err(from_engine)?;
        Ok(session)
    }

    /// Runs the statements in `sql`, and streams the rows of the last one.
    ///
    /// `control` cancels this call and its answer, and nothing else. It shows progress while this
    /// call decodes raw files, and none while it waits for another thread to do so.
    ///
    /// # Errors
    /// [`Error::UnknownTable`], [`Error::UnknownColumn`], [`Error::ReadOnly`] or
    /// [`Error::MemoryLimit`], and [`Error::Query`] for any other failure of a statement. It also
    /// fails if nothing could be read, on damage in strict mode, and if it is cancelled. The
    /// session can be used again after any of these.
    pub fn sql(&self, sql: &str, control: &Control) -> Result<Answer> {
        let mut statements = DFParser::parse_sql(sql).map_err(from_engine)?;
        let Some(last) = statements.pop_back() else {
            return Err(Error::Query("there is no statement to run".into()));
        };
        for statement in statements {
            for batch in self.run_statement(statement, control)? {
                batch?;
            }
        }
        self.run_statement(last, control)
    }

    /// [`Session::sql`] for a caller that will not cancel it, and only wants a failure's text.
    ///
    /// # Errors
    /// [`Error::Query`] if a statement is wrong, would write files or runs out of memory, here and
    /// from the answer. It also fails if nothing could be read, and on damage in strict mode.
    pub fn query(&self, sql: &str) -> Result<Answer> {
        match self.sql(sql, &Control::new()) {
            Ok(answer) => Ok(answer.with_untyped_errors()),
            Err(error) => Err(errors::untyped(error)),
        }
    }

    /// What came of the latest pass over the inputs that succeeded. Raw files are only read by the
    /// first query.
    pub fn outcome(&self) -> Outcome {
        self.cache.outcome()
    }

    /// The inputs that the session reads.
    pub fn inputs(&self) -> &Inputs {
        self.cache.inputs()
    }

    /// The plan of one statement, not yet optimised.
    pub(crate) fn plan(&self, sql: &str, control: &Control) -> Result<LogicalPlan> {
        let state = self.context.state();
        let statement = state
            .sql_to_statement(sql, &Dialect::Generic)
            .map_err(from_engine)?;
        self.plan_statement(&statement, control)
    }

    /// Optimises plans, and decodes in one pass all that they need from raw files.
    #[cfg(feature = "analysis")]
    pub(crate) fn prepare_together(
        &self,
        plans: &[LogicalPlan],
        control: &Control,
    ) -> Result<Vec<PreparedQuery>> {
        let mut wanted = Wanted::default();
        let mut optimised = Vec::new();
        for plan in plans {
            control.check()?;
            optimised.push(self.optimise(plan, &mut wanted).map_err(from_engine)?);
        }
        let snapshot = self.cache.load(&wanted, control)?;
        let queries = optimised.into_iter().map(|plan| PreparedQuery {
            plan,
            snapshot: Arc::clone(&snapshot),
        });
        Ok(queries.collect())
    }

    /// Starts a prepared query.
    pub(crate) fn start(&self, query: PreparedQuery, control: &Control) -> Result<Answer> {
        let state = self.state_that_reads(&query.snapshot);
        let starting = async {
            let planner = state.query_planner();
            let physical_plan = planner.create_physical_plan(&query.plan, &state).await?;
            execute_stream(physical_plan, state.task_ctx())
        };
        let stream = self.block_on(starting, control)?.map_err(from_engine)?;
        let snapshot = Some(query.snapshot);
        Ok(Answer::start(stream, snapshot, &self.runtime, control))
    }

    /// An answer whose rows were worked out elsewhere.
    #[cfg(feature = "analysis")]
    pub(crate) fn answer_of(&self, batch: arrow::array::RecordBatch, control: &Control) -> Answer {
        use datafusion::physical_plan::stream::RecordBatchStreamAdapter;

        let schema = batch.schema();
        let stream = RecordBatchStreamAdapter::new(schema, futures::stream::iter([Ok(batch)]));
        Answer::start(Box::pin(stream), None, &self.runtime, control)
    }

    fn run_statement(&self, statement: Statement, control: &Control) -> Result<Answer> {
        let mut plan = self.plan_statement(&statement, control)?;
        if matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Statement(_)) {
            plan = self.run_command(plan, control)?;
        }
        let query = self.prepare(&plan, control)?;
        self.start(query, control)
    }

    fn plan_statement(&self, statement: &Statement, control: &Control) -> Result<LogicalPlan> {
        let state = self.context.state();
        let plan = self
            .block_on(state.statement_to_plan(statement.clone()), control)?
            .map_err(|error| errors::from_planner(error, statement, &state))?;
        let read_only = SQLOptions::new().with_allow_dml(false);
        if read_only.verify_plan(&plan).is_err() {
            return Err(Error::ReadOnly);
        }
        repeated_rows::count_copies(plan).map_err(from_engine)
    }

    /// Optimises a plan, and decodes what it needs from raw files.
    fn prepare(&self, plan: &LogicalPlan, control: &Control) -> Result<PreparedQuery> {
        let mut wanted = Wanted::default();
        let plan = self.optimise(plan, &mut wanted).map_err(from_engine)?;
        let snapshot = self.cache.load(&wanted, control)?;
        Ok(PreparedQuery { plan, snapshot })
    }

    /// Optimises a plan, and adds to `wanted` the columns that it then reads.
    fn optimise(
        &self,
        plan: &LogicalPlan,
        wanted: &mut Wanted,
    ) -> Result<LogicalPlan, DataFusionError> {
        let mut plan = self.context.state().optimize(plan)?;
        // The quick way holds a whole partition in memory, where DataFusion's own streams it.
        if !self.has_memory_limit {
            plan = running_windows::speed_up(plan)?;
        }
        provider::add_scanned_columns(&plan, wanted)?;
        Ok(plan)
    }

    /// Carries out a statement that is not a query, such as `CREATE VIEW` or `SET`. It gives the
    /// plan of the statement's rows, which only `EXECUTE` has any of.
    fn run_command(&self, plan: LogicalPlan, control: &Control) -> Result<LogicalPlan> {
        let prepared = self.prepare(&plan, control)?;
        let context = match plan {
            // `CREATE TABLE` runs its query at once. A copy of the state shares the catalog, so
            // the session still gets the table.
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(_)) => {
                SessionContext::from(self.state_that_reads(&prepared.snapshot))
            }
            _ => self.context.clone(),
        };
        // On this thread, a long `CREATE TABLE` could not be cancelled.
        let command = async move { context.execute_logical_plan(plan).await };
        let mut task = self.runtime.handle().spawn(command);
        let finished = wait::to_the_end(&mut task, control);
        task.abort();

        let Ok(result) = finished? else {
            return Err(errors::engine_stopped());
        };
        result
            .map(DataFrame::into_unoptimized_plan)
            .map_err(from_engine)
    }

    fn state_that_reads(&self, snapshot: &Arc<Snapshot>) -> SessionState {
        let mut state = self.context.state();
        provider::bind(&mut state, snapshot);
        state
    }

    /// Runs a short future on this thread. The tasks that it starts go to the session's runtime.
    fn block_on<T>(&self, future: impl Future<Output = T>, control: &Control) -> Result<T> {
        let _inside_runtime = self.runtime.handle().enter();
        wait::to_the_end(future, control)
    }
}
