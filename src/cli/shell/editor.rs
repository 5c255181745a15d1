//! The shell on a terminal: line editing, history and Ctrl-C.

use std::path::PathBuf;
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Editor};

use super::Shell;
use super::complete::Names;
use super::split::Splitter;
use crate::cli::terminal;
use crate::{Error, Result};
use steplake::Control;

const HISTORY_ENTRIES: usize = 2000;

impl rustyline::completion::Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(Names::complete(self, text, cursor))
    }
}

/// Enter adds a line until the statement is whole, so that it is edited and remembered as one.
impl Validator for Names {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let mut splitter = Splitter::default();
        context
            .input()
            .lines()
            .for_each(|line| drop(splitter.feed(line)));
        Ok(if splitter.is_pending() {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Names {}
impl rustyline::Helper for Names {}

pub(super) fn converse(shell: &mut Shell) -> Result<()> {
    let failed = |error| Error::io("use", "the terminal")(std::io::Error::other(error));
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .behavior(Behavior::PreferTerm);
    let config = config
        .max_history_size(HISTORY_ENTRIES)
        .map_err(failed)?
        .build();
    let progress = Arc::clone(&shell.control);
    cancel_on_interrupt(Arc::clone(&progress)).map_err(Error::io("listen for", "Ctrl-C"))?;
    let mut editor = Editor::<Names, FileHistory>::with_config(config).map_err(failed)?;
    let mut history = history_path();
    // There is none at first.
    let _ = history.as_ref().map(|path| editor.load_history(path));
    // On a terminal that cannot edit, lines come one at a time.
    let mut splitter = Splitter::default();
    while !shell.is_over {
        if std::mem::take(&mut *progress.lock().unwrap()).is_cancelled() {
            terminal::note("Cancelled.");
        }
        if let Ok(names) = Names::of(&shell.session) {
            editor.set_helper(Some(names));
        }
        let text = match editor.readline(if splitter.is_pending() {
            "     ...> "
        } else {
            "steplake> "
        }) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => {
                splitter = Splitter::default();
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(failed(error)),
        };
        editor.add_history_entry(&text).map_err(failed)?;
        if let Some(path) = &history
            && let Err(error) = editor.append_history(path)
        {
            terminal::note(&format!(
                "warning: cannot keep history in {}: {error}. Set STEPLAKE_HISTORY",
                path.display()
            ));
            history = None;
        }
        *progress.lock().unwrap() = Control::new();
        text.lines()
            .flat_map(|line| splitter.feed(line))
            .try_for_each(|input| shell.handle(&input))?;
    }
    Ok(())
}

/// `None` if history is turned off, or has no place.
fn history_path() -> Option<PathBuf> {
    if let Some(path) = std::env::var_os("STEPLAKE_HISTORY") {
        return (!path.is_empty()).then(|| path.into());
    }
    let state = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let folder = state
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?
        .join("steplake");
    // If this fails, so does the first entry, which says why.
    let _ = std::fs::create_dir_all(&folder);
    Some(folder.join("history"))
}

/// Listens on a thread of its own, as the query engine's may all be busy.
fn cancel_on_interrupt(progress: Arc<std::sync::Mutex<Control>>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut interrupts = {
        let _context = runtime.enter();
        #[cfg(unix)]
        let listener = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
        #[cfg(windows)]
        let listener = tokio::signal::windows::ctrl_c();
        listener?
    };
    let listen = move || {
        while runtime.block_on(interrupts.recv()).is_some() {
            progress.lock().unwrap().cancel();
        }
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}
