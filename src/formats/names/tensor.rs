//! Element types and the sizes of tensors.
//!
//! A profile gives an element type as a number of TensorFlow's enum `DataType`, which
//! `proto/tensor.proto` repeats. The tables spell it as Python does.

use std::borrow::Cow;

use crate::proto::TensorShapeProto;
use crate::tables::{Strings, Sym};

struct ElementType {
    python_name: &'static str,
    size_bytes: Option<i64>,
}

impl ElementType {
    const fn sized(python_name: &'static str, size_bytes: i64) -> ElementType {
        ElementType {
            python_name,
            size_bytes: Some(size_bytes),
        }
    }

    const fn of_unknown_size(python_name: &'static str) -> ElementType {
        ElementType {
            python_name,
            size_bytes: None,
        }
    }
}

/// The types in the order of `DataType`, from number 1. Number 0 is `DT_INVALID`.
const ELEMENT_TYPES: &[ElementType] = &[
    ElementType::sized("float32", 4),
    ElementType::sized("float64", 8),
    ElementType::sized("int32", 4),
    ElementType::sized("uint8", 1),
    ElementType::sized("int16", 2),
    ElementType::sized("int8", 1),
    ElementType::of_unknown_size("string"),
    ElementType::sized("complex64", 8),
    ElementType::sized("int64", 8),
    ElementType::sized("bool", 1),
    ElementType::sized("qint8", 1),
    ElementType::sized("quint8", 1),
    ElementType::sized("qint32", 4),
    ElementType::sized("bfloat16", 2),
    ElementType::sized("qint16", 2),
    ElementType::sized("quint16", 2),
    ElementType::sized("uint16", 2),
    ElementType::sized("complex128", 16),
    ElementType::sized("float16", 2),
    ElementType::of_unknown_size("resource"),
    ElementType::of_unknown_size("variant"),
    ElementType::sized("uint32", 4),
    ElementType::sized("uint64", 8),
    ElementType::sized("float8_e5m2", 1),
    ElementType::sized("float8_e4m3fn", 1),
    ElementType::sized("float8_e4m3fnuz", 1),
    ElementType::sized("float8_e4m3b11fnuz", 1),
    ElementType::sized("float8_e5m2fnuz", 1),
    // Whether types under a byte are packed depends on the runtime.
    ElementType::of_unknown_size("int4"),
    ElementType::of_unknown_size("uint4"),
    ElementType::of_unknown_size("int2"),
    ElementType::of_unknown_size("uint2"),
    ElementType::of_unknown_size("float4_e2m1fn"),
];

/// A reference to a type has that type's number plus this (TensorFlow, `kDataTypeRefOffset` in
/// tensorflow/core/framework/types.h).
const REFERENCE_OFFSET: i32 = 100;

fn is_reference(code: i32) -> bool {
    code > REFERENCE_OFFSET
}

/// The type with this number, or the one that it refers to.
fn element_type(code: i32) -> Option<&'static ElementType> {
    let plain_code = if is_reference(code) {
        code - REFERENCE_OFFSET
    } else {
        code
    };
    let position = usize::try_from(plain_code).ok()?.checked_sub(1)?;
    ELEMENT_TYPES.get(position)
}

/// `None` for `DT_INVALID`. A type that is newer than the table here is named by its number.
pub(crate) fn dtype_name(code: i32) -> Option<Cow<'static, str>> {
    if code == 0 {
        return None;
    }
    let name = match element_type(code) {
        Some(known) if is_reference(code) => Cow::Owned(format!("{}_ref", known.python_name)),
        Some(known) => Cow::Borrowed(known.python_name),
        None => Cow::Owned(format!("dtype_{code}")),
    };
    Some(name)
}

/// [`dtype_name`] as a column's value.
pub(crate) fn dtype(code: i32, strings: &mut Strings) -> Sym {
    strings.optional(dtype_name(code).as_deref())
}

/// The dimensions, or `None` if the rank is unknown.
pub(crate) fn dims(shape: Option<&TensorShapeProto>) -> Option<Vec<i64>> {
    let shape = shape?;
    if shape.unknown_rank {
        return None;
    }
    Some(shape.dim.iter().map(|dim| dim.size).collect())
}

/// The names of the dimensions, if any has one.
pub(crate) fn dim_names(
    shape: Option<&TensorShapeProto>,
    strings: &mut Strings,
) -> Option<Vec<Sym>> {
    let dims = &shape?.dim;
    if dims.iter().all(|dim| dim.name.is_empty()) {
        return None;
    }
    Some(dims.iter().map(|dim| strings.intern(&dim.name)).collect())
}

/// The number of elements times their size. `None` if either is unknown, or if that overflows.
pub(crate) fn size_bytes(code: i32, dims: Option<&[i64]>) -> Option<i64> {
    let mut bytes = element_type(code)?.size_bytes?;
    let dims = dims?;
    if dims.iter().any(|size| *size < 0) {
        return None;
    }
    // An empty tensor has no bytes, even if the dimensions before the 0 would overflow.
    if dims.contains(&0) {
        return Some(0);
    }
    for size in dims {
        bytes = bytes.checked_mul(*size)?;
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::DataType;

    #[test]
    fn names_follow_the_enum() {
        for code in 1..200 {
            let Ok(known) = DataType::try_from(code) else {
                assert_eq!(dtype_name(code).unwrap(), format!("dtype_{code}"));
                continue;
            };
            let spelled = format!("{}_", known.as_str_name()[3..].to_lowercase());
            let spelled = spelled
                .replace("float_", "float32_")
                .replace("double_", "float64_")
                .replace("half_", "float16_");
            assert_eq!(dtype_name(code).unwrap(), spelled.trim_end_matches('_'));
        }
    }

    #[test]
    fn sizes_are_unknown_rather_than_wrong() {
        let float = DataType::DtFloat as i32;
        assert_eq!(size_bytes(float, Some(&[])), Some(4));
        assert_eq!(size_bytes(float, Some(&[3, 5])), Some(60));
        assert_eq!(size_bytes(float, Some(&[1 << 62, 8, 0])), Some(0));
        assert_eq!(size_bytes(float, Some(&[1 << 31, 1 << 31])), None);
        assert_eq!(size_bytes(float, Some(&[-1, -1])), None);
        assert_eq!(size_bytes(DataType::DtString as i32, Some(&[2])), None);
    }
}
