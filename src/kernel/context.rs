//! What the kernels of one run share: the rows, the names, the steps and the memory limit.

use std::cmp::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Output;
use super::steps::Steps;
use crate::error::{Error, Result};
use crate::parallel::lock;
use crate::query::{Reservation, Scan};
use crate::tables::wanted::ColumnMask;
use crate::tables::{Batch, Builder, IntColumn, Kind, Strings, Sym, TextColumn};

pub(super) struct Context {
    pub scan: Scan,
    /// Empty unless a kernel asks for it.
    pub steps: Steps,
    /// What the kernels keep until they finish.
    pub kept: Reservation,
    names: Mutex<Strings>,
}

impl Context {
    pub(super) fn new(scan: &Scan) -> Context {
        Context {
            scan: scan.clone(),
            steps: Steps::default(),
            kept: scan.reserve("the results of an analysis"),
            names: Mutex::default(),
        }
    }

    /// All the text that the kernels refer to. Other threads wait while this is held.
    pub(super) fn names(&self) -> MutexGuard<'_, Strings> {
        lock(&self.names)
    }

    pub(super) fn into_names(self) -> Strings {
        unlocked(self.names)
    }

    /// A text column as handles into [`Context::names`].
    pub(super) fn syms(
        &self,
        batch: &Batch,
        name: &str,
    ) -> Result<Mapped<Sym, impl Fn(Option<&str>) -> Sym + use<'_>>> {
        Mapped::of(batch, name, |text| self.names().optional(text))
    }
}

pub(super) fn unlocked<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn ints(batch: &Batch, name: &str) -> Result<IntColumn> {
    IntColumn::of(batch, name).map_err(Error::encoding)
}

pub(super) fn texts(batch: &Batch, name: &str) -> Result<TextColumn> {
    TextColumn::of(batch, name).map_err(Error::encoding)
}

/// The column `kind`, with `None` for a row that is not in the view `ops`.
type OpKinds = Mapped<Option<Kind>, fn(Option<&str>) -> Option<Kind>>;

pub(super) fn op_kinds(batch: &Batch) -> Result<OpKinds> {
    Mapped::of(batch, "kind", |text| {
        Kind::named(text?).filter(|kind| kind.is_op())
    })
}

/// A function of a text column, which is worked out once for each distinct text.
pub(super) struct Mapped<T, F> {
    pub column: TextColumn,
    known: Vec<Option<T>>,
    of_text: F,
}

impl<T: Copy, F: Fn(Option<&str>) -> T> Mapped<T, F> {
    pub(super) fn of(batch: &Batch, name: &str, of_text: F) -> Result<Mapped<T, F>> {
        let column = texts(batch, name)?;
        Ok(Mapped {
            known: vec![None; column.key_count()],
            column,
            of_text,
        })
    }

    #[inline(always)]
    pub(super) fn get(&mut self, row: usize) -> T {
        let key = self.column.key(row);
        match self.known[key] {
            Some(value) => value,
            None => self.work_out(key),
        }
    }

    #[cold]
    fn work_out(&mut self, key: usize) -> T {
        *self.known[key].insert((self.of_text)(self.column.text_of_key(key)))
    }
}

/// A table to which several threads add rows.
pub(super) struct SharedTable<B>(Mutex<B>);

impl<B: Builder> Default for SharedTable<B> {
    fn default() -> SharedTable<B> {
        SharedTable(Mutex::new(new_table()))
    }
}

impl<B: Builder + 'static> SharedTable<B> {
    /// The table, for pushing this many rows.
    pub(super) fn room_for(&self, rows: usize, context: &Context) -> Result<MutexGuard<'_, B>> {
        context.kept.grow(rows * row_bytes::<B>())?;
        Ok(lock(&self.0))
    }

    pub(super) fn into_output(self) -> Box<dyn Output> {
        Box::new(unlocked(self.0))
    }
}

/// An empty table, for pushing this many rows.
pub(super) fn table_for<B: Builder>(rows: usize, context: &Context) -> Result<Box<B>> {
    context.kept.grow(rows * row_bytes::<B>())?;
    Ok(Box::new(new_table()))
}

fn new_table<B: Builder>() -> B {
    B::new(Some(ColumnMask::ALL))
}

/// A cell takes a number at most, and a growing column has room to spare.
fn row_bytes<B: Builder>() -> usize {
    2 * B::TABLE.columns.len() * size_of::<i64>()
}

/// A sum as a column holds it. SQL fails on the same sums.
pub(super) fn fit(sum: i128) -> Result<i64> {
    let too_large = "a sum of times or sizes does not fit 64 bits, so the profile is damaged. Run \
                     `health` to find it, and leave its run out";
    i64::try_from(sum).map_err(|_| Error::Query(too_large.into()))
}

/// A key that sorts NULL after every value, as `NULLS LAST` does.
pub(super) fn nulls_last<T>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

/// Compares two texts as `ORDER BY ... NULLS LAST` does.
pub(super) fn text_order(names: &Strings, first: Sym, second: Sym) -> Ordering {
    if first == second {
        return Ordering::Equal;
    }
    let key = |sym| (sym == Sym::NULL, names.get(sym));
    key(first).cmp(&key(second))
}

/// `GPU` for `GPU:1`.
pub(super) fn device_type(device: &str) -> &str {
    device.split(':').next().unwrap_or_default()
}
