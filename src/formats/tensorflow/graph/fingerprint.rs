//! A hash of a graph, taken from its bytes, so that a graph that every step repeats is decoded and
//! stored once.
//!
//! A hash of all the bytes would not do. Protobuf does not promise the same bytes for the same
//! message (Protocol Buffers, "Encoding"), and the entries of a map do come in changing order. So
//! the hashes of map entries are added up, while those of other fields are chained.
//!
//! The hash goes into the stored `graph_id`, so a change to it changes rows. The field numbers are
//! those of proto/graph.proto.

use crate::hash;
use crate::wire::{Fields, Value};

/// Attributes can nest without end. Anything deeper is hashed as plain bytes.
const MAX_DEPTH: usize = 32;

/// The messages on the way from a graph to each of its maps.
#[derive(Clone, Copy)]
enum GraphPart {
    Graph,
    Library,
    Function,
    Node,
    /// One entry of a map of attributes.
    AttrEntry,
    AttrValue,
    AttrList,
    /// A NameAttrList: a function's name, with attributes of its own.
    FunctionCall,
}

/// How a field goes into the hash.
enum Treatment {
    Ignored,
    /// It is hashed as it is, and its position counts.
    Plain,
    /// It is a message that may have a map in it, and its position counts.
    Ordered(GraphPart),
    /// It is one of a set of messages, in no fixed order.
    Unordered(GraphPart),
}

fn treatment(within: GraphPart, number: u32) -> Treatment {
    use GraphPart::*;
    match (within, number) {
        (Graph, 1) | (Function, 3) => Treatment::Ordered(Node),
        (Graph, 2) => Treatment::Ordered(Library),
        (Library, 1) => Treatment::Unordered(Function),
        (Node, 5) | (FunctionCall, 2) => Treatment::Unordered(AttrEntry),
        (AttrEntry, 2) => Treatment::Ordered(AttrValue),
        (AttrValue, 1) => Treatment::Ordered(AttrList),
        (AttrValue, 10) | (AttrList, 9) => Treatment::Ordered(FunctionCall),
        // These fields, such as versions and debug information, are in no table. Graphs that differ
        // only in them have the same rows.
        (Graph | Library, _) | (Function, 4..) | (Node, 6..) => Treatment::Ignored,
        _ => Treatment::Plain,
    }
}

pub(super) fn of_graph(graph: &[u8]) -> u64 {
    of_message(graph, GraphPart::Graph, 0)
}

fn of_message(message: &[u8], part: GraphPart, depth: usize) -> u64 {
    let mut ordered = 0;
    let mut unordered = 0_u64;
    let mut fields = Fields::new(message);
    for field in &mut fields {
        let number = u64::from(field.number);
        match treatment(part, field.number) {
            Treatment::Ignored => {}
            Treatment::Plain => ordered = hash::of_pair(ordered ^ number, of_plain(field.value)),
            // An empty library is the same as none.
            Treatment::Ordered(GraphPart::Library) if field.value == Value::Bytes(&[]) => {}
            Treatment::Ordered(inner) => {
                ordered = hash::of_pair(ordered ^ number, of_nested(field.value, inner, depth));
            }
            Treatment::Unordered(inner) => {
                unordered = unordered.wrapping_add(of_nested(field.value, inner, depth));
            }
        }
    }
    // A damaged copy must not pass for the sound graph, or the sound one might never be stored.
    let damage = fields.broken.map_or(0, |broken| hash::of_bytes(broken.at));
    hash::of_pair(ordered, unordered ^ damage)
}

fn of_nested(value: Value<'_>, part: GraphPart, parent_depth: usize) -> u64 {
    match value {
        Value::Bytes(body) if parent_depth < MAX_DEPTH => of_message(body, part, parent_depth + 1),
        _ => of_plain(value),
    }
}

fn of_plain(value: Value<'_>) -> u64 {
    match value {
        Value::Bytes(body) => hash::of_bytes(body),
        Value::Varint(bits) | Value::Fixed64(bits) => bits,
        Value::Fixed32(bits) => bits.into(),
        Value::Group => 0,
    }
}
