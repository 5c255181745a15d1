//! What the host was doing, and what the devices waited for.
//!
//! These kernels have no SQL behind them: they walk call stacks, which SQL does badly. Statements
//! call them as table functions. docs/findings.md gives their rules.
//!
//! | Module | Job |
//! |---|---|
//! | `role` | What a host event is, by its name and category |
//! | `host` | Gathers the host events of a profile |
//! | `track` | Intervals in order, to be walked through in time |
//! | `stack` | What a thread is doing at each instant |
//! | `compiles`, `changes` | Each trace or compile, and what led to it |
//! | `blame` | The cause of one idle instant |
//! | `idle`, `functions`, `compilations`, `frameworks` | The kernels |

mod blame;
mod changes;
pub(super) mod compilations;
mod compiles;
pub(super) mod frameworks;
pub(super) mod functions;
pub(super) mod host;
pub(super) mod idle;
mod role;
mod stack;
mod track;

pub(crate) use self::blame::Cause;
pub(crate) use self::role::Framework;
