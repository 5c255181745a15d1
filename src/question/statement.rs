//! Running analyses, alone or over the same passes.

use super::listing::Listing;
use super::rows::ResultSet;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kernel::{self, Request};
use crate::query::{Answer, ComputedTable, OptimisedPlan, Scan, Session};
use crate::tables::{Batch, Wanted};

/// Turns a statement's rows into the result, where SQL cannot.
pub(super) type Finish = fn(&ResultSet) -> Result<ResultSet>;

/// An analysis whose rows are drawn from the answers to several statements.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Composite {
    pub statements: fn() -> Result<Vec<Statement>>,
    pub finish: fn(&mut dyn Iterator<Item = Result<Answer>>) -> Result<ResultSet>,
}

/// An analysis that is ready to run.
#[derive(Debug, Clone)]
pub struct Statement {
    pub(super) sql: String,
    /// The same statement with kernels in place of fragments, if it is one of steplake's own.
    pub(super) with_kernels: Option<WithKernels>,
    pub(super) finish: Option<Finish>,
    pub(super) composite: Option<Composite>,
    pub(super) listing: Option<Listing>,
}

#[derive(Debug, Clone)]
pub(super) struct WithKernels {
    pub sql: String,
    pub requests: Vec<Request>,
    /// Whether one of them has no SQL. The kernels then read the sources even in a session that has
    /// replaced a table.
    pub are_required: bool,
}

/// A statement that has been planned.
struct Planned {
    plan: OptimisedPlan,
    /// The kernels whose rows the plan reads, and where those rows go.
    inputs: Vec<(Request, ComputedTable)>,
    /// Whether it is one of steplake's own, with its kernels.
    is_own: bool,
    finish: Option<Finish>,
}

impl Statement {
    /// One query in plain SQL, to share a pass with analyses in [`start_in_turn`].
    pub fn of_sql(sql: impl Into<String>) -> Statement {
        Statement {
            sql: sql.into(),
            with_kernels: None,
            finish: None,
            composite: None,
            listing: None,
        }
    }

    /// The SQL, with a literal for each parameter. For a built-in analysis that is portable, it gives
    /// the same rows as [`Statement::run`], which is quicker.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Starts the statement. A built-in analysis does most of its work before this returns.
    ///
    /// # Errors
    /// As [`Session::sql`].
    pub fn run(&self, session: &Session, control: &Control) -> Result<Answer> {
        let mut answers = start_in_turn(session, std::slice::from_ref(self), control)?;
        answers.next().ok_or_else(no_result)?
    }

    fn plan(&self, may_use_kernels: bool, session: &Session, control: &Control) -> Result<Planned> {
        let mut inputs = Vec::new();
        let with_kernels = self
            .with_kernels
            .as_ref()
            .filter(|own| may_use_kernels || own.are_required);
        let plan = match with_kernels {
            Some(WithKernels { sql, requests, .. }) => {
                let tables: Vec<_> = requests
                    .iter()
                    .map(|request| session.computed_table(request.name(), request.table()))
                    .collect();
                let plan = session.plan_built_in(sql, &tables, control)?;
                for (request, table) in requests.iter().zip(tables) {
                    if plan.reads(&table)? {
                        inputs.push((request.clone(), table));
                    }
                }
                plan
            }
            None => session.plan(&self.sql, control)?,
        };
        Ok(Planned {
            plan,
            inputs,
            is_own: with_kernels.is_some(),
            finish: self.finish,
        })
    }
}

impl Planned {
    /// `rows` has the result of each of its kernels.
    fn start(
        self,
        rows: Vec<Option<Batch>>,
        scan: &Scan,
        session: &Session,
        control: &Control,
    ) -> Result<Answer> {
        let mut scan = scan.clone();
        let scanned = &self.plan.scanned;
        let is_small = self.is_own && !kernel::large_tables().any(|table| scanned.has_table(table));
        for ((request, table), rows) in self.inputs.iter().zip(rows) {
            if request.picks_profiles() {
                scan = kernel::narrow_to_profiles_of(rows.as_ref(), &self.plan.scanned, &scan)?;
            }
            table.fill(Vec::from_iter(rows));
        }
        let answer = session.start_plan(self.plan, is_small, &scan)?;
        let Some(finish) = self.finish else {
            return Ok(answer);
        };
        let ResultSet(batch) = finish(&answer.into_result_set()?)?;
        session.answer_of(batch, control)
    }
}

