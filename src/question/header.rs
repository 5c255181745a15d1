//! The form of an analysis file: a header of `--` comments, then one statement.

use super::{Analysis, Parameter, ResultColumns, placeholder};
use crate::display::suggest::advise;
use crate::fragments;

const TAGS: [&str; 4] = ["@param", "@column", "@needs", "@not_portable"];

/// A paragraph or a tag of the header, joined with the lines that continue it.
struct Entry {
    text: String,
    line_number: usize,
}

/// The error names the file and the line.
pub(super) fn parse(name: &str, text: &str) -> Result<Analysis, String> {
    let mut analysis = parse_header(name, text)?;
    let assembled = fragments::assemble(text, &|_| None).map_err(|unknown| {
        format!(
            "{name}, line {}: there is no fragment `{}` to include. `_counted_profiles` is one",
            unknown.line_number, unknown.name
        )
    })?;
    if assembled.sql.is_empty() {
        return Err(format!("{name}: there is no statement after the header"));
    }
    analysis.body = assembled.sql;
    for (stem, text) in assembled.fragments {
        adopt(&mut analysis, parse_header(stem, text)?);
    }
    Ok(analysis)
}

/// Fails if the statement uses a parameter that no header declares.
pub(super) fn check_parameters(analysis: &Analysis) -> Result<(), String> {
    for used in placeholder::find(&analysis.body) {
        if !analysis.has_parameter(&used.name) {
            return Err(format!(
                "{0}: `${1}` is not declared. Add a line such as `-- @param {1} int = 10: Meaning.`",
                analysis.name, used.name
            ));
        }
    }
    Ok(())
}

fn parse_header(name: &str, text: &str) -> Result<Analysis, String> {
    let mut analysis = Analysis {
        name: name.to_owned(),
        description: String::new(),
        details: Vec::new(),
        parameters: Vec::new(),
        columns: Vec::new(),
        needs: None,
        not_portable: None,
        body: String::new(),
        own_text: None,
        finish: None,
        composite: None,
    };
    let (header, _) = fragments::split_header(text);
    for entry in entries(&header) {
        add_entry(&mut analysis, entry.text)
            .map_err(|problem| format!("{name}, line {}: {problem}", entry.line_number))?;
    }
    Ok(analysis)
}

/// An entry ends at an empty line, or at the next tag.
fn entries(header: &[&str]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut follows_text = false;
    for (index, line) in header.iter().enumerate() {
        let text = line.trim().trim_start_matches('-').trim();
        let is_continuation = follows_text && !text.starts_with('@');
        follows_text = !text.is_empty();
        if text.is_empty() {
            continue;
        }
        match entries.last_mut() {
            Some(entry) if is_continuation => entry.text += &format!(" {text}"),
            _ => entries.push(Entry {
                text: text.to_owned(),
                line_number: index + 1,
            }),
        }
    }
    entries
}

/// A fragment brings its parameters and its needs, unless the file declares them itself.
fn adopt(analysis: &mut Analysis, fragment: Analysis) {
    if analysis.needs.is_none() {
        analysis.needs = fragment.needs;
    }
    for parameter in fragment.parameters {
        if !analysis.has_parameter(&parameter.name) {
            analysis.parameters.push(parameter);
        }
    }
}

fn add_entry(analysis: &mut Analysis, text: String) -> Result<(), String> {
    if text.starts_with('@') {
        let (tag, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        return add_tag(analysis, tag, rest.trim());
    }
    if analysis.description.is_empty() {
        analysis.description = text;
    } else {
        analysis.details.push(text);
    }
    Ok(())
}

fn add_tag(analysis: &mut Analysis, tag: &str, rest: &str) -> Result<(), String> {
    match tag {
        "@param" => {
            let parameter = Parameter::parse(rest)?;
            if analysis.has_parameter(&parameter.name) {
                return Err(format!("parameter `{}` is declared twice", parameter.name));
            }
            analysis.parameters.push(parameter);
        }
        "@column" => {
            let Some((names, meaning)) = rest.split_once(':') else {
                return Err("expected `@column NAME: Meaning.`".into());
            };
            analysis.columns.push(ResultColumns {
                names: names.trim().split(", ").map(str::to_owned).collect(),
                meaning: meaning.trim().to_owned(),
            });
        }
        "@needs" => analysis.needs = Some(rest.to_owned()),
        "@not_portable" => analysis.not_portable = Some(rest.to_owned()),
        _ => {
            let advice = advise(tag, TAGS, &format!("The tags are {}", TAGS.join(", ")));
            return Err(format!("there is no tag `{tag}`. {advice}"));
        }
    }
    Ok(())
}
