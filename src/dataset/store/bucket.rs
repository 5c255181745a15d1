//! A dataset in a bucket. An upload appears whole or not at all, so nothing needs renaming.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;

use super::{Address, Staged, Store};
use crate::input::bucket::{Object, block_on};

pub(super) struct BucketStore(pub Object);

impl Store for BucketStore {
    fn describe(&self, path: &str) -> String {
        self.0.join(path).to_string()
    }

    fn address(&self, path: &str) -> Address {
        Address::Bucket(self.0.join(path))
    }

    fn is_empty(&self) -> io::Result<bool> {
        let first: Vec<_> = block_on(self.0.store.list(Some(&self.0.key)).take(2).try_collect())?;
        // A console's "new folder" is an empty object with the prefix as its name.
        Ok(first.iter().all(|object| object.location == self.0.key))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let objects = self.0.join(folder).list()?;
        Ok(objects
            .into_iter()
            .filter_map(|object| Some((object.location.filename()?.to_owned(), object.size)))
            .collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        let Object { store, key, .. } = self.0.join(path);
        block_on(async move { store.get(&key).await?.bytes().await })
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        Ok(Box::new(Upload { file: tempfile::tempfile()?, prefix: self.0.clone() }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let Object { store, key, .. } = self.0.join(path);
        match block_on(async move { store.delete(&key).await }) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Buckets have no locks. Exports of the same content write the same files, so they need none.
    fn lock(&self) -> io::Result<Box<dyn Send>> {
        Ok(Box::new(()))
    }

    /// Staged files are local and nameless, so they go with their process.
    fn sweep(&self) -> io::Result<()> {
        Ok(())
    }
}

struct Upload {
    file: File,
    prefix: Object,
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged for Upload {
    fn publish(mut self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()> {
        let target = self.prefix.join(path);
        if !may_replace && target.size_bytes()?.is_some() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        block_on(async move { target.store.put(&target.key, bytes.into()).await }).map(drop)
    }
}
