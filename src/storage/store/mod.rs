//! The few file operations that a dataset needs, on a disk or in a bucket.
//!
//! A file is written in two steps. It is first staged where no reader can see it, and then
//! published, which makes it appear whole under its name.

mod bucket;
mod local;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::storage::bucket::{Connections, Object, is_url, without_secrets};

/// The place of one dataset. Paths are relative to it, with `/` between their parts.
pub(crate) trait Store: Send + Sync {
    /// The full path or URL, for messages.
    fn describe(&self, path: &str) -> String;
    /// Where a query engine finds the file.
    fn address(&self, path: &str) -> Address;
    /// Whether there is nothing here but what an unfinished creation leaves.
    fn is_empty(&self) -> io::Result<bool>;
    /// The name of each file in a folder, with its size in bytes if `needs_size` accepts the name.
    /// On a disk, each size takes a call of its own. A missing folder has no files.
    fn list(
        &self,
        folder: &str,
        needs_size: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, Option<u64>)>>;
    /// The names alone.
    fn names(&self, folder: &str) -> io::Result<Vec<String>> {
        let files = self.list(folder, &|_| false)?;
        Ok(files.into_iter().map(|(name, _)| name).collect())
    }
    /// `None` if there is no such file.
    fn size_bytes(&self, path: &str) -> io::Result<Option<u64>>;
    /// Makes what was published in a folder, or removed from it, outlast a power cut.
    fn sync_folder(&self, folder: &str) -> io::Result<()>;
    /// The whole of a file.
    fn read(&self, path: &str) -> io::Result<Bytes>;
    /// Starts a file that no reader can see yet.
    fn stage(&self) -> io::Result<Box<dyn Staged>>;
    /// Succeeds if the file is already gone.
    fn remove(&self, path: &str) -> io::Result<()>;
    /// Keeps other writers from locking the file at `path` until the result is dropped, where
    /// the store can.
    fn lock(&self, path: &str) -> io::Result<Box<dyn Send>>;
    /// Removes what killed exports have staged.
    fn sweep(&self) -> io::Result<()>;
}

/// A file being written. Dropping it discards it.
pub(crate) trait Staged: Write + Send {
    /// Lets the disk start on what was written, so that [`Staged::sync`] has less to wait for.
    fn start_sync(&mut self) -> io::Result<()> {
        Ok(())
    }
    /// Makes what was written outlast a power cut.
    fn sync(&mut self) -> io::Result<()>;
    /// Makes the file appear whole at `path`. An existing file stays unless `may_replace`.
    fn publish(self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()>;
}

/// Where one file of a store lies.
#[derive(Clone)]
pub(crate) enum Address {
    Local(PathBuf),
    #[cfg_attr(
        not(feature = "query"),
        expect(dead_code, reason = "only queries read it")
    )]
    Bucket(Object),
}

pub(crate) fn local_store(folder: PathBuf) -> Box<dyn Store> {
    Box::new(local::LocalStore::new(folder))
}

pub(crate) fn bucket_store(prefix: Object) -> Box<dyn Store> {
    Box::new(bucket::BucketStore { prefix })
}

/// The store at a path or a URL. A URL gets a connection of its own.
pub(crate) fn store_at(location: &Path) -> Result<Box<dyn Store>> {
    let store = match location.to_str() {
        Some(url) if is_url(url) => Connections::default().object(url).map(bucket_store),
        _ => std::path::absolute(location).map(local_store),
    };
    store.map_err(Error::io("open", without_secrets(location)))
}
