//! A bucket's errors in plain words.
//!
//! `object_store`'s messages quote the server's whole answer, which can repeat the access key and the session
//! token. Only the status and the error's code are taken from it.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};

use object_store::Error;
use object_store::client::{HttpError, HttpErrorKind};

use super::{CUT_OFF, REWORDED};

/// What messages need to know about a connection.
pub(super) struct Service {
    pub bucket: String,
    /// The URL, or the provider's name.
    pub endpoint: String,
    /// Where the credentials came from, in words that follow "Check".
    pub credentials: String,
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

impl Service {
    /// The result holds an [`io::Error`] with the message, and nothing of `error`.
    pub(super) fn reword(&self, error: &Error) -> Error {
        let (kind, message) = self.explain(error);
        Error::Generic {
            store: REWORDED,
            source: Box::new(io::Error::new(kind, message)),
        }
    }

    fn explain(&self, error: &Error) -> (ErrorKind, String) {
        let Service {
            bucket,
            endpoint,
            credentials,
        } = self;
        let causes: Vec<_> =
            std::iter::successors(Some(error as &dyn StdError), |cause| (*cause).source())
                .collect();
        let (text, root) = (
            error.to_string(),
            causes.last().map(ToString::to_string).unwrap_or_default(),
        );

        // Requests for credentials go elsewhere, and their URL can hold a token.
        let is_about_credentials = [
            "/latest/",
            "/computeMetadata/",
            "//169.254.",
            "//sts.",
            "//oauth2.",
            " REDACTED ",
        ];
        let request = between(&text, "Error performing", " in ").map(|it| format!("{it} "));
        if request.is_some_and(|it| {
            !it.contains(&bucket[..]) && is_about_credentials.iter().any(|x| it.contains(x))
        }) {
            return (
                ErrorKind::Other,
                format!("no credentials could be fetched. Check {credentials}"),
            );
        }
        if let Some(failure) = causes
            .iter()
            .find_map(|cause| cause.downcast_ref::<HttpError>())
        {
            return match failure.kind() {
                HttpErrorKind::Connect | HttpErrorKind::Timeout => (
                    ErrorKind::NotConnected,
                    format!(
                        "{endpoint} cannot be reached ({root}). Check the endpoint and the network"
                    ),
                ),
                _ => (
                    CUT_OFF,
                    format!(
                        "the connection to {endpoint} keeps breaking ({root}). Try again later"
                    ),
                ),
            };
        }

        let status =
            between(&root, "status code: ", " ").and_then(|status| status.parse::<u16>().ok());
        // Codes are words in camel case, which no key is.
        let is_code = |code: &&str| {
            code.len() < 64
                && code.bytes().all(|it| it.is_ascii_alphanumeric())
                && code.contains(char::is_lowercase)
        };
        let code = between(&root, "<Code>", "</Code>")
            .filter(is_code)
            .unwrap_or_default();
        let answer = format!("HTTP {} {code}", status.unwrap_or(200));
        let answer = answer.trim_end();
        match (status, code) {
            (_, "NoSuchBucket") => (
                ErrorKind::Other,
                format!(
                    "there is no bucket `{bucket}` at {endpoint}. Check its name, or create it"
                ),
            ),
            (
                _,
                "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "ExpiredToken",
            )
            | (Some(401), _) => (
                ErrorKind::Other,
                format!(
                    "{endpoint} does not accept the credentials ({answer}). Check {credentials}"
                ),
            ),
            // The answer to an upload's last request was lost, and the server has forgotten the upload since.
            (_, "NoSuchUpload") => (
                CUT_OFF,
                format!("{endpoint} keeps losing the upload ({answer}). Try again later"),
            ),
            (_, "RequestTimeTooSkewed") => (
                ErrorKind::Other,
                format!("{endpoint} finds this machine's clock wrong ({answer}). Set the clock"),
            ),
            _ if code == "AuthorizationHeaderMalformed"
                || root.starts_with("Received redirect") =>
            {
                (
                    ErrorKind::Other,
                    format!("bucket `{bucket}` is in another region. Set AWS_REGION to its region"),
                )
            }
            (Some(403), _) => (
                ErrorKind::PermissionDenied,
                format!("access is denied to {credentials} ({answer})"),
            ),
            (Some(404), _) => (ErrorKind::NotFound, "no object has this name".to_owned()),
            (Some(416), _) => (
                ErrorKind::InvalidData,
                "the object is shorter than it was. Try again".to_owned(),
            ),
            (Some(408 | 429 | 500..), _) => (
                ErrorKind::Other,
                format!("{endpoint} keeps failing ({answer}). Try again later"),
            ),
            _ if status.is_some() || !code.is_empty() => (
                ErrorKind::Other,
                format!(
                    "{endpoint} refuses the request ({answer}). Check the endpoint, the region and {credentials}"
                ),
            ),
            _ => match causes
                .iter()
                .find_map(|cause| cause.downcast_ref::<object_store::path::Error>())
            {
                Some(bad_key) => (
                    ErrorKind::Other,
                    format!("a key cannot be used ({bad_key}). Rename it, or give a longer prefix"),
                ),
                None => (
                    ErrorKind::InvalidData,
                    format!(
                        "the answer from {endpoint} is not one that a bucket gives. Check the endpoint"
                    ),
                ),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explain(cause: &str) -> String {
        let service = Service {
            bucket: "logs".into(),
            endpoint: "S3".into(),
            credentials: "the keys".into(),
        };
        service
            .explain(&Error::Generic {
                store: "S3",
                source: cause.into(),
            })
            .1
    }

    #[test]
    fn a_failed_request_for_credentials_is_not_blamed_on_the_bucket() {
        let cause = "Error performing POST https://sts.example/?WebIdentityToken=SECRET in 1s - status code: 403 ";
        assert_eq!(
            explain(cause),
            "no credentials could be fetched. Check the keys"
        );
        let cause = "Error performing GET https://s3.example/logs/latest/a in 1s - status code: 404 Not Found: ";
        assert_eq!(explain(cause), "no object has this name");
    }
}
