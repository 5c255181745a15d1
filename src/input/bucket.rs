//! `s3://` and `gs://` locations, behind blocking calls.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{Arc, LazyLock, Mutex};

use bytes::{Buf, Bytes};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use crate::parallel::lock;

/// A key, or a prefix of keys, in a bucket.
#[derive(Clone)]
pub(crate) struct Object {
    pub store: Arc<dyn ObjectStore>,
    /// Such as `s3://logs`.
    pub bucket_url: Arc<str>,
    pub key: Key,
}

pub(crate) fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|b| b.is_ascii_alphanumeric()))
}

/// Runs a request on a runtime of its own, so that it works from any thread.
pub(crate) fn block_on<T: Send + 'static>(
    request: impl Future<Output = object_store::Result<T>> + Send + 'static,
) -> io::Result<T> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build());
    let runtime = RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
    futures::executor::block_on(runtime.spawn(request)).map_err(io::Error::other)?.map_err(io::Error::from)
}

impl Object {
    pub(crate) fn parse(url: &str) -> io::Result<Object> {
        static STORES: LazyLock<Mutex<HashMap<String, Arc<dyn ObjectStore>>>> = LazyLock::new(Mutex::default);
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let bucket_url = format!("{scheme}://{bucket}");
        let mut stores = lock(&STORES);
        let store = stores.get(&bucket_url).cloned().map_or_else(|| connect(scheme, bucket), Ok)?;
        stores.insert(bucket_url.clone(), Arc::clone(&store));
        Ok(Object { store, bucket_url: bucket_url.into(), key: Key::parse(key).map_err(io::Error::other)? })
    }

    pub(crate) fn with_key(&self, key: Key) -> Object {
        Object { key, ..self.clone() }
    }

    /// The object at `relative` under this prefix.
    pub(crate) fn join(&self, relative: &str) -> Object {
        self.with_key(self.key.parts().chain(Key::from(relative).parts()).collect())
    }

    /// The size, or `None` if there is no such object.
    pub(crate) fn size_bytes(&self) -> io::Result<Option<u64>> {
        if self.key.as_ref().is_empty() {
            return Ok(None);
        }
        let Object { store, key, .. } = self.clone();
        match block_on(async move { store.head(&key).await }) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => Ok(Some(result?.size)),
        }
    }

    /// Every object under this prefix, in order of key.
    pub(crate) fn list(&self) -> io::Result<Vec<ObjectMeta>> {
        let mut objects: Vec<_> = block_on(self.store.list(Some(&self.key)).try_collect())?;
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(objects)
    }

    /// The content as a stream, and its size.
    pub(crate) fn open(&self) -> io::Result<(impl Read + Send + use<>, u64)> {
        let Object { store, key, .. } = self.clone();
        let response = block_on(async move { store.get(&key).await })?;
        let size_bytes = response.meta.size;
        Ok((Download { stream: Some(response.into_stream()), chunk: Bytes::new() }, size_bytes))
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.bucket_url, self.key)
    }
}

#[cfg(feature = "buckets")]
fn connect(scheme: &str, bucket: &str) -> io::Result<Arc<dyn ObjectStore>> {
    Ok(match scheme {
        "s3" => Arc::new(object_store::aws::AmazonS3Builder::from_env().with_bucket_name(bucket).build()?),
        "gs" => Arc::new(object_store::gcp::GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket).build()?),
        _ => return Err(io::Error::other("only s3:// and gs:// URLs are supported; download the file first")),
    })
}

#[cfg(not(feature = "buckets"))]
fn connect(_scheme: &str, _bucket: &str) -> io::Result<Arc<dyn ObjectStore>> {
    Err(io::Error::other("this build cannot read URLs; build steplake with its `buckets` feature"))
}

struct Download {
    stream: Option<BoxStream<'static, object_store::Result<Bytes>>>,
    chunk: Bytes,
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let Some(mut stream) = self.stream.take() else { return Ok(0) };
            if let Some((chunk, stream)) =
                block_on(async { Ok(stream.next().await.transpose()?.map(|chunk| (chunk, stream))) })?
            {
                (self.chunk, self.stream) = (chunk, Some(stream));
            }
        }
        let count = out.len().min(self.chunk.len());
        self.chunk.copy_to_slice(&mut out[..count]);
        Ok(count)
    }
}
