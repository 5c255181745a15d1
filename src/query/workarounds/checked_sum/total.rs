//! A sum that knows whether it has overflowed, and the accumulator that holds just one.

use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, PrimitiveArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DecimalType,
};
use datafusion::common::{DataFusionError, Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::Accumulator;

/// The error for a sum that is too large for its type.
pub(crate) fn does_not_fit(data_type: &DataType) -> DataFusionError {
    match data_type {
        DataType::Int64 | DataType::UInt64 => exec_datafusion_err!(
            "a sum does not fit 64 bits. Cast its argument to DECIMAL(38, 0) or DOUBLE"
        ),
        _ => exec_datafusion_err!("a sum does not fit {data_type}. Cast its argument to DOUBLE"),
    }
}

/// The sum of one group or one window frame. `N` is an integer of any width.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Total<N> {
    wrapped: N,
    /// How often `wrapped` has passed the top of its range, less how often it has passed the bottom.
    carries: i64,
    /// How many values were not NULL. The sum of none is NULL.
    count: usize,
}

/// What `before + value` carried, if it came to `after`. Unless it wraps around, a sum falls exactly
/// when the value is negative.
#[inline]
fn carry<N: ArrowNativeTypeOp>(before: N, value: N, after: N) -> i64 {
    i64::from(after.is_lt(before)) - i64::from(value.is_lt(N::ZERO))
}

impl<N: ArrowNativeTypeOp> Total<N> {
    #[inline]
    pub(super) fn add(&mut self, value: N) {
        let with_value = self.wrapped.add_wrapping(value);
        self.carries += carry(self.wrapped, value, with_value);
        self.wrapped = with_value;
        self.count += 1;
    }

    /// Takes away a value that was added.
    #[inline]
    pub(super) fn remove(&mut self, value: N) {
        let without_value = self.wrapped.sub_wrapping(value);
        self.carries -= carry(without_value, value, self.wrapped);
        self.wrapped = without_value;
        self.count -= 1;
    }
}

/// The totals as a column of `data_type`, if they all fit it.
pub(super) fn results<T: ArrowPrimitiveType>(
    totals: &[Total<T::Native>],
    data_type: &DataType,
) -> Result<ArrayRef> {
    let sums: PrimitiveArray<T> = totals
        .iter()
        .map(|total| (total.count > 0).then_some(total.wrapped))
        .collect();
    let sums: ArrayRef = Arc::new(sums.with_data_type(data_type.clone()));
    if totals.iter().any(|total| total.carries != 0) || has_too_many_digits(&sums) {
        return Err(does_not_fit(data_type));
    }
    Ok(sums)
}

/// The total as a value of `data_type`, if it fits.
pub(super) fn result<T: ArrowPrimitiveType>(
    total: Total<T::Native>,
    data_type: &DataType,
) -> Result<ScalarValue> {
    // A window asks for every row, so only decimals pay for an array.
    if data_type.is_decimal() || total.carries != 0 {
        return ScalarValue::try_from_array(&results::<T>(&[total], data_type)?, 0);
    }
    ScalarValue::new_primitive::<T>((total.count > 0).then_some(total.wrapped), data_type)
}

/// A decimal's integer can hold more digits than its type allows, and those would be cut in print.
fn has_too_many_digits(sums: &ArrayRef) -> bool {
    fn exceeds<T: DecimalType>(sums: &ArrayRef, digits: u8) -> bool {
        let decimals = sums.as_primitive::<T>();
        decimals.validate_decimal_precision(digits).is_err()
    }
    match *sums.data_type() {
        DataType::Decimal32(digits, _) => exceeds::<Decimal32Type>(sums, digits),
        DataType::Decimal64(digits, _) => exceeds::<Decimal64Type>(sums, digits),
        DataType::Decimal128(digits, _) => exceeds::<Decimal128Type>(sums, digits),
        DataType::Decimal256(digits, _) => exceeds::<Decimal256Type>(sums, digits),
        _ => false,
    }
}

/// `sum(x)` of a whole table or of a window frame.
#[derive(Debug)]
pub(super) struct PlainSum<T: ArrowPrimitiveType> {
    total: Total<T::Native>,
    data_type: DataType,
}

impl<T: ArrowPrimitiveType> PlainSum<T> {
    pub(super) fn new(data_type: DataType) -> Self {
        PlainSum {
            total: Total::default(),
            data_type,
        }
    }
}

impl<T: ArrowPrimitiveType + Debug> Accumulator for PlainSum<T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in values[0].as_primitive::<T>().iter().flatten() {
            self.total.add(value);
        }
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
        for value in values[0].as_primitive::<T>().iter().flatten() {
            self.total.remove(value);
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        result::<T>(self.total, &self.data_type)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
