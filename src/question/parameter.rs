//! Typed parameters, and their values as literals that DataFusion, DuckDB and Spark read alike.

use super::placeholder;
use crate::error::{Error, Result};

/// A value that an analysis takes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parameter {
    /// Without the `$` that it has in the SQL.
    pub name: String,
    /// As written in the header. `NULL` makes the parameter optional, and none makes it required.
    pub default: Option<String>,
    /// What it does.
    pub meaning: String,
    value_type: ValueType,
    /// The only values of a string that was declared as `a|b|c`.
    choices: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ValueType {
    Int,
    Count,
    Float,
    Bool,
    String,
}

impl ValueType {
    const ALL: [ValueType; 5] = [
        ValueType::Int,
        ValueType::Count,
        ValueType::Float,
        ValueType::Bool,
        ValueType::String,
    ];

    fn named(name: &str) -> Result<ValueType, String> {
        match ValueType::ALL
            .into_iter()
            .find(|known| known.name() == name)
        {
            Some(value_type) => Ok(value_type),
            None => Err(format!(
                "there is no type `{name}`. Choose from {}",
                ValueType::ALL.map(ValueType::name).join(", ")
            )),
        }
    }

    fn name(self) -> &'static str {
        match self {
            ValueType::Int => "int",
            ValueType::Count => "count",
            ValueType::Float => "float",
            ValueType::Bool => "bool",
            ValueType::String => "string",
        }
    }

    fn sql_type(self) -> &'static str {
        match self {
            ValueType::Int | ValueType::Count => "BIGINT",
            ValueType::Float => "DOUBLE",
            ValueType::Bool => "BOOLEAN",
            ValueType::String => "STRING",
        }
    }

    /// What it takes, in words.
    fn expected(self) -> &'static str {
        match self {
            ValueType::Int => "a whole number",
            ValueType::Count => "a whole number from 1 up",
            ValueType::Float => "a number",
            ValueType::Bool => "true or false",
            ValueType::String => "text",
        }
    }

    /// `None` if `value` is not of this type.
    fn literal(self, value: &str) -> Option<String> {
        match self {
            ValueType::Int | ValueType::Count => {
                let number: i64 = value.parse().ok()?;
                if self == ValueType::Count && number < 1 {
                    return None;
                }
                if number < 0 {
                    // Without brackets, `1-$n` would start a comment.
                    return Some(format!("({number})"));
                }
                Some(number.to_string())
            }
            ValueType::Float => {
                let number: f64 = value.parse().ok()?;
                if !number.is_finite() {
                    return None;
                }
                Some(format!("CAST({number:e} AS DOUBLE)"))
            }
            ValueType::Bool => {
                let word = value.to_uppercase();
                matches!(word.as_str(), "TRUE" | "FALSE").then_some(word)
            }
            ValueType::String => Some(text_literal(value)),
        }
    }
}

impl Parameter {
    /// `int`, `count`, `float`, `bool` or `string`.
    pub fn type_name(&self) -> &'static str {
        self.value_type.name()
    }

    /// The only values that it takes, or none if it takes any of its type.
    pub fn choices(&self) -> &[String] {
        &self.choices
    }

    /// From `NAME TYPE [= DEFAULT][: Meaning]`.
    pub(super) fn parse(text: &str) -> Result<Parameter, String> {
        let (declaration, meaning) = split_at_unquoted_colon(text);
        let (name_and_type, default) = match declaration.split_once('=') {
            Some((before, default)) => (before, Some(default.trim().to_owned())),
            None => (declaration, None),
        };
        let words: Vec<_> = name_and_type.split_whitespace().collect();
        let (name, type_name) = match words[..] {
            [name, type_name] if placeholder::is_name(name) => (name, type_name),
            _ => return Err("expected `@param NAME TYPE = DEFAULT: Meaning.`".into()),
        };
        let choices: Vec<_> = type_name.split('|').map(str::to_owned).collect();
        let has_choices = choices.len() > 1;
        let parameter = Parameter {
            name: name.to_owned(),
            default,
            meaning: meaning.trim().to_owned(),
            value_type: if has_choices {
                ValueType::String
            } else {
                ValueType::named(type_name)?
            },
            choices: if has_choices { choices } else { Vec::new() },
        };
        match parameter.literal(parameter.default_value().as_deref()) {
            Ok(_) => Ok(parameter),
            Err(wrong_default) => Err(wrong_default.to_string()),
        }
    }

    /// `None` if the default is NULL, or if there is none.
    pub(super) fn default_value(&self) -> Option<String> {
        let default = self.default.as_ref()?;
        (!default.eq_ignore_ascii_case("null")).then(|| unquoted(default))
    }

    /// `None` is NULL.
    pub(super) fn literal(&self, value: Option<&str>) -> Result<String> {
        let Some(value) = value else {
            return Ok(format!("CAST(NULL AS {})", self.value_type.sql_type()));
        };
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == value) {
            return Err(Error::InvalidChoice {
                name: self.name.clone(),
                choices: self.choices.clone(),
                value: value.to_owned(),
            });
        }
        let literal = self.value_type.literal(value);
        literal.ok_or_else(|| Error::InvalidParameter {
            name: self.name.clone(),
            expected: self.value_type.expected(),
            value: value.to_owned(),
        })
    }
}

/// A default in quotes may hold a colon of its own.
fn split_at_unquoted_colon(text: &str) -> (&str, &str) {
    let mut is_quoted = false;
    for (offset, character) in text.char_indices() {
        match character {
            '\'' => is_quoted = !is_quoted,
            ':' if !is_quoted => return (&text[..offset], &text[offset + 1..]),
            _ => {}
        }
    }
    (text, "")
}

fn unquoted(default: &str) -> String {
    let after_quote = default.strip_prefix('\'');
    match after_quote.and_then(|rest| rest.strip_suffix('\'')) {
        Some(inside) => inside.replace("''", "'"),
        None => default.to_owned(),
    }
}

/// The engines disagree on quotes and backslashes, and Spark expands `${…}`, so those characters
/// are spelled as `chr(…)`.
fn text_literal(text: &str) -> String {
    let is_special =
        |character: char| matches!(character, '\'' | '\\' | '$') || character.is_ascii_control();
    if !text.contains(is_special) {
        return format!("'{text}'");
    }
    let mut spelled = String::new();
    for character in text.chars() {
        if is_special(character) {
            spelled += &format!("' || chr({}) || '", u32::from(character));
        } else {
            spelled.push(character);
        }
    }
    format!("('{spelled}')")
}
