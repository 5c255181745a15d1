//! `sum` of 64-bit integers, which fails if the result does not fit.
//!
//! **The problem.** DataFusion adds with `add_wrapping`, so a sum that overflows is silently wrong.
//! Six Unix times in nanoseconds are enough for that (datafusion-functions-aggregate, src/sum.rs).
//!
//! **The workaround.** This function takes the name `sum`. It adds in 128 bits, and checks the
//! result as it narrows it. Other types, and `sum(DISTINCT …)`, are left to DataFusion.
//!
//! **It can go** when `a_sum_that_does_not_fit_fails_instead_of_wrapping` fails without it only for
//! the wording of the message.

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

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CheckedSum {
    built_in: Sum,
}

fn is_plain_int64_sum(args: &AccumulatorArgs<'_>) -> bool {
    !args.is_distinct && *args.return_type() == DataType::Int64
}

impl AggregateUDFImpl for CheckedSum {
    fn name(&self) -> &str {
        self.built_in.name()
    }

    fn signature(&self) -> &Signature {
        self.built_in.signature()
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        self.built_in.return_type(arg_types)
    }

    fn state_fields(&self, args: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        self.built_in.state_fields(args)
    }

    fn accumulator(&self, args: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        if is_plain_int64_sum(&args) {
            Ok(Box::<Total>::default())
        } else {
            self.built_in.accumulator(args)
        }
    }

    fn create_sliding_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn Accumulator>> {
        if is_plain_int64_sum(&args) {
            Ok(Box::<Total>::default())
        } else {
            self.built_in.create_sliding_accumulator(args)
        }
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs<'_>) -> bool {
        self.built_in.groups_accumulator_supported(args)
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        if is_plain_int64_sum(&args) {
            Ok(Box::<GroupTotals>::default())
        } else {
            self.built_in.create_groups_accumulator(args)
        }
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

/// A sum as the type of its result.
pub(super) fn narrow(sum: i128) -> Result<i64> {
    i64::try_from(sum).map_err(|_| {
        exec_datafusion_err!(
            "a sum does not fit 64 bits. Cast its argument to DECIMAL(38, 0) or DOUBLE"
        )
    })
}

/// The sum of one group or one window frame.
#[derive(Debug, Default, Clone, Copy)]
struct Total {
    sum: i128,
    /// How many values were not NULL. The sum of none is NULL.
    count: usize,
}

impl Total {
    fn of(values: &ArrayRef) -> Total {
        let numbers = values.as_primitive::<Int64Type>().iter().flatten();
        Total {
            sum: numbers.map(i128::from).sum(),
            count: values.len() - values.null_count(),
        }
    }

    #[inline]
    fn add_value(&mut self, value: i64) {
        self.sum += i128::from(value);
        self.count += 1;
    }

    fn result(self) -> Result<Option<i64>> {
        if self.count == 0 {
            return Ok(None);
        }
        narrow(self.sum).map(Some)
    }
}

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let added = Total::of(&values[0]);
        self.sum += added.sum;
        self.count += added.count;
        Ok(())
    }

    /// The state is the sum itself, so states are added just as values are.
    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let removed = Total::of(&values[0]);
        self.sum -= removed.sum;
        self.count -= removed.count;
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.result().map(ScalarValue::Int64)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of::<Total>()
    }
}

/// The sums of a `GROUP BY`.
#[derive(Default)]
struct GroupTotals {
    /// By the number of the group.
    totals: Vec<Total>,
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

impl GroupsAccumulator for GroupTotals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.totals.resize(group_count, Total::default());
        let values = filtered(&values[0], filter)?;
        let numbers = values.as_primitive::<Int64Type>().values();
        match values.nulls() {
            Some(nulls) => {
                for row in nulls.valid_indices() {
                    self.totals[groups[row]].add_value(numbers[row]);
                }
            }
            None => {
                for (group, number) in groups.iter().zip(numbers) {
                    self.totals[*group].add_value(*number);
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
        let emitted = emit_to.take_needed(&mut self.totals);
        let sums: Result<Int64Array> = emitted.into_iter().map(Total::result).collect();
        Ok(Arc::new(sums?))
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
        self.totals.capacity() * size_of::<Total>()
    }
}
