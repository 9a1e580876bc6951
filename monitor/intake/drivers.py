"""A driver's recent features, kept until each response that they serve has come."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Mask, every, no_ints, some
from monitor.model.features import LAGS, Averages, Feature
from monitor.readings import Series
from monitor.sensors.sensor import Sensor
from monitor.sensors.verdicts import GOOD, SUSPECT, SensorFault
from monitor.times import DAY, MINUTE, NEVER, nanoseconds

MOST_KEPT = 20_000  # readings, for a response that lags behind them


def reach_of(intervals: Ints) -> Ints:
    """For how long a driver's reading stands for its value."""
    return np.maximum(intervals * 3 // 2, MINUTE)


class DriverAt(NamedTuple):
    """A driver at the times of responses. Where the user or its habit says how long a reading serves, its age is 0."""

    rows: Floats
    intervals: Ints  # its usual one, then
    ages: Ints  # of its last sound reading; NEVER if it has had none
    fresh: Mask
    repeating: Mask  # it reports, but only that same value


@dataclass
class Driver:
    """One driver, shared by its channels. `rows` is (n, 2, features): their values, then their missing shares."""

    name: str
    sensor: Sensor
    averages: Averages = field(default_factory=Averages)
    times: Ints = field(default_factory=no_ints)
    fresh_until: Ints = field(default_factory=no_ints)
    repeated_until: Ints = field(default_factory=no_ints)  # by later readings that were taken for stuck
    intervals: Ints = field(default_factory=no_ints)
    rows: Floats = field(default_factory=lambda: np.empty((0, 2, 1 + len(LAGS))))
    served: int = -NEVER  # the time of the latest response that it was joined to

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(self.name, lag) for lag in (0.0, *self.averages.lags)]

    def take(self, readings: Series, excluded: Mask) -> tuple[Series, list[SensorFault]]:
        """Returns the sound readings. A faulty one stays out of the averages, and ends the last one's freshness."""
        checked = self.sensor.check(readings, excluded)
        is_good = checked.verdicts == GOOD
        reach = np.maximum(reach_of(checked.intervals), checked.serves_for)
        if every(is_good):
            self._add(readings, reach, checked.intervals, checked.drift)
            return readings, checked.conditions
        if sound := readings[is_good]:
            self._add(sound, reach[is_good], checked.intervals[is_good], checked.drift[is_good])
        is_repeat = (checked.verdicts == SUSPECT) & (checked.repeats > 0)
        self._note_faulty(readings.times[~is_good], np.where(is_repeat, readings.times + reach, 0)[~is_good])
        return sound, checked.conditions

    def suppose(self, readings: Series, asked_every: int | None = None) -> None:
        """Readings to come, which no sensor's check doubts.

        They may be as far apart as the times that are asked for, or as the sensor's own have been.
        """
        last = -NEVER if self.averages.time is None else self.averages.time
        if not len(readings := readings.without_repeats().split(last + 1)[1]):
            return
        values = self.sensor.converted(readings, np.zeros(len(readings), bool)).values
        usual = int(np.median(np.diff(readings.times))) if len(readings) > 1 else self.sensor.interval
        intervals = np.full(len(readings), min(usual, max(asked_every, self.sensor.interval)) if asked_every else usual)
        self._add(Series(readings.times, values), reach_of(intervals), intervals, is_measured=False)

    def _add(
        self, readings: Series, reach: Ints, intervals: Ints, drift: Floats | float = 0.0, is_measured: bool = True
    ) -> None:
        """Sound readings. Each stands for the driver's value for its `reach`, unless the user says how long."""
        times, stale_after = readings.times, self.sensor.settings.stale_after
        rows = self.averages.advance(times, readings.values, reach)
        rows[:, 1, 0] = drift
        fresh_until = times + (nanoseconds(stale_after) if stale_after is not None and is_measured else reach)
        self.times, self.rows = np.concatenate((self.times, times)), np.concatenate((self.rows, rows))
        self.fresh_until = np.concatenate((self.fresh_until, fresh_until))
        self.repeated_until = np.concatenate((self.repeated_until, times))
        self.intervals = np.concatenate((self.intervals, intervals))

    def _note_faulty(self, times: Ints, repeated_until: Ints) -> None:
        before = self.times.searchsorted(times) - 1
        known = before >= 0
        np.minimum.at(self.fresh_until, before[known], times[known] - 1)
        np.maximum.at(self.repeated_until, before[known], repeated_until[known])

    def at(self, times: Ints) -> "DriverAt":
        """Past its freshness the last sound value is held, and all that it adds to each feature counts as missing."""
        count = len(times)
        if not len(self.times):
            never, nowhere = np.full(count, NEVER), np.zeros(count, bool)
            return DriverAt(np.zeros((count, *self.rows.shape[1:])), np.zeros(count, np.int64), never, nowhere, nowhere)
        latest = self.times.searchsorted(times, "right") - 1
        rows = self.rows.take(latest, axis=0)
        intervals = self.intervals[latest]
        ages = times - self.times[latest]
        is_before_its_first = latest < 0
        ages[is_before_its_first] = NEVER
        fresh = (times <= self.fresh_until[latest]) & ~is_before_its_first
        is_held = ~fresh | (ages > reach_of(intervals))
        if some(is_held):
            held = -np.expm1(ages[is_held, None] / (-DAY * np.array(self.averages.lags)))
            rows[is_held, 0, 1:] += held * (rows[is_held, 0, :1] - rows[is_held, 0, 1:])
            rows[~fresh, 1, 0], rows[~fresh, 1, 1:] = 1, held[~fresh[is_held]]
            ages[fresh & is_held] = 0
        if self.sensor.settings.stale_after is not None:
            ages[fresh] = 0
        return DriverAt(rows, intervals, ages, fresh, times <= self.repeated_until[latest])

    def has_forgotten(self, time: int) -> bool:
        """Whether it had a reading by then, and no longer holds it."""
        return bool(len(self.times) and self.sensor.profile.first <= time < self.times[0])

    def forget_before(self, time: int | None) -> None:
        """Drop the readings that no response from `time` on needs. With None, any of them may be needed."""
        needed = 0 if time is None else int(self.times.searchsorted(time, "right")) - 1
        if (start := max(needed, len(self.times) - MOST_KEPT)) > 0:
            self._keep(np.arange(start, len(self.times)))

    def _keep(self, kept: Mask | Ints) -> None:
        self.times, self.fresh_until = self.times[kept], self.fresh_until[kept]
        self.repeated_until, self.intervals = self.repeated_until[kept], self.intervals[kept]
        self.rows = self.rows[kept]
