//! Replays a heap trace: the order in which the compiler planned temporaries to come and go.
//!
//! A buffer that is allocated is a *root*. Others can share its memory, which is in use for as long
//! as any of them is.

use foldhash::HashMap;

use super::memory::Buffer;
use super::module::Flaw;
use crate::proto::xla::HeapSimulatorTrace;
use crate::proto::xla::heap_simulator_trace::Event;
use crate::proto::xla::heap_simulator_trace::event::Kind;

struct Root {
    user_count: usize,
    /// The buffer that last brought the memory into use.
    holder: usize,
    size_bytes: i64,
}

/// Buffers go by their positions in `buffers`.
struct Replay<'a> {
    buffers: &'a [Buffer],
    position_by_id: &'a HashMap<i64, usize>,
    roots: HashMap<usize, Root>,
    root_of_sharer: HashMap<usize, usize>,
    in_use_bytes: i128,
}

/// The position of each buffer that holds memory at the first highest point, with how much.
pub(super) fn holders_at_peak(
    trace: &HeapSimulatorTrace,
    buffers: &[Buffer],
    position_by_id: &HashMap<i64, usize>,
) -> Result<Vec<(usize, i64)>, Flaw> {
    let start = || Replay {
        buffers,
        position_by_id,
        roots: HashMap::default(),
        root_of_sharer: HashMap::default(),
        in_use_bytes: 0,
    };
    // Noting the holders at each new high would take quadratic time, so it is played twice.
    let mut replay = start();
    let (mut peak_bytes, mut events_to_peak) = (0, 0);
    for (index, event) in trace.events.iter().enumerate() {
        replay.apply(event)?;
        if replay.in_use_bytes > peak_bytes {
            (peak_bytes, events_to_peak) = (replay.in_use_bytes, index + 1);
        }
    }
    replay = start();
    for event in &trace.events[..events_to_peak] {
        replay.apply(event)?;
    }
    let in_use = replay.roots.values().filter(|root| root.user_count > 0);
    let mut holders: Vec<_> = in_use.map(|root| (root.holder, root.size_bytes)).collect();
    holders.sort_unstable();
    Ok(holders)
}

impl Replay<'_> {
    fn apply(&mut self, event: &Event) -> Result<(), Flaw> {
        let position_of = |id| self.position_by_id.get(id).copied().ok_or(Flaw::UnknownId);
        let buffer = position_of(&event.buffer_id)?;
        match event.kind() {
            Kind::Alloc => self.join(buffer, buffer),
            Kind::ShareWith => {
                let root = self.root_of(position_of(&event.share_with_canonical_id)?);
                self.root_of_sharer.insert(buffer, root);
                self.join(buffer, root)
            }
            Kind::Free => self.leave(self.root_of(buffer)),
        }
    }

    fn root_of(&self, buffer: usize) -> usize {
        self.root_of_sharer.get(&buffer).copied().unwrap_or(buffer)
    }

    fn join(&mut self, buffer: usize, root: usize) -> Result<(), Flaw> {
        let size_bytes = self.buffers[root].size_bytes.ok_or(Flaw::ImpossibleSize)?;
        let root = self.roots.entry(root).or_insert(Root {
            user_count: 0,
            holder: buffer,
            size_bytes,
        });
        if root.user_count == 0 {
            root.holder = buffer;
            self.in_use_bytes += i128::from(size_bytes);
        }
        root.user_count += 1;
        Ok(())
    }

    fn leave(&mut self, root: usize) -> Result<(), Flaw> {
        let in_use = self.roots.get_mut(&root).filter(|root| root.user_count > 0);
        let root = in_use.ok_or(Flaw::ImpossibleHeapTrace)?;
        root.user_count -= 1;
        if root.user_count == 0 {
            self.in_use_bytes -= i128::from(root.size_bytes);
        }
        Ok(())
    }
}
