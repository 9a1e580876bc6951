"""The least departure that is worth a call. It follows from how wrong the model was on readings it had not seen."""

from dataclasses import dataclass

import numpy as np

from monitor.learning.fitted import Fitted
from monitor.settings import ChannelSettings
from monitor.times import DAY, YEAR

_LASTING_ERRORS = 2.0  # the default tolerance, in the rehearsal's lasting errors
_UNSEEN = 0.25  # under a year, it grows by this power of the share of the year that was seen
_COARSE_STEPS = 1.5  # a coarse sensor that flips to its next value has not shown movement
_GRADUAL = 5.0  # lasting errors. A model's own error comes slowly, so a gradual departure needs more than a step
_NEAR_ITS_SIZE = 2  # a growing departure has been near its size for only one part in this many of its age
_BEYOND, _BEYOND_STEPS = 1.5, 1.6  # times the largest error of that duration, and the second largest step


def _for_the_unseen(fitted: Fitted) -> float:
    return float(max(YEAR / fitted.seen, 1) ** _UNSEEN)


def own_tolerance(fitted: Fitted) -> float:
    """A model of the first release was not rehearsed, and has none."""
    if not (rehearsed := fitted.rehearsed):
        return 0.0
    return max(_LASTING_ERRORS * _for_the_unseen(fitted) * rehearsed.lasting_error, rehearsed.floor)


@dataclass(frozen=True)
class LeastCall:
    """In the response's unit. The tuples give, for departures of those ages in `days`, what each kind must exceed."""

    tolerance: float
    days: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    steps: tuple[float, ...] = ()
    swings: tuple[float, ...] = ()

    @staticmethod
    def of(fitted: Fitted, settings: ChannelSettings) -> "LeastCall":
        """A tolerance that the user gives is all that there is to it."""
        own = own_tolerance(fitted)
        tolerance = max(own if settings.tolerance is None else settings.tolerance, _COARSE_STEPS * fitted.resolution)
        if settings.tolerance is not None or not (rehearsed := fitted.rehearsed):
            return LeastCall(tolerance)
        unseen = _for_the_unseen(fitted)
        levels = tuple(unseen * max(_BEYOND * own, _GRADUAL * rehearsed.lasting_error) for own in rehearsed.levels)
        swings = tuple(unseen * _BEYOND * own for own in rehearsed.swings)
        steps = tuple(_BEYOND_STEPS * step for step in rehearsed.steps)
        return LeastCall(tolerance, rehearsed.days, levels, steps, swings)

    def level(self, age: int) -> float:
        return max(self.tolerance, self._at(age // _NEAR_ITS_SIZE, self.levels))

    def step(self, age: int) -> float:
        return max(self.tolerance, self._at(age, self.steps))

    def swing(self, age: int) -> float:
        """A swing is one standard deviation, and the extremes of the movement lie at two."""
        return max(self.tolerance / 2, self._at(age, self.swings))

    def _at(self, age: int, sizes: tuple[float, ...]) -> float:
        return float(np.interp(age / DAY, self.days, sizes)) if sizes else 0.0
