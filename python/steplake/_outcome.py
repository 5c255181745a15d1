"""What came of reading, and its problems as warnings."""

from __future__ import annotations

import inspect
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import DamageWarning, ProfileWarning
from ._text import printable

MAX_WARNINGS_OF_A_KIND = 10


@dataclass(frozen=True)
class Diagnostic:
    """A problem with one file. The manual's page on diagnostics explains each `code`."""

    path: str
    byte_offset: int | None
    severity: Literal["info", "warning", "error"]
    code: str
    message: str

    def __str__(self) -> str:
        place = self.path if self.byte_offset is None else f"{self.path}, byte {self.byte_offset}"
        return printable(f"{place}: {self.message}")


@dataclass(frozen=True)
class Outcome:
    """The counts and the problems of one export, or of a session's latest reading of its files."""

    sources_read: int
    sources_unchanged: int
    """The sources that an export skipped, because the dataset has them already."""
    files_passed_over: int
    """The files in folders that are not profiles."""
    files_repeated: int
    """The files that are copies of another input, and were read once."""
    bytes_read: int
    profiles: int
    rows_written: int
    bytes_written: int
    is_damaged: bool
    """Whether some input was damaged or unreadable. The command exits with 3 in that case."""
    diagnostics: tuple[Diagnostic, ...]


def outcome_of(fields: dict[str, Any]) -> Outcome:
    parts: dict[str, Any] = {"diagnostics": tuple(Diagnostic(**each) for each in fields["diagnostics"])}
    return Outcome(**fields | parts)


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    counts: Counter[str] = Counter()
    for diagnostic in diagnostics:
        if diagnostic.severity == "info":
            continue
        counts[diagnostic.code] += 1
        if counts[diagnostic.code] <= MAX_WARNINGS_OF_A_KIND:
            warning = (DamageWarning if diagnostic.severity == "error" else ProfileWarning)(str(diagnostic))
            warning.diagnostic = diagnostic
            _warn_caller(warning)
    for code, count in counts.items():
        if count > MAX_WARNINGS_OF_A_KIND:
            warn(
                f"and {count - MAX_WARNINGS_OF_A_KIND} more of kind `{code}`. The outcome's `diagnostics` has them all"
            )


def warn(message: str) -> None:
    _warn_caller(ProfileWarning(printable(message)))


def _warn_caller(warning: ProfileWarning) -> None:
    """The warning names the user's line, however deep in this package it was raised."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in (__package__, "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
