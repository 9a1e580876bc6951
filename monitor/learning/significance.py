"""Significance tests on drivers, hidden units and single weights. Horvath and Neuner leave these as future work."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from monitor.arrays import Floats, Ints
from monitor.learning.kalman import Estimate

LEVEL = 0.05


@dataclass(frozen=True, slots=True)
class Significance:
    """`index` counts the channel's drivers, the hidden units in the order added, or the network's weights.

    A driver that is `pruned` has no significant effect, so the evidence has shrunk its weights.
    """

    subject: Literal["driver", "unit", "weight"]
    index: int
    statistic: float  # chi-square
    dof: float
    pruned: bool = False

    @property
    def p(self) -> float:
        return float(scipy.special.chdtrc(self.dof, self.statistic))


def driver_tests(estimate: Estimate, priors: Floats, owners: Ints) -> list[Significance]:
    """Wald's w' C^-1 w, for each driver's weights w with covariance C. `owners` has each weight's driver, or -1.

    Under a prior that is a sum of chi-squares, each weighted by how far the data determine its direction. It is scaled
    to one chi-square by Satterthwaite's rule. `priors` are standard deviations.
    """
    tests = []
    for driver in np.unique(owners[owners >= 0]).tolist():
        its_columns = np.flatnonzero(owners == driver)
        weights = estimate.mean[its_columns] / priors[its_columns]
        covariance = estimate.covariance[np.ix_(its_columns, its_columns)]
        covariance = covariance / priors[its_columns] / priors[its_columns, None]
        shares = np.maximum(1 - np.linalg.eigvalsh(covariance), 1e-12)
        scale = float(shares @ shares / shares.sum())
        statistic = float(weights @ np.linalg.solve(covariance, weights)) / scale
        dof = float(shares.sum()) / scale
        tests.append(
            Significance("driver", driver, statistic, dof, pruned=bool(scipy.special.chdtrc(dof, statistic) > LEVEL))
        )
    return tests


def sure_sizes(weights: Floats, variances: Floats) -> Floats:
    """What is left of each weight's size beyond two standard errors."""
    return np.sqrt(np.maximum(weights**2 - 4 * variances, 0))


def weight_tests(estimate: Estimate, count: int) -> list[Significance]:
    squares = estimate.mean[:count] ** 2 / estimate.covariance.diagonal()[:count]
    return [Significance("weight", index, square, 1) for index, square in enumerate(squares.tolist())]
