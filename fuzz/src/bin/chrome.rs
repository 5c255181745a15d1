//! The reader of Chrome traces, with its repairs.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| steplake_fuzz::read(
    bytes,
    &[steplake::InputType::ChromeTrace]
));
