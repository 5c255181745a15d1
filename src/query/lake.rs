//! The rows behind the SQL tables: a dataset's files, and what has been decoded from raw ones.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow::array::Array;
use tempfile::{NamedTempFile, TempPath};

use super::small_files;
use crate::control::Control;
use crate::dataset::Stored;
use crate::dataset::StoredFile;
use crate::parallel::lock;
use crate::storage::store::Address;
use crate::tables::{Batch, TABLES, Table, Wanted};
use crate::write::{self, TableFile};
use crate::{Compression, Error, FileFormat, Inputs, Outcome, Result};

pub(super) struct Lake {
    pub inputs: Inputs,
    budget_bytes: usize,
    decoded: Mutex<Option<Arc<Decoded>>>,
}

/// One pass over the raw files, and over the small files of datasets.
#[derive(Default)]
pub(super) struct Decoded {
    wanted: Wanted,
    outcome: Outcome,
    pub batches: HashMap<&'static str, Vec<Batch>>,
    /// What did not fit in memory, as Parquet files with their sizes.
    spilled: Vec<(&'static Table, TempPath, u64)>,
}

impl Lake {
    pub(super) fn new(inputs: Inputs, budget_bytes: usize) -> Lake {
        Lake {
            inputs,
            budget_bytes,
            decoded: Mutex::default(),
        }
    }

    pub(super) fn decoded(&self) -> Arc<Decoded> {
        lock(&self.decoded).clone().unwrap_or_default()
    }

    pub(super) fn outcome(&self) -> Outcome {
        lock(&self.decoded)
            .as_ref()
            .map_or(&self.inputs.found, |decoded| &decoded.outcome)
            .clone()
    }

    /// Makes sure that `wanted` is decoded. What was wanted before is decoded again with it, so that
    /// all tables show a growing file at the same moment.
    pub(super) fn load(&self, wanted: &Wanted, control: &Control) -> Result<()> {
        let mut slot = lock(&self.decoded);
        let wanted = slot
            .as_ref()
            .map_or_else(|| wanted.clone(), |decoded| decoded.wanted.union(wanted));
        if slot.take_if(|decoded| decoded.wanted != wanted).is_some() || slot.is_none() {
            *slot = Some(Arc::new(self.decode(wanted, control)?));
        }
        Ok(())
    }

    fn decode(&self, wanted: Wanted, control: &Control) -> Result<Decoded> {
        let (mut decoded, mut held_bytes) = (Decoded::default(), 0);
        let mut spills = HashMap::<&str, (&'static Table, TableFile<NamedTempFile>)>::new();
        let cannot_spill = |error| Error::io("spill to", std::env::temp_dir().display())(error);
        let mut keep = |batch: Batch| {
            let table = batch.table;
            held_bytes += size_bytes(&batch);
            if held_bytes <= self.budget_bytes {
                decoded.batches.entry(table.name).or_default().push(batch);
                return Ok(());
            }
            let start = || {
                TableFile::new(
                    table,
                    FileFormat::Parquet,
                    NamedTempFile::with_prefix("steplake-")?,
                )
            };
            let mut file = spills
                .remove(table.name)
                .map_or_else(start, |(_, file)| Ok(file))
                .map_err(cannot_spill)?;
            file.append(write::encode(
                &batch,
                FileFormat::Parquet,
                Compression::Zstd,
            )?)
            .map_err(cannot_spill)?;
            spills.insert(table.name, (table, file));
            Ok(())
        };
        let outcome = self.inputs.stream_raw_files(&wanted, control, &mut keep)?;
        for stored in self
            .inputs
            .stored
            .iter()
            .filter(|stored| stored.dataset.format != FileFormat::Parquet)
        {
            stored.stream(&wanted, &mut keep)?;
        }
        for table in TABLES.iter().filter(|table| wanted.has_table(table)) {
            let small: Vec<_> = self
                .stored_files(table)
                .filter(small_files::is_small)
                .collect();
            small_files::read(table, &small, &wanted, self.inputs.threads(), &mut keep)?;
        }
        for (table, file) in spills.into_values() {
            let file = file.finish().map_err(cannot_spill)?;
            let size_bytes = file.as_file().metadata().map_err(cannot_spill)?.len();
            decoded
                .spilled
                .push((table, file.into_temp_path(), size_bytes));
        }
        Ok(Decoded {
            wanted,
            outcome,
            ..decoded
        })
    }

    fn stored_files(&self, table: &Table) -> impl Iterator<Item = (&Stored, &StoredFile)> {
        let in_parquet = self
            .inputs
            .stored
            .iter()
            .filter(|stored| stored.dataset.format == FileFormat::Parquet);
        let files =
            in_parquet.flat_map(|stored| stored.files.iter().map(move |file| (stored, file)));
        files.filter(move |(_, file)| file.table == table)
    }

    /// The Parquet files that hold the rows of `table` that `decoded` does not, with their sizes.
    pub(super) fn files(&self, table: &Table, decoded: &Decoded) -> Vec<(Address, u64)> {
        let large = self
            .stored_files(table)
            .filter(|file| !small_files::is_small(file));
        let stored =
            large.map(|(stored, file)| (stored.dataset.address(&file.path), file.size_bytes));
        let spilled = decoded.spilled.iter().filter(|(of, ..)| *of == table);
        stored
            .chain(
                spilled
                    .map(|(_, path, size_bytes)| (Address::Local(path.to_path_buf()), *size_bytes)),
            )
            .collect()
    }
}

/// The columns of a batch share one pool of text, which counts once.
fn size_bytes(batch: &Batch) -> usize {
    use arrow::array::AsArray;
    let sizes = batch
        .columns
        .iter()
        .flatten()
        .map(|array| match array.as_any_dictionary_opt() {
            Some(coded) => (
                coded.keys().get_array_memory_size(),
                coded.values().get_array_memory_size(),
            ),
            None => (array.get_array_memory_size(), 0),
        });
    let (own, pool) = sizes.fold((0, 0), |(own, pool), (more, shared)| {
        (own + more, pool.max(shared))
    });
    own + pool
}
