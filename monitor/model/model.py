"""The reversible part of one channel: a network of its drivers, and the calendar."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints, clipped
from monitor.model.calendar import Calendar, fading
from monitor.model.features import Feature
from monitor.model.network import Network
from monitor.times import DAY

_FARTHEST = 200.0  # standard deviations of an input: more would cost the digits


@dataclass(frozen=True)
class GainChange:
    """From `day` on, the movement about `pivot` is larger by a share, which is a weight of the model.

    That follows a recalibration, or a changed response that a person has accepted.
    """

    day: float
    pivot: float  # in the response's unit


@dataclass(frozen=True)
class Model:
    """Its weights are the network's, then the calendar's, then a gain for each regauging.

    Its output is in the response's unit, and has no level of its own: only its changes mean anything.
    """

    origin: int  # the time of the record's first reading, from which days count
    step: float  # usual days between readings
    features: list[Feature]  # the network's inputs
    means: Floats
    spreads: Floats
    cold: Floats  # the share of each feature that lay before the record, at its first reading
    unit: float  # the response's usual spread, in which the weights are measured
    network: Network
    calendar: Calendar
    regaugings: tuple[GainChange, ...] = ()

    @property
    def interval(self) -> int:
        """`step`, in nanoseconds."""
        return round(self.step * DAY)

    @cached_property
    def lags(self) -> Floats:
        """Of the features, in days. A driver's own value stands for one step."""
        return np.array([feature.lag or self.step for feature in self.features])

    @property
    def driver_spreads(self) -> Floats:
        """For each feature, that of its driver's own value."""
        spreads = {
            feature.driver: spread
            for feature, spread in zip(self.features, self.spreads, strict=True)
            if not feature.lag
        }
        return np.array([spreads[feature.driver] for feature in self.features])

    @property
    def cold_starts(self) -> slice:
        """Of the weights: those that stand for the weather before the record."""
        end = self.network.size + self.calendar.size
        return slice(end - len(self.calendar.cold_lags), end)

    def day(self, time: int) -> float:
        return (time - self.origin) / DAY

    def days(self, times: Ints) -> Floats:
        return (times - self.origin) / DAY

    def time(self, day: float) -> int:
        """Rounded to the millisecond, which a day's float holds exactly enough."""
        return self.origin + round(day * DAY / 10**6) * 10**6

    def standardised(self, days: Floats, features: Floats) -> Floats:
        """The share of a lag that lies before the record is taken to have been at its mean."""
        z = clipped((features - self.means) / self.spreads, -_FARTHEST, _FARTHEST)
        return z * (1 - self.before_the_record(days))

    def before_the_record(self, days: Floats) -> Floats | float:
        """The share of each feature that lies there."""
        return self.cold * fading(days, self.lags) if self._began_cold else 0.0

    @cached_property
    def _began_cold(self) -> bool:
        return bool(self.cold.any())

    def predict(self, weights: Floats, days: Floats, z: Floats) -> Floats:
        of_the_network, dated, gains = self.split(weights)
        output = self.unit * (self.network.predict(of_the_network, z) + self.calendar.columns(days) @ dated)
        for regauging, gain in zip(self.regaugings, gains, strict=True):
            output += gain * (days >= regauging.day) * (output - regauging.pivot)
        return output

    def linearise(self, weights: Floats, days: Floats, z: Floats) -> tuple[Floats, Floats]:
        """The output, (n,), and its derivative by the weights, (n, weights)."""
        of_the_network, dated, gains = self.split(weights)
        output, jacobian = self.network.linearise(of_the_network, z)
        terms = self.calendar.columns(days)
        output = self.unit * (output + terms @ dated)
        jacobian = self.unit * np.concatenate((jacobian, terms), axis=1)
        for regauging, gain in zip(self.regaugings, gains, strict=True):
            is_after = days >= regauging.day
            swing = is_after * (output - regauging.pivot)
            output = output + gain * swing
            jacobian = np.column_stack((jacobian * (1 + gain * is_after)[:, None], swing))
        return output, jacobian

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        first_dated = self.network.size
        first_gain = first_dated + self.calendar.size
        return weights[:first_dated], weights[first_dated:first_gain], weights[first_gain:]
