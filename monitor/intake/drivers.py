"""A driver's recent features, kept until each response that they serve has come."""

from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats, Ints, Mask, no_ints
from monitor.model.features import LAGS, Averages, Feature
from monitor.readings import Series
from monitor.sensors.sensor import Sensor
from monitor.sensors.verdicts import GOOD, Condition
from monitor.times import MINUTE, nanoseconds

_MOST_KEPT = 20_000  # readings, for a response that lags behind them


def reach_of(intervals: Ints) -> Ints:
    """For how long a driver's reading stands for its value."""
    return np.maximum(intervals * 3 // 2, MINUTE)


@dataclass
class Driver:
    """One driver, shared by its channels. `rows` is (n, 2, features): their values, then their missing shares."""

    name: str
    sensor: Sensor
    averages: Averages = field(default_factory=Averages)
    times: Ints = field(default_factory=no_ints)
    fresh_until: Ints = field(default_factory=no_ints)
    intervals: Ints = field(default_factory=no_ints)
    rows: Floats = field(default_factory=lambda: np.empty((0, 2, 1 + len(LAGS))))

    @property
    def features(self) -> list[Feature]:
        return [Feature(self.name, lag) for lag in (0.0, *self.averages.lags)]

    def take(self, readings: Series) -> tuple[Series, list[Condition]]:
        """Returns the sound readings. A faulty one stays out of the averages, and ends the last one's freshness."""
        checked = self.sensor.check(readings)
        good = checked.verdicts == GOOD
        used = slice(None) if good.all() else good
        sound, rows = readings[used], np.zeros((len(readings), *self.rows.shape[1:]))
        reach = reach_of(checked.intervals)
        if len(sound):
            rows[used, 0], rows[used, 1] = self.averages.advance(sound.times, sound.values, reach[used])
        stale = self.sensor.settings.stale_after
        fresh_for = np.where(good, reach if stale is None else nanoseconds(stale), -1)
        rows[:, 1, 0] = checked.drift
        self.times = np.concatenate((self.times, readings.times))
        self.fresh_until = np.concatenate((self.fresh_until, readings.times + fresh_for))
        self.intervals = np.concatenate((self.intervals, checked.intervals))
        self.rows = np.concatenate((self.rows, rows))
        return sound, checked.conditions

    @property
    def next_due(self) -> int | None:
        """A response from this time on should wait for this driver's next reading, which may come a tenth early."""
        last = self.sensor.last
        return None if last is None else last + max(self.sensor.interval * 9 // 10, 1)

    def at(self, times: Ints) -> tuple[Floats, Ints, Ints, Mask]:
        """The rows in force at `times`, the driver's usual interval then, their ages, and whether each is fresh.

        Where the user says how long a reading serves, its age is of no account and is given as 0.
        """
        zeros = np.zeros(len(times), np.int64)
        if not len(self.times):
            return np.zeros((len(times), *self.rows.shape[1:])), zeros, zeros, np.zeros(len(times), bool)
        latest = self.times.searchsorted(times, "right") - 1
        ages = times - self.times[latest] if self.sensor.settings.stale_after is None else zeros
        fresh = (latest >= 0) & (times <= self.fresh_until[latest])
        return self.rows.take(latest, axis=0), self.intervals[latest], ages, fresh

    def rewind(self, time: int) -> None:
        self._keep(self.times <= time)
        self.averages.rewind(time)

    def forget_before(self, time: int | None) -> None:
        """With no `time`, a response that has not begun may yet need any reading."""
        needed = 0 if time is None else int(self.times.searchsorted(time, "right")) - 1
        if (start := max(needed, len(self.times) - _MOST_KEPT)) > 0:
            self._keep(np.arange(start, len(self.times)))

    def _keep(self, kept: Mask | Ints) -> None:
        self.times, self.fresh_until = self.times[kept], self.fresh_until[kept]
        self.intervals, self.rows = self.intervals[kept], self.rows[kept]
