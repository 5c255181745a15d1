//! A result's rows as a table for people: the role, the title and the unit of each column.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use arrow::datatypes::Schema;
use steplake::analysis::{self, Analysis, Statement};

use super::plans::{self, Plan, SOURCE, position_in};
use super::unit::{Unit, is_instant};
use super::{Column, Omissions, Role, draw_sections, layout};
use crate::display::units;

/// The columns that statistics keep apart. Each of their values gets a table of its own.
const SERIES: &str = "run format capture loop_name";
/// Wherever these differ between rows, a figure would be misread without them.
const CONTEXT: &str = "run step device device_type allocator_name kind measure";
/// These are context only where they differ within a run.
const CONTEXT_WITHIN_A_RUN: &str = "format capture loop_name host";
/// Of the tables and of `EXPLAIN`, the columns that hold prose.
const NOTES: &str = "message plan";
/// With fewer rows to a section than this on average, the headings would outweigh the rows.
const MIN_SERIES_ROWS: usize = 3;
/// A plan's own sections are worth more, since their shares are of different wholes.
const MIN_PLANNED_ROWS: usize = 2;

/// Who chose the columns of a result.
pub(crate) enum Origin {
    /// The user did, in this statement.
    Sql(String),
    /// The analysis or the command of this name.
    BuiltIn(String),
}

impl Origin {
    pub(crate) fn built_in(name: &str) -> Origin {
        Origin::BuiltIn(name.to_owned())
    }

    pub(crate) fn of_analysis(analysis: &Analysis, statement: &Statement) -> Origin {
        match analysis::find(&analysis.name) {
            Ok(_) => Origin::built_in(&analysis.name),
            Err(_) => Origin::Sql(statement.sql().to_owned()),
        }
    }
}

/// `rows` hold exact values as text, with `None` for NULL.
pub(crate) fn draw_rows(
    schema: &Schema,
    rows: Vec<Vec<Option<String>>>,
    origin: &Origin,
    width: usize,
    omissions: &mut Omissions,
) -> String {
    let all_rows = 0..rows.len();
    let mut columns = columns_of(schema, rows);
    let mut sections = Vec::new();
    match origin {
        Origin::Sql(sql) => {
            let fits = layout::fits_whole(&Vec::from_iter(&columns), &all_rows, width);
            if all_rows.is_empty() && !fits {
                return "No rows.\n".to_owned();
            }
            cast_for_sql(&mut columns, sql, fits);
        }
        // The command says why there are none.
        Origin::BuiltIn(_) if all_rows.is_empty() => return String::new(),
        Origin::BuiltIn(name) => {
            let plan = plans::of(name);
            omissions.has_shortened |= join_source_columns(&mut columns);
            cast_by_plan(&mut columns, plan);
            retitle(&mut columns);
            sections = sections_of(&columns, plan, all_rows.len());
        }
    }
    draw_sections(&columns, &sections, width, omissions)
}

fn columns_of(schema: &Schema, mut rows: Vec<Vec<Option<String>>>) -> Vec<Column> {
    let mut columns = Vec::new();
    for (position, field) in schema.fields().iter().enumerate() {
        let values = rows.iter_mut().map(|row| row[position].take()).collect();
        let mut column = Column::new(field.name(), Role::Extra, values);
        column.is_numeric = field.data_type().is_numeric();
        column.unit = Unit::of(field.name())
            .filter(|_| column.is_numeric)
            .map(|(unit, _)| unit);
        // As wide as it will ever be, for the test of whether everything fits.
        column.null_text = "NULL";
        columns.push(column);
    }
    columns
}

fn is_key(name: &str) -> bool {
    name.ends_with("_id") || name == "step_index"
}

/// Someone who names a column wants to see it, so only those that a `*` brought can be hidden.
fn cast_for_sql(columns: &mut [Column], sql: &str, does_all_fit: bool) {
    let is_separator = |it: char| !it.is_alphanumeric() && it != '_';
    let sql = sql.to_lowercase();
    let words: HashSet<_> = sql.split(is_separator).collect();
    let has_star = sql.replace("(*)", "").contains('*');
    for (position, column) in columns.iter_mut().enumerate() {
        let name = column.name.to_lowercase();
        let is_named = !has_star || words.contains(name.as_str()) || name.contains(is_separator);
        column.role = if does_all_fit {
            Role::Asked
        } else if position_in(NOTES, &name).is_some() && column.values.iter().any(Option::is_some) {
            Role::Note
        } else if is_named {
            Role::Asked
        } else if is_key(&name) {
            Role::Key
        } else if is_instant(&name) {
            Role::Extra
        } else {
            Role::Detail(position)
        };
    }
}

