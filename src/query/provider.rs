//! A table as DataFusion sees it: the batches and the Parquet files of a [`Snapshot`], side by side.
//!
//! The tables in the catalog hold no rows, since views and other threads' queries share them. Each
//! query names its own snapshot in the state that it is planned with. See [`bind`].

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};

use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics, internal_err, project_schema};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::ParquetAccessPlan;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::SessionState;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::union::UnionExec;
use object_store::ObjectMeta;
use object_store::path::Path as ObjectPath;

use super::batch_scan::scan_batches;
use super::parquet_file::{FOOTER_HINT_BYTES, ParquetFile};
use super::snapshot::Snapshot;
use crate::storage::store::Address;
use crate::tables::{self, Table, Wanted};

/// A rough figure, by which the planner tells the small side of a join from the large.
const STORED_BYTES_PER_ROW: u64 = 16;

/// The hold is weak because DataFusion's tasks copy the state and end in their own time. If they
/// could own a snapshot, a process might exit before its temporary files were deleted.
struct BoundSnapshot(Weak<Snapshot>);

/// Makes the plans that are built with `state` read `snapshot`. The caller keeps it alive.
pub(super) fn bind(state: &mut SessionState, snapshot: &Arc<Snapshot>) {
    let bound = BoundSnapshot(Arc::downgrade(snapshot));
    state.config_mut().set_extension(Arc::new(bound));
}

/// Adds to `wanted` the tables and columns that an optimised plan will scan.
pub(super) fn add_scanned_columns(plan: &LogicalPlan, wanted: &mut Wanted) -> Result<()> {
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Some(table) = tables::find(scan.table_name.table())
        {
            wanted.add_scan(table, scanned_columns(table, scan.projection.as_deref()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

/// A scan with no projection reads every column.
fn scanned_columns(table: &Table, projection: Option<&[usize]>) -> Vec<usize> {
    projection.map_or_else(|| (0..table.columns.len()).collect(), <[usize]>::to_vec)
}

pub(super) struct SnapshotTable {
    table: &'static Table,
    schema: SchemaRef,
}

impl SnapshotTable {
    pub(super) fn new(table: &'static Table, text_type: &DataType) -> SnapshotTable {
        SnapshotTable {
            table,
            schema: table.schema_with(text_type),
        }
    }

    /// The snapshot of the query that is being planned.
    fn snapshot(&self, state: &dyn Session, projection: Option<&[usize]>) -> Result<Arc<Snapshot>> {
        let bound = state.config().get_extension::<BoundSnapshot>();
        let Some(snapshot) = bound.and_then(|bound| bound.0.upgrade()) else {
            return internal_err!("no rows were decoded for this query");
        };
        snapshot.check_holds(self.table, &scanned_columns(self.table, projection))?;
        Ok(snapshot)
    }

    /// A scan of files that are all in one store.
    fn scan_files(
        &self,
        state: &dyn Session,
        store_url: ObjectStoreUrl,
        files: Vec<PartitionedFile>,
        projection: Option<&[usize]>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let size_bytes: u64 = files.iter().map(|file| file.object_meta.size).sum();
        let row_count = Precision::Inexact((size_bytes / STORED_BYTES_PER_ROW) as usize);
        let source = ParquetSource::new(Arc::clone(&self.schema))
            .with_enable_page_index(false)
            .with_bloom_filter_on_read(false)
            .with_metadata_size_hint(FOOTER_HINT_BYTES);
        let groups = FileGroup::new(files).split_files(state.config().target_partitions());
        let config = FileScanConfigBuilder::new(store_url, Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(Statistics::new_unknown(&self.schema).with_num_rows(row_count))
            .with_projection_indices(projection.map(<[usize]>::to_vec))?
            .build();
        Ok(DataSourceExec::from_data_source(config))
    }
}

impl fmt::Debug for SnapshotTable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.table.name)
    }
}

#[async_trait]
impl TableProvider for SnapshotTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Filters reach the Parquet scan later, when the physical plan is optimised.
    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let snapshot = self.snapshot(state, projection)?;
        let schema = project_schema(&self.schema, projection.as_ref())?;

        let rows = snapshot.rows(self.table);
        let mut scans = Vec::new();
        for (store_url, files) in group_by_store(state, &rows.files)? {
            scans.push(self.scan_files(state, store_url, files, projection)?);
        }
        if scans.is_empty() || !rows.batches.is_empty() {
            scans.push(scan_batches(state, &rows.batches, &schema));
        }
        UnionExec::try_new(scans)
    }
}

/// Groups files by the disk or bucket that holds them, and makes each bucket known to DataFusion.
fn group_by_store(
    state: &dyn Session,
    files: &[ParquetFile],
) -> Result<BTreeMap<ObjectStoreUrl, Vec<PartitionedFile>>> {
    let mut by_store = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let (store_url, location) = match file.address.clone() {
            Address::Local(path) => {
                let location = ObjectPath::from_absolute_path(path)?;
                (ObjectStoreUrl::local_filesystem(), location)
            }
            Address::Bucket(object) => {
                let store_url = ObjectStoreUrl::parse(&*object.bucket_url)?;
                let environment = state.runtime_env();
                environment.register_object_store(store_url.as_ref(), object.store);
                (store_url, object.key)
            }
        };
        let metadata = ObjectMeta {
            location,
            last_modified: Default::default(),
            size: file.size_bytes,
            e_tag: None,
            version: None,
        };
        let mut scanned = PartitionedFile::from(metadata);
        if let Some(chosen) = &file.chosen_row_groups {
            let mut plan = ParquetAccessPlan::new_none(chosen.len());
            (0..chosen.len())
                .filter(|index| chosen[*index])
                .for_each(|index| plan.scan(index));
            scanned = scanned.with_extension(plan);
        }
        by_store.entry(store_url).or_default().push(scanned);
    }
    Ok(by_store)
}
