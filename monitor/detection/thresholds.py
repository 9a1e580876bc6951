"""From the false-alarm budget to the threshold of each departure test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Floats, Ints
from monitor.model.model import RATE
from monitor.times import DAYS_A_YEAR

LOWEST = 3.0
_AIM = 1 / 3  # of the budget, which is a ceiling
_SCAN_TRIES = 50  # z^4 / 8 at z = 4.5: what a free choice of onset and end adds (Siegmund and Venkatraman)
_DRIFT_TRIES = 6  # a drift's test value changes more smoothly than a step's
_TAIL_POWER = 5
_X = 1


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
        drifts = np.clip(stretches**2 / 2, _DRIFT_TRIES, 4 * _SCAN_TRIES)
        tries = stretches * np.minimum(ages / self.step, np.where(kinds == RATE, drifts, _SCAN_TRIES))
        tries *= np.where(kinds == RATE, 1, _X)
        thresholds: Floats = np.maximum(-ndtri(np.minimum(_AIM * self.budget / octaves / tries, 0.5) / 2), LOWEST)
        return thresholds

    def of(self, age: float, kind: int) -> float:
        return float(self.at(np.array([age]), np.array([kind]))[0])

    @property
    def beyond_record(self) -> float:
        """By what factor a jump must exceed the baseline's largest, if the sizes of jumps have a power-law tail."""
        return float(max(DAYS_A_YEAR / (_AIM * self.budget * self.baseline), 1) ** (1 / _TAIL_POWER))
