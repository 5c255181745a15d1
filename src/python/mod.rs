//! What the frames of a Python stack mean, whichever profiler recorded them.

mod frame;
mod owner;

pub(crate) use self::frame::Frame;
pub(crate) use self::owner::Owner;
