//! `steplake analyze`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use arrow::array::{AsArray, RecordBatch};
use steplake::analysis::{self, Analysis, Statement};
use steplake::{Control, Error, Result, Session, summary};

use super::args::{SessionArgs, parse_key_value};
use super::choice::ChoiceArgs;
use super::follow_up::{FollowUp, Reading};
use super::output::OutputArgs;
use super::progress::ProgressBar;
use super::render::fit::Screen;
use super::render::{self, Format, Origin};
use super::{Exit, interrupt, terminal};

const EXAMPLES: &str = "\
Examples:
  steplake analyze --list
  steplake analyze --list top_ops
  steplake analyze findings logs/train
  steplake analyze top_ops --param top=5 logs/train
  steplake analyze live_at_peak --format csv lake
  steplake analyze memory_peak --print-sql
  steplake analyze my_analysis.sql --param op_type=MatMul lake";

/// More runs without rows are only counted.
const MAX_NAMED_RUNS: usize = 5;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A built-in analysis, or a .sql file in the same form
    #[arg(value_name = "NAME", required_unless_present = "list")]
    name: Option<PathBuf>,
    /// Profiles, folders of them, or datasets
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Set a parameter; may be repeated
    #[arg(short, long = "param", value_name = "KEY=VALUE", value_parser = parse_key_value)]
    params: Vec<(String, String)>,
    /// List the analyses; with NAME, describe its parameters and columns
    #[arg(long, conflicts_with_all = ["sources", "params", "print_sql"])]
    list: bool,
    /// Print the statement with its parameters filled in, and run nothing
    #[arg(long, conflicts_with_all = ["format", "output"])]
    print_sql: bool,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    session: SessionArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let Some(name) = &args.name else {
        let rows = render::analyses::list(analysis::all()?)?;
        args.output.write_batch("analyses", rows)?;
        return Ok(Exit::Done);
    };
    args.output.check([name.clone()])?;
    let analysis = load(name)?;
    if args.list {
        describe(analysis, &args.output)?;
        return Ok(Exit::Done);
    }
    let statement = analysis.bind(&args.params)?;
    if args.print_sql {
        print_sql(&analysis, &statement)?;
        return Ok(Exit::Done);
    }
    answer(args, &analysis, statement)
}

/// A built-in analysis, or a `.sql` file.
pub(super) fn load(name: &Path) -> Result<Analysis> {
    let shown = name.to_string_lossy();
    let is_sql_file = name
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("sql"));
    match analysis::find(&shown) {
        Ok(built_in) => Ok(built_in.clone()),
        Err(_) if is_sql_file => Analysis::read(name),
        Err(_) if name.exists() => Err(Error::Usage(format!(
            "{shown} is not an analysis. Give a name from `steplake analyze --list` or a .sql \
             file, and then the sources"
        ))),
        Err(error) => Err(error),
    }
}

fn describe(analysis: Analysis, output: &OutputArgs) -> Result<()> {
    match output.format()? {
        Format::Table | Format::Markdown => {
            output.write_text(&render::analyses::description(&analysis, output.screen()))
        }
        _ => output.write_batch("analyses", render::analyses::list(&[analysis])?),
    }
}

fn print_sql(analysis: &Analysis, statement: &Statement) -> Result<()> {
    if let Some(reason) = &analysis.not_portable {
        let name = &analysis.name;
        terminal::note(&format!("note: `{name}` is not portable: {reason}"));
    }
    terminal::print(&format!("{}\n", statement.sql()))
}

fn answer(args: &Args, analysis: &Analysis, statement: Statement) -> Result<Exit> {
    let started = Instant::now();
    if args.sources.is_empty() {
        return Err(Error::Usage(format!(
            "give at least one source: steplake analyze {} logs",
            analysis.name
        )));
    }
    let session = args.session.open(&args.sources, &args.choice)?;
    args.output.check(session.inputs().local_files())?;

    let control = interrupt::control();
    if let Some(screen) = screen_for_findings(analysis, &args.output) {
        let reading = Reading::new(&args.sources, &args.choice, &args.session);
        let page = findings_page(&session, &reading, screen, &control)?;
        let written = args.output.write_text(&page);
        let outcome = session.outcome();
        terminal::report_reading(&outcome, started);
        return written.map(|()| Exit::after(&outcome));
    }

    let origin = Origin::of_analysis(analysis, &statement);
    let bar = ProgressBar::watch(&control);
    let mut statements = vec![statement];
    // With one run, no rows is all that there can be to say of it.
    if analysis.needs.is_some() && session.inputs().runs().len() > 1 {
        statements.push(Statement::of_sql("SELECT DISTINCT run FROM profiles"));
    }
    let mut answers =
        analysis::start_in_turn(&session, &statements, &control)?.collect::<Result<Vec<_>>>()?;
    drop(bar);
    let result = answers.remove(0);

    let mut unanswered = BTreeSet::new();
    for batch in answers.into_iter().flatten() {
        let batch = batch?;
        unanswered.extend(runs_in(&batch).into_iter().flatten().map(str::to_owned));
    }
    let schema = result.schema();
    let batches = result.inspect(|batch| tick_off(&mut unanswered, batch));
    let written = args.output.write(&origin, &schema, batches);

    let outcome = session.outcome();
    terminal::report_reading(&outcome, started);
    note_absence(analysis, written?, &unanswered, !args.params.is_empty());
    Ok(Exit::after(&outcome))
}

/// Findings are sentences, so on a terminal they are not drawn as a table.
pub(super) fn screen_for_findings(analysis: &Analysis, output: &OutputArgs) -> Option<Screen> {
    output.screen().filter(|_| analysis.name == "findings")
}

pub(super) fn findings_page(
    session: &Session,
    reading: &Reading,
    screen: Screen,
    control: &Control,
) -> Result<String> {
    let _bar = ProgressBar::watch(control);
    let summary = summary::summarise(session, control)?;
    let runs = summary.runs();
    Ok(render::findings::page(
        runs,
        &FollowUp { reading, runs },
        screen,
    ))
}

/// `None` if the batch has no text column `run`.
fn runs_in(batch: &RecordBatch) -> Option<BTreeSet<&str>> {
    let runs = batch.column_by_name("run")?.as_string_opt::<i32>()?;
    Some(runs.iter().flatten().collect())
}

fn tick_off(unanswered: &mut BTreeSet<String>, batch: &Result<RecordBatch>) {
    let Some(answered) = batch.as_ref().ok().and_then(runs_in) else {
        // Rows that name no run may be about any of them.
        unanswered.clear();
        return;
    };
    for run in answered {
        unanswered.remove(run);
    }
}

fn note_absence(
    analysis: &Analysis,
    row_count: u64,
    unanswered: &BTreeSet<String>,
    has_params: bool,
) {
    if row_count > 0 && (unanswered.is_empty() || analysis.needs.is_none()) {
        return;
    }
    let mut text = "note: no rows".to_owned();
    if row_count > 0 {
        let named: Vec<_> = unanswered.iter().take(MAX_NAMED_RUNS).cloned().collect();
        text += &format!(" for {}", named.join(", "));
        if unanswered.len() > MAX_NAMED_RUNS {
            text += &format!(" and {} more", unanswered.len() - MAX_NAMED_RUNS);
        }
    }
    if has_params {
        text += " with these parameters";
    }
    if analysis.needs.is_some() {
        text += &format!(". {}", analysis.absence());
    }
    terminal::note(&text);
}
