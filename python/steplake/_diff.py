"""What changed between two sets of runs, and whether it is more than noise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._outcome import warn
from ._page import Grid, Heading, Part, Sentences, Shown
from ._progress import Progress, watching
from ._result import Result
from ._session import Session, open
from ._sources import Sources

SHOWN_OPS = 10


@dataclass(frozen=True)
class Change:
    """One figure on both sides."""

    pair: str | None
    """With `pair_by`, what the two runs have in common."""
    metric: str
    """What is measured, such as `step_time`."""
    name: str | None
    """The op, the allocator or the loop."""
    title: str
    device_type: str | None
    unit: Literal["ns", "bytes"]
    base: float | None
    candidate: float | None
    change: float
    change_percent: float | None
    noise: float | None
    """How large a change the spread of the steps or runs could explain."""
    verdict: str
    """Such as `worse`. The manual's page on diffs lists them."""
    is_regression: bool


@dataclass(frozen=True)
class SettingChange:
    """A setting of a TensorFlow session that differs between the sides."""

    pair: str | None
    name: str
    base: str
    candidate: str


@dataclass(frozen=True, repr=False)
class Diff(Shown):
    """What `diff` gives. It prints as text, and shows as tables in a notebook."""

    headline: str
    is_regression: bool
    """Whether step time, total time or peak memory is worse by more than both the threshold and the noise."""
    is_inconclusive: bool
    """Whether the data cannot tell. `is_regression` is then false, so a strict gate tests both."""
    totals: tuple[Change, ...]
    ops: tuple[Change, ...]
    settings: tuple[SettingChange, ...]
    notes: tuple[str, ...]
    unpaired_runs: tuple[str, ...]
    """With `pair_by`, the runs that were not judged because nothing matches them."""
    rows: Result
    """The same figures as one table, as `steplake diff --format csv` gives them."""

    def _parts(self) -> Iterator[Part]:
        yield Heading(self.headline)
        if self.totals:
            yield _changes("each step", self.totals)
        if self.settings:
            rows = [[_within(it.pair, it.name), it.base, it.candidate] for it in self.settings]
            yield Grid(["setting", "base", "candidate"], rows, ())
        notes = list(self.notes)
        changed = [op for op in self.ops if op.verdict in ("worse", "better", "added", "removed")]
        if changed:
            yield _changes("op", sorted(changed, key=lambda op: -abs(op.change))[:SHOWN_OPS])
        if len(changed) > SHOWN_OPS:
            notes.insert(0, f"The largest {SHOWN_OPS} of {len(changed)} ops that changed. `ops` has them all.")
        if notes:
            yield Sentences(notes)


def diff(
    base: Sources | Session,
    candidate: Sources | Session,
    *,
    threshold_percent: float = 10.0,
    pair_by: str | None = None,
    include_warmup: bool = False,
    seed: int = 0,
    progress: Progress = None,
) -> Diff:
    """Compare step time, memory, ops and configuration, and tell change from noise.

    Args:
        base: The runs from before, as `open` takes them. To choose among runs, give a `Session`.
        candidate: The runs from after.
        threshold_percent: How much worse is a regression. 10 means 10%.
        pair_by: Judge matching runs pair by pair. It is `"name"`, or the key of a label.
        include_warmup: Count the first step of each run too.
        seed: Seeds the shuffles that measure noise.
        progress: As for `open`.
    """
    # A side keeps only its figures, so one side at a time is decoded in memory.
    base_side, candidate_side = (
        (side if isinstance(side, Session) else open(side, progress=progress))._measure(include_warmup)
        for side in (base, candidate)
    )
    with watching(progress) as watcher:
        fields, rows = _native.compare(base_side, candidate_side, threshold_percent, seed, pair_by, watcher)
    if fields["unpaired_runs"]:
        warn(f"these runs were not judged, since nothing matches them: {', '.join(fields['unpaired_runs'])}")
    parts: dict[str, Any] = {
        "totals": tuple(Change(**each) for each in fields["totals"]),
        "ops": tuple(Change(**each) for each in fields["ops"]),
        "settings": tuple(SettingChange(**each) for each in fields["settings"]),
        "notes": tuple(fields["notes"]),
        "unpaired_runs": tuple(fields["unpaired_runs"]),
    }
    return Diff(**fields | parts, rows=Result(rows))


def _within(pair: str | None, title: str) -> str:
    return f"{pair}: {title}" if pair else title


def _changes(heading: str, changes: Sequence[Change]) -> Grid:
    rows = []
    for change in changes:
        show = _native.format_bytes if change.unit == "bytes" else _native.format_duration
        title = f"{change.title} (launch)" if change.metric == "launch_time" else change.title
        rows.append(
            [
                _within(change.pair, title),
                *("" if figure is None else show(figure) for figure in (change.base, change.candidate)),
                "" if change.change_percent is None else f"{change.change_percent:+.1f}%",
                "" if change.noise is None else f"±{show(change.noise)}",
                "REGRESSION" if change.is_regression else change.verdict,
            ]
        )
    return Grid([heading, "base", "candidate", "change", "noise", "verdict"], rows, {1, 2, 3, 4})
