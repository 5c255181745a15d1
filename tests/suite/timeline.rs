//! `export --chrome-trace`.
