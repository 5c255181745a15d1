//! The options that say how to read, which several commands share.

use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;

use crate::text;
use crate::{Error, InputType, Inputs, QueryOptions, ReadOptions, Result, Session};

/// Less leaves no room for the batches in flight.
const MIN_MEMORY_LIMIT_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadArgs {
    /// Say what the files hold instead of detecting it: events, run-metadata, step-stats, xspace,
    /// host-compute-metadata, op-performance-list, cost-graph-def, config-proto, graph-def, meta-graph-def or saved-model
    #[arg(long, value_name = "TYPE")]
    input_type: Option<InputType>,
    /// Fail on damaged or cut-off input, instead of keeping what is sound
    #[arg(long)]
    strict: bool,
    /// Threads to use [default: every core, up to 16]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

impl ReadArgs {
    pub(super) fn open(&self, sources: &[PathBuf]) -> Result<Inputs> {
        Inputs::open(sources, &self.options())
    }

    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions {
            input_type: self.input_type,
            strict: self.strict,
            threads: self.threads.unwrap_or(0),
            ..ReadOptions::default()
        }
    }
}

#[derive(clap::Args)]
pub(super) struct SessionArgs {
    #[command(flatten)]
    pub read: ReadArgs,
    /// Spill to disk past this much memory, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = parse_size_bytes, help_heading = "Reading")]
    memory_limit: Option<usize>,
}

impl SessionArgs {
    pub(super) fn open(&self, sources: &[PathBuf]) -> Result<Session> {
        self.start(self.read.open(sources)?)
    }

    pub(super) fn start(&self, inputs: Inputs) -> Result<Session> {
        let mut options = QueryOptions::default();
        options.memory_limit_bytes = self.memory_limit;
        Session::new(inputs, &options)
    }
}

fn parse_size_bytes(text: &str) -> Result<usize, String> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|prefix| unit.trim_end_matches('b').trim_end_matches('i') == *prefix);
    let size_bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024_f64.powi(power as i32));
    match size_bytes.ok_or("expected a size such as 512M or 4G")? as usize {
        size_bytes if size_bytes < MIN_MEMORY_LIMIT_BYTES => Err("must be at least 16M".to_owned()),
        size_bytes => Ok(size_bytes),
    }
}

pub(super) fn parse_key_value(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or_else(|| "expected KEY=VALUE".to_owned())
}

/// A text file, however an editor has saved it.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::io("read", path.display()))?;
    Ok(text::decode(&bytes).content.into_owned())
}
