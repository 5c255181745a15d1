//! An allocator event as a row of `allocations`.

use std::borrow::Cow;

use super::shape::{self, Shape};
use crate::formats::names::tensor;
use crate::formats::xspace::decode::{
    Event, KnownStat, KnownValues, NameClass, PlaneRole, Timeline,
};
use crate::formats::xspace::profile::{EventKeys, Profile};
use crate::tables::shared::AllocationRow;
use crate::tables::{Rows, device, plausible_size};

pub(crate) fn push_row<'a>(
    profile: &Profile<'a>,
    timeline: &Timeline<'a>,
    event: &Event<'a>,
    offset: u32,
    keys: &EventKeys,
    rows: &mut Rows,
) {
    let is_free = timeline.name_class(event) == NameClass::Free;
    // This stays empty unless the event is a free whose allocation is in the file.
    let mut freed = Event::default();
    let is_matched_free = match profile.frees.allocation_of(offset) {
        Some(address) => profile.decode(address, &mut freed).is_some(),
        None => false,
    };
    let own = &event.known;
    // Only the allocation says what a buffer holds and which op made it. The `tf_op` of a free is
    // the op that let go of it, which is not what `node_name` means.
    let allocation = if is_free { &freed.known } else { own };

    let requested_bytes = size_bytes(KnownStat::RequestedBytes, own, allocation, is_matched_free);
    let granted_bytes = size_bytes(KnownStat::AllocationBytes, own, allocation, is_matched_free);
    let alloc_bytes = match granted_bytes.or(requested_bytes) {
        None | Some(..0) => None,
        Some(bytes) if is_free => Some(-bytes),
        Some(bytes) => Some(bytes),
    };
    let allocator_name = own.text(KnownStat::AllocatorName).map(with_first_letter);
    let device = device_of(timeline, own, allocator_name.as_deref());
    let shape_text = allocation.text(KnownStat::Shape);
    let shape = shape_text.as_deref().and_then(Shape::parse);

    let strings = &mut rows.strings;
    rows.tables.allocations.push(AllocationRow {
        run: keys.run,
        profile_id: keys.profile_id,
        step: keys.step,
        step_index: keys.step_index,
        event_id: Some(keys.event_id),
        node_name: strings.optional(allocation.raw_text(KnownStat::TfOp)),
        host: keys.host,
        device: strings.optional(device.as_deref()),
        allocator_name: strings.optional(allocator_name.as_deref().or(device.as_deref())),
        alloc_bytes: plausible_size(alloc_bytes, &mut rows.problems),
        time_ns: keys.start_ns,
        addr: own.id(KnownStat::Address),
        bytes_in_use: bytes_in_use(own),
        bytes_available: own.non_negative(KnownStat::BytesAvailable),
        peak_bytes_in_use: own.non_negative(KnownStat::PeakBytesInUse),
        fragmentation: own.float(KnownStat::Fragmentation),
        requested_bytes,
        region_type: strings.optional(allocation.raw_text(KnownStat::RegionType)),
        dtype: strings.optional(dtype(allocation, shape.as_ref()).as_deref()),
        shape: shape.as_ref().map(|shape| shape.dims.as_slice()),
        bytes_reserved: own.non_negative(KnownStat::BytesReserved),
        ..AllocationRow::default()
    });
}

/// Windows builds of TensorFlow record a zero byte in place of the first letter of `GPU_0_bfc`.
fn with_first_letter(allocator_name: Cow<'_, str>) -> Cow<'_, str> {
    match allocator_name.strip_prefix('\0') {
        Some(rest) if rest.starts_with("PU_") => Cow::Owned(format!("G{rest}")),
        Some(rest) if rest.starts_with("pu_host") => Cow::Owned(format!("g{rest}")),
        _ => allocator_name,
    }
}

/// One of the buffer's sizes. A TPU's frees give no size or 0, and take that of their allocation.
fn size_bytes(
    stat: KnownStat,
    own: &KnownValues<'_>,
    allocation: &KnownValues<'_>,
    is_matched_free: bool,
) -> Option<i64> {
    match own.non_negative(stat) {
        Some(bytes) if bytes > 0 || !is_matched_free => Some(bytes),
        _ => allocation.quantity(stat),
    }
}

/// What is allocated plus what is reserved, which is the sum whose peak XProf reports.
fn bytes_in_use(own: &KnownValues<'_>) -> Option<i64> {
    let allocated = own.non_negative(KnownStat::BytesAllocated)?;
    let reserved = own.non_negative(KnownStat::BytesReserved).unwrap_or(0);
    allocated.checked_add(reserved)
}

/// The device that the memory is on.
fn device_of(
    timeline: &Timeline<'_>,
    own: &KnownValues<'_>,
    allocator_name: Option<&str>,
) -> Option<String> {
    if allocator_name.is_none()
        && let Some(chip) = own.non_negative(KnownStat::ChipIndex)
    {
        return Some(format!("TPU:{chip}"));
    }
    if timeline.plane.role != PlaneRole::Host {
        return timeline.plane.device.clone();
    }
    Some(device::of_allocator(allocator_name.unwrap_or_default()))
}

/// TensorFlow gives the element type as the number of a `DataType`, and XLA within the shape.
fn dtype(allocation: &KnownValues<'_>, shape: Option<&Shape<'_>>) -> Option<Cow<'static, str>> {
    if let Some(code) = allocation.quantity(KnownStat::DataType)
        && let Ok(code) = i32::try_from(code)
        && let Some(name) = tensor::dtype_name(code)
    {
        return Some(name);
    }
    shape::python_dtype(shape?.xla_element_type).map(Cow::Owned)
}
