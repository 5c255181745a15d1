//! Tests of the command and of the public API, in one binary so that DataFusion is linked once.

mod export;
mod support;
