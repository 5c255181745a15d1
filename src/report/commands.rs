//! The commands that give the page's tables, ready to be pasted into a shell.

use std::ffi::OsStr;
use std::path::{self, Path};

use crate::display::shell;
use crate::inputs::Inputs;
use crate::storage::bucket;

/// Stands for what was read from a pipe or from memory, which no command can read again.
const UNNAMED_SOURCE: &str = "SOURCE";

/// What tells a command to read the rows that the page was made from.
pub(super) struct Reading {
    /// The patterns that the page's runs were chosen by.
    run_patterns: Vec<String>,
    /// Whether a command would give the runs the names that they have on the page.
    keeps_run_names: bool,
    /// The flags that narrow the rows or change how they are read, apart from `--run`.
    pub flags: Vec<String>,
    sources: Vec<String>,
}

impl Reading {
    pub(super) fn of(inputs: &Inputs) -> Reading {
        let (options, selection) = (&inputs.options, &inputs.options.selection);
        let narrowing = selection.to_flags().into_iter();
        let mut flags: Vec<_> = narrowing
            .filter(|(name, _)| *name != "run")
            .map(|(name, value)| flag(name, &value))
            .collect();
        let marker = options.step_marker.as_ref();
        flags.extend(marker.map(|marker| flag("step-marker", marker)));
        flags.extend(options.input_type.map(|it| flag("input-type", it.name())));

        let mut sources: Vec<String> = inputs.arguments.iter().map(|it| source(it)).collect();
        if sources.is_empty() {
            sources.push(UNNAMED_SOURCE.to_owned());
        }
        let has_unnamed_source = sources.iter().any(|source| source == UNNAMED_SOURCE);
        Reading {
            run_patterns: selection.runs.clone(),
            keeps_run_names: options.run.is_none() && !has_unnamed_source,
            flags,
            sources,
        }
    }

    /// `words` follow `steplake`. The command names its runs, so it gives the same rows after a
    /// dataset has grown.
    pub(super) fn command_on(&self, words: &[String], runs: &[&str]) -> String {
        let patterns: Vec<_> = runs.iter().map(|run| glob::Pattern::escape(run)).collect();
        self.command(words, &patterns)
    }

    /// A command on all the runs that were chosen, whether the page shows them in full or not.
    pub(super) fn command_on_all_runs(&self, words: &[String]) -> String {
        self.command(words, &self.run_patterns)
    }

    fn command(&self, words: &[String], run_patterns: &[String]) -> String {
        let mut command = vec!["steplake".to_owned()];
        command.extend(words.iter().map(quote));
        if self.keeps_run_names {
            command.extend(run_patterns.iter().map(|pattern| flag("run", pattern)));
        }
        command.extend(self.flags.iter().chain(&self.sources).cloned());
        command.join(" ")
    }
}

/// With `=`, a value that begins with a dash is not taken for a flag.
fn flag(name: &str, value: &str) -> String {
    format!("--{name}={}", quote(value))
}

/// A path becomes absolute, since the page does not say which folder it was made in.
fn source(argument: &Path) -> String {
    if argument.to_str().is_some_and(bucket::is_url) {
        return quote(bucket::without_secrets(argument));
    }
    let is_pipe = argument
        .metadata()
        .is_ok_and(|it| !it.is_file() && !it.is_dir());
    if is_pipe || argument == Path::new("-") {
        return UNNAMED_SOURCE.to_owned();
    }
    let absolute = path::absolute(argument).unwrap_or_else(|_| argument.to_owned());
    quote(absolute)
}

fn quote(word: impl AsRef<OsStr>) -> String {
    shell::quote(&shell::units_of(word.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_holds_no_secret_and_no_pipe() {
        let with_login = Path::new("s3://key:secret@bucket/lake");
        assert_eq!(source(with_login), "'s3://***@bucket/lake'");
        assert_eq!(source(Path::new("-")), "SOURCE");
    }
}
