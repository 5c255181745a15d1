//! One source's files of one table, which are measured and hashed as they are written.

use std::hash::Hasher as _;
use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex};

use super::Dataset;
use crate::hash;
use crate::parallel::lock;
use crate::storage::store::Staged;
use crate::tables::Table;
use crate::write::{self, Encoded, TableFile};

/// A Parquet footer is held in memory until its file ends, so long sources go into several files.
const BATCHES_PER_FILE: usize = 32;

/// A file goes to disk in parts of this size, while the rest is still being made.
const EARLY_SYNC_BYTES: u64 = 2 << 20;

/// Adds the way out to an error about a lack of room.
pub(super) fn with_advice(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            io::Error::other(format!("{error}. Make room, and export again"))
        }
        _ => error,
    }
}

/// A staged file that counts and hashes the bytes written to it.
struct MeasuredFile {
    staged: Box<dyn Staged>,
    size_bytes: u64,
    hasher: hash::Hasher,
    /// The size at which the next early sync starts. `None` if the dataset does not sync.
    next_sync_bytes: Option<u64>,
    /// The last bytes of the file, from when it began to be finished.
    ending: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Write for MeasuredFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The advice is added here, since the Parquet writer may pass on only an error's text.
        let count = self.staged.write(bytes).map_err(with_advice)?;
        self.size_bytes += count as u64;
        self.hasher.write(&bytes[..count]);
        if self
            .next_sync_bytes
            .is_some_and(|due| self.size_bytes >= due)
        {
            self.next_sync_bytes = Some(self.size_bytes + EARLY_SYNC_BYTES);
            self.staged.start_sync().map_err(with_advice)?;
        }
        if let Some(ending) = &mut *lock(&self.ending) {
            ending.extend_from_slice(&bytes[..count]);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush().map_err(with_advice)
    }
}

struct OpenFile {
    writer: TableFile<MeasuredFile>,
    /// That of the file inside `writer`.
    ending: Arc<Mutex<Option<Vec<u8>>>>,
    batch_count: usize,
}

pub(super) struct FinishedFile {
    pub staged: Box<dyn Staged>,
    pub size_bytes: u64,
    pub hash: u64,
    /// `None` for an Arrow file.
    pub footer_hash: Option<u64>,
}

impl OpenFile {
    fn start(table: &'static Table, dataset: &Dataset) -> io::Result<OpenFile> {
        let ending = Arc::default();
        let out = MeasuredFile {
            staged: dataset.store.stage()?,
            size_bytes: 0,
            hasher: hash::Hasher::new(),
            next_sync_bytes: dataset.syncs.then_some(EARLY_SYNC_BYTES),
            ending: Arc::clone(&ending),
        };
        Ok(OpenFile {
            writer: TableFile::new(table, dataset.format, out)?,
            ending,
            batch_count: 0,
        })
    }

    fn finish(self) -> io::Result<FinishedFile> {
        *lock(&self.ending) = matches!(self.writer, TableFile::Parquet(_)).then(Vec::new);
        let file = self.writer.finish()?;
        let ending = lock(&self.ending);
        Ok(FinishedFile {
            staged: file.staged,
            size_bytes: file.size_bytes,
            hash: file.hasher.finish(),
            footer_hash: ending
                .as_deref()
                .and_then(write::parquet_footer)
                .map(hash::of_bytes),
        })
    }
}

/// One source's files of one table.
#[derive(Default)]
pub(super) struct TableParts {
    pub finished: Vec<FinishedFile>,
    open: Option<OpenFile>,
}

impl TableParts {
    pub(super) fn append(&mut self, encoded: Encoded, dataset: &Dataset) -> io::Result<()> {
        let file = match &mut self.open {
            Some(file) => file,
            None => self.open.insert(OpenFile::start(encoded.table, dataset)?),
        };
        file.writer.append(encoded)?;
        file.batch_count += 1;
        if file.batch_count == BATCHES_PER_FILE {
            self.finish_open()?;
        }
        Ok(())
    }

    pub(super) fn finish_open(&mut self) -> io::Result<()> {
        if let Some(file) = self.open.take() {
            self.finished.push(file.finish()?);
        }
        Ok(())
    }
}
