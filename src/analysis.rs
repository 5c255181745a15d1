//! Ready-made questions: documented SQL with typed parameters.
//!
//! [`find`] gives a built-in [`Analysis`], and [`Analysis::parse`] reads one of your own. Binding its
//! parameters makes a [`Statement`], which runs in a [`Session`](crate::Session).
//!
//! ```
//! use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session, analysis};
//!
//! let inputs = Inputs::open(["samples/recorded/cnn"], &ReadOptions::default())?;
//! let session = Session::new(inputs, &QueryOptions::default())?;
//!
//! let statement = analysis::find("top_ops")?.bind(&[("top", "3")])?;
//! let mut ops = 0;
//! for batch in statement.run(&session, &Control::new())? {
//!     ops += batch?.num_rows();
//! }
//! assert_eq!(ops, 3);
//! # Ok::<(), steplake::Error>(())
//! ```

use std::sync::LazyLock;

use crate::error::{Error, Result};
pub use crate::question::{
    Analysis, Parameter, ResultColumns, Statement, Value, fill_in, start_in_turn,
};
use crate::{question, summary};

/// The built-in analyses, in order of name.
///
/// # Errors
/// Only if the library was built with a faulty one.
pub fn all() -> Result<&'static [Analysis]> {
    static BUILT_IN: LazyLock<Result<Vec<Analysis>>> = LazyLock::new(|| {
        question::built_in_names()
            .map(|name| find(name).cloned())
            .collect()
    });
    BUILT_IN
        .as_deref()
        .map_err(|error| Error::Query(error.to_string()))
}

/// The built-in analysis of this name.
///
/// # Errors
/// [`Error::UnknownAnalysis`] if there is none.
pub fn find(name: &str) -> Result<&'static Analysis> {
    /// It rests on the summary, which itself rests on the other analyses.
    static FINDINGS: LazyLock<Result<Analysis>> =
        LazyLock::new(|| Ok(question::find("findings")?.made_of(summary::FINDINGS)));
    match name {
        "findings" => FINDINGS
            .as_ref()
            .map_err(|error| Error::Query(error.to_string())),
        _ => question::find(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Control;
    use crate::inputs::{Inputs, ReadOptions};
    use crate::query::{QueryOptions, Session};

    #[test]
    fn the_header_of_findings_names_its_columns() {
        let inputs = Inputs::open(["samples/recorded/cnn"], &ReadOptions::default()).unwrap();
        let session = Session::new(inputs, &QueryOptions::default()).unwrap();
        let findings = find("findings").unwrap();
        let answer = findings
            .with_defaults()
            .unwrap()
            .run(&session, &Control::new());
        let schema = answer.unwrap().schema();
        let found: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        let documented: Vec<_> = findings.columns.iter().flat_map(|it| &it.names).collect();
        assert_eq!(found, documented);
    }
}
