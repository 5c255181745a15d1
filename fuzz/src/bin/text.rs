//! The parsers of protobuf text and JSON. The seeds decide which one a run is about.
#![no_main]

use steplake::InputType::*;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| steplake_fuzz::read(
    bytes,
    &[RunMetadata, XSpace, GraphDef]
));
