//! Documented SQL with typed parameters, and how it is run. `analysis` is its public face.

mod critical_path;
mod header;
mod listing;
mod parameter;
mod placeholder;
mod rows;
mod statement;
#[cfg(test)]
mod tests;
mod value;

use std::path::Path;
use std::sync::OnceLock;

pub use self::parameter::Parameter;
pub(crate) use self::rows::{ResultSet, Row};
pub(crate) use self::statement::{Composite, first_result_sets, result_sets, start_with_scan};
use self::statement::{Finish, WithKernels};
pub use self::statement::{Statement, start_in_turn};
pub use self::value::{Value, fill_in};
use crate::error::{Error, Result};
use crate::fragments::{self, FILES};
use crate::kernel::{Arguments, Request};

/// One statement, with what its header says about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Analysis {
    /// What [`find`](crate::analysis::find) and messages call it.
    pub name: String,
    /// The header's first paragraph.
    pub description: String,
    /// The header's other paragraphs.
    pub details: Vec<String>,
    /// What [`Analysis::bind`] takes.
    pub parameters: Vec<Parameter>,
    /// What the result holds.
    pub columns: Vec<ResultColumns>,
    /// The data without which there are no rows, and how to capture it.
    pub needs: Option<String>,
    /// Why the SQL does not give the same rows in DuckDB and Spark, if it does not.
    pub not_portable: Option<String>,
    /// The SQL with its fragments in place, and its parameters not yet.
    body: String,
    /// The text of the file, if it is steplake's own. Only then do kernels stand in for fragments,
    /// since a user's statement can name what lies inside those.
    own_text: Option<&'static str>,
    finish: Option<Finish>,
    composite: Option<Composite>,
}

/// Columns of a result that share one explanation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ResultColumns {
    /// One name or more.
    pub names: Vec<String>,
    /// What their values are.
    pub meaning: String,
}

pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
    let stems = FILES.iter().map(|(stem, _)| *stem);
    stems.filter(|stem| !fragments::is_fragment(stem))
}

/// The analysis in a file of `queries/`.
pub(crate) fn find(name: &str) -> Result<&'static Analysis> {
    /// One for each of `FILES`. Parsing them all would take a tenth of a quick command's time.
    static PARSED: [OnceLock<Result<Analysis, String>>; FILES.len()] =
        [const { OnceLock::new() }; FILES.len()];

    let position = FILES.iter().position(|(stem, _)| *stem == name);
    let Some(position) = position.filter(|_| !fragments::is_fragment(name)) else {
        return Err(Error::UnknownAnalysis {
            name: name.to_owned(),
            known: built_in_names().map(str::to_owned).collect(),
        });
    };
    let parsed = PARSED[position].get_or_init(|| parse_built_in(name, FILES[position].1));
    parsed
        .as_ref()
        .map_err(|problem| Error::Query(problem.clone()))
}

fn parse_built_in(name: &str, text: &'static str) -> Result<Analysis, String> {
    let mut analysis = header::parse(name, text)?;
    analysis.own_text = Some(text);
    if name == "critical_path" {
        analysis.finish = Some(critical_path::walk);
    }
    Ok(analysis)
}

impl Analysis {
    /// Reads the text of an analysis file. `name` stands for it in messages.
    ///
    /// # Errors
    /// [`Error::InvalidAnalysis`], with the line that is wrong.
    pub fn parse(name: &str, text: &str) -> Result<Analysis> {
        let invalid = |problem| Error::InvalidAnalysis {
            name: name.to_owned(),
            problem,
        };
        let analysis = header::parse(name, text).map_err(invalid)?;
        header::check_parameters(&analysis).map_err(invalid)?;
        Ok(analysis)
    }

