//! Writing a dataset, and its upkeep.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use pyo3::prelude::*;
use steplake::ddl::Engine;
use steplake::{Compression, Error, ExportOptions, FileFormat, InputType, RemoveOptions};

use crate::call::{self, Watcher};
use crate::options::Reading;
use crate::outcome::{Diagnostic, Outcome};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Writing {
    destination: PathBuf,
    is_arrow: bool,
    compression: String,
    compatible: bool,
    replace: bool,
    sync: bool,
    drop_labels: Vec<String>,
}

#[pyfunction]
pub(crate) fn export(
    py: Python<'_>,
    reading: Reading,
    writing: Writing,
    watcher: Watcher<'_, '_>,
) -> PyResult<Outcome> {
    call::run(py, watcher, move |control| {
        let mut options = ExportOptions::default();
        if writing.is_arrow {
            options.format = FileFormat::Arrow;
        }
        options.compression = compression_named(&writing.compression)?;
        options.compatible = writing.compatible;
        options.replace = writing.replace;
        options.skip_sync = !writing.sync;
        options.dropped_labels = writing.drop_labels;
        let inputs = reading.open(control)?;
        let outcome = inputs.export_with(writing.destination, &options, control)?;
        Ok(outcome.into())
    })
}

fn compression_named(name: &str) -> steplake::Result<Compression> {
    match name {
        "zstd" => Ok(Compression::Zstd),
        "snappy" => Ok(Compression::Snappy),
        "gzip" => Ok(Compression::Gzip),
        "none" => Ok(Compression::None),
        _ => Err(Error::Usage(format!(
            "there is no compression `{name}`. Choose zstd, snappy, gzip or none"
        ))),
    }
}

#[derive(IntoPyObject)]
pub(crate) struct ProfileFile {
    run: String,
    path: String,
    format: Option<&'static str>,
    input_type: Option<&'static str>,
    size_bytes: u64,
    is_named: bool,
}

#[pyfunction]
pub(crate) fn files(
    py: Python<'_>,
    reading: Reading,
    watcher: Watcher<'_, '_>,
) -> PyResult<(Vec<ProfileFile>, Outcome)> {
    call::run(py, watcher, move |control| {
        let inputs = reading.open(control)?;
        if inputs.has_dataset() {
            let message = "`files` lists raw files. For a dataset, query its table `sources`";
            return Err(Error::Usage(message.to_owned()));
        }
        let listing = inputs.list()?;
        let files = listing.files.into_iter().map(|file| ProfileFile {
            run: file.run,
            path: file.path,
            format: file.encoding,
            input_type: file.input_type.map(InputType::name),
            size_bytes: file.size_bytes,
            is_named: file.is_named,
        });
        Ok((files.collect(), listing.outcome.into()))
    })
}

#[derive(IntoPyObject)]
pub(crate) struct RemovedSource {
    run: String,
    path: String,
    stored_bytes: u64,
}

#[pyfunction]
pub(crate) fn remove(
    py: Python<'_>,
    dataset: PathBuf,
    runs: Vec<String>,
    labels: Vec<(String, String)>,
    before_unix_us: Option<u64>,
    dry_run: bool,
) -> PyResult<Vec<RemovedSource>> {
    call::run(py, None, move |control| {
        let mut options = RemoveOptions::default();
        options.runs = runs;
        options.labels = labels;
        options.before = before_unix_us.map(|time_us| UNIX_EPOCH + Duration::from_micros(time_us));
        options.dry_run = dry_run;
        let removed = steplake::remove(dataset, &options, control)?.into_iter();
        let described = removed.map(|source| RemovedSource {
            run: source.run,
            path: source.path,
            stored_bytes: source.stored_bytes,
        });
        Ok(described.collect())
    })
}

#[derive(IntoPyObject)]
pub(crate) struct Verification {
    file_count: u64,
    unhashed_count: u64,
    damage: Vec<Diagnostic>,
}

#[pyfunction]
pub(crate) fn verify(
    py: Python<'_>,
    dataset: PathBuf,
    watcher: Watcher<'_, '_>,
) -> PyResult<Verification> {
    call::run(py, watcher, move |control| {
        let found = steplake::verify(dataset, control)?;
        Ok(Verification {
            file_count: found.file_count,
            unhashed_count: found.unhashed_count,
            damage: found.damage.into_iter().map(Into::into).collect(),
        })
    })
}

/// The statements, their warnings, and what came of listing the dataset.
#[pyfunction]
pub(crate) fn ddl(
    py: Python<'_>,
    dataset: PathBuf,
    engine: String,
) -> PyResult<(Vec<String>, Vec<String>, Outcome)> {
    call::run(py, None, move |_| {
        let engine = match engine.as_str() {
            "duckdb" => Engine::DuckDb,
            "spark" => Engine::Spark,
            other => {
                let message = format!("there is no engine `{other}`. Choose duckdb or spark");
                return Err(Error::Usage(message));
            }
        };
        let script = steplake::ddl::script(dataset, engine)?;
        let warnings = script.warnings.iter().map(ToString::to_string).collect();
        Ok((script.statements, warnings, script.outcome.into()))
    })
}
