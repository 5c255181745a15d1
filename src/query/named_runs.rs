//! The runs that a statement confines itself to, so that no other run of a dataset need be opened.

use std::ops::ControlFlow;

use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, Expr, ObjectName, SetExpr, TableFactor, Visit, Visitor,
};

use super::limits;
use crate::tables::{TABLES, views};

/// The only runs whose rows can affect the result of `sql`, for [`ReadOptions::needed_runs`].
///
/// It is `None` unless `sql` is one query, and each table in it is read by a `SELECT` of that table
/// alone with `WHERE run = '…'` or `run IN (…)`.
///
/// [`ReadOptions::needed_runs`]: crate::ReadOptions::needed_runs
pub fn runs_named_in(sql: &str) -> Option<Vec<String>> {
    let statements = Vec::from(limits::parse(sql).ok()?);
    let [Statement::Statement(statement)] = &statements[..] else {
        return None;
    };
    let ast::Statement::Query(query) = &**statement else {
        return None;
    };
    let mut tally = Tally::default();
    let _ = query.visit(&mut tally);
    (tally.table_count > 0 && tally.confined_count == tally.table_count).then_some(tally.runs)
}

#[derive(Default)]
struct Tally {
    table_count: usize,
    confined_count: usize,
    runs: Vec<String>,
}

fn is_built_in(name: &ObjectName) -> bool {
    let last = name.0.last().and_then(|part| part.as_ident());
    let mut tables = TABLES.iter().chain(views());
    last.is_some_and(|last| tables.any(|table| last.value.eq_ignore_ascii_case(table.name)))
}

impl Tally {
    fn add_selects(&mut self, body: &SetExpr) {
        match body {
            SetExpr::SetOperation { left, right, .. } => [left, right]
                .into_iter()
                .for_each(|side| self.add_selects(side)),
            SetExpr::Select(select) => {
                if let [from] = &select.from[..]
                    && let TableFactor::Table { name, alias, .. } = &from.relation
                    && from.joins.is_empty()
                    && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
                    && is_built_in(name)
                {
                    let own_name = alias
                        .as_ref()
                        .map_or(name.to_string(), |alias| alias.name.value.clone());
                    let runs = select
                        .selection
                        .as_ref()
                        .and_then(|it| runs_of(it, &own_name));
                    self.confined_count += usize::from(runs.is_some());
                    self.runs.extend(runs.into_iter().flatten());
                }
            }
            _ => {}
        }
    }
}

impl Visitor for Tally {
    type Break = ();

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        // A `WITH` table that takes a table's name can give `run` any meaning.
        let own_tables = query.with.iter().flat_map(|with| &with.cte_tables);
        self.table_count += own_tables
            .filter(|it| is_built_in(&vec![it.alias.name.clone()].into()))
            .count();
        self.add_selects(&query.body);
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        self.table_count += usize::from(is_built_in(name));
        ControlFlow::Continue(())
    }
}

/// The runs that a condition leaves of the table that the query calls `table`.
fn runs_of(condition: &Expr, table: &str) -> Option<Vec<String>> {
    let is_run = |column: &Expr| match column {
        Expr::Identifier(name) => name.value.eq_ignore_ascii_case("run"),
        Expr::CompoundIdentifier(parts) => {
            matches!(&parts[..], [of, name] if of.value == table && name.value.eq_ignore_ascii_case("run"))
        }
        _ => false,
    };
    let text = |literal: &Expr| match literal {
        Expr::Value(it) if let ast::Value::SingleQuotedString(text) = &it.value => {
            Some(text.clone())
        }
        _ => None,
    };
    match condition {
        Expr::Nested(inside) => runs_of(inside, table),
        Expr::InList {
            expr,
            list,
            negated: false,
        } if is_run(expr) => list.iter().map(text).collect(),
        Expr::BinaryOp { left, op, right } => match op {
            BinaryOperator::Eq if is_run(left) => Some(vec![text(right)?]),
            BinaryOperator::Eq if is_run(right) => Some(vec![text(left)?]),
            BinaryOperator::And => runs_of(left, table).or_else(|| runs_of(right, table)),
            BinaryOperator::Or => Some([runs_of(left, table)?, runs_of(right, table)?].concat()),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_named_only_if_every_table_is_confined_to_them() {
        for (sql, runs) in [
            ("SELECT * FROM ops WHERE step > 1 AND run = 'a'", Some("a")),
            (
                "SELECT * FROM ops o WHERE (o.run IN ('a', 'b') OR 'c' = run)",
                Some("a b c"),
            ),
            (
                "WITH s AS (SELECT * FROM steps WHERE run = 'a') SELECT * FROM s, s AS t",
                Some("a"),
            ),
            (
                "SELECT run FROM ops WHERE run = 'a' UNION SELECT run FROM steps WHERE run = 'b'",
                Some("a b"),
            ),
            ("SELECT * FROM ops WHERE run = 'a' OR step = 1", None),
            ("SELECT * FROM ops WHERE NOT run = 'a'", None),
            ("SELECT * FROM ops WHERE run NOT IN ('a')", None),
            (
                "SELECT * FROM ops WHERE run = 'a' AND step = (SELECT max(step) FROM steps)",
                None,
            ),
            (
                "SELECT * FROM ops JOIN steps s USING (step) WHERE s.run = 'a'",
                None,
            ),
            (
                "SELECT * FROM (SELECT run, count(*) OVER () FROM ops) WHERE run = 'a'",
                None,
            ),
            (
                "SELECT * FROM ops o WHERE run = 'a' AND EXISTS (SELECT 1 FROM steps WHERE o.run = 'a')",
                None,
            ),
        ] {
            assert_eq!(
                runs_named_in(sql).map(|it| it.join(" ")).as_deref(),
                runs,
                "{sql}"
            );
        }
    }
}
