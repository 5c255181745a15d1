//! The text and the sizes of shapes (XLA, xla/shape_util.cc and xla/layout.cc).

use std::fmt::Write as _;

use super::module::{Flaw, Flaws};
use crate::proto::xla::{LayoutProto, PrimitiveType, ShapeProto};
use crate::tables::{Strings, Sym};

/// Stands for a dynamic dimension that has no bound (XLA, `kUnboundedSize` in xla/shape.h).
const UNBOUNDED: i64 = i64::MIN;

/// An array, a tuple of shapes, or a token.
#[derive(Default)]
pub(super) struct Shape {
    /// With the layout. A tuple inside a tuple has none.
    pub text: Sym,
    pub element_type: PrimitiveType,
    /// A dynamic dimension counts at its bound.
    pub dimensions: Vec<i64>,
    pub memory_space: i64,
    /// The elements of a tuple.
    pub parts: Vec<Shape>,
    pub size_bytes: Option<i64>,
    pub padded_bytes: Option<i64>,
}

impl Shape {
    pub(super) fn of(recorded: &ShapeProto, strings: &mut Strings, flaws: &mut Flaws) -> Shape {
        let mut shape = Shape {
            element_type: recorded.element_type(),
            ..Shape::default()
        };
        // A `BUFFER` wraps the array that it is for.
        if let PrimitiveType::Tuple | PrimitiveType::Buffer = shape.element_type {
            let parts = recorded.tuple_shapes.iter();
            shape.parts = parts.map(|it| Shape::of(it, strings, flaws)).collect();
            shape.size_bytes = sum(shape.parts.iter().map(|part| part.size_bytes));
            shape.padded_bytes = sum(shape.parts.iter().map(|part| part.padded_bytes));
            let has_all_sizes = shape.parts.iter().all(|it| it.padded_bytes.is_some());
            if has_all_sizes && shape.padded_bytes.is_none() {
                flaws.insert(Flaw::ImpossibleSize);
            }
            return shape;
        }
        shape.text = strings.intern(text(recorded));
        if shape.element_type == PrimitiveType::Token {
            (shape.size_bytes, shape.padded_bytes) = (Some(0), Some(0));
            return shape;
        }

        let no_layout = LayoutProto::default();
        let layout = recorded.layout.as_ref().unwrap_or(&no_layout);
        shape.dimensions.clone_from(&recorded.dimensions);
        shape.memory_space = layout.memory_space;
        let bits = match layout.element_size_in_bits {
            0 => element_bits(shape.element_type),
            bits => Some(bits),
        };
        if let Some(bits) = bits.filter(|_| !shape.dimensions.contains(&UNBOUNDED)) {
            let bytes_of = |count: i64| divide_up(product([count, bits])?, 8);
            shape.size_bytes = shape.element_count().and_then(bytes_of);
            shape.padded_bytes = padded_count(&shape.dimensions, layout).and_then(bytes_of);
            if shape.size_bytes.is_none() || shape.padded_bytes.is_none() {
                flaws.insert(Flaw::ImpossibleSize);
            }
        }
        shape
    }

    pub(super) fn is_array(&self) -> bool {
        use PrimitiveType::{Buffer, Token, Tuple};
        !matches!(self.element_type, Tuple | Buffer | Token)
    }

    pub(super) fn element_count(&self) -> Option<i64> {
        product(self.dimensions.iter().copied()).filter(|_| self.is_array())
    }

    pub(super) fn dimension(&self, index: i64) -> Option<i64> {
        self.dimensions.get(usize::try_from(index).ok()?).copied()
    }

    /// Element 0 of a tuple, or else itself. The other elements of a call's result are scratch.
    pub(super) fn first_part(&self) -> &Shape {
        self.parts.first().unwrap_or(self)
    }

    /// The shape that a path into tuples leads to.
    pub(super) fn at(&self, path: &[i64]) -> Option<&Shape> {
        path.iter().try_fold(self, |shape, index| {
            shape.parts.get(usize::try_from(*index).ok()?)
        })
    }

    /// Visits itself, and then all that is in it.
    pub(super) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Shape)) {
        visit(self);
        for part in &self.parts {
            part.walk(visit);
        }
    }

    /// The element type as Python spells it, such as `float32`.
    pub(super) fn dtype(&self) -> Option<String> {
        element_bits(self.element_type)?;
        let name = type_name(self.element_type);
        let (family, rest) = name.split_at(name.find(char::is_numeric).unwrap_or(name.len()));
        let family = match family {
            "pred" => "bool",
            "s" => "int",
            "u" => "uint",
            "f" => "float",
            "bf" => "bfloat",
            "c" => "complex",
            other => other,
        };
        Some(format!("{family}{}", rest.replacen('e', "_e", 1)))
    }
}

/// `None` if a factor is negative, or the product overflows.
pub(super) fn product(factors: impl IntoIterator<Item = i64>) -> Option<i64> {
    let multiply = |product: i64, factor: i64| product.checked_mul(factor).filter(|_| factor >= 0);
    factors.into_iter().try_fold(1, multiply)
}

