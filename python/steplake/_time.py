"""Points in time, between Python and the native library."""

from datetime import date, datetime, timedelta, timezone

from ._errors import UsageError

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def from_unix_us(time_us: int, has_zone: bool) -> datetime:
    """`python/src/cells.rs` calls this for each timestamp of a result."""
    time = EPOCH + timedelta(microseconds=time_us)
    return time if has_zone else time.replace(tzinfo=None)


def to_unix_us(time: date | str) -> int:
    """A time with no zone is in UTC, as it is for the command."""
    if not isinstance(time, datetime):
        try:
            time = datetime.fromisoformat(str(time))
        except ValueError:
            raise UsageError(f"expected a date such as 2026-01-31, or 2026-01-31T18:00:00, not {time!r}") from None
    if time.tzinfo is None:
        time = time.replace(tzinfo=timezone.utc)
    return max(0, (time - EPOCH) // timedelta(microseconds=1))
