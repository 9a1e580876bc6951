"""A departure once it is found: states of its own follow it, so that the healthy model does not."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.channel.hypotheses import FaultEstimate
from monitor.learning.kalman import Estimate
from monitor.model.model import GAIN, LEVEL, RATE, Model
from monitor.times import DAYS_A_YEAR

_YOUNGEST = 50  # readings; a fault is taken to change no faster than it would at this age
_LEVEL_WANDER = 0.15  # of its size, in a time as long as its age
_RATE_WANDER = 0.5  # of its rate, in that time
_OPEN_LEVEL, _OPEN_RATE, _OPEN_GAIN = 0.25, 1.0, 0.5  # room for the other kinds, as shares of a new fault's size
_MOST_GAIN = 0.3
_WIDEST = 1e3  # standard deviations of the noise; a variance far beyond would swamp the covariance's digits
GONE = 0.35  # of its peak
INSIGNIFICANT = 3.0  # standard errors
_CALM_BATCHES = 2


@dataclass(frozen=True)
class Departure:
    """The tracked departure in the response's unit, each part with its standard error.

    `level` is its size at average weather and load, and `rate` that level's change a year. `swing` is the change in
    the normal movement, at one standard deviation of it; `gain` is the same as a share. `size` is all of it, now.
    """

    size: float = 0.0
    level: float = 0.0
    level_error: float = 0.0
    rate: float = 0.0
    rate_error: float = 0.0
    swing: float = 0.0
    swing_error: float = 0.0
    gain: float = 0.0

    @property
    def amplitude(self) -> float:
        return float(np.hypot(self.level, self.swing))


def directions(model: Model, day: float) -> Floats:
    """Rows LEVEL, RATE and GAIN: the change of state that a unit fault of each kind, beginning at `day`, makes."""
    layout = model.layout
    rows = np.zeros((3, layout.size))
    for kind in (LEVEL, RATE, GAIN):
        rows[kind, layout.fault.start + kind] = 1
    rows[RATE, layout.fault.start + LEVEL] = -day / DAYS_A_YEAR
    return rows


def readers(model: Model, day: float) -> Floats:
    """Rows LEVEL, RATE and GAIN: the combinations of the state that are the fault's parts at `day`."""
    rows = directions(model, 0)
    rows[LEVEL] += day / DAYS_A_YEAR * rows[RATE]
    return rows


def departure_of(model: Model, estimate: Estimate, output: float) -> Departure:
    """`output` is the network's at the latest reading."""
    rows, unit = readers(model, estimate.day), model.response_spread
    level, rate, gain = (rows @ estimate.mean).tolist()
    errors = (np.sqrt(np.maximum(np.sum(rows @ estimate.covariance * rows, axis=1), 0)) * unit).tolist()
    size = (level + gain * output) * unit
    return Departure(size, level * unit, errors[LEVEL], rate * unit, errors[RATE], gain * unit, errors[GAIN], gain)


def step_of(model: Model, onset: float, size: float, error: float) -> FaultEstimate:
    """A step of which the filter has learned nothing."""
    variance = min(error, _WIDEST * model.noise.deviation) ** 2
    return FaultEstimate(LEVEL, onset, model.layout.unit(model.layout.fault, LEVEL), size, variance)


@dataclass
class Fault:
    """`changed` is the day on which the latest change of the departure began, and `peak` its greatest amplitude."""

    changed: float
    peak: float = 0.0
    calm: int = 0

    def opened(self, model: Model, estimate: Estimate, found: int) -> Estimate:
        """Early evidence cannot tell the kinds apart, so give room to those other than the one `found`."""
        size, years = self._scale(model, estimate)
        spreads = np.array((_OPEN_LEVEL * size, _OPEN_RATE * size / years, _OPEN_GAIN * min(size, _MOST_GAIN)))
        spreads[found] = 0
        return _widened(estimate, directions(model, estimate.day) * spreads[:, None])

    def aged(self, model: Model, estimate: Estimate, days: float) -> Estimate:
        """Process noise over `days`, so that size and rate stay current. It fades while the fault holds steady."""
        size, years = self._scale(model, estimate)
        rate = min(abs(estimate.mean[model.layout.fault.start + RATE]), 10 * size / years)
        spreads = np.array((_LEVEL_WANDER * size, _RATE_WANDER * rate, _LEVEL_WANDER * min(size, _MOST_GAIN) / 3))
        share = min(days / DAYS_A_YEAR / years, 1)
        return _widened(estimate, directions(model, estimate.day) * (spreads * np.sqrt(share))[:, None])

    def reach(self, amplitude: float) -> None:
        self.peak = max(self.peak, amplitude)

    def has_gone(self, now: Departure, negligible: float) -> bool:
        """Called once a batch: whether the structure has come back, and stayed."""
        self.reach(now.amplitude)
        small = abs(now.level) <= INSIGNIFICANT * now.level_error and abs(now.swing) <= INSIGNIFICANT * now.swing_error
        is_back = now.amplitude < negligible or (small and now.amplitude < GONE * self.peak)
        self.calm = self.calm + 1 if is_back else 0
        return self.calm >= _CALM_BATCHES

    def _scale(self, model: Model, estimate: Estimate) -> tuple[float, float]:
        level, _, gain = readers(model, estimate.day) @ estimate.mean
        age = max(estimate.day - self.changed, _YOUNGEST * model.step)
        return min(float(np.hypot(level, gain)), _WIDEST * model.noise.deviation), age / DAYS_A_YEAR


def closed(model: Model, estimate: Estimate) -> tuple[Estimate, Floats, float, float]:
    """The estimate given that there is no fault, and the level as a hypothesis again: its E, a and b.

    That undoes the taking up of a fault exactly, so what remains of the departure goes on counting as evidence.
    """
    for row in readers(model, estimate.day)[[RATE, GAIN, LEVEL]]:
        ties = estimate.covariance @ row
        size, variance = float(row @ estimate.mean), max(float(row @ ties), 1e-30)
        estimate = estimate.moved(ties / variance, -size, -variance)
    return estimate.mapped(_without_fault(model)), ties / variance, size / variance, 1 / variance


def accepted(model: Model, estimate: Estimate) -> Estimate:
    """The fault's level and gain become part of the healthy structure. Its rate does not: growth alarms again."""
    matrix, start = _without_fault(model), model.layout.accepted.start
    matrix[[start + LEVEL, start + GAIN]] += readers(model, estimate.day)[[LEVEL, GAIN]]
    return estimate.mapped(matrix)


def _without_fault(model: Model) -> Floats:
    matrix = np.eye(model.layout.size)
    matrix[model.layout.fault] = 0
    return matrix


def _widened(estimate: Estimate, roots: Floats) -> Estimate:
    return replace(estimate, covariance=estimate.covariance + roots.T @ roots)
