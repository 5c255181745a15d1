//! The rows behind the SQL tables, as one pass over the inputs found them.
//!
//! | Rows of | Are kept as |
//! |---|---|
//! | Raw files, Arrow datasets, and a Parquet dataset's small files | Batches in memory |
//! | The same, once the memory budget is used up | A temporary Parquet file for each table |
//! | A Parquet dataset's other files | Those files |
//!
//! A snapshot never changes. Dropping it deletes its temporary files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use datafusion::common::{DataFusionError, internal_err};
use tempfile::{NamedTempFile, TempPath};

use super::errors::unreadable_file;
use super::narrowing::Narrowing;
use super::parquet_file::ParquetFile;
use super::small_files::{self, DatasetFile};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::storage::store::Address;
use crate::tables::{Batch, TABLES, Table, Wanted};
use crate::write::{self, FileFormat, PageOptions, TableFile};

#[derive(Clone)]
pub(super) struct Snapshot {
    wanted: Wanted,
    /// By table name.
    rows: HashMap<&'static str, TableRows>,
    /// They own the connections to buckets.
    _inputs: Arc<Inputs>,
    _spill_paths: Arc<[TempPath]>,
}

/// All the rows of one table. In this order, those of a profile are together.
#[derive(Clone, Default)]
pub(super) struct TableRows {
    pub batches: Vec<Batch>,
    pub files: Vec<ParquetFile>,
}

impl Snapshot {
    /// Makes a pass over the inputs, and keeps up to `budget_bytes` of the wanted rows in memory.
    pub(super) fn decode(
        inputs: &Arc<Inputs>,
        wanted: Wanted,
        budget_bytes: usize,
        control: &Control,
    ) -> Result<(Snapshot, Outcome)> {
        let Some(mut narrowing) = Narrowing::of(&inputs.options.selection) else {
            return Snapshot::decode_whole(inputs, wanted, budget_bytes, control);
        };
        // Both are held at once, so they share the budget.
        let wanted = narrowing.needs(&wanted);
        let (whole, outcome) =
            Snapshot::decode_whole(inputs, wanted.clone(), budget_bytes / 2, control)?;
        narrowing.survey(&|table, visit| whole.each_batch(table, control, visit))?;
        let mut collector = BatchCollector::new(budget_bytes / 2);
        for table in TABLES.iter().filter(|table| wanted.has_table(table)) {
            whole.each_batch(table, control, &mut |batch| match narrowing.apply(batch)? {
                Batch { rows: 0, .. } => Ok(()),
                narrowed => collector.add(narrowed),
            })?;
        }
        Ok((
            Snapshot::assemble(inputs, wanted, collector, Vec::new())?,
            outcome,
        ))
    }

    fn each_batch(
        &self,
        table: &'static Table,
        control: &Control,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let (rows, columns) = (self.rows(table), self.wanted.positions(table));
        rows.batches.iter().cloned().try_for_each(&mut *visit)?;
        for file in &rows.files {
            let explain = |failure| unreadable_file(file, &failure);
            let open = file.open(table).map_err(explain)?;
            for row_group in 0..open.row_group_count() {
                control.check()?;
                visit(open.read(row_group, &columns).map_err(explain)?)?;
            }
        }
        Ok(())
    }

    fn decode_whole(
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
        let mut large_files = Vec::new();
        for table in TABLES.iter().filter(|table| wanted.has_table(table)) {
            let files = stored_parquet_files(inputs, table);
            let columns = wanted.positions(table);
            let left = small_files::read(table, &files, &columns, inputs.threads(), &mut deliver)?;
            large_files.push((table.name, left));
        }
        let snapshot = Snapshot::assemble(inputs, wanted, collector, large_files)?;
        Ok((snapshot, outcome))
    }

