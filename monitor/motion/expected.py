"""The irreversible movement that is normal: the healthy past's level, with any steady trend or slowing creep."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, clipped
from monitor.times import DAYS_A_YEAR

PARTS = 16  # the past is judged by so many means, between which little is left of the fast noise
_FEWEST_PARTS = 4
_NEXT_TO_NOTHING = 0.02  # of a trend
_CREEP_AGES = np.geomspace(0.02, 2, 14)  # that are tried, as shares of the past's length


@dataclass(frozen=True)
class Expected:
    """level + rate * shape(day), where the shape is the day itself or, for creep, age * log(1 + day / age).

    So `rate` is a day, at day 0. Days count from the record's first reading, and the past ends on `until`.
    """

    level: float
    rate: float
    error: float  # of the rate
    age: float | None  # of the structure at day 0, as its creep says
    until: float
    unexplained: float  # a slope of the past, a day, that was too doubtful to be taken as a trend

    @staticmethod
    def fit(days: Floats, corrected: Floats, noise: float, trend: bool | None, has_drivers: bool) -> "Expected":
        """`noise` is the least that a part's mean is taken to have. `trend` is the user's say."""
        starts = np.unique(days.searchsorted(np.linspace(0, days[-1], PARTS, endpoint=False)))
        starts = starts if len(starts) >= _FEWEST_PARTS else np.arange(_FEWEST_PARTS) * len(days) // _FEWEST_PARTS
        means = np.array([_trimmed_mean(part) for part in np.split(corrected, starts[1:])])
        until = float(days[-1])
        line = _Fit.best([None], days, starts, means)
        creep = _Fit.best((_CREEP_AGES * until).tolist(), days, starts, means)
        is_creep = trend is None and line.scatter**2 - creep.scatter**2 > tuning.CREEP * max(creep.scatter, noise) ** 2
        best = creep if is_creep else line
        # Wander is no independent noise, so the error does not fall with the number of parts.
        error = max(best.scatter, noise) / best.reach
        # In part of a year the drivers' slow effect looks like a trend. A season's bend shows as the time squared.
        needed = tuning.TREND * max(has_drivers * DAYS_A_YEAR / until, 1) ** 2
        kept = float(trend) if trend is not None else 1 - 1 / (1 + (best.rate / error / needed) ** 4)
        kept *= kept > _NEXT_TO_NOTHING
        unexplained = math.sqrt(max(line.rate**2 - (max(line.scatter, noise) / line.reach) ** 2, 0))
        level = float(means.mean()) - kept * best.rate * best.middle
        # Either the trend is real, or it is not: that adds the variance of a choice between two.
        doubt = math.sqrt(kept * error**2 + kept * (1 - kept) * best.rate**2)
        return Expected(level, kept * best.rate, doubt, best.age, until, (1 - kept) * unexplained)

    @property
    def trend(self) -> tuple[float, float] | None:
        """A year, with its standard error. None if there is none, or creep."""
        return (self.rate * DAYS_A_YEAR, self.error * DAYS_A_YEAR) if self.rate and not self.age else None

    def moved(self, days: Floats) -> Floats:
        """Since day 0."""
        return self.rate * _shape(self.age, days)

    def velocity(self, day: float) -> float:
        """The expected rate on that day, a year."""
        return self.rate * DAYS_A_YEAR / (1 + max(day, 0) / self.age if self.age else 1)

    def doubt(self, days: Floats) -> Floats:
        """The error of carrying the trend on."""
        middle = _shape(self.age, np.array(self.until / 2))
        return self.error * np.abs(_shape(self.age, days) - middle)

    def unseen(self, days: Floats) -> Floats:
        """What a season that has not been seen may add: the unexplained slope may go on, and a young trend may turn."""
        ahead = clipped(days - self.until, 0, DAYS_A_YEAR / 2)
        turning = abs(self.rate) * max(1 - self.until / DAYS_A_YEAR, 0) * ahead / (DAYS_A_YEAR / 4)
        return tuning.UNSEEN_SLOPE * (self.unexplained + turning) * ahead


class _Fit(NamedTuple):
    """Least squares of the parts' means on one shape."""

    age: float | None
    middle: float  # of the shape
    reach: float
    rate: float
    scatter: float

    @staticmethod
    def best(ages: list[float | None], days: Floats, starts: Ints, means: Floats) -> "_Fit":
        totals = np.add.reduceat([_shape(age, days) for age in ages], starts, axis=1)
        shapes = totals / np.diff(starts, append=len(days))
        centred = shapes - shapes.mean(axis=1, keepdims=True)
        rates = centred @ means / np.vecdot(centred, centred)
        scatters = np.std(means - rates[:, None] * centred, axis=1, ddof=2)
        best = int(scatters.argmin())
        return _Fit(ages[best], *map(float, (shapes[best].mean(), np.ptp(shapes[best]), rates[best], scatters[best])))


def _shape(age: float | None, days: Floats) -> Floats:
    return age * np.log1p(np.maximum(days, 0) / age) if age else days


def _trimmed_mean(values: Floats) -> float:
    cut = len(values) // 20
    return float(np.sort(values)[cut : len(values) - cut].mean())
