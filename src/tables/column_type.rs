//! The types that a column can have, in Arrow and in SQL.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

/// The types that DuckDB, Spark and DataFusion all read alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Int,
    Float,
    Bool,
    Text,
    Binary,
    Timestamp,
    IntList,
    TextList,
    TextMap,
}

impl ColumnType {
    /// The Arrow type. `text` is the type to give a `Text` column; the strings in lists and maps
    /// are always `Utf8`.
    pub(crate) fn data_type(self, text: &DataType) -> DataType {
        match self {
            ColumnType::Int => DataType::Int64,
            ColumnType::Float => DataType::Float64,
            ColumnType::Bool => DataType::Boolean,
            ColumnType::Text => text.clone(),
            ColumnType::Binary => DataType::Binary,
            ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            ColumnType::IntList => DataType::List(list_element(&DataType::Int64)),
            ColumnType::TextList => DataType::List(list_element(&DataType::Utf8)),
            ColumnType::TextMap => DataType::Map(map_entries(&DataType::Utf8), false),
        }
    }

    /// The type as Spark spells it, which is also how the reference page shows it.
    pub(crate) fn sql_name(self) -> &'static str {
        match self {
            ColumnType::Int => "BIGINT",
            ColumnType::Float => "DOUBLE",
            ColumnType::Bool => "BOOLEAN",
            ColumnType::Text => "STRING",
            ColumnType::Binary => "BINARY",
            ColumnType::Timestamp => "TIMESTAMP",
            ColumnType::IntList => "ARRAY<BIGINT>",
            ColumnType::TextList => "ARRAY<STRING>",
            ColumnType::TextMap => "MAP<STRING, STRING>",
        }
    }
}

// The inner fields of lists and maps have the names that the Parquet format prescribes, rather
// than Arrow's usual `item` and `entries` (parquet-format, LogicalTypes.md, "Nested Types").

pub(super) fn list_element(data_type: &DataType) -> FieldRef {
    Arc::new(Field::new("element", data_type.clone(), true))
}

pub(super) fn map_key_and_value(text: &DataType) -> Fields {
    Fields::from(vec![
        Field::new("key", text.clone(), false),
        Field::new("value", text.clone(), true),
    ])
}

pub(super) fn map_entries(text: &DataType) -> FieldRef {
    let entry = DataType::Struct(map_key_and_value(text));
    Arc::new(Field::new("key_value", entry, false))
}
