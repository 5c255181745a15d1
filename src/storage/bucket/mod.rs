//! `s3://` and `gs://` locations, behind blocking calls.
//!
//! [`Connections`] turns a URL into an [`Object`], which can be looked up, listed and read. Each
//! call of the library opens its own connections, so it uses the credentials and settings of its
//! own time. A connection lasts for as long as any object that came from it.

#[cfg(feature = "buckets")]
mod client;
mod download;
mod failure;
mod object;
mod url;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use object_store::ObjectStore;

#[cfg(feature = "buckets")]
use self::client::connect;
#[cfg(feature = "query")]
pub(crate) use self::failure::plain_cause;
pub(crate) use self::object::{Object, retry_when_cut_off};
use self::url::ObjectUrl;
pub(crate) use self::url::{is_url, without_secrets};
use crate::runtime::BackgroundRuntime;

const REQUEST_THREADS: usize = 2;

/// The connections that one call has opened, so that it connects to each bucket once.
#[derive(Default)]
pub(crate) struct Connections {
    /// Requests run on a runtime of their own, so that they work from any thread and a busy query
    /// cannot stall them. It is started by the first URL.
    runtime: Option<Arc<BackgroundRuntime>>,
    /// By the bucket's URL.
    stores: HashMap<String, Arc<dyn ObjectStore>>,
}

impl Connections {
    /// The object or prefix that `url` names. This reads the settings, and makes no request.
    pub(crate) fn object(&mut self, url: &str) -> io::Result<Object> {
        let url = ObjectUrl::parse(url).map_err(io::Error::other)?;
        let bucket_url = format!("{}://{}", url.scheme, url.bucket);
        let runtime = self.runtime()?;
        let store = match self.stores.get(&bucket_url) {
            Some(store) => Arc::clone(store),
            None => connect(&url, &runtime)?,
        };
        self.stores.insert(bucket_url.clone(), Arc::clone(&store));
        Ok(Object::new(store, bucket_url.into(), url.key, runtime))
    }

    fn runtime(&mut self) -> io::Result<Arc<BackgroundRuntime>> {
        if let Some(runtime) = &self.runtime {
            return Ok(Arc::clone(runtime));
        }
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = BackgroundRuntime::start(builder.worker_threads(REQUEST_THREADS))?;
        Ok(Arc::clone(self.runtime.insert(Arc::new(runtime))))
    }
}

#[cfg(not(feature = "buckets"))]
fn connect(_: &ObjectUrl<'_>, _: &Arc<BackgroundRuntime>) -> io::Result<Arc<dyn ObjectStore>> {
    Err(io::Error::other(
        "this build cannot read URLs; build steplake with its `buckets` feature",
    ))
}
