//! `s3://` and `gs://` locations, behind blocking calls.

#[cfg(feature = "buckets")]
mod aws;
#[cfg(feature = "buckets")]
mod client;
mod download;
#[cfg(feature = "buckets")]
mod failure;
#[cfg(feature = "buckets")]
mod google;

use std::collections::HashMap;
use std::error::Error as _;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

#[cfg(feature = "buckets")]
use self::client::connect;

/// The kind of a failure in which the connection broke part way.
const CUT_OFF: ErrorKind = ErrorKind::ConnectionAborted;
/// The store's name in errors that have been reworded.
#[cfg(any(feature = "buckets", feature = "query"))]
const REWORDED: &str = "bucket";
const RETRIES_WHEN_CUT_OFF: usize = 3;
const CONCURRENT_LOOKUPS: usize = 16;

/// A key, or a prefix of keys, in a bucket.
#[derive(Clone)]
pub(crate) struct Object {
    pub store: Arc<dyn ObjectStore>,
    /// Such as `s3://logs`.
    pub bucket_url: Arc<str>,
    pub key: Key,
}

pub(crate) fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| {
        scheme.len() > 1 && scheme.bytes().all(|b| b.is_ascii_alphanumeric())
    })
}

/// An argument as it may be printed: a URL loses its `user:password@`, and a signed one its query.
pub(crate) fn without_secrets(argument: &Path) -> String {
    let text = argument.to_string_lossy();
    let Some((scheme, mut rest)) = text.split_once("://").filter(|_| is_url(&text)) else {
        return text.into_owned();
    };
    // In a bucket, `?` is part of the key.
    if !matches!(scheme, "s3" | "gs") || has_login(rest) {
        rest = rest
            .split_once('?')
            .filter(|(_, query)| query.contains('='))
            .map_or(rest, |(before, _)| before);
    }
    // A secret key can hold slashes, so it may run on past what looks like the host.
    match rest.rsplit_once('@').filter(|_| has_login(rest)) {
        Some((_, place)) => format!("{scheme}://***@{place}"),
        None => format!("{scheme}://{rest}"),
    }
}

fn has_login(after_scheme: &str) -> bool {
    after_scheme.contains('@')
        && after_scheme
            .split('/')
            .next()
            .is_some_and(|host| host.contains([':', '@']))
}

/// Requests run on a runtime of their own, so that they work from any thread, and a busy query cannot stall them.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
    });
    RUNTIME
        .as_ref()
        .map_err(|error| io::Error::other(error.to_string()))
}

pub(crate) fn block_on<T: Send + 'static>(
    request: impl Future<Output = object_store::Result<T>> + Send + 'static,
) -> io::Result<T> {
    let result =
        futures::executor::block_on(runtime()?.spawn(request)).map_err(io::Error::other)?;
    // The client has put a plain message inside.
    result.map_err(|error| {
        match error
            .source()
            .and_then(|cause| cause.downcast_ref::<io::Error>())
        {
            Some(plain) => io::Error::new(plain.kind(), plain.to_string()),
            None => error.into(),
        }
    })
}

/// Repeats `attempt` when its connection breaks. `object_store` retries most passing errors by itself, but not a
/// listing, a removal or the end of an upload that was cut off.
pub(crate) fn retry_when_cut_off<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut retries = 0;
    loop {
        match attempt() {
            Err(error) if error.kind() == CUT_OFF && retries < RETRIES_WHEN_CUT_OFF => retries += 1,
            result => return result,
        }
    }
}

/// The plain message of a bucket's failure, out of the text of an error that has wrapped it.
#[cfg(feature = "query")]
pub(crate) fn plain_cause(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    plain_message(&error.to_string()).map(str::to_owned)
}

#[cfg(feature = "query")]
fn plain_message(wrapped: &str) -> Option<&str> {
    wrapped
        .split_once(&format!("Generic {REWORDED} error: "))
        .map(|(_, plain)| plain)
}

#[cfg(not(feature = "buckets"))]
fn connect(_scheme: &str, _bucket: &str) -> io::Result<Arc<dyn ObjectStore>> {
    Err(io::Error::other(
        "this build cannot read URLs; build steplake with its `buckets` feature",
    ))
}

/// The scheme, the bucket and the key.
fn split_url(url: &str) -> Result<(&str, &str, Key), &'static str> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    if !matches!(scheme, "s3" | "gs") {
        return Err(
            "only s3:// and gs:// URLs are supported. Use one of those, or download the file first",
        );
    }
    if has_login(rest) {
        return Err(
            "a URL may not hold credentials. Give them in the provider's environment variables or files",
        );
    }
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if !bucket.starts_with(char::is_alphanumeric) || !bucket.bytes().all(is_allowed) {
        return Err(
            "the URL does not start with a bucket's name. Write it as s3://BUCKET/KEY or gs://BUCKET/KEY",
        );
    }
    let key = Key::parse(key.trim_end_matches('/'));
    Ok((
        scheme,
        bucket,
        key.map_err(|_| "a key may not hold `//`, `.` or `..` as a part, or a control character")?,
    ))
}

/// The connections that one call has opened, so that it connects to each bucket once.
#[derive(Default)]
pub(crate) struct Connections {
    stores: HashMap<String, Arc<dyn ObjectStore>>,
}

