"""Results in other libraries."""

import sys

import duckdb
import pandas
import polars
import pyarrow
import pytest
from made import START_NS, run_python, trace

import steplake

# 40 MB, which is more than a result keeps.
COUNT = 5_000_000
LONG = f"SELECT value FROM range({COUNT})"


def sum_in_duckdb(result):
    return duckdb.sql("SELECT sum(value) FROM result").fetchall()[0][0]


SUMS = [
    sum_in_duckdb,
    lambda result: polars.DataFrame(result)["value"].sum(),
    lambda result: pandas.DataFrame.from_arrow(result)["value"].sum(),
    lambda result: pyarrow.table(result)["value"].to_numpy().sum(),
    lambda result: result.to_arrow()["value"].to_numpy().sum(),
    lambda result: result.to_pandas()["value"].sum(),
    lambda result: result.to_polars()["value"].sum(),
    lambda result: sum(batch.to_polars()["value"].sum() for batch in result.batches()),
]


@pytest.mark.parametrize("count", [5, COUNT])
def test_every_reader_of_one_result_gets_all_its_rows(session, count):
    result = session.sql("SELECT value FROM range($count)", count=count)
    next(result.batches())
    assert [total(result) for total in SUMS] == [count * (count - 1) // 2] * len(SUMS)


def test_every_table_fits_every_library(session):
    for name in steplake.tables():
        result = session.sql(f"SELECT * FROM {name}")
        counts = {len(table) for table in (result.to_arrow(), result.to_pandas(), result.to_polars(), list(result))}
        assert counts == {len(duckdb.sql("SELECT * FROM result").fetchall())}, name


def test_readers_share_the_results_memory(session):
    result = session.sql("SELECT value FROM range(1000)")
    first, second = (pyarrow.table(result)["value"].chunk(0).buffers()[1] for _ in range(2))
    assert first.address == second.address


def test_pandas_keeps_every_digit_beside_a_null(session):
    frame = session.sql("SELECT * FROM (VALUES ($time), (NULL))", time=START_NS + 1).to_pandas()
    assert frame.iloc[0, 0] == START_NS + 1


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_result_larger_than_memory_is_read_in_batches():
    code = """
import pyarrow, steplake, sys
result = steplake.open(sys.argv[1].encode()).sql("SELECT repeat('x', 2000) FROM range(1000000000000)")
reader, read_bytes = pyarrow.RecordBatchReader.from_stream(result), 0
while read_bytes < 2 << 30:
    read_bytes += reader.read_next_batch().nbytes
status = open("/proc/self/status").read()
print(status.split("VmHWM:")[1].split()[0])
"""
    peak_kib = int(run_python(code, trace().decode()).stdout)
    assert peak_kib < 600 << 10


def test_a_failure_late_in_a_stream_is_not_taken_for_its_end(session):
    result = session.sql(f"SELECT 100 / (value - {COUNT - 1}) AS value FROM ({LONG})")
    with pytest.raises(steplake.QueryError, match="zero"):
        result.to_arrow()
    with pytest.raises(steplake.QueryError, match="zero"):
        list(result.batches())
    reader = pyarrow.RecordBatchReader.from_stream(result)
    for _ in range(2):
        with pytest.raises(pyarrow.ArrowException, match="zero"):
            reader.read_all()


def test_a_name_that_c_cannot_hold_is_an_error(session):
    with pytest.raises(steplake.Error):
        session.sql('SELECT 1 AS "a\0b"').to_arrow()


@pytest.mark.parametrize(
    ("method", "package"),
    [("to_arrow", "pyarrow"), ("to_pandas", "pyarrow"), ("to_pandas", "pandas"), ("to_polars", "polars")],
)
def test_a_missing_package_is_named(session, monkeypatch, method, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(steplake.MissingPackageError, match=f"pip install {package}"):
        getattr(session.sql("SELECT 1"), method)()


def test_importing_steplake_imports_no_other_package():
    code = "import steplake, sys; print({'duckdb', 'numpy', 'pandas', 'polars', 'pyarrow'} & set(sys.modules))"
    assert run_python(code).stdout == "set()\n"
