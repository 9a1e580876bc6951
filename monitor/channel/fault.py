"""A departure once it is found: states of its own follow it, so that the healthy model does not."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Floats
from monitor.channel.hypotheses import FaultEstimate
from monitor.learning.kalman import Estimate
from monitor.model.model import GAIN, LEVEL, RATE, Model
from monitor.times import DAYS_A_YEAR

_YOUNGEST = 50  # readings; a fault is taken to change no faster than it would at this age
_LEVEL_WANDER = 0.15  # of its size, in a time as long as its age
_REST_WANDER = 0.1  # the same, after a plain step
_RATE_WANDER = 0.5  # of its rate, in that time
_GAIN_WANDER = 0.05
_FASTEST = 10  # times its size in its age: a rate beyond that wanders no more
_STEPS_KEPT = 8
_OPEN_LEVEL, _OPEN_RATE, _OPEN_GAIN = 0.25, 1.0, 0.5  # room for the other kinds, as shares of a new fault's size
_MOST_GAIN = 0.3
_WIDEST = 1e3  # standard deviations of the noise; a variance far beyond would swamp the covariance's digits
_GONE = 0.35  # of its peak
INSIGNIFICANT = 3.0  # standard errors
STATED = 2.0  # and those that a message gives after ±
_CALM_BATCHES = 2
_CALM_SHARE, _LONGEST_CALM = 0.2, 180.0  # of the time that it lasted, and days
_CALM_READINGS, _CALM_DAYS = 50, 30.0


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
    size_error: float = 0.0  # 0 where it is not known

    @property
    def amplitude(self) -> float:
        return float(np.hypot(self.level, self.swing))

    @property
    def is_within_error(self) -> bool:
        return abs(self.level) <= STATED * self.level_error and abs(self.swing) <= STATED * self.swing_error

    def as_read(self, size: float) -> "Departure":
        """With the size of a reading that has run ahead of the estimate. Its error is not known."""
        return replace(self, size=size, level=self.level + size - self.size, size_error=0.0)


def calm_days(lasted: float, step: float) -> float:
    """For how long a departure that `lasted` so many days must stay away, to be over."""
    return max(min(_CALM_READINGS * step, _CALM_DAYS), min(_CALM_SHARE * lasted, _LONGEST_CALM))


def readers(model: Model, day: float) -> Floats:
    """Rows LEVEL, RATE and GAIN: the combinations of the state that are the fault's parts at `day`."""
    rows = model.fault_directions(0)
    rows[LEVEL] += day / DAYS_A_YEAR * rows[RATE]
    return rows


def departure_of(model: Model, estimate: Estimate, output: float) -> Departure:
    """`output` is the network's at the latest reading."""
    rows, unit = readers(model, estimate.day), model.response_spread
    rows = np.vstack((rows, rows[LEVEL] + output * rows[GAIN]))
    level, rate, swing, size = (rows @ estimate.mean * unit).tolist()
    errors = np.sqrt(np.maximum(np.sum(rows @ estimate.covariance * rows, axis=1), 0)) * unit
    level_error, rate_error, swing_error, size_error = errors.tolist()
    if abs(swing) <= STATED * swing_error:  # the room that was left for a gain is no doubt about the size
        size_error = min(size_error, level_error)
    return Departure(size, level, level_error, rate, rate_error, swing, swing_error, swing / unit, size_error)


def step_of(model: Model, onset: float, size: float, error: float) -> FaultEstimate:
    """A step of which the filter has learned nothing."""
    variance = min(error, _WIDEST * model.noise.deviation) ** 2
    return FaultEstimate(LEVEL, onset, model.layout.unit(model.layout.fault, LEVEL), size, variance, onset, onset)


@dataclass
class Fault:
    """Days and sizes are in the model's units, but the amplitudes and `sudden`, which are in the response's."""

    began: float
    plain: float  # the day on which it was last seen not to have gone
    changed: float  # and on which its latest change began
    found: float  # and on which that was found
    smooth_since: float  # the day of its beginning, or of its latest step
    is_at_rest: bool = False  # its latest change was a plain step, so it has no rate until a test finds one
    steps: list[tuple[float, float]] = field(default_factory=list)  # the day and size of the latest
    sudden: tuple[float, float] | None = None  # its level before and after that change, if that came at once
    amplitude: float = 0.0  # at the latest review
    peak: float = 0.0
    calm: int = 0

    @staticmethod
    def after(earlier: "Fault | None", found: FaultEstimate, day: float, is_step: bool, is_at_rest: bool) -> "Fault":
        steps = earlier.steps if earlier else []
        return Fault(
            earlier.began if earlier else found.onset,
            day,
            found.onset,
            day,
            earlier.smooth_since if earlier and not is_step else found.onset,
            is_at_rest,
            [*steps, (found.onset, found.size)][-_STEPS_KEPT:] if is_step else steps,
            peak=earlier.peak if earlier else 0.0,
        )

    def refitted(self, later: float, ratio: float) -> "Fault":
        """For a model whose days are `later` and whose sizes are `ratio` times as large."""
        days = {key: getattr(self, key) + later for key in ("began", "plain", "changed", "found", "smooth_since")}
        steps = [(day + later, size * ratio) for day, size in self.steps]
        return replace(self, **days, steps=steps)

    def still_sudden(self, now: Departure) -> float:
        """How much of a change that came at once is still there."""
        before, after = self.sudden or (0.0, 0.0)
        held, step = now.level - before, after - before
        return min(abs(held), abs(step)) if held * step > 0 else 0.0

    def opened(self, model: Model, estimate: Estimate, kind: int) -> Estimate:
        """Early evidence cannot tell the kinds apart, so give room to those other than the `kind` found."""
        size, years = self._scale(model, estimate)
        rate = 0 if self.is_at_rest else _OPEN_RATE * size / years
        spreads = np.array((_OPEN_LEVEL * size, rate, _OPEN_GAIN * min(size, _MOST_GAIN)))
        spreads[kind] = 0
        return _widened(estimate, model.fault_directions(estimate.day) * spreads[:, None])

    def aged(self, model: Model, estimate: Estimate, days: float) -> Estimate:
        """Process noise over `days`, so that size and rate stay current. It fades while the fault holds steady."""
        size, years = self._scale(model, estimate)
        rate = min(abs(estimate.mean[model.layout.fault.start + RATE]), _FASTEST * size / years)
        level = (_REST_WANDER if self.is_at_rest else _LEVEL_WANDER) * size
        spreads = np.array((level, _RATE_WANDER * rate, _GAIN_WANDER * min(size, _MOST_GAIN)))
        share = min(days / DAYS_A_YEAR / years, 1)
        return _widened(estimate, model.fault_directions(estimate.day) * (spreads * np.sqrt(share))[:, None])

    def reach(self, amplitude: float) -> None:
        self.amplitude, self.peak = amplitude, max(self.peak, amplitude)

    def has_gone(self, now: Departure, negligible: float, day: float, step: float) -> bool:
        """Called once a batch: whether the structure has come back, and stayed for a share of the time it was away."""
        self.reach(now.amplitude)
        is_back = now.amplitude < negligible or (now.is_within_error and now.amplitude < _GONE * self.peak)
        self.calm, self.plain = (self.calm + 1, self.plain) if is_back else (0, day)
        return self.calm >= _CALM_BATCHES and day - self.plain >= calm_days(self.plain - self.began, step)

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
