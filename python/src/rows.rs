//! A query's result, which can be read any number of times.
//!
//! Its first rows are fetched at once, and most results end within those. Of a longer one, the first
//! reader gets the running query, and each later reader runs it again.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use steplake::arrow::array::RecordBatch;
use steplake::arrow::datatypes::SchemaRef;
use steplake::{Answer, Control};

use crate::call::{self, Watcher};
use crate::cells;
use crate::errors::catch_panic;
use crate::process::OfProcess;
use crate::stream::{self, Stream};

/// A result that is smaller than this is kept whole.
const KEPT_BYTES: usize = 32 << 20;

/// Starts a query from its first row.
pub(crate) type Start = Arc<dyn Fn(&Control) -> steplake::Result<Answer> + Send + Sync>;

#[pyclass(frozen, module = "steplake._native")]
pub(crate) struct Rows {
    schema: SchemaRef,
    kept: Vec<RecordBatch>,
    /// `None` if `kept` is all.
    rest: Option<OfProcess<Rest>>,
}

struct Rest {
    /// The query that gave the kept rows, until a reader takes it.
    running: Mutex<Option<Answer>>,
    start_again: Start,
}

impl Rows {
    pub(crate) fn of_batch(batch: RecordBatch) -> Rows {
        Rows {
            schema: batch.schema(),
            kept: vec![batch],
            rest: None,
        }
    }

    pub(crate) fn fetch(start: Start, control: &Control) -> steplake::Result<Rows> {
        let mut answer = start(control)?;
        let mut rows = Rows {
            schema: answer.schema(),
            kept: Vec::new(),
            rest: None,
        };
        let mut kept_bytes = 0;
        while let Some(batch) = answer.next().transpose()? {
            kept_bytes += batch.get_array_memory_size();
            rows.kept.push(batch);
            if kept_bytes >= KEPT_BYTES {
                rows.rest = Some(OfProcess::new(Rest {
                    running: Mutex::new(Some(answer)),
                    start_again: start,
                }));
                break;
            }
        }
        Ok(rows)
    }

    fn stream(&self, py: Python<'_>) -> PyResult<Stream> {
        let Some(rest) = &self.rest else {
            return Ok(Stream::new(self.kept.clone(), None));
        };
        let rest = rest.get()?;
        let running = (rest.running.lock())
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if running.is_some() {
            return Ok(Stream::new(self.kept.clone(), running));
        }
        // Rows may come in another order this time, so the kept ones are of no use.
        let start = Arc::clone(&rest.start_again);
        let answer = call::run(py, None, move |control| start(control))?;
        Ok(Stream::new(Vec::new(), Some(answer)))
    }
}

#[pymethods]
impl Rows {
    #[getter]
    fn columns(&self) -> Vec<&str> {
        let fields = self.schema.fields().iter();
        fields.map(|field| field.name().as_str()).collect()
    }

    #[getter]
    fn kept_count(&self) -> usize {
        self.kept.iter().map(RecordBatch::num_rows).sum()
    }

    #[getter]
    fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    /// At most `limit` of the kept rows.
    fn tuples<'py>(&self, py: Python<'py>, limit: usize) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let mut tuples = Vec::new();
        for batch in &self.kept {
            let wanted = batch.slice(0, batch.num_rows().min(limit - tuples.len()));
            tuples.extend(catch_panic(|| cells::rows(py, &wanted))?);
        }
        Ok(tuples)
    }

    /// The same result, with all of its rows kept.
    fn whole(&self, py: Python<'_>, watcher: Watcher<'_, '_>) -> PyResult<Rows> {
        let (schema, mut stream) = (Arc::clone(&self.schema), self.stream(py)?);
        let kept = call::run(py, watcher, move |control| stream.collect(control))?;
        Ok(Rows {
            schema,
            kept,
            rest: None,
        })
    }

    fn batches(&self, py: Python<'_>) -> PyResult<Batches> {
        Ok(Batches(self.stream(py)?))
    }

    fn schema_capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        stream::schema_capsule(py, &self.schema)
    }

    fn stream_capsule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        self.stream(py)?.into_capsule(py, &self.schema)
    }
}

#[pyclass(module = "steplake._native")]
pub(crate) struct Batches(Stream);

#[pymethods]
impl Batches {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Rows>> {
        Ok(catch_panic(|| self.0.next_for_python(py))?.map(Rows::of_batch))
    }
}
