"""The readings that a channel has kept to learn from, with their drivers and its model's fit over the baseline."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning import shifts
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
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
    if fitted and (count := int(history.times.searchsorted(fitted.healthy.baseline.last, "right"))):
        model, steps, times = fitted.healthy.model, fitted.healthy.baseline.shifts, history.times[:count]
        fit[:count] = fitted.normal(model.days(times), history.columns(model.features)[:count])
        fit[:count] += shifts.levels(times, steps) - sum(step.size for step in steps)
    columns = {name: history.columns([Feature(name, 0.0)])[:, 0] for name in drivers}
    return Sample(history.times, history.values, columns, fit)
