//! Reading a committed source back.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::reader::FileReader;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{Dataset, MARKER_FILE};
use crate::storage::store::Address;
use crate::tables::SourceRecord;
use crate::tables::{self, Batch, Table, Wanted};
use crate::write::FileFormat;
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
                Some(StoredFile {
                    table,
                    path: path.clone(),
                    size_bytes: *entry.files.get(path)?,
                })
            };
            let files = record.files.iter().flatten().filter_map(describe).collect();
            sources.push(Stored {
                dataset: Arc::clone(&dataset),
                record: record.clone(),
                files,
            });
        }
        sources
            .sort_by(|a, b| (&a.record.run, &a.record.path).cmp(&(&b.record.run, &b.record.path)));
        Ok(sources)
    }

    /// The columns of a file whose names pass the test. An Arrow file gives them all.
    pub(super) fn decode(
        &self,
        file: Bytes,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Batches, ArrowError> {
        if self.format == FileFormat::Arrow {
            return Ok(Box::new(FileReader::try_new(Cursor::new(file), None)?));
        }
        let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let fields = reader.schema().fields();
        let positions = (0..fields.len()).filter(|position| is_wanted(fields[*position].name()));
        let projection = ProjectionMask::roots(reader.parquet_schema(), positions);
        Ok(Box::new(
            reader
                .with_projection(projection)
                .with_batch_size(BATCH_ROWS)
                .build()?,
        ))
    }
}

impl Stored {
    /// Hands over the rows of the wanted tables, but for `sources`.
    pub(crate) fn stream(
        &self,
        wanted: &Wanted,
        deliver: &mut impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        for file in self
            .files
            .iter()
            .filter(|file| wanted.has_table(file.table))
        {
            for batch in self.read(file, wanted)? {
                let batch = Batch::from_stored(file.table, &batch?)
                    .map_err(|error| self.damaged(file, &error))?;
                if batch.rows > 0 {
                    deliver(batch)?;
                }
            }
        }
        Ok(())
    }

    /// The wanted columns of one of its files, as far as the file has them.
    pub(crate) fn read(
        &self,
        file: &StoredFile,
        wanted: &Wanted,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let bytes = self
            .dataset
            .store
            .read(&file.path)
            .map_err(Error::io("read", self.dataset.describe(&file.path)))?;
        let batches = self
            .dataset
            .decode(bytes, |column| wanted.has_any(file.table, &[column]));
        let damaged = move |error| self.damaged(file, &error);
        Ok(batches
            .map_err(damaged)?
            .map(move |batch| batch.map_err(damaged)))
    }

    pub(crate) fn damaged(&self, file: &StoredFile, cause: &ArrowError) -> Error {
        let problem = format!(
            "damaged ({cause}). Delete it, and export {} again",
            self.record.path
        );
        Error::dataset(self.dataset.describe(&file.path), problem)
    }

    /// Its files, its commit and the marker, unless they are in a bucket.
    pub(crate) fn local_files(&self) -> impl Iterator<Item = PathBuf> {
        let others = [
            self.dataset.commit_path(self.record.source_id),
            MARKER_FILE.to_owned(),
        ];
        self.files
            .iter()
            .map(|file| file.path.clone())
            .chain(others)
            .filter_map(|path| match self.dataset.address(&path) {
                Address::Local(path) => Some(path),
                Address::Bucket(_) => None,
            })
    }
}
