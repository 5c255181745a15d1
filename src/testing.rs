//! Helpers for the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, so that a failure in CI is one that anybody can repeat.
pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Fails if a generated page is stale. `UPDATE_DOCS=1 cargo test` rewrites it instead.
pub(crate) fn check_generated_page(path: &str, expected: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let is_current =
        std::fs::read_to_string(&path).is_ok_and(|page| page.replace("\r\n", "\n") == expected);
    assert!(
        is_current,
        "{} is stale: run `UPDATE_DOCS=1 cargo test --lib`",
        path.display()
    );
}
