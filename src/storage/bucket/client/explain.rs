//! Turns `object_store`'s errors into plain words.
//!
//! Its messages quote the server's whole answer, which can repeat the access key and the session
//! token. Only the status and the error's code are taken from that.

use std::fmt;
use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use object_store::client::{HttpError, HttpErrorKind};
use object_store::{CredentialProvider, Error};

use crate::storage::bucket::failure::{BucketFailure, CUT_OFF, UNEXPLAINED, causes};

/// What messages say about a connection.
pub(super) struct ConnectionNames {
    pub bucket: String,
    /// The server's URL, or the provider's name.
    pub endpoint: String,
    /// Where the credentials come from, in words that can follow "Check".
    pub credentials: String,
    /// The region that the server says the bucket is in.
    pub region: Arc<OnceLock<String>>,
}

fn failure(kind: ErrorKind, message: impl Into<String>) -> BucketFailure {
    let message = message.into();
    BucketFailure { kind, message }
}

impl ConnectionNames {
    /// The same failure as a [`BucketFailure`], with nothing left of the server's answer.
    pub(super) fn reword(&self, error: &Error) -> Error {
        self.explain(error).into()
    }

    fn explain(&self, error: &Error) -> BucketFailure {
        // A provider of credentials has explained its own failure.
        if let Some(explained) = BucketFailure::find_in(error) {
            return explained.clone();
        }
        let root_cause = causes(error).last().unwrap_or(error).to_string();
        if let Some(broken) = causes(error).find_map(|cause| cause.downcast_ref::<HttpError>()) {
            return self.explain_connection(broken.kind(), &root_cause);
        }
        if let Some(refusal) = Refusal::of(error, &root_cause) {
            return self.explain_refusal(&refusal);
        }
        let bad_key =
            causes(error).find_map(|cause| cause.downcast_ref::<object_store::path::Error>());
        if let Some(bad_key) = bad_key {
            let message =
                format!("a key cannot be used ({bad_key}). Rename it, or give a longer prefix");
            return failure(ErrorKind::Other, message);
        }
        let message = format!(
            "the answer from {} is not one that a bucket gives. Check the endpoint",
            self.endpoint
        );
        failure(ErrorKind::InvalidData, message)
    }

    fn explain_connection(&self, kind: HttpErrorKind, cause: &str) -> BucketFailure {
        let endpoint = &self.endpoint;
        match kind {
            HttpErrorKind::Connect | HttpErrorKind::Timeout => failure(
                ErrorKind::NotConnected,
                format!(
                    "{endpoint} cannot be reached ({cause}). Check the endpoint and the network"
                ),
            ),
            _ => failure(
                CUT_OFF,
                format!("the connection to {endpoint} keeps breaking ({cause}). Try again later"),
            ),
        }
    }

    fn explain_refusal(&self, refusal: &Refusal<'_>) -> BucketFailure {
        let ConnectionNames {
            bucket,
            endpoint,
            credentials,
            region,
        } = self;
        let mut kind = ErrorKind::Other;
        let message = if refusal.code == "NoSuchBucket" {
            format!("there is no bucket `{bucket}` at {endpoint}. Check its name, or create it")
        } else if matches!(refusal.code, "ExpiredToken" | "TokenRefreshRequired") {
            format!(
                "the session token has expired ({refusal}). Sign in again, or renew {credentials}"
            )
        } else if refusal.is_of_credentials() {
            format!("{endpoint} does not accept the credentials ({refusal}). Check {credentials}")
        } else if refusal.code == "NoSuchUpload" {
            // The answer to an upload's last request was lost, and the server has closed the upload.
            kind = CUT_OFF;
            format!("{endpoint} keeps losing the upload ({refusal}). Try again later")
        } else if refusal.code == "RequestTimeTooSkewed" {
            format!("{endpoint} finds this machine's clock wrong ({refusal}). Set the clock")
        } else if refusal.code == "AuthorizationHeaderMalformed" || refusal.is_bare_redirect {
            match region.get() {
                Some(region) => {
                    format!("bucket `{bucket}` is in the region {region}. Set AWS_REGION={region}")
                }
                None => {
                    format!("bucket `{bucket}` is in another region. Set AWS_REGION to its region")
                }
            }
        } else {
            return self.explain_status(refusal);
        };
        failure(kind, message)
    }

    fn explain_status(&self, refusal: &Refusal<'_>) -> BucketFailure {
        let endpoint = &self.endpoint;
        let credentials = &self.credentials;
        match refusal.status {
            Some(403) => failure(
                ErrorKind::PermissionDenied,
                format!("access is denied to {credentials} ({refusal})"),
            ),
            Some(404) => failure(ErrorKind::NotFound, "no object has this name"),
            Some(416) => failure(
                ErrorKind::InvalidData,
                "the object is shorter than it was. Try again",
            ),
            Some(408 | 429 | 500..) => failure(
                ErrorKind::Other,
                format!("{endpoint} keeps failing ({refusal}). Try again later"),
            ),
            _ => failure(
                UNEXPLAINED,
                format!(
                    "{endpoint} refuses the request ({refusal}). \
                     Check the endpoint, the region and {credentials}"
                ),
            ),
        }
    }
}

