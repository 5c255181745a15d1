//! Allocator events, and the rows of `allocations` that they become.
//!
//! An allocator records an instant named `MemoryAllocation` or `MemoryDeallocation` on the host
//! thread that called it, whichever device the memory is on. Its stats give the buffer's address
//! and size, and the state of the allocator (XLA, `AddTraceMe` in
//! xla/tsl/framework/bfc_allocator.cc). They are read here as XProf reads them (XProf,
//! xprof/convert/xplane_to_memory_profile.cc).

mod frees;
mod rows;
mod shape;

pub(super) use self::frees::{Frees, MemoryClues};
pub(super) use self::rows::push_row;
