"""Readings that share one set of weights, one estimate of the departure and one compatibility test."""

from dataclasses import dataclass, field

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, Mask, no_floats
from monitor.motion import spikes
from monitor.motion.pyramid import DEPARTURE, DOUBT, ROUGHNESS, SCALE, SWING

SOONEST = 3  # readings
ROUGHNESS_WINDOW = 15  # second differences, of which the median counts

_USUAL_SIZE, _SMALLEST, _MOST_DAYS = 50, 5, 30.0  # sparse readings make smaller batches
_OVERDUE = 2.5  # a batch ends early once it has taken this many times its usual time
_SHARED = 2  # rough readings are cleaned to medians, which neighbours share, so this many count as one
_MEDIAN_SIZE = 0.6745  # of a standard normal variable


@dataclass(frozen=True)
class Inputs:
    """Readings in a model's terms."""

    times: Ints
    days: Floats
    z: Floats
    values: Floats
    outages: Floats  # the error that the drivers' past outages, or their present doubt, may cause
    is_in_doubt: Mask  # a driver is not fresh
    is_repeating: Mask  # and only because it repeats its value

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> "Inputs":
        return Inputs(*[column[rows] for column in vars(self).values()])


@dataclass
class Batch:
    after: int  # the number of the pyramid's last reading before it
    size: int
    deadline: float
    days: Floats
    z: Floats
    roughness: Floats = field(default_factory=no_floats)

    @staticmethod
    def open(after: int, day: float, step: float, asked: int | None, within: float, inputs: int) -> "Batch":
        """An empty batch, of a size that should be reached `within` that many days."""
        usual = asked or min(max(int(_MOST_DAYS / step), _SMALLEST), _USUAL_SIZE)
        size = round(min(max(within / step, SOONEST), usual))
        return Batch(after, size, day + _OVERDUE * size * step, no_floats(), np.empty((0, inputs)))

    def __len__(self) -> int:
        return len(self.days)

    def add(self, part: Inputs, roughness: Floats) -> None:
        self.days, self.z = np.concatenate((self.days, part.days)), np.concatenate((self.z, part.z))
        self.roughness = np.concatenate((self.roughness, roughness))


@dataclass(frozen=True)
class Screened:
    """A run of rows. `ready` are the cleaned ones that it lets go, of which the last is a `delay` before its own."""

    ready: Floats
    is_spike: Mask  # by the readings until then
    roughness: Floats  # the scatter as a multiple of the usual, if well above it; otherwise 1


@dataclass(frozen=True)
class Tail:
    """The latest readings' departures, and the rows of those that wait for their successors to be cleaned."""

    departures: Floats
    waiting: Floats
    delay: int  # readings

    @staticmethod
    def at(level: float, columns: int, step: float) -> "Tail":
        delay = spikes.delay(step)
        return Tail(np.full(max(ROUGHNESS_WINDOW, 2 * delay + 1) + 1, level), np.empty((0, columns)), delay)

    def screen(self, rows: Floats, gain: float, noise: float, band: float) -> Screened:
        """`noise` is that of a contrast of single readings. The `rows` get their roughness.

        A response that has changed by `gain` is neither spikes nor roughness.
        """
        departures = np.concatenate((self.departures, rows[:, DEPARTURE] - gain * rows[:, SWING]))
        bends = np.abs(departures[2:] - 2 * departures[1:-1] + departures[:-2]) / 2
        scatter = spikes.medians(bends, len(self.departures) - 1) / _MEDIAN_SIZE
        usual = max(noise, band / 2)  # scatter that is small beside the band does no harm
        is_rough = scatter > tuning.ROUGH * np.hypot(usual * np.maximum(rows[:, SCALE], 1), rows[:, DOUBT])
        rows[:, ROUGHNESS] = is_rough * _SHARED * scatter**2
        middles = spikes.medians(departures[-len(rows) - 2 * self.delay :], 2 * self.delay + 1)
        queue = np.concatenate((self.waiting, rows))
        ready = queue[: -self.delay].copy()
        around = middles[len(middles) - len(ready) :] + gain * ready[:, SWING]
        ready[:, DEPARTURE] = spikes.cleaned(ready[:, DEPARTURE], around, noise)
        # A reading is no surer than the successors that bear it out.
        doubts = slice(DOUBT, ROUGHNESS + 1)
        ready[:, doubts] = np.maximum(ready[:, doubts], queue[self.delay :, doubts])
        is_spike = np.abs(departures[-len(rows) :] - middles) > tuning.WILD * noise
        return Screened(ready, is_spike, np.where(is_rough, scatter / usual, 1.0))

    def ends_wildly(self, noise: float) -> bool:
        """Whether a reading that waits would be a spike, if its successors were like those before it."""
        middle = np.median(self.departures[-2 * self.delay - 1 :])
        return bool(np.abs(self.departures[-self.delay :] - middle).max() > tuning.WILD * noise)

    def then(self, rows: Floats, gain: float) -> "Tail":
        departures = np.concatenate((self.departures, rows[:, DEPARTURE] - gain * rows[:, SWING]))
        waiting = np.concatenate((self.waiting, rows[-self.delay :]))
        return Tail(departures[-len(self.departures) :], waiting[-self.delay :], self.delay)
