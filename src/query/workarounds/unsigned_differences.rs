//! The difference of two ranks, which may be negative.
//!
//! **The problem.** `rank`, `row_number` and their like are unsigned, and DataFusion subtracts with
//! `sub_wrapping` (datafusion-physical-expr, `evaluate` in src/expressions/binary.rs). So an op that
//! goes from rank 2 to rank 1 has moved by 18,446,744,073,709,551,615.
//!
//! **The workaround.** Unsigned integers are cast to `BIGINT` before one is taken from another. One
//! that is too large for that is an error.
//!
//! **It can go** when `a_difference_of_ranks_can_be_negative` passes without it.

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use datafusion::sql::sqlparser::ast::BinaryOperator;

#[derive(Debug)]
pub(crate) struct SignDifferences;

impl ExprPlanner for SignDifferences {
    fn plan_binary_op(
        &self,
        operation: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let is_unsigned = |side: &Expr| {
            side.get_type(schema)
                .is_ok_and(|data_type| data_type.is_unsigned_integer())
        };
        if operation.op == BinaryOperator::Minus
            && is_unsigned(&operation.right)
            && is_unsigned(&operation.left)
        {
            let left = cast(operation.left, DataType::Int64);
            let right = cast(operation.right, DataType::Int64);
            return Ok(PlannerResult::Planned(left - right));
        }
        Ok(PlannerResult::Original(operation))
    }
}
