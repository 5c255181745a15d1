//! `sum(DISTINCT x)` of one group or one window frame.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, DataType};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use super::total::{Total, result};

#[derive(Debug)]
pub(super) struct DistinctSum<T: ArrowPrimitiveType> {
    /// How often each value occurs. It leaves a sliding frame's sum only with its last row.
    occurrences: HashMap<T::Native, usize>,
    total: Total<T::Native>,
    data_type: DataType,
}

impl<T: ArrowPrimitiveType> DistinctSum<T> {
    pub(super) fn new(data_type: DataType) -> Self {
        DistinctSum {
            occurrences: HashMap::new(),
            total: Total::default(),
            data_type,
        }
    }
}

impl<T: ArrowPrimitiveType<Native: Hash + Eq> + Debug> Accumulator for DistinctSum<T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in values[0].as_primitive::<T>().iter().flatten() {
            let occurrences = self.occurrences.entry(value).or_default();
            if *occurrences == 0 {
                self.total.add(value);
            }
            *occurrences += 1;
        }
        Ok(())
    }

    /// A state is a list of the distinct values.
    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        for values in states[0].as_list::<i32>().iter().flatten() {
            self.update_batch(&[values])?;
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in values[0].as_primitive::<T>().iter().flatten() {
            if let Entry::Occupied(mut occurrences) = self.occurrences.entry(value) {
                *occurrences.get_mut() -= 1;
                if *occurrences.get() == 0 {
                    occurrences.remove();
                    self.total.remove(value);
                }
            }
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        result::<T>(self.total, &self.data_type)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let values = PrimitiveArray::<T>::from_iter_values(self.occurrences.keys().copied())
            .with_data_type(self.data_type.clone());
        let list = SingleRowListArrayBuilder::new(Arc::new(values)).build_list_scalar();
        Ok(vec![list])
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.occurrences.capacity() * size_of::<(T::Native, usize)>()
    }
}
