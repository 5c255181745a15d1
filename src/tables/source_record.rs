//! A row of `sources`, as a value that can be compared, stored and read back.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Status;
use crate::tables::shared::SourceRow;
use crate::tables::{Batch, Rows, Wanted};

/// The fields are the table's columns, which `shared.rs` describes. In a dataset, the file with this
/// row is the source's commit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SourceRecord {
    pub run: String,
    pub source_id: i64,
    pub path: String,
    pub format: Option<String>,
    pub compression: Option<String>,
    pub size_bytes: i64,
    pub status: Status,
    pub labels: BTreeMap<String, String>,
    pub profile_count: i64,
    pub sound_bytes: i64,
    pub content_hash: i64,
    pub importer_version: i64,
    /// Paths within the dataset. `None` for a source that is in none.
    pub files: Option<Vec<String>>,
    pub stored_bytes: Option<i64>,
    pub step_marker: Option<String>,
    pub file_hashes: Option<Vec<i64>>,
    pub footer_hashes: Option<Vec<i64>>,
}

impl SourceRecord {
    /// `None` if there are no records.
    pub(crate) fn to_batch<'a>(
        records: impl IntoIterator<Item = &'a SourceRecord>,
    ) -> Option<Batch> {
        let mut rows = Rows::new(&Wanted::everything());
        let Rows {
            tables, strings, ..
        } = &mut *rows;
        for record in records {
            let labels: Vec<_> = record
                .labels
                .iter()
                .map(|(key, value)| (strings.intern(key), strings.intern(value)))
                .collect();
            let files: Option<Vec<_>> = record
                .files
                .as_ref()
                .map(|files| files.iter().map(|file| strings.intern(file)).collect());
            tables.sources.push(SourceRow {
                run: strings.intern(&record.run),
                source_id: record.source_id,
                path: strings.intern(&record.path),
                format: strings.optional(record.format.as_ref()),
                compression: strings.optional(record.compression.as_ref()),
                size_bytes: record.size_bytes,
                status: strings.intern(record.status.name()),
                labels: Some(&labels),
                profile_count: record.profile_count,
                sound_bytes: record.sound_bytes,
                content_hash: record.content_hash,
                importer_version: record.importer_version,
                files: files.as_deref(),
                stored_bytes: record.stored_bytes,
                step_marker: strings.optional(record.step_marker.as_ref()),
                file_hashes: record.file_hashes.as_deref(),
                footer_hashes: record.footer_hashes.as_deref(),
            });
        }
        rows.finish().0.pop()
    }

    /// From the first row of a batch in the table's own schema. `None` if it has no key.
    pub(crate) fn from_batch(batch: &RecordBatch) -> Option<SourceRecord> {
        let row = FirstRow(batch);
        let status = row.text("status").map(|name| Status::from_name(&name));
        Some(SourceRecord {
            run: row.text("run")?,
            source_id: row.number("source_id")?,
            path: row.text("path").unwrap_or_default(),
            format: row.text("format"),
            compression: row.text("compression"),
            size_bytes: row.number("size_bytes").unwrap_or(0),
            status: status.unwrap_or_default(),
            labels: row.map("labels").unwrap_or_default(),
            profile_count: row.number("profile_count").unwrap_or(0),
            sound_bytes: row.number("sound_bytes").unwrap_or(0),
            content_hash: row.number("content_hash").unwrap_or(0),
            importer_version: row.number("importer_version").unwrap_or(0),
            files: row.list("files"),
            stored_bytes: row.number("stored_bytes"),
            step_marker: row.text("step_marker"),
            file_hashes: row.numbers("file_hashes"),
            footer_hashes: row.numbers("footer_hashes"),
        })
    }
}

/// The first row of a stored batch. A cell is `None` if it is NULL, missing or of another type.
struct FirstRow<'a>(&'a RecordBatch);

impl FirstRow<'_> {
    fn column(&self, name: &str) -> Option<&ArrayRef> {
        let array = self.0.column_by_name(name);
        array.filter(|array| !array.is_empty() && array.is_valid(0))
    }

    fn text(&self, name: &str) -> Option<String> {
        let texts = self.column(name)?.as_string_opt::<i32>()?;
        Some(texts.value(0).to_owned())
    }

    fn number(&self, name: &str) -> Option<i64> {
        Some(self.column(name)?.as_primitive_opt::<Int64Type>()?.value(0))
    }

    fn list(&self, name: &str) -> Option<Vec<String>> {
        all_texts(&self.column(name)?.as_list_opt::<i32>()?.value(0))
    }

    fn numbers(&self, name: &str) -> Option<Vec<i64>> {
        let items = self.column(name)?.as_list_opt::<i32>()?.value(0);
        Some(items.as_primitive_opt::<Int64Type>()?.values().to_vec())
    }

    fn map(&self, name: &str) -> Option<BTreeMap<String, String>> {
        let pairs = self.column(name)?.as_map_opt()?.value(0);
        let keys = all_texts(pairs.column(0))?;
        let values = all_texts(pairs.column(1))?;
        Some(keys.into_iter().zip(values).collect())
    }
}

fn all_texts(array: &dyn Array) -> Option<Vec<String>> {
    let texts = array.as_string_opt::<i32>()?.iter();
    Some(
        texts
            .map(|text| text.unwrap_or_default().to_owned())
            .collect(),
    )
}
