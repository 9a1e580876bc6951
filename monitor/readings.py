"""What goes into a `Monitor`: each signal's readings, as arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.arrays import Floats, Ints, Mask, every, no_floats, no_ints
from monitor.times import HOUR, NEVER, from_datetime

SPARSE = 20 * HOUR  # a reading that comes this long after the last cannot wait long to be confirmed
FOR_A_MEDIAN, FOR_A_SPARSE_MEDIAN = 5, 3  # readings, whose median is taken to be no spike


@dataclass(frozen=True)
class Series:
    """One signal's readings. Times are nanoseconds since 1970, UTC, and every value is finite."""

    times: Ints = field(default_factory=no_ints)
    values: Floats = field(default_factory=no_floats)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask | Ints) -> "Series":
        return Series(self.times[rows], self.values[rows])

    def pairs(self) -> Iterator[tuple[int, float]]:
        """Each time with its value, as plain Python numbers."""
        return zip(self.times.tolist(), self.values.tolist(), strict=True)

    def split(self, time: int) -> tuple["Series", "Series"]:
        """The readings before `time`, and the rest. The series must be in order."""
        cut = int(self.times.searchsorted(time))
        if not cut:
            return NO_READINGS, self
        return (self, NO_READINGS) if cut == len(self.times) else (self[:cut], self[cut:])

    def in_order(self) -> "Series":
        return self if len(self) < 2 else self[self.times.argsort(kind="stable")]

    def without_repeats(self) -> "Series":
        """In order, with the first reading of each time."""
        if len(self.times) < 2 or every(self.times[1:] > self.times[:-1]):
            return self
        return self[np.unique(self.times, return_index=True)[1]]

    def unlike(self, kept: "Series") -> "Series":
        """Those whose value differs from the one that is `kept` for their time. That must have each time, in order."""
        return self[self.values != kept.values[kept.times.searchsorted(self.times)]]

    @staticmethod
    def of(pairs: Iterable[tuple[int, float]]) -> "Series":
        times, values = zip(*pairs, strict=True)
        return Series(np.array(times, np.int64), np.array(values, float))

    @staticmethod
    def join(parts: "Iterable[Series]") -> "Series":
        filled = [part for part in parts if len(part)]
        if len(filled) < 2:
            return filled[0] if filled else NO_READINGS
        return Series(np.concatenate([part.times for part in filled]), np.concatenate([part.values for part in filled]))


NO_READINGS = Series()


def in_stretches(readings: Mapping[str, Series], most: int = 10_000) -> Iterator[dict[str, Series]]:
    """Cut at common times, so that no signal has more than so many readings in a stretch."""
    rest = dict(readings)
    while any(map(len, rest.values())):
        end = min((int(series.times[most]) for series in rest.values() if len(series) > most), default=NEVER)
        halves = {name: series.split(end) for name, series in rest.items()}
        yield {name: before for name, (before, _) in halves.items()}
        rest = {name: after for name, (_, after) in halves.items()}


def as_times(times: Any) -> Ints:
    """Nanoseconds from integers, datetimes or numpy's datetime64; one of them or many."""
    array = np.array(times, ndmin=1, copy=None)
    if array.dtype.kind == "O" and all(isinstance(time, datetime) for time in array):
        return np.array([from_datetime(time) for time in array], np.int64)
    if array.dtype.kind == "M" and not np.isnat(array).any():
        return array.astype("datetime64[ns]").view(np.int64)
    if array.ndim > 1 or (array.dtype.kind not in "iu" and array.size):
        raise ValueError("times must be datetimes, datetime64 or integer nanoseconds since 1970, with none missing")
    return array.astype(np.int64)


def as_series(times: Any, values: Mapping[str, ArrayLike]) -> dict[str, Series]:
    """Columns that share their times. NaN, None and infinity stand for no reading."""
    stamps, readings = as_times(times), {}
    for name, column in values.items():
        array = np.array(column, float, ndmin=1)
        if array.shape != stamps.shape:
            raise ValueError(f'"{name}" has {array.size} values for {len(stamps)} times')
        finite = np.isfinite(array)
        readings[name] = Series(stamps, array) if every(finite) else Series(stamps[finite], array[finite])
    return readings
