//! Values for the parameters of plain SQL, which has no header to give their types.

use super::placeholder;
use crate::error::{Error, Result};

/// The value of a parameter, for [`fill_in`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// SQL's NULL.
    Null,
    /// A `BOOLEAN`.
    Bool(bool),
    /// A `BIGINT`.
    Int(i64),
    /// A `DOUBLE`.
    Float(f64),
    /// Text, which stays text whatever it holds.
    Text(String),
    /// The right side of `IN`, as in `run IN $runs`. It must not be empty.
    List(Vec<Value>),
}

impl Value {
    /// `None` if it is or holds an empty list, for which SQL has no form.
    fn literal(&self) -> Option<String> {
        Some(match self {
            Value::Null => "NULL".to_owned(),
            Value::Bool(value) => value.to_string(),
            // Without brackets, `1-$n` would start a comment.
            Value::Int(value) if *value < 0 => format!("({value})"),
            Value::Int(value) => value.to_string(),
            // In quotes, NaN and infinity are numbers too.
            Value::Float(value) => format!("CAST('{value:e}' AS DOUBLE)"),
            // The engine gives a backslash no meaning, so only quotes need care.
            Value::Text(text) => format!("'{}'", text.replace('\'', "''")),
            Value::List(items) if items.is_empty() => return None,
            Value::List(items) => {
                let literals: Option<Vec<_>> = items.iter().map(Value::literal).collect();
                format!("({})", literals?.join(", "))
            }
        })
    }
}

/// `sql` with each `$name` outside quotes and comments replaced by its value, for
/// [`Session::sql`](crate::Session::sql).
///
/// ```
/// use steplake::analysis::{Value, fill_in};
///
/// let values = [("run", Value::Text("it's".to_owned())), ("top", Value::Int(3))];
/// let sql = fill_in("SELECT * FROM ops WHERE run = $run LIMIT $top", &values)?;
/// assert_eq!(sql, "SELECT * FROM ops WHERE run = 'it''s' LIMIT 3");
/// # Ok::<(), steplake::Error>(())
/// ```
///
/// # Errors
/// [`Error::Usage`] if a parameter has no value, if a value has no parameter, or for an empty list.
pub fn fill_in(sql: &str, values: &[(impl AsRef<str>, Value)]) -> Result<String> {
    let used = placeholder::find(sql);
    let mut literals = Vec::new();
    for (name, value) in values {
        let name = name.as_ref();
        if !used.iter().any(|placeholder| placeholder.name == name) {
            return Err(Error::Usage(format!(
                "there is a value for `{name}`, but the SQL has no `${name}` outside quotes and comments"
            )));
        }
        let Some(literal) = value.literal() else {
            return Err(Error::Usage(format!(
                "the list for `${name}` is empty, which SQL does not allow. Give it an item"
            )));
        };
        literals.push((name, literal));
    }
    let lacks_value = |name: &&str| !literals.iter().any(|(given, _)| given == name);
    match used.iter().map(|it| it.name.as_str()).find(lacks_value) {
        Some(name) => Err(Error::Usage(format!(
            "the SQL uses `${name}`. Give a value for `{name}`"
        ))),
        None => Ok(placeholder::replace(sql, &literals)),
    }
}
