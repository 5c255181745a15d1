//! The file that marks a folder as a dataset. It is written once, and holds one line of JSON:
//!
//! ```text
//! {"format_version":1,"file_format":"parquet"}
//! ```

use std::io::{self, ErrorKind, Write};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::storage::store::Store;
use crate::write::FileFormat;

pub(crate) const MARKER_FILE: &str = "_steplake.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Marker {
    format_version: u64,
    #[serde(default, with = "FileFormatInJson")]
    file_format: FileFormat,
}

#[derive(Deserialize)]
struct VersionAlone {
    format_version: u64,
}

/// Stands in for [`FileFormat`], which would otherwise promise serde's traits to callers.
#[derive(Serialize, Deserialize)]
#[serde(remote = "FileFormat", rename_all = "lowercase")]
enum FileFormatInJson {
    Parquet,
    Arrow,
}

pub(super) fn content(file_format: FileFormat) -> String {
    let marker = Marker {
        format_version: FORMAT_VERSION,
        file_format,
    };
    serde_json::to_string(&marker).expect("a number and a word are JSON") + "\n"
}

/// Writes the marker, unless there is one already.
pub(super) fn write(store: &dyn Store, file_format: FileFormat) -> io::Result<()> {
    let mut staged = store.stage()?;
    staged.write_all(content(file_format).as_bytes())?;
    staged.sync()?;
    staged.publish(MARKER_FILE, false)?;
    store.sync_folder("")
}

/// The kind of files that the dataset holds, or `None` if there is no marker.
pub(super) fn read(store: &dyn Store) -> Result<Option<FileFormat>> {
    let path = store.describe(MARKER_FILE);
    let bytes = match store.read(MARKER_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result.map_err(Error::io("read", &path))?,
    };
    // The version is read alone first, since a later format may change everything else.
    if let Ok(VersionAlone { format_version }) = serde_json::from_slice(&bytes)
        && format_version > FORMAT_VERSION
    {
        let problem = format!(
            "the dataset has format version {format_version}, newer than the {FORMAT_VERSION} that \
             this steplake knows. Upgrade steplake"
        );
        return Err(Error::dataset(path, problem));
    }
    match serde_json::from_slice::<Marker>(&bytes) {
        Ok(marker) => Ok(Some(marker.file_format)),
        Err(error) => {
            let line = content(FileFormat::Parquet);
            let problem = format!(
                "damaged ({error}). For Parquet files, make it hold the line {}",
                line.trim_end()
            );
            Err(Error::dataset(path, problem))
        }
    }
}
