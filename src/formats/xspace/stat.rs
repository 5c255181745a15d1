//! XStat: its values, and the well-known ones by name.

use crate::wire::{Wire, read_fields};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum StatValue<'a> {
    #[default]
    None,
    Double(f64),
    Unsigned(u64),
    Signed(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// A key of the plane's stat metadata, whose name is the value.
    Reference(i64),
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Stat<'a> {
    pub id: i64,
    pub value: StatValue<'a>,
}

impl<'a> Stat<'a> {
    #[inline(always)]
    pub(super) fn decode(message: &'a [u8]) -> Wire<Stat<'a>> {
        let mut stat = Stat::default();
        read_fields!(field in message;
            varint(1) => stat.id = field.int64()?,
            fixed64(2) => stat.value = StatValue::Double(f64::from_bits(field.fixed64()?)),
            varint(3) => stat.value = StatValue::Unsigned(field.varint()?),
            varint(4) => stat.value = StatValue::Signed(field.int64()?),
            bytes(5) => stat.value = StatValue::Text(field.bytes()?),
            bytes(6) => stat.value = StatValue::Bytes(field.bytes()?),
            varint(7) => stat.value = StatValue::Reference(field.int64()?),
        );
        Ok(stat)
    }
}

/// Reading a value whose reference, if any, has been resolved. Producers disagree on types.
impl<'a> StatValue<'a> {
    /// An id: all 64 bits count, whichever the sign.
    #[inline]
    pub(super) fn bits(self) -> Option<i64> {
        match self {
            StatValue::Signed(value) => Some(value),
            StatValue::Unsigned(value) => Some(value as i64),
            other => other.quantity(),
        }
    }

    /// A count or a size, which is unknown rather than wrapped if it does not fit.
    pub(super) fn quantity(self) -> Option<i64> {
        match self {
            StatValue::Signed(value) => Some(value),
            StatValue::Unsigned(value) => value.try_into().ok(),
            StatValue::Double(value) => (value.abs() < 9.2e18).then_some(value as i64),
            _ => self.text()?.parse().ok(),
        }
    }

    pub(super) fn float(self) -> Option<f64> {
        match self {
            StatValue::Signed(value) => Some(value as f64),
            StatValue::Unsigned(value) => Some(value as f64),
            StatValue::Double(value) => Some(value),
            _ => self.text()?.parse().ok(),
        }
        .filter(|value: &f64| value.is_finite())
    }

    /// Text that says something. The profiler prints a missing name as `(null)`.
    #[inline]
    pub(super) fn raw_text(self) -> Option<&'a [u8]> {
        if let StatValue::Text(bytes) = self {
            Some(bytes).filter(|it| !it.is_empty() && *it != b"(null)")
        } else {
            None
        }
    }

    pub(super) fn text(self) -> Option<std::borrow::Cow<'a, str>> {
        self.raw_text().map(String::from_utf8_lossy)
    }
}

macro_rules! known_stats {
    ($($variant:ident = $($name:literal)|+,)+) => {
        /// The stats that mean something to this reader.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(super) enum Known { $($variant,)+ }

        impl Known {
            const COUNT: usize = [$(Known::$variant,)+].len();

            pub(super) fn from_name(name: &[u8]) -> Option<Known> {
                match name { $($($name)|+ => Some(Known::$variant),)+ _ => None }
            }
        }
    };
}

known_stats! {
    TfOp = b"tf_op",
    HloOp = b"hlo_op",
    HloModule = b"hlo_module",
    HloCategory = b"hlo_category",
    ProgramId = b"program_id",
    Name = b"name",
    Annotation = b"annotation" | b"level 0",
    Correlation = b"correlation_id",
    DeviceId = b"device_id",
    KernelDetails = b"kernel_details",
    MemcpyDetails = b"memcpy_details",
    MemsetDetails = b"memset_details",
    Flops = b"flops",
    BytesAccessed = b"bytes_accessed",
    Shape = b"shape" | b"tensor_shapes" | b"shape_with_layout",
    DeviceOffset = b"device_offset_ps",
    DeviceDuration = b"device_duration_ps",
    SelfDuration = b"self_duration_ps",
    StepNumber = b"step_num",
    Group = b"group_id",
    ProducerType = b"_pt",
    Producer = b"_p",
    ConsumerType = b"_ct",
    Consumer = b"_c",
    Allocator = b"allocator_name",
    Chip = b"index_on_host",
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

/// A set of [`Known`] stats, for [`Facts::has_any`].
pub(super) const fn set_of<const N: usize>(stats: [Known; N]) -> u64 {
    let (mut bits, mut index) = (0, 0);
    while index < N {
        bits |= 1 << stats[index] as u8;
        index += 1;
    }
    bits
}

/// The well-known stats of one event.
pub(super) struct Facts<'a> {
    present: u64,
    /// Those of `present` that came from the event itself, not from its metadata.
    own: u64,
    values: [StatValue<'a>; Known::COUNT],
}

impl Default for Facts<'_> {
    fn default() -> Self {
        Facts {
            present: 0,
            own: 0,
            values: [StatValue::None; Known::COUNT],
        }
    }
}

impl<'a> Facts<'a> {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.present = 0;
    }

    /// The first value of a name wins, as in XProf.
    #[inline(always)]
    pub(super) fn offer(&mut self, stat: Known, value: StatValue<'a>) {
        if !self.has(stat) {
            self.present |= 1 << stat as u8;
            self.values[stat as usize] = value;
        }
    }

    /// Fills in from the event's metadata what the event itself did not say.
    #[inline(always)]
    pub(super) fn inherit(&mut self, shared: &[(Known, StatValue<'a>)]) {
        self.own = self.present;
        shared
            .iter()
            .for_each(|(stat, value)| self.offer(*stat, *value));
    }

    #[inline(always)]
    pub(super) fn has(&self, stat: Known) -> bool {
        self.has_any(1 << stat as u8)
    }

    #[inline(always)]
    pub(super) fn has_any(&self, set: u64) -> bool {
        self.present & set != 0
    }

    #[inline(always)]
    pub(super) fn has_any_own(&self, set: u64) -> bool {
        self.own & set != 0
    }

    /// Reads a stat, if it is there, with one of [`StatValue`]'s methods.
    #[inline(always)]
    pub(super) fn get<T>(
        &self,
        stat: Known,
        read: impl FnOnce(StatValue<'a>) -> Option<T>,
    ) -> Option<T> {
        if self.has(stat) {
            read(self.values[stat as usize])
        } else {
            None
        }
    }
}
