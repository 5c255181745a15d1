//! A key in a bucket, and the blocking requests that can be made about it.

use std::fmt;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use super::download::Download;
use super::failure::{BucketFailure, CUT_OFF, UNEXPLAINED, to_io_error};
use crate::runtime::BackgroundRuntime;

const RETRIES_WHEN_CUT_OFF: usize = 3;
/// How many of a listing's empty objects are looked up at once.
const CONCURRENT_LOOKUPS: usize = 16;

/// A key, or a prefix of keys, in a bucket. It can be dropped anywhere, in async code too.
#[derive(Clone)]
pub(crate) struct Object {
    /// It keeps the runtime alive by itself, so a query engine can hold it without the object.
    pub store: Arc<dyn ObjectStore>,
    /// Such as `s3://logs`.
    pub bucket_url: Arc<str>,
    pub key: Key,
    runtime: Arc<BackgroundRuntime>,
}

/// Repeats `attempt` when its connection breaks. `object_store` retries most passing errors by
/// itself, but not a listing, a removal or the end of an upload that was cut off.
pub(crate) fn retry_when_cut_off<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut retries = 0;
    loop {
        match attempt() {
            Err(error) if error.kind() == CUT_OFF && retries < RETRIES_WHEN_CUT_OFF => retries += 1,
            result => return result,
        }
    }
}

impl Object {
    pub(super) fn new(
        store: Arc<dyn ObjectStore>,
        bucket_url: Arc<str>,
        key: Key,
        runtime: Arc<BackgroundRuntime>,
    ) -> Object {
        Object {
            store,
            bucket_url,
            key,
            runtime,
        }
    }

    /// Another object of the same bucket.
    pub(crate) fn with_key(&self, key: Key) -> Object {
        Object {
            key,
            ..self.clone()
        }
    }

    /// The object at `relative` under this prefix.
    pub(crate) fn join(&self, relative: &str) -> Object {
        let relative = Key::from(relative);
        self.with_key(self.key.parts().chain(relative.parts()).collect())
    }

    /// Runs `request` on the bucket's runtime, and blocks until it ends.
    pub(crate) fn wait_for<T: Send + 'static>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> io::Result<T> {
        // Tokio's own `block_on` would panic on a thread that belongs to another runtime.
        let task = self.runtime.handle().spawn(request);
        let response = futures::executor::block_on(task).map_err(io::Error::other)?;
        response.map_err(to_io_error)
    }

    /// Makes a request about this key, and makes it again if it is cut off. So it must be harmless
    /// to repeat.
    pub(crate) fn request<T, F>(
        &self,
        start: impl Fn(Arc<dyn ObjectStore>, Key) -> F,
    ) -> io::Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        retry_when_cut_off(|| self.wait_for(start(Arc::clone(&self.store), self.key.clone())))
    }

    /// The size, or `None` if there is no such object.
    pub(crate) fn size_bytes(&self) -> io::Result<Option<u64>> {
        if self.key.is_root() {
            return Ok(None);
        }
        match self.request(|store, key| async move { store.head(&key).await }) {
            // Some servers answer for a folder as if it were an empty object.
            Ok(found) if found.size == 0 && self.is_folder_if_listable()? => Ok(None),
            Ok(found) => Ok(Some(found.size)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            // Access is often granted to `logs/*`, which leaves out `logs` itself. And if the keys
            // are wrong, only the answer to a listing has a body that says so.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && self.is_folder()? => {
                Ok(None)
            }
            // That body also tells an expired token from any other bad request.
            Err(error) if error.kind() == UNEXPLAINED => self.is_folder().and(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// Access to one object need not include the right to list.
    fn is_folder_if_listable(&self) -> io::Result<bool> {
        match self.is_folder() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(false),
            listed => listed,
        }
    }

    fn is_folder(&self) -> io::Result<bool> {
        Ok(!self.first_keys(1)?.is_empty())
    }

    /// Up to `count` of the keys under this prefix.
    pub(crate) fn first_keys(&self, count: usize) -> io::Result<Vec<Key>> {
        self.request(|store, key| {
            let listing = store.list(Some(&key)).take(count);
            listing.map_ok(|object| object.location).try_collect()
        })
    }

    /// Every object under this prefix, in order of key.
    pub(crate) fn list(&self) -> io::Result<Vec<ObjectMeta>> {
        let mut objects = self.request(list_files)?;
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(objects)
    }

    /// The content as a stream, and its size in bytes.
    pub(crate) fn open(&self) -> io::Result<(impl Read + Send + use<>, u64)> {
        let download = Download::start(self)?;
        let size_bytes = download.size_bytes;
        Ok((download, size_bytes))
    }
}

async fn list_files(
    store: Arc<dyn ObjectStore>,
    prefix: Key,
) -> object_store::Result<Vec<ObjectMeta>> {
    let mut listing = store
        .list(Some(&prefix))
        .map_ok(|object| unless_folder_marker(Arc::clone(&store), object))
        .try_buffered(CONCURRENT_LOOKUPS);
    let mut files = Vec::new();
    while let Some(listed) = listing.try_next().await? {
        if let Some(file) = listed {
            files.push(file);
        }
    }
    Ok(files)
}

/// Some tools mark a folder with an empty object called `name/`. `object_store` lists that without
/// its slash, so only a request for `name` tells it from an empty file.
async fn unless_folder_marker(
    store: Arc<dyn ObjectStore>,
    object: ObjectMeta,
) -> object_store::Result<Option<ObjectMeta>> {
    if object.size > 0 {
        return Ok(Some(object));
    }
    // A policy for `name/*` denies `name`, where another would say that it is not there.
    let is_absent = |failure: &BucketFailure| {
        matches!(
            failure.kind,
            ErrorKind::NotFound | ErrorKind::PermissionDenied
        )
    };
    match store.head(&object.location).await {
        Ok(_) => Ok(Some(object)),
        Err(error) if BucketFailure::find_in(&error).is_some_and(is_absent) => Ok(None),
        Err(error) => Err(error),
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.bucket_url, self.key)
    }
}
