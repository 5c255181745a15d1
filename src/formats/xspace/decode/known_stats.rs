//! The event stats that mean something to this reader, and their values for one event.
//!
//! A stat's name is matched once for each plane. After that, asking whether an event has a stat is
//! a test of one bit.

use std::borrow::Cow;

use super::stat::StatValue;

macro_rules! known_stats {
    ($($(#[doc = $doc:literal])* $variant:ident = $($name:literal)|+,)+) => {
        /// A stat that this reader looks for by name.
        ///
        /// XLA lists the names in xla/tsl/profiler/utils/xplane_schema.cc. The comments say which
        /// ones are not in that list.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum KnownStat {
            $($(#[doc = $doc])* $variant,)+
        }

        impl KnownStat {
            const COUNT: usize = [$(KnownStat::$variant,)+].len();

            pub(super) fn from_name(name: &[u8]) -> Option<KnownStat> {
                match name {
                    $($($name)|+ => Some(KnownStat::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

known_stats! {
    // What op an event is.
    /// The framework op, as `name:Type`.
    TfOp = b"tf_op",
    HloOp = b"hlo_op",
    HloModule = b"hlo_module",
    HloCategory = b"hlo_category",
    ProgramId = b"program_id",
    /// The framework op behind an XLA kernel, or an asynchronous op. It is not in XLA's list.
    Name = b"name",
    /// The scope that all the ops of a kernel's module share, which `name` leaves out.
    Prefix = b"prefix",
    /// The type of an asynchronous op. It is not in XLA's list.
    KernelType = b"kernel_type",
    /// On the events of TensorFlow's executor, the run of a graph that they belong to.
    ExecutorRunId = b"id",
    /// The annotations that were open when a kernel was launched. Only older files have it.
    Annotation = b"annotation" | b"level 0",
    Flops = b"flops",
    BytesAccessed = b"bytes_accessed",
    /// The shapes of an op or of a buffer. `tensor_shapes` is not in XLA's list.
    Shape = b"shape" | b"tensor_shapes" | b"shape_with_layout",

    // Work on a GPU.
    /// An id that a call on the host shares with the work that it queued on a device.
    CorrelationId = b"correlation_id",
    /// On a call, the number of the GPU that it addresses.
    DeviceId = b"device_id",
    KernelDetails = b"kernel_details",
    MemcpyDetails = b"memcpy_details",
    MemsetDetails = b"Memset_details" | b"memset_details",
    /// Only the work of a CUDA graph has it.
    CudaGraphId = b"cuda_graph_id",

    // Times.
    DeviceOffsetPs = b"device_offset_ps",
    DeviceDurationPs = b"device_duration_ps",
    /// The self time of an aggregated event.
    SelfDurationPs = b"self_duration_ps",

    // Steps, and the links that carry them between lines.
    StepNumber = b"step_num",
    /// XProf's own number for a step, in files that it has processed.
    GroupId = b"group_id",
    ProducerType = b"_pt",
    ProducerId = b"_p",
    ConsumerType = b"_ct",
    ConsumerId = b"_c",
    /// Above 0 on an event that the program or its runtime marks as the root of a step.
    RootLevel = b"_r",
    /// Only the call of a `tf.function` has it.
    TfFunctionCall = b"tf_function_call",
    /// These four name one run of a compiled program.
    RunId = b"run_id",
    QueueId = b"queue_id",
    DeviceOrdinal = b"device_ordinal",
    CoreType = b"core_type",

    // Allocator events.
    AllocatorName = b"allocator_name",
    /// The TPU chip, on events that name no allocator.
    ChipIndex = b"index_on_host",
    Address = b"addr",
    RequestedBytes = b"requested_bytes",
    AllocationBytes = b"allocation_bytes",
    BytesAllocated = b"bytes_allocated",
    BytesReserved = b"bytes_reserved",
    BytesAvailable = b"bytes_available",
    PeakBytesInUse = b"peak_bytes_in_use",
    Fragmentation = b"fragmentation",
    RegionType = b"region_type",
    DataType = b"data_type",
}

/// A set of known stats, with one bit for each.
#[derive(Debug, Clone, Copy)]
pub(crate) struct StatSet(u64);

const _: () = assert!(KnownStat::COUNT <= u64::BITS as usize);

impl StatSet {
    const EMPTY: StatSet = StatSet(0);

    pub(crate) const fn of(stats: &[KnownStat]) -> StatSet {
        let mut set = StatSet::EMPTY;
        let mut index = 0;
        while index < stats.len() {
            set = set.with(stats[index]);
            index += 1;
        }
        set
    }

    #[inline(always)]
    const fn with(self, stat: KnownStat) -> StatSet {
        StatSet(self.0 | 1 << stat as u8)
    }

    pub(super) fn contains(self, stat: KnownStat) -> bool {
        self.overlaps(StatSet::EMPTY.with(stat))
    }

    #[inline(always)]
    fn overlaps(self, other: StatSet) -> bool {
        self.0 & other.0 != 0
    }
}

/// A known stat with its value, in which any reference is resolved.
#[derive(Clone, Copy)]
pub(super) struct KnownValue<'a> {
    pub stat: KnownStat,
    pub value: StatValue<'a>,
}

/// The values of the known stats of one event.
pub(crate) struct KnownValues<'a> {
    /// The stats whose place in `values` is filled. The other places hold stale values.
    present: StatSet,
    /// Those of `present` that are on the event itself rather than on its metadata.
    own: StatSet,
    values: [StatValue<'a>; KnownStat::COUNT],
}

impl Default for KnownValues<'_> {
    fn default() -> Self {
        KnownValues {
            present: StatSet::EMPTY,
            own: StatSet::EMPTY,
            values: [StatValue::None; KnownStat::COUNT],
        }
    }
}

impl<'a> KnownValues<'a> {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.present = StatSet::EMPTY;
    }

    /// If a name repeats, its first value counts (as in XLA, `GetStat` in
    /// xla/tsl/profiler/utils/xplane_visitor.h).
    #[inline(always)]
    pub(super) fn insert_if_absent(&mut self, known: KnownValue<'a>) {
        if !self.has(known.stat) {
            self.present = self.present.with(known.stat);
            self.values[known.stat as usize] = known.value;
        }
    }

    /// Fills in from the event's metadata what the event itself does not say.
    #[inline(always)]
    pub(super) fn inherit(&mut self, from_metadata: &[KnownValue<'a>]) {
        self.own = self.present;
        for known in from_metadata {
            self.insert_if_absent(*known);
        }
    }

    #[inline(always)]
    pub(crate) fn has(&self, stat: KnownStat) -> bool {
        self.has_any(StatSet::EMPTY.with(stat))
    }

    #[inline(always)]
    pub(crate) fn has_any(&self, stats: StatSet) -> bool {
        self.present.overlaps(stats)
    }

    /// Like [`KnownValues::has_any`], but stats from the metadata do not count.
    #[inline(always)]
    pub(crate) fn has_any_own(&self, stats: StatSet) -> bool {
        self.own.overlaps(stats)
    }

    /// Appends bytes that tell apart the events whose own stats differ in the values of `by_value`,
    /// or in which of `by_presence` they have.
    #[inline]
    pub(crate) fn append_own(&self, by_value: StatSet, by_presence: StatSet, key: &mut Vec<u8>) {
        key.extend_from_slice(&(self.own.0 & (by_value.0 | by_presence.0)).to_le_bytes());
        let mut left = self.own.0 & by_value.0;
        while left != 0 {
            self.values[left.trailing_zeros() as usize].append_to(key);
            left &= left - 1;
        }
    }

    #[inline(always)]
    fn get(&self, stat: KnownStat) -> Option<StatValue<'a>> {
        if self.has(stat) {
            Some(self.values[stat as usize])
        } else {
            None
        }
    }

    /// See [`StatValue::id`].
    #[inline(always)]
    pub(crate) fn id(&self, stat: KnownStat) -> Option<i64> {
        self.get(stat)?.id()
    }

    /// See [`StatValue::quantity`].
    #[inline(always)]
    pub(crate) fn quantity(&self, stat: KnownStat) -> Option<i64> {
        self.get(stat)?.quantity()
    }

    /// A quantity for which a negative value can only mean that it is unknown.
    #[inline(always)]
    pub(crate) fn non_negative(&self, stat: KnownStat) -> Option<i64> {
        self.quantity(stat).filter(|quantity| *quantity >= 0)
    }

    /// See [`StatValue::float`].
    #[inline(always)]
    pub(crate) fn float(&self, stat: KnownStat) -> Option<f64> {
        self.get(stat)?.float()
    }

    /// See [`StatValue::raw_text`].
    #[inline(always)]
    pub(crate) fn raw_text(&self, stat: KnownStat) -> Option<&'a [u8]> {
        self.get(stat)?.raw_text()
    }

    /// See [`StatValue::text`].
    #[inline(always)]
    pub(crate) fn text(&self, stat: KnownStat) -> Option<Cow<'a, str>> {
        self.get(stat)?.text()
    }
}
