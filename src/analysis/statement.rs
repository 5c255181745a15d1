//! Running analyses, alone or in one pass over the raw files.

use super::rows::ResultSet;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::query::{Answer, PreparedQuery, Session};

/// Turns a statement's rows into the result, where SQL cannot.
pub(super) type Finish = fn(&ResultSet) -> Result<ResultSet>;

/// An analysis that is ready to run.
#[derive(Debug, Clone)]
pub struct Statement {
    sql: String,
    finish: Option<Finish>,
}

impl Statement {
    pub(super) fn new(sql: String, finish: Option<Finish>) -> Statement {
        Statement { sql, finish }
    }

    /// One query in plain SQL, to share a pass with analyses in [`start_in_turn`].
    pub fn of_sql(sql: impl Into<String>) -> Statement {
        Statement::new(sql.into(), None)
    }

    /// The SQL, with a literal for each parameter.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Starts the statement.
    ///
    /// # Errors
    /// As [`Session::sql`].
    pub fn run(&self, session: &Session, control: &Control) -> Result<Answer> {
        let [answer] = start(session, [self.clone()], control)?;
        Ok(answer)
    }

    fn start_prepared(
        &self,
        query: PreparedQuery,
        session: &Session,
        control: &Control,
    ) -> Result<Answer> {
        let answer = session.start(query, control)?;
        let Some(finish) = self.finish else {
            return Ok(answer);
        };
        let ResultSet(batch) = finish(&answer.into_result_set()?)?;
        Ok(session.answer_of(batch, control))
    }
}

/// Makes one pass over the raw files for all the statements. Each then starts when the iterator
/// reaches it, so a caller that reads one answer before taking the next holds one query's memory.
///
/// # Errors
/// As [`Session::sql`].
pub fn start_in_turn(
    session: &Session,
    statements: &[Statement],
    control: &Control,
) -> Result<impl Iterator<Item = Result<Answer>>> {
    let mut plans = Vec::new();
    for statement in statements {
        plans.push(session.plan(&statement.sql, control)?);
    }
    let queries = session.prepare_together(&plans, control)?;
    let pairs = statements.iter().zip(queries);
    Ok(pairs.map(|(statement, query)| statement.start_prepared(query, session, control)))
}

/// Starts all that are left of [`start_in_turn`], which must be `N`.
pub(crate) fn at_once<const N: usize>(
    answers: impl Iterator<Item = Result<Answer>>,
) -> Result<[Answer; N]> {
    let started = answers.collect::<Result<Vec<_>>>()?;
    started
        .try_into()
        .map_err(|_| Error::Query("a statement gave no result".into()))
}

/// Starts all the statements at once. The answers are in the same order.
pub(crate) fn start<const N: usize>(
    session: &Session,
    statements: [Statement; N],
    control: &Control,
) -> Result<[Answer; N]> {
    at_once(start_in_turn(session, &statements, control)?)
}