/// Makes one pass over the raw files for all the statements, and the built-in analyses among them
/// share their passes over the ops. Each then starts when the iterator reaches it, so a caller that
/// reads one answer before taking the next holds one query's memory.
///
/// # Errors
/// As [`Session::sql`].
pub fn start_in_turn(
    session: &Session,
    statements: &[Statement],
    control: &Control,
) -> Result<impl Iterator<Item = Result<Answer>>> {
    let mut empty = None;
    if let [
        Statement {
            listing: Some(listing),
            ..
        },
    ] = statements
    {
        empty = session.empty_answer_without(listing.table, listing.result, control)?;
    }
    let started = match empty {
        Some(_) => None,
        None => Some(start_with_scan(session, statements, Wanted::default(), control)?.0),
    };
    Ok(empty
        .map(Ok)
        .into_iter()
        .chain(started.into_iter().flatten()))
}

/// [`start_in_turn`], and a scan of the same rows that also has `wanted`.
pub(crate) fn start_with_scan<'a, 'b>(
    session: &'a Session,
    statements: &[Statement],
    mut wanted: Wanted,
    control: &'b Control,
) -> Result<(impl Iterator<Item = Result<Answer>> + use<'a, 'b>, Scan)> {
    let may_use_kernels = session.has_original_tables(control)?;
    let mut all_planned = Vec::new();
    let mut requests = Vec::new();
    for statement in statements {
        let parts = statement
            .composite
            .map(|composite| (composite.statements)())
            .transpose()?;
        let mut planned_parts = Vec::new();
        for part in parts.as_deref().unwrap_or(std::slice::from_ref(statement)) {
            let planned = part.plan(may_use_kernels, session, control)?;
            wanted = wanted.union(&planned.plan.scanned);
            for (request, _) in &planned.inputs {
                request.add_columns(&mut wanted);
                requests.push(request.clone());
            }
            planned_parts.push(planned);
        }
        all_planned.push((planned_parts, statement.composite));
    }
    let scan = session.scan(&wanted, control)?;
    let mut results = kernel::run(&requests, &scan)?.into_iter();

    let own_scan = scan.clone();
    let answers = all_planned.into_iter().map(move |(parts, composite)| {
        let with_rows = |planned: Planned| {
            (
                results.by_ref().take(planned.inputs.len()).collect(),
                planned,
            )
        };
        let parts: Vec<(Vec<_>, _)> = parts.into_iter().map(with_rows).collect();
        let mut answers = parts
            .into_iter()
            .map(|(rows, planned)| planned.start(rows, &own_scan, session, control));
        match composite {
            Some(composite) => session.answer_of((composite.finish)(&mut answers)?.0, control),
            None => answers.next().ok_or_else(no_result)?,
        }
    });
    Ok((answers, scan))
}

/// Reads each answer to its end before the next starts. There must be `N`.
pub(crate) fn result_sets<const N: usize>(
    answers: impl Iterator<Item = Result<Answer>>,
) -> Result<[ResultSet; N]> {
    let results = answers.map(|answer| answer?.into_result_set());
    let all = results.collect::<Result<Vec<_>>>()?;
    all.try_into().map_err(|_| no_result())
}

/// [`result_sets`] of the next `N` answers.
pub(crate) fn first_result_sets<const N: usize>(
    answers: &mut impl Iterator<Item = Result<Answer>>,
) -> Result<[ResultSet; N]> {
    result_sets(answers.take(N))
}

fn no_result() -> Error {
    Error::Query("a statement gave no result".into())
}
