//! The progress bar.

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::ProgressStyle;
use steplake::Control;

/// Quicker work shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
const BAR_TICK: Duration = Duration::from_millis(100);
const TEMPLATE: &str =
    "{spinner} reading {wide_bar} {binary_bytes} of {binary_total_bytes}, {elapsed}";

/// Draws a bar on a terminal while a call reads raw files, until it is dropped.
pub(super) struct ProgressBar {
    /// `None` if there is no terminal to draw on.
    painter: Option<Painter>,
}

struct Painter {
    /// Dropping this stops the thread.
    keep_going: Sender<()>,
    thread: JoinHandle<()>,
}

impl ProgressBar {
    pub(super) fn watch(control: &Control) -> ProgressBar {
        if !std::io::stderr().is_terminal() {
            return ProgressBar { painter: None };
        }
        let control = control.clone();
        let (keep_going, is_wanted) = mpsc::channel();
        // If no thread can be started, the work goes on without a bar.
        let thread = thread::Builder::new().spawn(move || paint(&control, &is_wanted));
        ProgressBar {
            painter: thread.ok().map(|thread| Painter { keep_going, thread }),
        }
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some(painter) = self.painter.take() {
            drop(painter.keep_going);
            // The bar must be cleared before anything else is printed.
            let _ = painter.thread.join();
        }
    }
}

fn paint(control: &Control, is_wanted: &Receiver<()>) {
    let style =
        ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
    let mut shown = None;
    let mut wait = BAR_DELAY;
    while is_wanted.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        wait = BAR_TICK;
        let progress = control.progress();
        if progress.done_bytes == progress.total_bytes {
            // Dropping the bar clears it.
            shown = None;
            continue;
        }
        let bar = shown.get_or_insert_with(|| {
            indicatif::ProgressBar::new(progress.total_bytes).with_style(style.clone())
        });
        bar.set_position(progress.done_bytes);
    }
}
