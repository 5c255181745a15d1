//! The binary XSpace reader, with detection and repair.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| steplake_fuzz::read(
    bytes,
    &[steplake::InputType::XSpace]
));
