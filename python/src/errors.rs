//! The library's errors as Python's exceptions, with advice in Python's terms.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use pyo3::prelude::*;
use steplake::Error;

use crate::outcome;

/// The classes of `python/steplake/_errors.py`.
pub(crate) mod class {
    use pyo3::import_exception;

    import_exception!(steplake._errors, DamagedInputError);
    import_exception!(steplake._errors, DatasetError);
    import_exception!(steplake._errors, Error);
    import_exception!(steplake._errors, ForkError);
    import_exception!(steplake._errors, InternalError);
    import_exception!(steplake._errors, MemoryLimitError);
    import_exception!(steplake._errors, NoDataError);
    import_exception!(steplake._errors, NothingChosenError);
    import_exception!(steplake._errors, QueryError);
    import_exception!(steplake._errors, StorageError);
    import_exception!(steplake._errors, UsageError);
}

pub(crate) fn exception(error: Error) -> PyErr {
    let message = with_advice(&error);
    match error {
        Error::Usage(_)
        | Error::UnknownAnalysis { .. }
        | Error::InvalidAnalysis { .. }
        | Error::UnknownParameter { .. }
        | Error::MissingParameter { .. }
        | Error::InvalidParameter { .. }
        | Error::InvalidChoice { .. } => class::UsageError::new_err(message),
        Error::UnknownRun { .. } | Error::NothingChosen { .. } | Error::UnknownStep { .. } => {
            class::NothingChosenError::new_err(message)
        }
        Error::NothingRead(_) | Error::NothingToCompare { .. } | Error::NothingToDraw => {
            class::NoDataError::new_err(message)
        }
        Error::Query(_)
        | Error::UnknownTable { .. }
        | Error::UnknownColumn { .. }
        | Error::ReadOnly => class::QueryError::new_err(message),
        Error::MemoryLimit { .. } => class::MemoryLimitError::new_err(message),
        Error::Strict(_) => class::DamagedInputError::new_err(message),
        Error::Dataset { .. } => class::DatasetError::new_err(message),
        Error::Io { .. } => class::StorageError::new_err(message),
        _ => class::Error::new_err(message),
    }
}

pub(crate) fn with_advice(error: &Error) -> String {
    match error {
        Error::Strict(diagnostic) => outcome::with_argument(error.to_string(), diagnostic.setting),
        Error::UnknownTable { .. } => format!("{error} `steplake.tables()` lists them"),
        Error::UnknownColumn { .. } => format!("{error} `steplake.tables()` lists the columns"),
        Error::UnknownAnalysis { .. } => format!("{error} `steplake.analyses()` lists them"),
        Error::MemoryLimit { .. } => format!("{error} with `memory_limit_bytes`"),
        _ => error.to_string(),
    }
}

/// PyO3 would raise a panic as a `BaseException`, which `except steplake.Error` does not catch.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(class::InternalError::new_err(describe_panic(&*payload))))
}

pub(crate) fn describe_panic(payload: &(dyn Any + Send)) -> String {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let cause = owned.or_else(|| payload.downcast_ref::<&str>().copied());
    let cause = cause.unwrap_or("no cause is known");
    format!("steplake has a bug ({cause}). Please report it, with the call and its input")
}
