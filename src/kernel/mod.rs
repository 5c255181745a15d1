//! The heavy parts of the built-in analyses, in Rust.
//!
//! A *kernel* gives the same rows as one fragment of `queries/`. When steplake runs a built-in
//! analysis, it puts the kernel's rows in the fragment's place, and SQL does the rest. The fragment
//! stays the definition: other engines run it, and `src/oracle` holds the kernel equal to it.
//! A few kernels have no SQL behind them, and statements call those as table functions.
//!
//! | Module | Its kernels |
//! |---|---|
//! | [`steps`] | Choose the profiles and steps that count |
//! | [`ranked`] | Sum and rank ops, with their percentiles |
//! | [`time`] | Measure busy, idle and overlapping time |
//! | [`memory`] | Follow the levels of memory |
//! | [`causes`] | Say what the host did, and what idle devices waited for |
//! | [`inputs`] | Sum the ops of input pipelines |
//! | [`gpu`] | Sum kernels, and the calls that launched them |
//! | [`collectives`] | List the collectives |
//! | [`contents`] | Count what the large tables hold |
//!
//! Kernels that run together share one pass over the ops, and one over the allocations. Those that
//! follow time take a profile at a time from [`by_profile`], and go through it with [`sweep`].

mod by_profile;
mod causes;
mod collectives;
mod contents;
mod context;
mod gpu;
mod groups;
mod inputs;
mod memory;
mod passes;
mod ranked;
mod request;
mod steps;
mod sweep;
mod time;

use arrow::array::ArrayRef;

use self::causes::host::HostEvents;
pub(crate) use self::causes::{Cause, Framework};
use self::context::Context;
pub(crate) use self::groups::Groups;
use self::memory::records::ProfileMemory;
pub(crate) use self::memory::spikes::{MAX_SPIKE_BUFFERS, MIN_SPIKE_BYTES};
pub(crate) use self::passes::{
    each_piece_of_ops, large_tables, narrow_to_profiles_of, run, want_ops,
};
pub(crate) use self::request::{Arguments, Request};
use self::time::work::ProfileWork;
use crate::error::Result;
use crate::tables::{Batch, Builder};

/// A kernel at work. Several threads visit it at once, in no fixed order.
trait Kernel: Sync {
    /// Some rows with the columns of the view `ops`. They include rows whose `kind` is not work.
    fn visit_ops(&self, _ops: &Batch, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// The ops of each device are in order of time, as are the records in [`Kernel::visit_memory`].
    fn visit_work(&self, _work: &ProfileWork, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// It follows [`Kernel::visit_work`], with the same work.
    fn visit_host(
        &self,
        _host: &HostEvents,
        _work: &ProfileWork,
        _context: &Context,
    ) -> Result<()> {
        Ok(())
    }

    fn visit_memory(&self, _memory: &ProfileMemory, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Gives its rows, after the shared passes. It may make passes of its own first.
    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>>;
}

/// A kernel's rows, which still lack their text.
trait Output {
    fn into_batch(self: Box<Self>, names: &ArrayRef) -> Option<Batch>;
}

impl<B: Builder> Output for B {
    fn into_batch(self: Box<Self>, names: &ArrayRef) -> Option<Batch> {
        self.finish(names)
    }
}
