"""From the false-alarm budget to the threshold of each departure test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Floats, Ints
from monitor.learning.fitted import Fitted
from monitor.learning.least_call import LeastCall
from monitor.model.model import GAIN, LEVEL, RATE
from monitor.settings import ChannelSettings
from monitor.times import DAYS_A_YEAR

_LOWEST = 3.0
_AIM = 1 / 3  # of the budget, which is a ceiling
_SCAN_TRIES = 50  # z^4 / 8 at z = 4.5: what a free choice of onset and end adds (Siegmund and Venkatraman)
_OLD, _OLD_SHARE = 100, 0.25  # readings. An old step was mostly seen when young, so it gets less of the budget
_DRIFT_TRIES = 2  # a drift's test value changes more smoothly than a step's
_TAIL_POWER = 5  # of the sizes of a healthy structure's jumps
# A fault is left untracked only if it is under this share of the tolerance and this multiple of the noise.
_NEGLIGIBLE, _PLAIN = 0.5, 2.0


@dataclass(frozen=True)
class Thresholds:
    """The budget is shared evenly among the octaves of age, and a test gets fresh tries in proportion to 1 / age."""

    budget: float  # false alarms a year
    step: float  # days between readings
    baseline: float  # its length in days
    least: float  # a fault under this size stays a hypothesis
    largest_jump: float  # in the baseline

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

    def of_jump(self, surprise: float, scatter: float) -> float:
        """The height at which a run of wild readings is a jump: beyond all the noise, or more sudden than any before.

        `surprise` is the standard deviation of a reading given those before it, and `scatter` that of all the noise.
        """
        threshold = self.of(self.step, LEVEL)
        beyond_record = max(DAYS_A_YEAR / (_AIM * self.budget * self.baseline), 1) ** (1 / _TAIL_POWER)
        sudden = max(threshold * surprise, float(beyond_record) * self.largest_jump)
        return max(min(threshold * scatter, sudden), self.least)


def thresholds_for(fitted: Fitted, settings: ChannelSettings) -> Thresholds:
    model = fitted.model
    least = min(
        _NEGLIGIBLE * LeastCall.of(fitted, settings).tolerance / model.response_spread, _PLAIN * model.noise.deviation
    )
    return Thresholds(settings.false_alarms_per_year, model.step, -model.day(fitted.first), least, fitted.largest_jump)
