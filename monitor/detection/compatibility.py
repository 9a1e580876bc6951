"""The compatibility test of a batch, the single-innovation test and the re-weighting. They decide what is learned."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import chdtri, ndtri

from monitor.arrays import Floats, Mask
from monitor.events import Verdict

SIGNIFICANCE = 0.05
_SINGLE_LIMIT = float(-ndtri(0.001 / 2))  # Baarda's 3.29
_PACE = 0.25  # a failed test moves the variance factor by this power of its misfit
_FACTORS = (0.25, 9.0)
_BAND_DAYS, _BANDS = 180, (0.7, 1.2)


@cache
def bounds(dof: int) -> tuple[float, float]:
    """
    >>> [round(bound, 2) for bound in bounds(50)]
    [32.36, 71.42]
    """
    return float(chdtri(dof, 1 - SIGNIFICANCE / 2)), float(chdtri(dof, SIGNIFICANCE / 2))


@dataclass(frozen=True)
class Compatibility:
    """e'(R + A P A')^-1 e against chi-square, for residuals e, noise R, design A and the weights' covariance P."""

    statistic: float
    dof: int

    @staticmethod
    def of(innovations: Floats) -> "Compatibility":
        return Compatibility(float(innovations.dot(innovations)), len(innovations))

    @property
    def verdict(self) -> Verdict:
        lower, upper = bounds(self.dof)
        return "low" if self.statistic < lower else "high" if self.statistic > upper else "pass"


def single_outliers(innovations: Floats) -> Mask:
    return np.abs(innovations) > _SINGLE_LIMIT


def reweighted(factor: float, test: Compatibility, may_rise: bool) -> float:
    """The next factor on the observations' variance: slow, bounded, and moved only by a failed test.

    Unless it `may_rise`, it goes no higher than it is, or than the baseline's own variance.
    """
    if not test.dof or test.verdict == "pass":
        return factor
    misfit, highest = min(max(test.statistic / test.dof, 0.5), 2), _FACTORS[1] if may_rise else max(factor, 1)
    return float(min(max(factor * misfit ** (_PACE * min(1, test.dof / 50)), _FACTORS[0]), highest))


def calibrated_band(factor: float, missed: float, days: float) -> float:
    """The next factor on the band's width, which moves slowly until 5% of readings fall outside it."""
    moved = factor * math.exp((missed - SIGNIFICANCE) * min(days / _BAND_DAYS, 1))
    return min(max(moved, _BANDS[0]), _BANDS[1])
