//! A node's attributes: typed access, and a short text for each.
//!
//! An attribute holds one value of one of nine types, or a list of values. See AttrValue in
//! proto/graph.proto.

use std::collections::BTreeMap;

use crate::formats::names::tensor;
use crate::proto::attr_value::{ListValue, Value};
use crate::proto::{AttrValue, NodeDef, TensorProto, TensorShapeProto};
use crate::tables::{Strings, Sym};

/// Longer strings are serialised programs or configs, not text for people.
const MAX_STRING_BYTES: usize = 1024;

/// The text of a longer list ends with `…`.
const MAX_LIST_ITEMS: usize = 32;

pub(super) fn get<'a>(node: &'a NodeDef, name: &str) -> Option<&'a Value> {
    node.attr.get(name)?.value.as_ref()
}

/// A string attribute, unless it is missing or empty.
pub(super) fn bytes<'a>(node: &'a NodeDef, name: &str) -> Option<&'a [u8]> {
    match get(node, name) {
        Some(Value::S(bytes)) if !bytes.is_empty() => Some(bytes),
        _ => None,
    }
}

/// An attribute that holds one type or a list of them.
pub(super) fn types(node: &NodeDef, name: &str) -> Vec<i32> {
    match get(node, name) {
        Some(Value::Type(dtype)) => vec![*dtype],
        Some(Value::List(list)) => list.r#type.clone(),
        _ => Vec::new(),
    }
}

/// An attribute that holds one shape or a list of them.
pub(super) fn shapes<'a>(node: &'a NodeDef, name: &str) -> &'a [TensorShapeProto] {
    match get(node, name) {
        Some(Value::Shape(shape)) => std::slice::from_ref(shape),
        Some(Value::List(list)) => &list.shape,
        _ => &[],
    }
}

/// The entries of an `attrs` column: each attribute's name and its text.
pub(in crate::formats::tensorflow) fn as_pairs(
    attrs: &BTreeMap<String, AttrValue>,
    strings: &mut Strings,
) -> Vec<(Sym, Sym)> {
    attrs
        .iter()
        .map(|(name, attr)| (strings.intern(name), strings.intern(text(attr))))
        .collect()
}

fn text(attr: &AttrValue) -> String {
    match &attr.value {
        None => String::new(),
        Some(Value::S(bytes)) => bytes_text(bytes),
        Some(Value::I(number)) => number.to_string(),
        Some(Value::F(number)) => number.to_string(),
        Some(Value::B(flag)) => flag.to_string(),
        Some(Value::Type(dtype)) => dtype_text(dtype),
        Some(Value::Shape(shape)) => shape_text(shape),
        Some(Value::Tensor(tensor)) => tensor_text(tensor),
        Some(Value::Placeholder(name)) => format!("${name}"),
        Some(Value::Func(function)) => function.name.clone(),
        Some(Value::List(list)) => list_text(list),
    }
}

fn bytes_text(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) if text.len() <= MAX_STRING_BYTES && !text.contains(char::is_control) => {
            text.to_owned()
        }
        _ => format!("<{} bytes>", bytes.len()),
    }
}

fn dtype_text(dtype: &i32) -> String {
    tensor::dtype_name(*dtype).unwrap_or_default().into_owned()
}

fn shape_text(shape: &TensorShapeProto) -> String {
    match tensor::dims(Some(shape)) {
        Some(dims) => format!("{dims:?}"),
        None => "?".to_owned(),
    }
}

/// A tensor's element type and shape. Its values can be a model's weights, and are left out.
pub(in crate::formats::tensorflow) fn tensor_text(tensor: &TensorProto) -> String {
    let mut text = dtype_text(&tensor.dtype);
    if let Some(shape) = &tensor.tensor_shape {
        text.push_str(&shape_text(shape));
    }
    text
}

fn list_text(list: &ListValue) -> String {
    // A list has a field for each type of item, and uses one of them.
    let mut items = list
        .s
        .iter()
        .map(|bytes| bytes_text(bytes))
        .chain(list.i.iter().map(i64::to_string))
        .chain(list.f.iter().map(f32::to_string))
        .chain(list.b.iter().map(bool::to_string))
        .chain(list.r#type.iter().map(dtype_text))
        .chain(list.shape.iter().map(shape_text))
        .chain(list.tensor.iter().map(tensor_text))
        .chain(list.func.iter().map(|function| function.name.clone()));
    let mut shown: Vec<_> = items.by_ref().take(MAX_LIST_ITEMS).collect();
    if items.next().is_some() {
        shown.push("…".to_owned());
    }
    format!("[{}]", shown.join(", "))
}