    /// A snapshot of rows that no file holds.
    #[cfg(all(test, feature = "analysis"))]
    pub(super) fn of_batches(
        inputs: &Arc<Inputs>,
        batches: Vec<Batch>,
        budget_bytes: usize,
    ) -> Result<Snapshot> {
        let mut collector = BatchCollector::new(budget_bytes);
        batches
            .into_iter()
            .try_for_each(|batch| collector.add(batch))?;
        Snapshot::assemble(inputs, Wanted::everything(), collector, Vec::new())
    }

    /// `large_files` are by table name.
    fn assemble(
        inputs: &Arc<Inputs>,
        wanted: Wanted,
        collector: BatchCollector,
        large_files: Vec<(&'static str, Vec<ParquetFile>)>,
    ) -> Result<Snapshot> {
        let mut rows = collector.rows;
        let mut spill_paths = Vec::new();
        for (table_name, writer) in collector.spill_writers {
            let (file, path) = finish_spill_file(writer).map_err(cannot_spill)?;
            rows.entry(table_name).or_default().files.push(file);
            spill_paths.push(path);
        }
        for (table_name, files) in large_files {
            rows.entry(table_name).or_default().files.extend(files);
        }
        Ok(Snapshot {
            wanted,
            rows,
            _inputs: Arc::clone(inputs),
            _spill_paths: spill_paths.into(),
        })
    }

    /// The tables and columns that were decoded.
    pub(super) fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    /// Whether all the tables and columns of `wanted` were decoded.
    pub(super) fn holds(&self, wanted: &Wanted) -> bool {
        self.wanted.union(wanted) == self.wanted
    }

    /// Fails if one of these columns was not decoded, since it would silently read as NULL.
    pub(super) fn check_holds(
        &self,
        table: &'static Table,
        columns: &[usize],
    ) -> Result<(), DataFusionError> {
        let mut wanted = Wanted::default();
        wanted.add(table, columns.iter().copied());
        if !self.holds(&wanted) {
            return internal_err!("`{}` was not decoded for this query", table.name);
        }
        Ok(())
    }

    pub(super) fn rows(&self, table: &Table) -> &TableRows {
        static NO_ROWS: TableRows = TableRows {
            batches: Vec::new(),
            files: Vec::new(),
        };
        self.rows.get(table.name).unwrap_or(&NO_ROWS)
    }

    #[cfg(feature = "analysis")]
    pub(super) fn replace_rows(&mut self, table: &Table, rows: TableRows) {
        self.rows.insert(table.name, rows);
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
    rows: HashMap<&'static str, TableRows>,
    spill_writers: HashMap<&'static str, TableFile<NamedTempFile>>,
}

impl BatchCollector {
    fn new(budget_bytes: usize) -> BatchCollector {
        BatchCollector {
            budget_bytes,
            added_bytes: 0,
            rows: HashMap::new(),
            spill_writers: HashMap::new(),
        }
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        self.added_bytes += size_bytes(&batch);
        if self.added_bytes > self.budget_bytes {
            return self.spill(&batch);
        }
        let rows = self.rows.entry(batch.table.name).or_default();
        rows.batches.push(batch);
        Ok(())
    }

    fn spill(&mut self, batch: &Batch) -> Result<()> {
        let writer = match self.spill_writers.entry(batch.table.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(start_spill_file(batch.table).map_err(cannot_spill)?)
            }
        };
        let encoded = write::encode(batch, FileFormat::Parquet, PageOptions::default())?;
        writer.append(encoded).map_err(cannot_spill)
    }
}

fn start_spill_file(table: &'static Table) -> io::Result<TableFile<NamedTempFile>> {
    let file = NamedTempFile::with_prefix("steplake-")?;
    TableFile::new(table, FileFormat::Parquet, file)
}

fn finish_spill_file(writer: TableFile<NamedTempFile>) -> io::Result<(ParquetFile, TempPath)> {
    let file = writer.finish()?;
    let size_bytes = file.as_file().metadata()?.len();
    let path = file.into_temp_path();
    let address = Address::Local(path.to_path_buf());
    Ok((ParquetFile::new(address, size_bytes), path))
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
