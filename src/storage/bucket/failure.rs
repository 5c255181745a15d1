//! A bucket's failure in plain words, and how it is found again inside other libraries' errors.
//!
//! The client turns every error into a [`BucketFailure`] (see `client/explain.rs`). It has to
//! travel inside an `object_store::Error`, which Parquet and DataFusion then wrap in their own.

use std::error::Error;
use std::io::{self, ErrorKind};

/// The kind of a failure in which the connection broke part way.
pub(super) const CUT_OFF: ErrorKind = ErrorKind::ConnectionAborted;

/// The kind of a refusal whose cause is not known.
pub(super) const UNEXPLAINED: ErrorKind = ErrorKind::InvalidInput;

/// The store that an `object_store::Error` names when it carries a [`BucketFailure`].
const STORE_NAME: &str = "bucket";

/// The message names the cause and the way out, and holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub(super) struct BucketFailure {
    pub kind: ErrorKind,
    pub message: String,
}

impl BucketFailure {
    pub(super) fn find_in<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a BucketFailure> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }
}

impl From<BucketFailure> for object_store::Error {
    fn from(failure: BucketFailure) -> object_store::Error {
        object_store::Error::Generic {
            store: STORE_NAME,
            source: Box::new(failure),
        }
    }
}

/// `error`, and then each of its causes in turn.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| {
        // The `source` of an `io::Error` skips the error that it holds, and gives that one's source.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(held) => Some(held),
            None => (*error).source(),
        }
    })
}

/// The failure as the rest of the library takes it, with its kind and only its plain message.
pub(super) fn to_io_error(error: object_store::Error) -> io::Error {
    match BucketFailure::find_in(&error) {
        Some(failure) => io::Error::new(failure.kind, failure.clone()),
        None => error.into(),
    }
}

/// The plain message of the bucket's failure that lies behind `error`, if one does.
#[cfg(feature = "query")]
pub(crate) fn plain_cause(error: &(dyn Error + 'static)) -> Option<String> {
    use parquet::errors::ParquetError;

    if let Some(failure) = BucketFailure::find_in(error) {
        return Some(failure.message.clone());
    }
    // When a footer cannot be fetched, DataFusion keeps only the text of the error, so there is no
    // type to find. Source: datafusion-datasource-parquet 56, src/reader.rs, `get_metadata`.
    for cause in causes(error) {
        if let Some(ParquetError::General(text)) = cause.downcast_ref()
            && let Some((_, message)) = text.split_once(&format!("Generic {STORE_NAME} error: "))
        {
            return Some(message.to_owned());
        }
    }
    None
}

#[cfg(all(test, feature = "query"))]
mod tests {
    use datafusion::error::DataFusionError;
    use parquet::errors::ParquetError;

    use super::*;

    fn failure() -> object_store::Error {
        let failure = BucketFailure {
            kind: ErrorKind::Other,
            message: "it is down".to_owned(),
        };
        failure.into()
    }

    #[test]
    fn a_plain_message_is_found_again_in_the_errors_that_wrap_it() {
        let flattened = ParquetError::General(format!("Failed to fetch metadata: {}", failure()));
        let wrappers: [DataFusionError; 4] = [
            failure().into(),
            ParquetError::External(Box::new(failure())).into(),
            to_io_error(failure()).into(),
            flattened.into(),
        ];
        for wrapper in wrappers {
            let error = wrapper.context("while scanning");
            assert_eq!(plain_cause(&error).as_deref(), Some("it is down"));
        }
    }

    #[test]
    fn other_errors_have_no_plain_message() {
        let damaged = ParquetError::General("bad footer".to_owned());
        assert_eq!(plain_cause(&damaged), None);
        // A message can quote a user's SQL, and so any text at all.
        let quoting = DataFusionError::Plan(failure().to_string());
        assert_eq!(plain_cause(&quoting), None);
    }
}
