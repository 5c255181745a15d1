//! Typed parameters, and their values as literals that DataFusion, DuckDB and Spark read alike.

use super::{Analysis, SQL_ENCLOSURES};
use crate::display::suggest::advise;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type {
    Int,
    Count,
    Float,
    Bool,
    String,
}

/// Each type with its name in a header, its SQL type, and what it takes.
const TYPES: [(Type, &str, &str, &str); 5] = [
    (Type::Int, "int", "BIGINT", "a whole number"),
    (Type::Count, "count", "BIGINT", "a whole number from 1 up"),
    (Type::Float, "float", "DOUBLE", "a number"),
    (Type::Bool, "bool", "BOOLEAN", "true or false"),
    (Type::String, "string", "STRING", "text"),
];

#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub type_name: &'static str,
    /// As written in the header. `NULL` makes the parameter optional, and none makes it required.
    pub default: Option<String>,
    pub meaning: String,
}

impl Parameter {
    /// From `NAME TYPE [= DEFAULT][: Meaning]`.
    pub(super) fn parse(text: &str) -> Result<Parameter, String> {
        let mut is_quoted = false;
        let colon = text.find(|character| {
            is_quoted ^= character == '\'';
            character == ':' && !is_quoted
        });
        let (declaration, meaning) = colon.map_or((text, ""), |colon| {
            (&text[..colon], text[colon + 1..].trim())
        });
        let (typed, default) = declaration
            .split_once('=')
            .map_or((declaration, None), |(a, b)| (a, Some(b.trim())));
        let (name, type_name) = match typed.split_whitespace().collect::<Vec<_>>()[..] {
            [name, type_name] if name_at(name) == name => (name, type_name),
            _ => return Err("expected `@param NAME TYPE = DEFAULT: Meaning.`".into()),
        };
        let (_, type_name, ..) = TYPES
            .into_iter()
            .find(|(_, name, ..)| *name == type_name)
            .ok_or_else(|| {
                format!(
                    "there is no type `{type_name}`. Choose from {}",
                    TYPES.map(|(_, name, ..)| name).join(", ")
                )
            })?;
        let parameter = Parameter {
            name: name.into(),
            type_name,
            default: default.map(Into::into),
            meaning: meaning.into(),
        };
        parameter.default_literal().transpose()?;
        Ok(parameter)
    }

    /// `top=20`, or the bare name if it has no default.
    pub(crate) fn with_default(&self) -> String {
        self.default.as_ref().map_or_else(
            || self.name.clone(),
            |default| format!("{}={default}", self.name),
        )
    }

    fn value_type(&self) -> (Type, &'static str, &'static str, &'static str) {
        TYPES
            .into_iter()
            .find(|(_, name, ..)| *name == self.type_name)
            .unwrap_or(TYPES[0])
    }

    fn default_literal(&self) -> Option<Result<String, String>> {
        let default = self.default.as_deref()?;
        if default.eq_ignore_ascii_case("null") {
            return Some(Ok(format!("CAST(NULL AS {})", self.value_type().2)));
        }
        let unquoted = default
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''));
        Some(
            self.literal(
                &unquoted.map_or_else(|| default.to_owned(), |text| text.replace("''", "'")),
            ),
        )
    }

    fn literal(&self, value: &str) -> Result<String, String> {
        let (value_type, .., expected) = self.value_type();
        // Without brackets, `1-$n` would start a comment.
        let whole = |number: i64| {
            if number < 0 {
                format!("({number})")
            } else {
                number.to_string()
            }
        };
        let literal = match value_type {
            Type::Int => value.parse().ok().map(whole),
            Type::Count => value.parse().ok().filter(|number| *number >= 1).map(whole),
            Type::Float => value
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite())
                .map(|it| format!("CAST({it:e} AS DOUBLE)")),
            Type::Bool => value
                .to_lowercase()
                .parse()
                .ok()
                .map(|it: bool| it.to_string().to_uppercase()),
            Type::String => Some(quote(value)),
        };
        literal.ok_or_else(|| format!("parameter `{}` takes {expected}, not `{value}`", self.name))
    }
}

/// The engines disagree on quotes and backslashes, and Spark expands `${…}`, so those are spelled as `chr(…)`.
fn quote(text: &str) -> String {
    let is_special =
        |character: char| matches!(character, '\'' | '\\' | '$') || character.is_ascii_control();
    if !text.contains(is_special) {
        return format!("'{text}'");
    }
    let spell = |it: char| {
        if is_special(it) {
            format!("' || chr({}) || '", u32::from(it))
        } else {
            it.to_string()
        }
    };
    format!("('{}')", text.chars().map(spell).collect::<String>())
}

/// The identifier that `text` starts with, which may be empty.
fn name_at(text: &str) -> &str {
    let is_part = |(index, it): &(usize, char)| {
        it.is_ascii_alphabetic() || *it == '_' || (*index > 0 && it.is_ascii_digit())
    };
    &text[..text.char_indices().take_while(is_part).count()]
}

/// The offset and name of each `$name` outside comments and quotes.
pub(super) fn uses(sql: &str) -> Vec<(usize, &str)> {
    let (mut uses, mut offset) = (Vec::new(), 0);
    while let Some(character) = sql[offset..].chars().next() {
        let rest = &sql[offset..];
        if let Some((open, close)) = SQL_ENCLOSURES
            .into_iter()
            .find(|(open, _)| rest.starts_with(open))
        {
            offset += rest[open.len()..]
                .find(close)
                .map_or(rest.len(), |end| open.len() + end + close.len());
            continue;
        }
        uses.extend(
            rest.strip_prefix('$')
                .map(name_at)
                .filter(|name| !name.is_empty())
                .map(|name| (offset, name)),
        );
        offset += character.len_utf8();
    }
    uses
}

/// The analysis's statement with literals for its parameters. Of two values for one name, the last holds.
pub(super) fn fill(analysis: &Analysis, values: &[(&str, &str)]) -> Result<String, String> {
    let names: Vec<_> = analysis
        .parameters
        .iter()
        .map(|parameter| &parameter.name[..])
        .collect();
    if let Some((unknown, _)) = values.iter().find(|(name, _)| !names.contains(name)) {
        let taken = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        let advice = advise(unknown, &names, &format!("It takes {taken}"));
        return Err(format!(
            "`{}` has no parameter `{unknown}`. {advice}",
            analysis.name
        ));
    }
    let literal = |parameter: &Parameter| {
        let given = values
            .iter()
            .rfind(|(name, _)| *name == parameter.name)
            .map(|(_, value)| parameter.literal(value));
        let missing = || {
            Err(format!(
                "`{}` needs --param {}=VALUE",
                analysis.name, parameter.name
            ))
        };
        given
            .or_else(|| parameter.default_literal())
            .unwrap_or_else(missing)
    };
    let literals = analysis
        .parameters
        .iter()
        .map(literal)
        .collect::<Result<Vec<_>, _>>()?;
    let mut sql = analysis.body.clone();
    for (offset, used) in uses(&analysis.body).into_iter().rev() {
        if let Some(position) = names.iter().position(|name| *name == used) {
            sql.replace_range(offset..=offset + used.len(), &literals[position]);
        }
    }
    Ok(sql)
}
