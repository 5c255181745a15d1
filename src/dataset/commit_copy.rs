//! A copy of a commit's row, in the metadata of the same file.
//!
//! Opening a dataset reads every commit, and decoding one row of a Parquet file takes many times as
//! long as reading this copy. The file's hash of itself covers both. Older commits have no copy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::{memchr, memmem};

use crate::tables::SourceRecord;

pub(super) const KEY: &str = "steplake.commit";

/// These mark the copy, so that it is found without parsing the footer. Between them is JSON in
/// base64, which keeps any path or label from looking like a mark.
const START: &str = "steplake-commit:";
const END: char = ';';

pub(super) fn encode(record: &SourceRecord) -> String {
    let json = serde_json::to_vec(record).expect("numbers and text are JSON");
    format!("{START}{}{END}", STANDARD.encode(json))
}

/// The copy in a commit's file, if it has one. The metadata comes after the row.
pub(super) fn find(file: &[u8]) -> Option<SourceRecord> {
    let from_copy = &file[memmem::rfind(file, START.as_bytes())? + START.len()..];
    let copy = &from_copy[..memchr(END as u8, from_copy)?];
    serde_json::from_slice(&STANDARD.decode(copy).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::Dataset;
    use crate::diagnostic::Status;
    use crate::storage::store::local_store;
    use crate::tables::TABLES;
    use crate::write::{Compression, FileFormat, PageOptions};

    #[test]
    fn the_copy_and_the_row_are_both_what_was_committed() {
        // Uncompressed, this label puts another record's copy among the file's bytes.
        let lookalike = encode(&SourceRecord::default());
        let pages = PageOptions {
            compression: Compression::None,
            ..PageOptions::default()
        };
        let record = SourceRecord {
            run: "é\"run\";".to_owned(),
            source_id: i64::MAX,
            path: "logs/a.pb".to_owned(),
            format: Some("xspace".to_owned()),
            compression: None,
            size_bytes: 1,
            status: Status::Partial,
            labels: [("note".to_owned(), lookalike)].into(),
            profile_count: 2,
            sound_bytes: 3,
            content_hash: i64::MIN,
            importer_version: 4,
            files: Some(Vec::new()),
            stored_bytes: Some(5),
            step_marker: Some("train".to_owned()),
            file_hashes: Some(vec![-6]),
            footer_hashes: None,
        };
        for format in [FileFormat::Parquet, FileFormat::Arrow] {
            let folder = tempfile::tempdir().unwrap();
            let store = local_store(folder.path().to_owned());
            let dataset = Dataset::open_or_create(store, format).unwrap();
            dataset.start_tables(TABLES).unwrap();
            dataset.recommit(&record, pages).unwrap();

            let path = dataset.commit_path(record.source_id);
            let file = dataset.store.read(&path).unwrap();
            assert_eq!(find(&file).as_ref(), Some(&record), "{format:?}");
            assert_eq!(dataset.row_of_commit(file).as_ref(), Some(&record));
        }
    }
}
