//! Quicker and leaner window functions. Both parts change how a result is computed, and never the result.

mod running;
mod streamed;

pub(super) use self::running::speed_up;
pub(super) use self::streamed::StreamWindows;
