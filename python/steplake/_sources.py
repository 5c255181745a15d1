"""The ways to say what to read, and their one form for the native library."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

from ._errors import UsageError

MAX_THREADS = 1024


@dataclass(frozen=True)
class ProfileFile:
    """A file that `files` found. `export` takes a list of these, and keeps their runs."""

    run: str
    path: str
    format: str | None
    """How it is encoded. `None` if it cannot be read."""
    input_type: str | None
    """What it holds, such as `XSpace`. `None` if it cannot be read."""
    size_bytes: int
    is_named: bool
    """Whether it was named itself, and not found in a folder."""


Location: TypeAlias = str | os.PathLike[str]
Content: TypeAlias = bytes | bytearray | memoryview
Sources: TypeAlias = Location | Content | Iterable[Location | Content | ProfileFile] | Mapping[str, Content]
Patterns: TypeAlias = str | Iterable[str]
Labels: TypeAlias = Mapping[str, str | int | Iterable[str | int]]
Steps: TypeAlias = int | range | Iterable[int | range]


@dataclass
class Reading:
    """`Reading` in `python/src/options.rs` has the same fields."""

    input_type: str | None = None
    strict: bool = False
    step_marker: str | None = None
    threads: int | None = None
    run_name: str | None = None
    stored_labels: dict[str, str] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    labels: list[tuple[str, str]] = field(default_factory=list)
    captures: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    steps: list[tuple[int, int]] = field(default_factory=list)

    def of(self, sources: Sources) -> dict[str, Any]:
        if self.threads is not None and not 1 <= self.threads <= MAX_THREADS:
            raise UsageError(f"`threads` must be from 1 to {MAX_THREADS}, not {self.threads}")
        if "" in (self.run_name, self.step_marker, *self.stored_labels):
            raise UsageError("the name of a run, a step marker or a label cannot be empty")
        return asdict(self) | {"threads": self.threads or 0} | _places(sources)


def _places(sources: Sources) -> dict[str, Any]:
    if isinstance(sources, Mapping):
        if not all(isinstance(content, Content) for content in sources.values()):
            raise UsageError("a dictionary of sources maps the name of each run to the bytes of its profile")
        return {"sources": [(name, bytes(content)) for name, content in sources.items()], "listed": []}
    given = [sources] if isinstance(sources, str | os.PathLike | Content) else list(sources)
    if not given:
        raise UsageError("give at least one source")
    places: list[str | tuple[str, bytes]] = []
    listed = []
    for position, source in enumerate(given, 1):
        if isinstance(source, ProfileFile):
            listed.append((source.run, source.path, source.is_named))
        elif isinstance(source, Content):
            places.append(("profile" if len(given) == 1 else f"profile_{position}", bytes(source)))
        else:
            places.append(path_text(source))
    return {"sources": places, "listed": listed}


def path_text(location: Location) -> str:
    # No shell has expanded a leading ~ here.
    return os.path.expanduser(os.fsdecode(location))


def patterns(argument: str, given: Patterns | None) -> list[str]:
    if given is None:
        return []
    return _some(argument, [given] if isinstance(given, str) else list(given))


def label_pairs(given: Labels | None) -> list[tuple[str, str]]:
    pairs = []
    for key, values in (given or {}).items():
        alternatives = [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
        pairs += [(key, str(value)) for value in _some(f"labels[{key!r}]", alternatives)]
    return pairs


def step_ranges(given: Steps | None) -> list[tuple[int, int]]:
    """The first and the last step of each range."""
    if given is None:
        return []
    ranges = []
    for part in [given] if isinstance(given, range) or not isinstance(given, Iterable) else given:
        if not isinstance(part, range):
            ranges.append((operator.index(part),) * 2)
        elif part.step == 1 and part:
            ranges.append((part.start, part.stop - 1))
        else:
            ranges += [(step, step) for step in part]
    return _some("steps", ranges)


def _some(argument: str, items: list[Any]) -> list[Any]:
    """An empty list often comes from a search that found nothing, and must not stand for everything."""
    if not items:
        raise UsageError(f"`{argument}` is empty, so it chooses nothing. Leave it out to choose everything")
    return items
