"""Writing a dataset, and its upkeep."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from . import _native
from ._errors import UsageError
from ._outcome import Diagnostic, Outcome, outcome_of, warn, warn_of
from ._progress import Progress, watching
from ._sources import Labels, Location, Patterns, ProfileFile, Reading, Sources, label_pairs, path_text, patterns
from ._time import to_unix_us


def export(
    sources: Sources,
    *,
    parquet: Location | None = None,
    arrow: Location | None = None,
    run: str | None = None,
    only_runs: Patterns | None = None,
    labels: Mapping[str, str | int] | None = None,
    drop_labels: str | Iterable[str] = (),
    compression: Literal["zstd", "snappy", "gzip", "none"] | None = None,
    compatible: bool = False,
    replace: bool = False,
    sync: bool = True,
    input_type: str | None = None,
    strict: bool = False,
    step_marker: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Outcome:
    """Create or update a dataset. Sources that it holds already are skipped.

    Args:
        sources: What to read, as for `open`, or a list of the files that `files` gave.
        parquet: The folder or bucket URL of a dataset of Parquet files.
        arrow: The same, for Arrow IPC files. Give either this or `parquet`.
        run: The name of the run, or a prefix for the names where there are several.
        only_runs: Take only the runs with these names, or that match these globs.
        labels: Labels to store with the sources. Their other stored labels stay.
        drop_labels: The keys of stored labels to take off the sources.
        compression: The default is zstd, or snappy with `compatible`.
        compatible: Write only the encodings that old readers know, such as fastparquet.
        replace: First drop whatever else the dataset holds of these runs, and write every source again.
        sync: Wait for the disk, so that a finished export outlasts a power cut.
        input_type, strict, step_marker, threads, progress: As for `open`.
    """
    destinations = [place for place in (parquet, arrow) if place is not None]
    if len(destinations) != 1:
        raise UsageError("give one destination: either `parquet` or `arrow`")
    if arrow is not None and (compression or compatible):
        raise UsageError("`compression` and `compatible` apply only to Parquet")
    reading = Reading(input_type, strict, step_marker, threads, run_name=run, runs=patterns("only_runs", only_runs))
    reading.stored_labels = {key: str(value) for key, value in (labels or {}).items()}
    what_to_read = reading.of(sources)
    if replace and what_to_read["listed"]:
        raise UsageError("`replace` would drop the files of these runs that are not in the list. Give the folders")
    writing = {
        "destination": path_text(destinations[0]),
        "is_arrow": arrow is not None,
        "compression": compression or ("snappy" if compatible else "zstd"),
        "compatible": compatible,
        "replace": replace,
        "sync": sync,
        "drop_labels": [drop_labels] if isinstance(drop_labels, str) else list(drop_labels),
    }
    with watching(progress) as watcher:
        outcome = outcome_of(_native.export(what_to_read, writing, watcher))
    warn_of(outcome.diagnostics)
    return outcome


def files(
    sources: Sources, *, run: str | None = None, input_type: str | None = None, progress: Progress = None
) -> list[ProfileFile]:
    """List the profile files that an export would read. Several workers can then export a part of the list each."""
    with watching(progress) as watcher:
        found, outcome = _native.files(Reading(input_type, run_name=run).of(sources), watcher)
    warn_of(outcome_of(outcome).diagnostics)
    return [ProfileFile(**file) for file in found]


@dataclass(frozen=True)
class RemovedSource:
    """A source that `remove` dropped, or would drop."""

    run: str
    path: str
    """The file that it was exported from."""
    stored_bytes: int


def remove(
    dataset: Location,
    *,
    runs: Patterns | None = None,
    labels: Labels | None = None,
    before: date | str | None = None,
    dry_run: bool = False,
) -> list[RemovedSource]:
    """Drop the sources of a dataset that match all that is given, and list them.

    Args:
        dataset: Its folder or bucket URL.
        runs, labels: As for `open`.
        before: Only what was recorded before this date or time. It is in UTC unless it has a zone.
        dry_run: List the sources, and remove nothing.
    """
    before_unix_us = None if before is None else to_unix_us(before)
    removed = _native.remove(path_text(dataset), patterns("runs", runs), label_pairs(labels), before_unix_us, dry_run)
    return [RemovedSource(**source) for source in removed]


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if there is no damage."""

    file_count: int
    unhashed_count: int
    """The files that an older version wrote with no hash. They are only decoded, which misses some damage."""
    damage: tuple[Diagnostic, ...]

    def __bool__(self) -> bool:
        return not self.damage


def verify(dataset: Location, *, progress: Progress = None) -> Verification:
    """Check every stored byte of a dataset. Each damaged file also gives a `DamageWarning`."""
    with watching(progress) as watcher:
        found = _native.verify(path_text(dataset), watcher)
    parts: dict[str, Any] = {"damage": tuple(Diagnostic(**each) for each in found["damage"])}
    verification = Verification(**found | parts)
    warn_of(verification.damage)
    return verification


def ddl(dataset: Location, engine: Literal["duckdb", "spark"] = "duckdb") -> list[str]:
    """The statements that attach a Parquet dataset in another engine, to be run in order."""
    statements, cautions, outcome = _native.ddl(path_text(dataset), engine)
    warn_of(outcome_of(outcome).diagnostics)
    for caution in cautions:
        warn(caution)
    return statements
