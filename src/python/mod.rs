//! What the frames of a Python stack mean, whichever profiler recorded them.

#[cfg(feature = "analysis")]
mod call;
mod frame;
mod owner;

#[cfg(feature = "analysis")]
pub(crate) use self::call::Call;
pub(crate) use self::frame::Frame;
pub(crate) use self::owner::Owner;
