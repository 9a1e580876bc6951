"""Levenberg-Marquardt: one loop for a fit's weights and for the sliding window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import scipy

from monitor.arrays import Floats
from monitor.learning.damping import MATLAB, Damping

_MOST_DAMPING = 1e10
_LEAST_DAMPING = 1e-20
_PATIENCE = 6  # steps in a row that may fail to improve the validation error


@dataclass(frozen=True)
class Problem:
    """Minimise the sum of squared `residuals`, (n,), whose derivative by the weights is `jacobian`, (n, p)."""

    residuals: Callable[[Floats], Floats]
    jacobian: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Iterate:
    weights: Floats
    cost: float
    damping: float  # the one that led here


def damped_step(normal: Floats, gradient: Floats, damping: float | Floats) -> Floats | None:
    """-(J'J + damping I)^-1 J'e, equation 13 of Horvath and Neuner; None if that cannot be solved."""
    damped = normal.copy()
    damped.flat[:: len(gradient) + 1] += damping
    _, step, failed = scipy.linalg.lapack.dposv(damped, -gradient, lower=1, overwrite_a=1)
    return None if failed else step


def descend(
    problem: Problem, start: Floats, rule: Damping = MATLAB, tolerance: float = 0.0, scaled: bool = False
) -> Iterator[Iterate]:
    """The start and then each accepted step, until a step lowers the cost by under `tolerance` of it.

    `scaled` damps each weight by the largest norm that its column has had (Moré), for weights of unlike size.
    """
    residuals = problem.residuals(start)
    here = Iterate(start, float(residuals @ residuals), rule.start)
    damping, metric = rule.start, np.zeros(len(start)) if scaled else np.ones(len(start))
    yield here
    while True:
        jacobian = problem.jacobian(here.weights)
        normal, gradient = jacobian.T @ jacobian, jacobian.T @ residuals
        del jacobian  # or two would be held while the next is built
        if scaled:
            metric = np.maximum(metric, normal.diagonal())
        gain = 0.0
        while gain <= 0:
            if damping > _MOST_DAMPING:
                return
            gain, step = 0.0, damped_step(normal, gradient, damping * metric)
            if step is not None:
                with np.errstate(all="ignore"):  # a step into overflow is just a step that failed
                    residuals = problem.residuals(here.weights + step)
                    trial = Iterate(here.weights + step, float(residuals @ residuals), damping)
                    expected = float(step @ (damping * metric * step - gradient))
                if trial.cost < here.cost and expected > 0:
                    gain = (here.cost - trial.cost) / expected
            damping = max(rule.adapt(damping, gain), _LEAST_DAMPING)
        yield trial
        if here.cost - trial.cost <= tolerance * here.cost:
            return
        here = trial


def minimise(
    problem: Problem,
    start: Floats,
    rule: Damping = MATLAB,
    *,
    steps: int = 100,
    tolerance: float = 0.0,
    scaled: bool = False,
    validation: Callable[[Floats], float] | None = None,
) -> Iterate:
    """Descend for at most `steps`. With `validation`, stop early and return the last iterate that was best by it."""
    iterates = islice(descend(problem, start, rule, tolerance, scaled), steps + 1)
    best = next(iterates)
    least, failures = validation(start) if validation else 0.0, 0
    for iterate in iterates:
        error = validation(iterate.weights) if validation else 0.0
        if error <= least:
            best, least, failures = iterate, error, 0
        elif (failures := failures + 1) == _PATIENCE:
            break
    return best
