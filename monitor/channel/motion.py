"""How fast the irreversible part of a channel moves, and what course its departure is taking."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from monitor.channel.curves import recent_curve
from monitor.channel.fault import INSIGNIFICANT, Departure, Fault
from monitor.channel.hypotheses import Hypotheses
from monitor.channel.track import Departures, Track
from monitor.events import Course
from monitor.learning.kalman import Estimate
from monitor.model.model import Model
from monitor.times import DAYS_A_YEAR

_RENEWED = 1 / 20  # of its window, or of the time to failure, after which a motion is worked out again
_SLIPS = 3  # steps on one side, which make a ratchet
_OVERDUE = 2  # times its usual interval without a slip, after which it has stopped


@dataclass(frozen=True)
class Motion:
    """In the response's unit a year, with standard errors; None is unknown.

    `rate` is the departure's, and `velocity` also has the trend or creep that the baseline took as normal.
    """

    velocity: float | None = None
    velocity_error: float | None = None
    rate: float | None = None
    rate_error: float | None = None
    course: Course = "unknown"
    failure: tuple[int, int, int] | None = None  # the earliest, likeliest and latest time
    until: int = 0  # when it is worked out again, unless the tests find a change before

    @property
    def is_moving(self) -> bool:
        return self.course not in ("still", "unknown")


def untracked(model: Model, estimate: Estimate, hypotheses: Hypotheses, window: float, most: float) -> Motion:
    """With no departure found, the test for a drift of about `window` days says what the rate may be.

    One that would have added up to `most` in that time is taken as one standard error of what is possible.
    """
    evidence, information = hypotheses.of_drift(estimate.day - window)
    information += (window / DAYS_A_YEAR / most) ** 2
    return _with_normal(model, estimate, evidence / information, information**-0.5)


def tracked(model: Model, estimate: Estimate, track: Track, fault: Fault, now: Departure, tolerance: float) -> Motion:
    """A departure that rests between its slips, and owes much to them, moves at their mean rate."""
    smooth = _smooth(model, estimate, track.departures(model, estimate, fault.smooth_since), now, tolerance)
    slipping = _ratchet(fault.steps, estimate.day, now.level / model.response_spread)
    if slipping and not smooth.is_moving:
        return _with_normal(model, estimate, *slipping, "growing", until=smooth.until)
    return smooth


def _smooth(model: Model, estimate: Estimate, departures: Departures, now: Departure, tolerance: float) -> Motion:
    if not (curve := recent_curve(departures, tolerance / model.response_spread)):
        return Motion()
    rate, error, newest = curve.rate * DAYS_A_YEAR, curve.error * DAYS_A_YEAR, float(departures.days[0])
    course: Course = "unknown"
    if curve.shape == "surge" and rate * now.level > 0 and abs(rate) > 2 * error:
        course = "slowing"
    elif abs(rate) > INSIGNIFICANT * error and abs(now.level) > now.level_error:
        course = "returning" if rate * now.level < 0 else "accelerating" if curve.left else "growing"
    elif (abs(rate) + 2 * error) * model.response_spread < now.amplitude:  # it would not double in a year
        course = "still"
    failure, lasts = None, curve.window
    if course == "accelerating" and curve.left:
        earliest, likeliest, latest = (model.time(newest + days) for days in curve.left)
        failure, lasts = (earliest, likeliest, latest), min(lasts, curve.left[0])
    return _with_normal(model, estimate, rate, error, course, failure, model.time(newest + _RENEWED * lasts))


def _ratchet(steps: list[tuple[float, float]], day: float, level: float) -> tuple[float, float] | None:
    """The mean rate of slips that keep coming, and its error as that of a count of chance events."""
    slips = list(takewhile(lambda step: step[1] * level > 0, reversed(steps)))
    if len(slips) < _SLIPS or abs(sum(size for _, size in slips)) < abs(level) / _SLIPS:
        return None
    days, sizes = np.array(slips).T
    years = (days[0] - days[-1]) / DAYS_A_YEAR
    if day - days[0] > _OVERDUE * (days[0] - days[-1]) / (len(slips) - 1):
        return None
    return float(sizes[:-1].sum() / years), float(np.linalg.norm(sizes[:-1]) / years)


def _with_normal(
    model: Model,
    estimate: Estimate,
    rate: float,
    error: float,
    course: Course = "unknown",
    failure: tuple[int, int, int] | None = None,
    until: int = 0,
) -> Motion:
    reader, unit = model.normal_velocity(estimate.day), model.response_spread
    normal, variance = float(reader.dot(estimate.mean)), max(float(reader.dot(estimate.covariance).dot(reader)), 0)
    whole = (normal + rate) * unit, (variance + error**2) ** 0.5 * unit
    return Motion(*whole, rate * unit, error * unit, course, failure, until)
