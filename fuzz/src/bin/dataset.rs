//! The reading of a dataset's marker, index and commits.
#![no_main]

use steplake::{Control, Inputs, ReadOptions};

const MARKER: &[u8] = b"{\"format_version\":1,\"file_format\":\"parquet\"}\n";
const ARROW_MARKER: &[u8] = b"{\"format_version\":1,\"file_format\":\"arrow\"}\n";

/// libFuzzer would abort at a panic of the Parquet decoder, which steplake turns into an error. One
/// that gets out of steplake is still a crash.
fn let_panics_unwind() {
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
}

// The first byte says which file the input is, so any of them is a seed as it is.
libfuzzer_sys::fuzz_target!(init: let_panics_unwind(), |bytes: &[u8]| {
    let (marker, path) = match bytes.first() {
        Some(b'{') => (bytes, "unused"),
        Some(b'"') => (MARKER, "_runs.json"),
        Some(b'A') => (ARROW_MARKER, "sources/0000000000000001.arrow"),
        _ => (MARKER, "sources/0000000000000001.parquet"),
    };
    let lake = tempfile::tempdir().unwrap();
    std::fs::create_dir(lake.path().join("sources")).unwrap();
    std::fs::write(lake.path().join("_steplake.json"), marker).unwrap();
    std::fs::write(lake.path().join(path), bytes).unwrap();

    let mut options = ReadOptions::default();
    options.selection.runs = vec!["*".to_owned()];
    if let Ok(inputs) = Inputs::open([lake.path()], &options) {
        let _ = inputs.read(|_, _| {});
    }
    let _ = steplake::verify(lake.path(), &Control::new());
});
