//! An async runtime behind blocking calls.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

/// A runtime that can be dropped anywhere. Dropping tokio's own inside async code panics.
#[derive(Debug)]
pub(crate) struct BackgroundRuntime {
    handle: Handle,
    /// Only `None` while it is being dropped.
    runtime: Option<Runtime>,
    /// For the temporary files of its tasks. The process may end before a task drops its own.
    pub folder: Option<tempfile::TempDir>,
}

impl BackgroundRuntime {
    /// Starts the runtime that `builder` describes, with timers and I/O.
    pub(crate) fn start(builder: &mut Builder) -> io::Result<BackgroundRuntime> {
        let runtime = builder.enable_all().build()?;
        Ok(BackgroundRuntime {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            folder: None,
        })
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for BackgroundRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        drop(self.folder.take());
    }
}
