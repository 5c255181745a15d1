//! Keeps DataFusion from taking the results of a window aggregate to be sorted.
//!
//! **The problem.** `min`, `max` and `count` declare that they move one way as a set grows.
//! DataFusion concludes that their window columns are sorted, and drops any sort by them. But a
//! running `min` or `max` starts with NULLs where it expects them last (datafusion-physical-expr,
//! `get_result_ordering` in src/aggregate.rs), and a count over a sliding frame also falls
//! (datafusion-physical-plan, `window_equivalence_properties` in src/windows/mod.rs).
//!
//! **The workaround.** In a window, each is replaced by the same function without that declaration.
//!
//! **It can go** when `a_running_aggregate_is_not_taken_to_be_sorted` passes without it.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, LogicalPlan, ReversedUDAF, SetMonotonicity,
    Signature, WindowFunctionDefinition,
};
use datafusion::optimizer::AnalyzerRule;

#[derive(Debug)]
pub(crate) struct ForgetOrders;

impl AnalyzerRule for ForgetOrders {
    fn name(&self) -> &str {
        "forget_orders"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|node| match node {
            LogicalPlan::Window(_) => node.map_expressions(|it| it.transform_up(forget_order)),
            _ => Ok(Transformed::no(node)),
        })
        .data()
    }
}

fn forget_order(mut expression: Expr) -> Result<Transformed<Expr>> {
    // The three functions declare the same for every type.
    if let Expr::WindowFunction(window) = &mut expression
        && let WindowFunctionDefinition::AggregateUDF(function) = &mut window.fun
        && function.inner().set_monotonicity(&DataType::Int64) != SetMonotonicity::NotMonotonic
    {
        *function = Arc::new(Unordered(Arc::clone(function)).into());
        return Ok(Transformed::yes(expression));
    }
    Ok(Transformed::no(expression))
}

/// Passes on all that a window asks of a function, except `set_monotonicity`.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Unordered(Arc<AggregateUDF>);

impl AggregateUDFImpl for Unordered {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(arg_types)
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        self.0.return_type(arg_types)
    }

    fn return_field(&self, arg_fields: &[FieldRef]) -> Result<FieldRef> {
        self.0.return_field(arg_fields)
    }

    fn default_value(&self, data_type: &DataType) -> Result<ScalarValue> {
        self.0.default_value(data_type)
    }

    fn accumulator(&self, args: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        self.0.accumulator(args)
    }

    fn create_sliding_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn Accumulator>> {
        self.0.create_sliding_accumulator(args)
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        self.0.reverse_udf()
    }
}
