"""From the false-alarm budget to the threshold of each departure test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Floats, Ints
from monitor.model.model import GAIN, LEVEL, RATE
from monitor.times import DAYS_A_YEAR

_LOWEST = 3.0
_AIM = 1 / 3  # of the budget, which is a ceiling
_SCAN_TRIES = 50  # z^4 / 8 at z = 4.5: what a free choice of onset and end adds (Siegmund and Venkatraman)
_OLD, _OLD_SHARE = 100, 0.25  # readings. An old step was mostly seen when young, so it gets less of the budget
_DRIFT_TRIES = 2  # a drift's test value changes more smoothly than a step's
_TAIL_POWER = 5


@dataclass(frozen=True)
class Thresholds:
    """The budget is shared evenly among the octaves of age, and a test gets fresh tries in proportion to 1 / age."""

    budget: float  # false alarms a year
    step: float  # days between readings
    baseline: float  # its length in days
    least: float  # a fault under this size stays a hypothesis

    def at(self, ages: Floats, kinds: Ints) -> Floats:
        """`ages` are in days."""
        octaves, stretches = max(np.log2(DAYS_A_YEAR / self.step), 4), np.maximum(DAYS_A_YEAR / ages, 1)
        # A young drift is soon seen as a step, so the drifts' share goes to the old ones.
        drifts = np.clip(stretches**2 / 4, _DRIFT_TRIES, 4 * _SCAN_TRIES)
        readings = ages / self.step
        steps = np.minimum(readings, _SCAN_TRIES) / np.where(readings > _OLD, _OLD_SHARE, 1)
        tries = stretches * np.where(kinds == RATE, np.minimum(readings, drifts), steps)
        thresholds: Floats = np.maximum(-ndtri(np.minimum(_AIM * self.budget / octaves / tries, 0.5) / 2), _LOWEST)
        return thresholds

    @cached_property
    def lowest_squares(self) -> Floats:
        """For each kind, what the squared test value must pass at the most lenient age."""
        ages = np.geomspace(self.step, max(DAYS_A_YEAR, self.step) * 2, 400)
        return np.array([0.98 * self.at(ages, np.full(len(ages), kind)).min() ** 2 for kind in (LEVEL, RATE, GAIN)])

    def of(self, age: float, kind: int) -> float:
        return float(self.at(np.array([age]), np.array([kind]))[0])

    @property
    def beyond_record(self) -> float:
        """By what factor a jump must exceed the baseline's largest, if the sizes of jumps have a power-law tail."""
        return float(max(DAYS_A_YEAR / (_AIM * self.budget * self.baseline), 1) ** (1 / _TAIL_POWER))
