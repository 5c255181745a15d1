//! [`Session`]: takes a statement from its text to its [`Answer`].

use std::fmt;
use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::{DFParser, Statement};

use super::answer::Answer;
use super::cache::SnapshotCache;
use super::catalog::Catalog;
use super::errors::{self, from_engine};
use super::snapshot::Snapshot;
use super::workarounds::{repeated_rows, running_windows};
use super::{engine, provider, wait};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::runtime::BackgroundRuntime;
use crate::tables::Wanted;

/// A plan is run by recursion, and those of the analyses are deep.
const THREAD_STACK_BYTES: usize = 8 << 20;

/// How to run SQL. Start from `QueryOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// Past this, decoded rows, sorts, joins and aggregates spill to the system's temporary folder.
    /// What cannot spill fails with [`Error::MemoryLimit`]. The queries that a session runs at the
    /// same time share it.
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
    pub(super) context: SessionContext,
    pub(super) catalog: Catalog,
    pub(super) cache: SnapshotCache,
    pub(super) runtime: Arc<BackgroundRuntime>,
    #[cfg(feature = "analysis")]
    pub(super) text_type: arrow::datatypes::DataType,
    has_memory_limit: bool,
}

/// An optimised plan, with the rows that it reads.
pub(super) struct PreparedQuery {
    pub plan: LogicalPlan,
    pub snapshot: Arc<Snapshot>,
    /// Whether it reads so little that sharing it out among threads would cost more than it gains.
    pub is_small: bool,
    /// Whether each of its joins has a small side. A hash join then holds less than a merge join,
    /// which keeps all the rows of one key, such as a whole profile, whatever the memory limit.
    pub joins_small_tables: bool,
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

        let decoded_bytes = engine::decoded_bytes(options.memory_limit_bytes);
        let context =
            engine::new_context(threads, options.memory_limit_bytes).map_err(from_engine)?;
        let text_type = engine::text_type(options.memory_limit_bytes);
        let catalog = wait::to_the_end(Catalog::set_up(&context, &text_type), &Control::new())?;
        Ok(Session {
            catalog: catalog.map_err(from_engine)?,
            context,
            cache: SnapshotCache::new(inputs, decoded_bytes),
            runtime: Arc::new(runtime),
            #[cfg(feature = "analysis")]
            text_type,
            has_memory_limit: options.memory_limit_bytes.is_some(),
        })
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

    /// Starts a prepared query.
    pub(super) fn start(&self, query: PreparedQuery, control: &Control) -> Result<Answer> {
        let mut state = self.state_that_reads(&query.snapshot);
        if query.is_small {
            state.config_mut().options_mut().execution.target_partitions = 1;
        }
        if query.joins_small_tables {
            state.config_mut().options_mut().optimizer.prefer_hash_join = true;
        }
        let starting = async {
            let planner = state.query_planner();
            let physical_plan = planner.create_physical_plan(&query.plan, &state).await?;
            execute_stream(physical_plan, state.task_ctx())
        };
        let stream = self.block_on(starting, control)?.map_err(from_engine)?;
        let snapshot = Some(query.snapshot);
        Ok(Answer::start(stream, snapshot, &self.runtime, control))
    }

    fn run_statement(&self, statement: Statement, control: &Control) -> Result<Answer> {
        let mut plan = self.plan_statement(&statement, control)?;
        if matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Statement(_)) {
            plan = self.run_command(plan, control)?;
        }
        let query = self.prepare(&plan, control)?;
        self.start(query, control)
    }

    pub(super) fn plan_statement(
        &self,
        statement: &Statement,
        control: &Control,
    ) -> Result<LogicalPlan> {
        self.block_on(
            self.catalog.add_views_for(statement, &self.context),
            control,
        )?
        .map_err(from_engine)?;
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
        Ok(PreparedQuery {
            plan,
            snapshot,
            is_small: false,
            joins_small_tables: false,
        })
    }

    /// Optimises a plan, and adds to `wanted` the columns that it then reads.
    pub(super) fn optimise(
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
        self.catalog
            .make_way_for(&plan, &self.context)
            .map_err(from_engine)?;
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
    pub(super) fn block_on<T>(
        &self,
        future: impl Future<Output = T>,
        control: &Control,
    ) -> Result<T> {
        let _inside_runtime = self.runtime.handle().enter();
        wait::to_the_end(future, control)
    }
}
