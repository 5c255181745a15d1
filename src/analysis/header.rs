//! The form of an analysis file: a header of `--` comments, then one statement.

use super::{Analysis, FILES, FRAGMENT_PREFIX, Parameter, ResultColumns, placeholder};
use crate::display::suggest::advise;

const TAGS: [&str; 4] = ["@param", "@column", "@needs", "@not_portable"];

/// A paragraph or a tag of the header, joined with the lines that continue it.
struct Entry {
    text: String,
    line_number: usize,
}

/// The error names the file and the line.
pub(super) fn parse(name: &str, text: &str) -> Result<Analysis, String> {
    let analysis = parse_file_or_fragment(name, text)?;
    if analysis.body.is_empty() {
        return Err(format!("{name}: there is no statement after the header"));
    }
    for used in placeholder::find(&analysis.body) {
        if !analysis.has_parameter(&used.name) {
            return Err(format!(
                "{name}: `${0}` is not declared. Add a line such as `-- @param {0} int = 10: Meaning.`",
                used.name
            ));
        }
    }
    Ok(analysis)
}

fn parse_file_or_fragment(name: &str, text: &str) -> Result<Analysis, String> {
    let mut analysis = Analysis {
        name: name.to_owned(),
        description: String::new(),
        details: Vec::new(),
        parameters: Vec::new(),
        columns: Vec::new(),
        needs: None,
        not_portable: None,
        body: String::new(),
        finish: None,
    };
    let located = |line_number, problem| format!("{name}, line {line_number}: {problem}");

    let lines: Vec<_> = text.lines().collect();
    let header_length = lines.iter().take_while(|line| is_header(line)).count();
    for entry in entries(&lines[..header_length]) {
        add_entry(&mut analysis, entry.text)
            .map_err(|problem| located(entry.line_number, problem))?;
    }
    for (index, line) in lines.iter().enumerate().skip(header_length) {
        match included_fragment(line) {
            Some(fragment) => {
                include(&mut analysis, fragment).map_err(|problem| located(index + 1, problem))?;
            }
            None => analysis.body += line,
        }
        analysis.body.push('\n');
    }
    analysis.body = analysis.body.trim_end().trim_end_matches(';').to_owned();
    Ok(analysis)
}

fn is_header(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || (line.starts_with("--") && included_fragment(line).is_none())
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

/// The name in a line `-- @include NAME`.
fn included_fragment(line: &str) -> Option<&str> {
    let comment = line.trim().strip_prefix("--")?;
    let name = comment.trim_start().strip_prefix("@include")?;
    Some(name.trim())
}

/// A fragment brings its parameters and its needs, unless the file declares them itself.
fn include(analysis: &mut Analysis, name: &str) -> Result<(), String> {
    let file = FILES.iter().find(|(stem, _)| *stem == name);
    let Some((_, text)) = file.filter(|_| name.starts_with(FRAGMENT_PREFIX)) else {
        return Err(format!(
            "there is no fragment `{name}` to include. `_counted_profiles` is one"
        ));
    };
    let fragment = parse_file_or_fragment(name, text)?;
    analysis.body += &fragment.body;
    if analysis.needs.is_none() {
        analysis.needs = fragment.needs;
    }
    for parameter in fragment.parameters {
        if !analysis.has_parameter(&parameter.name) {
            analysis.parameters.push(parameter);
        }
    }
    Ok(())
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
