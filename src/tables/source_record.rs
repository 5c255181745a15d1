//! A row of `sources`, as a value that can be compared, stored and read back.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Int64Type;

use crate::diagnostic::Status;
use crate::tables::shared::SourceRow;
use crate::tables::{Batch, Rows, Wanted};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
            });
        }
        rows.finish().0.pop()
    }

    /// From the first row of a batch in the table's own schema. `None` if it has no key.
    pub(crate) fn from_batch(batch: &RecordBatch) -> Option<SourceRecord> {
        let column = |name: &str| {
            batch
                .column_by_name(name)
                .filter(|array| !array.is_empty() && array.is_valid(0))
        };
        let texts = |array: &dyn Array| -> Option<Vec<String>> {
            Some(
                array
                    .as_string_opt::<i32>()?
                    .iter()
                    .map(|text| text.unwrap_or_default().to_owned())
                    .collect(),
            )
        };
        let text = |name| Some(column(name)?.as_string_opt::<i32>()?.value(0).to_owned());
        let number = |name| Some(column(name)?.as_primitive_opt::<Int64Type>()?.value(0));
        let labels = || {
            let pairs = column("labels")?.as_map_opt()?.value(0);
            Some(
                texts(pairs.column(0))?
                    .into_iter()
                    .zip(texts(pairs.column(1))?)
                    .collect(),
            )
        };
        Some(SourceRecord {
            run: text("run")?,
            source_id: number("source_id")?,
            path: text("path").unwrap_or_default(),
            format: text("format"),
            compression: text("compression"),
            size_bytes: number("size_bytes").unwrap_or(0),
            status: text("status")
                .map(|name| Status::from_name(&name))
                .unwrap_or_default(),
            labels: labels().unwrap_or_default(),
            profile_count: number("profile_count").unwrap_or(0),
            sound_bytes: number("sound_bytes").unwrap_or(0),
            content_hash: number("content_hash").unwrap_or(0),
            importer_version: number("importer_version").unwrap_or(0),
            files: column("files").and_then(|files| texts(&files.as_list_opt::<i32>()?.value(0))),
            stored_bytes: number("stored_bytes"),
        })
    }
}
