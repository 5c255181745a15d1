"""Threads, Ctrl-C, progress and forks. An endless query stands for long work, so that nothing is timed."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pytest
from made import ENDLESS, LOGS, only_value, run_python, trace

import steplake

# The kept rows come at once, and then no more for days.
STALLING = "SELECT value FROM range(100000000000000) WHERE value < 4500000 OR value % 99999999999999 = 0"


def press_ctrl_c_soon():
    """From a Python thread, which can only run if the call has released the GIL."""
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()


def test_ctrl_c_ends_a_query_and_keeps_the_session(session):
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        session.sql(ENDLESS)
    assert only_value(session.sql("SELECT count(*) FROM ops")) == 16


@pytest.mark.parametrize("read", [steplake.Result.to_arrow, lambda result: list(result.batches())])
def test_ctrl_c_ends_the_reading_of_a_stream(session, read):
    result = session.sql(STALLING)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        read(result)


def test_ctrl_c_ends_a_stream_that_another_library_reads(session):
    result = session.sql(STALLING)
    with pytest.raises((pyarrow.ArrowException, KeyboardInterrupt)):
        press_ctrl_c_soon()
        pyarrow.table(result)


def test_an_interrupted_export_leaves_a_sound_dataset_that_the_next_one_completes(tmp_path):
    profiles = {f"run_{index}": trace(600 + index, steps=200) for index in range(30)}

    def press_ctrl_c_after_the_first_commit(done_bytes, total_bytes):
        if list(tmp_path.glob("sources/????????????????.parquet")):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        steplake.export(profiles, parquet=tmp_path, threads=1, progress=press_ctrl_c_after_the_first_commit)
    outcome = steplake.export(profiles, parquet=tmp_path, sync=False)
    assert 0 < outcome.sources_unchanged < 30
    assert steplake.verify(tmp_path)
    assert only_value(steplake.open(tmp_path).sql("SELECT count(*) FROM ops")) == 30 * 200 * 2


def test_progress_counts_the_bytes_of_the_files(tmp_path):
    profiles = {f"run_{index}": trace(600 + index, steps=200) for index in range(20)}
    calls = []
    steplake.export(profiles, parquet=tmp_path, threads=1, progress=lambda *figures: calls.append(figures))
    all_bytes = sum(map(len, profiles.values()))
    assert any(0 < done_bytes < total_bytes == all_bytes for done_bytes, total_bytes in calls)


def test_the_line_of_progress_is_shown_when_asked_for_and_then_cleared(capsys, monkeypatch):
    monkeypatch.setattr("steplake._progress.DELAY_S", 0)
    for progress, is_shown in [(True, True), (None, False)]:
        session = steplake.open(trace(), progress=progress)
        with pytest.raises(KeyboardInterrupt):
            press_ctrl_c_soon()
            session.sql(ENDLESS)
        text = capsys.readouterr().err
        assert ("steplake: working" in text) == is_shown
        assert not is_shown or text.split("\r")[-2].isspace()


def test_threads_share_a_session_and_a_dataset(tmp_path):
    session = steplake.open(trace())

    def work(index):
        steplake.export(trace(), parquet=tmp_path, run=f"run_{index}")
        column = ["self_ns", "duration_ns"][index % 2]
        return only_value(session.sql(f"SELECT sum({column}) + $index FROM ops", index=index))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [8 * 900_000 + index for index in range(8)]
    assert len(list(steplake.open(tmp_path).runs())) == 8


def test_a_forked_child_gets_an_error_and_leaves_the_parent_whole():
    code = """
import gc, os, steplake, sys
session = steplake.open(sys.argv[1], memory_limit_bytes=16 << 20)
count = "SELECT count(DISTINCT run) AS runs FROM ops"
short, long = session.sql(count), session.sql("SELECT value FROM range(5000000)")
if os.fork() == 0:
    for use in [session.summary, long.batches]:
        try:
            use()
        except steplake.ForkError:
            print("refused")
    del session, long, use
    gc.collect()
    print(list(short), list(steplake.open(sys.argv[1]).sql(count)), flush=True)
    os._exit(0)
os.wait()
ranks = session.sql("SELECT max(rank) AS n FROM (SELECT rank() OVER (ORDER BY -value) AS rank FROM range(800000))")
print(list(ranks))
"""
    lines = run_python(code, LOGS).stdout.splitlines()
    assert lines == ["refused", "refused", "[{'runs': 3}] [{'runs': 3}]", "[{'n': 800000}]"]


def test_the_command_has_its_exit_codes():
    def command(*arguments):
        return subprocess.run([sys.executable, "-m", "steplake", *arguments], capture_output=True, text=True)

    assert command("--version").stdout == f"steplake {steplake.__version__}\n"
    assert command("diff", "--check", LOGS / "baseline", LOGS / "wide").returncode == 4
    wrong = command("summary")
    assert (wrong.returncode, "Usage: steplake summary" in wrong.stderr) == (2, True)


def test_ctrl_c_ends_the_command_without_a_traceback():
    arguments = ["query", "--format=csv", "SELECT value FROM range(100000000000000)", LOGS]
    with subprocess.Popen(["steplake", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"value\n"
        command.send_signal(signal.SIGINT)
        _, errors = command.communicate(timeout=120)
    assert (command.returncode, errors) == (130, b"")
