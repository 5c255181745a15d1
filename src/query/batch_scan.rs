//! DataFusion's scan of decoded batches, which stay compact until the moment they are read.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};

use crate::tables::Batch;

/// Reads the columns that `schema` names. The batches are dealt out to the threads in turn.
pub(super) fn scan_batches(
    state: &dyn Session,
    batches: &[Batch],
    schema: &SchemaRef,
) -> Arc<dyn ExecutionPlan> {
    if batches.is_empty() {
        return Arc::new(EmptyExec::new(Arc::clone(schema)));
    }
    let thread_count = state.config().target_partitions().min(batches.len());
    let share_from = |first| batches[first..].iter().step_by(thread_count).cloned();
    DataSourceExec::from_data_source(BatchScan {
        schema: Arc::clone(schema),
        shares: (0..thread_count)
            .map(|first| share_from(first).collect())
            .collect(),
    })
}

struct BatchScan {
    schema: SchemaRef,
    /// One for each partition.
    shares: Vec<Vec<Batch>>,
}

impl BatchScan {
    /// Of one partition, or of all.
    fn row_count(&self, partition: Option<usize>) -> usize {
        let shares = match partition {
            Some(partition) => &self.shares[partition..=partition],
            None => &self.shares,
        };
        shares.iter().flatten().map(|batch| batch.rows).sum()
    }
}

impl fmt::Debug for BatchScan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "decoded_rows={}", self.row_count(None))
    }
}

impl DataSource for BatchScan {
    fn open(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = Arc::clone(&self.schema);
        let max_rows = context.session_config().batch_size();
        let record_batches = self.shares[partition]
            .clone()
            .into_iter()
            .flat_map(move |batch| batch.cut_into(max_rows, &schema))
            .map(|batch| batch.map_err(Into::into));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            Arc::clone(&self.schema),
            futures::stream::iter(record_batches),
        )))
    }

    /// By this the planner finds the small side of a join, which is the one that it holds in memory.
    /// It is given as an estimate, as a file's is, so that it only ever chooses among plans.
    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let row_count = Precision::Inexact(self.row_count(partition));
        let statistics = Statistics::new_unknown(&self.schema).with_num_rows(row_count);
        Ok(Arc::new(statistics))
    }

    fn fmt_as(&self, _: DisplayFormatType, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.shares.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(Arc::clone(&self.schema))
    }

    // The scan takes on no limit, projection or expression. The operators above it do that work.

    fn with_fetch(&self, _limit: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
