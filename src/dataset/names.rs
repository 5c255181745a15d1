//! The names of a dataset's files. They hold only table names and numbers, never a user's text.

use super::Dataset;
use crate::tables::{self, Table};

impl Dataset {
    /// The name, within a table's folder, of its file with no rows.
    pub(crate) fn empty_file_name(&self) -> String {
        format!("empty.{}", self.format.extension())
    }

    pub(super) fn commit_path(&self, source_id: i64) -> String {
        format!("sources/{source_id:016x}.{}", self.format.extension())
    }

    /// `version` sets apart the files of different exports of a source, so that a reader never
    /// mixes them.
    pub(super) fn data_path(
        &self,
        table: &str,
        source_id: i64,
        version: u64,
        part: usize,
    ) -> String {
        let extension = self.format.extension();
        format!("{table}/{source_id:016x}-{version:016x}-{part:04}.{extension}")
    }

    /// The id of the source that a commit or a data file belongs to. `None` for any other name.
    pub(super) fn source_id_of(&self, file_name: &str) -> Option<i64> {
        let stem = file_name
            .strip_suffix(self.format.extension())?
            .strip_suffix('.')?;
        let id = match stem.split('-').collect::<Vec<_>>()[..] {
            [id] => id,
            [id, version, part] if is_hex_64(version) && part.parse::<u32>().is_ok() => id,
            _ => return None,
        };
        if !is_hex_64(id) {
            return None;
        }
        i64::from_str_radix(id, 16).ok()
    }

    /// Whether `path` is one of this source's files, directly inside a table's folder.
    pub(super) fn is_path_of_source(&self, path: &str, source_id: i64) -> bool {
        let Some((folder, file_name)) = path.split_once('/') else {
            return false;
        };
        could_name_table(folder) && self.source_id_of(file_name) == Some(source_id)
    }
}

/// The table whose folder holds `path`. `None` for a table that only a later version knows.
pub(super) fn table_of(path: &str) -> Option<&'static Table> {
    let (folder, _) = path.split_once('/')?;
    tables::find(folder)
}

fn is_hex_64(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn could_name_table(text: &str) -> bool {
    let mut bytes = text.bytes();
    !text.is_empty() && bytes.all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
