"""The period that a report covers, on the site's clock, and the one before it."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import pandas as pd

from monitor import Alarm
from monitor.times import DAY, YEAR, from_datetime, to_datetime

_MONTHS_OF = ((2 * YEAR, 12), (YEAR // 2, 3))  # a record at least so long is reported on for so many months


@dataclass(frozen=True)
class AskedPeriod:
    """What the user said of it."""

    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class Period:
    """From `start` to before `end`. The one `before` begins at that time."""

    start: int
    end: int
    before: int
    zone: tzinfo = UTC

    @staticmethod
    def of(asked: AskedPeriod, first: int, last: int, zone: tzinfo) -> "Period":
        """With no start it is the last year, or quarter, if the readings from `first` to `last` span two; or all."""
        end = last + 1 if asked.end is None else asked.end
        months = next((months for least, months in _MONTHS_OF if end - first >= least - DAY), None)
        start = asked.start if asked.start is not None else _earlier(end, months, zone) if months else first
        start = min(start, end - 1)
        months = round((end - start) / YEAR * 12)
        is_calendar = months and abs(_earlier(end, months, zone) - start) < DAY
        return Period(
            start, end, _earlier(start, months, zone) if is_calendar else max(2 * start - end, -(2**62)), zone
        )


def last_news(last_reading: int, standing: list[Alarm]) -> int:
    """A live site's period runs on while its sensors are silent, for as long as is known."""
    return max([last_reading, *(alarm.raised for alarm in standing)])


def _earlier(time: int, months: int, zone: tzinfo) -> int:
    local = to_datetime(time).astimezone(zone).replace(tzinfo=None)
    earlier: datetime = (pd.Timestamp(local) - pd.DateOffset(months=months)).to_pydatetime()
    return from_datetime(earlier.replace(tzinfo=zone))
