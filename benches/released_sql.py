"""The SQL of the analyses as an earlier release had it, from git. DuckDB is timed on that, so that a change to
today's SQL cannot move the mark."""

import re
import subprocess
from pathlib import Path

RELEASE = "7fdedd2"
INCLUDE = re.compile(r"^-- @include (\w+)$", re.MULTILINE)
PARAMETER = re.compile(r"^-- @param (\w+) \w+ = ([^:]+):", re.MULTILINE)


def git(*arguments: str) -> str:
    folder = Path(__file__).resolve().parent.parent
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout


def names() -> list[str]:
    stems = (Path(path).stem for path in git("ls-tree", "--name-only", RELEASE, "queries/").split())
    return [stem for stem in stems if not stem.startswith("_")]


def with_fragments(stem: str) -> str:
    return INCLUDE.sub(lambda match: with_fragments(match[1]), git("show", f"{RELEASE}:queries/{stem}.sql"))


def statement(name: str) -> str:
    """With the default of each parameter. A file's own default comes before a fragment's."""
    text = with_fragments(name)
    defaults = dict(reversed(PARAMETER.findall(text)))
    code = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("--"))
    return re.sub(r"\$(\w+)", lambda match: defaults[match[1]], code)
