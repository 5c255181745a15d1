//! The one byte that the first pass leaves the second about each event.

/// What the second pass needs to know about an event, so that it seldom has to decode stats.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct EventFlags(u8);

impl EventFlags {
    /// The low bits hold how many nodes the event added to the graph of steps: three at most.
    const NODE_COUNT: u8 = 0b11;
    pub(super) const IS_OP: u8 = 1 << 2;
    /// A call by which the host queues work for a device.
    pub(super) const IS_DEVICE_CALL: u8 = 1 << 3;
    pub(super) const HAS_DEVICE_TIMES: u8 = 1 << 4;
    pub(super) const IS_DEVICE_WAIT: u8 = 1 << 5;
    pub(super) const IS_IN_PIPELINE: u8 = 1 << 6;
    pub(super) const MAY_BE_IN_PIPELINE: u8 = 1 << 7;

    #[inline(always)]
    pub(super) fn set(&mut self, flag: u8, is_set: bool) {
        self.0 = if is_set {
            self.0 | flag
        } else {
            self.0 & !flag
        };
    }

    #[inline(always)]
    pub(super) fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    pub(super) fn set_node_count(&mut self, node_count: usize) {
        debug_assert!(node_count <= usize::from(EventFlags::NODE_COUNT));
        self.0 |= node_count as u8;
    }

    #[inline(always)]
    pub(super) fn node_count(self) -> usize {
        usize::from(self.0 & EventFlags::NODE_COUNT)
    }
}
