//! The form of an analysis file: a header of `--` comments, then one statement.

use super::{Analysis, FILES, Parameter, parameter};
use crate::display::suggest::advise;

const TAGS: [&str; 4] = ["@param", "@column", "@needs", "@not_portable"];

/// The error names the file and the line.
pub(super) fn parse(name: &str, text: &str) -> Result<Analysis, String> {
    let analysis = parse_part(name, text)?;
    if analysis.body.is_empty() {
        return Err(format!("{name}: there is no statement after the header"));
    }
    let is_declared = |used: &str| {
        analysis
            .parameters
            .iter()
            .any(|parameter| parameter.name == used)
    };
    if let Some((_, used)) = parameter::uses(&analysis.body)
        .into_iter()
        .find(|(_, used)| !is_declared(used))
    {
        return Err(format!(
            "{name}: `${used}` is not declared. Add a line such as `-- @param {used} int = 10: Meaning.`"
        ));
    }
    Ok(analysis)
}

fn parse_part(name: &str, text: &str) -> Result<Analysis, String> {
    let mut analysis = Analysis {
        name: name.to_owned(),
        ..Analysis::default()
    };
    let at = |number: usize| move |problem: String| format!("{name}, line {number}: {problem}");
    let mut lines = text.lines().zip(1..).peekable();

    // A paragraph or a tag, with the lines that continue it.
    let (mut entries, mut is_open) = (Vec::<(String, usize)>::new(), false);
    let is_header =
        |line: &str| line.is_empty() || (line.starts_with("--") && included(line).is_none());
    while let Some((line, number)) = lines.next_if(|(line, _)| is_header(line.trim())) {
        let line = line.trim().trim_start_matches('-').trim();
        match entries.last_mut() {
            _ if line.is_empty() => {}
            Some((entry, _)) if is_open && !line.starts_with('@') => *entry += &format!(" {line}"),
            _ => entries.push((line.to_owned(), number)),
        }
        is_open = !line.is_empty();
    }
    for (entry, number) in entries {
        add_entry(&mut analysis, entry).map_err(at(number))?;
    }

    for (line, number) in lines {
        match included(line) {
            Some(fragment) => include(&mut analysis, fragment).map_err(at(number))?,
            None => analysis.body += line,
        }
        analysis.body.push('\n');
    }
    analysis.body = analysis.body.trim_end().trim_end_matches(';').to_owned();
    Ok(analysis)
}

fn included(line: &str) -> Option<&str> {
    Some(
        line.trim()
            .strip_prefix("--")?
            .trim_start()
            .strip_prefix("@include")?
            .trim(),
    )
}

/// A fragment brings its parameters and its needs, unless the file declares them itself.
fn include(analysis: &mut Analysis, name: &str) -> Result<(), String> {
    let (name, text) = FILES
        .iter()
        .find(|(stem, _)| *stem == name && stem.starts_with('_'))
        .ok_or_else(|| {
            format!("there is no fragment `{name}` to include. `_counted_profiles` is one")
        })?;
    let fragment = parse_part(name, text)?;
    analysis.body += &fragment.body;
    analysis.needs = analysis.needs.take().or(fragment.needs);
    for parameter in fragment.parameters {
        if analysis
            .parameters
            .iter()
            .all(|own| own.name != parameter.name)
        {
            analysis.parameters.push(parameter);
        }
    }
    Ok(())
}

fn add_entry(analysis: &mut Analysis, entry: String) -> Result<(), String> {
    let Some(tagged) = entry.strip_prefix('@') else {
        if analysis.description.is_empty() {
            analysis.description = entry;
        } else {
            analysis.details.push(entry);
        }
        return Ok(());
    };
    let (tag, rest) = tagged
        .split_once(char::is_whitespace)
        .map_or((tagged, ""), |(tag, rest)| (tag, rest.trim()));
    match tag {
        "param" => {
            let parameter = Parameter::parse(rest)?;
            if analysis
                .parameters
                .iter()
                .any(|earlier| earlier.name == parameter.name)
            {
                return Err(format!("parameter `{}` is declared twice", parameter.name));
            }
            analysis.parameters.push(parameter);
        }
        "column" => {
            let (names, meaning) = rest
                .split_once(':')
                .ok_or("expected `@column NAME: Meaning.`")?;
            analysis
                .columns
                .push((names.trim().to_owned(), meaning.trim().to_owned()));
        }
        "needs" => analysis.needs = Some(rest.to_owned()),
        "not_portable" => analysis.not_portable = Some(rest.to_owned()),
        _ => {
            let advice = advise(
                &format!("@{tag}"),
                TAGS,
                &format!("The tags are {}", TAGS.join(", ")),
            );
            return Err(format!("there is no tag `@{tag}`. {advice}"));
        }
    }
    Ok(())
}
