"""The exceptions and the warnings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._text import printable

if TYPE_CHECKING:
    from ._outcome import Diagnostic


class Error(Exception):
    """The base of every exception that steplake raises."""

    def __str__(self) -> str:
        # A message can quote a profile, and a traceback goes to a terminal.
        return "\n".join(printable(line) for line in super().__str__().split("\n"))


class UsageError(Error, ValueError):
    """An argument is wrong, such as the name of an analysis or the value of a parameter."""


class NothingChosenError(Error, LookupError):
    """A run, label, capture, host, device or step matches nothing. The message lists what there is."""


class NoDataError(Error):
    """No profile could be read, or the profiles lack what the call needs."""


class DamagedInputError(Error):
    """A file is damaged or cut off, and `strict=True` was given."""


class DatasetError(Error):
    """A folder is not a dataset that this version can use, or one of its files is damaged."""


class StorageError(Error, OSError):
    """A file, folder or bucket could not be read or written."""


class QueryError(Error):
    """A statement could not be planned or run."""


class MemoryLimitError(QueryError):
    """A query needs more memory than `memory_limit_bytes`, and cannot spill to disk."""


class MissingPackageError(Error, ImportError):
    """An optional package, such as pandas, is not installed. `name` is that of the package."""


class ForkError(Error):
    """A session was opened in a parent process, and used in its forked child."""


class InternalError(Error):
    """steplake has a bug."""


class ProfileWarning(UserWarning):
    """Something about the profiles that the result does not show. The result is still sound."""

    diagnostic: Diagnostic | None = None
    """The file and the code of the problem, if it is about one file."""


class DamageWarning(ProfileWarning):
    """Some input was damaged or unreadable. The result holds all that was sound."""
