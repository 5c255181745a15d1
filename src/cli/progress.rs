//! The progress bar.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::ProgressStyle;

use crate::Inputs;

/// Quicker work shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
const BAR_TICK: Duration = Duration::from_millis(100);

/// Draws a bar on a terminal while reading is under way, until it is dropped.
pub(super) struct ProgressBar(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl ProgressBar {
    pub(super) fn watch(inputs: &Inputs) -> ProgressBar {
        if !std::io::stderr().is_terminal() {
            return ProgressBar(None);
        }
        let (progress, (stop, stopped)) = (Arc::clone(&inputs.progress), mpsc::channel());
        let draw = move || {
            let style = ProgressStyle::with_template(
                "{spinner} reading {wide_bar} {binary_bytes} of {binary_total_bytes}, {elapsed}",
            );
            let (style, mut bar, mut wait) = (
                style.unwrap_or_else(|_| ProgressStyle::default_bar()),
                None,
                BAR_DELAY,
            );
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let (done, total) = (
                    progress.done_bytes.load(Relaxed),
                    progress.total_bytes.load(Relaxed),
                );
                wait = BAR_TICK;
                if done < total {
                    // Dropping the bar clears it.
                    bar.get_or_insert_with(|| {
                        indicatif::ProgressBar::new(total).with_style(style.clone())
                    })
                    .set_position(done);
                } else {
                    bar = None;
                }
            }
        };
        ProgressBar(
            std::thread::Builder::new()
                .spawn(draw)
                .ok()
                .map(|thread| (stop, thread)),
        )
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
