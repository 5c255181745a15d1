"""The statements of `schema --ddl`, run by the engines themselves."""

import shutil

import made
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SAMPLES, assert_same_rows, attach, query, steplake, table_names

VIEWS = ["ops", "distinct_steps", "counted_ops", "device_activity", "memory_levels"]


def test_every_table_and_view_holds_under_a_folder_named_like_a_partition(new_engine, lake):
    engine = attach(new_engine(), lake)
    for name in [*table_names(lake), *VIEWS]:
        assert_same_rows(engine.table(f"SELECT * FROM {name}"), query(f"SELECT * FROM {name}", lake), name)


def test_files_of_other_versions_fit(new_engine, tmp_path):
    """In `events` every file is old, in `node_stats` some are old and some newer, and `devices` has no folder yet."""
    lake = tmp_path / "lake"
    steplake("export", "--parquet", lake, SAMPLES / "made/gpu_streams.pbtxt", SAMPLES / "recorded/cnn/step_stats.pb")
    steplake("export", "--parquet", lake, SAMPLES / "recorded/jax")
    expected = {name: query(f"SELECT * FROM {name}", lake) for name in ["events", "node_stats", "host_transfers"]}
    expected["devices"] = query("SELECT * FROM devices WHERE false", lake)

    def without(table, column):
        return table.set_column(table.column_names.index(column), column, pa.nulls(len(table), table[column].type))

    for path in lake.glob("events/*"):
        pq.write_table(pq.read_table(path).drop_columns("self_ns"), path)
    expected["events"] = without(expected["events"], "self_ns")
    old, new, _empty = sorted(lake.glob("node_stats/*"), key=lambda path: (path.stem == "empty", path))
    old_rows, new_rows = pq.read_table(old), pq.read_table(new)
    pq.write_table(old_rows.drop_columns("op_type"), old)
    pq.write_table(new_rows.append_column("from_the_future", new_rows["run"]), new)
    expected["node_stats"] = pa.concat_tables([without(old_rows, "op_type"), new_rows], promote_options="default")
    shutil.rmtree(lake / "devices")

    engine = attach(new_engine(), lake, exits=(0, 3))
    assert [name for name, table in expected.items() if len(table) == 0] == ["host_transfers", "devices"]
    for name, table in expected.items():
        assert_same_rows(engine.table(f"SELECT * FROM {name}"), table, name)
    assert engine.table("SELECT max(self_ns) AS ns FROM ops WHERE event_id >= 0").to_pylist() == [{"ns": None}]


# Each has a neighbour that it would match if it were taken for a pattern.
ODD_FOLDERS = {
    'it\'s "a"; -- b\n%20 ☃ ${x}#': "other",
    "a*[b]?{c,d}": "aab!c",
    "back\\slash": "back]slash",
    "10:30 [x]": "10:30 x",
}


@pytest.mark.parametrize("name", ODD_FOLDERS)
def test_any_relative_path_is_taken_literally(new_engine, tmp_path, name):
    for folder, micros in [(name, 1), (ODD_FOLDERS[name], 2)]:
        steplake("export", "--parquet", tmp_path / folder, made.write(tmp_path / "a.pb", made.step_stats([micros])))
    engine = attach(new_engine(), name, cwd=tmp_path)
    assert engine.table("SELECT self_ns FROM ops").to_pylist() == [{"self_ns": 1000}]
