"""From the false-alarm budget to the threshold of each departure test."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.arrays import Floats
from monitor.times import DAYS_A_YEAR

AIM = 1 / 3  # of the budget, which is a ceiling
LOWEST = 3.0
FLOOR = 3.6
SLOW = 1.0


@dataclass(frozen=True)
class Thresholds:
    """A test that looks back over `age` days gets about one fresh try in each `age`.

    The budget is shared evenly among the octaves of age, so old hypotheses may have lower thresholds.
    """

    budget: float  # false alarms a year
    step: float  # days between readings
    baseline: float  # its length in days
    coloured: float  # the share of the noise's variance that is not white

    def at(self, ages: Floats) -> Floats:
        octaves = max(np.log2(DAYS_A_YEAR / self.step), 4)
        chance = AIM * self.budget / octaves * np.minimum(ages / DAYS_A_YEAR, CAP)
        normal = np.maximum(-ndtri(np.minimum(chance, 0.5) / 2), LOWEST)
        # The baseline held few independent stretches as long as an old hypothesis, so the variance of its
        # test is itself uncertain: widen as Student's t does, to first order.
        freedom = np.maximum(self.baseline / ages, FREEDOM)
        thresholds: Floats = normal * (1 + SLOW * (normal**2 + 1) / (4 * freedom))
        return thresholds


CAP = 0.1
FREEDOM = 20
