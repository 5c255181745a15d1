"""The PySpark job, on two executor processes."""

import json
import shutil

import made
import pytest
import steplake_export
from pyspark import cloudpickle
from support import SAMPLES, STEPLAKE, assert_same_dataset, steplake

# Under spark-submit the job is `__main__`, which Spark ships by value without being asked.
cloudpickle.register_pickle_by_value(steplake_export)


@pytest.fixture
def sources(tmp_path):
    """Two trees whose run names clash, with a copy, a log that has just begun, a damaged log and two bad files."""
    shutil.copytree(SAMPLES / "recorded", tmp_path / "a/logs")
    shutil.copy(tmp_path / "a/logs/cnn/step_stats.pb", tmp_path / "a/logs/cnn/copy.pb")
    log = next(SAMPLES.glob("recorded/logs/**/*tfevents*")).read_bytes()
    made.write(tmp_path / "b/logs/cnn/events.out.tfevents.1.damaged", log[:5000] + b"junk" + log[5004:])
    made.write(tmp_path / "b/logs/new/events.out.tfevents.2.begun", b"")
    made.write(tmp_path / "b/logs/bad/host.xplane.pb", b"\xff" * 999)
    return [tmp_path / "a/logs", tmp_path / "b/logs", made.write(tmp_path / "notes.txt", "Not a profile")]


def test_the_dataset_equals_a_single_export_even_when_tasks_die(spark, sources, tmp_path, capsys):
    # A task's first attempt loses a commit and dies, as if killed just before writing it.
    flaky = made.write(
        tmp_path / "flaky-steplake",
        f"""#!/bin/bash
        [ "$1" = export ] && [ -e {tmp_path}/lake ] || exec {STEPLAKE} "$@"
        lines=$(cat)
        {STEPLAKE} "$@" <<<"$lines"
        code=$?
        pwd >> {tmp_path}/folders
        mkdir {tmp_path}/tried-$(cksum <<<"$lines" | cut -d' ' -f1) 2>/dev/null || exit $code
        path=$(head -1 <<<"$lines" | grep -o '"path":"[^"]*' | cut -d'"' -f4)
        id=$({STEPLAKE} query --format csv "SELECT source_id FROM sources WHERE path = '$path'" {tmp_path}/lake)
        rm {tmp_path}/lake/sources/$(printf %016x $(tail -1 <<<"$id")).parquet && echo >> {tmp_path}/removed
        kill -9 $$
        """,
    )
    flaky.chmod(0o755)
    options = ["--run", "night", "--label", "by=spark", "--compression", "snappy", *map(str, sources)]
    assert steplake_export.main(["--parquet", str(tmp_path / "lake"), "--steplake", str(flaky), *options]) == 0
    single = steplake("export", "--parquet", tmp_path / "single", *options, exits=(3,))

    assert_same_dataset(tmp_path / "lake", tmp_path / "single")
    folders = (tmp_path / "folders").read_text().splitlines()
    assert len(folders) == 2 * len(list(tmp_path.glob("tried-*"))) == 8, "four tasks, each run twice"
    assert (tmp_path / "removed").read_text() == "\n" * 4
    assert len(set(folders)) == 2, "each executor has a folder of its own"
    printed = capsys.readouterr().out
    for name in ["tfevents.1.damaged", "bad/host.xplane.pb", "notes.txt"]:
        assert name in single.stderr and name in printed


def test_what_is_not_a_bad_file_fails_the_job(spark, tmp_path, capsys):
    made.write(tmp_path / "taken/notes.txt", "Not a dataset")
    for dataset, source, message in [("taken", SAMPLES / "made", "not empty"), ("new", tmp_path, "nothing could be")]:
        assert steplake_export.main(["--parquet", str(tmp_path / dataset), "--steplake", str(STEPLAKE), str(source)])
        assert message in capsys.readouterr().err


def test_a_share_of_only_bad_files_is_recorded(tmp_path):
    steplake("export", "--parquet", tmp_path / "lake", SAMPLES / "recorded/config")
    line = json.dumps({"run": "a", "path": str(made.write(tmp_path / "bad.pb", b"\xff" * 99))})
    [problem] = steplake_export.Export(str(tmp_path / "lake"), []).run(str(STEPLAKE), [line], threads=1)
    assert "bad.pb" in problem
    assert len(list(tmp_path.glob("lake/sources/*"))) == 3


def test_an_executor_without_the_mount_fails(tmp_path):
    line, job = json.dumps({"path": str(tmp_path / "gone/a.pb")}), steplake_export.Export(str(tmp_path), [])
    with pytest.raises(steplake_export.ExportError, match=f"cannot see {tmp_path}\\. "):
        job.run_on_executor("steplake", [line], threads=1)
    made.write(tmp_path / "_steplake.json", "{}")
    with pytest.raises(steplake_export.ExportError, match=r"cannot see .*gone"):
        job.run_on_executor("steplake", [line], threads=1)


def test_shares_are_few_and_of_similar_size():
    lines = [json.dumps({"size_bytes": gib << 30}) for gib in [1, 1, 2, 3, 3, 8]]
    shares = steplake_export.share_out(lines, 2)
    assert [[steplake_export.size_bytes(line) >> 30 for line in share] for share in shares] == [[8, 1], [3, 3, 2, 1]]
    assert len(steplake_export.share_out(lines, 100)) == 6