/// `None` if a term is unknown or negative, or the sum overflows.
pub(super) fn sum(terms: impl IntoIterator<Item = Option<i64>>) -> Option<i64> {
    let add = |sum: i64, term: Option<i64>| sum.checked_add(term.filter(|term| *term >= 0)?);
    terms.into_iter().try_fold(0, add)
}

fn divide_up(count: i64, divisor: i64) -> Option<i64> {
    let divisor = u64::try_from(divisor).ok().filter(|it| *it > 0)?;
    Some(u64::try_from(count).ok()?.div_ceil(divisor) as i64)
}

fn round_up(count: i64, unit: i64) -> Option<i64> {
    divide_up(count, unit)?.checked_mul(unit)
}

fn type_name(element_type: PrimitiveType) -> String {
    match element_type {
        PrimitiveType::Invalid => "unknown".to_owned(),
        PrimitiveType::OpaqueType => "opaque".to_owned(),
        other => other.as_str_name().to_ascii_lowercase(),
    }
}

/// The first number in a type's name is its width. Unless a layout packs them, elements take a byte.
fn element_bits(element_type: PrimitiveType) -> Option<i64> {
    if element_type == PrimitiveType::Pred {
        return Some(8);
    }
    let mut numbers = element_type.as_str_name().split(char::is_alphabetic);
    let bits: i64 = numbers.find_map(|digits| digits.parse().ok())?;
    Some(bits.max(8))
}

/// The first tile covers the most minor dimensions, and each is padded to whole tiles.
fn padded_count(dimensions: &[i64], layout: &LayoutProto) -> Option<i64> {
    let mut minor_first: Vec<i64> = dimensions.iter().rev().copied().collect();
    if layout.minor_to_major.len() == dimensions.len() {
        for (size, index) in minor_first.iter_mut().zip(&layout.minor_to_major) {
            *size = *dimensions.get(usize::try_from(*index).ok()?)?;
        }
    }
    if let Some(tile) = layout.tiles.first() {
        minor_first.resize(minor_first.len().max(tile.dimensions.len()), 1);
        for (size, tile_size) in minor_first.iter_mut().zip(tile.dimensions.iter().rev()) {
            *size = round_up(*size, *tile_size)?;
        }
    }
    let alignment = layout.tail_padding_alignment_in_elements.max(1);
    round_up(product(minor_first)?, alignment)
}

/// As XLA prints it: `bf16[3,130]{1,0:T(8,128)S(5)}`.
pub(super) fn text(shape: &ShapeProto) -> String {
    let mut text = String::new();
    append_shape(shape, true, &mut text);
    text
}

pub(super) fn text_without_layout(shape: &ShapeProto) -> String {
    let mut text = String::new();
    append_shape(shape, false, &mut text);
    text
}

fn append_shape(shape: &ShapeProto, has_layout: bool, out: &mut String) {
    let element_type = shape.element_type();
    if let PrimitiveType::Tuple | PrimitiveType::Buffer = element_type {
        let is_tuple = element_type == PrimitiveType::Tuple;
        out.push_str(if is_tuple { "(" } else { "b(" });
        for (index, part) in shape.tuple_shapes.iter().enumerate() {
            out.push_str(if index > 0 { ", " } else { "" });
            append_shape(part, has_layout, out);
        }
        out.push(')');
        return;
    }
    out.push_str(&type_name(element_type));
    out.push('[');
    for (index, size) in shape.dimensions.iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        let _ = match (*size, shape.is_dynamic_dimension.get(index)) {
            (UNBOUNDED, _) => write!(out, "?"),
            (_, Some(true)) => write!(out, "<={size}"),
            _ => write!(out, "{size}"),
        };
    }
    out.push(']');
    if let Some(layout) = shape.layout.as_ref().filter(|_| has_layout) {
        append_layout(layout, out);
    }
}

fn append_layout(layout: &LayoutProto, out: &mut String) {
    let mut properties = String::new();
    for (index, tile) in layout.tiles.iter().enumerate() {
        properties.push_str(if index == 0 { "T(" } else { "(" });
        append_numbers(&tile.dimensions, &mut properties);
        properties.push(')');
    }
    let alignment = layout.tail_padding_alignment_in_elements;
    for (letter, value) in [
        ('L', if alignment > 1 { alignment } else { 0 }),
        ('E', layout.element_size_in_bits),
        ('S', layout.memory_space),
    ] {
        if value != 0 {
            let _ = write!(properties, "{letter}({value})");
        }
    }
    if layout.minor_to_major.is_empty() && properties.is_empty() {
        return;
    }
    out.push('{');
    append_numbers(&layout.minor_to_major, out);
    out.extend([
        if properties.is_empty() { "" } else { ":" },
        &properties,
        "}",
    ]);
}

fn append_numbers(numbers: &[i64], out: &mut String) {
    for (index, number) in numbers.iter().enumerate() {
        let _ = write!(out, "{}{number}", if index > 0 { "," } else { "" });
    }
}
