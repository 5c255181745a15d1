//! The analyses in `queries/`, and the summary built from them.
