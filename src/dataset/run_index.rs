//! `_runs.json`: the run of each source, so that choosing a run need not read every commit.
//!
//! A source's id is a hash of its run and its content, so an entry can never become wrong. The file
//! is only a short cut: a source that it lacks has its commit read, and a damaged file is ignored.
//! Its first line is the hash of the rest.

use std::collections::BTreeMap;
use std::io::Write;

use super::Dataset;
use crate::error::{Error, Result};
use crate::hash;

pub(super) const RUN_INDEX_FILE: &str = "_runs.json";

/// By source id.
pub(crate) type RunIndex = BTreeMap<i64, String>;

fn first_line(rest: &[u8]) -> String {
    format!("\"{:016x}\"\n", hash::of_bytes(rest))
}

fn encode(index: &RunIndex) -> Result<Vec<u8>> {
    let rest = serde_json::to_vec(index).map_err(Error::encoding)?;
    Ok([first_line(&rest).into_bytes(), rest].concat())
}

/// `None` if it is damaged.
pub(super) fn decode(file: &[u8]) -> Option<RunIndex> {
    let (first, rest) = file.split_at_checked(memchr::memchr(b'\n', file)? + 1)?;
    serde_json::from_slice(rest)
        .ok()
        .filter(|_| first == first_line(rest).as_bytes())
}

impl Dataset {
    pub(super) fn run_index(&self) -> Result<RunIndex> {
        let file = self.read_if_present(RUN_INDEX_FILE)?;
        Ok(file.and_then(|file| decode(&file)).unwrap_or_default())
    }

    /// Rewrites the index for the sources that are there now, from `known` and from what it held.
    pub(crate) fn update_run_index(&self, mut known: RunIndex) -> Result<()> {
        let _lock = self.lock()?;
        let old_file = self.read_if_present(RUN_INDEX_FILE)?;
        known.extend(old_file.as_deref().and_then(decode).unwrap_or_default());
        let source_ids = self.source_ids()?;
        known.retain(|source_id, _| source_ids.contains(source_id));
        let file = encode(&known)?;
        if old_file.as_deref() == Some(&file) {
            return Ok(());
        }
        let written = self.store.stage().and_then(|mut staged| {
            staged.write_all(&file)?;
            if self.syncs {
                staged.sync()?;
            }
            staged.publish(RUN_INDEX_FILE, true)
        });
        written.map_err(Error::io("write", self.describe(RUN_INDEX_FILE)))
    }
}
