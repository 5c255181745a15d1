//! One reading of a result, for Python or for another library.
//!
//! Libraries take it through Arrow's PyCapsule interface (Apache Arrow, "The Arrow PyCapsule Interface").

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::vec;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use steplake::arrow::array::{RecordBatch, RecordBatchReader};
use steplake::arrow::datatypes::SchemaRef;
use steplake::arrow::error::ArrowError;
use steplake::arrow::ffi::FFI_ArrowSchema;
use steplake::arrow::ffi_stream::FFI_ArrowArrayStream;
use steplake::{Answer, Control, Error, NextBatch};

use crate::call::SIGNAL_CHECK_INTERVAL;
use crate::errors::{catch_panic, class, describe_panic, exception, with_advice};
use crate::process::{AFTER_FORK, OfProcess};

pub(crate) struct Stream {
    first: vec::IntoIter<RecordBatch>,
    rest: Option<OfProcess<Answer>>,
}

impl Stream {
    pub(crate) fn new(first: Vec<RecordBatch>, rest: Option<Answer>) -> Stream {
        Stream {
            first: first.into_iter(),
            rest: rest.map(OfProcess::new),
        }
    }

    /// Calls `wait` until it fails, or gives a batch or the end.
    fn next<E>(
        &mut self,
        mut wait: impl FnMut(&mut Answer) -> Result<NextBatch, E>,
        after_fork: impl FnOnce() -> E,
    ) -> Result<Option<RecordBatch>, E> {
        if let Some(batch) = self.first.next() {
            return Ok(Some(batch));
        }
        let Some(rest) = &mut self.rest else {
            return Ok(None);
        };
        let answer = rest.get_mut().ok_or_else(after_fork)?;
        loop {
            match wait(answer)? {
                NextBatch::Ready(batch) => return Ok(Some(batch)),
                NextBatch::End => return Ok(None),
                _ => {}
            }
        }
    }

    /// It waits without the GIL, and Ctrl-C ends the wait.
    pub(crate) fn next_for_python(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        let wait = |answer: &mut Answer| {
            py.check_signals()?;
            py.detach(|| answer.next_within(SIGNAL_CHECK_INTERVAL))
                .map_err(exception)
        };
        self.next(wait, || class::ForkError::new_err(AFTER_FORK))
    }

    /// For a thread that is not Python's.
    fn next_until_cancelled(&mut self, control: &Control) -> steplake::Result<Option<RecordBatch>> {
        let wait = |answer: &mut Answer| {
            if control.is_cancelled() {
                return Err(Error::Cancelled);
            }
            answer.next_within(SIGNAL_CHECK_INTERVAL)
        };
        self.next(wait, || Error::Usage(AFTER_FORK.to_owned()))
    }

    pub(crate) fn collect(&mut self, control: &Control) -> steplake::Result<Vec<RecordBatch>> {
        std::iter::from_fn(|| self.next_until_cancelled(control).transpose()).collect()
    }

    pub(crate) fn into_capsule<'py>(
        self,
        py: Python<'py>,
        schema: &SchemaRef,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The other library asks for the schema from C, where a failure could not be explained.
        c_schema(schema)?;
        let reader = ForeignReader {
            stream: self,
            schema: Arc::clone(schema),
            python_thread: thread::current().id(),
            failure: None,
        };
        let c_stream = FFI_ArrowArrayStream::new(Box::new(reader));
        PyCapsule::new_with_value(py, c_stream, c"arrow_array_stream")
    }
}

pub(crate) fn schema_capsule<'py>(
    py: Python<'py>,
    schema: &SchemaRef,
) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, c_schema(schema)?, c"arrow_schema")
}

fn c_schema(schema: &SchemaRef) -> PyResult<FFI_ArrowSchema> {
    catch_panic(|| {
        FFI_ArrowSchema::try_from(&**schema).map_err(|cause| {
            class::QueryError::new_err(format!(
                "Arrow cannot hand over these columns ({cause}). Name each with AS"
            ))
        })
    })
}

/// A stream that another library reads from C, on any of its threads.
struct ForeignReader {
    stream: Stream,
    schema: SchemaRef,
    /// The one that asked for the stream. Any other could wait for the GIL for ever, if this one
    /// holds the GIL while it waits for that other.
    python_thread: ThreadId,
    /// It is repeated, so that a failed query never looks like one that ended.
    failure: Option<String>,
}

impl ForeignReader {
    fn read(&mut self) -> Result<Option<RecordBatch>, String> {
        let for_python = |py: Python<'_>| {
            let next = self.stream.next_for_python(py);
            next.map_err(|error| error.to_string())
        };
        if thread::current().id() == self.python_thread
            && let Some(next) = Python::try_attach(for_python)
        {
            return next;
        }
        let next = self.stream.next_until_cancelled(&Control::new());
        next.map_err(|error| with_advice(&error))
    }
}

impl Iterator for ForeignReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failure.is_none() {
            // A panic that reached C would end the process.
            self.failure = match panic::catch_unwind(AssertUnwindSafe(|| self.read())) {
                Ok(Ok(batch)) => return batch.map(Ok),
                Ok(Err(message)) => Some(message),
                Err(payload) => Some(describe_panic(&*payload)),
            };
        }
        // The message becomes a C string, which cannot hold a NUL.
        let message = self.failure.as_ref()?.replace('\0', "\\0");
        Some(Err(ArrowError::ExternalError(message.into())))
    }
}

impl RecordBatchReader for ForeignReader {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}
