"""Every portable analysis gives the same rows in steplake, DuckDB and Spark."""

import functools
import json
from decimal import Decimal

import pytest
from support import DuckDB, attach, table_of, text_of

LISTED = json.loads(text_of("analyze", "--list", "--format", "json"))
PORTABLE = {analysis["name"]: analysis["parameters"] or "" for analysis in LISTED if analysis["portable"]}
OTHER_VALUES = {"include_warmup": "true", "top": "500", "depth": "3", "device": "GPU:0", "percentiles": "false"}


@pytest.fixture(scope="module")
def engine(new_engine, lake):
    return attach(new_engine(), lake)


def rows(table):
    """Engines differ in the width of a sum's type."""

    def plain(value):
        return (int(value) if value % 1 == 0 else float(value)) if isinstance(value, Decimal) else value

    return [[plain(value) for value in row.values()] for row in table.to_pylist()]


@functools.cache
def own_result(name, lake, *options):
    return table_of("analyze", name, *options, lake)


def assert_same_result(engine, lake, name, *options):
    expected = own_result(name, lake, *options)
    actual = engine.table(text_of("analyze", name, *options, "--print-sql"))
    assert actual.column_names == expected.column_names
    for actual_row, expected_row in zip(rows(actual), rows(expected), strict=True):
        # Floats depend on the order of summation. All else must be exact.
        approximate = [pytest.approx(it, rel=1e-9) if isinstance(it, float) else it for it in expected_row]
        assert actual_row == approximate, f"{actual_row} is {expected_row} in steplake"


def test_some_analyses_are_portable():
    assert PORTABLE


@pytest.mark.parametrize("name", PORTABLE)
def test_the_rows_and_their_order_are_the_same(engine, lake, name):
    assert_same_result(engine, lake, name)
    assert own_result(name, lake).num_rows > 0, "the samples must give every analysis something to say"


@pytest.mark.parametrize(
    "name", [name for name in PORTABLE if any(f"{key}=" in PORTABLE[name] for key in OTHER_VALUES)]
)
def test_other_parameters_are_written_into_the_sql(lake, name):
    keys = [parameter.split("=")[0] for parameter in PORTABLE[name].split()]
    options = [f"--param={key}={OTHER_VALUES[key]}" for key in keys if key in OTHER_VALUES]
    assert_same_result(attach(DuckDB(), lake), lake, name, *options)
