//! A table as DataFusion sees it: decoded batches and Parquet files, side by side.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{Result, Statistics, project_schema};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::union::UnionExec;
use object_store::ObjectMeta;
use object_store::path::Path as Key;

use super::lake::Lake;
use crate::storage::store::Address;
use crate::tables::{Batch, Table};

/// A rough figure, by which the planner tells the small side of a join from the large.
const STORED_BYTES_PER_ROW: u64 = 16;

pub(super) struct Provider {
    table: &'static Table,
    schema: SchemaRef,
    lake: Arc<Lake>,
}

impl Provider {
    pub(super) fn new(table: &'static Table, text: &DataType, lake: Arc<Lake>) -> Provider {
        Provider {
            table,
            schema: table.schema_with(text),
            lake,
        }
    }

    /// One scan for each store that the files are in.
    fn scan_files(
        &self,
        state: &dyn Session,
        files: Vec<(Address, u64)>,
        projection: Option<&[usize]>,
    ) -> Result<Vec<Arc<dyn ExecutionPlan>>> {
        let mut by_store = BTreeMap::<_, Vec<_>>::new();
        for (address, size) in files {
            let (url, location) = match address {
                Address::Local(path) => (
                    ObjectStoreUrl::local_filesystem(),
                    Key::from_absolute_path(path)?,
                ),
                Address::Bucket(object) => {
                    let url = ObjectStoreUrl::parse(&*object.bucket_url)?;
                    state
                        .runtime_env()
                        .register_object_store(url.as_ref(), object.store);
                    (url, object.key)
                }
            };
            let meta = ObjectMeta {
                location,
                last_modified: Default::default(),
                size,
                e_tag: None,
                version: None,
            };
            by_store
                .entry(url)
                .or_default()
                .push(PartitionedFile::from(meta));
        }
        let scan = |(url, files): (ObjectStoreUrl, Vec<PartitionedFile>)| {
            let rows =
                files.iter().map(|file| file.object_meta.size).sum::<u64>() / STORED_BYTES_PER_ROW;
            let source = ParquetSource::new(Arc::clone(&self.schema))
                .with_enable_page_index(false)
                .with_bloom_filter_on_read(false);
            let config =
                FileScanConfigBuilder::new(url, Arc::new(source.with_metadata_size_hint(64 << 10)))
                    .with_file_groups(
                        FileGroup::new(files).split_files(state.config().target_partitions()),
                    )
                    .with_statistics(
                        Statistics::new_unknown(&self.schema)
                            .with_num_rows(Precision::Inexact(rows as usize)),
                    )
                    .with_projection_indices(projection.map(<[usize]>::to_vec))?;
            Ok(DataSourceExec::from_data_source(config.build()) as Arc<dyn ExecutionPlan>)
        };
        by_store.into_iter().map(scan).collect()
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.table.name)
    }
}

#[async_trait]
impl TableProvider for Provider {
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
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (decoded, schema) = (
            self.lake.decoded(),
            project_schema(&self.schema, projection.as_ref())?,
        );
        let mut scans =
            self.scan_files(state, self.lake.files(self.table, &decoded), projection)?;
        if let Some(batches) = decoded.batches.get(self.table.name) {
            let count = state.config().target_partitions().min(batches.len());
            let partition = |first: usize| {
                let batches = batches.iter().skip(first).step_by(count).cloned().collect();
                Arc::new(Partition {
                    schema: Arc::clone(&schema),
                    batches,
                }) as Arc<dyn PartitionStream>
            };
            let partitions = (0..count).map(partition).collect();
            scans.push(Arc::new(StreamingTableExec::try_new(
                Arc::clone(&schema),
                partitions,
                None,
                [],
                false,
                None,
            )?));
        }
        if scans.is_empty() {
            Ok(Arc::new(EmptyExec::new(schema)))
        } else {
            UnionExec::try_new(scans)
        }
    }
}

/// Decoded batches, which stay compact until the moment that they are read.
struct Partition {
    schema: SchemaRef,
    batches: Vec<Batch>,
}

impl fmt::Debug for Partition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} decoded batches", self.batches.len())
    }
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (schema, rows) = (
            Arc::clone(&self.schema),
            context.session_config().batch_size(),
        );
        let batches = self
            .batches
            .clone()
            .into_iter()
            .flat_map(move |batch| batch.cut_into(rows, &schema));
        let stream = futures::stream::iter(batches.map(|batch| Ok(batch?)));
        Box::pin(RecordBatchStreamAdapter::new(
            Arc::clone(&self.schema),
            stream,
        ))
    }
}
