//! `sum(x)` for all the groups of a `GROUP BY` at once.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::{not, nullif, prep_null_mask_filter};
use arrow::datatypes::{ArrowPrimitiveType, DataType};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use super::total::{Total, results};

pub(super) struct GroupSums<T: ArrowPrimitiveType> {
    /// By the number of the group.
    totals: Vec<Total<T::Native>>,
    data_type: DataType,
}

impl<T: ArrowPrimitiveType> GroupSums<T> {
    pub(super) fn new(data_type: DataType) -> Self {
        GroupSums {
            totals: Vec::new(),
            data_type,
        }
    }
}

/// `values`, with NULL in the rows that a `FILTER` clause leaves out.
fn filtered(values: &ArrayRef, filter: Option<&BooleanArray>) -> Result<ArrayRef> {
    let Some(filter) = filter else {
        return Ok(Arc::clone(values));
    };
    let is_kept = if filter.null_count() > 0 {
        &prep_null_mask_filter(filter)
    } else {
        filter
    };
    Ok(nullif(values, &not(is_kept)?)?)
}

impl<T: ArrowPrimitiveType> GroupsAccumulator for GroupSums<T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.totals.resize(group_count, Total::default());
        let values = filtered(&values[0], filter)?;
        let numbers = values.as_primitive::<T>().values();
        match values.nulls() {
            Some(nulls) => {
                for row in nulls.valid_indices() {
                    self.totals[groups[row]].add(numbers[row]);
                }
            }
            None => {
                for (group, number) in groups.iter().zip(numbers) {
                    self.totals[*group].add(*number);
                }
            }
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        results::<T>(&emit_to.take_needed(&mut self.totals), &self.data_type)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(vec![filtered(&values[0], filter)?])
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<Total<T::Native>>()
    }
}