impl Connections {
    /// The object or prefix that `url` names.
    pub(crate) fn object(&mut self, url: &str) -> io::Result<Object> {
        let (scheme, bucket, key) = split_url(url).map_err(io::Error::other)?;
        let bucket_url = format!("{scheme}://{bucket}");
        let store = self
            .stores
            .get(&bucket_url)
            .cloned()
            .map_or_else(|| connect(scheme, bucket), Ok)?;
        self.stores.insert(bucket_url.clone(), Arc::clone(&store));
        Ok(Object {
            store,
            bucket_url: bucket_url.into(),
            key,
        })
    }
}

impl Object {
    pub(crate) fn with_key(&self, key: Key) -> Object {
        Object {
            key,
            ..self.clone()
        }
    }

    /// The object at `relative` under this prefix.
    pub(crate) fn join(&self, relative: &str) -> Object {
        self.with_key(
            self.key
                .parts()
                .chain(Key::from(relative).parts())
                .collect(),
        )
    }

    /// Makes a request that is harmless to repeat.
    pub(crate) fn request<
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    >(
        &self,
        start: impl Fn(Arc<dyn ObjectStore>, Key) -> F,
    ) -> io::Result<T> {
        retry_when_cut_off(|| block_on(start(Arc::clone(&self.store), self.key.clone())))
    }

    /// The size, or `None` if there is no such object.
    pub(crate) fn size_bytes(&self) -> io::Result<Option<u64>> {
        if self.key.is_root() {
            return Ok(None);
        }
        match self.request(|store, key| async move { store.head(&key).await }) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            // Access is often granted to `logs/*`, which leaves out `logs` itself. And where the keys are wrong, only
            // a listing's answer has a body that says so.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                if self.first_keys(1)?.is_empty() {
                    Err(error)
                } else {
                    Ok(None)
                }
            }
            // Some servers answer for a folder as if it were an empty object.
            Ok(object)
                if object.size == 0 && !self.first_keys(1).unwrap_or_default().is_empty() =>
            {
                Ok(None)
            }
            result => Ok(Some(result?.size)),
        }
    }

    /// Up to `count` of the keys under this prefix.
    pub(crate) fn first_keys(&self, count: usize) -> io::Result<Vec<Key>> {
        self.request(|store, key| {
            store
                .list(Some(&key))
                .take(count)
                .map_ok(|object| object.location)
                .try_collect()
        })
    }

    /// Every object under this prefix, in order of key.
    pub(crate) fn list(&self) -> io::Result<Vec<ObjectMeta>> {
        let mut objects: Vec<ObjectMeta> = self.request(|store, key| {
            let listing = store.list(Some(&key));
            let unless_folder = move |object| unless_folder(Arc::clone(&store), object);
            let found = listing
                .map_ok(unless_folder)
                .try_buffered(CONCURRENT_LOOKUPS);
            found.try_filter_map(futures::future::ok).try_collect()
        })?;
        objects.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(objects)
    }

    /// The content as a stream, and its size.
    pub(crate) fn open(&self) -> io::Result<(impl Read + Send + use<>, u64)> {
        download::start(self)
    }
}

/// Consoles and TensorFlow mark a folder with an empty object `name/`. It is listed without its slash, so only
/// asking for it tells it from an empty file.
async fn unless_folder(
    store: Arc<dyn ObjectStore>,
    object: ObjectMeta,
) -> object_store::Result<Option<ObjectMeta>> {
    let is_file = object.size > 0 || store.head(&object.location).await.is_ok();
    Ok(is_file.then_some(object))
}

impl std::fmt::Display for Object {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.bucket_url, self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_in_a_url_are_hidden_and_keys_are_not() {
        for (given, shown) in [
            ("s3://id:se/cr+et@logs/a", "s3://***@logs/a"),
            ("gs://token@logs", "gs://***@logs"),
            (
                "https://me:pw@host/a?X-Amz-Signature=1",
                "https://***@host/a",
            ),
            ("https://host/a?X-Amz-Signature=1", "https://host/a"),
            ("s3://logs/me@host/lr=1?b=2", "s3://logs/me@host/lr=1?b=2"),
            ("logs/a:b@c", "logs/a:b@c"),
        ] {
            assert_eq!(without_secrets(Path::new(given)), shown);
        }
    }

    #[test]
    #[cfg(feature = "query")]
    fn a_plain_message_is_found_again_in_the_text_that_wraps_it() {
        let error = object_store::Error::Generic {
            store: REWORDED,
            source: "it is down".into(),
        };
        assert_eq!(
            plain_message(&format!("Parquet error: {error}")),
            Some("it is down")
        );
        assert_eq!(plain_message("Parquet error: bad footer"), None);
    }

    #[test]
    fn a_url_is_a_scheme_a_bucket_and_a_literal_key() {
        assert_eq!(
            split_url("s3://logs/a b/%41?//"),
            Ok(("s3", "logs", Key::parse("a b/%41?").unwrap()))
        );
        assert_eq!(split_url("gs://logs"), Ok(("gs", "logs", Key::ROOT)));
        for url in [
            "s3://",
            "s3:///a",
            "s3://a b/c",
            "s3://../c",
            "s3://id:secret@logs",
            "s3://a/b//c",
            "ftp://a/b",
        ] {
            assert!(split_url(url).is_err(), "{url}");
        }
    }
}
