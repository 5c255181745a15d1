//! Long work, which leaves the GIL free and which Ctrl-C can stop.
//!
//! Python only runs a signal's handler on its main thread, and only when asked. So the work goes to
//! a thread of its own, and the calling thread keeps asking.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use steplake::{Control, Error};

use crate::errors::{catch_panic, class, exception};

/// How long a wait may go on before it looks for signals again.
pub(crate) const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// How long cancelled work is waited for. After that it is left to wind up by itself, which is safe
/// since a cancelled call commits nothing more.
const WIND_UP_TIME: Duration = Duration::from_millis(500);

/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// A Python function of the bytes read so far and the bytes to read, which is called while work goes on.
pub(crate) type Watcher<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    watcher: Watcher<'_, '_>,
    work: impl FnOnce(&Control) -> steplake::Result<T> + Send + 'static,
) -> PyResult<T> {
    let control = Control::new();
    let (sender, mut receiver) = mpsc::channel();
    let works_control = control.clone();
    thread::Builder::new()
        .name("steplake".to_owned())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            // This fails only if the caller has stopped waiting.
            let _ = sender.send(catch_panic(|| work(&works_control).map_err(exception)));
        })
        .map_err(|cause| exception(Error::io("start", "a thread")(cause)))?;

    let mut wait = |timeout| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(timeout))
    };
    loop {
        match wait(SIGNAL_CHECK_INTERVAL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(class::InternalError::new_err(
                    "the work ended with no result",
                ));
            }
        }
        if let Err(interruption) = py.check_signals().and_then(|()| tell(watcher, &control)) {
            control.cancel();
            let _ = wait(WIND_UP_TIME);
            return Err(interruption);
        }
    }
}

fn tell(watcher: Watcher<'_, '_>, control: &Control) -> PyResult<()> {
    if let Some(watcher) = watcher {
        let progress = control.progress();
        watcher.call1((progress.done_bytes, progress.total_bytes))?;
    }
    Ok(())
}
