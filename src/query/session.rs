//! [`Session`]: takes a statement from its text to its [`Answer`].

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::dataframe::DataFrame;
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;

use super::answer::Answer;
use super::cache::SnapshotCache;
use super::engine::{self, Engine};
use super::errors::{self, from_engine};
use super::snapshot::Snapshot;
use super::workarounds::{repeated_rows, running_windows};
use super::{limits, provider, wait};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::tables::Wanted;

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
    /// Set by the first statement that needs it. See [`Session::engine`].
    pub(super) started: OnceLock<Engine>,
    pub(super) cache: SnapshotCache,
    pub(super) memory_limit_bytes: Option<usize>,
}

/// An optimised plan, with the rows that it reads.
pub(super) struct PreparedQuery {
    pub plan: LogicalPlan,
    pub snapshot: Arc<Snapshot>,
    /// Whether it reads so little that sharing it out among threads would cost more than it gains.
    pub is_small: bool,
    /// Whether the left side of each of its joins is small. A hash join then holds less than a merge
    /// join, which keeps all the rows of one key, such as a whole profile, whatever the memory limit.
    pub joins_small_tables: bool,
}

impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Session").field(self.inputs()).finish()
    }
}

impl Session {
    /// Opens a session. No raw file is read yet, and the engine starts with the first statement.
    ///
    /// # Errors
    /// None today. A failure to start the engine's threads is that statement's.
    pub fn new(inputs: Inputs, options: &QueryOptions) -> Result<Session> {
        let decoded_bytes = engine::decoded_bytes(options.memory_limit_bytes);
        Ok(Session {
            started: OnceLock::new(),
            cache: SnapshotCache::new(inputs, decoded_bytes),
            memory_limit_bytes: options.memory_limit_bytes,
        })
    }

    /// A new session with the same options, which reads only these runs.
    #[cfg(feature = "report")]
    pub(crate) fn of_runs(&self, runs: &[&str]) -> Result<Session> {
        let options = QueryOptions {
            memory_limit_bytes: self.memory_limit_bytes,
        };
        Session::new(self.inputs().of_runs(runs), &options)
    }

    /// Starting it takes several times as long as an answer that needs no engine.
    pub(super) fn engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.started.get() {
            return Ok(engine);
        }
        // Of two threads that get here at once, one drops its engine unused.
        let engine = Engine::start(self.inputs().threads(), self.memory_limit_bytes)?;
        Ok(self.started.get_or_init(|| engine))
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
        limits::with_enough_stack(|| self.run_statements(sql, control))
    }

    fn run_statements(&self, sql: &str, control: &Control) -> Result<Answer> {
        let mut statements = limits::parse(sql)?;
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
        let mut state = self.state_that_reads(&query.snapshot)?;
        if query.is_small {
            state.config_mut().options_mut().execution.target_partitions = 1;
        }
        if query.joins_small_tables {
            let optimizer = &mut state.config_mut().options_mut().optimizer;
            optimizer.prefer_hash_join = true;
            // Its estimates can take the ops for the smaller side.
            optimizer.join_reordering = false;
        }
        let starting = async {
            let planner = state.query_planner();
            let physical_plan = planner.create_physical_plan(&query.plan, &state).await?;
            execute_stream(physical_plan, state.task_ctx())
        };
        let stream = self.block_on(starting, control)?.map_err(from_engine)?;
        let snapshot = Some(query.snapshot);
        Ok(Answer::start(
            stream,
            snapshot,
            &self.engine()?.runtime,
            control,
        ))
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
        let Engine {
            context, catalog, ..
        } = self.engine()?;
        self.block_on(catalog.add_views_for(statement, context), control)?
            .map_err(from_engine)?;
        let state = context.state();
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
        let plan = self.optimise(plan, &mut wanted)?;
        let snapshot = self.cache.load(&wanted, control)?;
        Ok(PreparedQuery {
            plan,
            snapshot,
            is_small: false,
            joins_small_tables: false,
        })
    }

    /// Optimises a plan, and adds to `wanted` the columns that it then reads.
    pub(super) fn optimise(&self, plan: &LogicalPlan, wanted: &mut Wanted) -> Result<LogicalPlan> {
        let mut plan = self
            .engine()?
            .context
            .state()
            .optimize(plan)
            .map_err(from_engine)?;
        // The quick way holds a whole partition in memory, where DataFusion's own streams it.
        if self.memory_limit_bytes.is_none() {
            plan = running_windows::speed_up(plan).map_err(from_engine)?;
        }
        provider::add_scanned_columns(&plan, wanted).map_err(from_engine)?;
        Ok(plan)
    }

    /// Carries out a statement that is not a query, such as `CREATE VIEW` or `SET`. It gives the
    /// plan of the statement's rows, which only `EXECUTE` has any of.
    fn run_command(&self, plan: LogicalPlan, control: &Control) -> Result<LogicalPlan> {
        let prepared = self.prepare(&plan, control)?;
        let Engine {
            context,
            catalog,
            runtime,
        } = self.engine()?;
        catalog.make_way_for(&plan, context).map_err(from_engine)?;
        let context = match plan {
            // `CREATE TABLE` runs its query at once. A copy of the state shares the catalog, so
            // the session still gets the table.
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(_)) => {
                SessionContext::from(self.state_that_reads(&prepared.snapshot)?)
            }
            _ => context.clone(),
        };
        // On this thread, a long `CREATE TABLE` could not be cancelled.
        let command = async move { context.execute_logical_plan(plan).await };
        let mut task = runtime.handle().spawn(command);
        let finished = wait::to_the_end(&mut task, control);
        task.abort();

        let Ok(result) = finished? else {
            return Err(errors::engine_stopped());
        };
        result
            .map(DataFrame::into_unoptimized_plan)
            .map_err(from_engine)
    }

    fn state_that_reads(&self, snapshot: &Arc<Snapshot>) -> Result<SessionState> {
        let mut state = self.engine()?.context.state();
        provider::bind(&mut state, snapshot);
        Ok(state)
    }

    /// Runs a short future on this thread. The tasks that it starts go to the session's runtime.
    pub(super) fn block_on<T>(
        &self,
        future: impl Future<Output = T>,
        control: &Control,
    ) -> Result<T> {
        let _inside_runtime = self.engine()?.runtime.handle().enter();
        wait::to_the_end(future, control)
    }
}
