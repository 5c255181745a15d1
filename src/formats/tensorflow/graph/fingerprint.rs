//! A hash of a graph that ignores the order of map entries, which changes between serialisations.

use crate::hash;
use crate::wire::{Fields, Value};

const MAX_DEPTH: usize = 32;

/// The messages on the way from a graph to each of its maps.
#[derive(Clone, Copy)]
enum Within {
    Graph,
    Library,
    Function,
    Node,
    AttrEntry,
    AttrValue,
    AttrList,
    FunctionCall,
}

enum Treat {
    Ignore,
    Ordered(Option<Within>),
    Unordered(Within),
}

fn treatment(within: Within, number: u32) -> Treat {
    use Within::*;
    match (within, number) {
        (Graph, 1) | (Function, 3) => Treat::Ordered(Some(Node)),
        (Graph, 2) => Treat::Ordered(Some(Library)),
        (Library, 1) => Treat::Unordered(Function),
        (Node, 5) | (FunctionCall, 2) => Treat::Unordered(AttrEntry),
        (AttrEntry, 2) => Treat::Ordered(Some(AttrValue)),
        (AttrValue, 1) => Treat::Ordered(Some(AttrList)),
        (AttrValue, 10) | (AttrList, 9) => Treat::Ordered(Some(FunctionCall)),
        // Versions and debug information are not stored, so they make no graph distinct.
        (Graph | Library, _) | (Function, 4..) | (Node, 6..) => Treat::Ignore,
        _ => Treat::Ordered(None),
    }
}

pub(super) fn of_graph(graph: &[u8]) -> u64 {
    of_message(graph, Within::Graph, 0)
}

fn of_message(message: &[u8], within: Within, depth: usize) -> u64 {
    let (mut ordered, mut unordered) = (0, 0_u64);
    let mut fields = Fields::new(message);
    for field in &mut fields {
        let of_value = |inner: Option<Within>| match (field.value, inner) {
            (Value::Bytes(body), Some(inner)) if depth < MAX_DEPTH => {
                of_message(body, inner, depth + 1)
            }
            (Value::Bytes(body), _) => hash::of_bytes(body),
            (Value::Varint(bits) | Value::Fixed64(bits), _) => bits,
            (Value::Fixed32(bits), _) => bits.into(),
            (Value::Group, _) => 0,
        };
        match treatment(within, field.number) {
            Treat::Ignore => {}
            // An empty library is the same as none.
            Treat::Ordered(Some(Within::Library)) if field.value == Value::Bytes(&[]) => {}
            Treat::Ordered(inner) => {
                ordered = hash::of_pair(ordered ^ u64::from(field.number), of_value(inner))
            }
            Treat::Unordered(inner) => unordered = unordered.wrapping_add(of_value(Some(inner))),
        }
    }
    hash::of_pair(
        ordered,
        unordered ^ fields.broken.map_or(0, |broken| hash::of_bytes(broken.at)),
    )
}
