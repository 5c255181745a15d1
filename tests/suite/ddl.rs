//! `schema --ddl`.
