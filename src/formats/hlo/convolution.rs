//! The operations of a convolution (XLA, `GetConvolutionFlops` in xla/service/hlo_cost_analysis.cc).

use super::flops::{Budget, Count};
use super::shape::{self, Shape};
use crate::proto::xla::{HloInstructionProto, WindowDimension};

pub(super) fn flops(
    details: &HloInstructionProto,
    input: &Shape,
    output: &Shape,
    budget: &mut Budget,
) -> Count {
    let axes = details.convolution_dimension_numbers.as_ref()?;
    let window = details.window.as_ref().map_or(&[][..], |it| &it.dimensions);
    // A layout that packs features into vectors has one more dimension, which no axis names.
    if input.dimensions.len() != window.len() + 2 {
        return None;
    }
    let mut factors = vec![
        2,
        input.dimension(axes.input_batch_dimension)? / details.batch_group_count.max(1),
        input.dimension(axes.input_feature_dimension)? / details.feature_group_count.max(1),
        output.dimension(axes.output_feature_dimension)?,
    ];
    for (axis, window) in window.iter().enumerate() {
        let input_size = input.dimension(*axes.input_spatial_dimensions.get(axis)?)?;
        let output_size = output.dimension(*axes.output_spatial_dimensions.get(axis)?)?;
        factors.push(count_taps(input_size, output_size, window, budget)?);
    }
    shape::product(factors)
}

/// `count` positions, `step` apart, from 0.
#[derive(Clone, Copy)]
struct Positions {
    count: i128,
    step: i128,
}

impl Positions {
    fn new(count: i64, step: i64) -> Positions {
        Positions {
            count: count.into(),
            step: step.max(1).into(),
        }
    }
}

/// A tap is an output and a place in its window that fall on a real input: not on padding, nor in a
/// hole that dilating the input leaves.
fn count_taps(
    input_size: i64,
    output_size: i64,
    window: &WindowDimension,
    budget: &mut Budget,
) -> Count {
    let inputs = Positions::new(input_size, window.base_dilation);
    let mut sides = [
        Positions::new(output_size, window.stride),
        Positions::new(window.size, window.window_dilation),
    ];
    // Either can be long: the window of a filter's gradient is the whole image.
    sides.sort_by_key(|side| side.count);
    let [few, many] = sides;
    let last_input = (inputs.count - 1).checked_mul(inputs.step)?;
    // Of `many`, one in this many is in step with the inputs.
    let period = inputs.step / greatest_common_divisor(many.step, inputs.step);

    let mut taps: i128 = 0;
    for index in 0..few.count {
        budget.spend(period as u64)?;
        let start = index * few.step - i128::from(window.padding_low);
        let first = (many.step - 1 - start).div_euclid(many.step).max(0);
        let last = last_input
            .checked_sub(start)?
            .div_euclid(many.step)
            .min(many.count - 1);
        let mut candidates = first..=last.min(first + period);
        if let Some(first) = candidates.find(|at| (start + at * many.step) % inputs.step == 0) {
            taps += (last - first) / period + 1;
        }
    }
    taps.try_into().ok()
}

fn greatest_common_divisor(a: i128, b: i128) -> i128 {
    if b == 0 {
        a
    } else {
        greatest_common_divisor(b, a % b)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn taps_are_those_found_by_trying_each(
            (input_size, output_size, size) in (0..12_i64, 0..12_i64, 0..12_i64),
            (stride, window_dilation, base_dilation) in (1..7_i64, 1..7_i64, 1..7_i64),
            padding_low in -6..12_i64,
        ) {
            let mut expected = 0;
            for output in 0..output_size {
                for offset in 0..size {
                    let at = output * stride + offset * window_dilation - padding_low;
                    let is_tap = at >= 0 && at % base_dilation == 0 && at / base_dilation < input_size;
                    expected += i64::from(is_tap);
                }
            }
            let window = WindowDimension { size, stride, padding_low, window_dilation, base_dilation };
            let taps = count_taps(input_size, output_size, &window, &mut Budget::for_message(0));
            prop_assert_eq!(taps, Some(expected));
        }

        #[test]
        fn no_numbers_make_it_overflow(
            numbers in prop::array::uniform7(prop::sample::select(
                vec![i64::MIN, -1, 0, 1, 3, i64::MAX - 1, i64::MAX],
            )),
        ) {
            let [input_size, output_size, size, stride, padding_low, window_dilation, base_dilation] = numbers;
            let window = WindowDimension { size, stride, padding_low, window_dilation, base_dilation };
            let mut budget = Budget::for_message(0);
            budget.spend((1 << 22) - 100);
            let taps = count_taps(input_size, output_size, &window, &mut budget);
            prop_assert!(taps.is_none_or(|taps| taps >= 0));
        }
    }
}
