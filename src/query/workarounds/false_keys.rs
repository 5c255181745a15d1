//! Keeps DataFusion from acting on keys that are not keys.
//!
//! **The problem.** A grouped subquery's key determines that subquery's columns. When it is joined
//! or unnested and the result is grouped, DataFusion takes the same key to determine every column of
//! that result (datafusion-common, `aggregate_functional_dependencies` in
//! src/functional_dependencies.rs). Whatever trusts the key is then silently wrong:
//!
//! | Stage | What it does with a key |
//! |---|---|
//! | Planner | Adds to `GROUP BY` the columns that the key determines (datafusion-expr, `add_group_by_exprs_from_dependencies` in src/logical_plan/builder.rs) |
//! | Planner | Gives a window ordered by a unique key a frame without peers (datafusion-sql, `is_ordering_strict` in src/expr/function.rs) |
//! | Analyzer | Lets a scalar subquery that compares the key go unaggregated (datafusion-expr, `Filter::is_scalar` in src/logical_plan/plan.rs) |
//! | Optimizer | Drops columns from `ORDER BY` and `GROUP BY`, and drops `DISTINCT` and joins |
//!
//! **The workaround.** Each stage works the keys out again, so each has its own guard. The first two
//! keep true keys, as some statements are only accepted because of one. The optimizer gets none: no
//! table here declares a key, so little is lost.
//!
//! **It can go** when the tests in `keys` pass without it.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{
    DFSchema, Dependency, FunctionalDependencies, Result, get_target_functional_dependencies,
};
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::logical_expr::utils::passthrough_field_index;
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};
use datafusion::sql::sqlparser::ast::TableFactor;

use super::rules::{Rule, has_node, insert_before};

const RULES_THAT_TRUST_KEYS: [&str; 4] = [
    "replace_distinct_aggregate",
    "eliminate_join",
    "eliminate_duplicated_expr",
    "optimize_projections",
];

thread_local! {
    /// DataFusion has no hook for a relation that it has planned. So the guard asks it to plan the
    /// relation, and is at once offered the same one again. This tells it to decline that time.
    static IS_HANDED_BACK: Cell<bool> = const { Cell::new(false) };
}

/// The guard of the planner, where it sees each table, view and subquery of a `FROM`, and the guard
/// of the analyzer, where it must be the last rule.
#[derive(Debug)]
pub(crate) struct CheckKeys;

impl RelationPlanner for CheckKeys {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if IS_HANDED_BACK.replace(false) {
            return Ok(RelationPlanning::Original(Box::new(relation)));
        }
        IS_HANDED_BACK.set(true);
        let plan = without_false_keys(context.plan(relation)?)?;

        // A window's frame is chosen from these keys, though `ROLLUP` and `CUBE` come in between
        // and repeat even a true key. So none is passed on as unique.
        let repeatable = |keys: FunctionalDependencies| keys.with_dependency(Dependency::Multi);
        let plan = plan.transform_down(|node| {
            if node.schema().functional_dependencies().is_empty() {
                return Ok(Transformed::new(node, false, TreeNodeRecursion::Jump));
            }
            replace_keys(node, repeatable)
        });

        // The plan already has its alias.
        let planned = PlannedRelation::new(plan.data()?, None);
        Ok(RelationPlanning::Planned(Box::new(planned)))
    }
}

impl AnalyzerRule for CheckKeys {
    fn name(&self) -> &str {
        "check_keys"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        without_false_keys(plan)
    }
}

/// Any rule may work the keys out again, so they are forgotten before each rule that would use them.
pub(crate) fn guard_keys(rules: &mut Vec<Rule>) {
    for name in RULES_THAT_TRUST_KEYS {
        insert_before(rules, name, Arc::new(ForgetKeys));
    }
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
        forget_all_keys(plan)
    }
}

/// A false key spreads to the nodes above it, so a plan that has one loses all its keys.
fn without_false_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    if has_node(&plan, has_false_key)? {
        return forget_all_keys(plan).data();
    }
    Ok(plan)
}

/// A key of a grouping is true if, in the input, it determines everything else that is grouped by.
fn has_false_key(node: &LogicalPlan) -> bool {
    let LogicalPlan::Aggregate(aggregate) = node else {
        return false;
    };
    let input = aggregate.input.schema();
    // For each grouped expression, the column of the input that it is. `None` if it is computed.
    let grouped: Vec<Option<usize>> = (aggregate.group_expr.iter())
        .map(|expression| passthrough_field_index(expression, input))
        .collect();
    let keys = aggregate.schema.functional_dependencies();
    keys.iter().any(|key| {
        let mut key_columns = Vec::new();
        let mut other_columns = Vec::new();
        for (position, column) in grouped.iter().enumerate() {
            if key.source_indices.contains(&position) {
                key_columns.push(*column);
            } else {
                other_columns.push(*column);
            }
        }
        let determined =
            get_target_functional_dependencies(input, &key_columns).unwrap_or_default();
        other_columns
            .iter()
            .any(|column| column.is_none_or(|column| !determined.contains(&column)))
    })
}

fn forget_all_keys(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    plan.transform_up_with_subqueries(|node| {
        replace_keys(node, |_| FunctionalDependencies::empty())
    })
}

fn replace_keys(
    mut node: LogicalPlan,
    replace: impl Fn(FunctionalDependencies) -> FunctionalDependencies,
) -> Result<Transformed<LogicalPlan>> {
    let schema = match &mut node {
        LogicalPlan::Aggregate(node) => &mut node.schema,
        LogicalPlan::AsOfJoin(node) => &mut node.schema,
        LogicalPlan::Distinct(Distinct::On(node)) => &mut node.schema,
        LogicalPlan::Join(node) => &mut node.schema,
        LogicalPlan::Projection(node) => &mut node.schema,
        LogicalPlan::SubqueryAlias(node) => &mut node.schema,
        LogicalPlan::Union(node) => &mut node.schema,
        LogicalPlan::Unnest(node) => &mut node.schema,
        LogicalPlan::Window(node) => &mut node.schema,
        // The other nodes have their input's schema, or no input.
        _ => return Ok(Transformed::no(node)),
    };
    if schema.functional_dependencies().is_empty() {
        return Ok(Transformed::no(node));
    }
    let keys = replace(schema.functional_dependencies().clone());
    *schema = Arc::new(DFSchema::clone(schema).with_functional_dependencies(keys)?);
    Ok(Transformed::yes(node))
}
