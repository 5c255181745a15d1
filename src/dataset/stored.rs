//! Reading a committed source back.

use std::io::Cursor;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::reader::FileReader;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{Dataset, FileFormat};
use crate::import::SourceRecord;
use crate::tables::{self, Batch, Table, Wanted};
use crate::{Error, Outcome, Result};

const BATCH_ROWS: usize = 1 << 16;

/// A whole source in a dataset.
pub(crate) struct Stored {
    pub dataset: Arc<Dataset>,
    pub record: SourceRecord,
    pub files: Vec<StoredFile>,
}

pub(crate) struct StoredFile {
    pub table: &'static Table,
    pub path: String,
    pub size_bytes: u64,
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

impl Dataset {
    /// The sources that are whole, in order of run and path. The others are reported to `outcome`.
    pub(crate) fn committed_sources(self, outcome: &mut Outcome) -> Result<Vec<Stored>> {
        let (catalog, dataset, mut sources) = (self.catalog()?, Arc::new(self), Vec::new());
        for (source_id, entry) in catalog.entries {
            let Some(record) = entry.whole().filter(|_| !entry.is_torn()) else {
                outcome.add_loss(dataset.incomplete(source_id, &entry));
                continue;
            };
            let describe = |path: &String| {
                let table = tables::find(path.split_once('/')?.0)?;
                Some(StoredFile { table, path: path.clone(), size_bytes: *entry.files.get(path)? })
            };
            let files = record.files.iter().flatten().filter_map(describe).collect();
            sources.push(Stored { dataset: Arc::clone(&dataset), record: record.clone(), files });
        }
        sources.sort_by(|a, b| (&a.record.run, &a.record.path).cmp(&(&b.record.run, &b.record.path)));
        Ok(sources)
    }

    pub(super) fn decode(&self, file: Bytes) -> Result<Batches, ArrowError> {
        Ok(match self.format {
            FileFormat::Parquet => {
                Box::new(ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(BATCH_ROWS).build()?)
            }
            FileFormat::Arrow => Box::new(FileReader::try_new(Cursor::new(file), None)?),
        })
    }
}

impl Stored {
    /// Hands over the rows of the wanted tables, but for `sources`.
    pub(crate) fn stream(&self, wanted: &Wanted, deliver: &mut impl FnMut(Batch) -> Result<()>) -> Result<()> {
        for file in self.files.iter().filter(|file| wanted.has_table(file.table)) {
            let path = self.dataset.describe(&file.path);
            let damaged = |error| {
                Error::dataset(&path, format!("damaged ({error}). Delete it, and export {} again", self.record.path))
            };
            let bytes = self.dataset.store.read(&file.path).map_err(Error::io("read", &path))?;
            for batch in self.dataset.decode(bytes).map_err(damaged)? {
                let batch = batch.and_then(|batch| Batch::from_stored(file.table, &batch)).map_err(damaged)?;
                if batch.rows > 0 {
                    deliver(batch)?;
                }
            }
        }
        Ok(())
    }
}
