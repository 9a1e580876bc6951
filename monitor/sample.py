"""The readings that a channel has kept to learn from, with their drivers and its model's fit over the baseline."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
from monitor.learning.learners import observations
from monitor.model.features import Feature


@dataclass(frozen=True)
class Sample:
    """Spread evenly over all that it has seen. The `fit` is no prediction, and is NaN after the baseline."""

    times: Ints
    values: Floats
    drivers: dict[str, Floats]
    fit: Floats


def sample_of(history: History, drivers: tuple[str, ...], fitted: Fitted | None) -> Sample | None:
    if not history.seen:
        return None
    fit = np.full(len(history.times), np.nan)
    if fitted and (count := int(history.times.searchsorted(fitted.last, "right"))):
        fit[:count] = _fit(
            fitted, history.times[:count], history.values[:count], history.columns(fitted.model.features)[:count]
        )
    columns = {name: history.columns([Feature(name, 0.0)])[:, 0] for name in drivers}
    return Sample(history.times, history.values, columns, fit)


def _fit(fitted: Fitted, times: Ints, values: Floats, features: Floats) -> Floats:
    """The model has the latest zero, so the baseline is given its own between each two of its steps."""
    model, mean = fitted.model, fitted.start.mean
    inputs = model.inputs(times, values, features, np.zeros_like(features), int(times[0]) - model.interval)
    observed, healthy = observations(model, mean[model.layout.weights], inputs), model.layout.healthy
    misfit = (observed.targets - observed.design[:, healthy] @ mean[healthy]) * model.response_spread
    for part in filter(len, np.split(misfit, times.searchsorted([shift.time for shift in fitted.shifts]))):
        part -= np.median(part)
    return values - misfit
