//! A NodeExecStats, decoded in place into buffers that the next one reuses.
//!
//! A file holds millions of these, so strings borrow from the input and nested lists are ranges of
//! flat ones. Nothing is allocated once the buffers have grown.
//!
//! The field numbers are those of proto/step_stats.proto and proto/tensor.proto. As protobuf
//! requires, a scalar that occurs twice takes its last value, and a message that occurs twice is
//! merged (Protocol Buffers, "Encoding").

use std::ops::Range;

use crate::wire::{Wire, read_fields};

/// One execution's clock readings, all in microseconds or all in nanoseconds.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct ClockReadings {
    pub all_start: i64,
    pub op_start_rel: i64,
    pub op_end_rel: i64,
    pub all_end_rel: i64,
    pub scheduled: i64,
}

/// The fields of a NodeExecStats that are not lists.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Header<'a> {
    pub node_name: &'a [u8],
    pub timeline_label: &'a [u8],
    pub thread_id: u32,
    pub micros: ClockReadings,
    pub nanos: ClockReadings,
    pub memory_stats: Option<MemoryStats>,
}

/// The sizes in a MemoryStats. Only older files set the two for the device.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct MemoryStats {
    pub temp_bytes: i64,
    pub persistent_bytes: i64,
    pub device_temp_bytes: i64,
    pub device_persistent_bytes: i64,
}

/// An AllocatorMemoryUsed: what the execution took from one allocator.
#[derive(Debug, Default)]
pub(super) struct AllocatorUse<'a> {
    pub allocator_name: &'a [u8],
    pub total_bytes: i64,
    pub peak_bytes: i64,
    pub live_bytes: i64,
    pub allocator_bytes_in_use: i64,
    /// Indexes [`Execution::records`].
    pub records: Range<usize>,
}

/// One allocation, or one free if `alloc_bytes` is negative.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct AllocationRecord {
    pub alloc_micros: i64,
    pub alloc_bytes: i64,
}

/// A NodeOutput, with the fields of its TensorDescription.
#[derive(Debug, Default)]
pub(super) struct Output<'a> {
    pub slot: i32,
    pub dtype: i32,
    pub has_shape: bool,
    pub unknown_rank: bool,
    /// Indexes [`Execution::dims`].
    pub dims: Range<usize>,
    pub buffer: Option<Buffer<'a>>,
}

/// An AllocationDescription: the memory behind a tensor.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Buffer<'a> {
    pub requested_bytes: i64,
    pub allocated_bytes: i64,
    pub allocator_name: &'a [u8],
    pub allocation_id: i64,
    pub has_single_reference: bool,
    pub ptr: i64,
}

/// The name of a dimension. Few have one.
#[derive(Debug)]
pub(super) struct DimName<'a> {
    /// Indexes [`Execution::dims`].
    pub dim_index: usize,
    pub name: &'a [u8],
}

/// A NodeExecStats: one run of one node.
#[derive(Debug, Default)]
pub(super) struct Execution<'a> {
    pub header: Header<'a>,
    pub memory: Vec<AllocatorUse<'a>>,
    /// The records of all of `memory`.
    pub records: Vec<AllocationRecord>,
    pub outputs: Vec<Output<'a>>,
    /// The dimensions of all of `outputs`.
    pub dims: Vec<i64>,
    /// These are in the order of `dims`.
    pub dim_names: Vec<DimName<'a>>,
    pub referenced_tensors: Vec<Buffer<'a>>,
    pub persistent_ids: Vec<i64>,
    pub device_persistent_ids: Vec<i64>,
}

impl<'a> Execution<'a> {
    /// Replaces the content with that of `message`.
    #[inline]
    pub(super) fn decode(&mut self, message: &'a [u8]) -> Wire<()> {
        self.header = Header::default();
        self.memory.clear();
        self.records.clear();
        self.outputs.clear();
        self.dims.clear();
        self.dim_names.clear();
        self.referenced_tensors.clear();
        self.persistent_ids.clear();
        self.device_persistent_ids.clear();
        read_fields!(field in message;
            bytes(1) => self.header.node_name = field.bytes()?,
            varint(2) => self.header.micros.all_start = field.int64()?,
            varint(3) => self.header.micros.op_start_rel = field.int64()?,
            varint(4) => self.header.micros.op_end_rel = field.int64()?,
            varint(5) => self.header.micros.all_end_rel = field.int64()?,
            bytes(6) => self.add_allocator_use(field.bytes()?)?,
            bytes(7) => self.add_output(field.bytes()?)?,
            bytes(8) => self.header.timeline_label = field.bytes()?,
            varint(9) => self.header.micros.scheduled = field.int64()?,
            varint(10) => self.header.thread_id = field.varint()? as u32,
            bytes(11) => {
                let buffer = self.referenced_tensors.push_mut(Buffer::default());
                merge_buffer(field.bytes()?, buffer)?;
            },
            bytes(12) => self.merge_memory_stats(field.bytes()?)?,
            varint(13) => self.header.nanos.all_start = field.int64()?,
            varint(14) => self.header.nanos.op_start_rel = field.int64()?,
            varint(15) => self.header.nanos.op_end_rel = field.int64()?,
            varint(16) => self.header.nanos.all_end_rel = field.int64()?,
            varint(17) => self.header.nanos.scheduled = field.int64()?,
        );
        Ok(())
    }

