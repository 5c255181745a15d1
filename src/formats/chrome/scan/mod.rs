//! The first pass over a trace. It keeps a few bytes of each event: its times, its links, and the
//! number of a description that it shares with the events like it.
//!
//! | File | Job |
//! |---|---|
//! | `description` | What an event is, apart from when it happened |
//! | `part` | What one segment of the text holds |
//! | `join` | Puts the parts together, and the two ends of a slice |
//! | `trace` | The result |

pub(super) mod description;
pub(super) mod join;
pub(super) mod part;
pub(super) mod trace;
