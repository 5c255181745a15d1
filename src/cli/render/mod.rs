//! The layout of what the commands print. The library returns data, and these modules turn it into
//! text or into a file. `docs/output.md` gives the rules as a user sees them.

pub(crate) mod analyses;
pub(crate) mod diff;
pub(crate) mod findings;
pub(crate) mod fit;
pub(crate) mod reference;
mod result;
pub(crate) mod summary;
mod table;

pub(crate) use self::result::{Format, Target, encoding_error, write};
pub(crate) use self::table::Origin;
