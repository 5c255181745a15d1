"""What can be opened, how rows are chosen, and what is said of bad input."""

import gzip
import pickle
import warnings

import numpy
import pytest
from made import LOGS, ROOT, only_value, trace, write_run

import steplake


def runs_of(session):
    return [row["run"] for row in session.sql("SELECT DISTINCT run FROM ops ORDER BY run")]


def test_paths_and_bytes_can_be_mixed(tmp_path):
    folder = write_run(tmp_path / "on_disk", trace())
    assert runs_of(steplake.open(folder)) == runs_of(steplake.open(str(folder))) == ["on_disk"]
    for content in [trace(), bytearray(trace()), memoryview(trace()), gzip.compress(trace())]:
        assert runs_of(steplake.open(content)) == ["profile"]
    assert runs_of(steplake.open([folder, trace(700)])) == ["on_disk", "profile_2"]
    assert runs_of(steplake.open(tmp_path.glob("on_*"))) == ["on_disk"]


def test_a_dictionary_names_the_runs_of_bytes():
    profiles = {"train_a": trace(), "train_b": trace(700), "eval": trace(800)}
    assert runs_of(steplake.open(profiles, runs="train*")) == ["train_a", "train_b"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_run(tmp_path / "job", trace())
    assert runs_of(steplake.open("~/job")) == ["job"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (4, [4]),
        (numpy.int64(4), [4]),
        (range(4, 6), [4, 5]),
        (range(4, 9, 2), [4, 6, 8]),
        ([3, range(9, 99)], [3, 9, 10]),
    ],
)
def test_steps_are_chosen_as_python_counts_them(steps, expected):
    rows = steplake.open(trace(), steps=steps).sql("SELECT DISTINCT step FROM ops ORDER BY step")
    assert [row["step"] for row in rows] == expected


def test_hosts_and_devices_are_chosen(tmp_path):
    for rank, slow_us in enumerate([600, 900]):
        write_run(tmp_path, trace(slow_us, rank=rank), f"rank{rank}.json")
    longest = "SELECT max(self_ns) FROM ops"
    assert only_value(steplake.open(tmp_path, hosts="rank 0").sql(longest)) == 600_000
    streams = steplake.open(ROOT / "samples/made/gpu_streams.pbtxt", devices=["GPU:0"])
    assert only_value(streams.sql("SELECT sum(self_ns) FROM ops WHERE kind = 'compute'")) == 700_000


@pytest.mark.parametrize("choice", [{"runs": []}, {"hosts": []}, {"steps": range(0)}, {"labels": {"commit": []}}])
def test_an_empty_choice_does_not_choose_everything(choice):
    with pytest.raises(steplake.UsageError, match="is empty"):
        steplake.open(trace(), **choice)


def test_a_choice_that_matches_nothing_names_what_there_is():
    with pytest.raises(steplake.NothingChosenError, match="wide"):
        steplake.open(LOGS, runs=["wid"])


def test_a_wrong_path_or_content_fails_at_once(tmp_path):
    with pytest.raises(steplake.NoDataError, match="no_such_folder"):
        steplake.open(tmp_path / "no_such_folder")
    with pytest.raises(steplake.NoDataError):
        steplake.open(b"plain words, and no profile")


@pytest.mark.parametrize("options", [{"threads": 0}, {"input_type": "pdf"}, {"memory_limit_bytes": -1}])
def test_a_wrong_option_is_a_value_error(options):
    with pytest.raises(ValueError) as raised:
        steplake.open(trace(), **options)
    assert isinstance(raised.value, steplake.Error)


@pytest.fixture
def with_a_bad_checksum(tmp_path):
    log = max((LOGS / "wide").iterdir(), key=lambda file: file.stat().st_size)
    content = bytearray(log.read_bytes())
    content[-10] ^= 1
    return write_run(tmp_path / "job", content, log.name)


def test_damage_is_one_warning_at_the_callers_line(with_a_bad_checksum):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        session = steplake.open(with_a_bad_checksum)
        session.findings()
        session.sql("SELECT * FROM allocations")
    [warning] = caught
    assert (warning.category, warning.filename) == (steplake.DamageWarning, __file__)
    assert warning.message.diagnostic.code == "bad_checksum"
    assert session.outcome.is_damaged


def test_strict_reading_raises_an_error_that_can_cross_processes(with_a_bad_checksum):
    with pytest.raises(steplake.DamagedInputError, match="checksum") as raised:
        steplake.open(with_a_bad_checksum, strict=True).summary()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_closed_session_refuses_questions_but_its_results_stay():
    with steplake.open(trace()) as session:
        result = session.sql("SELECT count(*) FROM ops")
    assert only_value(result) == 16
    with pytest.raises(steplake.UsageError, match="closed"):
        session.summary()
