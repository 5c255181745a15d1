"""Running steplake, and comparing tables from different engines."""

import os
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "samples"
STEPLAKE = Path(os.environ.get("STEPLAKE", ROOT / "target/debug/steplake")).resolve()
TIMEOUT_SECONDS = 600

# Profiles that may not be copied into the project are used where they lie beside the checkout.
MORE_PROFILES = Path(os.environ.get("STEPLAKE_MORE_PROFILES", ROOT.parent / "shared/profiles/public"))


def steplake(*arguments, exits=(0,), **options):
    ran = subprocess.run(
        [STEPLAKE, *map(str, arguments)], capture_output=True, timeout=TIMEOUT_SECONDS, check=False, **options
    )
    ran.stderr = ran.stderr.decode()
    assert ran.returncode in exits, f"steplake {arguments} exited with {ran.returncode}:\n{ran.stderr}"
    return ran


def text_of(*arguments, **options):
    return steplake(*arguments, **options).stdout.decode()


def table_of(*arguments, **options):
    """The result of a command, with its types."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.arrow")
        steplake(*arguments, "-o", result, **options)
        return pa.ipc.open_file(result.read_bytes()).read_all()


def query(sql, *sources, **options):
    return table_of("query", sql, *sources, **options)


def table_names(dataset):
    return sorted(folder.name for folder in dataset.iterdir() if not folder.name.startswith(("_", ".")))


def new_duckdb():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


class DuckDB:
    name = "duckdb"

    def __init__(self):
        self.connection = new_duckdb()

    def run(self, sql):
        self.connection.execute(sql)

    def table(self, sql):
        return self.connection.sql(sql).to_arrow_table()


class Spark:
    name = "spark"

    def __init__(self, session):
        self.session = session.newSession()

    def run(self, sql):
        self.session.sql(sql)

    def table(self, sql):
        return self.session.sql(sql).toArrow()


def attach(engine, dataset, **options):
    for statement in text_of("schema", "--ddl", engine.name, dataset, **options).split(";")[:-1]:
        engine.run(statement)
    return engine


def sortable(column):
    """The same values in a type that sorts, and that does not depend on the engine's choice of layout."""
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_floating(kind):
        # Polars has no map type, and gives a list of key and value structs.
        def pairs(items):
            return [tuple(item.values()) if isinstance(item, dict) else item for item in items]

        values = column.to_pylist()
        return pa.array([repr(pairs(it) if isinstance(it, list) else it) for it in values], pa.large_string())
    if pa.types.is_timestamp(kind):
        assert kind.unit == "us" and kind.tz is not None, kind
        return column.cast(pa.int64())
    if kind in (pa.string(), pa.string_view()):
        return column.cast(pa.large_string())
    return column.cast(pa.large_binary()) if kind in (pa.binary(), pa.binary_view()) else column


def in_order(table):
    table = pa.table({name: sortable(table[name]) for name in table.column_names})
    return table.sort_by([(name, "ascending") for name in table.column_names])


def assert_same_rows(actual, expected, what):
    """Exactly the same columns, types and values, in any order of rows."""
    assert actual.column_names == expected.column_names, what
    assert actual.num_rows == expected.num_rows, what
    actual, expected = in_order(actual), in_order(expected)
    for name in expected.column_names:
        assert actual[name].type == expected[name].type, f"{what}.{name}"
        if not actual[name].equals(expected[name]):
            pairs = zip(actual[name].to_pylist(), expected[name].to_pylist(), strict=True)
            raise AssertionError(f"{what}.{name}: {next((a, b) for a, b in pairs if a != b)}")


def files_of(dataset):
    """The rows of each table of a local dataset, as any other engine finds them."""
    return {name: pq.read_table(dataset / name) for name in table_names(dataset)}


def assert_same_dataset(actual, expected, but_for=()):
    """`but_for` names columns of `sources` that may differ."""
    actual, expected = files_of(actual), files_of(expected)
    assert actual.keys() == expected.keys()
    for name in expected:
        left_out = list(but_for) if name == "sources" else []
        assert_same_rows(actual[name].drop_columns(left_out), expected[name].drop_columns(left_out), name)
