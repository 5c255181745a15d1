"""Runs the blocks of docs/engines.md, section by section, as a reader would."""

import os
import re
import subprocess

import duckdb
import pytest
from support import ROOT, STEPLAKE, TIMEOUT_SECONDS, assert_same_dataset, new_duckdb, query, table_of

PAGE = (ROOT / "docs/engines.md").read_text()
SECTIONS = {text.split("\n")[0].strip("# "): text for text in PAGE.split("\n## ") if "```" in text}
ENGINES = ["DuckDB", "Spark", "pandas", "Polars"]


def run_section(title):
    """Returns the names that its Python has defined."""
    names = {}
    for language, code in re.findall(r"```(\w*)\n(.*?)```", SECTIONS[title], re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True, timeout=TIMEOUT_SECONDS)
    return names


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, target in {"samples": ROOT / "samples", "spark": ROOT / "spark", "bin/steplake": STEPLAKE}.items():
        (tmp_path / name).symlink_to(target)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    run_section("Other engines")
    return tmp_path


def test_no_section_is_left_out():
    assert list(SECTIONS) == ["Other engines", *ENGINES, "Exporting on a cluster"]


@pytest.mark.parametrize("title", ENGINES)
def test_a_recipe_gives_steplakes_answer(title, checkout, request, monkeypatch):
    if title == "Spark":
        request.getfixturevalue("spark")
    connection = new_duckdb()
    monkeypatch.setattr(duckdb, "connect", lambda: connection)
    names = run_section(title)
    expected = query("SELECT run, sum(self_ns) AS ns FROM ops WHERE kind = 'compute' GROUP BY run", "lake").to_pydict()
    assert len(expected["run"]) > 5
    actual = names["by_run"]
    assert dict(zip(actual["run"], actual["ns"], strict=True)) == dict(zip(*expected.values(), strict=True))
    if title == "DuckDB":
        assert list(names["top_ops"]["name"]) == table_of("analyze", "top_ops", "lake")["name"].to_pylist()


def test_the_cluster_recipes_equal_a_single_export(checkout):
    run_section("Exporting on a cluster")
    assert_same_dataset(checkout / "cluster-lake", checkout / "lake")
    assert_same_dataset(checkout / "shared-lake", checkout / "lake")
