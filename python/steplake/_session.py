"""Opening profiles, and asking questions of them."""

from __future__ import annotations

import numbers
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any, TypeAlias

from . import _native
from ._errors import UsageError
from ._outcome import Diagnostic, Outcome, outcome_of, warn, warn_of
from ._progress import Progress, Watcher, watching
from ._report import Report
from ._result import Result
from ._sources import Labels, Location, Patterns, Reading, Sources, Steps, label_pairs, path_text, patterns, step_ranges
from ._summary import Finding, Summary, run_summary_of

Scalar: TypeAlias = bool | int | float | str | date | None

INT64_RANGE = range(-(2**63), 2**63)


def open(
    sources: Sources,
    *,
    runs: Patterns | None = None,
    labels: Labels | None = None,
    captures: Patterns | None = None,
    hosts: Patterns | None = None,
    devices: Patterns | None = None,
    steps: Steps | None = None,
    input_type: str | None = None,
    strict: bool = False,
    step_marker: str | None = None,
    threads: int | None = None,
    memory_limit_bytes: int | None = None,
    progress: Progress = None,
) -> Session:
    """Open profiles or datasets. Raw files are decoded when a question first needs them.

    Args:
        sources: A file, a folder, a glob, a dataset, an `s3://` or `gs://` URL, or the bytes of a
            profile. It can also be a list of those, or a dictionary from the names of runs to bytes.
        runs: Keep the runs with these names, or that match these globs.
        labels: Keep the sources that were exported with these labels. A list gives alternatives.
        captures: Keep these captures, and the profiles that are in none.
        hosts: Keep these hosts, such as `"rank 3"`.
        devices: Keep these devices, such as `"GPU:1"`, and the rows that have none.
        steps: Keep these steps, such as `7` or `range(10, 13)`. None of them is taken for warm-up.
        input_type: Say what the files hold, such as `"xspace"`, instead of detecting it.
        strict: Raise an error for damaged input, instead of a warning.
        step_marker: Take each event or function call of this name for a step.
        threads: The default is every core, up to 16.
        memory_limit_bytes: Spill to disk past this much memory.
        progress: By default, work that lasts over a second shows a line on a terminal or in a
            notebook. `True` and `False` force that. A function is called with the bytes read so
            far and the bytes to read, several times a second.
    """
    if memory_limit_bytes is not None and memory_limit_bytes <= 0:
        raise UsageError(f"`memory_limit_bytes` must be above 0, not {memory_limit_bytes}")
    reading = Reading(
        input_type,
        strict,
        step_marker,
        threads,
        runs=patterns("runs", runs),
        labels=label_pairs(labels),
        captures=patterns("captures", captures),
        hosts=patterns("hosts", hosts),
        devices=patterns("devices", devices),
        steps=step_ranges(steps),
    )
    with watching(progress) as watcher:
        native = _native.Session(reading.of(sources), memory_limit_bytes, watcher)
    return Session(native, reading, progress)


