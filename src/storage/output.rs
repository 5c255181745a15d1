//! Writing a result to a file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::error::{Error, Result};

const FILE_BUFFER_BYTES: usize = 256 << 10;

/// Writes a file that appears whole or not at all.
///
/// # Errors
/// Those of `write`, or if the file cannot be written.
pub fn write_output<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    // Renaming over a device, a pipe or a link would replace it, so those are written directly.
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        let file = File::create(path).map_err(Error::io("write", path.display()))?;
        return write_buffered(&file, path, write);
    }
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    // Creating the file here gives it the usual permissions, where tempfile would make it private.
    let staged = tempfile::Builder::new()
        .prefix(".steplake-")
        .make_in(folder, |staged_path| File::create_new(staged_path))
        .map_err(Error::io("write", path.display()))?;
    let result = write_buffered(staged.as_file(), path, write)?;
    staged
        .persist(path)
        .map_err(|failure| Error::io("write", path.display())(failure.error))?;
    Ok(result)
}

/// `path` is what errors call the file.
fn write_buffered<T>(
    file: &File,
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
) -> Result<T> {
    let mut out = BufWriter::with_capacity(FILE_BUFFER_BYTES, file);
    let result = write(&mut out)?;
    out.flush().map_err(Error::io("write", path.display()))?;
    Ok(result)
}
