//! Where an input's bytes are.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::bucket::Object;

#[derive(Clone)]
pub(crate) enum Location {
    /// An absolute path.
    Local(PathBuf),
    Bucket(Object),
    /// A pipe, copied to a temporary file because inputs are read more than once.
    Spooled {
        name: String,
        copy: Arc<NamedTempFile>,
    },
    Memory {
        name: String,
        bytes: Bytes,
    },
}

impl Location {
    pub(crate) fn spool(name: &str, mut pipe: impl Read) -> io::Result<(Location, u64)> {
        let mut copy = NamedTempFile::with_prefix("steplake-")?;
        let size_bytes = io::copy(&mut pipe, copy.as_file_mut())?;
        Ok((
            Location::Spooled {
                name: name.to_owned(),
                copy: Arc::new(copy),
            },
            size_bytes,
        ))
    }

    /// The content as it is now, and its size. What a job appends meanwhile is left for next time.
    pub(super) fn open(&self) -> io::Result<(Box<dyn Read + Send>, u64)> {
        let file = match self {
            Location::Local(path) => File::open(path)?,
            Location::Spooled { copy, .. } => copy.reopen()?,
            Location::Bucket(object) => {
                return object
                    .open()
                    .map(|(reader, size)| (Box::new(reader) as _, size));
            }
            Location::Memory { bytes, .. } => {
                return Ok((Box::new(io::Cursor::new(bytes.clone())), bytes.len() as u64));
            }
        };
        let size_bytes = file.metadata()?.len();
        Ok((Box::new(file.take(size_bytes)), size_bytes))
    }

    pub(crate) fn file_name(&self) -> String {
        match self {
            Location::Local(path) => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            Location::Bucket(object) => object.key.filename().unwrap_or_default().to_owned(),
            Location::Spooled { name, .. } | Location::Memory { name, .. } => name.clone(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => path.display().fmt(out),
            Location::Bucket(object) => object.fmt(out),
            Location::Spooled { name, .. } | Location::Memory { name, .. } => name.fmt(out),
        }
    }
}
