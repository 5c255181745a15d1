//! Keeps a result from being written over a profile.

use std::path::{Path, PathBuf};

use super::is_profile;
use crate::error::{Error, Result};

/// Call this before writing a result to `output`. It fails if that is one of `inputs` under any
/// name, or is some other profile.
///
/// # Errors
/// [`Error::Usage`], which says which of the two it is.
pub fn check_output(output: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let Ok(real_output) = output.canonicalize() else {
        // There is no such file yet, so nothing can be lost.
        return Ok(());
    };
    let is_input = inputs
        .into_iter()
        .any(|input| input.canonicalize().is_ok_and(|real| real == real_output));
    let problem = if is_input {
        "is an input, and inputs are never written to"
    } else if is_profile(&real_output) {
        // In `-o logs/*.pb` the name was forgotten, and the shell gives the first profile instead.
        "is a profile, and profiles are never written over"
    } else {
        return Ok(());
    };
    Err(Error::Usage(format!(
        "{} {problem}. Choose another name for the output",
        output.display()
    )))
}
