//! The layout of what the commands print. The library returns data, and these modules turn it into
//! text or into a file.

pub(crate) mod analyses;
pub(crate) mod diff;
pub(crate) mod reference;
mod result;
pub(crate) mod summary;

pub(crate) use self::result::{Format, Target, encoding_error, write};
