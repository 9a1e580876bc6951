"""A column of time stamps. The order of day and month, and the repeated hour of autumn, need the whole column."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from adapters.errors import InputError
from adapters.files.options import DateOrder
from adapters.files.stamps import ORDERS, clock_of, counted_time, day_of, split
from monitor.arrays import Ints, Mask
from monitor.times import DAY, HOUR, YEAR, to_datetime

NO_TIME = np.iinfo(np.int64).min
_COUNTED = "1970-01-01"  # the date from which a time given as a number counts
_MIXED = 0.1  # share of the rows that settle the order, above which those that contradict it are no slips
_FAR_LONGER = 20
_STRAY = 5 * YEAR


class AmbiguousDatesError(InputError):
    """Another file of the same campaign may settle it."""


@dataclass(frozen=True)
class Stamps:
    """`times` are on the file's own clock unless `zoned`, and NO_TIME where the date is impossible."""

    times: Ints
    zoned: Mask
    order: DateOrder | None  # if the file needed one


class TimeColumn:
    def __init__(self, counted: bool) -> None:
        self._counted = counted
        self._dates: dict[str, int] = {}
        self._parts: list[tuple[Ints, Ints, Mask]] = []
        self.units: set[str] = set()

    def add(self, cells: list[str]) -> Mask:
        """Keep the cells that have the form of a time, and say which they were."""
        clocks: dict[str, tuple[int, bool] | None] = {}
        rows, dates = [], self._dates
        for cell in cells:
            clock = None
            if self._counted:
                if counted := counted_time(cell):
                    self.units.add(counted[1])
                    text, clock = _COUNTED, (counted[0], counted[1].startswith("epoch"))
            elif parts := split(cell):
                text, clock = parts[0], clocks.get(parts[1]) or clocks.setdefault(parts[1], clock_of(parts[1]))
            rows.append((dates.setdefault(text, len(dates)), *clock) if clock else (-1, 0, False))
        codes, after_midnight, zoned = np.array(rows, np.int64).reshape(-1, 3).T
        kept: Mask = codes >= 0
        self._parts.append((codes[kept].astype(np.int32), after_midnight[kept], zoned[kept] > 0))
        return kept

    def finish(self, order: DateOrder | None) -> Stamps:
        codes, clocks, zoned = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        self._parts, texts = [], list(self._dates)
        readings = {own: [day_of(text, own) for text in texts] for own in ORDERS}
        days = {own: np.array([np.nan if day is None else day for day in found]) for own, found in readings.items()}
        needed = len({tuple(found) for found in readings.values()}) > 1
        rows = np.bincount(codes, minlength=len(texts))
        if (
            order
            and needed
            and rows @ np.isfinite(days[order]) < 0.9 * max(rows @ np.isfinite(d) for d in days.values())
        ):
            example = texts[int(np.isnan(days[order]).argmax())]
            raise InputError(f"{example} is no date in the order {order}. Change --date-order, or leave it out")
        order = (order or _settled(texts, days, rows)) if needed else None
        day = days[order or "dmy"][codes]
        clocks += np.nan_to_num(day).astype(np.int64) * DAY
        clocks[np.isnan(day)] = NO_TIME
        return Stamps(clocks, zoned, order)


def _settled(texts: list[str], days: dict[DateOrder, np.ndarray], rows: Ints) -> DateOrder:
    valid = {order: np.isfinite(day) for order, day in days.items()}
    most = max(rows @ own for own in valid.values())
    orders = [order for order in ORDERS if rows @ valid[order] == most]
    only = [valid["dmy"] & ~valid["mdy"], valid["mdy"] & ~valid["dmy"]]
    if "ymd" not in orders and min(rows @ own for own in only) > _MIXED * max(rows @ own for own in only):
        first, second = (texts[int(own.argmax())] for own in only)
        raise InputError(f"{first} has the day first and {second} the month. Write all dates one way")
    # Taking the day for the year turns a week into years, which no campaign's span survives.
    spans = {order: np.ptp(days[order][valid[order]]) if most else 0 for order in orders}
    shortest = min(spans, key=lambda order: spans[order])
    orders = [o for o in orders if spans[o] <= _FAR_LONGER * (spans[shortest] + 1) or "ymd" not in (o, shortest)]
    differing = [np.flatnonzero((days[order] != days[orders[0]]) & valid[order]) for order in orders]
    if not any(map(len, differing)):
        return orders[0]
    index = int(np.concatenate(differing).min())
    dates = [to_datetime(int(days[order][index]) * DAY) for order in orders if valid[order][index]]
    meanings = " or ".join(dict.fromkeys(f"{date.day} {date:%B %Y}" for date in dates))
    raise AmbiguousDatesError(
        f"{texts[index]} could be {meanings}, and no row settles it. Pass --date-order {' or '.join(orders)}"
    )


def in_utc(local: Ints, zone: tzinfo) -> Ints:
    """One logger's wall-clock times, oldest first. NO_TIME where the zone has no such time, or two and no telling."""
    index = pd.DatetimeIndex(local.view("datetime64[ns]"))
    first, second = (
        index.tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent="NaT").to_numpy("datetime64[ns]")
        for summer in (True, False)
    )
    times: Ints = np.minimum(first, second).view(np.int64)
    later = np.maximum(first, second).view(np.int64)
    twice = np.flatnonzero(times != later)
    for night in np.split(twice, np.flatnonzero(np.abs(np.diff(local[twice])) > 12 * HOUR) + 1) if len(twice) else ():
        own = local[night]
        again = np.append(False, (np.maximum.accumulate(own)[:-1] >= own[1:]) | np.maximum.accumulate(np.diff(own) < 0))
        times[night] = np.where(again, later[night], times[night]) if again.any() else NO_TIME
    return times


def far_from_the_rest(times: Ints) -> Mask:
    """A few times that a reset clock or a slip of the finger put years away, and many times the record's length."""
    if len(times) < 8 or int(times.max()) - int(times.min()) < _STRAY:
        return np.zeros(len(times), bool)
    ordered = np.sort(times)
    low, high = ordered[len(times) // 4], ordered[3 * len(times) // 4]
    gaps = np.flatnonzero(np.diff(ordered.astype(float)) > max(_STRAY, _FAR_LONGER * (float(high) - float(low))))
    first = max((ordered[gap + 1] for gap in gaps if ordered[gap] < low), default=ordered[0])
    last = min((ordered[gap] for gap in gaps if ordered[gap] >= high), default=ordered[-1])
    stray: Mask = (times < first) | (times > last)
    return stray
