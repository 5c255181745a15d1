//! A query's rows, as a blocking stream.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::execution::SendableRecordBatchStream;
use futures::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::errors::explain;
use crate::control::Control;
use crate::{Error, Result};

const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// The batches of a query's result. Dropping it stops the query; it must not outlive its session.
#[derive(Debug)]
pub struct Answer {
    schema: SchemaRef,
    /// `None` marks the end, so that a query that died is not taken for one that finished.
    batches: mpsc::Receiver<Option<Result<RecordBatch>>>,
    is_done: bool,
    task: JoinHandle<()>,
}

impl Answer {
    pub(super) fn new(
        mut stream: SendableRecordBatchStream,
        runtime: &Handle,
        control: Control,
    ) -> Answer {
        let plain = |field: &FieldRef| match field.data_type() {
            DataType::Utf8View => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8)),
            _ => Arc::clone(field),
        };
        let schema = Arc::new(Schema::new(
            stream
                .schema()
                .fields()
                .iter()
                .map(plain)
                .collect::<Vec<_>>(),
        ));
        let (sender, batches) = mpsc::channel(2);
        let target = Arc::clone(&schema);
        let task = runtime.spawn(async move {
            loop {
                let next = std::panic::AssertUnwindSafe(stream.next()).catch_unwind();
                let item = match tokio::time::timeout(CANCEL_CHECK, next).await {
                    _ if control.is_cancelled() => Some(Err(Error::Cancelled)),
                    Err(_still_running) => continue,
                    Ok(Err(_panic)) => return,
                    Ok(Ok(item)) => item.map(|batch| with_types(&batch.map_err(explain)?, &target)),
                };
                let is_last = !matches!(item, Some(Ok(_)));
                if sender.send(item).await.is_err() || is_last {
                    return;
                }
            }
        });
        Answer {
            schema,
            batches,
            is_done: false,
            task,
        }
    }

    /// The result's columns, known even if it has no rows. Text is `Utf8`.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}

fn with_types(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch
        .columns()
        .iter()
        .zip(schema.fields())
        .map(|(array, field)| cast(array, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let columns = columns.collect::<Result<_, _>>().map_err(Error::encoding)?;
    RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)
        .map_err(Error::encoding)
}

impl Iterator for Answer {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.is_done {
            return None;
        }
        let received = futures::executor::block_on(tokio::task::unconstrained(self.batches.recv()));
        let item = received.unwrap_or_else(|| {
            Some(Err(Error::Query(
                "the query engine stopped before the result ended".into(),
            )))
        });
        self.is_done = !matches!(item, Some(Ok(_)));
        item
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.task.abort();
    }
}
