//! A query's rows, as a blocking stream.
//!
//! A task on the session's runtime pulls batches from DataFusion and puts them in a short queue,
//! from which the caller takes them. When the queue is full, the query waits.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::execution::SendableRecordBatchStream;
use futures::StreamExt;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::errors;
use super::snapshot::Snapshot;
use super::wait::{self, CANCEL_CHECK_INTERVAL};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::runtime::BackgroundRuntime;

/// How far a query may run ahead of its reader.
const QUEUED_BATCHES: usize = 2;

/// The batches of a query's result.
///
/// Iterate over it, wait with a timeout through [`Answer::next_within`], or hand it to other Arrow
/// code through [`Answer::into_reader`]. After an error it gives nothing more. Dropping it stops
/// the query.
///
/// Until its rows end it keeps alive all that the query needs. So it can move to another thread,
/// it can outlive its session, and later queries do not change its rows.
pub struct Answer {
    schema: SchemaRef,
    /// `None` once the rows have ended, or an error has been given.
    query: Option<RunningQuery>,
    /// Whether errors are given as [`Session::query`](super::Session::query) gives them.
    has_untyped_errors: bool,
}

/// What came of waiting for a batch.
#[derive(Debug)]
#[non_exhaustive]
pub enum NextBatch {
    /// The next rows.
    Ready(RecordBatch),
    /// The time ran out. The query goes on, and no rows are lost.
    TimedOut,
    /// There are no more rows.
    End,
}

struct RunningQuery {
    queue: mpsc::Receiver<Message>,
    task: JoinHandle<()>,
    control: Control,
    _runtime: Arc<BackgroundRuntime>,
    /// The decoded rows, their temporary files and the connections to buckets.
    _snapshot: Option<Arc<Snapshot>>,
}

/// The end is a message of its own, so that a task that died is not taken for one that finished.
enum Message {
    Batch(RecordBatch),
    End,
    Failed(Error),
}

impl Answer {
    /// Starts to pull on `stream`, which reads `snapshot` if there is one.
    pub(super) fn start(
        stream: SendableRecordBatchStream,
        snapshot: Option<Arc<Snapshot>>,
        runtime: &Arc<BackgroundRuntime>,
        control: &Control,
    ) -> Answer {
        let schema = with_plain_text(&stream.schema());
        let (sender, queue) = mpsc::channel(QUEUED_BATCHES);
        let producer = Producer {
            schema: Arc::clone(&schema),
            queue: sender,
            control: control.clone(),
        };
        let query = RunningQuery {
            queue,
            task: runtime.handle().spawn(producer.run(stream)),
            control: control.clone(),
            _runtime: Arc::clone(runtime),
            _snapshot: snapshot,
        };
        Answer {
            schema,
            query: Some(query),
            has_untyped_errors: false,
        }
    }

    #[cfg(feature = "analysis")]
    pub(super) fn empty(schema: SchemaRef) -> Answer {
        Answer {
            schema,
            query: None,
            has_untyped_errors: false,
        }
    }

    pub(super) fn with_untyped_errors(mut self) -> Answer {
        self.has_untyped_errors = true;
        self
    }

    /// The result's columns, known even if it has no rows. Text is `Utf8`.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// Waits for the next batch, but no longer than `timeout`. With a timeout of zero, it only
    /// takes a batch that is already there.
    ///
    /// # Errors
    /// If the query fails or is cancelled.
    pub fn next_within(&mut self, timeout: Duration) -> Result<NextBatch> {
        // A timeout that is too long to add to the clock is no timeout at all.
        let deadline = Instant::now().checked_add(timeout);
        let Some(query) = &mut self.query else {
            return Ok(NextBatch::End);
        };
        let next = query.receive(deadline);
        if matches!(next, Ok(NextBatch::End) | Err(_)) {
            self.query = None;
        }
        match next {
            Err(error) if self.has_untyped_errors => Err(errors::untyped(error)),
            next => next,
        }
    }

    /// The remaining batches behind Arrow's own interface, as its C stream interface takes them.
    ///
    /// A failure is an [`ArrowError::ExternalError`] that holds an [`Error`].
    pub fn into_reader(self) -> Box<dyn RecordBatchReader + Send> {
        let schema = self.schema();
        let batches =
            self.map(|batch| batch.map_err(|error| ArrowError::ExternalError(Box::new(error))));
        Box::new(RecordBatchIterator::new(batches, schema))
    }
}

impl Iterator for Answer {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        loop {
            match self.next_within(Duration::MAX) {
                Ok(NextBatch::Ready(batch)) => return Some(Ok(batch)),
                Ok(NextBatch::TimedOut) => {}
                Ok(NextBatch::End) => return None,
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Answer")
            .field("schema", &self.schema)
            .field("is_done", &self.query.is_none())
            .finish_non_exhaustive()
    }
}

impl RunningQuery {
    fn receive(&mut self, deadline: Option<Instant>) -> Result<NextBatch> {
        let Some(received) = wait::until(self.queue.recv(), deadline, &self.control)? else {
            return Ok(NextBatch::TimedOut);
        };
        match received {
            Some(Message::Batch(batch)) => Ok(NextBatch::Ready(batch)),
            Some(Message::End) => Ok(NextBatch::End),
            Some(Message::Failed(error)) => Err(error),
            None => Err(errors::engine_stopped()),
        }
    }
}

impl Drop for RunningQuery {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The task's end of the queue.
struct Producer {
    schema: SchemaRef,
    queue: mpsc::Sender<Message>,
    control: Control,
}

impl Producer {
    async fn run(self, stream: SendableRecordBatchStream) {
        let last = match self.send_batches(stream).await {
            Ok(()) => Message::End,
            Err(error) => Message::Failed(error),
        };
        // This fails only if the answer has been dropped, and then there is nobody to tell.
        let _ = self.queue.send(last).await;
    }

    /// This owns the stream, so that the query's memory is freed before the reader sees the end.
    async fn send_batches(&self, mut stream: SendableRecordBatchStream) -> Result<()> {
        loop {
            // A cancelled query must stop working even if nobody is reading its answer.
            self.control.check()?;
            let Ok(next) = tokio::time::timeout(CANCEL_CHECK_INTERVAL, stream.next()).await else {
                continue;
            };
            let Some(batch) = next else {
                return Ok(());
            };
            let batch = batch.map_err(errors::from_engine)?;
            let batch = cast_to_schema(&batch, &self.schema).map_err(Error::encoding)?;
            if self.queue.send(Message::Batch(batch)).await.is_err() {
                return Err(Error::Cancelled);
            }
        }
    }
}

/// Inside a query, text may be string views. Callers get the same type whatever the settings are.
fn with_plain_text(schema: &Schema) -> SchemaRef {
    let mut fields = schema.fields().to_vec();
    for field in &mut fields {
        if *field.data_type() == DataType::Utf8View {
            *field = Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8));
        }
    }
    Arc::new(Schema::new(fields))
}

fn cast_to_schema(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let mut columns = Vec::with_capacity(batch.num_columns());
    for (array, field) in batch.columns().iter().zip(schema.fields()) {
        columns.push(cast(array, field.data_type())?);
    }
    // A batch with no columns still has a number of rows.
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)
}
