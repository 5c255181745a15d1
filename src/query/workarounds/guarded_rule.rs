//! Keeps one of DataFusion's optimizer rules away from the plans that it gets wrong.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

pub(crate) type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// Says whether a rule would change the meaning of a plan. It is offered what the rule is offered:
/// each node in turn, or the whole plan once.
type IsHarmed = fn(&LogicalPlan) -> Result<bool>;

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
