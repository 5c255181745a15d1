//! The one way to a bucket, for reading, writing and queries alike. It rewords every error on the way out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientOptions, CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult,
    MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions,
    PutPayload, PutResult, Result, RetryConfig, UploadPart,
};

use super::failure::Service;
use super::{REWORDED, aws, google, runtime};

/// Ranges this close are fetched as one. `object_store`'s 1 MiB would span most of a row group.
const MAX_GAP_BYTES: u64 = 64 << 10;

/// The environment's variables that are not blank.
pub(super) type Variables = BTreeMap<String, String>;

pub(super) fn connect(scheme: &str, bucket: &str) -> io::Result<Arc<dyn ObjectStore>> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_str()?.trim().to_owned()))
        })
        .filter(|(_, value)| !value.is_empty());
    let connect = if scheme == "s3" {
        aws::connect
    } else {
        google::connect
    };
    let (store, service) = connect(bucket, variables.collect()).map_err(io::Error::other)?;
    Ok(Arc::new(Client {
        store,
        service: Arc::new(service),
    }))
}

/// A transfer may take as long as it needs, provided that it does not stall.
pub(super) fn options(endpoint: Option<&str>) -> ClientOptions {
    let is_http = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
    ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(120))
        .with_allow_http(is_http)
}

pub(super) fn retries(max_attempts: Option<usize>) -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(200),
        ..BackoffConfig::default()
    };
    let max_retries = max_attempts.map_or(10, |attempts| attempts.saturating_sub(1));
    RetryConfig {
        backoff,
        max_retries,
        ..RetryConfig::default()
    }
}

/// `object_store` panics on an endpoint that makes no valid request. The message leaves the value out, as it may
/// hold a password.
pub(super) fn check_endpoint(text: &str, setting: &str) -> Result<String, String> {
    let is_plain = |url: &url::Url| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:/[]%~".contains(&byte);
        matches!(url.scheme(), "http" | "https") && url.as_str().bytes().all(is_allowed)
    };
    let url = url::Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        format!("{setting} is not a usable endpoint. Write it as https://HOST[:PORT], with no user or password")
    })?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// `object_store` panics on a credential that cannot go in a header.
pub(super) fn check_header(value: Option<&String>, setting: &str) -> Result<(), String> {
    if value.is_none_or(|value| value.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Ok(());
    }
    Err(format!(
        "{setting} holds a space, a line break or a character outside ASCII. Set it again"
    ))
}

struct Client {
    store: Arc<dyn ObjectStore>,
    service: Arc<Service>,
}

impl Client {
    fn reword(&self) -> impl Fn(object_store::Error) -> object_store::Error + Send + use<> {
        let service = Arc::clone(&self.service);
        move |error| service.reword(&error)
    }
}

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.service.bucket)
    }
}

/// The store's own would show its settings.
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
        self.store
            .put_opts(key, payload, options)
            .await
            .map_err(self.reword())
    }

    async fn put_multipart_opts(
        &self,
        key: &Key,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let upload = self
            .store
            .put_multipart_opts(key, options)
            .await
            .map_err(self.reword())?;
        Ok(Box::new(Upload {
            upload,
            service: Arc::clone(&self.service),
        }))
    }

    async fn get_opts(&self, key: &Key, options: GetOptions) -> Result<GetResult> {
        // A connection lives on the runtime that opened it, and a query's runtime ends with its session.
        let runtime = runtime().map_err(|error| object_store::Error::Generic {
            store: REWORDED,
            source: error.into(),
        })?;
        let (store, key) = (Arc::clone(&self.store), key.clone());
        let response = runtime.spawn(async move { store.get_opts(&key, options).await });
        let mut response = response.await?.map_err(self.reword())?;
        if let GetResultPayload::Stream(body) = response.payload {
            response.payload = GetResultPayload::Stream(body.map_err(self.reword()).boxed());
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
        self.store
            .delete_stream(keys)
            .map_err(self.reword())
            .boxed()
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.store.list(prefix).map_err(self.reword()).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Key>) -> Result<ListResult> {
        self.store
            .list_with_delimiter(prefix)
            .await
            .map_err(self.reword())
    }

    async fn copy_opts(&self, from: &Key, to: &Key, options: CopyOptions) -> Result<()> {
        self.store
            .copy_opts(from, to, options)
            .await
            .map_err(self.reword())
    }
}

struct Upload {
    upload: Box<dyn MultipartUpload>,
    service: Arc<Service>,
}

impl fmt::Debug for Upload {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "an upload to {}", self.service.bucket)
    }
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        let service = Arc::clone(&self.service);
        self.upload
            .put_part(part)
            .map_err(move |error| service.reword(&error))
            .boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.upload
            .complete()
            .await
            .map_err(|error| self.service.reword(&error))
    }

    async fn abort(&mut self) -> Result<()> {
        self.upload
            .abort()
            .await
            .map_err(|error| self.service.reword(&error))
    }
}
