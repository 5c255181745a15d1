//! Warnings for exports that are allowed, but could double rows or mix runs by mistake.

use std::collections::{HashMap, HashSet};

use crate::Diagnostic;
use crate::diagnostic::{Code, Problem};
use crate::import::SourceRecord;

/// What a dataset held before an export.
#[derive(Default)]
pub(super) struct Overlaps<'a> {
    ids: HashSet<i64>,
    by_path: HashMap<&'a str, &'a SourceRecord>,
    by_content: HashMap<i64, &'a SourceRecord>,
    folders_by_run: HashMap<&'a str, Vec<&'a str>>,
}

/// The folder that gives a file its run.
fn run_folder(path: &str) -> &str {
    let folder = path
        .rsplit_once(['/', '\\'])
        .map_or("", |(folder, _)| folder);
    folder
        .rsplit_once("/plugins/profile/")
        .map_or(folder, |(run, _)| run)
}

impl<'a> Overlaps<'a> {
    pub(super) fn new(stored: impl Iterator<Item = &'a SourceRecord>) -> Overlaps<'a> {
        let mut overlaps = Overlaps::default();
        for record in stored.filter(|record| record.profile_count > 0) {
            overlaps.ids.insert(record.source_id);
            overlaps.by_path.insert(&record.path, record);
            overlaps.by_content.insert(record.content_hash, record);
            overlaps
                .folders_by_run
                .entry(&record.run)
                .or_default()
                .push(run_folder(&record.path));
        }
        overlaps
    }

    /// `has_timings` keeps quiet about configs and graphs, which different runs do share.
    pub(super) fn check(&mut self, new: &SourceRecord, has_timings: bool) -> Option<Diagnostic> {
        if self.ids.contains(&new.source_id) || new.profile_count == 0 {
            return None;
        }
        let same_path = self
            .by_path
            .get(&new.path[..])
            .filter(|_| new.path != "stdin");
        let same_content = self
            .by_content
            .get(&new.content_hash)
            .filter(|_| has_timings);
        let message = match same_path.or(same_content) {
            Some(old) if old.run != new.run => {
                format!("is already in the dataset under run `{}`, and is now under `{}` too", old.run, new.run)
            }
            Some(_) => {
                "was exported before with other content, and both are kept. To keep only this, use --replace".to_owned()
            }
            None => {
                let folders =
                    self.folders_by_run.get(&new.run[..]).filter(|it| !it.contains(&run_folder(&new.path)))?;
                let message = format!(
                    "joins run `{}`, which already holds files from another folder, {}. To keep them apart, use --run",
                    new.run, folders[0]
                );
                // Once for each run is enough.
                self.folders_by_run.remove(&new.run[..]);
                message
            }
        };
        Some(Problem::new(Code::Overlap, message).in_file(&new.path))
    }
}