fn cast_by_plan(columns: &mut Vec<Column>, plan: &Plan) {
    let position_of = |columns: &[Column], name| columns.iter().position(|it| it.name == name);
    let runs = position_of(columns, "run").map(|position| columns[position].values.clone());
    for column in columns.iter_mut() {
        let name = column.name.as_str();
        let is_in = |list| position_in(list, name).is_some();
        column.role = if is_key(name) || is_instant(name) {
            Role::Key
        } else if is_in(plan.main) {
            Role::Main
        } else if let Some(rank) = position_in(plan.details, name) {
            Role::Detail(rank)
        } else if is_in(plan.notes) {
            Role::Note
        } else if is_in(CONTEXT_WITHIN_A_RUN) {
            match runs.as_ref().is_some_and(|runs| follows_from(column, runs)) {
                true => Role::Aside,
                false => Role::Context,
            }
        } else if is_in(CONTEXT) || is_in(plan.sections) {
            Role::Context
        } else {
            Role::Extra
        };
        column.null_text = "-";
        if let Some((_, meaning)) = plan.null_means.filter(|(of, _)| *of == name) {
            for value in &mut column.values {
                value.get_or_insert_with(|| meaning.to_owned());
            }
        }
    }
    if let Some((late, early)) = plan.moves_before
        && let Some(from) = position_of(columns, late)
        && let Some(to) = position_of(columns, early)
    {
        let column = columns.remove(from);
        columns.insert(to.min(from), column);
    }
}

/// Whether the column has one value for each of `keys`.
fn follows_from(column: &Column, keys: &[Option<String>]) -> bool {
    let mut by_key = HashMap::new();
    let mut pairs = keys.iter().zip(&column.values);
    pairs.all(|(key, value)| *by_key.entry(key).or_insert(value) == value)
}

/// Makes one column of `source_file` and `source_line`, such as `train.py:46`. A file keeps its
/// folder only if another has the same name. Returns whether any folder was left out.
fn join_source_columns(columns: &mut Vec<Column>) -> bool {
    let position_of = |name| columns.iter().position(|it| it.name == name);
    let (Some(file_at), Some(line_at)) = (position_of("source_file"), position_of("source_line"))
    else {
        return false;
    };
    let (files, lines) = (&columns[file_at].values, &columns[line_at].values);
    let mut paths_by_name = HashMap::<_, HashSet<_>>::new();
    for path in files.iter().flatten() {
        let paths = paths_by_name.entry(units::source_line(path, None));
        paths.or_default().insert(path);
    }
    let mut has_shortened = false;
    let mut join = |path: &String, line: &Option<String>| {
        let name = units::source_line(path, None);
        let file = if paths_by_name[&name].len() == 1 {
            &name
        } else {
            path
        };
        has_shortened |= file != path;
        line.as_ref()
            .map_or(file.clone(), |line| format!("{file}:{line}"))
    };
    let pairs = files.iter().zip(lines);
    let values = pairs
        .map(|(path, line)| Some(join(path.as_ref()?, line)))
        .collect();
    columns[file_at] = Column::new(SOURCE, Role::Extra, values);
    columns.remove(line_at);
    has_shortened
}

/// `traced_peak_bytes` becomes `traced peak`, since its values now carry their unit.
fn retitle(columns: &mut [Column]) {
    let stem_of = |column: &Column| match Unit::of(&column.name) {
        Some((_, stem)) if column.unit.is_some() => stem,
        _ => column.name.clone(),
    };
    let stems: Vec<_> = columns.iter().map(stem_of).collect();
    for (column, stem) in columns.iter_mut().zip(&stems) {
        let is_like = |other: &&String| other.strip_suffix("_count").unwrap_or(other) == stem;
        let is_shared = stems.iter().filter(is_like).count() > 1;
        column.title = stem.replace('_', " ");
        if let Some(unit) = column.unit.filter(|_| is_shared) {
            column.title += &format!(" {}", unit.noun());
        }
    }
}

/// The finest split whose sections are long enough: by the plan, by series, or none.
fn sections_of(columns: &[Column], plan: &Plan, row_count: usize) -> Vec<Range<usize>> {
    let split_by = |names: String| {
        let mut keys = Vec::from_iter(columns);
        keys.retain(|column| {
            column.role != Role::Main && position_in(&names, &column.name).is_some()
        });
        let mut sections: Vec<Range<usize>> = Vec::new();
        for row in 0..row_count {
            match sections.last_mut() {
                Some(last)
                    if keys
                        .iter()
                        .all(|it| it.values[last.start] == it.values[row]) =>
                {
                    last.end += 1
                }
                _ => sections.push(row..row + 1),
            }
        }
        sections
    };
    let by_plan = (!plan.sections.is_empty())
        .then(|| (format!("{SERIES} {}", plan.sections), MIN_PLANNED_ROWS));
    for (names, min_rows) in by_plan
        .into_iter()
        .chain([(SERIES.to_owned(), MIN_SERIES_ROWS)])
    {
        let sections = split_by(names);
        if sections.len() * min_rows <= row_count {
            return sections;
        }
    }
    Vec::new()
}
