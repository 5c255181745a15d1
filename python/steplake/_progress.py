"""Showing that long work goes on."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from . import _native

Watcher: TypeAlias = Callable[[int, int], object]
Progress: TypeAlias = bool | Watcher | None

# Quicker work shows nothing.
DELAY_S = 1.0
REDRAW_S = 0.2
LINE_WIDTH = 60


@contextmanager
def watching(progress: Progress) -> Iterator[Watcher | None]:
    """The function that the native library calls, from the calling thread, while it works."""
    if callable(progress):
        yield progress
    elif progress or (progress is None and _has_viewer()):
        line = _Line()
        try:
            yield line.draw
        finally:
            line.clear()
    else:
        yield None


def _has_viewer() -> bool:
    """Whether standard error is a terminal or a notebook's cell, and not a log."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


class _Line:
    def __init__(self) -> None:
        self._start_s = time.monotonic()
        self._next_draw_s = DELAY_S
        self._is_shown = False

    def draw(self, done_bytes: int, total_bytes: int) -> None:
        elapsed_s = time.monotonic() - self._start_s
        if elapsed_s < self._next_draw_s:
            return
        self._next_draw_s = elapsed_s + REDRAW_S
        work = "working"
        if done_bytes < total_bytes:
            work = f"reading {_native.format_bytes(done_bytes)} of {_native.format_bytes(total_bytes)}"
        self._show(f"steplake: {work}, {elapsed_s:.0f} s")

    def clear(self) -> None:
        if self._is_shown:
            self._show("")

    def _show(self, text: str) -> None:
        self._is_shown = True
        print(text.ljust(LINE_WIDTH), end="\r", file=sys.stderr, flush=True)
