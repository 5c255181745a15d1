//! The rows behind the SQL tables, as one pass over the inputs found them.
//!
//! | Rows of | Are kept as |
//! |---|---|
//! | Raw files, Arrow datasets, and a Parquet dataset's small files | Batches in memory |
//! | The same, once the memory budget is used up | A temporary Parquet file for each table |
//! | A Parquet dataset's other files | Those files, which DataFusion reads itself |
//!
//! A snapshot never changes. Dropping it deletes its temporary files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use tempfile::{NamedTempFile, TempPath};

use super::small_files::{self, DatasetFile};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::storage::store::Address;
use crate::tables::{Batch, TABLES, Table, Wanted};
use crate::write::{self, Compression, FileFormat, TableFile};

pub(super) struct Snapshot {
    /// They name the files of datasets, and own the connections to buckets.
    inputs: Arc<Inputs>,
    wanted: Wanted,
    /// By table name.
    batches: HashMap<&'static str, Vec<Batch>>,
    /// By table name.
    spill_files: HashMap<&'static str, SpillFile>,
}

struct SpillFile {
    path: TempPath,
    size_bytes: u64,
}

/// A file for DataFusion to scan.
pub(super) struct ParquetFile {
    pub address: Address,
    pub size_bytes: u64,
}

impl Snapshot {
    /// Makes a pass over the inputs, and keeps up to `budget_bytes` of the wanted rows in memory.
    pub(super) fn decode(
        inputs: &Arc<Inputs>,
        wanted: Wanted,
        budget_bytes: usize,
        control: &Control,
    ) -> Result<(Snapshot, Outcome)> {
        let mut collector = BatchCollector::new(budget_bytes);
        let mut deliver = |batch| {
            control.check()?;
            collector.add(batch)
        };

        let outcome = inputs.stream_raw_files(&wanted, control, &mut deliver)?;
        for stored in &inputs.stored {
            if stored.dataset.format != FileFormat::Parquet {
                stored.stream(&wanted, &mut deliver)?;
            }
        }
        for table in TABLES.iter().filter(|table| wanted.has_table(table)) {
            let mut files = stored_parquet_files(inputs, table);
            files.retain(DatasetFile::is_small);
            small_files::read(table, &files, &wanted, inputs.threads(), &mut deliver)?;
        }

        let mut spill_files = HashMap::new();
        for (table_name, writer) in collector.spill_writers {
            spill_files.insert(table_name, SpillFile::finish(writer).map_err(cannot_spill)?);
        }
        let snapshot = Snapshot {
            inputs: Arc::clone(inputs),
            wanted,
            batches: collector.batches,
            spill_files,
        };
        Ok((snapshot, outcome))
    }

    /// The tables and columns that were decoded.
    pub(super) fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    /// Whether all the tables and columns of `wanted` were decoded.
    pub(super) fn holds(&self, wanted: &Wanted) -> bool {
        self.wanted.union(wanted) == self.wanted
    }

    /// The rows of `table` that are in memory.
    pub(super) fn batches(&self, table: &Table) -> &[Batch] {
        self.batches.get(table.name).map_or(&[], Vec::as_slice)
    }

    /// The files that hold all the other rows of `table`.
    pub(super) fn parquet_files(&self, table: &Table) -> Vec<ParquetFile> {
        let mut files = Vec::new();
        for stored in stored_parquet_files(&self.inputs, table) {
            if !stored.is_small() {
                files.push(ParquetFile {
                    address: stored.address(),
                    size_bytes: stored.file.size_bytes,
                });
            }
        }
        if let Some(spilled) = self.spill_files.get(table.name) {
            files.push(ParquetFile {
                address: Address::Local(spilled.path.to_path_buf()),
                size_bytes: spilled.size_bytes,
            });
        }
        files
    }
}

fn stored_parquet_files<'a>(inputs: &'a Inputs, table: &Table) -> Vec<DatasetFile<'a>> {
    let mut files = Vec::new();
    for source in &inputs.stored {
        if source.dataset.format != FileFormat::Parquet {
            continue;
        }
        for file in &source.files {
            if file.table == table {
                files.push(DatasetFile { source, file });
            }
        }
    }
    files
}

/// Keeps batches in memory until the budget is used up, and writes the later ones to disk.
struct BatchCollector {
    budget_bytes: usize,
    added_bytes: usize,
    batches: HashMap<&'static str, Vec<Batch>>,
    spill_writers: HashMap<&'static str, TableFile<NamedTempFile>>,
}

impl BatchCollector {
    fn new(budget_bytes: usize) -> BatchCollector {
        BatchCollector {
            budget_bytes,
            added_bytes: 0,
            batches: HashMap::new(),
            spill_writers: HashMap::new(),
        }
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        self.added_bytes += size_bytes(&batch);
        if self.added_bytes > self.budget_bytes {
            return self.spill(&batch);
        }
        let table_name = batch.table.name;
        self.batches.entry(table_name).or_default().push(batch);
        Ok(())
    }

    fn spill(&mut self, batch: &Batch) -> Result<()> {
        let writer = match self.spill_writers.entry(batch.table.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(SpillFile::start(batch.table).map_err(cannot_spill)?)
            }
        };
        let encoded = write::encode(batch, FileFormat::Parquet, Compression::Zstd)?;
        writer.append(encoded).map_err(cannot_spill)
    }
}

impl SpillFile {
    fn start(table: &'static Table) -> io::Result<TableFile<NamedTempFile>> {
        let file = NamedTempFile::with_prefix("steplake-")?;
        TableFile::new(table, FileFormat::Parquet, file)
    }

    fn finish(writer: TableFile<NamedTempFile>) -> io::Result<SpillFile> {
        let file = writer.finish()?;
        Ok(SpillFile {
            size_bytes: file.as_file().metadata()?.len(),
            path: file.into_temp_path(),
        })
    }
}

fn cannot_spill(cause: io::Error) -> Error {
    Error::io("spill to", std::env::temp_dir().display())(cause)
}

/// The memory that a batch holds. Its text columns share one dictionary, which counts once.
fn size_bytes(batch: &Batch) -> usize {
    let mut columns_bytes = 0;
    let mut dictionary_bytes = 0;
    for array in batch.columns.iter().flatten() {
        match array.as_any_dictionary_opt() {
            Some(coded) => {
                columns_bytes += coded.keys().get_array_memory_size();
                dictionary_bytes = dictionary_bytes.max(coded.values().get_array_memory_size());
            }
            None => columns_bytes += array.get_array_memory_size(),
        }
    }
    columns_bytes + dictionary_bytes
}
