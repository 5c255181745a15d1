//! Tests of the command and of the public API, in one binary so that DataFusion is linked once.

mod analyses;
mod credentials;
mod ddl;
mod diff;
mod export;
mod formats;
mod gate;
mod guide;
mod hlo;
mod lake;
mod layers;
mod library_inputs;
mod library_query;
mod library_report;
mod library_summary;
mod query;
mod readme;
mod report;
mod shell;
mod support;
mod timeline;
mod trust;
mod workarounds;
