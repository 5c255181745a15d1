//! `steplake._native`: what the Python package needs of the Rust library, through its public API.
//!
//! Options arrive as dictionaries, and figures leave as dictionaries. The classes, defaults and
//! docstrings that users see are in `python/steplake/`, and `_native.pyi` there has this module's types.

mod call;
mod cells;
mod dataset;
mod diff;
mod errors;
mod options;
mod outcome;
mod process;
mod reference;
mod rows;
mod session;
mod stream;
mod summary;

use pyo3::prelude::*;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::dataset::{ddl, export, files, remove, verify};
    #[pymodule_export]
    use crate::diff::{Side, compare};
    #[pymodule_export]
    use crate::reference::{analyses, tables};
    #[pymodule_export]
    use crate::rows::{Batches, Rows};
    #[pymodule_export]
    use crate::session::Session;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn start(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic becomes an exception, so it need not be printed too. The hook is this library's own.
        std::panic::set_hook(Box::new(|_| {}));
        Ok(())
    }

    /// Runs the `steplake` command, and returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        py.detach(|| crate::errors::catch_panic(|| Ok(steplake::cli::run(arguments))))
    }

    #[pyfunction]
    fn format_bytes(size_bytes: f64) -> String {
        steplake::format_bytes(size_bytes)
    }

    #[pyfunction]
    fn format_duration(time_ns: f64) -> String {
        steplake::format_duration(time_ns)
    }
}
