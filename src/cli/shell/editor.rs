//! The shell on a terminal: the prompt, line editing and history.

use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Editor, Helper};
use steplake::{Error, Result};

use super::Shell;
use super::complete::Vocabulary;
use super::split::Splitter;
use crate::cli::terminal;

const PROMPT: &str = "steplake> ";
const CONTINUATION_PROMPT: &str = "     ...> ";
const HISTORY_ENTRIES: usize = 2000;

/// Prompts for input and runs it, until the user leaves.
pub(super) fn converse(shell: &mut Shell) -> Result<()> {
    shell
        .interrupts
        .listen()
        .map_err(Error::io("listen for", "Ctrl-C"))?;
    let mut line_editor = LineEditor::open().map_err(terminal_error)?;
    // The editor usually returns whole statements. On a terminal that cannot edit, it returns one
    // line at a time, so the splitter has to last from one prompt to the next.
    let mut splitter = Splitter::default();
    while !shell.has_quit {
        if shell.interrupts.reset() {
            terminal::note("Cancelled.");
        }
        // The last statement may have created or dropped a view.
        if let Ok(vocabulary) = Vocabulary::of(&shell.session) {
            line_editor.editor.set_helper(Some(vocabulary));
        }
        let prompt = if splitter.is_pending() {
            CONTINUATION_PROMPT
        } else {
            PROMPT
        };
        let text = match line_editor.read(prompt) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => {
                splitter = Splitter::default();
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(terminal_error(error)),
        };
        // A signal that came while the user was typing was not meant for this input.
        shell.interrupts.reset();
        for line in text.lines() {
            for input in splitter.feed(line) {
                shell.handle(&input)?;
            }
        }
    }
    Ok(())
}

fn terminal_error(error: ReadlineError) -> Error {
    Error::io("use", "the terminal")(std::io::Error::other(error))
}

/// The editor, and the file that keeps its history.
struct LineEditor {
    editor: Editor<Vocabulary, FileHistory>,
    /// `None` if history is turned off, has no place, or could not be written.
    history_path: Option<PathBuf>,
}

impl LineEditor {
    fn open() -> rustyline::Result<LineEditor> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            // The prompt then stays on the terminal when results are redirected.
            .behavior(Behavior::PreferTerm)
            .max_history_size(HISTORY_ENTRIES)?
            .build();
        let mut editor = Editor::with_config(config)?;
        let history_path = history_path();
        if let Some(path) = &history_path {
            // This fails on first use, when there is no file yet.
            let _ = editor.load_history(path);
        }
        Ok(LineEditor {
            editor,
            history_path,
        })
    }

    /// Reads one entry, and saves it at once, so that it survives a shell that is killed.
    fn read(&mut self, prompt: &str) -> rustyline::Result<String> {
        let text = self.editor.readline(prompt)?;
        self.editor.add_history_entry(&text)?;
        if let Some(path) = &self.history_path
            && let Err(error) = self.editor.append_history(path)
        {
            terminal::note(&format!(
                "warning: cannot keep history in {}: {error}. Set STEPLAKE_HISTORY",
                path.display()
            ));
            self.history_path = None;
        }
        Ok(text)
    }
}

/// `None` if history is turned off, or has no place.
fn history_path() -> Option<PathBuf> {
    if let Some(path) = std::env::var_os("STEPLAKE_HISTORY") {
        if path.is_empty() {
            return None;
        }
        return Some(PathBuf::from(path));
    }
    let state_folder = match std::env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => std::env::home_dir()?.join(".local/state"),
    };
    let folder = state_folder.join("steplake");
    // If this fails, so does saving the first entry, which says why.
    let _ = std::fs::create_dir_all(&folder);
    Some(folder.join("history"))
}

impl Completer for Vocabulary {
    type Candidate = String;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let completion = Vocabulary::complete(self, text, cursor);
        Ok((completion.start, completion.candidates))
    }
}

/// Enter adds a line until the statement is whole, so that it is edited and remembered as one.
impl Validator for Vocabulary {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let mut splitter = Splitter::default();
        for line in context.input().lines() {
            splitter.feed(line);
        }
        if splitter.is_pending() {
            return Ok(ValidationResult::Incomplete);
        }
        Ok(ValidationResult::Valid(None))
    }
}

// rustyline requires these of a helper, though the shell has no hints and no colours.
impl Hinter for Vocabulary {
    type Hint = String;
}
impl Highlighter for Vocabulary {}
impl Helper for Vocabulary {}
