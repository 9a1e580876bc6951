"""The measured signals that formulas use, and which of their readings belong together."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Mask, no_floats, no_ints
from monitor.intake.drivers import MOST_KEPT, reach_of
from monitor.readings import Series
from monitor.sensors.sensor import Sensor
from monitor.sensors.verdicts import GOOD, INVALID, SensorFault
from monitor.times import NEVER, nanoseconds

_ALIKE = 1.5  # signals whose intervals differ by less than this factor are read in one round


class Partners(NamedTuple):
    """An input's reading for each of another's. None can come that is later than its `deadline`."""

    times: Ints
    values: Floats  # NaN where it has none, or a faulty one
    deadlines: Ints
    is_found: Mask
    is_awaited: Mask  # its reading of the same round comes afterwards


@dataclass
class Input:
    """Its recent readings, with its usual interval and the clock at each."""

    sensor: Sensor
    times: Ints = field(default_factory=no_ints)
    values: Floats = field(default_factory=no_floats)
    verdicts: Ints = field(default_factory=no_ints)
    intervals: Ints = field(default_factory=no_ints)
    since: Ints = field(default_factory=no_ints)

    def take(self, readings: Series, clock: int | None, excluded: Mask) -> list[SensorFault]:
        checked = self.sensor.check(readings, excluded)
        self.times, self.values = np.append(self.times, readings.times), np.append(self.values, readings.values)
        self.verdicts = np.append(self.verdicts, checked.verdicts)
        self.intervals = np.append(self.intervals, checked.intervals)
        self.since = np.append(self.since, np.full(len(readings), clock or 0))
        return checked.conditions

    def sound(self, rows: Ints | slice) -> Floats:
        return np.where(self.verdicts[rows] == GOOD, self.values[rows], np.nan)

    def possible(self, rows: Ints | slice) -> Floats:
        """Like `sound`, but also with those that are only suspect."""
        return np.where(self.verdicts[rows] < INVALID, self.values[rows], np.nan)

    def partners(self, times: Ints, intervals: Ints) -> Partners:
        """The latest reading, if it is fresh. Of a signal that is read in the same rounds, that round's and no other.

        A total station may sight the reference a few minutes after the prism. Its last reading is then a round old.
        """
        if not len(self.times):
            nowhere = np.zeros(len(times), bool)
            return Partners(times, np.full(len(times), np.nan), times, nowhere, nowhere)
        before = self.times.searchsorted(times, "right") - 1
        stale = self.sensor.settings.stale_after
        usual = self.intervals[before]
        ages = np.where(before >= 0, times - self.times[before], NEVER)
        is_alike = (usual < _ALIKE * intervals) & (intervals < _ALIKE * usual) & (stale is None)
        is_awaited = is_alike & (before >= 0) & (ages > usual // 2)
        deadlines = times + is_awaited * (intervals // 2)
        rows = np.minimum(before + is_awaited, len(self.times) - 1)
        is_fresh = ages <= (reach_of(usual) if stale is None else nanoseconds(stale))
        is_found = np.where(is_awaited, (rows > before) & (self.times[rows] <= deadlines), is_fresh)
        found = np.where(is_found, self.times[rows], times)
        return Partners(found, np.where(is_found, self.sound(rows), np.nan), deadlines, is_found, is_awaited)

    def forget_before(self, time: int) -> None:
        """The reading that stood then is kept."""
        needed = int(self.times.searchsorted(time, "right")) - 1
        if (start := max(needed, len(self.times) - MOST_KEPT)) > 0:
            self._keep(np.arange(start, len(self.times)))

    def _keep(self, kept: Mask | Ints) -> None:
        self.times, self.values, self.verdicts = self.times[kept], self.values[kept], self.verdicts[kept]
        self.intervals, self.since = self.intervals[kept], self.since[kept]
