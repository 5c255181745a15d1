//! Keeps the keys of joins as they were written.
//!
//! **The problem.** A join of DataFusion has one setting for whether NULL matches NULL in its keys.
//! Two rules move keys without regard to it, so `=` and `IS NOT DISTINCT FROM` turn into each other:
//!
//! - One pools the keys of neighbouring inner joins and deals them out again, all with the topmost
//!   join's setting (datafusion-optimizer, `flatten_join_inputs` in src/eliminate_cross_join.rs). It
//!   also loses a key of which one side has been simplified to a constant.
//! - One makes a key of each `=` that has come down from a `WHERE`, even in a join that already
//!   matches NULLs (datafusion-optimizer, src/extract_equijoin_predicate.rs).
//!
//! **The workaround.** A plan with a join that the first rule would harm keeps its joins in the
//! written order. Before the second rule, keys that match NULLs become conditions again, so that it
//! sees them all at once and chooses keys of one sort.
//!
//! **It can go** when the tests in `joins` pass without it.

use std::mem;
use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{JoinType, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::rules::{Rule, guard, has_node, insert_before};

pub(crate) fn guard_joins(rules: &mut Vec<Rule>) {
    guard(rules, "eliminate_cross_join", |plan| {
        has_node(plan, is_fragile_join)
    });
    insert_before(rules, "extract_equijoin_predicate", Arc::new(UndoNullKeys));
}

fn is_fragile_join(node: &LogicalPlan) -> bool {
    let LogicalPlan::Join(join) = node else {
        return false;
    };
    let matches_nulls = join.null_equality == NullEquality::NullEqualsNull;
    let has_constant_key = join
        .on
        .iter()
        .any(|(left, right)| !left.any_column_refs() || !right.any_column_refs());
    join.join_type == JoinType::Inner && (matches_nulls || has_constant_key)
}

#[derive(Debug)]
struct UndoNullKeys;

impl OptimizerRule for UndoNullKeys {
    fn name(&self) -> &str {
        "undo_null_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Join(join) = &mut plan
            && join.null_equality == NullEquality::NullEqualsNull
            && let Some(other_conditions) = join.filter.take()
        {
            let keys = mem::take(&mut join.on)
                .into_iter()
                .map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right));
            join.filter = conjunction(keys.chain([other_conditions]));
            join.null_equality = NullEquality::NullEqualsNothing;
            return Ok(Transformed::yes(plan));
        }
        Ok(Transformed::no(plan))
    }
}
