//! Ctrl-C cancels the command, so that it removes its temporary files on its way out.

use std::sync::LazyLock;
use std::time::Duration;

use steplake::Control;

use super::Exit;

/// Some waits cannot be cancelled, such as that for standard input.
const GRACE: Duration = Duration::from_secs(3);

static COMMAND: LazyLock<Control> = LazyLock::new(Control::new);

/// The control for every call that a command makes. The shell has its own, one for each statement.
pub(super) fn control() -> Control {
    COMMAND.clone()
}

/// It also serves SIGTERM and SIGHUP. If it cannot, those still end the process.
pub(super) fn cancel_on_signals() {
    let _ = ctrlc::set_handler(|| {
        COMMAND.cancel();
        std::thread::sleep(GRACE);
        std::process::exit(Exit::Interrupted as i32);
    });
}
