//! Keeps DataFusion from acting on keys that are not keys.
//!
//! **The problem.** A grouped subquery's key determines that subquery's columns. When it is joined
//! and the join is grouped, DataFusion takes the same key to determine every column of the result
//! (datafusion-common, `aggregate_functional_dependencies` in src/functional_dependencies.rs). It
//! then drops columns from `ORDER BY` and `GROUP BY`, and the result is silently wrong.
//!
//! **The workaround.** A rule forgets all keys. No table here declares one, so little is lost.
//!
//! **It can go** when `a_grouped_subquerys_key_is_not_taken_for_the_key_of_its_join` passes without
//! it.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, FunctionalDependencies, Result};
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

const RULES_THAT_TRUST_KEYS: [&str; 4] = [
    "replace_distinct_aggregate",
    "eliminate_join",
    "eliminate_duplicated_expr",
    "optimize_projections",
];

/// DataFusion's rules. Any of them may work the keys out again, so the keys are forgotten before
/// each rule that would use them.
pub(crate) fn optimizer_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Vec::<Arc<dyn OptimizerRule + Send + Sync>>::new();
    for rule in Optimizer::new().rules {
        if RULES_THAT_TRUST_KEYS.contains(&rule.name()) {
            rules.push(Arc::new(ForgetKeys));
        }
        rules.push(rule);
    }
    rules
}

#[derive(Debug)]
struct ForgetKeys;

impl OptimizerRule for ForgetKeys {
    fn name(&self) -> &str {
        "forget_keys"
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        _: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        plan.transform_up_with_subqueries(forget_keys)
    }
}

fn forget_keys(mut node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let schema = match &mut node {
        LogicalPlan::Aggregate(node) => &mut node.schema,
        LogicalPlan::Distinct(Distinct::On(node)) => &mut node.schema,
        LogicalPlan::Join(node) => &mut node.schema,
        LogicalPlan::Projection(node) => &mut node.schema,
        LogicalPlan::SubqueryAlias(node) => &mut node.schema,
        LogicalPlan::Union(node) => &mut node.schema,
        LogicalPlan::Unnest(node) => &mut node.schema,
        LogicalPlan::Window(node) => &mut node.schema,
        // The other nodes have their input's schema.
        _ => return Ok(Transformed::no(node)),
    };
    if schema.functional_dependencies().is_empty() {
        return Ok(Transformed::no(node));
    }
    let no_keys = FunctionalDependencies::empty();
    *schema = Arc::new(DFSchema::clone(schema).with_functional_dependencies(no_keys)?);
    Ok(Transformed::yes(node))
}
