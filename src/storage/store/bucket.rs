//! A dataset in a bucket. A file is staged on the local disk, and published by uploading it. An
//! upload appears whole or not at all, so nothing needs renaming.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};

use bytes::Bytes;
use object_store::{MultipartUpload, ObjectStoreExt, PutMode};

use super::{Address, Staged, Store};
use crate::storage::bucket::{Object, retry_when_cut_off};

/// A larger file goes up in parts of this size, one at a time, which bounds an upload's memory.
const PART_BYTES: u64 = 8 << 20;
/// S3's limit on the parts of one upload.
const MAX_PARTS: u64 = 10_000;

pub(super) struct BucketStore {
    pub prefix: Object,
}

impl Store for BucketStore {
    fn describe(&self, path: &str) -> String {
        self.prefix.join(path).to_string()
    }

    fn address(&self, path: &str) -> Address {
        Address::Bucket(self.prefix.join(path))
    }

    fn is_empty(&self) -> io::Result<bool> {
        // A console's "new folder" is an empty object with the prefix as its name.
        let keys = self.prefix.first_keys(2)?;
        Ok(keys.iter().all(|key| *key == self.prefix.key))
    }

    fn list(
        &self,
        folder: &str,
        needs_size: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, Option<u64>)>> {
        let folder = self.prefix.join(folder);
        let mut files = Vec::new();
        for object in folder.list()? {
            let is_directly_inside = object.location.parts_count() == folder.key.parts_count() + 1;
            if is_directly_inside && let Some(name) = object.location.filename() {
                files.push((name.to_owned(), needs_size(name).then_some(object.size)));
            }
        }
        Ok(files)
    }

    fn size_bytes(&self, path: &str) -> io::Result<Option<u64>> {
        self.prefix.join(path).size_bytes()
    }

    /// An upload is durable once it is answered.
    fn sync_folder(&self, _folder: &str) -> io::Result<()> {
        Ok(())
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        let object = self.prefix.join(path);
        object.request(|store, key| async move { store.get(&key).await?.bytes().await })
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        Ok(Box::new(StagedUpload {
            file: tempfile::tempfile()?,
            prefix: self.prefix.clone(),
        }))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let object = self.prefix.join(path);
        match object.request(|store, key| async move { store.delete(&key).await }) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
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

struct StagedUpload {
    file: File,
    prefix: Object,
}

impl Write for StagedUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged for StagedUpload {
    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn publish(mut self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()> {
        let target = self.prefix.join(path);
        let size_bytes = self.file.stream_position()?;
        if may_replace && size_bytes > PART_BYTES {
            let part_bytes = PART_BYTES.max(size_bytes.div_ceil(MAX_PARTS));
            return retry_when_cut_off(|| self.put_in_parts(&target, part_bytes));
        }
        self.file.rewind()?;
        let content = self.read_next(size_bytes)?;
        if may_replace {
            put(&target, &content, PutMode::Overwrite)
        } else {
            put_unless_present(&target, &content)
        }
    }
}

impl StagedUpload {
    fn read_next(&mut self, limit_bytes: u64) -> io::Result<Bytes> {
        let mut bytes = Vec::with_capacity(limit_bytes as usize);
        (&self.file).take(limit_bytes).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// An upload that fails is aborted, since its parts would be billed though no listing shows
    /// them. If the abort fails too, the first error is the one to report.
    fn put_in_parts(&mut self, target: &Object, part_bytes: u64) -> io::Result<()> {
        self.file.rewind()?;
        let mut upload =
            target.request(|store, key| async move { store.put_multipart(&key).await })?;
        if let Err(error) = self.send_parts(&mut *upload, part_bytes) {
            let _ = target.wait_for(async move { upload.abort().await });
            return Err(error);
        }
        target.wait_for(async move {
            if let Err(error) = upload.complete().await {
                let _ = upload.abort().await;
                return Err(error);
            }
            Ok(())
        })
    }

    fn send_parts(&mut self, upload: &mut dyn MultipartUpload, part_bytes: u64) -> io::Result<()> {
        loop {
            let part = self.read_next(part_bytes)?;
            if part.is_empty() {
                return Ok(());
            }
            self.prefix.wait_for(upload.put_part(part.into()))?;
        }
    }
}

fn put(target: &Object, content: &Bytes, mode: PutMode) -> io::Result<()> {
    target.request(|store, key| {
        let payload = content.clone().into();
        let options = mode.clone().into();
        async move { store.put_opts(&key, payload, options).await }
    })?;
    Ok(())
}

/// A conditional write settles a race with another export, but not every server has one.
fn put_unless_present(target: &Object, content: &Bytes) -> io::Result<()> {
    // This look is for the servers that ignore the condition.
    if target.size_bytes()?.is_some() {
        return Ok(());
    }
    if put(target, content, PutMode::Create).is_ok() {
        return Ok(());
    }
    // Either another export has won, or the server refuses conditions.
    if target.size_bytes()?.is_some() {
        return Ok(());
    }
    put(target, content, PutMode::Overwrite)
}
