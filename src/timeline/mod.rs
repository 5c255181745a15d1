//! A timeline in the Chrome trace format, for Perfetto.
