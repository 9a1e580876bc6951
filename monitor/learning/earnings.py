"""What a channel's drivers and hidden units earn on readings that were not fitted.

Each variant of the model gets the product's own fit on the first two thirds of the healthy record, and all predict the
same last third.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.figures import counted, decimals_for, figure
from monitor.learning.baseline import FEWEST_READINGS, FitJob
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
from monitor.settings import ChannelSettings
from monitor.times import NEVER, spoken

WORTHWHILE = 1.03  # times the error, that it must rise to without something for that to earn its place
_FITTED_SHARE = 2 / 3
_MOST_ROWS = 1100  # that are fitted
_SPIKES = 0.01  # of the errors at each end, which count as the largest of the rest


@dataclass(frozen=True)
class Earnings:
    """Root mean square errors on so many `readings`, from the time `first` on."""

    readings: int
    first: int
    error: float
    without_driver: dict[str, float]
    without_units: float | None  # None if the fit chose no hidden unit

    def words(self, unit: str) -> list[str]:
        def cost(error: float) -> str:
            verdict = ", which is no worse" if error < WORTHWHILE * self.error else ""
            return f"{error:.{decimals_for(self.error)}f} {unit}{verdict}"

        units = (
            f"Without its hidden units: {cost(self.without_units)}."
            if self.without_units
            else "No hidden unit was chosen."
        )
        return [
            f"On {counted(self.readings, 'reading')} from {spoken(self.first)}, with a model fitted only on earlier "
            f"ones, the error is {figure(self.error)} {unit}.",
            *(f"Without {name}: {cost(error)}." for name, error in self.without_driver.items()),
            units,
        ]


@dataclass(frozen=True)
class Trial:
    """A history, cut in two."""

    seen: History
    unseen: History

    @staticmethod
    def of(history: History, end: int) -> "Trial | None":
        """Of the rows before `end`, if those are enough."""
        count = int(history.times.searchsorted(end))
        cut = int(count * _FITTED_SHARE)
        if min(cut, count - cut) < FEWEST_READINGS:
            return None
        return Trial(history.rows(0, cut).thinned_to(_MOST_ROWS), history.rows(cut, count))

    def fit(self, settings: ChannelSettings, drivers: tuple[str, ...], units: int | None) -> Fitted | None:
        """With only those of the `settings`' drivers. `units` of None leaves the number to the fit."""
        model = settings.model.model_copy(update={"hidden_units": units})
        intervals = dict(zip(settings.drivers, self.seen.driver_intervals, strict=True))
        history = replace(self.seen, driver_intervals=[intervals[name] for name in drivers])
        job = FitJob(settings.model_copy(update={"drivers": drivers, "model": model}), history.of_drivers(drivers))
        return fit if isinstance(fit := job.run(), Fitted) else None

    def errors(self, fit: Fitted, rows: History) -> Floats:
        model = fit.healthy.model
        return rows.values - fit.normal(model.days(rows.times), rows.columns(model.features))

    def error(self, fit: Fitted | None) -> float:
        if not fit:
            return np.inf
        errors = self.errors(fit, self.unseen)
        return float(np.sqrt(np.mean(errors.clip(*np.quantile(errors, [_SPIKES, 1 - _SPIKES])) ** 2)))


def earnings_of(settings: ChannelSettings, history: History, fitted: Fitted) -> Earnings | None:
    """The healthy record ends with the first event that has not come back, or a new zero since the baseline."""
    events = [stretch.start for stretch in fitted.stretches if not stretch.has_come_back] + [
        zero.time for zero in fitted.zeroes
    ]
    if not settings.drivers or not (trial := Trial.of(history, min(events, default=NEVER))):
        return None
    drivers = settings.drivers
    if not (whole := trial.fit(settings, drivers, settings.model.hidden_units)):
        return None
    has_units = bool(whole.healthy.model.network.hidden)
    units = settings.model.hidden_units if has_units else 0
    without = {name: tuple(other for other in drivers if other != name) for name in drivers}
    errors = {name: trial.error(trial.fit(settings, others, units)) for name, others in without.items()}
    linear = trial.error(trial.fit(settings, drivers, 0)) if has_units else np.inf
    return Earnings(
        len(trial.unseen.times),
        int(trial.unseen.times[0]),
        trial.error(whole),
        {name: error for name, error in errors.items() if error < np.inf},
        linear if linear < np.inf else None,
    )
