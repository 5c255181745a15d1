"""Descriptions of the tables and of the analyses."""

from dataclasses import dataclass
from typing import Any

from . import _native


@dataclass(frozen=True)
class Column:
    """A column of a table or a view."""

    name: str
    sql_type: str
    unit: str | None
    description: str


@dataclass(frozen=True)
class Table:
    """A table or a view that SQL can read."""

    name: str
    description: str
    columns: tuple[Column, ...]


def tables() -> dict[str, Table]:
    """The views and the tables, by name. Most questions start from the view `ops`."""
    return {fields["name"]: _table_of(fields) for fields in _native.tables()}


def _table_of(fields: dict[str, Any]) -> Table:
    parts: dict[str, Any] = {"columns": tuple(Column(**each) for each in fields["columns"])}
    return Table(**fields | parts)


@dataclass(frozen=True)
class Parameter:
    """A parameter of an analysis, which `Session.analyze` takes as a keyword."""

    name: str
    type_name: str
    choices: list[str]
    """The only values that it takes. It is empty if any value of the type will do."""
    default: str | None
    """As SQL. `None` if the parameter is required."""
    description: str


@dataclass(frozen=True)
class Analysis:
    """A built-in analysis."""

    name: str
    description: str
    needs: str | None
    """The data without which it gives no rows, and how to capture that."""
    parameters: tuple[Parameter, ...]


def analyses() -> dict[str, Analysis]:
    """The built-in analyses, by name."""
    return {fields["name"]: _analysis_of(fields) for fields in _native.analyses()}


def _analysis_of(fields: dict[str, Any]) -> Analysis:
    parts: dict[str, Any] = {"parameters": tuple(Parameter(**each) for each in fields["parameters"])}
    return Analysis(**fields | parts)
