//! Whether each file of a dataset is as it was written.

use super::catalog::Catalog;
use super::run_index::{self, RUN_INDEX_FILE};
use super::stored::{Stored, StoredFile};
use super::{Dataset, MARKER_FILE, marker};
use crate::error::{Error, Result};
use crate::tables::{TABLES, Wanted};
use crate::write::self_check;

pub(crate) enum Finding {
    Intact,
    /// It has no hash, and can be decoded.
    Unhashed,
    Damaged {
        path: String,
        problem: String,
    },
}

impl Dataset {
    /// Checks the files that no commit lists: the marker, the index, the empty files and the commits.
    pub(crate) fn check_own_files(&self, catalog: &Catalog) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut check = |path: &str,
                         advice: &str,
                         is_intact: &dyn Fn(bytes::Bytes) -> Option<bool>|
         -> Result<()> {
            findings.extend(
                self.read_if_present(path)?
                    .map(|file| match is_intact(file) {
                        Some(true) => Finding::Intact,
                        None => Finding::Unhashed,
                        Some(false) => Finding::Damaged {
                            path: self.describe(path),
                            problem: format!("damaged: it is not as it was written. {advice}"),
                        },
                    }),
            );
            Ok(())
        };
        let decodes = |file| {
            self.decode(file, |_| true)
                .is_ok_and(|mut batches| batches.all(|it| it.is_ok()))
        };
        let by_itself = |file: bytes::Bytes| {
            self_check::is_intact(&file).or_else(|| (!decodes(file)).then_some(false))
        };

        let marker = marker::content(self.format);
        check(
            MARKER_FILE,
            &format!("Make it hold the line {}", marker.trim_end()),
            &|file| Some(file == marker),
        )?;
        check(RUN_INDEX_FILE, "The next export writes it again", &|file| {
            Some(run_index::decode(&file).is_some())
        })?;
        for table in TABLES {
            let path = format!("{}/{}", table.name, self.empty_file_name());
            check(
                &path,
                "Delete it, and the next export writes it again",
                &by_itself,
            )?;
        }
        for source_id in catalog.entries.keys() {
            check(
                &self.commit_path(*source_id),
                "Export its source again, replacing the run",
                &by_itself,
            )?;
        }
        Ok(findings)
    }
}

impl Stored {
    pub(crate) fn check(&self, file: &StoredFile) -> Result<Finding> {
        let everything = Wanted::everything();
        // Reading compares the hash, if there is one.
        let read = self
            .read(file, &everything)
            .and_then(|mut batches| match file.hash {
                Some(_) => Ok(Finding::Intact),
                None => batches
                    .try_for_each(|batch| batch.map(drop))
                    .map(|()| Finding::Unhashed),
            });
        match read {
            Err(Error::Dataset { path, problem, .. }) => Ok(Finding::Damaged { path, problem }),
            other => other,
        }
    }
}
