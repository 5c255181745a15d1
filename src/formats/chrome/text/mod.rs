//! From the bytes of a trace to its events and top-level keys, whoever wrote it.
//!
//! | File | Job |
//! |---|---|
//! | `json` | Scans JSON, with the faults that real traces have |
//! | `number` | Reads times and counts without going through a float |
//! | `event` | One element of `traceEvents` |
//! | `document` | The top level, and where to go on after damage |
//! | `blocks` | Cuts a stream into blocks that are parsed on every core |

pub(super) mod blocks;
pub(super) mod document;
pub(super) mod event;
pub(super) mod json;
pub(super) mod number;
