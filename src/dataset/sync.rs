//! Making files and folders outlast a power cut.

use std::collections::BTreeSet;

use super::Dataset;
use super::commit::NamedFile;
use crate::error::Result;
use crate::parallel;

/// Enough for all the files of most sources, so that they wait for the disk only once.
const SYNC_THREADS: usize = 16;

impl Dataset {
    pub(super) fn sync_files<'f>(
        &self,
        files: impl Iterator<Item = &'f mut NamedFile> + Send,
    ) -> Result<()> {
        let sync = |file: &mut NamedFile| {
            file.staged
                .sync()
                .map_err(|error| self.write_error(&file.path, error))
        };
        self.sync_each(Vec::from_iter(files), sync)
    }

    pub(super) fn sync_folders_of<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p String>,
    ) -> Result<()> {
        let folder_of = |path: &'p String| path.split_once('/').map_or("", |(folder, _)| folder);
        let folders: BTreeSet<_> = paths.into_iter().map(folder_of).collect();
        let sync = |folder| {
            self.store
                .sync_folder(folder)
                .map_err(|error| self.write_error(folder, error))
        };
        self.sync_each(Vec::from_iter(folders), sync)
    }

    /// A disk serves the syncs that reach it together with one flush.
    fn sync_each<T: Send>(
        &self,
        items: Vec<T>,
        sync: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        if !self.syncs {
            return Ok(());
        }
        let threads = SYNC_THREADS.min(items.len());
        parallel::collect_in_order(threads, items.into_iter(), sync)
            .into_iter()
            .collect()
    }
}
