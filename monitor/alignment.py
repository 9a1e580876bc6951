"""Joining drivers to responses on measurement time: each response takes the latest driver reading, if it is fresh."""

from dataclasses import dataclass, field

import numpy as np

from monitor.alarms.board import Board
from monitor.arrays import Floats, Ints, Mask, no_floats, no_ints
from monitor.detection.sensor import GOOD, Sensor
from monitor.events import DriverReadings, Event
from monitor.model.features import PER_DRIVER, Averages
from monitor.readings import Series
from monitor.times import MINUTE, nanoseconds

MOST_HISTORY = 20_000  # driver readings kept for a response that lags behind them


def reach_of(intervals: Ints) -> Ints:
    """For how long a driver's reading stands for its value."""
    return np.maximum(intervals * 3 // 2, MINUTE)


@dataclass
class Driver:
    """One driver, shared by its channels. Each row of `history` is its features, then their missing shares."""

    name: str
    sensor: Sensor
    board: Board
    averages: Averages = field(default_factory=Averages)
    times: Ints = field(default_factory=no_ints)
    fresh_until: Ints = field(default_factory=no_ints)
    intervals: Ints = field(default_factory=no_ints)
    history: Floats = field(default_factory=lambda: np.empty((0, 2, PER_DRIVER)))

    def take(self, readings: Series, announce: bool) -> list[Event]:
        """A faulty reading stays out of the averages, and ends the freshness of the good one before it."""
        checked = self.sensor.check(readings)
        good = checked.verdicts == GOOD
        used = slice(None) if good.all() else good
        sound, rows = readings[used], np.zeros((len(readings), 2, PER_DRIVER))
        reach = reach_of(checked.intervals)
        if len(sound):
            rows[used, 0], rows[used, 1] = self.averages.advance(sound.times, sound.values, reach[used])
        stale = self.sensor.settings.stale_after
        fresh_for = np.where(good, reach if stale is None else nanoseconds(stale), -1)
        rows[:, 1, 0] = checked.drift
        self.times = np.concatenate((self.times, readings.times))
        self.fresh_until = np.concatenate((self.fresh_until, readings.times + fresh_for))
        self.intervals = np.concatenate((self.intervals, checked.intervals))
        self.history = np.concatenate((self.history, rows))
        events = self.board.sensor_conditions(checked.conditions) if announce else []
        return [*events, DriverReadings(self.name, sound)] if len(sound) else events

    @property
    def next_due(self) -> int | None:
        """A response from this time on should wait for this driver's next reading."""
        pace = self.sensor.pace
        return None if pace.last is None else pace.last + max(pace.interval * 9 // 10, 1)

    @property
    def upload_wait(self) -> int:
        """How long its readings may take to come, if they come in bursts and it has not fallen silent."""
        sensor = self.sensor
        in_bursts = (
            sensor.arrivals.interval > max(2 * sensor.pace.interval, 2 * MINUTE) and "silent" not in sensor.faults
        )
        return sensor.arrivals.interval * 5 // 4 if in_bursts else 0

    def at(self, times: Ints) -> tuple[Floats, Ints, Ints, Mask]:
        """The rows in force at `times`, the driver's usual interval then, their ages, and whether each is fresh.

        Where the user says how long a reading serves, its age is of no account and is given as 0.
        """
        none = np.zeros(len(times), np.int64)
        if not len(self.times):
            return np.zeros((len(times), 2, PER_DRIVER)), none, none, none > 0
        latest = self.times.searchsorted(times, "right") - 1
        ages = times - self.times[latest] if self.sensor.settings.stale_after is None else none
        fresh = (latest >= 0) & (times <= self.fresh_until[latest])
        return self.history.take(latest, axis=0), self.intervals[latest], ages, fresh

    def rewind(self, time: int) -> None:
        kept = self.times <= time
        self.times, self.fresh_until = self.times[kept], self.fresh_until[kept]
        self.intervals, self.history = self.intervals[kept], self.history[kept]
        self.averages.time = self.averages.time and min(self.averages.time, time)

    def forget_before(self, time: int | None) -> None:
        needed = 0 if time is None else int(self.times.searchsorted(time, "right")) - 1
        if (start := max(needed, len(self.times) - MOST_HISTORY)) > 0:
            self.times, self.fresh_until = self.times[start:].copy(), self.fresh_until[start:].copy()
            self.intervals, self.history = self.intervals[start:].copy(), self.history[start:].copy()


@dataclass(frozen=True)
class Responses:
    """A response's readings with their sensor's verdicts, and the clock when each was passed on."""

    times: Ints = field(default_factory=no_ints)
    values: Floats = field(default_factory=no_floats)
    verdicts: Ints = field(default_factory=no_ints)
    repeats: Ints = field(default_factory=no_ints)
    since: Ints = field(default_factory=no_ints)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> "Responses":
        return Responses(*(column[rows] for column in vars(self).values()))

    def then(self, later: "Responses") -> "Responses":
        if not len(self):
            return later
        return Responses(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


@dataclass(frozen=True)
class Aligned:
    """Responses with their drivers' features and missing shares, each (n, drivers * PER_DRIVER)."""

    responses: Responses
    features: Floats
    missing: Floats
    intervals: Ints  # (n, drivers)
    ages: Ints  # (n, drivers)
    driven: Mask

    @staticmethod
    def of(responses: Responses, drivers: list[Driver]) -> "Aligned":
        count = len(responses)
        rows, driven = np.empty((2, count, len(drivers), PER_DRIVER)), np.ones(count, bool)
        intervals, ages = np.empty((2, count, len(drivers)), np.int64)
        for index, driver in enumerate(drivers):
            own, intervals[:, index], ages[:, index], fresh = driver.at(responses.times)
            rows[:, :, index] = own.transpose(1, 0, 2)
            driven &= fresh
        features, missing = rows.reshape(2, count, len(drivers) * PER_DRIVER)
        return Aligned(responses, features, missing, intervals, ages, driven)

    def __len__(self) -> int:
        return len(self.responses)

    def __getitem__(self, rows: slice | Mask) -> "Aligned":
        return Aligned(*(column[rows] for column in vars(self).values()))
