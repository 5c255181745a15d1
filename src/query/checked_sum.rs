//! `sum`, failing where DataFusion's own would wrap around. Six Unix times in nanoseconds are enough for that.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::compute::{not, nullif, prep_null_mask_filter};
use arrow::datatypes::{DataType, FieldRef, Int64Type};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::functions_aggregate::sum::Sum;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};

/// Adds 64-bit integers itself, and leaves everything else to DataFusion.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct CheckedSum(Sum);

fn is_ours(args: &AccumulatorArgs<'_>) -> bool {
    !args.is_distinct && *args.return_type() == DataType::Int64
}

impl AggregateUDFImpl for CheckedSum {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        self.0.return_type(arg_types)
    }

    fn state_fields(&self, args: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        self.0.state_fields(args)
    }

    fn accumulator(&self, args: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        if is_ours(&args) {
            Ok(Box::<Total>::default())
        } else {
            self.0.accumulator(args)
        }
    }

    fn create_sliding_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn Accumulator>> {
        if is_ours(&args) {
            Ok(Box::<Total>::default())
        } else {
            self.0.create_sliding_accumulator(args)
        }
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs<'_>) -> bool {
        self.0.groups_accumulator_supported(args)
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        if is_ours(&args) {
            Ok(Box::<Totals>::default())
        } else {
            self.0.create_groups_accumulator(args)
        }
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

pub(super) fn narrow(sum: i128) -> Result<i64> {
    sum.try_into().map_err(|_| {
        exec_datafusion_err!(
            "a sum does not fit 64 bits. Cast its argument to DECIMAL(38, 0) or DOUBLE"
        )
    })
}

#[derive(Debug, Default, Clone, Copy)]
struct Total {
    sum: i128,
    count: usize,
}

impl Total {
    fn of(values: &ArrayRef) -> Total {
        let sum = values
            .as_primitive::<Int64Type>()
            .iter()
            .flatten()
            .map(i128::from)
            .sum();
        Total {
            sum,
            count: values.len() - values.null_count(),
        }
    }

    fn add(&mut self, sum: i128, count: usize) {
        *self = Total {
            sum: self.sum + sum,
            count: self.count + count,
        };
    }

    fn value(self) -> Result<Option<i64>> {
        (self.count > 0).then(|| narrow(self.sum)).transpose()
    }
}

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let more = Total::of(&values[0]);
        self.add(more.sum, more.count);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let gone = Total::of(&values[0]);
        *self = Total {
            sum: self.sum - gone.sum,
            count: self.count - gone.count,
        };
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.value().map(ScalarValue::Int64)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of::<Total>()
    }
}

#[derive(Default)]
struct Totals(Vec<Total>);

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

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.0.resize(group_count, Total::default());
        let values = filtered(&values[0], filter)?;
        let numbers = values.as_primitive::<Int64Type>().values();
        let add = |row: usize| self.0[groups[row]].add(numbers[row].into(), 1);
        match values.nulls() {
            Some(nulls) => nulls.valid_indices().for_each(add),
            None => (0..values.len()).for_each(add),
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
        Ok(Arc::new(
            emit_to
                .take_needed(&mut self.0)
                .into_iter()
                .map(Total::value)
                .collect::<Result<Int64Array>>()?,
        ))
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
        self.0.capacity() * size_of::<Total>()
    }
}
