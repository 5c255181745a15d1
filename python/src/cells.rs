//! Arrow's values as Python's, for a caller that has no Arrow library.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use steplake::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use steplake::arrow::compute::cast;
use steplake::arrow::datatypes::{DataType, Float64Type, Int64Type, TimeUnit, UInt64Type};
use steplake::arrow::util::display::array_value_to_string;

use crate::errors::class;

type Cells<'py> = Vec<Bound<'py, PyAny>>;

pub(crate) fn rows<'py>(
    py: Python<'py>,
    batch: &RecordBatch,
) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let columns = each_column(py, batch.columns())?;
    (0..batch.num_rows())
        .map(|row| PyTuple::new(py, columns.iter().map(|column| &column[row])))
        .collect()
}

fn each_column<'py>(py: Python<'py>, arrays: &[ArrayRef]) -> PyResult<Vec<Cells<'py>>> {
    arrays.iter().map(|array| column(py, array)).collect()
}

fn column<'py>(py: Python<'py>, array: &dyn Array) -> PyResult<Cells<'py>> {
    let as_type = |data_type| cast(array, &data_type).map_err(unconvertible);
    match array.data_type() {
        DataType::Boolean => plain(py, array.as_boolean()),
        DataType::UInt64 => plain(py, array.as_primitive::<UInt64Type>()),
        whole if whole.is_integer() => {
            plain(py, as_type(DataType::Int64)?.as_primitive::<Int64Type>())
        }
        float if float.is_floating() => plain(
            py,
            as_type(DataType::Float64)?.as_primitive::<Float64Type>(),
        ),
        DataType::Utf8 => plain(py, array.as_string::<i32>()),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => {
            plain(py, as_type(DataType::LargeBinary)?.as_binary::<i64>())
        }
        DataType::Dictionary(_, values) => column(py, &as_type((**values).clone())?),
        DataType::Timestamp(_, zone) => {
            let times = as_type(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))?;
            let times_us = cast(&times, &DataType::Int64).map_err(unconvertible)?;
            let convert = py.import("steplake._time")?.getattr("from_unix_us")?;
            let times_us = times_us.as_primitive::<Int64Type>();
            each_valid(py, array, |row| {
                convert.call1((times_us.value(row), zone.is_some()))
            })
        }
        DataType::List(_) => each_valid(py, array, |row| {
            let items = column(py, &array.as_list::<i32>().value(row))?;
            PyList::new(py, items)?.into_bound_py_any(py)
        }),
        DataType::Map(..) => each_valid(py, array, |row| {
            let entries = array.as_map().value(row);
            let (keys, values) = (entries.column(0), entries.column(1));
            dictionary(py, column(py, keys)?.into_iter().zip(column(py, values)?))
        }),
        DataType::Struct(fields) => {
            let members = each_column(py, array.as_struct().columns())?;
            each_valid(py, array, |row| {
                let names = fields.iter().map(|field| field.name());
                dictionary(py, names.zip(members.iter().map(|it| it[row].clone())))
            })
        }
        other => {
            let class_name = match other {
                DataType::Decimal128(..) | DataType::Decimal256(..) => ("decimal", "Decimal"),
                _ => ("builtins", "str"),
            };
            let from_text = py.import(class_name.0)?.getattr(class_name.1)?;
            each_valid(py, array, |row| {
                from_text.call1((array_value_to_string(array, row).map_err(unconvertible)?,))
            })
        }
    }
}

fn plain<'py>(
    py: Python<'py>,
    values: impl IntoIterator<Item = impl IntoPyObject<'py>>,
) -> PyResult<Cells<'py>> {
    let values = values.into_iter();
    values.map(|value| value.into_bound_py_any(py)).collect()
}

/// `None` for each NULL, and what `convert` gives for each other row.
fn each_valid<'py>(
    py: Python<'py>,
    array: &dyn Array,
    convert: impl Fn(usize) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Cells<'py>> {
    let nulls = array.logical_nulls();
    let cell = |row| match &nulls {
        Some(nulls) if nulls.is_null(row) => Ok(py.None().into_bound(py)),
        _ => convert(row),
    };
    (0..array.len()).map(cell).collect()
}

fn dictionary<'py>(
    py: Python<'py>,
    entries: impl Iterator<Item = (impl IntoPyObject<'py>, Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let dictionary = PyDict::new(py);
    for (key, value) in entries {
        dictionary.set_item(key, value)?;
    }
    Ok(dictionary.into_any())
}

fn unconvertible(cause: impl std::fmt::Display) -> PyErr {
    class::QueryError::new_err(format!(
        "a value has no form in Python ({cause}). Cast it in the SQL, or use `to_arrow`"
    ))
}
