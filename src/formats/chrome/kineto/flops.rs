//! The FLOPs of matrix products, convolutions and attention, from the shapes of their inputs.
//!
//! The counts are those of PyTorch's `torch/utils/flop_counter.py`: a multiply and an add are two,
//! a bias is free, and a causal mask saves nothing.

use crate::formats::chrome::scan::description::{Description, Detail};
use crate::formats::chrome::text::json::Value;

pub(super) fn of(description: Description<'_>) -> Option<i64> {
    let name = description.text(Detail::Name);
    let op = name.strip_prefix("aten::")?;
    let inputs = Inputs {
        shapes: description.value(Detail::InputDims),
        values: description.value(Detail::ConcreteInputs),
    };
    match op {
        "mm" | "bmm" | "_scaled_mm" | "_int_mm" => {
            matrix_product(&inputs.shape(0)?, &inputs.shape(1)?)
        }
        "addmm" | "baddbmm" | "_addmm_activation" => {
            matrix_product(&inputs.shape(1)?, &inputs.shape(2)?)
        }
        "mv" => product([2].iter().chain(&inputs.shape(0)?)),
        "addmv" => product([2].iter().chain(&inputs.shape(1)?)),
        "convolution" => convolution(&inputs),
        "convolution_backward" => convolution_backward(&inputs),
        // The plain `math` kind is made of matrix products, which count by themselves.
        _ if op.starts_with("_scaled_dot_product_") && !op.contains("math") => {
            attention(&inputs, op.ends_with("_backward"))
        }
        _ => None,
    }
}

struct Inputs<'a> {
    shapes: Value<'a>,
    /// The arguments that are no tensors, each as text. PyTorch writes them from version 2.1.
    values: Value<'a>,
}

impl Inputs<'_> {
    /// `None` for an input that is no tensor.
    fn shape(&self, position: usize) -> Option<Vec<i64>> {
        integers(*self.shapes.elements().get(position)?).filter(|shape| !shape.is_empty())
    }

    fn text(&self, position: usize) -> Option<String> {
        String::from_utf8(self.values.elements().get(position)?.text().into_owned()).ok()
    }

    /// One number for each of `count` dimensions. A single number stands for all.
    fn per_dimension(&self, position: usize, count: usize) -> Option<Vec<i64>> {
        match integers(Value::of_text(self.text(position)?.as_bytes()))?[..] {
            [only] => Some(vec![only; count]),
            ref all => (all.len() == count).then(|| all.to_vec()),
        }
    }
}

fn integers(list: Value<'_>) -> Option<Vec<i64>> {
    list.elements()
        .iter()
        .map(|it| it.integer().filter(|number| *number >= 0))
        .collect()
}

fn product<'a>(factors: impl IntoIterator<Item = &'a i64>) -> Option<i64> {
    factors
        .into_iter()
        .try_fold(1_i64, |product, factor| product.checked_mul(*factor))
}

fn matrix_product(left: &[i64], right: &[i64]) -> Option<i64> {
    product(left.iter().chain([&2, right.last()?]))
}

/// Every weight is used once for each position of each sample. The positions are the output's, or
/// for a transposed convolution the input's.
fn convolution_pass(positions: &[i64], weight: &[i64]) -> Option<i64> {
    let [batch, _channels, spatial @ ..] = positions else {
        return None;
    };
    product([&2, batch].into_iter().chain(spatial).chain(weight))
}

/// `convolution(input, weight, bias, stride, padding, dilation, transposed, …)`.
fn convolution(inputs: &Inputs<'_>) -> Option<i64> {
    let (mut positions, weight) = (inputs.shape(0)?, inputs.shape(1)?);
    if positions.len() != weight.len() {
        return None;
    }
    if inputs.text(6)? != "True" {
        let count = weight.len().checked_sub(2)?;
        let [stride, padding, dilation] =
            [3, 4, 5].map(|position| inputs.per_dimension(position, count));
        let (stride, padding, dilation) = (stride?, padding?, dilation?);
        for dimension in 0..count {
            let reach = dilation[dimension]
                .checked_mul(weight[dimension + 2] - 1)?
                .checked_add(1)?;
            let padded = padding[dimension]
                .checked_mul(2)?
                .checked_add(positions[dimension + 2])?;
            let room = padded.checked_sub(reach).filter(|room| *room >= 0)?;
            positions[dimension + 2] = room.checked_div(stride[dimension])?.checked_add(1)?;
        }
    }
    convolution_pass(&positions, &weight)
}

/// `convolution_backward(grad_output, input, weight, bias_sizes, stride, padding, dilation,
/// transposed, output_padding, groups, output_mask)`. The gradients of the input and of the
/// weight each cost one forward pass, and the mask says which of them are wanted.
fn convolution_backward(inputs: &Inputs<'_>) -> Option<i64> {
    let is_transposed = inputs.text(7)? == "True";
    let pass = convolution_pass(
        &inputs.shape(usize::from(is_transposed))?,
        &inputs.shape(2)?,
    )?;
    let mask = inputs.text(10).filter(|mask| mask.starts_with('['))?;
    let pass_count = mask
        .split(',')
        .take(2)
        .filter(|wanted| wanted.contains("True"))
        .count();
    pass.checked_mul(pass_count as i64)
}

/// The inputs are the query, the key and the value, after the gradient in a backward pass.
fn attention(inputs: &Inputs<'_>, is_backward: bool) -> Option<i64> {
    let first = usize::from(is_backward);
    let [query, key, value] = [0, 1, 2].map(|position| inputs.shape(first + position));
    let (&[batch, heads, queries, key_width], &[_, _, keys, _], &[_, _, _, value_width]) =
        (&query?[..], &key?[..], &value?[..])
    else {
        return None;
    };
    // The backward pass works the scores out again, and takes two products for each forward one.
    let (key_products, value_products) = if is_backward { (3, 2) } else { (1, 1) };
    let width = key_width
        .checked_mul(key_products)?
        .checked_add(value_width.checked_mul(value_products)?)?;
    product(&[2, batch, heads, queries, keys, width])
}
