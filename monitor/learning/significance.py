"""Significance tests on drivers, hidden units and single weights, and the pruning of what fails them.

Horvath and Neuner leave this as future work. A single weight of a tanh layer is seldom identifiable, so the tests
that prune are on groups.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from monitor.arrays import Ints, Mask
from monitor.learning.regression import Regression
from monitor.learning.terms import HELD_AT_ZERO
from monitor.model.network import Network

LEVEL = 0.05


@dataclass(frozen=True)
class Significance:
    """`index` counts the channel's drivers, the hidden units in the order tested, or the network's weights."""

    subject: Literal["driver", "unit", "weight"]
    index: int
    statistic: float  # chi-square
    dof: float
    pruned: bool = False

    @property
    def p(self) -> float:
        return float(chdtrc(self.dof, self.statistic))


def pruned(fit: Regression, driver_of_input: Ints, keep_units: bool) -> tuple[Regression, list[Significance]]:
    """Drop the weakest unit, and then the weakest driver, until all that are left are significant.

    A unit also goes if the evidence is better without it.
    """
    gone: list[Significance] = []
    units = _unit_tests(fit)
    while not keep_units and (needless := [own for own in units if own[0].p > LEVEL or own[1].cost < fit.cost]):
        weakest = min(needless, key=lambda unit: unit[1].cost)
        gone.append(replace(weakest[0], index=len(units) - 1, pruned=True))
        fit = weakest[1]
        units = _unit_tests(fit)
    inputs = np.append(fit.network.input_of_weight(), np.full(len(fit.terms), -1))
    owners, left = np.append(driver_of_input, -1)[inputs], set(driver_of_input.tolist())
    while drivers := [Significance("driver", driver, *wald(fit, owners == driver)) for driver in sorted(left)]:
        if (test := max(drivers, key=lambda test: test.p)).p <= LEVEL:
            break
        gone.append(replace(test, pruned=True))
        left.remove(test.index)
        own = owners == test.index
        fit = replace(fit, spreads=np.where(own, HELD_AT_ZERO, fit.spreads), weights=np.where(own, 0, fit.weights))
        fit = fit.with_weights_fitted(10)
    squares = (fit.weights**2 / fit.covariance.diagonal())[: fit.network.size]
    weights = [Significance("weight", index, square, 1) for index, square in enumerate(squares.tolist())]
    return fit, [*drivers, *(test for test, _ in units), *gone, *weights]


def wald(fit: Regression, group: Mask) -> tuple[float, float]:
    """w' C^-1 w for a group of weights w with covariance C, and its degrees of freedom.

    Under a prior it is a sum of chi-squares, each weighted by how far the data determine that direction. It is scaled
    to one chi-square by Satterthwaite's rule.
    """
    weights, spreads = fit.weights[group] / fit.spreads[group], fit.spreads[group]
    covariance = fit.covariance[np.ix_(group, group)] / spreads / spreads[:, None]
    shares = np.maximum(1 - np.linalg.eigvalsh(covariance), 1e-12)
    scale = float(shares @ shares / shares.sum())
    return float(weights @ np.linalg.solve(covariance, weights)) / scale, float(shares.sum()) / scale


def _unit_tests(fit: Regression) -> list[tuple[Significance, Regression]]:
    """Each unit's likelihood ratio, with the network refitted without it. The others may take over its work."""
    tests = []
    for unit in range(fit.network.hidden):
        smaller = _without(fit, unit).with_weights_fitted(15)
        rise = float(smaller.innovations @ smaller.innovations - fit.innovations @ fit.innovations)
        tests.append((Significance("unit", unit, max(rise, 0), max(fit.freedom - smaller.freedom, 1)), smaller))
    return tests


def _without(fit: Regression, unit: int) -> Regression:
    network, kept = fit.network, np.ones(len(fit.weights))
    for part in network.split(kept[: network.size])[1:]:
        part[unit] = 0
    smaller = Network(network.inputs, network.hidden - 1, network.linear_path)
    return replace(fit, network=smaller, spreads=fit.spreads[kept > 0], weights=fit.weights[kept > 0])
