//! Element types and the sizes of tensors.

use std::borrow::Cow;

use crate::proto::TensorShapeProto;
use crate::tables::{Strings, Sym};

/// Python's name and the width in bits, by `DataType` number from 1. Width 0 is not fixed.
const DTYPES: [(&str, i64); 33] = [
    ("float32", 32),
    ("float64", 64),
    ("int32", 32),
    ("uint8", 8),
    ("int16", 16),
    ("int8", 8),
    ("string", 0),
    ("complex64", 64),
    ("int64", 64),
    ("bool", 8),
    ("qint8", 8),
    ("quint8", 8),
    ("qint32", 32),
    ("bfloat16", 16),
    ("qint16", 16),
    ("quint16", 16),
    ("uint16", 16),
    ("complex128", 128),
    ("float16", 16),
    ("resource", 0),
    ("variant", 0),
    ("uint32", 32),
    ("uint64", 64),
    ("float8_e5m2", 8),
    ("float8_e4m3fn", 8),
    ("float8_e4m3fnuz", 8),
    ("float8_e4m3b11fnuz", 8),
    ("float8_e5m2fnuz", 8),
    // Whether types under a byte are packed depends on the runtime, so their size is unknown.
    ("int4", 0),
    ("uint4", 0),
    ("int2", 0),
    ("uint2", 0),
    ("float4_e2m1fn", 0),
];

const REFERENCE_OFFSET: i32 = 100;

fn lookup(code: i32) -> Option<(&'static str, i64)> {
    let base = if code > REFERENCE_OFFSET {
        code - REFERENCE_OFFSET
    } else {
        code
    };
    DTYPES
        .get(usize::try_from(base).ok()?.checked_sub(1)?)
        .copied()
}

/// `None` for `DT_INVALID`. A type newer than this table keeps its number.
pub(crate) fn dtype_name(code: i32) -> Option<Cow<'static, str>> {
    match lookup(code) {
        Some((name, _)) if code > REFERENCE_OFFSET => Some(format!("{name}_ref").into()),
        Some((name, _)) => Some(name.into()),
        None => (code != 0).then(|| format!("dtype_{code}").into()),
    }
}

pub(crate) fn dtype(code: i32, strings: &mut Strings) -> Sym {
    strings.optional(dtype_name(code).as_deref())
}

/// The dimensions, or `None` for unknown rank.
pub(crate) fn dims(shape: Option<&TensorShapeProto>) -> Option<Vec<i64>> {
    shape
        .filter(|shape| !shape.unknown_rank)
        .map(|shape| shape.dim.iter().map(|dim| dim.size).collect())
}

/// The dimensions' names, if any has one.
pub(crate) fn dim_names(
    shape: Option<&TensorShapeProto>,
    strings: &mut Strings,
) -> Option<Vec<Sym>> {
    let named = shape.filter(|shape| shape.dim.iter().any(|dim| !dim.name.is_empty()))?;
    Some(
        named
            .dim
            .iter()
            .map(|dim| strings.intern(&dim.name))
            .collect(),
    )
}

/// Elements times their width. `None` if either is unknown, or if the product overflows.
pub(crate) fn size_bytes(code: i32, dims: Option<&[i64]>) -> Option<i64> {
    let (_, bits) = lookup(code).filter(|(_, bits)| *bits > 0)?;
    let dims = dims.filter(|dims| dims.iter().all(|size| *size >= 0))?;
    if dims.contains(&0) {
        Some(0)
    } else {
        dims.iter()
            .try_fold(bits / 8, |bytes, size| bytes.checked_mul(*size))
    }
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
