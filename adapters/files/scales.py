"""Times that are counted, and not written as dates. Each function gives nanoseconds since 1970."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np

from monitor.arrays import Ints
from monitor.times import DAY, SECOND, from_datetime

_MJD_OF_1970, _JD_OF_1970, _SPREADSHEET_1970 = 40587, Decimal("2440587.5"), 25569
_MATLAB_1970 = 719_529
GPS_ORIGIN = from_datetime(datetime(1980, 1, 6, tzinfo=UTC))
# The months that began after a leap second since then. None is announced, and they are to end by 2035.
_LEAPS = (
    "1981-07 1982-07 1983-07 1985-07 1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 "
    "2009-01 2012-07 2015-07 2017-01"
)
_LEAPS_IN_UTC = np.array(_LEAPS.split(), "datetime64[ns]").view(np.int64)


def _of_days(days: Decimal) -> int:
    """To the millisecond, since a share of a day is seldom exact."""
    return round(days * 86_400_000) * 10**6


def from_spreadsheet(days: Decimal) -> int:
    return _of_days(days - _SPREADSHEET_1970)


def from_mjd(days: Decimal) -> int:
    return _of_days(days - _MJD_OF_1970)


def from_matlab(days: Decimal) -> int:
    """To the second: with six decimals, a day's number is out by up to 43 ms."""
    return round((days - _MATLAB_1970) * 86_400) * SECOND


def from_jd(days: Decimal) -> int:
    return _of_days(days - _JD_OF_1970)


def from_decimal_year(year: Decimal) -> int:
    first, following = (from_datetime(datetime(int(year) + later, 1, 1, tzinfo=UTC)) for later in (0, 1))
    return first + round(year % 1 * ((following - first) // SECOND)) * SECOND


def from_gps(*counts: Decimal) -> int:
    """Seconds, or a week and its seconds. The result is still on the GPS scale."""
    *week, seconds = counts
    return GPS_ORIGIN + int(sum(week)) * 7 * DAY + int(seconds * SECOND)


def gps_to_utc(times: Ints) -> Ints:
    """
    >>> int(gps_to_utc(np.array([1_715_594_418 * SECOND]))[0] // SECOND)
    1715594400
    """
    leaps_in_gps = _LEAPS_IN_UTC + SECOND * np.arange(1, len(_LEAPS_IN_UTC) + 1)
    return times - SECOND * leaps_in_gps.searchsorted(times, "right")
