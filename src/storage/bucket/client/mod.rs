//! The one way to a bucket, for reading, writing and queries alike.
//!
//! `aws` and `google` each build one of `object_store`'s stores from the user's settings.
//! [`Client`] wraps it, and rewords every error on the way out so that none can show a secret.

mod aws;
mod explain;
mod google;
mod settings;

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload,
    PutResult, Result, UploadPart,
};

use self::explain::ConnectionNames;
use self::settings::Variables;
use super::url::ObjectUrl;
use crate::runtime::BackgroundRuntime;

/// Ranges this close are fetched as one. `object_store`'s 1 MiB would span most of a row group.
const MAX_GAP_BYTES: u64 = 64 << 10;

/// A store as `object_store` builds it, whose errors are not yet safe to show.
struct RawStore {
    store: Arc<dyn ObjectStore>,
    names: ConnectionNames,
}

/// A store for the URL's bucket, with the settings that hold at this moment.
pub(super) fn connect(
    url: &ObjectUrl<'_>,
    runtime: &Arc<BackgroundRuntime>,
) -> io::Result<Arc<dyn ObjectStore>> {
    let variables = Variables::of_process();
    let connected = match url.scheme {
        "s3" => aws::connect(url.bucket, &variables),
        _ => google::connect(url.bucket, &variables),
    };
    let RawStore { store, names } = connected.map_err(io::Error::other)?;
    Ok(Arc::new(Client {
        store,
        names: Arc::new(names),
        runtime: Arc::clone(runtime),
    }))
}

#[derive(Clone)]
struct Client {
    store: Arc<dyn ObjectStore>,
    names: Arc<ConnectionNames>,
    runtime: Arc<BackgroundRuntime>,
}

impl Client {
    /// A function for `map_err`. It holds the whole client, so that a stream which outlives its
    /// store still has a runtime to drive its connection.
    fn reworder(&self) -> impl Fn(Error) -> Error + Send + use<> {
        let client = self.clone();
        move |error| client.reword(&error)
    }

    fn reword(&self, error: &Error) -> Error {
        self.names.reword(error)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.names.bucket)
    }
}

/// Shows none of the store's settings.
impl fmt::Debug for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[async_trait]
impl ObjectStore for Client {
    async fn put_opts(
        &self,
        key: &Key,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let response = self.store.put_opts(key, payload, options).await;
        response.map_err(self.reworder())
    }

    async fn put_multipart_opts(
        &self,
        key: &Key,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let response = self.store.put_multipart_opts(key, options).await;
        Ok(Box::new(RewordedUpload {
            upload: response.map_err(self.reworder())?,
            client: self.clone(),
        }))
    }

    async fn get_opts(&self, key: &Key, options: GetOptions) -> Result<GetResult> {
        // A query calls this from its own runtime. A pooled connection is driven by the runtime
        // that opened it, so the request moves to the one that lasts as long as the pool.
        let store = Arc::clone(&self.store);
        let key = key.clone();
        let request = async move { store.get_opts(&key, options).await };
        let response = self.runtime.handle().spawn(request).await?;

        let mut response = response.map_err(self.reworder())?;
        if let GetResultPayload::Stream(body) = response.payload {
            response.payload = GetResultPayload::Stream(body.map_err(self.reworder()).boxed());
        }
        Ok(response)
    }

    async fn get_ranges(&self, key: &Key, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        object_store::coalesce_ranges(ranges, |range| self.get_range(key, range), MAX_GAP_BYTES)
            .await
    }

    fn delete_stream(
        &self,
        keys: BoxStream<'static, Result<Key>>,
    ) -> BoxStream<'static, Result<Key>> {
        let responses = self.store.delete_stream(keys);
        responses.map_err(self.reworder()).boxed()
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.store.list(prefix).map_err(self.reworder()).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Key>) -> Result<ListResult> {
        let response = self.store.list_with_delimiter(prefix).await;
        response.map_err(self.reworder())
    }

    async fn copy_opts(&self, from: &Key, to: &Key, options: CopyOptions) -> Result<()> {
        let response = self.store.copy_opts(from, to, options).await;
        response.map_err(self.reworder())
    }
}

/// An upload in parts, with its errors reworded.
struct RewordedUpload {
    upload: Box<dyn MultipartUpload>,
    client: Client,
}

impl fmt::Debug for RewordedUpload {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "an upload to {}", self.client)
    }
}

#[async_trait]
impl MultipartUpload for RewordedUpload {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        let response = self.upload.put_part(part);
        response.map_err(self.client.reworder()).boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.upload.complete().await.map_err(self.client.reworder())
    }

    async fn abort(&mut self) -> Result<()> {
        self.upload.abort().await.map_err(self.client.reworder())
    }
}
