//! `sum` of integers, decimals and durations, which fails if the result does not fit.
//!
//! **The problem.** DataFusion adds with `add_wrapping`, so a sum that overflows is silently wrong.
//! Six Unix times in nanoseconds are enough for that (datafusion-functions-aggregate, src/sum.rs).
//!
//! **The workaround.** This function takes the name `sum`. It counts how often the sum wraps around
//! each way, and gives a result only if those cancel out. Floats and intervals are left to
//! DataFusion.
//!
//! **It can go** when the tests in `sums` fail without it only for the wording of the message.

mod distinct;
mod grouped;
mod total;

use arrow::datatypes::{
    DataType, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType,
    FieldRef, Int64Type, TimeUnit, UInt64Type,
};
use datafusion::common::Result;
use datafusion::functions_aggregate::sum::Sum;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, GroupsAccumulator, ReversedUDAF, Signature,
};

use self::distinct::DistinctSum;
use self::grouped::GroupSums;
use self::total::PlainSum;
pub(super) use self::total::does_not_fit;

/// `Some` of a new `$accumulator` for the Arrow type that stands for `$data_type`, or `None` if sums
/// of that type are left to DataFusion.
macro_rules! for_type {
    ($accumulator:ident, $data_type:expr) => {
        for_type!($accumulator, $data_type,
            DataType::Int64 => Int64Type,
            DataType::UInt64 => UInt64Type,
            DataType::Decimal32(..) => Decimal32Type,
            DataType::Decimal64(..) => Decimal64Type,
            DataType::Decimal128(..) => Decimal128Type,
            DataType::Decimal256(..) => Decimal256Type,
            DataType::Duration(TimeUnit::Second) => DurationSecondType,
            DataType::Duration(TimeUnit::Millisecond) => DurationMillisecondType,
            DataType::Duration(TimeUnit::Microsecond) => DurationMicrosecondType,
            DataType::Duration(TimeUnit::Nanosecond) => DurationNanosecondType
        )
    };
    ($accumulator:ident, $data_type:expr, $($pattern:pat => $arrow_type:ty),+) => {
        match $data_type {
            $($pattern => Some(Box::new($accumulator::<$arrow_type>::new($data_type.clone()))),)+
            _ => None,
        }
    };
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CheckedSum {
    built_in: Sum,
}

/// These can all take values away again, so they serve sliding frames too.
fn checked_accumulator(args: &AccumulatorArgs<'_>) -> Option<Box<dyn Accumulator>> {
    if args.is_distinct {
        for_type!(DistinctSum, args.return_type())
    } else {
        for_type!(PlainSum, args.return_type())
    }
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
        match checked_accumulator(&args) {
            Some(checked) => Ok(checked),
            None => self.built_in.accumulator(args),
        }
    }

    fn create_sliding_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn Accumulator>> {
        match checked_accumulator(&args) {
            Some(checked) => Ok(checked),
            None => self.built_in.create_sliding_accumulator(args),
        }
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs<'_>) -> bool {
        !args.is_distinct
    }

    fn create_groups_accumulator(
        &self,
        args: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let checked: Option<Box<dyn GroupsAccumulator>> = for_type!(GroupSums, args.return_type());
        match checked {
            Some(checked) => Ok(checked),
            None => self.built_in.create_groups_accumulator(args),
        }
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}
