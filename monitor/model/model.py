"""One channel's model, as its baseline fit fixed it: from aligned readings to the filter's observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.model.calendar import Calendar
from monitor.model.features import Feature
from monitor.model.hinges import Hinges
from monitor.model.network import Network
from monitor.model.noise import Noise, loadings
from monitor.model.scatter import ScatterModel
from monitor.times import DAY, DAYS_A_YEAR

DOUBT_SPAN = 3.0  # days over which the error from an outage or from new weather stays alike
_FARTHEST, _LARGEST = 200.0, 1e6  # standard deviations of an input and of the response: more would cost the digits
_NOVEL_DOUBT = 0.02  # error of unknown form, for each standard deviation beyond the baseline's range


@dataclass(frozen=True)
class Layout:
    """Where things are in the state: weights, hinges, the calendar, accepted movement, the fault, then the noise.

    Accepted movement and the fault are each a level, a rate a year, and a gain on the normal movement.
    """

    weights: slice
    hinges: slice
    calendar: slice
    accepted: slice
    fault: slice
    noise: slice

    @cached_property
    def healthy(self) -> slice:
        return slice(0, self.accepted.stop)

    @cached_property
    def size(self) -> int:
        return int(self.noise.stop)

    def unit(self, part: slice, index: int) -> Floats:
        direction = np.zeros(self.size)
        direction[part.start + index] = 1
        return direction


LEVEL, RATE, GAIN = range(3)
CLIP = 2.5  # no innovation counts for more as evidence, so that heavy tails cannot raise an alarm


@dataclass
class Inputs:
    """Readings in the model's units. `design` is complete but for the columns that depend on the weights."""

    times: Ints
    days: Floats
    z: Floats
    targets: Floats
    design: Floats
    white: Floats  # variance of the white noise
    coloured: Floats  # variance of all other noise
    bend: Floats  # standard deviation of the noise's second difference
    novel: Mask

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> "Inputs":
        return Inputs(*[column[rows] for column in vars(self).values()])

    def copy(self) -> "Inputs":
        return Inputs(*[column.copy() for column in vars(self).values()])

    @staticmethod
    def join(parts: "list[Inputs]") -> "Inputs":
        if len(parts) == 1:
            return parts[0]
        return Inputs(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Model:
    """Inside, features and the response are standardised, and time is in days from `origin`."""

    origin: int
    step: float  # usual days between readings
    features: list[Feature]  # the network's inputs
    feature_means: Floats
    feature_spreads: Floats
    response_mean: float
    response_spread: float
    network: Network
    exposure: Floats  # (inputs, inputs): the covariance of their contributions to the response
    hinges: Hinges
    calendar: Calendar
    noise: Noise
    scatter: ScatterModel
    cold: Floats  # the share of each feature that lay before the record, where that still matters

    @cached_property
    def layout(self) -> Layout:
        sizes = [self.network.size, len(self.hinges.knots), self.calendar.size, 3, 3, len(self.noise.spans) + 1]
        ends = np.cumsum([0, *sizes]).tolist()
        return Layout(*map(slice, ends[:-1], ends[1:]))

    @cached_property
    def spans(self) -> Floats:
        """Time constants of the noise states, in days. The last state is doubt about the features."""
        return np.append(self.noise.spans, max(DOUBT_SPAN, 2 * self.step))

    @cached_property
    def variances(self) -> Floats:
        return np.append(self.noise.variances, 1.0)

    @property
    def interval(self) -> int:
        """`step`, in nanoseconds."""
        return round(self.step * DAY)

    def day(self, time: int) -> float:
        return (time - self.origin) / DAY

    def time(self, day: float) -> int:
        """Rounded to the millisecond, which a day's float holds exactly enough."""
        return self.origin + round(day * DAY / 10**6) * 10**6

    def _standardised(self, features: Floats, days: Floats) -> Floats:
        """The share of a lag that lies before the record is taken to have been at its mean."""
        z = ((features - self.feature_means) / self.feature_spreads).clip(-_FARTHEST, _FARTHEST)
        if self.cold.any():
            lags = np.maximum([feature.lag for feature in self.features], self.step)
            z *= 1 - self.cold * self.calendar.fading(days, lags)
        return z

    def outage_error(self, missing: Floats) -> Floats:
        """The standard deviation of what those shares of the features add to the response."""
        error: Floats = np.sqrt(np.abs(np.vecdot(missing.dot(self.exposure), missing)))
        return error

    def swing(self, state: Floats, times: Ints, features: Floats) -> Floats:
        """The network's part of the response, in its unit."""
        z = self._standardised(features, (times - self.origin) / DAY)
        return self.network.predict(state[self.layout.weights], z) * self.response_spread + self.response_mean

    def normal_velocity(self, day: float) -> Floats:
        """The combination of the state that is the trend's or the creep's rate a year."""
        layout = self.layout
        reader = layout.unit(layout.accepted, RATE)
        reader[self._creep] = self.calendar.creep_rates(day)
        return reader

    def normal_course(self, state: Floats, days: Floats, since: float) -> Floats:
        """How far the trend or the creep has gone."""
        moved: Floats = (days - since) * (state[self.layout.accepted.start + RATE] / DAYS_A_YEAR)
        if not self.calendar.creep_spans:
            return moved
        return moved + (self.calendar.creep(days) - self.calendar.creep(np.array([since]))) @ state[self._creep]

    @cached_property
    def _creep(self) -> slice:
        return slice(self.layout.calendar.stop - len(self.calendar.creep_spans), self.layout.calendar.stop)

    def fault_directions(self, day: float) -> Floats:
        """Rows LEVEL, RATE and GAIN: the change of state that a unit fault of each kind, beginning at `day`, makes."""
        start, rows = self.layout.fault.start, np.zeros((3, self.layout.size))
        for kind in (LEVEL, RATE, GAIN):
            rows[kind, start + kind] = 1
        rows[RATE, start + LEVEL] = -day / DAYS_A_YEAR
        return rows

    @cached_property
    def _constant_design(self) -> Floats:
        layout = self.layout
        row = layout.unit(layout.accepted, LEVEL) + layout.unit(layout.fault, LEVEL)
        row[layout.noise] = 1
        return row[None]

    def _regressors(self, days: Floats, z: Floats, missing: Floats) -> tuple[Floats, Floats, Floats]:
        """The design but for the columns that depend on the weights, the fast noise's scale, and `Hinges.beyond`."""
        layout, design = self.layout, self._constant_design.repeat(len(days), axis=0)
        beyond, scale = self.hinges.beyond(z), self.scatter.scale(z)
        design[:, layout.hinges] = self.hinges.terms(z)
        if self.calendar.size:
            design[:, layout.calendar] = self.calendar.terms(days)
        design[:, layout.accepted.start + RATE] = design[:, layout.fault.start + RATE] = days / DAYS_A_YEAR
        if len(self.scatter.coefficients):
            design[:, layout.noise.start : -1] = loadings(self.noise.spans, scale)
        design[:, -1] = np.hypot(self.outage_error(missing), _NOVEL_DOUBT * beyond)
        return design, scale, beyond

    def inputs(self, times: Ints, values: Floats, features: Floats, missing: Floats, since: int) -> Inputs:
        """`missing` is the share of each feature lost to an outage, and `since` the time of the reading before."""
        days = (times - self.origin) / DAY
        z = self._standardised(features, days)
        design, scale, beyond = self._regressors(days, z, missing)
        targets = ((values - self.response_mean) / self.response_spread).clip(-_LARGEST, _LARGEST)
        white, elapsed = self.noise.white * scale**2, (times - np.concatenate(([since], times[:-1]))) / DAY
        keep, squares = np.exp(elapsed[:, None] / -self.spans), design[:, self.layout.noise] ** 2
        bend = np.sqrt(6 * white + (squares * (1 - keep) * (6 - 2 * keep)) @ self.variances)
        return Inputs(times, days, z, targets, design, white, squares @ self.variances, bend, beyond > 0)

    def linearise(self, weights: Floats, z: Floats, regressors: Floats) -> tuple[Floats, Floats]:
        """The full design at `weights`, and the `shift` for which prediction = design @ state + shift."""
        layout, design = self.layout, regressors.copy()
        output, jacobian = self.network.linearise(weights, z)
        design[:, layout.weights] = jacobian
        design[:, layout.accepted.start + GAIN] = design[:, layout.fault.start + GAIN] = output
        return design, output - jacobian.dot(weights)
