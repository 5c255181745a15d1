//! Running sums, minima and maxima of integers, computed for a whole partition at a time.
//!
//! **The problem.** For every row of a window aggregate, DataFusion searches for the frame's end and
//! builds a `ScalarValue` (datafusion-physical-expr, `get_result_column` in
//! src/window/window_expr.rs). That would be most of the time of the analyses that sweep over time.
//!
//! **The workaround.** Where a frame starts with its partition, the aggregate is replaced by a
//! window function that makes one pass over the array. The results are the same, which
//! `running_aggregates_equal_those_of_datafusion` checks.
//!
//! **It can go** when the benchmarks of the analyses are as fast without it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::partition;
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, PartitionEvaluator, Signature, Volatility, WindowFrameBound,
    WindowFrameUnits, WindowFunctionDefinition, WindowUDF, WindowUDFImpl,
};

use super::checked_sum::does_not_fit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Aggregate {
    Sum,
    Min,
    Max,
}

/// The last row of a frame that starts with its partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum FrameEnd {
    PreviousRow,
    CurrentRow,
    /// The last row with the same sort keys as the current one.
    LastPeer,
}

/// The window function. Its first argument is the value. For [`FrameEnd::LastPeer`], the sort keys
/// follow.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct RunningAggregate {
    aggregate: Aggregate,
    frame_end: FrameEnd,
    signature: Signature,
}

/// Replaces the window aggregates that [`RunningAggregate`] can stand for. The plan must already be
/// optimised, so that its types and frames are settled.
pub(crate) fn speed_up(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(replace_in_node).data()
}

fn replace_in_node(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Window(window) = &mut node else {
        return Ok(Transformed::no(node));
    };
    for expression in &mut window.window_expr {
        if let Expr::WindowFunction(function) = expression.clone().unalias()
            && let Some(running) = replacement(*function, window.input.schema())
        {
            // The nodes above refer to the column by this name.
            let name = expression.schema_name().to_string();
            *expression = Expr::from(running).alias(name);
        }
    }
    Ok(Transformed::yes(node))
}

fn replacement(function: WindowFunction, schema: &DFSchema) -> Option<WindowFunction> {
    let WindowFunctionDefinition::AggregateUDF(definition) = &function.fun else {
        return None;
    };
    let aggregate = match definition.name() {
        "sum" => Aggregate::Sum,
        "min" => Aggregate::Min,
        "max" => Aggregate::Max,
        _ => return None,
    };
    let mut params = function.params;
    if params.filter.is_some() || params.distinct {
        return None;
    }
    let frame_end = frame_end(&params)?;
    if frame_end == FrameEnd::LastPeer {
        for key in &params.order_by {
            params.args.push(key.expr.clone());
        }
    }
    for argument in &params.args {
        if !matches!(argument.get_type(schema), Ok(DataType::Int64)) {
            return None;
        }
    }
    let running = RunningAggregate {
        aggregate,
        frame_end,
        signature: Signature::variadic(vec![DataType::Int64], Volatility::Immutable),
    };
    Some(WindowFunction {
        fun: Arc::new(WindowUDF::from(running)).into(),
        params,
    })
}

/// `None` for a frame that is not a running one.
fn frame_end(params: &WindowFunctionParams) -> Option<FrameEnd> {
    let frame = &params.window_frame;
    if !frame.start_bound.is_unbounded() {
        return None;
    }
    match (frame.units, &frame.end_bound) {
        (WindowFrameUnits::Rows, WindowFrameBound::Preceding(ScalarValue::UInt64(Some(1)))) => {
            Some(FrameEnd::PreviousRow)
        }
        (WindowFrameUnits::Rows, WindowFrameBound::CurrentRow) => Some(FrameEnd::CurrentRow),
        (WindowFrameUnits::Range, WindowFrameBound::CurrentRow) if !params.order_by.is_empty() => {
            Some(FrameEnd::LastPeer)
        }
        _ => None,
    }
}

impl WindowUDFImpl for RunningAggregate {
    fn name(&self) -> &str {
        "running"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn partition_evaluator(
        &self,
        _: PartitionEvaluatorArgs<'_>,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(self.clone()))
    }

    fn field(&self, arguments: WindowUDFFieldArgs<'_>) -> Result<FieldRef> {
        let field = Field::new(arguments.name(), DataType::Int64, true);
        Ok(Arc::new(field))
    }
}

impl PartitionEvaluator for RunningAggregate {
    fn evaluate_all(&mut self, arguments: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        let mut frame = GrowingFrame {
            aggregate: self.aggregate,
            values: arguments[0].as_primitive::<Int64Type>(),
            so_far: None,
        };
        let mut results = Int64Array::builder(row_count);
        match self.frame_end {
            FrameEnd::PreviousRow => {
                for row in 0..row_count {
                    results.append_option(frame.result()?);
                    frame.add_row(row);
                }
            }
            FrameEnd::CurrentRow => {
                for row in 0..row_count {
                    frame.add_row(row);
                    results.append_option(frame.result()?);
                }
            }
            FrameEnd::LastPeer => {
                for peers in partition(&arguments[1..])?.ranges() {
                    for row in peers.clone() {
                        frame.add_row(row);
                    }
                    let result = frame.result()?;
                    for _ in peers {
                        results.append_option(result);
                    }
                }
            }
        }
        Ok(Arc::new(results.finish()))
    }
}

/// The aggregate of the rows of a partition that have been added.
struct GrowingFrame<'a> {
    aggregate: Aggregate,
    values: &'a Int64Array,
    /// `None` until there is a value that is not NULL.
    so_far: Option<i128>,
}

impl GrowingFrame<'_> {
    #[inline]
    fn add_row(&mut self, row: usize) {
        if self.values.is_null(row) {
            return;
        }
        let value = i128::from(self.values.value(row));
        self.so_far = Some(match (self.so_far, self.aggregate) {
            (None, _) => value,
            (Some(so_far), Aggregate::Sum) => so_far + value,
            (Some(so_far), Aggregate::Min) => so_far.min(value),
            (Some(so_far), Aggregate::Max) => so_far.max(value),
        });
    }

    #[inline]
    fn result(&self) -> Result<Option<i64>> {
        let narrowed = self.so_far.map(i64::try_from).transpose();
        narrowed.map_err(|_| does_not_fit(&DataType::Int64))
    }
}