/// The parts of a server's error that are safe to show.
struct Refusal<'a> {
    /// `None` for a redirect, and for an error in the body of a response with status 200.
    status: Option<u16>,
    /// The `<Code>` in the body, such as `NoSuchBucket`, or else empty.
    code: &'a str,
    /// A redirect that names no other place, which is how S3 answers in the wrong region.
    is_bare_redirect: bool,
}

impl<'a> Refusal<'a> {
    /// `object_store` has a variant for a few statuses, and uses none of them for a listing. The
    /// type that holds every status, the body and the redirect is private, so those are read from
    /// its text, `root_cause`. Source: object_store 0.14, src/client/retry.rs, `RequestError`.
    fn of(error: &Error, root_cause: &'a str) -> Option<Refusal<'a>> {
        let status = match error {
            Error::Unauthenticated { .. } => Some(401),
            Error::PermissionDenied { .. } => Some(403),
            Error::NotFound { .. } => Some(404),
            _ => between(root_cause, "status code: ", " ").and_then(|text| text.parse().ok()),
        };
        let code = between(root_cause, "<Code>", "</Code>").filter(|text| is_error_code(text));
        let is_bare_redirect = root_cause.starts_with("Received redirect");
        if status.is_none() && code.is_none() && !is_bare_redirect {
            return None;
        }
        Some(Refusal {
            status,
            code: code.unwrap_or_default(),
            is_bare_redirect,
        })
    }

    fn is_of_credentials(&self) -> bool {
        const CODES: [&str; 3] = [
            "InvalidAccessKeyId",
            "SignatureDoesNotMatch",
            "InvalidToken",
        ];
        self.status == Some(401) || CODES.contains(&self.code)
    }
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "HTTP {}", self.status.unwrap_or(200))?;
        if !self.code.is_empty() {
            write!(out, " {}", self.code)?;
        }
        Ok(())
    }
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(before)?;
    let (inside, _) = rest.split_once(after)?;
    Some(inside)
}

/// An error's code is a few words in camel case, which sets it apart from an access key.
pub(super) fn is_error_code(text: &str) -> bool {
    text.len() < 64
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && text.contains(char::is_lowercase)
}

/// The failure to get credentials from the place that `credentials` describes.
pub(super) fn no_credentials(cause: Option<&str>, credentials: &str) -> Error {
    let cause = match cause {
        Some(cause) => format!(" ({cause})"),
        None => String::new(),
    };
    let message = format!("no credentials could be fetched{cause}. Check {credentials}");
    failure(ErrorKind::Other, message).into()
}

/// Wraps one of `object_store`'s own providers of credentials. Its errors look like the bucket's,
/// so a 404 from it would otherwise be taken for a missing object.
#[derive(Debug)]
pub(super) struct ExplainedCredentials<C> {
    pub provider: Arc<dyn CredentialProvider<Credential = C>>,
    /// As in [`ConnectionNames::credentials`].
    pub description: String,
}

#[async_trait]
impl<C: fmt::Debug + Send + Sync> CredentialProvider for ExplainedCredentials<C> {
    type Credential = C;

    async fn get_credential(&self) -> object_store::Result<Arc<C>> {
        let fetched = self.provider.get_credential().await;
        fetched.map_err(|_| no_credentials(None, &self.description))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explain(error: &Error) -> String {
        let names = ConnectionNames {
            bucket: "logs".into(),
            endpoint: "S3".into(),
            credentials: "the keys".into(),
            region: Arc::default(),
        };
        names.explain(error).message
    }

    fn untyped(cause: &str) -> Error {
        Error::Generic {
            store: "S3",
            source: cause.into(),
        }
    }

    #[derive(Debug)]
    struct Refusing;

    #[async_trait]
    impl CredentialProvider for Refusing {
        type Credential = ();

        async fn get_credential(&self) -> object_store::Result<Arc<()>> {
            Err(untyped("POST /?Token=SECRET in 1s - status code: 403 "))
        }
    }

    #[test]
    fn a_failed_request_for_credentials_is_not_blamed_on_the_bucket() {
        let credentials = ExplainedCredentials {
            provider: Arc::new(Refusing),
            description: "the keys".to_owned(),
        };
        let error = futures::executor::block_on(credentials.get_credential()).unwrap_err();
        assert_eq!(
            explain(&error),
            "no credentials could be fetched. Check the keys"
        );
        let error = untyped("GET /logs/latest/a in 1s - status code: 404 Not Found: ");
        assert_eq!(explain(&error), "no object has this name");
    }

    #[test]
    fn a_status_is_taken_from_the_type_where_there_is_one() {
        let error = Error::PermissionDenied {
            path: "a".to_owned(),
            source: "any words <Code>AccessDenied</Code> SECRET".into(),
        };
        assert_eq!(
            explain(&error),
            "access is denied to the keys (HTTP 403 AccessDenied)"
        );
    }
}
