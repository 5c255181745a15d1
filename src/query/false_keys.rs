//! Keeps DataFusion from acting on keys that are not keys.
//!
//! After grouping a join with a grouped subquery, version 56 takes the subquery's key to determine
//! every column. It then drops columns from ORDER BY and GROUP BY, and the result is silently
//! wrong. No table here declares a key, so little is lost by forgetting them all.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{FunctionalDependencies, Result};
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

const RULES_THAT_TRUST_KEYS: [&str; 4] = [
    "replace_distinct_aggregate",
    "eliminate_join",
    "eliminate_duplicated_expr",
    "optimize_projections",
];

/// DataFusion's rules. Any of them may work the keys out again, so they are forgotten before each use.
pub(super) fn optimizer_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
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
        plan.transform_up_with_subqueries(|mut node| {
            // The other nodes have their input's schema.
            let schema = match &mut node {
                LogicalPlan::Aggregate(node) => &mut node.schema,
                LogicalPlan::Distinct(Distinct::On(node)) => &mut node.schema,
                LogicalPlan::Join(node) => &mut node.schema,
                LogicalPlan::Projection(node) => &mut node.schema,
                LogicalPlan::SubqueryAlias(node) => &mut node.schema,
                LogicalPlan::Union(node) => &mut node.schema,
                LogicalPlan::Unnest(node) => &mut node.schema,
                LogicalPlan::Window(node) => &mut node.schema,
                _ => return Ok(Transformed::no(node)),
            };
            if schema.functional_dependencies().is_empty() {
                return Ok(Transformed::no(node));
            }
            *schema = Arc::new(
                schema
                    .as_ref()
                    .clone()
                    .with_functional_dependencies(FunctionalDependencies::empty())?,
            );
            Ok(Transformed::yes(node))
        })
    }
}
