//! Waiting for a future from blocking code.
//!
//! A runtime's own `block_on` panics when it is called from async code, and its timers stand still
//! while all its threads are busy with a query. The waits here only park the calling thread, so
//! they work anywhere and end on time.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::control::Control;
use crate::error::Result;

/// How long a wait may go on before it looks at its [`Control`] again.
pub(super) const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// The output of `future`, or `None` if it is not ready by the deadline. It is polled at least once.
///
/// # Errors
/// If the call is cancelled.
pub(super) fn until<T>(
    future: impl Future<Output = T>,
    deadline: Option<Instant>,
    control: &Control,
) -> Result<Option<T>> {
    // Inside a caller's own task, tokio would make the future yield to a scheduler that is blocked.
    let mut future = pin!(tokio::task::unconstrained(future));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut context = Context::from_waker(&waker);
    loop {
        control.check()?;
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return Ok(Some(output));
        }
        let time_left = match deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()),
            None => Duration::MAX,
        };
        if time_left.is_zero() {
            return Ok(None);
        }
        thread::park_timeout(time_left.min(CANCEL_CHECK_INTERVAL));
    }
}

/// The output of `future`, however long it takes.
///
/// # Errors
/// If the call is cancelled.
pub(super) fn to_the_end<T>(future: impl Future<Output = T>, control: &Control) -> Result<T> {
    let mut future = pin!(future);
    loop {
        if let Some(output) = until(future.as_mut(), None, control)? {
            return Ok(output);
        }
    }
}
