//! The options that say how to read, which several commands share.

use std::path::{Path, PathBuf};

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use steplake::{Error, InputType, Inputs, QueryOptions, ReadOptions, Result, Selection, Session};

use super::choice::ChoiceArgs;
use super::interrupt;
use crate::text;

/// Less leaves no room for the batches in flight.
const MIN_MEMORY_LIMIT_BYTES: usize = 16 << 20;

/// A flag's name without its dashes, and its value.
pub(super) type Flag = (&'static str, String);

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadArgs {
    #[arg(long, value_name = "TYPE", help = input_type_help())]
    input_type: Option<InputType>,
    /// Fail on a damaged or cut-off file, instead of using the part that can be read
    #[arg(long)]
    strict: bool,
    /// Treat each event or function call with this name as one step
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    step_marker: Option<String>,
    /// Threads to use [default: every core, up to 16]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

pub(super) fn open(sources: &[PathBuf], options: &ReadOptions) -> Result<Inputs> {
    Inputs::open_with(sources, options, &interrupt::control())
}

impl ReadArgs {
    pub(super) fn open(&self, sources: &[PathBuf], selection: Selection) -> Result<Inputs> {
        open(sources, &self.options_with(selection))
    }

    pub(super) fn options_with(&self, selection: Selection) -> ReadOptions {
        let mut options = self.options();
        options.selection = selection;
        options
    }

    pub(super) fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.input_type = self.input_type;
        options.strict = self.strict;
        options.step_marker = self.step_marker.clone();
        options.threads = self.threads.unwrap_or(0);
        options
    }
}

#[derive(clap::Args)]
pub(super) struct SessionArgs {
    #[command(flatten)]
    pub read: ReadArgs,
    /// Spill to disk past this much memory, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = parse_memory_limit, help_heading = "Reading")]
    memory_limit: Option<usize>,
}

impl SessionArgs {
    pub(super) fn open(&self, sources: &[PathBuf], choice: &ChoiceArgs) -> Result<Session> {
        self.start(self.read.open(sources, choice.selection())?)
    }

    /// What another command needs in order to get the same rows from the same sources.
    pub(super) fn flags_to_repeat(&self) -> Vec<Flag> {
        let flags = [
            (
                "input-type",
                self.read.input_type.map(|it| kebab_case(it.name())),
            ),
            ("step-marker", self.read.step_marker.clone()),
            (
                "memory-limit",
                self.memory_limit.map(|bytes| format!("{}M", bytes >> 20)),
            ),
        ];
        let given = flags
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        given.collect()
    }

    pub(super) fn start(&self, inputs: Inputs) -> Result<Session> {
        let mut options = QueryOptions::default();
        options.memory_limit_bytes = self.memory_limit;
        Session::new(inputs, &options)
    }
}

/// Lists the library's input types, so that a new format shows here by being registered.
fn input_type_help() -> String {
    let mut names: Vec<_> = InputType::ALL
        .iter()
        .map(|known| kebab_case(known.name()))
        .collect();
    let last = names.pop().unwrap_or_default();
    let others = names.join(", ");
    format!("Say what the files hold instead of detecting it: {others} or {last}")
}

/// `RunMetadata` becomes `run-metadata`, and `XSpace` becomes `xspace`.
fn kebab_case(name: &str) -> String {
    let mut result = String::new();
    let mut follows_lowercase = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lowercase {
            result.push('-');
        }
        follows_lowercase = character.is_lowercase();
        result.push(character.to_ascii_lowercase());
    }
    result
}

fn parse_memory_limit(text: &str) -> Result<usize, String> {
    let size_bytes = parse_size_bytes(text).ok_or("expected a size such as 512M or 4G")?;
    if size_bytes < MIN_MEMORY_LIMIT_BYTES {
        return Err("must be at least 16M".to_owned());
    }
    Ok(size_bytes)
}

/// `4G`, `4GB` and `4GiB` all count in powers of 1024.
fn parse_size_bytes(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);
    let power = match unit.trim_end_matches('b').trim_end_matches('i') {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "t" => 4,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    Some((number * 1024_f64.powi(power)) as usize)
}

pub(super) fn parse_key_value(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err("expected KEY=VALUE".to_owned()),
    }
}

/// A text file, however an editor has saved it.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::io("read", path.display()))?;
    Ok(text::decode(&bytes).content.into_owned())
}
