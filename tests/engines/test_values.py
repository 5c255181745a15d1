"""steplake encodes Parquet pages itself, so every engine must be seen to read the same values from them."""

import math
import struct

import fastparquet
import made
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import MORE_PROFILES, SAMPLES, DuckDB, assert_same_rows, query, steplake, table_names

CODECS = {"zstd": "ZSTD", "snappy": "SNAPPY", "gzip": "GZIP", "none": "UNCOMPRESSED"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The same sources as `parquet`, once for each codec, and as `arrow`, which the Parquet encoder never sees."""
    folder = tmp_path_factory.mktemp("values")
    made.write(folder / "hard/stats.pbtxt", made.hard_stats())
    made.write(folder / "hard/shapes.pbtxt", made.hard_shapes())
    made.write(folder / "hard/tpu.pbtxt", made.TPU)
    for codec in CODECS:
        more = [MORE_PROFILES] if codec == "zstd" and MORE_PROFILES.exists() else []
        labels = [] if codec == "none" else ["--label", f"codec={codec}", "--label", "empty="]
        common = ["--run", codec, *labels, SAMPLES, folder / "hard", *more]
        steplake("export", "--parquet", folder / "parquet", "--compression", codec, *common, exits=(0, 3))
        steplake("export", "--arrow", folder / "arrow", *common, exits=(0, 3))
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    return {name: query(f"SELECT * FROM {name}", folder / "parquet") for name in table_names(folder / "parquet")}


def test_the_files_use_every_codec_and_encoding(folder, expected):
    footers = [pq.read_metadata(path) for path in folder.glob("parquet/event_stats/*.parquet")]
    groups = [footer.row_group(index) for footer in footers for index in range(footer.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    assert {chunk.compression for chunk in chunks} == set(CODECS.values())
    assert {"PLAIN", "RLE_DICTIONARY", "DELTA_BINARY_PACKED"} <= {it for chunk in chunks for it in chunk.encodings}
    assert [name for name, table in expected.items() if table.num_rows == 0] == []


def test_chunks_have_what_engines_filter_by(folder):
    for path in [*folder.glob("parquet/event_stats/*-*.parquet"), *folder.glob("parquet/steps/*-*.parquet")]:
        group, rows = pq.read_metadata(path).row_group(0), pq.ParquetFile(path).read_row_group(0)
        # Only fastparquet shows `encoding_stats`.
        chunks = fastparquet.ParquetFile(path).row_groups[0].columns
        assert all(chunk.meta_data.encoding_stats for chunk in chunks)
        for index, column in enumerate(rows.columns):
            if column.type != pa.binary():
                assert group.column(index).statistics.null_count == column.null_count
            values = column.drop_null().to_pylist() if column.type in (pa.bool_(), pa.float64()) else []
            if values and not any(map(math.isnan, values)):
                # pyarrow does not know the order that floats are declared with, and hides their bounds.
                stored = chunks[index].meta_data.statistics
                layout = "?" if column.type == pa.bool_() else "<d"
                bounds = [struct.unpack(layout, bound)[0] for bound in (stored.min_value, stored.max_value)]
                assert bounds == [min(values), max(values)]


def test_fastparquet_reads_a_compatible_dataset_to_the_same_values(folder, tmp_path):
    for name, flags in [("usual", []), ("compatible", ["--compatible"])]:
        steplake("export", "--parquet", tmp_path / name, *flags, SAMPLES, folder / "hard")
    for path in tmp_path.glob("compatible/*/*-*.parquet"):
        group = pq.read_metadata(path).row_group(0)
        for chunk in map(group.column, range(group.num_columns)):
            assert chunk.compression in ("SNAPPY", "UNCOMPRESSED")
            assert set(chunk.encodings) <= {"PLAIN", "PLAIN_DICTIONARY", "RLE"}
        table = pq.read_table(path)
        flat = [it.name for it in table.schema if not pa.types.is_nested(it.type)]
        frame = fastparquet.ParquetFile(path).to_pandas(flat)
        for name in flat:
            # pandas has one value for NULL and NaN, so both sides pass through it.
            wanted = pa.array(table[name].to_pylist(), table[name].type, from_pandas=True)
            assert pa.array(frame[name], from_pandas=True).cast(wanted.type) == wanted, f"{path}: {name}"
    for name in set(table_names(tmp_path / "usual")) - {"sources"}:
        assert_same_rows(pq.read_table(tmp_path / "compatible" / name), pq.read_table(tmp_path / "usual" / name), name)


def test_parquet_holds_what_arrow_holds(folder, expected):
    for name, table in expected.items():
        about_files = ["files", "stored_bytes", "file_hashes", "footer_hashes"] if name == "sources" else []
        parts = [pa.ipc.open_file(path).read_all() for path in folder.glob(f"arrow/{name}/*.arrow")]
        assert_same_rows(table.drop_columns(about_files), pa.concat_tables(parts).drop_columns(about_files), name)


@pytest.mark.parametrize("codec", CODECS)
def test_hard_values_are_the_ones_written(folder, codec):
    def column(table, order, name):
        rows = pq.read_table(folder / "parquet" / table, filters=pc.field("run") == f"{codec}/hard")
        return rows.sort_by(order)[name]

    def stats(name):
        return column("event_stats", "event_id", name).drop_null().to_pylist()

    assert stats("int64_value") == made.hard_integers()
    assert repr(stats("double_value")) == repr(made.HARD_DOUBLES)
    assert stats("bytes_value") == made.HARD_BYTES
    assert stats("str_value") == made.HARD_TEXTS
    assert column("node_outputs", "slot", "shape").to_pylist() == made.HARD_SHAPES


READERS = {
    "duckdb": lambda path: DuckDB().table(f"FROM read_parquet('{path}/*.parquet')"),
    "pyarrow": pq.read_table,
    "pandas": lambda path: pa.Table.from_pandas(pd.read_parquet(path, dtype_backend="pyarrow"), preserve_index=False),
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
}


@pytest.fixture(params=[*READERS, "spark"])
def read(request):
    if request.param in READERS:
        return READERS[request.param]
    spark = request.getfixturevalue("spark")
    return lambda path: spark.read.parquet(str(path)).toArrow()


def test_every_table_reads_to_the_same_values(folder, expected, read):
    for name, table in expected.items():
        assert_same_rows(read(folder / "parquet" / name), table, name)


def test_empty_tables_have_their_columns(tmp_path, expected, read):
    steplake("export", "--parquet", tmp_path, SAMPLES / "recorded/config")
    for name in ["events", "node_outputs", "event_stats"]:
        assert_same_rows(read(tmp_path / name), expected[name].slice(0, 0), name)
