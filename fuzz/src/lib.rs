//! What the fuzz targets share. `docs/inputs.md` says how to run them.

use steplake::{Error, InputType, Inputs, ReadOptions};

/// Reads `bytes` by detection, or as one of `types`. Their length chooses, so any sample is a seed as it is.
///
/// # Panics
/// If reading ends in anything but rows or a refusal that names its cause.
pub fn read(bytes: &[u8], types: &[InputType]) {
    let mut options = ReadOptions::default();
    options.threads = 1;
    options.input_type = types.get(bytes.len() % (2 * types.len())).copied();
    let outcome = match Inputs::from_bytes("input", bytes, &options).read(|_, _| {}) {
        Ok(outcome) => outcome,
        Err(Error::NothingRead(outcome)) => {
            assert!(
                outcome.is_damaged(),
                "a named file was neither read nor reported"
            );
            *outcome
        }
        Err(error) => panic!("{error}"),
    };
    assert!(
        !outcome.is_damaged() || !outcome.diagnostics.is_empty(),
        "damage has no diagnostic"
    );
}

/// Corrects the checksums of each TFRecord whose length fits, so that mutated payloads are decoded.
pub fn correct_checksums(mut records: &mut [u8]) {
    let checksum = |bytes: &[u8]| {
        crc32c::crc32c(bytes)
            .rotate_right(15)
            .wrapping_add(0xa282_ead8)
            .to_le_bytes()
    };
    while let Some((length, rest)) = records.split_first_chunk_mut::<8>()
        && let Some((length_checksum, rest)) = rest.split_first_chunk_mut()
    {
        *length_checksum = checksum(length);
        let Some((payload, rest)) = rest.split_at_mut_checked(u64::from_le_bytes(*length) as usize)
        else {
            return;
        };
        let Some((payload_checksum, rest)) = rest.split_first_chunk_mut() else {
            return;
        };
        *payload_checksum = checksum(payload);
        records = rest;
    }
}
