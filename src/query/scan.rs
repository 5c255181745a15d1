//! A snapshot's rows for code that reads them itself, without SQL.
//!
//! A table comes in *pieces*: batches in memory, and row groups of files. The rows of one profile
//! stay together and in order, though they can fill several pieces.

use std::sync::Arc;

use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};

use super::errors::{from_engine, unreadable_file};
use super::parquet_file::{OpenFile, ParquetFile};
use super::snapshot::{Snapshot, TableRows};
use crate::control::Control;
use crate::error::Result;
use crate::parallel;
use crate::tables::{Batch, Table};

/// How many files have their footers in memory at once.
const OPEN_FILES: usize = 32;

/// Reads one snapshot, on the session's threads and within its memory limit.
#[derive(Clone)]
pub(crate) struct Scan {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) pool: Arc<dyn MemoryPool>,
    pub(super) threads: usize,
    pub(super) control: Control,
}

/// Memory that counts against the session's limit until this is dropped.
pub(crate) struct Reservation(MemoryReservation);

impl Reservation {
    /// # Errors
    /// [`Error::MemoryLimit`](crate::Error::MemoryLimit) if there is no room.
    pub(crate) fn grow(&self, bytes: usize) -> Result<()> {
        self.0.try_grow(bytes).map_err(from_engine)
    }
}

/// Where a piece is among the rows of its table.
#[derive(Clone, Copy)]
enum PiecePlace {
    Batch(usize),
    RowGroup {
        file: usize,
        index: usize,
        of: usize,
    },
}

impl Scan {
    /// An empty reservation. `purpose` ends up in the message if it cannot grow.
    pub(crate) fn reserve(&self, purpose: &str) -> Reservation {
        Reservation(MemoryConsumer::new(purpose).register(&self.pool))
    }

    /// A reservation for what is only nice to keep. It leaves room for the others.
    pub(crate) fn reserve_spare(&self, purpose: &str) -> Reservation {
        let consumer = MemoryConsumer::new(purpose).with_can_spill(true);
        Reservation(consumer.register(&self.pool))
    }

    /// Runs `work` on each item, on all threads.
    pub(crate) fn each_in_parallel<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<()> + Sync,
    ) -> Result<()> {
        let accept = |result| self.control.check().and(result);
        parallel::map_in_order(self.threads, items.iter(), work, accept)
    }

    /// Runs `work` on each piece of `table`, on all threads, and hands the results to `accept` in
    /// order. A piece has at least these columns.
    pub(crate) fn each_piece<R: Send>(
        &self,
        table: &'static Table,
        columns: &[&str],
        work: impl Fn(&Batch) -> Result<R> + Sync,
        mut accept: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        self.each_placed_piece(table, columns, &work, &mut |_, result| accept(result))
    }

    /// A scan that lacks the pieces of `tables` which fail the test.
    pub(crate) fn narrowed(
        &self,
        tables: &[&'static Table],
        columns: &[&str],
        is_kept: impl Fn(&Batch) -> Result<bool> + Sync,
    ) -> Result<Scan> {
        let mut snapshot = Snapshot::clone(&self.snapshot);
        for table in tables {
            let all = self.snapshot.rows(table);
            let mut kept = TableRows::default();
            let mut row_groups_by_file = vec![Vec::new(); all.files.len()];
            self.each_placed_piece(table, columns, &is_kept, &mut |place, is_kept| {
                match place {
                    _ if !is_kept => {}
                    PiecePlace::Batch(index) => kept.batches.push(all.batches[index].clone()),
                    PiecePlace::RowGroup { file, index, of } => {
                        row_groups_by_file[file].resize(of, false);
                        row_groups_by_file[file][index] = true;
                    }
                }
                Ok(())
            })?;
            for (file, row_groups) in all.files.iter().zip(row_groups_by_file) {
                if !row_groups.is_empty() {
                    kept.files.push(ParquetFile {
                        chosen_row_groups: Some(row_groups),
                        ..file.clone()
                    });
                }
            }
            snapshot.replace_rows(table, kept);
        }
        Ok(Scan {
            snapshot: Arc::new(snapshot),
            ..self.clone()
        })
    }

    fn each_placed_piece<R: Send>(
        &self,
        table: &'static Table,
        columns: &[&str],
        work: &(dyn Fn(&Batch) -> Result<R> + Sync),
        accept: &mut (dyn FnMut(PiecePlace, R) -> Result<()> + Send),
    ) -> Result<()> {
        let columns = table.positions_of(columns);
        self.snapshot
            .check_holds(table, &columns)
            .map_err(from_engine)?;
        let rows = self.snapshot.rows(table);
        let mut accept_in_order = |(place, result): (PiecePlace, Result<R>)| {
            self.control.check()?;
            accept(place, result?)
        };

        parallel::map_in_order(
            self.threads,
            rows.batches.iter().enumerate(),
            |(index, batch)| (PiecePlace::Batch(index), work(batch)),
            &mut accept_in_order,
        )?;
        for (group, files) in rows.files.chunks(OPEN_FILES).enumerate() {
            let open_files = self.open(table, files)?;
            let mut pieces = Vec::new();
            for (position, open) in open_files.iter().enumerate() {
                let chosen = open.file.chosen_row_groups.as_ref();
                let indices = 0..open.row_group_count();
                let indices = indices.filter(|index| chosen.is_none_or(|chosen| chosen[*index]));
                pieces.extend(indices.map(|index| (group * OPEN_FILES + position, open, index)));
            }
            let read = |(file, open, index): (usize, &OpenFile<'_>, usize)| {
                let of = open.row_group_count();
                let result = match open.read(index, &columns) {
                    Ok(batch) => work(&batch),
                    Err(failure) => Err(unreadable_file(open.file, &failure)),
                };
                (PiecePlace::RowGroup { file, index, of }, result)
            };
            parallel::map_in_order(self.threads, pieces.into_iter(), read, &mut accept_in_order)?;
        }
        Ok(())
    }

    fn open<'a>(
        &self,
        table: &'static Table,
        files: &'a [ParquetFile],
    ) -> Result<Vec<OpenFile<'a>>> {
        let open = |file: &'a ParquetFile| {
            let opened = file.open(table);
            opened.map_err(|failure| unreadable_file(file, &failure))
        };
        let results = parallel::collect_in_order(self.threads, files.iter(), open);
        results.into_iter().collect()
    }
}
