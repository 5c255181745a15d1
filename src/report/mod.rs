//! One self-contained page: the analyses' results as charts and tables.
//!
//! `results` runs the analyses, `sections` turn their rows into the parts of `model`, and `page/` lays those out.

mod model;
mod plot;
mod results;
mod sections;
mod table;

use minijinja::{Environment, UndefinedBehavior, context};

use self::results::Results;
use crate::{Error, Result, Session, Severity};

/// More do not fit side by side, and have no colours that can be told apart.
pub(crate) const MAX_RUNS: usize = 8;
const MAX_PROBLEMS: usize = 10;

/// `notes` go at the top of the page.
pub(crate) fn render(
    session: &Session,
    notes: &[String],
    control: &crate::control::Control,
) -> Result<String> {
    let results = Results::of(session, control)?;
    let outcome = session.outcome();
    let mut problems: Vec<_> = outcome
        .diagnostics
        .iter()
        .filter(|it| it.severity > Severity::Info)
        .collect();
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
    let shown = problems
        .iter()
        .take(MAX_PROBLEMS)
        .map(|problem| format!("{}: {problem}", problem.severity.name()));
    let rest = problems
        .len()
        .checked_sub(MAX_PROBLEMS + 1)
        .map(|more| format!("… and {} more problems.", more + 1));
    let notes: Vec<_> = notes
        .iter()
        .cloned()
        .chain(shown)
        .chain(rest)
        .map(|note| model::text(&note, 600))
        .collect();

    let failed = |error: minijinja::Error| Error::Encoding(format!("{error:#}"));
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    // The name `.html` turns escaping on.
    for (name, text) in [
        ("page.html", include_str!("page/page.html")),
        ("parts.html", include_str!("page/parts.html")),
        ("style.css", include_str!("page/style.css")),
        ("script", include_str!("page/script.js")),
    ] {
        templates.add_template(name, text).map_err(failed)?;
    }
    let runs: Vec<_> = results.runs.iter().map(|run| model::name(run)).collect();
    let page = context! { runs, notes, sections => sections::all(&results), version => env!("CARGO_PKG_VERSION") };
    templates
        .get_template("page.html")
        .and_then(|template| template.render(page))
        .map_err(failed)
}
