//! Random messages in wire format, from their descriptors.
//!
//! Fields come in any order and any number of times, with unknown ones among them, lists packed or
//! not, and varints padded. So these are valid messages that prost would never write.

use proptest::prelude::*;
use prost::encoding::encode_varint;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

pub fn varint_field(number: u32, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    encode_varint(u64::from(number) << 3, &mut out);
    encode_varint(value, &mut out);
    out
}

pub fn bytes_field(number: u32, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_varint(u64::from(number) << 3 | 2, &mut out);
    encode_varint(body.len() as u64, &mut out);
    [&out, body].concat()
}

pub fn fixed_field(number: u32, little_endian: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_varint(
        u64::from(number) << 3 | if little_endian.len() == 8 { 1 } else { 5 },
        &mut out,
    );
    [&out, little_endian].concat()
}

fn number() -> impl Strategy<Value = u64> {
    let extreme = prop::sample::select(vec![
        i64::MAX as u64,
        i64::MIN as u64,
        u64::MAX,
        1 << 32,
        1_700_000_000_000_000,
    ]);
    prop_oneof![6 => 0..6_u64, 3 => 0..100_000_u64, 1 => extreme, 1 => any::<u64>()]
}

/// Mostly names that mean something to a reader, so that its branches are reached.
fn text() -> impl Strategy<Value = String> {
    let meaningful = [
        "/job:w/replica:0/task:1/device:GPU:0",
        "/device:GPU:0/stream:all",
        "/device:GPU:0/stream:7",
        "/gpu:0/memcpy",
        "/host:CPU",
        "/device:GPU:0",
        "/device:TPU:0",
        "Stream #1",
        "XLA Ops",
        "Steps",
        "a/b:MatMul",
        "a = Add(b, c)",
        "MemcpyH2D",
        "MemoryAllocation",
        "MemoryDeallocation",
        "step_num",
        "group_id",
        "correlation_id",
        "tf_op",
        "_p",
        "_c",
        "addr",
        "allocation_bytes",
        "device_duration_ps",
        "profile_start_time",
    ];
    prop_oneof![3 => prop::sample::select(meaningful.to_vec()).prop_map(String::from), 1 => "[a-cé/: ]{0,6}"]
}

fn field(field: &FieldDescriptor, depth: usize) -> BoxedStrategy<Vec<u8>> {
    let tag = field.number();
    match field.kind() {
        Kind::Message(inner) => message(&inner, depth + 1)
            .prop_map(move |body| bytes_field(tag, &body))
            .boxed(),
        Kind::String | Kind::Bytes => text()
            .prop_map(move |text| bytes_field(tag, text.as_bytes()))
            .boxed(),
        Kind::Double => any::<f64>()
            .prop_filter("prost drops -0", |it| *it != 0.0)
            .prop_map(move |value| fixed_field(tag, &value.to_le_bytes()))
            .boxed(),
        Kind::Float => any::<f32>()
            .prop_map(move |value| fixed_field(tag, &value.to_le_bytes()))
            .boxed(),
        _ => {
            let pack = move |values: Vec<u64>| {
                bytes_field(
                    tag,
                    &values
                        .into_iter()
                        .flat_map(|it| varint_field(1, it).split_off(1))
                        .collect::<Vec<_>>(),
                )
            };
            let packed = prop::collection::vec(number(), 0..4).prop_map(pack);
            let padded = (0..128_u64)
                .prop_map(move |value| [&varint_field(tag, value + 128)[..]].concat())
                .prop_map(|mut it| {
                    *it.last_mut().unwrap() = 0;
                    it
                });
            let single = prop_oneof![9 => number().prop_map(move |value| varint_field(tag, value)), 1 => padded];
            if field.is_list() {
                prop_oneof![single, packed].boxed()
            } else {
                single.boxed()
            }
        }
    }
}

fn message(descriptor: &MessageDescriptor, depth: usize) -> BoxedStrategy<Vec<u8>> {
    // Attributes nest without end, and are kept only as a summary.
    if matches!(descriptor.name(), "AttrValue" | "TensorProto") {
        return Just(Vec::new()).boxed();
    }
    let group = [&[0xa3, 0x06][..], &varint_field(1, 5), &[0xa4, 0x06]].concat();
    let unknown = vec![
        varint_field(90, 7),
        bytes_field(91, b"\xff new"),
        fixed_field(92, &[1; 8]),
        fixed_field(93, &[1; 4]),
        group,
    ];
    let mut choices = vec![(1, prop::sample::select(unknown).boxed())];
    choices.extend(descriptor.fields().map(|it| {
        (
            if it.is_list() || it.is_map() { 6 } else { 3 },
            field(&it, depth),
        )
    }));
    let count = usize::from(depth == 0)..(descriptor.fields().len() * 3 / 2 + 2).min(14);
    prop::collection::vec(prop::strategy::Union::new_weighted(choices), count)
        .prop_map(|fields| fields.concat())
        .boxed()
}

pub fn any_encoding_of(name: &str) -> BoxedStrategy<Vec<u8>> {
    message(&crate::support::descriptor(name), 0)
}
