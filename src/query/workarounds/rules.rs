//! What the workarounds share to amend DataFusion's optimizer rules.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

pub(crate) type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// Says whether a rule would change the meaning of a plan. It is offered what the rule is offered:
/// each node in turn, or the whole plan once.
type IsHarmed = fn(&LogicalPlan) -> Result<bool>;

/// Whether any node passes the test, in the plan or in its subqueries.
pub(super) fn has_node(plan: &LogicalPlan, test: fn(&LogicalPlan) -> bool) -> Result<bool> {
    let search = plan.apply_with_subqueries(|node| {
        if test(node) {
            return Ok(TreeNodeRecursion::Stop);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(search == TreeNodeRecursion::Stop)
}

/// Makes `new_rule` run just before the rule called `name`.
pub(super) fn insert_before(rules: &mut Vec<Rule>, name: &str, new_rule: Rule) {
    if let Some(position) = rules.iter().position(|rule| rule.name() == name) {
        rules.insert(position, new_rule);
    }
}

/// Makes the rule called `name` leave alone the plans that it would harm.
pub(super) fn guard(rules: &mut [Rule], name: &str, is_harmed: IsHarmed) {
    for rule in rules.iter_mut().filter(|rule| rule.name() == name) {
        let inner = Arc::clone(rule);
        *rule = Arc::new(GuardedRule { inner, is_harmed });
    }
}

#[derive(Debug)]
struct GuardedRule {
    inner: Rule,
    is_harmed: IsHarmed,
}

impl OptimizerRule for GuardedRule {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.inner.apply_order()
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if (self.is_harmed)(&plan)? {
            return Ok(Transformed::no(plan));
        }
        self.inner.rewrite(plan, config)
    }
}
