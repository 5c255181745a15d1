//! In-process benchmarks on one thread: `cargo bench`. In each group steplake stands beside the
//! library that it replaces for that job, so that the reason for its own code can be checked.

use divan::counter::BytesCount;
use divan::{Bencher, black_box};
use prost::Message;
use steplake::{ExportOptions, Inputs, ReadOptions};

#[allow(dead_code, missing_docs, clippy::all)]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SAMPLES: [&str; 2] = ["StepStats", "XSpace"];

/// A recorded message, repeated. Protobuf merges the repeats into one large message.
fn input(name: &str) -> Vec<u8> {
    let (path, repeats) = match name {
        "StepStats" => ("cnn/step_stats.pb", 800),
        _ => (
            "keras/plugins/profile/2026_12_25_05_02_41/vm.xplane.pb",
            100,
        ),
    };
    std::fs::read(format!(
        "{}/samples/recorded/{path}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
    .repeat(repeats)
}

fn bench_inputs<T>(bencher: Bencher<'_, '_>, name: &str, work: impl Fn(Inputs) -> T + Sync) {
    let (bytes, mut options) = (input(name), ReadOptions::default());
    options.threads = 1;
    let bencher = bencher.counter(BytesCount::of_slice(&bytes));
    bencher
        .with_inputs(|| Inputs::from_bytes(name, &bytes[..], &options))
        .bench_values(work);
}

#[divan::bench_group(sample_count = 20)]
mod decode {
    use super::*;

    /// Into plain Arrow batches, derived columns included.
    #[divan::bench(args = SAMPLES)]
    fn steplake_to_arrow(bencher: Bencher<'_, '_>, name: &str) {
        bench_inputs(bencher, name, |inputs| {
            inputs.read(|_, batch| drop(black_box(batch))).unwrap()
        });
    }

    /// Into structs only.
    #[divan::bench(args = SAMPLES)]
    fn prost_to_structs(bencher: Bencher<'_, '_>, name: &str) {
        let bytes = input(name);
        bencher
            .counter(BytesCount::of_slice(&bytes))
            .bench(|| match name {
                "StepStats" => drop(black_box(
                    proto::tensorflow::StepStats::decode(&bytes[..]).unwrap(),
                )),
                _ => drop(black_box(
                    proto::tensorflow::profiler::XSpace::decode(&bytes[..]).unwrap(),
                )),
            });
    }
}

#[divan::bench_group(sample_count = 20)]
mod export {
    use std::collections::HashMap;

    use parquet::arrow::ArrowWriter;
    use parquet::basic::Compression;
    use parquet::file::properties::WriterProperties;

    use super::*;

    #[divan::bench(args = SAMPLES)]
    fn steplake_pages(bencher: Bencher<'_, '_>, name: &str) {
        bench_inputs(bencher, name, |inputs| {
            let lake = tempfile::tempdir().unwrap();
            inputs
                .export(lake.path(), &ExportOptions::default())
                .unwrap();
            lake
        });
    }

    /// The same rows through the parquet crate's own encoder, and not even written to disk.
    #[divan::bench(args = SAMPLES)]
    fn arrow_writer(bencher: Bencher<'_, '_>, name: &str) {
        bench_inputs(bencher, name, |inputs| {
            let properties = WriterProperties::builder()
                .set_compression(Compression::ZSTD(Default::default()))
                .build();
            let mut writers = HashMap::new();
            let write = |table: &'static steplake::Table, batch| {
                let start = || {
                    ArrowWriter::try_new(std::io::sink(), table.schema(), Some(properties.clone()))
                        .unwrap()
                };
                writers
                    .entry(table.name())
                    .or_insert_with(start)
                    .write(&batch)
                    .unwrap();
            };
            inputs.read(write).unwrap();
            writers
                .into_values()
                .map(|writer| writer.close().unwrap())
                .collect::<Vec<_>>()
        });
    }
}

fn main() {
    divan::main();
}
