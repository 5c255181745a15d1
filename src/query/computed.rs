//! Tables whose rows are worked out after a statement is planned, and before it starts.
//!
//! The statement reads one as `name()`. They are functions since DataFusion keeps those apart from
//! the catalog, which users' queries share and list.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{Result, internal_err, project_schema};
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::batch_scan::scan_batches;
use crate::inputs::Inputs;
use crate::tables::{self, Batch};

/// Clones share their rows.
#[derive(Clone)]
pub(crate) struct ComputedTable {
    pub(super) name: &'static str,
    pub(super) schema: SchemaRef,
    pub(super) rows: Arc<OnceLock<Vec<Batch>>>,
}

impl ComputedTable {
    /// Only the first call counts.
    pub(crate) fn fill(&self, rows: Vec<Batch>) {
        self.rows.get_or_init(|| rows);
    }

    /// Whether an optimised plan still has a use for the rows.
    pub(super) fn is_read_by(&self, plan: &LogicalPlan) -> Result<bool> {
        let mut is_read = false;
        plan.apply_with_subqueries(|node| {
            if let LogicalPlan::TableScan(scan) = node {
                is_read |= scan.table_name.table().strip_suffix("()") == Some(self.name);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(is_read)
    }
}

impl std::fmt::Debug for ComputedTable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name)
    }
}

impl TableFunctionImpl for ComputedTable {
    fn call_with_args(&self, _args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl TableProvider for ComputedTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(batches) = self.rows.get() else {
            return internal_err!("`{}` was not worked out for this query", self.name);
        };
        let schema = project_schema(&self.schema, projection.as_ref())?;
        Ok(scan_batches(state, batches, &schema))
    }
}

/// Tells the optimiser which stored tables cannot have rows, so that it drops all that depends on
/// them. That can spare a whole pass over the ops.
pub(super) fn mark_empty_tables(plan: LogicalPlan, inputs: &Inputs) -> Result<LogicalPlan> {
    let marked = plan.transform_up_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = &node
            && let Some(table) = tables::find(scan.table_name.table())
            && !inputs.may_have_rows(table)
        {
            return Ok(Transformed::yes(LogicalPlan::EmptyRelation(
                EmptyRelation {
                    produce_one_row: false,
                    schema: Arc::clone(&scan.projected_schema),
                },
            )));
        }
        Ok(Transformed::no(node))
    })?;
    Ok(marked.data)
}
