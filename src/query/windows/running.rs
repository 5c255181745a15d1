//! Running sums, minima and maxima of integers, a partition at a time.
//!
//! DataFusion builds a scalar and searches for the frame's end at every row. The analyses that sweep over time spent
//! most of theirs on that.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::partition;
use arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, PartitionEvaluator, Signature, Volatility, WindowFrameBound,
    WindowFrameUnits, WindowFunctionDefinition, WindowUDF, WindowUDFImpl,
};

use crate::query::checked_sum::narrow;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Fold {
    Sum,
    Min,
    Max,
}

/// The last row of a frame that starts with its partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum FrameEnd {
    PreviousRow,
    CurrentRow,
    /// The last row with the same sort keys, which follow the value as arguments.
    LastPeer,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Running {
    fold: Fold,
    end: FrameEnd,
    signature: Signature,
}

/// Replaces the window aggregates that [`Running`] can stand for. The plan must already be optimised.
pub(crate) fn speed_up(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewrite = |mut node| {
        let LogicalPlan::Window(window) = &mut node else {
            return Ok(Transformed::no(node));
        };
        for expression in &mut window.window_expr {
            if let Expr::WindowFunction(function) = expression.clone().unalias()
                && let Some(running) = replacement(*function, window.input.schema())
            {
                let name = expression.schema_name().to_string();
                *expression = Expr::from(running).alias(name);
            }
        }
        Ok(Transformed::yes(node))
    };
    plan.transform_up_with_subqueries(rewrite).data()
}

fn replacement(function: WindowFunction, schema: &DFSchema) -> Option<WindowFunction> {
    let WindowFunction {
        fun: WindowFunctionDefinition::AggregateUDF(aggregate),
        mut params,
    } = function
    else {
        return None;
    };
    let fold = match aggregate.name() {
        "sum" => Fold::Sum,
        "min" => Fold::Min,
        "max" => Fold::Max,
        _ => return None,
    };
    let frame = &params.window_frame;
    let end = match (frame.units, &frame.end_bound) {
        (WindowFrameUnits::Rows, WindowFrameBound::Preceding(ScalarValue::UInt64(Some(1)))) => {
            FrameEnd::PreviousRow
        }
        (WindowFrameUnits::Rows, WindowFrameBound::CurrentRow) => FrameEnd::CurrentRow,
        (WindowFrameUnits::Range, WindowFrameBound::CurrentRow) if !params.order_by.is_empty() => {
            FrameEnd::LastPeer
        }
        _ => return None,
    };
    if end == FrameEnd::LastPeer {
        params
            .args
            .extend(params.order_by.iter().map(|key| key.expr.clone()));
    }
    let is_plain = frame.start_bound.is_unbounded() && params.filter.is_none() && !params.distinct;
    let are_integers = params
        .args
        .iter()
        .all(|argument| matches!(argument.get_type(schema), Ok(DataType::Int64)));
    let running = Running {
        fold,
        end,
        signature: Signature::variadic(vec![DataType::Int64], Volatility::Immutable),
    };
    (is_plain && are_integers).then(|| WindowFunction {
        fun: Arc::new(WindowUDF::from(running)).into(),
        params,
    })
}

impl WindowUDFImpl for Running {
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
        Ok(Arc::new(Field::new(
            arguments.name(),
            DataType::Int64,
            true,
        )))
    }
}

impl PartitionEvaluator for Running {
    fn evaluate_all(&mut self, arguments: &[ArrayRef], row_count: usize) -> Result<ArrayRef> {
        let (values, mut so_far) = (arguments[0].as_primitive::<Int64Type>(), None::<i128>);
        let mut add = |row: usize| {
            if values.is_valid(row) {
                let value = i128::from(values.value(row));
                so_far = Some(so_far.map_or(value, |so_far| match self.fold {
                    Fold::Sum => so_far + value,
                    Fold::Min => so_far.min(value),
                    Fold::Max => so_far.max(value),
                }));
            }
            so_far
        };
        let mut results = Int64Array::builder(row_count);
        if self.end == FrameEnd::LastPeer {
            for peers in partition(&arguments[1..])?.ranges() {
                let result = peers
                    .clone()
                    .fold(None, |_, row| add(row))
                    .map(narrow)
                    .transpose()?;
                peers.for_each(|_| results.append_option(result));
            }
        } else {
            for row in 0..row_count {
                let last = row.checked_sub(usize::from(self.end == FrameEnd::PreviousRow));
                results.append_option(last.and_then(&mut add).map(narrow).transpose()?);
            }
        }
        Ok(Arc::new(results.finish()))
    }
}
