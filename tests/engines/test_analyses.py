"""Every portable analysis gives the same rows in steplake, DuckDB and Spark."""

import functools
import json
from decimal import Decimal

import pytest
from support import attach, table_of, text_of

LISTED = json.loads(text_of("analyze", "--list", "--format", "json"))
PORTABLE = [analysis["name"] for analysis in LISTED if analysis["portable"]]


@pytest.fixture(scope="module")
def engine(new_engine, lake):
    return attach(new_engine(), lake)


def rows(table):
    """Engines differ in the width of a sum's type."""

    def plain(value):
        return (int(value) if value % 1 == 0 else float(value)) if isinstance(value, Decimal) else value

    return [[plain(value) for value in row.values()] for row in table.to_pylist()]


@functools.cache
def own_result(name, lake):
    return table_of("analyze", name, lake)


def test_some_analyses_are_portable():
    assert PORTABLE


@pytest.mark.parametrize("name", PORTABLE)
def test_the_rows_and_their_order_are_the_same(engine, lake, name):
    expected, actual = own_result(name, lake), engine.table(text_of("analyze", name, "--print-sql"))
    assert expected.num_rows > 0, "the samples must give every analysis something to say"
    assert actual.column_names == expected.column_names
    for actual_row, expected_row in zip(rows(actual), rows(expected), strict=True):
        # Floats depend on the order of summation. All else must be exact.
        assert actual_row == [pytest.approx(it, rel=1e-9) if isinstance(it, float) else it for it in expected_row]
