//! The dataset on disk: its marker, its file names, and which of its sources are committed.

mod catalog;
mod commit;
mod stored;

use std::io::{ErrorKind, Write};

use serde::{Deserialize, Serialize};

pub(crate) use self::catalog::{Catalog, Entry};
pub(crate) use self::commit::Staging;
pub(crate) use self::stored::Stored;
#[cfg(feature = "query")]
pub(crate) use self::stored::StoredFile;
use crate::storage::store::{Address, Store};
use crate::write::FileFormat;
use crate::{Error, Result};

pub(crate) const MARKER_FILE: &str = "_steplake.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Marker {
    format_version: u64,
    #[serde(default, with = "StoredFormat")]
    file_format: FileFormat,
}

/// Stands in for [`FileFormat`], which would otherwise promise serde's traits to callers.
#[derive(Serialize, Deserialize)]
#[serde(remote = "FileFormat", rename_all = "lowercase")]
enum StoredFormat {
    Parquet,
    Arrow,
}

pub(crate) struct Dataset {
    store: Box<dyn Store>,
    pub format: FileFormat,
}

impl Dataset {
    pub(crate) fn open(store: Box<dyn Store>) -> Result<Dataset> {
        match read_marker(&*store)? {
            Some(format) => Ok(Dataset { store, format }),
            None => Err(Error::dataset(
                store.describe(""),
                format!("not a dataset: it has no {MARKER_FILE}. Export to it first"),
            )),
        }
    }

    /// Opens the dataset, or starts one in an empty place.
    pub(crate) fn open_or_create(store: Box<dyn Store>, format: FileFormat) -> Result<Dataset> {
        let place = store.describe("");
        // In this order, another export's marker cannot be missed while its tables are seen.
        let is_empty = store.is_empty().map_err(Error::io("list", &place))?;
        if read_marker(&*store)?.is_none() {
            if !is_empty {
                return Err(Error::dataset(
                    place,
                    "not empty, and not a steplake dataset. Choose a new or empty folder",
                ));
            }
            let marker = Marker {
                format_version: FORMAT_VERSION,
                file_format: format,
            };
            let write = || {
                let mut staged = store.stage()?;
                staged.write_all(format!("{}\n", serde_json::to_string(&marker)?).as_bytes())?;
                staged.publish(MARKER_FILE, false)
            };
            write().map_err(Error::io("write", store.describe(MARKER_FILE)))?;
        }
        let dataset = Dataset::open(store)?;
        if dataset.format != format {
            let held = dataset.format.extension();
            return Err(Error::dataset(
                place,
                format!("holds {held} files. Export with --{held}, or choose another folder"),
            ));
        }
        Ok(dataset)
    }

    /// Whether there is a dataset in `store`.
    pub(crate) fn exists(store: &dyn Store) -> Result<bool> {
        Ok(read_marker(store)?.is_some())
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

    pub(crate) fn describe(&self, path: &str) -> String {
        self.store.describe(path)
    }

    pub(crate) fn address(&self, path: &str) -> Address {
        self.store.address(path)
    }

    fn commit_path(&self, source_id: i64) -> String {
        format!("sources/{source_id:016x}.{}", self.format.extension())
    }

    /// The version sets apart the files of different exports of a source, so a reader never mixes them.
    fn data_path(&self, table: &str, source_id: i64, version: u64, part: usize) -> String {
        format!(
            "{table}/{source_id:016x}-{version:016x}-{part:04}.{}",
            self.format.extension()
        )
    }

    /// The source that a file belongs to, if steplake named it.
    fn owner_of(&self, file_name: &str) -> Option<i64> {
        let stem = file_name
            .strip_suffix(self.format.extension())?
            .strip_suffix('.')?;
        let is_hex =
            |part: &str| part.len() == 16 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
        match stem.split('-').collect::<Vec<_>>()[..] {
            [id] if is_hex(id) => i64::from_str_radix(id, 16).ok(),
            [id, version, part] if is_hex(id) && is_hex(version) && part.parse::<u32>().is_ok() => {
                i64::from_str_radix(id, 16).ok()
            }
            _ => None,
        }
    }
}

fn read_marker(store: &dyn Store) -> Result<Option<FileFormat>> {
    let path = store.describe(MARKER_FILE);
    let bytes = match store.read(MARKER_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.map_err(Error::io("read", &path))?,
    };
    // The version is read alone first, since a later format may change everything else.
    let version = serde_json::from_slice::<serde_json::Value>(&bytes)
        .ok()
        .and_then(|json| json["format_version"].as_u64());
    if let Some(version) = version.filter(|version| *version > FORMAT_VERSION) {
        let problem = format!(
            "the dataset has format version {version}, newer than the {FORMAT_VERSION} that this steplake knows. Upgrade steplake"
        );
        return Err(Error::dataset(path, problem));
    }
    let marker = serde_json::from_slice::<Marker>(&bytes);
    marker
        .map(|marker| Some(marker.file_format))
        .map_err(|error| Error::dataset(path, format!("damaged ({error}). Export to a new folder")))
}
