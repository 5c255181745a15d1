//! The built-in tables and views in a session's catalog, where users can add and replace their own.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use datafusion::catalog::TableProvider;
use datafusion::common::{Result, TableReference};
use datafusion::datasource::ViewTable;
use datafusion::logical_expr::{DdlStatement, LogicalPlan};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;

use super::errors::reading_part;
use super::provider::SnapshotTable;
use crate::parallel::lock;
use crate::tables::views::{RULE_VIEWS, RuleView};
use crate::tables::{TABLES, ops};

pub(super) struct Catalog {
    /// The stored tables and `ops`, as the session began with them.
    #[cfg_attr(
        not(feature = "analysis"),
        expect(dead_code, reason = "only analyses ask")
    )]
    originals: Vec<(&'static str, Arc<dyn TableProvider>)>,
    /// The views of rules that have been added. Planning one takes longer than a quick query, so
    /// each is added when it is first named.
    added_views: Mutex<HashSet<&'static str>>,
}

impl Catalog {
    /// Adds the stored tables and the view `ops`.
    pub(super) async fn set_up(
        context: &SessionContext,
        text_type: &arrow::datatypes::DataType,
    ) -> Result<Catalog> {
        let mut originals = Vec::new();
        for table in TABLES {
            let provider: Arc<dyn TableProvider> = Arc::new(SnapshotTable::new(table, text_type));
            context.register_table(table.name, Arc::clone(&provider))?;
            originals.push((table.name, provider));
        }
        let ops_view = add_view(context, ops::OPS.name, &ops::view_sql()).await?;
        originals.push((ops::OPS.name, ops_view));
        Ok(Catalog {
            originals,
            added_views: Mutex::default(),
        })
    }

    /// Adds the views that `statement` reads or lists, unless the user has taken their names.
    pub(super) async fn add_views_for(
        &self,
        statement: &Statement,
        context: &SessionContext,
    ) -> Result<()> {
        let Some(reading) = reading_part(statement) else {
            return Ok(());
        };
        let references = context.state().resolve_table_references(&reading)?;
        let is_named = |view: &&RuleView| {
            references.iter().any(|reference| {
                reference.table() == view.table.name
                    || reference.schema() == Some("information_schema")
            })
        };
        for view in RULE_VIEWS.iter().filter(is_named) {
            let name = view.table.name;
            // This fails if another thread was quicker, or if the user has dropped a table that the
            // view reads. The statement itself then finds the view, or says that it is missing.
            if !context.table_exist(name)? && add_view(context, name, &view.sql()).await.is_ok() {
                lock(&self.added_views).insert(name);
            }
        }
        Ok(())
    }

    /// Removes a view of a rule if `command` makes a table or a view of its name. Scripts that are
    /// older than the view then keep working.
    pub(super) fn make_way_for(
        &self,
        command: &LogicalPlan,
        context: &SessionContext,
    ) -> Result<()> {
        let name: &TableReference = match command {
            LogicalPlan::Ddl(DdlStatement::CreateView(create)) => &create.name,
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(create)) => &create.name,
            LogicalPlan::Ddl(DdlStatement::CreateExternalTable(create)) => &create.name,
            _ => return Ok(()),
        };
        if lock(&self.added_views).remove(name.table()) {
            context.deregister_table(name.table())?;
        }
        Ok(())
    }

    /// False once the user has dropped or replaced a stored table or `ops`.
    #[cfg(feature = "analysis")]
    pub(super) async fn has_originals(&self, context: &SessionContext) -> bool {
        for (name, original) in &self.originals {
            let current = context.table_provider(*name).await;
            if !current.is_ok_and(|current| Arc::ptr_eq(&current, original)) {
                return false;
            }
        }
        true
    }
}

async fn add_view(
    context: &SessionContext,
    name: &str,
    sql: &str,
) -> Result<Arc<dyn TableProvider>> {
    let plan = context.state().create_logical_plan(sql).await?;
    let view: Arc<dyn TableProvider> = Arc::new(ViewTable::new(plan, None));
    context.register_table(name, Arc::clone(&view))?;
    Ok(view)
}
