//! Window functions that need a whole partition get each partition as soon as it ends.
//!
//! **The problem.** DataFusion's `WindowAggExec` collects all its input and joins it into one batch
//! before it evaluates any partition (datafusion-physical-plan, `compute_aggregates` in
//! src/windows/window_agg_exec.rs).
//!
//! **The workaround.** The input is already sorted by partition, so an operator takes its place that
//! only holds the rows of partitions that have not ended. The results are the same, which
//! `a_window_gets_whole_partitions_however_they_lie_across_batches` checks.
//!
//! **It can go** when `WindowAggExec` gives out each partition as it ends.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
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

/// The rule that makes the replacement. It must come after DataFusion's own rules, which sort each
/// window's input by partition.
#[derive(Debug)]
pub(crate) struct StreamWindows;

impl PhysicalOptimizerRule for StreamWindows {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(replace_window).data()
    }

    fn name(&self) -> &str {
        "stream_windows"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn replace_window(node: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    let Some(window) = node.downcast_ref::<WindowAggExec>() else {
        return Ok(Transformed::no(node));
    };
    let is_partitioned = window
        .partition_by_sort_keys()
        .is_ok_and(|keys| !keys.is_empty());
    if !is_partitioned {
        return Ok(Transformed::no(node));
    }
    Ok(Transformed::yes(Arc::new(StreamedWindowExec {
        window: window.clone(),
    })))
}

/// One thread's run of the operator. It must not own the plan, whose nodes hold their buffers until
/// they are dropped.
struct WindowEvaluator {
    /// They all have the same `PARTITION BY`.
    functions: Vec<Arc<dyn WindowExpr>>,
    output_schema: SchemaRef,
    input: SendableRecordBatchStream,
    /// The first rows of the partition that may go on in the next batch of input.
    unfinished: Option<RecordBatch>,
}

impl WindowEvaluator {
    /// The next rows of input, with a column added for each function.
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let Some(rows) = self.read_whole_partitions().await? else {
            return Ok(None);
        };
        self.evaluate(&rows).map(Some)
    }

    /// Reads on until a partition ends inside a batch, and gives all the rows up to that point.
    async fn read_whole_partitions(&mut self) -> Result<Option<RecordBatch>> {
        let mut pieces = Vec::from_iter(self.unfinished.take());
        while let Some(batch) = self.input.try_next().await? {
            match &self.partition_ranges(&batch)?[..] {
                [] => {}
                [_] => pieces.push(batch),
                [.., last] => {
                    pieces.push(batch.slice(0, last.start));
                    self.unfinished = Some(batch.slice(last.start, last.len()));
                    break;
                }
            }
        }
        if pieces.is_empty() {
            return Ok(None);
        }
        Ok(Some(concat_batches(&self.input.schema(), &pieces)?))
    }

    fn partition_ranges(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        let mut keys = Vec::new();
        if let Some(function) = self.functions.first() {
            for key in function.partition_by() {
                keys.push(key.evaluate(batch)?.into_array(batch.num_rows())?);
            }
        }
        Ok(partition(&keys)?.ranges())
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut partitions = Vec::new();
        for rows in self.partition_ranges(batch)? {
            partitions.push(batch.slice(rows.start, rows.len()));
        }
        let mut columns = batch.columns().to_vec();
        for function in &self.functions {
            let mut results = Vec::with_capacity(partitions.len());
            for rows in &partitions {
                results.push(function.evaluate(rows)?);
            }
            let results: Vec<&dyn Array> = results.iter().map(AsRef::as_ref).collect();
            columns.push(concat(&results)?);
        }
        let schema = Arc::clone(&self.output_schema);
        Ok(RecordBatch::try_new(schema, columns)?)
    }
}

/// The operator. In a plan it looks like the one that it wraps, and it only runs differently.
#[derive(Debug)]
struct StreamedWindowExec {
    window: WindowAggExec,
}

impl DisplayAs for StreamedWindowExec {
    fn fmt_as(&self, format: DisplayFormatType, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Streamed")?;
        self.window.fmt_as(format, out)
    }
}

impl ExecutionPlan for StreamedWindowExec {
    fn name(&self) -> &str {
        "StreamedWindowAggExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.window.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.window.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.window.apply_expressions(visit)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let functions = self.window.window_expr().to_vec();
        let can_repartition = true;
        let window = WindowAggExec::try_new(functions, children.swap_remove(0), can_repartition)?;
        Ok(Arc::new(StreamedWindowExec { window }))
    }

    /// DataFusion calls one thread's share of the rows a partition too. That is what `share` is.
    fn execute(
        &self,
        share: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let evaluator = WindowEvaluator {
            functions: self.window.window_expr().to_vec(),
            output_schema: self.schema(),
            input: self.window.input().execute(share, context)?,
            unfinished: None,
        };
        let batches = futures::stream::try_unfold(evaluator, |mut evaluator| async move {
            let batch = evaluator.next_batch().await?;
            Ok(batch.map(|batch| (batch, evaluator)))
        });
        let stream = RecordBatchStreamAdapter::new(self.schema(), batches);
        Ok(Box::pin(stream))
    }
}
