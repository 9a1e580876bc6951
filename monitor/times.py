"""A time is an integer: nanoseconds since 1970, UTC. So is a duration."""

from datetime import UTC, datetime, timedelta

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
DAYS_A_YEAR = 365.25
YEAR = int(DAYS_A_YEAR * DAY)
ALL_SEASONS = 0.9 * DAYS_A_YEAR  # days beyond which a record counts as having seen the whole year
NEVER = 2**63 - 1

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def nanoseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1) * 1000


def from_datetime(moment: datetime) -> int:
    """Nanoseconds since 1970. A moment without a zone is taken as UTC."""
    return nanoseconds((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH)


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(time) // 1000)


def iso(time: int) -> str:
    """
    >>> iso(1742364900 * SECOND), iso(1742364900 * SECOND + 250_000_000)
    ('2025-03-19T06:15:00Z', '2025-03-19T06:15:00.25Z')
    """
    fraction = f".{time % SECOND:09d}".rstrip("0").rstrip(".")
    return f"{to_datetime(time):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def spoken(time: int) -> str:
    """
    >>> spoken(1742364900 * SECOND)
    '19 March 2025 06:15 UTC'
    """
    moment = to_datetime(time)
    return f"{moment.day} {moment:%B %Y %H:%M} UTC"


def spoken_duration(duration: float) -> str:
    """
    >>> spoken_duration(DAY), spoken_duration(90 * DAY), spoken_duration(3.5 * YEAR)
    ('24 hours', '90 days', '3.5 years')
    """
    for unit, name in ((YEAR, "years"), (DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if duration >= 2 * unit:
            return f"{round(duration / unit, 1 if duration < 10 * unit else 0):g} {name}"
    return "1 second" if duration == SECOND else f"{duration / SECOND:.3g} seconds"
