"""A channel's history as a fit sees it: in days from its first reading, with what is known of each row."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, Mask, no_ints
from monitor.intake.drivers import reach_of
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
from monitor.model.calendar import Calendar, fading
from monitor.model.features import Feature
from monitor.model.model import Model
from monitor.model.network import Network
from monitor.settings import ChannelSettings
from monitor.times import DAY, NEVER

REGAUGED = 0.25  # the standard deviation of the change that a recalibration makes to a sensor's scale

_FORGOTTEN = 1e-4  # a lag that lacks a smaller share of its past, on average over the record, has no cold start


class Record:
    """A refit has the `earlier` fit, as the channel has it now. No contrast may span the `steps`.

    Masks and the `folds` are by row.
    """

    def __init__(self, settings: ChannelSettings, history: History, earlier: Fitted | None, steps: list[int]) -> None:
        self._history, self.times, self.drivers = history, history.times, settings.drivers
        self.days = (self.times - self.times[0]) / DAY
        self.centre = float(np.median(history.values))
        self.values = history.values - self.centre
        self.least_noise = max(np.diff(np.unique(self.values)).min() / 12**0.5, 1e-9 * np.abs(self.values).max())
        self.baseline_end = earlier.healthy.baseline.last if earlier else int(self.times[-1])
        self.baseline_days = float(self.baseline_end - self.times[0]) / DAY
        breaks = [*history.breaks, *history.regauged, *history.accepted_steps, *steps]
        self.breaks: Ints = self.times.searchsorted(np.array(breaks, np.int64))
        settled_until = earlier.healthy.expected.until if earlier else self.baseline_days
        self.settled = int(self.days.searchsorted(settled_until + 1e-7))  # how many rows
        stretches = earlier.stretches if earlier else []
        self.is_healthy = ~self._within([(stretch.start, stretch.end) for stretch in stretches])
        before_any_event = np.flatnonzero(self.is_healthy)[-1] + 1  # that stands. The rows since make one more fold
        self.folds: Ints = np.minimum(np.arange(len(self.days)) * tuning.FOLDS // before_any_event, tuning.FOLDS)
        self.has_moved = self._within(
            [(stretch.start, stretch.end) for stretch in stretches if not stretch.has_come_back]
        )
        self.responds_otherwise = self._within([(stretch.responds_from, stretch.end) for stretch in stretches])
        self.changed_by = np.zeros(len(self.days))  # the share by which the response had changed
        for stretch in stretches:
            self.changed_by[self._within([(stretch.responds_from, stretch.end)])] = stretch.gain
        returns = [stretch.end for stretch in stretches if stretch.has_come_back]
        self.reversed = max(self.settled, int(self.times.searchsorted(max(returns, default=0))))  # rows that came back
        self.earned = earlier.significant_features if earlier and not earlier.healthy.is_inherited else []
        self.driver_values = self.features([Feature(name, 0.0) for name in settings.drivers])
        self.varied: Mask = np.ptp(self.driver_values[self.times <= self.baseline_end], axis=0) > 0  # by driver
        usual = earlier.healthy.driver_intervals if earlier else no_ints()
        is_usual = np.diff(self.times, prepend=self.times[0]) <= 2 * usual.min(initial=NEVER // 2)
        has_slowed = (np.array(history.driver_intervals[: len(usual)]) > usual + reach_of(usual)).any()
        self.slow = slice(np.flatnonzero(is_usual)[-1] + 1 if has_slowed else len(self.times), None)  # the latest rows
        self.model = self._every_lag(settings, earlier)
        self._regauge(earlier)

    def _within(self, periods: list[tuple[int, int]]) -> Mask:
        inside = np.zeros(len(self.times), bool)
        for start, end in periods:
            inside |= (start <= self.times) & (self.times < end)
        return inside

    def features(self, names: list[Feature]) -> Floats:
        return self._history.columns(names)

    def _every_lag(self, settings: ChannelSettings, earlier: Fitted | None) -> Model:
        """A model with all the lags that each driver's rate resolves, now or in the baseline.

        One that was constant in the baseline has none: what it does later, as a dig's depth, may be the damage.
        """
        history, latest = self._history, np.array(self._history.driver_intervals, np.int64)
        quickest = np.minimum(latest, earlier.healthy.driver_intervals) if earlier else latest
        intervals = dict(zip(settings.drivers, quickest, strict=True))
        step = float(np.median(np.diff(self.days)[np.diff(history.numbers) == 1]))
        longest = np.inf if settings.model.lags else 0
        names = [name for name in history.names if not name.lag or intervals[name.driver] / DAY <= name.lag <= longest]
        names = [name for name in names if self.varied[settings.drivers.index(name.driver)]]
        features, lags = history.columns(names), np.array([name.lag for name in names])
        cold = history.cold[[history.names.index(name) for name in names]] * (lags > 0)
        cold *= cold * fading(self.days, np.maximum(lags, step)).mean(axis=0) > _FORGOTTEN
        means, spreads = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-12)
        unit = max(earlier.healthy.model.unit, earlier.healthy.conditions.spread) if earlier else self._usual_spread()
        return Model(int(self.times[0]), step, names, means, spreads, cold, unit, Network(len(names), 0), Calendar())

    def _usual_spread(self) -> float:
        """Of the readings, each about its own zero."""
        eras = [era for era in np.split(self.values, np.unique(self.breaks)) if len(era)]
        values = np.concatenate([era - np.median(era) for era in eras])
        return float(np.clip(values, *np.quantile(values, [0.02, 0.98])).std() or self.values.std())

    def _regauge(self, earlier: Fitted | None) -> None:
        """`gains` has the mean and standard deviation of each regauging's, and `gauges` what they make of each row."""
        known = {}
        if earlier and (regaugings := earlier.healthy.model.regaugings):
            begun = (earlier.healthy.model.time(regauging.day) for regauging in regaugings)
            known = dict(zip(begun, earlier.estimate.mean[-len(regaugings) :].tolist(), strict=True))
        times = [time for time in sorted(set(self._history.regauged)) if time > self.times[0]]
        self.regauged = [self.model.day(time) for time in times]
        means = [known.get(self.model.time(day), 0.0) for day in self.regauged]
        self.gains = np.column_stack((means, np.full(len(means), REGAUGED)))
        self.gauges = np.prod(1 + self.gains[:, 0] * (self.days[:, None] >= np.array(self.regauged)), axis=1)
