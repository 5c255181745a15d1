//! The analyses of `queries/`: documented SQL with typed parameters, and how to run it.

mod critical_path;
mod header;
mod parameter;
pub(crate) mod reference;
mod rows;

use std::sync::LazyLock;

use crate::control::Control;

pub(crate) use self::parameter::Parameter;
pub(crate) use self::rows::{ResultSet, Row};
use crate::display::suggest::advise;
use crate::{Answer, Error, Result, Session};

/// Each file's stem and text. A stem that starts with `_` is a fragment for `@include`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/queries.rs"));

/// The comments and quotes of SQL, each with its opening and its closing. A doubled quote closes and opens again.
pub(crate) const SQL_ENCLOSURES: [(&str, &str); 5] = [
    ("--", "\n"),
    ("/*", "*/"),
    ("'", "'"),
    ("\"", "\""),
    ("`", "`"),
];

/// Turns a statement's rows into the result, where SQL cannot.
type Finish = fn(&ResultSet) -> Result<ResultSet>;

/// A parsed file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Analysis {
    pub name: String,
    /// The header's first paragraph.
    pub description: String,
    /// Its other paragraphs.
    pub details: Vec<String>,
    pub parameters: Vec<Parameter>,
    /// Each result column's name and meaning.
    pub columns: Vec<(String, String)>,
    /// The data without which there are no rows, and how to capture it.
    pub needs: Option<String>,
    /// Why the SQL does not give the same rows in DuckDB and Spark, if it does not.
    pub not_portable: Option<String>,
    /// With fragments in place, and parameters not yet.
    body: String,
    finish: Option<Finish>,
}

/// The built-in analyses, by name.
pub(crate) fn all() -> Result<&'static [Analysis]> {
    static PARSED: LazyLock<Result<Vec<Analysis>, String>> = LazyLock::new(|| {
        let public = FILES.iter().filter(|(name, _)| !name.starts_with('_'));
        let finish =
            |name: &str| (name == "critical_path").then_some(critical_path::walk as Finish);
        public
            .map(|(name, text)| {
                Ok(Analysis {
                    finish: finish(name),
                    ..header::parse(name, text)?
                })
            })
            .collect()
    });
    PARSED
        .as_deref()
        .map_err(|problem| Error::Query(problem.clone()))
}

pub(crate) fn find(name: &str) -> Result<&'static Analysis> {
    let all = all()?;
    all.iter()
        .find(|analysis| analysis.name == name)
        .ok_or_else(|| {
            let advice = advise(
                name,
                all.iter().map(|it| &it.name),
                "`steplake analyze --list` shows them all",
            );
            Error::Usage(format!("there is no analysis `{name}`. {advice}"))
        })
}

impl Analysis {
    /// Reads a user's file. `name` stands for it in messages.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Analysis> {
        header::parse(name, text).map_err(Error::Query)
    }

    /// Fills in the parameters: `values` by name, and defaults for the rest.
    pub(crate) fn bind(&self, values: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Statement> {
        let values: Vec<_> = values
            .iter()
            .map(|(name, value)| (name.as_ref(), value.as_ref()))
            .collect();
        let sql = parameter::fill(self, &values).map_err(Error::Usage)?;
        Ok(Statement {
            sql,
            finish: self.finish,
        })
    }

    pub(crate) fn with_defaults(&self) -> Result<Statement> {
        self.bind(&[] as &[(&str, &str)])
    }

    /// What to tell someone who got no rows.
    pub(crate) fn absence(&self) -> String {
        match &self.needs {
            Some(needs) => format!("`{}` needs {needs}", self.name),
            None => format!("`{}` gave no rows.", self.name),
        }
    }
}

/// An analysis that is ready to run.
#[derive(Debug, Clone)]
pub(crate) struct Statement {
    pub sql: String,
    finish: Option<Finish>,
}

impl Statement {
    /// Plain SQL, to share one pass over the raw files with analyses.
    pub(crate) fn of_sql(sql: impl Into<String>) -> Statement {
        Statement {
            sql: sql.into(),
            finish: None,
        }
    }
}

impl Answer {
    /// The whole result.
    pub(crate) fn into_result_set(self) -> Result<ResultSet> {
        let schema = self.schema();
        ResultSet::concat(&schema, &self.collect::<Result<Vec<_>>>()?)
    }
}

impl Statement {
    /// Starts the statement.
    pub(crate) fn run(&self, session: &Session, control: &Control) -> Result<Answer> {
        let [answer] = start(session, [self.clone()], control)?;
        Ok(answer)
    }
}

/// Makes one pass over the raw files for all statements. Each then starts when the iterator reaches it.
pub(crate) fn start_in_turn(
    session: &Session,
    statements: &[Statement],
    control: &Control,
) -> Result<impl Iterator<Item = Result<Answer>>> {
    let plans = statements
        .iter()
        .map(|statement| session.plan(&statement.sql))
        .collect::<Result<Vec<_>>>()?;
    Ok(session
        .prepare(&plans, control)?
        .into_iter()
        .zip(statements)
        .map(|(plan, statement)| {
            let stream = session.run_prepared(&plan, control)?;
            let Some(finish) = statement.finish else {
                return Ok(stream);
            };
            let ResultSet(batch) = finish(&stream.into_result_set()?)?;
            Ok(session.answer_of(batch, control))
        }))
}

/// Starts all that are left of [`start_in_turn`], which must be `N`.
pub(crate) fn at_once<const N: usize>(
    streams: impl Iterator<Item = Result<Answer>>,
) -> Result<[Answer; N]> {
    let started = streams.collect::<Result<Vec<_>>>()?;
    started
        .try_into()
        .map_err(|_| Error::Query("a statement gave no result".into()))
}

/// Starts all statements at once. The streams are in the same order.
pub(crate) fn start<const N: usize>(
    session: &Session,
    statements: [Statement; N],
    control: &Control,
) -> Result<[Answer; N]> {
    at_once(start_in_turn(session, &statements, control)?)
}

/// The whole result of plain SQL.
pub(crate) fn rows_of(session: &Session, sql: &str) -> Result<ResultSet> {
    session.query(sql)?.into_result_set()
}
