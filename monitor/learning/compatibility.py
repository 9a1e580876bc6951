"""The compatibility test of a batch, the single-innovation test and the re-weighting. They decide what is learned."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
import scipy

from monitor.arrays import Floats, Mask
from monitor.events import Verdict
from monitor.learning.kalman import Estimate, Observations, Update

SIGNIFICANCE = 0.05
_SINGLE_LIMIT = -NormalDist().inv_cdf(0.001 / 2)  # Baarda's 3.29
_POWER = 0.25  # a failed test moves the variance factor by this power of its misfit
_FULL_BATCH = 50  # observations; a smaller batch moves it less
_MISFITS = (0.5, 2.0)  # the least and the most that one batch counts for
_FACTORS = (0.25, 9.0)


@cache
def bounds(dof: int) -> tuple[float, float]:
    """
    >>> [round(bound, 2) for bound in bounds(50)]
    [32.36, 71.42]
    """
    return float(scipy.special.chdtri(dof, 1 - SIGNIFICANCE / 2)), float(scipy.special.chdtri(dof, SIGNIFICANCE / 2))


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


def screened(prior: Estimate, observed: Observations) -> tuple[Compatibility, Mask, Update | None]:
    """The batch's test, the observations that are kept, and their update. While it is too high, single ones go."""
    update, kept = Update(prior, observed), np.ones(len(observed), bool)
    test = Compatibility.of(update.innovations)
    while Compatibility.of(update.innovations).verdict == "high":
        if not (is_outlier := np.abs(update.innovations) > _SINGLE_LIMIT).any():
            break
        kept[np.flatnonzero(kept)[is_outlier]] = False
        if not kept.any():
            return test, kept, None
        update = Update(prior, observed[kept])
    return test, kept, update


def reweighted(factor: float, innovations: Floats) -> float:
    """The next factor on the observations' variance: slow, bounded, and moved only by a failed test."""
    if (test := Compatibility.of(innovations)).verdict == "pass":
        return factor
    misfit = min(max(test.statistic / test.dof, _MISFITS[0]), _MISFITS[1])
    moved = factor * misfit ** (_POWER * min(1, test.dof / _FULL_BATCH))
    return float(min(max(moved, _FACTORS[0]), _FACTORS[1]))
