//! A dataset in a bucket. An upload appears whole or not at all, so nothing needs renaming.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use bytes::Bytes;
use object_store::{MultipartUpload, ObjectStoreExt, PutMode};

use super::{Address, Staged, Store};
use crate::storage::bucket::{Object, block_on, retry_when_cut_off};

/// A larger file goes up in parts of this size, one at a time, so this bounds an upload's memory.
const PART_BYTES: u64 = 8 << 20;
/// S3's limit.
const MAX_PARTS: u64 = 10_000;

pub(super) struct BucketStore(pub Object);

impl Store for BucketStore {
    fn describe(&self, path: &str) -> String {
        self.0.join(path).to_string()
    }

    fn address(&self, path: &str) -> Address {
        Address::Bucket(self.0.join(path))
    }

    fn is_empty(&self) -> io::Result<bool> {
        // A console's "new folder" is an empty object with the prefix as its name.
        Ok(self.0.first_keys(2)?.iter().all(|key| *key == self.0.key))
    }

    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let folder = self.0.join(folder);
        Ok(folder
            .list()?
            .into_iter()
            .filter(|object| object.location.parts_count() == folder.key.parts_count() + 1)
            .filter_map(|object| Some((object.location.filename()?.to_owned(), object.size)))
            .collect())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.0
            .join(path)
            .request(|store, key| async move { store.get(&key).await?.bytes().await })
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        Ok(Box::new(Upload {
            file: tempfile::tempfile()?,
            prefix: self.0.clone(),
        }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        match self
            .0
            .join(path)
            .request(|store, key| async move { store.delete(&key).await })
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Buckets have no locks. Exports of the same content write the same files, so they need none.
    fn lock(&self, _path: &str) -> io::Result<Box<dyn Send>> {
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
        let (target, size_bytes) = (self.prefix.join(path), self.file.stream_position()?);
        if size_bytes > PART_BYTES && may_replace {
            return retry_when_cut_off(|| {
                self.put_in_parts(&target, PART_BYTES.max(size_bytes.div_ceil(MAX_PARTS)))
            });
        }
        self.file.rewind()?;
        let content = self.next_part(size_bytes)?;
        let put = |mode: PutMode| {
            target.request(|store, key| {
                let (content, mode) = (content.clone(), mode.clone());
                async move {
                    store
                        .put_opts(&key, content.into(), mode.into())
                        .await
                        .map(drop)
                }
            })
        };
        // The condition settles a race. Looking before and after serves the servers that ignore or refuse it.
        let exists = || target.size_bytes().map(|size_bytes| size_bytes.is_some());
        if !may_replace && (exists()? || put(PutMode::Create).is_ok() || exists()?) {
            return Ok(());
        }
        put(PutMode::Overwrite)
    }
}

impl Upload {
    fn next_part(&self, limit_bytes: u64) -> io::Result<Bytes> {
        let mut part = Vec::with_capacity(limit_bytes as usize);
        (&self.file).take(limit_bytes).read_to_end(&mut part)?;
        Ok(part.into())
    }

    fn put_in_parts(&self, target: &Object, part_bytes: u64) -> io::Result<()> {
        (&self.file).rewind()?;
        let mut upload =
            target.request(|store, key| async move { store.put_multipart(&key).await })?;
        let mut send_parts = || loop {
            match self.next_part(part_bytes)? {
                part if part.is_empty() => return Ok(()),
                part => block_on(upload.put_part(part.into()))?,
            }
        };
        let sent: io::Result<()> = send_parts();
        let is_whole = sent.is_ok();
        let ended = block_on(async move {
            let completed = if is_whole {
                Some(upload.complete().await)
            } else {
                None
            };
            // Parts that are left behind are billed, though no listing shows them.
            if !matches!(completed, Some(Ok(_))) {
                let _ = upload.abort().await;
            }
            completed.transpose().map(drop)
        });
        sent.and(ended)
    }
}
