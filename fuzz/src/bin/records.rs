//! TFRecord framing, and the events inside it.
#![no_main]

use steplake::InputType::Events;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    steplake_fuzz::read(bytes, &[Events]);
    let mut corrected = bytes.to_vec();
    steplake_fuzz::correct_checksums(&mut corrected);
    if corrected != bytes {
        steplake_fuzz::read(&corrected, &[Events]);
    }
});
