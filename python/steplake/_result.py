"""The rows of a query or an analysis."""

from __future__ import annotations

import importlib
import numbers
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import MissingPackageError, UsageError
from ._page import Grid, Part, Sentences, Shown
from ._progress import Progress, watching

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

SHOWN_ROWS = 20


class Result(Shown):
    """Rows, which can be read any number of times.

    DuckDB, Polars, pandas and pyarrow take a result as it is, through `__arrow_c_stream__`. Iterating
    gives a dictionary for each row, and needs none of them.

    A result of up to 32 MiB is kept in memory. A larger one is streamed, so it need not fit in
    memory, and each reading after the first runs its query again.
    """

    def __init__(self, rows: _native.Rows, progress: Progress = False, absence: str | None = None) -> None:
        self._rows = rows
        self._progress = progress
        self._absence = absence

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._rows.columns

    def __arrow_c_schema__(self) -> object:
        return self._rows.schema_capsule()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        # The interface lets a producer keep to its own schema, and the consumer then casts.
        return self._rows.stream_capsule()

    def batches(self) -> Iterator[Result]:
        """The rows in parts of a few thousand, each a `Result` of its own."""
        return map(Result, self._rows.batches())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        columns = self.columns
        if repeated := [name for name, count in Counter(columns).items() if count > 1]:
            raise UsageError(f"two columns are called `{repeated[0]}`. Give each its own name with AS")
        batches = self._rows.batches()
        return (dict(zip(columns, row, strict=True)) for batch in batches for row in batch.tuples(batch.kept_count))

    def __bool__(self) -> bool:
        """Whether there is a row."""
        return self._rows.kept_count > 0

    def to_arrow(self) -> pyarrow.Table:
        """All the rows as a table of pyarrow."""
        return _needed("pyarrow", "to_arrow").table(self._whole())

    def to_pandas(self) -> pandas.DataFrame:
        """All the rows as a frame of pandas, which needs pyarrow too.

        Its columns are backed by Arrow. With NumPy's types, a column of times that has a NULL would
        become floats, and lose its last digits.
        """
        types = _needed("pandas", "to_pandas").ArrowDtype
        return _needed("pyarrow", "to_pandas").table(self._whole()).to_pandas(types_mapper=types)

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a frame of Polars."""
        frame: polars.DataFrame = _needed("polars", "to_polars").DataFrame(self._whole())
        return frame

    def _whole(self) -> Result:
        """A failure or Ctrl-C then gives its own exception, and not one of the library that reads the stream."""
        with watching(self._progress) as watcher:
            return Result(self._rows.whole(watcher))

    def _parts(self) -> Iterator[Part]:
        rows = self._rows.tuples(SHOWN_ROWS)
        figures = {position for row in rows for position, cell in enumerate(row) if isinstance(cell, numbers.Number)}
        yield Grid(self.columns, [["" if cell is None else str(cell) for cell in row] for row in rows], figures)
        count = self._rows.kept_count
        if count > len(rows) or not self._rows.is_whole:
            yield Sentences([f"The first {len(rows)} of {'' if self._rows.is_whole else 'at least '}{count:,} rows."])
        elif not rows:
            yield Sentences([self._absence or "No rows."])


def _needed(package: str, method: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as missing:
        if missing.name != package:
            raise
        message = f"`{method}` needs the package {package}. Install it with: pip install {package}"
        raise MissingPackageError(message, name=package) from None
