//! Window functions that need a whole partition get each as soon as it ends. DataFusion would first hold all of them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{concat, concat_batches, partition};
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::WindowAggExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, WindowExpr,
};
use futures::TryStreamExt;

/// Goes after DataFusion's rules, which sort each window's input by partition.
#[derive(Debug)]
pub(crate) struct StreamWindows;

impl PhysicalOptimizerRule for StreamWindows {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let replace = |node: Arc<dyn ExecutionPlan>| match node.downcast_ref::<WindowAggExec>() {
            Some(window)
                if window
                    .partition_by_sort_keys()
                    .is_ok_and(|keys| !keys.is_empty()) =>
            {
                Ok(Transformed::yes(Arc::new(Streamed(window.clone())) as _))
            }
            _ => Ok(Transformed::no(node)),
        };
        plan.transform_up(replace).data()
    }

    fn name(&self) -> &str {
        "stream_windows"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// What a running stream needs. It must not own the plan, whose nodes hold their buffers until they are dropped.
struct Windows {
    functions: Vec<Arc<dyn WindowExpr>>,
    schema: SchemaRef,
}

impl Windows {
    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        let values =
            |key: &Arc<dyn PhysicalExpr>| key.evaluate(batch)?.into_array(batch.num_rows());
        let keys = self
            .functions
            .iter()
            .take(1)
            .flat_map(|window| window.partition_by());
        Ok(partition(&keys.map(values).collect::<Result<Vec<_>>>()?)?.ranges())
    }

    /// Reads on until a partition ends, and returns all whole ones. `open` holds the rows of the others.
    async fn whole_partitions(
        &self,
        input: &mut SendableRecordBatchStream,
        open: &mut Vec<RecordBatch>,
    ) -> Result<Option<RecordBatch>> {
        let mut whole = std::mem::take(open);
        while open.is_empty()
            && let Some(batch) = input.try_next().await?
        {
            match &self.partitions(&batch)?[..] {
                [] => {}
                [_] => whole.push(batch),
                [.., last] => {
                    whole.push(batch.slice(0, last.start));
                    open.push(batch.slice(last.start, last.len()));
                }
            }
        }
        Ok((!whole.is_empty())
            .then(|| concat_batches(&input.schema(), &whole))
            .transpose()?)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let partitions: Vec<_> = self
            .partitions(batch)?
            .iter()
            .map(|rows| batch.slice(rows.start, rows.len()))
            .collect();
        let column = |window: &Arc<dyn WindowExpr>| -> Result<ArrayRef> {
            let parts = partitions
                .iter()
                .map(|rows| window.evaluate(rows))
                .collect::<Result<Vec<_>>>()?;
            Ok(concat(
                &parts
                    .iter()
                    .map(|part| part as &dyn Array)
                    .collect::<Vec<_>>(),
            )?)
        };
        let columns = batch
            .columns()
            .iter()
            .cloned()
            .map(Ok)
            .chain(self.functions.iter().map(column));
        Ok(RecordBatch::try_new(
            Arc::clone(&self.schema),
            columns.collect::<Result<_>>()?,
        )?)
    }
}

#[derive(Debug)]
struct Streamed(WindowAggExec);

impl DisplayAs for Streamed {
    fn fmt_as(&self, format: DisplayFormatType, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Streamed")
            .and_then(|()| self.0.fmt_as(format, out))
    }
}

impl ExecutionPlan for Streamed {
    fn name(&self) -> &str {
        "StreamedWindowAggExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.0.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.0.apply_expressions(visit)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Streamed(WindowAggExec::try_new(
            self.0.window_expr().to_vec(),
            children.swap_remove(0),
            true,
        )?)))
    }

    fn execute(
        &self,
        share: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let windows = Windows {
            functions: self.0.window_expr().to_vec(),
            schema: self.schema(),
        };
        let start = (windows, self.0.input().execute(share, context)?, Vec::new());
        let batches =
            futures::stream::try_unfold(start, |(windows, mut input, mut open)| async move {
                let Some(rows) = windows.whole_partitions(&mut input, &mut open).await? else {
                    return Ok(None);
                };
                Ok(Some((windows.evaluate(&rows)?, (windows, input, open))))
            });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
