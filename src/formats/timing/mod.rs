//! The rules of time that every format of nested events shares.
//!
//! | File | Job |
//! |---|---|
//! | `interval` | Orders events, and says which lies inside which |
//! | `nesting` | Works out depth, parent and self time |
//! | `windows` | Finds an event's step by its time |
//! | `wall` | Works out each step's wall time |
//! | `problems` | Words what is amiss with events or steps |
//! | `lookup`, `maybe_index` | Keep what is done for each event quick and small |

pub(super) mod interval;
pub(super) mod lookup;
pub(super) mod maybe_index;
pub(super) mod nesting;
pub(super) mod problems;
pub(super) mod wall;
pub(super) mod windows;
