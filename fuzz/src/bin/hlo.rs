//! The HLO reader: shapes, frames, costs and heap traces.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| steplake_fuzz::read(
    bytes,
    &[steplake::InputType::HloProto]
));
