//! Questions to a set of inputs.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use steplake::analysis::{self, Analysis, Value};
use steplake::diff::{self, MeasureOptions};
use steplake::report::{self, ReportOptions, TrendBy};
use steplake::timeline::{self, TimelineOptions};
use steplake::{Control, Error, QueryOptions, summary};

use crate::call::{self, Watcher};
use crate::diff::Side;
use crate::options::Reading;
use crate::outcome::Outcome;
use crate::process::OfProcess;
use crate::rows::Rows;
use crate::summary::RunSummary;

/// The value of a parameter of SQL. In Python a `bool` is an `int` too, so the order matters.
#[derive(FromPyObject)]
enum Argument {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Option<Argument>>),
}

fn value_of(argument: Option<Argument>) -> Value {
    match argument {
        None => Value::Null,
        Some(Argument::Bool(value)) => Value::Bool(value),
        Some(Argument::Int(value)) => Value::Int(value),
        Some(Argument::Float(value)) => Value::Float(value),
        Some(Argument::Text(value)) => Value::Text(value),
        Some(Argument::List(items)) => Value::List(items.into_iter().map(value_of).collect()),
    }
}

#[pyclass(frozen, module = "steplake._native")]
pub(crate) struct Session {
    session: OfProcess<Arc<steplake::Session>>,
    #[pyo3(get)]
    run_names: Vec<String>,
}

impl Session {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        watcher: Watcher<'_, '_>,
        work: impl FnOnce(Arc<steplake::Session>, &Control) -> steplake::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let session = Arc::clone(self.session.get()?);
        call::run(py, watcher, move |control| work(session, control))
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        reading: Reading,
        memory_limit_bytes: Option<usize>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<Session> {
        call::run(py, watcher, move |control| {
            let mut options = QueryOptions::default();
            options.memory_limit_bytes = memory_limit_bytes;
            let inputs = reading.open(control)?;
            // This fails if nothing can be read. Otherwise a mistyped path would only fail later.
            inputs.list()?;
            let run_names = inputs.runs().into_iter().map(str::to_owned).collect();
            let session = steplake::Session::new(inputs, &options)?;
            Ok(Session {
                session: OfProcess::new(Arc::new(session)),
                run_names,
            })
        })
    }

    fn outcome(&self, py: Python<'_>) -> PyResult<Outcome> {
        self.run(py, None, |session, _| Ok(session.outcome().into()))
    }

    fn sql(
        &self,
        py: Python<'_>,
        sql: String,
        arguments: Vec<(String, Option<Argument>)>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<Rows> {
        let values: Vec<_> = (arguments.into_iter())
            .map(|(name, argument)| (name, value_of(argument)))
            .collect();
        self.run(py, watcher, move |session, control| {
            let sql = analysis::fill_in(&sql, &values)?;
            let start = move |control: &Control| session.sql(&sql, control);
            Rows::fetch(Arc::new(start), control)
        })
    }

    /// The rows, and what to say if there are none.
    fn analyze(
        &self,
        py: Python<'_>,
        name: String,
        is_file: bool,
        arguments: Vec<(String, String)>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<(Rows, String)> {
        self.run(py, watcher, move |session, control| {
            let analysis = if is_file {
                Analysis::read(&name)?
            } else {
                analysis::find(&name)?.clone()
            };
            let statement = analysis.bind(&arguments)?;
            let start = move |control: &Control| statement.run(&session, control);
            Ok((Rows::fetch(Arc::new(start), control)?, analysis.absence()))
        })
    }

    fn summary(
        &self,
        py: Python<'_>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<(Vec<RunSummary>, Rows)> {
        self.run(py, watcher, |session, control| {
            let summary = summary::summarise(&session, control)?;
            let runs = summary.runs().iter().map(RunSummary::from).collect();
            Ok((runs, Rows::of_batch(summary.to_batch()?)))
        })
    }

    fn measure(
        &self,
        py: Python<'_>,
        include_warmup: bool,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<Side> {
        self.run(py, watcher, move |session, control| {
            let mut options = MeasureOptions::default();
            options.include_warmup = include_warmup;
            let side = diff::Side::measure(&session, &options, control)?;
            Ok(Side(Arc::new(side)))
        })
    }

    /// The page, and the warnings at its top.
    fn report(
        &self,
        py: Python<'_>,
        path: Option<PathBuf>,
        trend_by: Option<String>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<(String, Vec<String>)> {
        self.run(py, watcher, move |session, control| {
            let mut options = ReportOptions::default();
            options.trend_by = trend_by.map(|text| match text.as_str() {
                "time" => TrendBy::Time,
                _ => TrendBy::Label(text),
            });
            let Some(path) = path else {
                let report = report::build(&session, &options, control)?;
                return Ok((report.html, report.notes));
            };
            steplake::check_output(&path, session.inputs().local_files())?;
            steplake::write_output(&path, |out| {
                let report = report::build(&session, &options, control)?;
                out.write_all(report.html.as_bytes())
                    .map_err(Error::io("write", path.display()))?;
                Ok((report.html, report.notes))
            })
        })
    }

    /// How many events were drawn, how many rows had no time, and what came of reading.
    fn timeline(
        &self,
        py: Python<'_>,
        path: PathBuf,
        steps: Vec<(i64, i64)>,
        watcher: Watcher<'_, '_>,
    ) -> PyResult<(u64, u64, Outcome)> {
        self.run(py, watcher, move |session, control| {
            let mut options = TimelineOptions::default();
            options.steps = (steps.into_iter())
                .map(|(first, last)| first..=last)
                .collect();
            let drawn = timeline::write_file(session.inputs(), &options, &path, control)?;
            Ok((
                drawn.event_count,
                drawn.untimed_row_count,
                drawn.outcome.into(),
            ))
        })
    }
}
