"""The Python of the manual, of the README and of `examples/`."""

import doctest
import os
import re
import subprocess
import sys

import pytest
from made import LOGS, ROOT

import steplake


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_examples_of_a_page_give_the_output_that_it_shows(page, tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / page).read_text(encoding="utf-8")
    assert "```python" not in text, "only blocks marked pycon are run"
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(doctest.DocTestParser().get_doctest(examples, {}, page, page, 0))
    assert attempted > 0 and failed == 0


def test_every_public_name_has_a_docstring():
    for name in steplake.__all__:
        item = getattr(steplake, name)
        members = [member for key, member in vars(item).items() if not key.startswith("_") and callable(member)]
        # A dataclass with no docstring gets its signature for one.
        assert all(each.__doc__ and not each.__doc__.startswith(f"{name}(") for each in [item, *members]), name


def test_the_notebook_script_finds_the_slow_rank_and_its_op(tmp_path):
    script = ROOT / "examples/find_the_cause.py"
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert re.search(r"rank 1 spends .* in aten::mm", done.stdout)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(("candidate", "exit_code"), [("baseline_again", 0), ("wide", 1)])
def test_the_example_gate_fails_only_on_the_slower_run(candidate, exit_code):
    folders = {"BASE_PROFILE": LOGS / "baseline", "CANDIDATE_PROFILE": LOGS / candidate}
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", ROOT / "examples/test_step_time.py"]
    done = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout
    assert ("Regression: Step time" in done.stdout) == bool(exit_code)
