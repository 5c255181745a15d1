"""Exporting, and the upkeep of a dataset."""

from datetime import date, datetime, timedelta, timezone

import duckdb
import pyarrow.parquet
import pytest
from made import START_NS, only_value, trace, write_run

import steplake

DAY_NS = 86_400 * 10**9


@pytest.fixture
def lake(tmp_path):
    lake = tmp_path / "lake"
    steplake.export(trace(), parquet=lake, run="tuesday", labels={"commit": "4f2a", "batch": 64})
    steplake.export({"friday": trace(900, start_ns=START_NS + 3 * DAY_NS)}, parquet=lake, labels={"batch": 128})
    return lake


def labels_by_run(lake, **choice):
    rows = steplake.open(lake, **choice).sql("SELECT run, labels FROM sources")
    return {row["run"]: row["labels"] for row in rows}


def test_runs_are_listed_and_chosen_by_label(lake):
    runs = {row["run"]: row["median_step_ns"] for row in steplake.open(lake).runs()}
    assert runs == {"tuesday": 1_000_000, "friday": 1_300_000}
    assert list(labels_by_run(lake, labels={"batch": 128})) == ["friday"]
    assert len(labels_by_run(lake, labels={"batch": [64, 128]})) == 2


def test_exporting_again_skips_the_rows_and_can_change_labels(lake):
    assert steplake.export(trace(), parquet=lake, run="tuesday").sources_unchanged == 1
    steplake.export(trace(), parquet=lake, run="tuesday", drop_labels="commit")
    assert labels_by_run(lake)["tuesday"] == {"batch": "64"}


def test_replace_drops_the_rest_of_a_run(lake):
    steplake.export(trace(50), parquet=lake, run="tuesday", replace=True, sync=False)
    assert only_value(steplake.open(lake, runs="tuesday").sql("SELECT sum(self_ns) FROM ops")) == 8 * 350_000


def test_duckdb_attaches_the_dataset(lake):
    connection = duckdb.connect()
    for statement in steplake.ddl(lake):
        connection.execute(statement)
    assert connection.sql("SELECT sum(self_ns) FROM ops").fetchall() == [(8 * (900_000 + 1_200_000),)]


@pytest.mark.parametrize(
    ("options", "codec"), [({}, "ZSTD"), ({"compatible": True}, "SNAPPY"), ({"compression": "gzip"}, "GZIP")]
)
def test_the_codec_is_chosen(tmp_path, options, codec):
    steplake.export(trace(steps=500), parquet=tmp_path, **options)
    group = pyarrow.parquet.read_metadata(next(tmp_path.glob("events/*-*.parquet"))).row_group(0)
    assert codec in {group.column(index).compression for index in range(group.num_columns)}


def test_a_dataset_can_be_of_arrow_files_but_not_of_both(tmp_path):
    steplake.export(trace(), arrow=tmp_path)
    assert list(tmp_path.glob("events/*-*.arrow"))
    with pytest.raises(steplake.DatasetError, match="holds arrow files"):
        steplake.export(trace(), parquet=tmp_path)
    with pytest.raises(steplake.UsageError, match="one destination"):
        steplake.export(trace())


def test_a_part_of_the_listed_files_keeps_its_runs(tmp_path):
    for name in ["sweep/a", "sweep/b"]:
        write_run(tmp_path / "logs" / name, trace())
    files = steplake.files(tmp_path / "logs")
    assert [(file.run, file.size_bytes) for file in files] == [("sweep/a", len(trace())), ("sweep/b", len(trace()))]
    steplake.export(files[1:], parquet=tmp_path / "lake")
    assert list(labels_by_run(tmp_path / "lake")) == ["sweep/b"]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("2023-11-14", []),
        (date(2023, 11, 15), ["tuesday"]),
        (datetime(2023, 11, 14, 23), ["tuesday"]),
        (datetime(2023, 11, 14, 23, tzinfo=timezone(timedelta(hours=2))), []),
    ],
)
def test_a_date_is_in_utc_unless_it_has_a_zone(lake, before, expected):
    assert [source.run for source in steplake.remove(lake, before=before, dry_run=True)] == expected
    assert len(labels_by_run(lake)) == 2


def test_remove_needs_to_be_told_what(lake):
    with pytest.raises(steplake.UsageError):
        steplake.remove(lake)
    steplake.remove(lake, runs="fri*")
    assert list(labels_by_run(lake)) == ["tuesday"]


def test_verify_names_a_changed_file(lake):
    assert steplake.verify(lake)
    file = next(lake.glob("events/*-*.parquet"))
    content = bytearray(file.read_bytes())
    content[20] ^= 1
    file.write_bytes(content)
    with pytest.warns(steplake.DamageWarning, match=file.name):
        assert not steplake.verify(lake)


def test_a_report_has_a_trend_by_a_label_that_the_runs_have(lake):
    session = steplake.open(lake)
    assert 'id="trend"' in session.report(trend_by="batch").html
    assert 'id="trend"' not in session.report().html
    with pytest.raises(steplake.NothingChosenError, match="commit"):
        session.report(trend_by="comit")
