"""What is said of a departure: how large it is, and how it moves. All is in the response's unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.events import Alarm, Course
from monitor.motion.curves import Curve
from monitor.times import DAYS_A_YEAR

STATED = 2.0  # standard errors that a message gives after ±

_SLIPS = 3  # steps on one side, which make a ratchet
_OVERDUE = 2  # times its usual interval without a slip, after which it has stopped


@dataclass(frozen=True)
class Departure:
    """Each part has its standard error. `level` is its size at average weather and load, and `size` all of it, now.

    `gain` is the share by which the response has changed, and `swing` the same at one standard deviation of the
    normal movement. Both are 0 until such a change has called.
    """

    size: float = 0.0
    size_error: float = 0.0  # 0 where it is not known
    level: float = 0.0
    level_error: float = 0.0
    swing: float = 0.0
    swing_error: float = 0.0
    gain: float = 0.0

    @property
    def amplitude(self) -> float:
        return math.hypot(self.level, self.swing)

    def responds_within(self, share: float) -> bool:
        """Whether the response is known to have changed by no more than that. Calm weather shows little of it."""
        return not self.swing or abs(self.gain) * (1 + STATED * self.swing_error / abs(self.swing)) <= share

    def as_read(self, size: float) -> "Departure":
        """With the size of a reading that has run ahead of the estimate. Its error is not known."""
        return replace(self, size=size, level=self.level + size - self.size, size_error=0.0)


@dataclass(frozen=True)
class Motion:
    """A year, with standard errors; None is unknown.

    `rate` is the departure's, and `velocity` also has the trend or creep that is expected.
    """

    velocity: float | None = None
    velocity_error: float | None = None
    rate: float | None = None
    rate_error: float | None = None
    course: Course = "unknown"
    failure: tuple[int, int, int] | None = None  # the earliest, likeliest and latest time

    @property
    def is_moving(self) -> bool:
        return self.course not in ("still", "unknown")


def motion_of(
    time_of: Callable[[float], int],
    expected: float,
    curve: Curve,
    day: float,
    now: Departure,
    steps: list[tuple[float, float]],
) -> Motion:
    """`curve` ends on `day`, when the velocity `expected` is normal.

    A departure that rests between its `steps`, and owes much to them, has their mean rate.
    """
    rate, error = curve.rate * DAYS_A_YEAR, curve.rate_error * DAYS_A_YEAR
    course, failure = _course(curve, now), None
    if course in ("still", "unknown") and (slipping := _ratchet(steps, day, now.level)):
        (rate, error), course = slipping, "growing"
    elif not error:
        return Motion()
    if course == "accelerating" and curve.left:
        earliest, likeliest, latest = (time_of(day + days) for days in curve.left)
        failure = earliest, likeliest, latest
    return Motion(expected + rate, error, rate, error, course, failure)


def _course(curve: Curve, now: Departure) -> Course:
    if curve.shape == "level":
        return "unknown"
    is_outward = curve.rate * now.level > 0
    if abs(curve.rate) > tuning.SIGNIFICANT * curve.rate_error:
        if not is_outward:
            return "returning"
        return "slowing" if curve.shape == "surge" else "accelerating" if curve.left else "growing"
    would_double = (abs(curve.rate) + STATED * curve.rate_error) * DAYS_A_YEAR > now.amplitude
    return "unknown" if would_double else "still"


def _ratchet(steps: list[tuple[float, float]], day: float, level: float) -> tuple[float, float] | None:
    """The mean rate of slips that keep coming, and its error as that of a count of chance events."""
    slips = list(takewhile(lambda step: step[1] * level > 0, reversed(steps)))
    if len(slips) < _SLIPS or abs(sum(size for _, size in slips)) < abs(level) / _SLIPS:
        return None
    latest, days, sizes = slips[0][0], slips[0][0] - slips[-1][0], [size for _, size in slips[:-1]]
    if day - latest > _OVERDUE * days / len(sizes):
        return None
    return sum(sizes) / days * DAYS_A_YEAR, math.hypot(*sizes) / days * DAYS_A_YEAR


def ahead(size: float, error: float, motion: Motion | Alarm, years: Floats) -> tuple[Floats, Floats]:
    """A departure so much later at its present rate, with its standard error. One that is not growing stays."""
    rate = 0.0 if motion.course in (None, "still", "unknown") else motion.rate or 0.0
    return size + rate * years, np.hypot(error, (motion.rate_error or 0.0) * years)