    /// [`Analysis::parse`] of a file, however an editor has saved it.
    ///
    /// # Errors
    /// As [`Analysis::parse`], or if the file cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Analysis> {
        let name = path.as_ref().to_string_lossy();
        let bytes = std::fs::read(&path).map_err(Error::io("read", &name))?;
        Analysis::parse(&name, &crate::text::decode(&bytes).content)
    }

    /// One of steplake's own statements, which runs as a built-in analysis does.
    pub(crate) fn own(text: &'static str) -> Result<Analysis> {
        parse_built_in("a built-in statement", text).map_err(Error::Query)
    }

    /// The same analysis, with its rows drawn from other statements in place of its own.
    pub(crate) fn made_of(&self, composite: Composite) -> Analysis {
        Analysis {
            composite: Some(composite),
            ..self.clone()
        }
    }

    /// Fills in the parameters: `values` by name, and defaults for the rest. Of two values for one
    /// name, the last holds.
    ///
    /// # Errors
    /// [`Error::UnknownParameter`], [`Error::InvalidParameter`] or [`Error::MissingParameter`].
    pub fn bind(&self, values: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Statement> {
        for (name, _) in values {
            self.check_has_parameter(name.as_ref())?;
        }
        let mut literals = Vec::new();
        let mut arguments = Arguments(Vec::new());
        for parameter in &self.parameters {
            let given = values
                .iter()
                .rfind(|(name, _)| name.as_ref() == parameter.name);
            let value = match given {
                Some((_, value)) => Some(value.as_ref().to_owned()),
                None if parameter.default.is_some() => parameter.default_value(),
                None => {
                    return Err(Error::MissingParameter {
                        analysis: self.name.clone(),
                        name: parameter.name.clone(),
                    });
                }
            };
            literals.push((
                parameter.name.as_str(),
                parameter.literal(value.as_deref())?,
            ));
            arguments.0.push((parameter.name.clone(), value));
        }
        let mut with_kernels = self
            .own_text
            .and_then(|text| put_in_kernels(text, &arguments));
        if let Some(own) = &mut with_kernels {
            own.sql = placeholder::replace(&own.sql, &literals);
        }
        Ok(Statement {
            sql: placeholder::replace(&self.body, &literals),
            with_kernels,
            finish: self.finish,
            composite: self.composite,
            listing: self.own_text.and_then(|_| listing::of(&self.name)),
        })
    }

    /// [`Analysis::bind`] with no values.
    ///
    /// # Errors
    /// [`Error::MissingParameter`] if a parameter has no default.
    pub fn with_defaults(&self) -> Result<Statement> {
        self.bind(&[] as &[(&str, &str)])
    }

    /// What to tell someone who got no rows.
    pub fn absence(&self) -> String {
        match &self.needs {
            Some(needs) => format!("`{}` needs {needs}", self.name),
            None => format!("`{}` gave no rows.", self.name),
        }
    }

    fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|known| known.name == name)
    }

    fn check_has_parameter(&self, name: &str) -> Result<()> {
        if self.has_parameter(name) {
            return Ok(());
        }
        let known = self.parameters.iter().map(|known| known.name.clone());
        Err(Error::UnknownParameter {
            analysis: self.name.clone(),
            name: name.to_owned(),
            known: known.collect(),
        })
    }
}

/// The statement in `text`, reading the rows of a kernel for each fragment that has one.
fn put_in_kernels(text: &str, arguments: &Arguments) -> Option<WithKernels> {
    let stand_in = |stem: &str| {
        let name = Request::for_fragment(stem, arguments)?.name();
        Some(format!("{name} AS (SELECT * FROM {name}())"))
    };
    let assembled = fragments::assemble(text, &stand_in).ok()?;
    let stems = assembled.fragments.iter().map(|(stem, _)| stem);
    let mut requests = Request::called_in(text, arguments);
    let are_required = !requests.is_empty();
    requests.extend(stems.filter_map(|stem| Request::for_fragment(stem, arguments)));
    Some(WithKernels {
        requests,
        are_required,
        sql: assembled.sql,
    })
}