class Session:
    """Profiles to ask questions of, as `open` gives them. Several threads may share one.

    It holds threads and decoded rows until it is closed, or no longer referred to.
    """

    def __init__(self, native: _native.Session, reading: Reading, progress: Progress) -> None:
        self._native: _native.Session | None = native
        self._reading = reading
        self._progress = progress
        self._warned: set[Diagnostic] = set()
        self._warned_lock = threading.Lock()

    def sql(self, sql: str, /, **parameters: Scalar | Iterable[Scalar]) -> Result:
        """Run SQL, and give the rows of its last statement.

        Each keyword is the value of a `$name` in the SQL. A list can follow `IN`:

            session.sql("SELECT * FROM ops WHERE run IN $runs LIMIT $top", runs=["a", "b"], top=5)
        """
        values = [(name, _sql_value(name, value)) for name, value in parameters.items()]
        with self._asking() as (native, watcher):
            return Result(native.sql(sql, values, watcher), self._progress)

    def analyze(self, analysis: Location, /, **parameters: bool | int | float | str | None) -> Result:
        """Run one of `steplake.analyses()` by its name, or a `.sql` file of your own.

        The keywords set its parameters, and `None` leaves one at its default.
        """
        values = [(name, str(value)) for name, value in parameters.items() if value is not None]
        is_file = isinstance(analysis, os.PathLike) or analysis.lower().endswith(".sql")
        with self._asking() as (native, watcher):
            rows, absence = native.analyze(path_text(analysis), is_file, values, watcher)
        return Result(rows, self._progress, absence)

    def summary(self) -> Summary:
        """Each run's findings, its step time and where that goes, its top ops and its peak memory."""
        with self._asking() as (native, watcher):
            runs, rows = native.summary(watcher)
        return Summary(tuple(map(run_summary_of, runs)), Result(rows))

    def findings(self) -> list[Finding]:
        """What to fix in each run, the most important first. `analyze("findings")` gives them as rows."""
        return self.summary().findings

    def runs(self) -> Result:
        """A row for each run, with its labels, time, hardware, step time and peak memory."""
        return self.analyze("runs")

    def report(self, path: Location | None = None, *, trend_by: str | None = None) -> Report:
        """Make the HTML report, and write it to `path` if there is one.

        `trend_by` adds a chart of step time and peak memory over the runs, in order of `"time"` or
        of the label with that key. A report of more than 8 runs always has such a chart.
        """
        file = None if path is None else path_text(path)
        with self._asking() as (native, watcher):
            page, notes = native.report(file, trend_by, watcher)
        return Report(page, file, tuple(notes))

    def timeline(self, path: Location) -> int:
        """Write a timeline for ui.perfetto.dev, and return its number of events.

        It is compressed if the name ends in `.gz`. It shows the runs and the steps that `open` chose.
        """
        if self._reading.captures or self._reading.hosts or self._reading.devices:
            raise UsageError("a timeline cannot be narrowed by `captures`, `hosts` or `devices`. Open without them")
        with watching(self._progress) as watcher:
            event_count, untimed_count, outcome = self._open().timeline(path_text(path), self._reading.steps, watcher)
        self._warn_once(outcome_of(outcome))
        if untimed_count:
            warn(f"the timeline leaves out the rows that have no start or duration: {untimed_count:,}")
        return event_count

    @property
    def outcome(self) -> Outcome:
        """The counts and the problems of the latest reading of the files."""
        return outcome_of(self._open().outcome())

    def close(self) -> None:
        """Let go of the threads and the decoded rows. Results stay readable."""
        self._native = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._native is None:
            return "<steplake.Session, closed>"
        names = self._native.run_names
        return f"<steplake.Session of {repr(names[0]) if len(names) == 1 else f'{len(names)} runs'}>"

    def _measure(self, include_warmup: bool) -> _native.Side:
        with self._asking() as (native, watcher):
            return native.measure(include_warmup, watcher)

    def _open(self) -> _native.Session:
        native = self._native
        if native is None:
            raise UsageError("the session is closed. Call `steplake.open` again")
        return native

    @contextmanager
    def _asking(self) -> Iterator[tuple[_native.Session, Watcher | None]]:
        native = self._open()
        with watching(self._progress) as watcher:
            yield native, watcher
        self._warn_once(outcome_of(native.outcome()))

    def _warn_once(self, outcome: Outcome) -> None:
        with self._warned_lock:
            new = [diagnostic for diagnostic in outcome.diagnostics if diagnostic not in self._warned]
        warn_of(new)
        # This comes last, so that a warning which is turned into an error fails every question.
        with self._warned_lock:
            self._warned.update(new)


def _sql_value(name: str, value: object) -> Any:
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, numbers.Integral):
        if int(value) not in INT64_RANGE:
            raise UsageError(f"`{name}` does not fit in a BIGINT: {value}")
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | Mapping):
        return [_sql_value(name, item) for item in value]
    kind = type(value).__name__
    raise UsageError(f"`{name}` is of type {kind}. Give text, a number, a bool, a date, None, or a list of those")
