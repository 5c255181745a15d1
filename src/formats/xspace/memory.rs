//! Allocator events into `allocations`.

use super::Context;
use super::event_rows::Owner;
use super::metadata::Named;
use super::space::PlaneRole;
use super::stat::{Known, StatValue};
use super::timeline::{Event, Timeline};
use crate::formats::names::tensor;
use crate::tables::Rows;
use crate::tables::device;
use crate::tables::shared::AllocationRow;

pub(super) fn push<'a>(
    context: &Context<'a>,
    timeline: &Timeline<'a>,
    event: &Event<'a>,
    offset: u32,
    owner: &Owner,
    rows: &mut Rows,
) {
    let is_free = timeline.named(event) == Named::Deallocation;
    let mut freed = Event::default();
    let at = context.links.freed.get(&offset);
    let is_matched = at.is_some_and(|at| {
        context.timelines[at.timeline as usize]
            .decode(at.offset, &mut freed)
            .is_ok()
    });
    // What the buffer held is only on the allocation. A free's own `tf_op` is whoever let go of it.
    let allocation = if is_free { &freed.facts } else { &event.facts };
    let size = |stat| {
        event
            .facts
            .get(stat, StatValue::quantity)
            .filter(|bytes| *bytes >= 0)
    };
    let own_or_freed = |stat| {
        size(stat)
            .filter(|bytes| *bytes > 0 || !is_matched)
            .or(allocation.get(stat, StatValue::quantity))
    };
    let size_bytes = own_or_freed(Known::AllocationBytes)
        .or_else(|| own_or_freed(Known::RequestedBytes))
        .filter(|it| *it >= 0);

    let allocator_name = event.facts.get(Known::Allocator, StatValue::text);
    let device = match (&allocator_name, size(Known::Chip)) {
        (None, Some(chip)) => Some(format!("TPU:{chip}")),
        _ if timeline.plane.role != PlaneRole::Host => timeline.plane.device.clone(),
        (name, _) => Some(device::of_allocator(name.as_deref().unwrap_or_default())),
    };
    let shape = allocation.get(Known::Shape, StatValue::text);
    let (xla_type, dims) = shape.as_deref().and_then(parse_shape).unzip();
    let dtype = allocation
        .get(Known::DataType, StatValue::quantity)
        .and_then(|code| tensor::dtype_name(code.try_into().ok()?));
    let strings = &mut rows.strings;
    rows.tables.allocations.push(AllocationRow {
        run: owner.keys.run,
        profile_id: owner.keys.profile_id,
        step: owner.keys.step,
        step_index: owner.step_index,
        exec_id: None,
        event_id: Some(owner.event_id),
        node_name: strings.optional(allocation.get(Known::TfOp, StatValue::raw_text)),
        host: owner.host,
        device: strings.optional(device.as_deref()),
        allocator_name: strings.optional(allocator_name.as_deref().or(device.as_deref())),
        alloc_micros: None,
        alloc_bytes: size_bytes.map(|bytes| if is_free { -bytes } else { bytes }),
        time_ns: owner.start_ns,
        addr: event.facts.get(Known::Address, StatValue::bits),
        bytes_in_use: size(Known::BytesAllocated)
            .and_then(|bytes| bytes.checked_add(size(Known::BytesReserved).unwrap_or(0))),
        bytes_available: size(Known::BytesAvailable),
        peak_bytes_in_use: size(Known::PeakBytesInUse),
        fragmentation: event.facts.get(Known::Fragmentation, StatValue::float),
        requested_bytes: own_or_freed(Known::RequestedBytes),
        region_type: strings.optional(allocation.get(Known::RegionType, StatValue::raw_text)),
        dtype: strings.optional(
            dtype
                .or_else(|| python_type(xla_type?).map(Into::into))
                .as_deref(),
        ),
        shape: dims.as_deref(),
        bytes_reserved: size(Known::BytesReserved),
    });
}

/// TensorFlow's `[8,14]`, or XLA's `f32[8,14]{1,0}` with its element type.
fn parse_shape(text: &str) -> Option<(&str, Vec<i64>)> {
    let (element_type, rest) = text.split_once('[').filter(|_| !text.starts_with('('))?;
    let sizes = rest
        .split_once(']')?
        .0
        .split(',')
        .map(str::trim)
        .filter(|size| !size.is_empty());
    Some((
        element_type,
        sizes
            .map(|size| {
                if size == "?" {
                    Some(-1)
                } else {
                    size.parse().ok()
                }
            })
            .collect::<Option<_>>()?,
    ))
}

fn python_type(xla_type: &str) -> Option<String> {
    let families = [
        ("pred", "bool"),
        ("bf", "bfloat"),
        ("f8", "float8_"),
        ("f4", "float4_"),
        ("f", "float"),
        ("s", "int"),
        ("u", "uint"),
        ("c", "complex"),
    ];
    families
        .into_iter()
        .find_map(|(prefix, name)| Some(format!("{name}{}", xla_type.strip_prefix(prefix)?)))
}
