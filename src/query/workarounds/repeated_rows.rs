//! `INTERSECT ALL` and `EXCEPT ALL`, which must count how often each side has a row.
//!
//! **The problem.** DataFusion plans them as semi and anti joins, which only ask whether the right
//! side has a row at all (datafusion-expr, `intersect_or_except` in src/logical_plan/builder.rs).
//! So three copies of a row `EXCEPT ALL` one copy give none, where they should give two.
//!
//! **The workaround.** Each side numbers the copies of each row, and the join matches the numbers
//! too.
//!
//! **It can go** when `intersect_all_and_except_all_count_copies` passes without it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{NullEquality, Result};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, Join, JoinType, LogicalPlan, LogicalPlanBuilder, ident,
};

const LEFT_COPY: &str = "__left_copy";
const RIGHT_COPY: &str = "__right_copy";

/// The plan must come straight from the planner, since the optimizer makes joins of the same shape
/// for other purposes. That rules out an analyzer rule: `CREATE TABLE` and `EXECUTE` analyze plans
/// that are already optimised.
pub(crate) fn count_copies(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Join(join) if is_set_operation_with_all(&join) && !counts_copies(&join) => {
            match_copies(join).map(Transformed::yes)
        }
        other => Ok(Transformed::no(other)),
    })
    .data()
}

/// A view's plan was rewritten when the view was made.
fn counts_copies(join: &Join) -> bool {
    let left = join.left.schema();
    left.has_column_with_unqualified_name(LEFT_COPY)
}

/// Only a set operation makes a join in which NULLs are equal. Without `ALL`, its left side is
/// distinct.
fn is_set_operation_with_all(join: &Join) -> bool {
    matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull
        && !matches!(*join.left, LogicalPlan::Distinct(Distinct::All(_)))
}

fn match_copies(join: Join) -> Result<LogicalPlan> {
    let columns = join.schema.columns().into_iter().map(Expr::Column);
    let (left_keys, right_keys) = join.on.iter().cloned().unzip();
    let left = number_copies(join.left, left_keys, LEFT_COPY)?;
    let right = number_copies(join.right, right_keys, RIGHT_COPY)?;
    let mut on = join.on;
    on.push((ident(LEFT_COPY), ident(RIGHT_COPY)));
    let is_null_aware = false;
    let join = Join::try_new(
        Arc::new(left),
        Arc::new(right),
        on,
        join.filter,
        join.join_type,
        join.join_constraint,
        join.null_equality,
        is_null_aware,
    )?;
    LogicalPlanBuilder::from(LogicalPlan::Join(join))
        .project(columns)?
        .build()
}

fn number_copies(side: Arc<LogicalPlan>, keys: Vec<Expr>, name: &str) -> Result<LogicalPlan> {
    let number = row_number().partition_by(keys).build()?.alias(name);
    LogicalPlanBuilder::from(side).window([number])?.build()
}
