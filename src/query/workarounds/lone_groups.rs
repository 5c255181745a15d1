//! Keeps a condition above an aggregate that it must not pass.
//!
//! **The problem.** DataFusion moves a condition below an aggregate if each column that it names is
//! grouped by (datafusion-optimizer, the arm for `Aggregate` in src/push_down_filter.rs). That
//! holds of any condition that names no column, and such a one is easily written:
//!
//! ```sql
//! SELECT * FROM (SELECT 'steps' AS what, count(*) FROM steps) WHERE what = 'ops'
//! ```
//!
//! An aggregate without `GROUP BY` gives its lone group even from no rows, and so does the grand
//! total of a `ROLLUP`. So this gives a count of 0, where it should give no row. A condition on
//! `random()` goes wrong above any aggregate: it drops rows from the groups instead of whole groups.
//!
//! **The workaround.** The rule is not applied to such a filter.
//!
//! **It can go** when the tests in `conditions` pass without it.

use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::rules::{Rule, guard};

pub(crate) fn guard_filters(rules: &mut [Rule]) {
    guard(rules, "push_down_filter", |plan| Ok(must_stay(plan)));
}

fn must_stay(mut plan: &LogicalPlan) -> bool {
    // The rule merges filters that follow each other, and moves them in the same step.
    let mut conditions = Vec::new();
    while let LogicalPlan::Filter(filter) = plan {
        conditions.extend(split_conjunction(&filter.predicate));
        plan = &filter.input;
    }
    let LogicalPlan::Aggregate(aggregate) = plan else {
        return false;
    };
    let may_have_lone_group = matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]);
    conditions.iter().any(|condition| {
        condition.is_volatile() || (may_have_lone_group && !condition.any_column_refs())
    })
}
