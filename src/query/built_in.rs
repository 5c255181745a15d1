//! The steps of a query one by one, for the analyses. They plan several statements, decode the raw
//! files once for all of them, and work out tables of their own before the statements start.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::config::Dialect;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;

use super::answer::Answer;
use super::computed::{self, ComputedTable};
use super::engine;
use super::errors::from_engine;
use super::scan::Scan;
use super::session::{PreparedQuery, Session};
use crate::control::Control;
use crate::error::Result;
use crate::tables::{Table, Wanted};

/// A statement that lacks only its rows.
pub(crate) struct OptimisedPlan {
    plan: LogicalPlan,
    is_built_in: bool,
    /// The stored tables and columns that it reads.
    pub scanned: Wanted,
}

impl OptimisedPlan {
    pub(crate) fn reads(&self, table: &ComputedTable) -> Result<bool> {
        table.is_read_by(&self.plan).map_err(from_engine)
    }
}

impl Session {
    /// Whether the stored tables and `ops` still mean what a [`Scan`] reads.
    pub(crate) fn has_original_tables(&self, control: &Control) -> Result<bool> {
        let engine = self.engine()?;
        self.block_on(engine.catalog.has_originals(&engine.context), control)
    }

    /// An answer with the columns of `result` and no rows, if it is plain without the engine that
    /// `table` has none. Once the engine runs, the user may have replaced that table.
    pub(crate) fn empty_answer_without(
        &self,
        table: &Table,
        result: &Table,
        control: &Control,
    ) -> Result<Option<Answer>> {
        if self.started.get().is_some() || self.inputs().may_have_rows(table) {
            return Ok(None);
        }
        // This fails as any query would, such as when nothing could be read.
        self.cache.load(&Wanted::default(), control)?;
        Ok(Some(Answer::empty(result.schema())))
    }

    /// A table for [`Session::plan_built_in`], which has no rows yet.
    pub(crate) fn computed_table(&self, name: &'static str, table: &Table) -> ComputedTable {
        ComputedTable {
            name,
            schema: table.schema_with(&engine::text_type(self.memory_limit_bytes)),
            rows: Arc::default(),
        }
    }

    /// Plans one statement of any origin.
    pub(crate) fn plan(&self, sql: &str, control: &Control) -> Result<OptimisedPlan> {
        let state = self.engine()?.context.state();
        let statement = state.sql_to_statement(sql, &Dialect::Generic);
        self.optimised(&self.plan_statement(&statement.map_err(from_engine)?, control)?)
    }

    /// Plans one of steplake's own statements, which can read `computed`.
    pub(crate) fn plan_built_in(
        &self,
        sql: &str,
        computed: &[ComputedTable],
        control: &Control,
    ) -> Result<OptimisedPlan> {
        let mut state = self.engine()?.context.state();
        for table in computed {
            state.register_udtf(table.name, Arc::new(table.clone()));
        }
        let plan = self
            .block_on(state.create_logical_plan(sql), control)?
            .and_then(|plan| computed::mark_empty_tables(plan, self.inputs()));
        Ok(OptimisedPlan {
            is_built_in: true,
            ..self.optimised(&plan.map_err(from_engine)?)?
        })
    }

    fn optimised(&self, plan: &LogicalPlan) -> Result<OptimisedPlan> {
        let mut scanned = Wanted::default();
        let plan = self.optimise(plan, &mut scanned)?;
        Ok(OptimisedPlan {
            plan,
            is_built_in: false,
            scanned,
        })
    }

    /// Decodes what is wanted of the raw files, unless an earlier query has.
    pub(crate) fn scan(&self, wanted: &Wanted, control: &Control) -> Result<Scan> {
        Ok(Scan {
            snapshot: self.cache.load(wanted, control)?,
            pool: Arc::clone(&self.engine()?.context.runtime_env().memory_pool),
            threads: self.inputs().threads(),
            control: control.clone(),
        })
    }

    /// Starts a statement on the rows of `scan`. A small one runs on one thread.
    pub(crate) fn start_plan(
        &self,
        plan: OptimisedPlan,
        is_small: bool,
        scan: &Scan,
    ) -> Result<Answer> {
        let query = PreparedQuery {
            plan: plan.plan,
            is_small,
            joins_small_tables: plan.is_built_in,
            snapshot: Arc::clone(&scan.snapshot),
        };
        self.start(query, &scan.control)
    }

    /// Puts made-up rows in place of the inputs'. Those beyond the budget go to files.
    #[cfg(test)]
    pub(crate) fn use_rows(&self, batches: Vec<crate::tables::Batch>, budget_bytes: usize) {
        self.cache.use_rows(batches, budget_bytes);
    }

    /// An answer whose rows were worked out elsewhere.
    pub(crate) fn answer_of(&self, batch: RecordBatch, control: &Control) -> Result<Answer> {
        let schema = batch.schema();
        let stream = RecordBatchStreamAdapter::new(schema, futures::stream::iter([Ok(batch)]));
        Ok(Answer::start(
            Box::pin(stream),
            None,
            &self.engine()?.runtime,
            control,
        ))
    }
}
