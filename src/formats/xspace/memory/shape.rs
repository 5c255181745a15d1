//! The `shape` stat of an allocation: `[8,14]` from TensorFlow, or `f32[8,14]{1,0}` from XLA.

pub(super) struct Shape<'a> {
    /// What stands before the bracket, such as `f32`. It is empty in TensorFlow's shapes.
    pub xla_element_type: &'a str,
    /// An unknown size is -1.
    pub dims: Vec<i64>,
}

impl Shape<'_> {
    /// `None` for anything but the shape of a single array.
    pub(super) fn parse(text: &str) -> Option<Shape<'_>> {
        let is_tuple = text.starts_with('(');
        if is_tuple {
            return None;
        }
        let (xla_element_type, rest) = text.split_once('[')?;
        let (sizes, _layout) = rest.split_once(']')?;
        let mut dims = Vec::new();
        for size in sizes.split(',') {
            match size.trim() {
                "" => {}
                "?" => dims.push(-1),
                digits => dims.push(digits.parse().ok()?),
            }
        }
        Some(Shape {
            xla_element_type,
            dims,
        })
    }
}

/// How the name of an element type starts in XLA, and how it starts in Python. The rest is the
/// same in both. A prefix comes before any shorter one that it starts with.
const TYPE_PREFIXES: [(&str, &str); 8] = [
    ("pred", "bool"),
    ("bf", "bfloat"),
    ("f8", "float8_"),
    ("f4", "float4_"),
    ("f", "float"),
    ("s", "int"),
    ("u", "uint"),
    ("c", "complex"),
];

/// Python's name for an element type of XLA: `s32` is `int32`, and `f8e5m2` is `float8_e5m2`.
pub(super) fn python_dtype(xla_element_type: &str) -> Option<String> {
    for (xla_prefix, python_prefix) in TYPE_PREFIXES {
        if let Some(rest) = xla_element_type.strip_prefix(xla_prefix) {
            return Some(format!("{python_prefix}{rest}"));
        }
    }
    None
}
