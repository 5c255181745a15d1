//! Looks at S3's answers before `object_store` does, for two things that it would lose.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

use super::is_region_name;

const BAD_REQUEST: u16 = 400;
/// `object_store` retries this status.
const REQUEST_TIMEOUT: u16 = 408;

/// Makes the connections of one bucket.
#[derive(Debug, Default)]
pub(super) struct Connector {
    /// The bucket's region, once an answer has named it.
    pub region: Arc<OnceLock<String>>,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Connection {
            client: ReqwestConnector::default().connect(options)?,
            region: Arc::clone(&self.region),
        }))
    }
}

#[derive(Debug)]
struct Connection {
    client: HttpClient,
    region: Arc<OnceLock<String>>,
}

#[async_trait]
impl HttpService for Connection {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.client.execute(request).await?;
        let region = response
            .headers()
            .get("x-amz-bucket-region")
            .and_then(|it| it.to_str().ok());
        if let Some(region) = region.filter(|text| is_region_name(text)) {
            self.region.get_or_init(|| region.to_owned());
        }
        if response.status() != BAD_REQUEST {
            return Ok(response);
        }
        // S3 gives status 400 for an upload that stalled, and advises a retry (Amazon S3 API
        // Reference, "Error responses", `RequestTimeout`).
        let (mut head, body) = response.into_parts();
        let body = body.bytes().await?;
        if memchr::memmem::find(&body, b"<Code>RequestTimeout</Code>").is_some() {
            head.status = REQUEST_TIMEOUT.try_into().unwrap_or(head.status);
        }
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}
