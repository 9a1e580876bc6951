"""A column of time stamps. The order of day and month, and the repeated hour of autumn, need the whole column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import repeat
from operator import itemgetter

import numpy as np

from adapters.errors import InputError
from adapters.files.stamps import ORDERS, clock_of, counted_time, day_of, split
from adapters.site.reading import DateOrder
from monitor.arrays import Ints, Mask
from monitor.times import DAY, HOUR, YEAR, to_datetime

NO_TIME = np.iinfo(np.int64).min
_UNSEEN = -(2**62)
_COUNTED = "1970-01-01"  # the date from which a time given as a number counts
_MIXED = 0.1  # share of the rows that settle the order, above which those that contradict it are no slips
_FAR_LONGER = 20
_MOST_CLOCKS = 100_000
_STRAY = 5 * YEAR


class AmbiguousDatesError(InputError):
    """Another file of the same campaign may settle it."""


@dataclass(frozen=True)
class Stamps:
    """`times` are on the file's own clock unless `zoned`, and NO_TIME where the date is impossible."""

    times: Ints
    zoned: Mask
    order: DateOrder | None  # if the file needed one, and that was given or is proved
    past_24: Mask  # written like 24:00 or 24:30


class TimeColumn:
    def __init__(self, counted: bool) -> None:
        self._counted = counted
        self._dates: dict[str, int] = {}
        self._parts: list[tuple[Ints, Ints, Mask]] = []
        self.units: set[str] = set()
        # A cell is most often a date and a rest that were both seen before, and cut at the same place.
        self._cut, self._rests = 0, dict[str, int]()  # twice its clock, plus 1 if it has a zone

    def add(self, cells: Sequence[str]) -> Mask:
        """Keep the cells that have the form of a time, and say which they were."""
        if cells and not self._counted:
            self._read(cells[0])
        starts, rests = (list(map(itemgetter(part), cells)) for part in (slice(self._cut), slice(self._cut, None)))
        for start, cell in dict(zip(starts, cells, strict=True)).items() if self._rests else ():
            if start not in self._dates and cell[self._cut :] in self._rests:
                self._read(cell)
        codes = np.fromiter(map(self._dates.get, starts, repeat(-1)), np.int64, len(cells))
        after_midnight, zoned = np.divmod(np.fromiter(map(self._rests.get, rests, repeat(_UNSEEN)), np.int64), 2)
        for row in np.flatnonzero((codes < 0) | (after_midnight == _UNSEEN // 2)).tolist():
            codes[row], after_midnight[row], zoned[row] = self._read(cells[row])
        kept: Mask = codes >= 0
        self._parts.append((codes[kept].astype(np.int32), after_midnight[kept], zoned[kept] > 0))
        return kept

    def take_back(self) -> None:
        """The cells that were last added."""
        self._parts.pop()

    def _read(self, cell: str) -> tuple[int, int, bool]:
        dates = self._dates
        if self._counted and (counted := counted_time(cell)):
            self.units.add(counted[1])
            return dates.setdefault(_COUNTED, 0), counted[0], counted[1].startswith("epoch")
        if self._counted or not (parts := split(cell)) or not (clock := clock_of(parts[1])):
            return -1, 0, False
        rest = cell.removeprefix(parts[0])
        if rest != cell and not rest[:1].isdigit() and len(self._rests) < _MOST_CLOCKS:
            self._cut, self._rests[rest] = len(parts[0]), 2 * clock[0] + clock[1]
        return dates.setdefault(parts[0], len(dates)), *clock

    def finish(self, order: DateOrder | None) -> Stamps:
        codes, clocks, zoned = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        self._parts, texts = [], list(self._dates)
        by_text = [[day_of(text, order) for order in ORDERS] for text in texts]
        readings = {order: [found[index] for found in by_text] for index, order in enumerate(ORDERS)}
        days = {order: np.array([np.nan if day is None else day for day in found]) for order, found in readings.items()}
        needed = len({tuple(found) for found in readings.values()}) > 1
        rows = np.bincount(codes, minlength=len(texts))
        if (
            order
            and needed
            and rows @ np.isfinite(days[order]) < 0.9 * max(rows @ np.isfinite(d) for d in days.values())
        ):
            example = texts[int(np.isnan(days[order]).argmax())]
            raise InputError(f"{example} is no date in the order {order}. Change --date-order, or leave it out")
        alike = ([order] if order else _settled(texts, days, rows)) if needed else list(ORDERS)
        day, order = days[alike[0]][codes], alike[0] if len(alike) == 1 else None
        past_24 = (clocks >= DAY) & ~zoned & (not self._counted)
        clocks += np.nan_to_num(day).astype(np.int64) * DAY
        clocks[np.isnan(day)] = NO_TIME
        return Stamps(clocks, zoned, order, past_24)


def _settled(texts: list[str], days: dict[DateOrder, np.ndarray], rows: Ints) -> list[DateOrder]:
    """The orders that may be meant. They all give the same dates, as for 03/03/2025."""
    valid = {order: np.isfinite(day) for order, day in days.items()}
    most = max(rows @ is_valid for is_valid in valid.values())
    orders = [order for order in ORDERS if rows @ valid[order] == most]
    only = [valid["dmy"] & ~valid["mdy"], valid["mdy"] & ~valid["dmy"]]
    if "ymd" not in orders and min(rows @ is_only for is_only in only) > _MIXED * max(
        rows @ is_only for is_only in only
    ):
        first, second = (texts[int(is_only.argmax())] for is_only in only)
        raise InputError(f"{first} has the day first and {second} the month. Write all dates one way")
    # Taking the day for the year turns a week into years, which no campaign's span survives.
    spans = {order: np.ptp(days[order][valid[order]]) if most else 0 for order in orders}
    shortest = min(spans, key=lambda order: spans[order])
    orders = [o for o in orders if spans[o] <= _FAR_LONGER * (spans[shortest] + 1) or "ymd" not in (o, shortest)]
    if "dmy" in orders and all(re.search(r"\W[a-z]{3}|^[a-z]", text, re.I) for text in texts):
        return ["dmy"]  # as 19-Mar-25 nearly always is, unlike 21MAR20
    differing = [np.flatnonzero((days[order] != days[orders[0]]) & valid[order]) for order in orders]
    if not any(map(len, differing)):
        return orders
    index = int(np.concatenate(differing).min())
    dates = [to_datetime(int(days[order][index]) * DAY) for order in orders if valid[order][index]]
    meanings = " or ".join(dict.fromkeys(f"{date.day} {date:%B %Y}" for date in dates))
    raise AmbiguousDatesError(
        f"{texts[index]} could be {meanings}, and no row settles it. Pass --date-order {' or '.join(orders)}"
    )


def in_utc(local: Ints, zone: tzinfo) -> Ints:
    """One logger's wall-clock times, oldest first. NO_TIME where the zone has no such time, or two and no telling."""
    if str(zone) == "UTC":
        return local
    import pandas as pd

    index = pd.DatetimeIndex(local.view("datetime64[ns]"))
    first, second = (
        index.tz_localize(zone, ambiguous=np.full(len(local), summer), nonexistent="NaT").to_numpy("datetime64[ns]")
        for summer in (True, False)
    )
    times: Ints = np.minimum(first, second).view(np.int64)
    later = np.maximum(first, second).view(np.int64)
    twice = np.flatnonzero(times != later)
    for night in np.split(twice, np.flatnonzero(np.abs(np.diff(local[twice])) > 12 * HOUR) + 1) if len(twice) else ():
        that_night = local[night]
        again = np.append(
            False,
            (np.maximum.accumulate(that_night)[:-1] >= that_night[1:]) | np.maximum.accumulate(np.diff(that_night) < 0),
        )
        times[night] = np.where(again, later[night], times[night]) if again.any() else NO_TIME
    return times


def days_off_at_midnight(times: Ints, past_24: Mask) -> Ints:
    """By how many days each row near midnight is misdated: some loggers change the date a row early or late."""
    days = np.zeros(len(times), np.int64)
    if not past_24.any() and (times[1:] >= times[:-1]).all():
        return days
    is_near, rows = np.abs((times + HOUR) % DAY - HOUR) < HOUR, np.arange(len(times))
    sure, near = rows[~is_near], rows[is_near]
    if not len(sure):
        return days
    following, near_times = sure.searchsorted(near), times[near]
    # At either end of the file, the missing neighbour is taken to be less than a day from the one that is there.
    before = np.where(following > 0, times[sure[following - 1]], times[sure[0]] - DAY)
    after = np.where(following < len(sure), times[sure[following % len(sure)]], times[sure[-1]] + DAY)
    is_amiss = (near_times < before) & (following > 0) | (near_times > after) & (following < len(sure)) | past_24[near]
    for shift in (1, -1):
        days[
            near[
                is_amiss
                & (before < near_times + shift * DAY)
                & (near_times + shift * DAY < after)
                & (after - before <= DAY)
            ]
        ] = shift
    return days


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