    #[inline]
    fn add_allocator_use(&mut self, message: &'a [u8]) -> Wire<()> {
        let used = self.memory.push_mut(AllocatorUse::default());
        let first_record = self.records.len();
        read_fields!(field in message;
            bytes(1) => used.allocator_name = field.bytes()?,
            varint(2) => used.total_bytes = field.int64()?,
            varint(3) => used.peak_bytes = field.int64()?,
            varint(4) => used.live_bytes = field.int64()?,
            varint(5) => used.allocator_bytes_in_use = field.int64()?,
            bytes(6) => {
                let record = self.records.push_mut(AllocationRecord::default());
                read_fields!(inner in field.bytes()?;
                    varint(1) => record.alloc_micros = inner.int64()?,
                    varint(2) => record.alloc_bytes = inner.int64()?,
                );
            },
        );
        used.records = first_record..self.records.len();
        Ok(())
    }

    #[inline]
    fn add_output(&mut self, message: &'a [u8]) -> Wire<()> {
        let output = self.outputs.push_mut(Output::default());
        let first_dim = self.dims.len();
        read_fields!(field in message;
            varint(1) => output.slot = field.int32()?,
            bytes(3) => read_fields!(tensor in field.bytes()?;
                varint(1) => output.dtype = tensor.int32()?,
                bytes(2) => {
                    output.has_shape = true;
                    read_fields!(shape in tensor.bytes()?;
                        bytes(2) => add_dim(shape.bytes()?, &mut self.dims, &mut self.dim_names)?,
                        varint(3) => output.unknown_rank = shape.varint()? != 0,
                    );
                },
                bytes(4) => merge_buffer(tensor.bytes()?, output.buffer.get_or_insert_default())?,
            ),
        );
        output.dims = first_dim..self.dims.len();
        Ok(())
    }

    #[inline]
    fn merge_memory_stats(&mut self, message: &[u8]) -> Wire<()> {
        let stats = self.header.memory_stats.get_or_insert_default();
        read_fields!(field in message;
            varint(1) => stats.temp_bytes = field.int64()?,
            varint(2) => stats.device_temp_bytes = field.int64()?,
            varint(3) => stats.persistent_bytes = field.int64()?,
            varint(4) => stats.device_persistent_bytes = field.int64()?,
            // A list of numbers may be packed or not, and a reader must accept both.
            varint(5) => self.persistent_ids.push(field.int64()?),
            bytes(5) => field.packed_int64(&mut self.persistent_ids)?,
            varint(6) => self.device_persistent_ids.push(field.int64()?),
            bytes(6) => field.packed_int64(&mut self.device_persistent_ids)?,
        );
        Ok(())
    }
}

#[inline(always)]
fn add_dim<'a>(message: &'a [u8], dims: &mut Vec<i64>, names: &mut Vec<DimName<'a>>) -> Wire<()> {
    let mut size = 0;
    let mut name: &[u8] = &[];
    read_fields!(field in message;
        varint(1) => size = field.int64()?,
        bytes(2) => name = field.bytes()?,
    );
    if !name.is_empty() {
        names.push(DimName {
            dim_index: dims.len(),
            name,
        });
    }
    dims.push(size);
    Ok(())
}

#[inline(always)]
fn merge_buffer<'a>(message: &'a [u8], buffer: &mut Buffer<'a>) -> Wire<()> {
    read_fields!(field in message;
        varint(1) => buffer.requested_bytes = field.int64()?,
        varint(2) => buffer.allocated_bytes = field.int64()?,
        bytes(3) => buffer.allocator_name = field.bytes()?,
        varint(4) => buffer.allocation_id = field.int64()?,
        varint(5) => buffer.has_single_reference = field.varint()? != 0,
        varint(6) => buffer.ptr = field.int64()?,
    );
    Ok(())
}

/// An entry of a DeviceStepStats' `thread_names`.
#[derive(Default)]
pub(super) struct ThreadName<'a> {
    pub id: u32,
    pub name: &'a [u8],
}

pub(super) fn thread_name(entry: &[u8]) -> Wire<ThreadName<'_>> {
    let mut thread = ThreadName::default();
    read_fields!(field in entry;
        varint(1) => thread.id = field.varint()? as u32,
        bytes(2) => thread.name = field.bytes()?,
    );
    Ok(thread)
}

/// The two fields of a NodeExecStats that say what it is.
#[derive(Default)]
pub(super) struct NameAndLabel<'a> {
    pub node_name: &'a [u8],
    pub label: &'a [u8],
}

pub(super) fn name_and_label(message: &[u8]) -> Wire<NameAndLabel<'_>> {
    let mut names = NameAndLabel::default();
    read_fields!(field in message;
        bytes(1) => names.node_name = field.bytes()?,
        bytes(8) => names.label = field.bytes()?,
    );
    Ok(names)
}
