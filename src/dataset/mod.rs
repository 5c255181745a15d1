//! The dataset: a folder of tables, which sources join one at a time by a commit.
//!
//! ```text
//! _steplake.json                     the marker: the format's version and the kind of files
//! _runs.json                         the run of each source, as a short cut
//! sources/ID.parquet                 a source's commit: its row of `sources`, listing its files
//! TABLE/ID-VERSION-PART.parquet      some of a source's rows of one table
//! TABLE/empty.parquet                no rows, so that any engine finds the table's schema
//! _tmp/                              staged files, if the dataset is in a folder
//! ```
//!
//! A dataset of Arrow files has `.arrow` for `.parquet`. A source counts only while its commit and
//! every file that the commit lists are there. Nothing here knows how a profile is read.
//! `docs/dataset.md` gives the rules that users can rely on.

mod catalog;
mod checks;
mod commit;
mod commit_copy;
mod decode;
mod marker;
mod names;
mod run_index;
mod stored;
mod sync;
mod table_files;

use std::io::ErrorKind;

use bytes::Bytes;

pub(crate) use self::catalog::{Catalog, Entry};
pub(crate) use self::checks::Finding;
pub(crate) use self::commit::Staging;
pub(crate) use self::marker::MARKER_FILE;
pub(crate) use self::run_index::RunIndex;
pub(crate) use self::stored::Stored;
#[cfg(feature = "query")]
pub(crate) use self::stored::StoredFile;
use crate::error::{Error, Result};
use crate::storage::store::{Address, Store};
use crate::write::FileFormat;

pub(crate) struct Dataset {
    store: Box<dyn Store>,
    pub format: FileFormat,
    /// Whether what it writes and removes is made to outlast a power cut.
    pub syncs: bool,
}

impl Dataset {
    pub(crate) fn open(store: Box<dyn Store>) -> Result<Dataset> {
        let Some(format) = marker::read(&*store)? else {
            let problem = format!("not a dataset: it has no {MARKER_FILE}. Export to it first");
            return Err(Error::dataset(store.describe(""), problem));
        };
        Ok(Dataset {
            store,
            format,
            syncs: true,
        })
    }

    /// Opens the dataset, or starts one in an empty place.
    pub(crate) fn open_or_create(store: Box<dyn Store>, format: FileFormat) -> Result<Dataset> {
        let place = store.describe("");
        // Another export may be starting the dataset too. It writes the marker before any table,
        // so by listing first we never see its tables and miss its marker.
        let is_empty = store.is_empty().map_err(Error::io("list", &place))?;
        if !Dataset::exists(&*store)? {
            if !is_empty {
                let problem = "not empty, and not a steplake dataset. Choose a new or empty folder";
                return Err(Error::dataset(place, problem));
            }
            marker::write(&*store, format)
                .map_err(Error::io("write", store.describe(MARKER_FILE)))?;
        }
        // The marker is read again, since the other export's may be the one that stayed.
        let dataset = Dataset::open(store)?;
        if dataset.format != format {
            let held = dataset.format.extension();
            let problem =
                format!("holds {held} files. Export in that format, or choose another folder");
            return Err(Error::dataset(place, problem));
        }
        Ok(dataset)
    }

    /// Whether there is a dataset in `store`.
    pub(crate) fn exists(store: &dyn Store) -> Result<bool> {
        Ok(marker::read(store)?.is_some())
    }

    /// Keeps other exports from committing until the result is dropped. The marker never changes,
    /// so it serves as the lock.
    pub(crate) fn lock(&self) -> Result<Box<dyn Send>> {
        self.store
            .lock(MARKER_FILE)
            .map_err(Error::io("lock", self.describe("")))
    }

    /// Removes what killed exports have staged.
    pub(crate) fn sweep(&self) -> Result<()> {
        self.store
            .sweep()
            .map_err(Error::io("clean up", self.describe("_tmp")))
    }

    /// `None` if there is no such file.
    fn read_if_present(&self, path: &str) -> Result<Option<Bytes>> {
        match self.store.read(path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::io("read", self.describe(path))(error)),
        }
    }

    /// The full path or URL of one of its files, for messages. An empty `path` is the dataset.
    pub(crate) fn describe(&self, path: &str) -> String {
        self.store.describe(path)
    }

    pub(crate) fn address(&self, path: &str) -> Address {
        self.store.address(path)
    }
}
