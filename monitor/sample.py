"""The readings that a channel has kept to learn from, with their drivers and its model's fit over the baseline."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints
from monitor.figures import figure
from monitor.learning import shifts
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
from monitor.model.features import Feature
from monitor.motion.departure import STATED

_ROWS = 200  # on which the parts' errors are measured
_SMALL = 1e-3  # of the weights' error, over which the parts are linear in them
_OPPOSED, _NOTABLE = -0.7, 0.25  # the correlation of two parts' errors; and an error against its part's spread


@dataclass(frozen=True)
class Entangled:
    """Two drivers that moved together, so that the sum of their parts is known better than each. Standard errors."""

    one: str
    other: str
    error: float
    error_of_sum: float

    def words(self, unit: str) -> str:
        each, both = (figure(STATED * error) for error in (self.error, self.error_of_sum))
        return (
            f"{self.one} and {self.other} have moved together, so their parts are uncertain: by up to "
            f"± {each} {unit}, though their sum only by ± {both} {unit}."
        )


@dataclass(frozen=True)
class Sample:
    """Spread evenly over all that it has seen. The `fit` is no prediction, and is NaN after the baseline."""

    times: Ints
    values: Floats
    drivers: dict[str, Floats]
    fit: Floats
    reference: dict[str, float]  # each driver's value at the reference conditions
    entangled: list[Entangled]


def sample_of(history: History, drivers: tuple[str, ...], fitted: Fitted | None) -> Sample | None:
    if not history.seen:
        return None
    fit = np.full(len(history.times), np.nan)
    if fitted and (count := int(history.times.searchsorted(fitted.healthy.baseline.last, "right"))):
        model, steps, times = fitted.healthy.model, fitted.healthy.baseline.shifts, history.times[:count]
        fit[:count] = fitted.normal(model.days(times), history.columns(model.features)[:count])
        fit[:count] += shifts.levels(times, steps) - sum(step.size for step in steps)
    columns = {name: history.columns([Feature(name, 0.0)])[:, 0] for name in drivers}
    reference = dict(zip(drivers, fitted.healthy.reference.tolist(), strict=False)) if fitted else {}
    entangled = _entangled(history, drivers, fitted) if fitted and drivers else []
    return Sample(history.times, history.values, columns, fit, reference, entangled)


def _entangled(history: History, drivers: tuple[str, ...], fitted: Fitted) -> list[Entangled]:
    """Each direction of the weights' error is tried, and the changes of the parts are summed in squares."""
    healthy = fitted.healthy
    estimate = fitted.estimate
    rows = slice(None, None, len(history.times) // _ROWS + 1)
    model = healthy.model
    parts = healthy.parts(drivers)
    days = healthy.model.days(history.times[rows])
    z = model.standardised(days, history.columns(model.features)[rows])
    variances, directions = np.linalg.eigh(estimate.covariance)
    steps = _SMALL * directions * np.sqrt(np.maximum(variances, 0))
    usual = parts.of(model, estimate.mean, days, z)
    changes = np.array([parts.of(model, estimate.mean + step, days, z) - usual for step in steps.T]) / _SMALL
    changes = (changes - changes.mean(axis=1, keepdims=True)).reshape(-1, len(drivers) + 1)
    covariance = tuning.OVERSURE**2 * changes.T @ changes / len(days)
    names = (*drivers, "the season")
    pairs = []
    errors = np.sqrt(covariance.diagonal())
    is_notable = errors > _NOTABLE * usual.std(axis=0)
    for one, other in combinations(range(len(names)), 2):
        if covariance[one, other] < _OPPOSED * errors[one] * errors[other] and is_notable[[one, other]].any():
            of_sum = np.sqrt(max(covariance[np.ix_([one, other], [one, other])].sum(), 0))
            pairs.append(Entangled(names[one], names[other], float(errors[[one, other]].max()), float(of_sum)))
    return pairs
