//! Warnings for exports that are allowed, but could double rows or mix runs by mistake.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Code, Diagnostic, Problem, Setting};
use crate::tables::SourceRecord;

/// The sources with profiles that a dataset held before an export.
#[derive(Default)]
pub(super) struct Overlaps<'a> {
    ids: HashSet<i64>,
    by_path: HashMap<&'a str, &'a SourceRecord>,
    by_content_hash: HashMap<i64, &'a SourceRecord>,
    folders_by_run: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Overlaps<'a> {
    pub(super) fn new(stored: impl Iterator<Item = &'a SourceRecord>) -> Overlaps<'a> {
        let mut overlaps = Overlaps::default();
        for record in stored.filter(|record| record.profile_count > 0) {
            overlaps.ids.insert(record.source_id);
            overlaps.by_path.insert(&record.path, record);
            overlaps.by_content_hash.insert(record.content_hash, record);
            let folders = overlaps.folders_by_run.entry(&record.run).or_default();
            folders.push(run_folder(&record.path));
        }
        overlaps
    }

    /// The warning for a source that has just been written, if it deserves one.
    pub(super) fn check(&mut self, new: &SourceRecord, has_timings: bool) -> Option<Diagnostic> {
        if self.ids.contains(&new.source_id) || new.profile_count == 0 {
            return None;
        }
        let problem = match self.same_file(new, has_timings) {
            Some(old) if old.run != new.run => {
                let message = format!(
                    "is already in the dataset under run `{}`, and is now under `{}` too",
                    old.run, new.run
                );
                Problem::new(Code::Overlap, message)
            }
            Some(_) => {
                let message = "was exported before with other content, and both are kept. To keep \
                               only this, replace the run";
                Problem::new(Code::Overlap, message).see(Setting::Replace)
            }
            None => self.joins_other_folder(new)?,
        };
        Some(problem.in_file(&new.path))
    }

    /// A stored source with the same path or the same content. Configs and graphs have no timings,
    /// and different runs do share those.
    fn same_file(&self, new: &SourceRecord, has_timings: bool) -> Option<&'a SourceRecord> {
        if new.path != "stdin"
            && let Some(old) = self.by_path.get(new.path.as_str())
        {
            return Some(old);
        }
        if !has_timings {
            return None;
        }
        self.by_content_hash.get(&new.content_hash).copied()
    }

    /// Warns, once for each run, that the run already holds files from elsewhere.
    fn joins_other_folder(&mut self, new: &SourceRecord) -> Option<Problem> {
        let folders = self.folders_by_run.get(new.run.as_str())?;
        if folders.contains(&run_folder(&new.path)) {
            return None;
        }
        let message = format!(
            "joins run `{}`, which already holds files from another folder, {}. To keep them \
             apart, give it another name",
            new.run, folders[0]
        );
        self.folders_by_run.remove(new.run.as_str());
        Some(Problem::new(Code::Overlap, message).see(Setting::Run))
    }
}

/// The folder that gives a file its run.
fn run_folder(path: &str) -> &str {
    let Some((folder, _file_name)) = path.rsplit_once(['/', '\\']) else {
        return "";
    };
    match folder.rsplit_once("/plugins/profile/") {
        Some((run, _capture)) => run,
        None => folder,
    }
}
