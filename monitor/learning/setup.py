"""What a fit starts from: the history in standardised units, and the terms that it is offered."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.learning.fitted import Fitted
from monitor.learning.history import History
from monitor.learning.regression import Record
from monitor.learning.stretches import Stretch, terms_for
from monitor.learning.terms import MOST_HARMONICS, REGAUGED, TREND, WIDE, Term, drift_from, shift_at
from monitor.model.calendar import Calendar
from monitor.model.features import Feature
from monitor.model.model import GAIN, RATE
from monitor.model.noise import SPAN_RATIO
from monitor.settings import ChannelSettings
from monitor.times import ALL_SEASONS, DAY, YEAR

_SHOWN = 8  # a history shows what a lag does once it is this many times as long,
_SHOWN_BY_SEASONS = 4  # or this many, if it has all the seasons,
_SHOWN_IN_A_REFIT = 2  # or this many once the lag can no longer sway the choice of a trend or creep
_LONGEST_OPEN_LAG = 60.0  # days; lags up to this are left open until they are shown
_CREEP_SPANS = (1 / 20, 1 / 3)  # as shares of the baseline's length
_MOST_NOISE_TERMS = 12
_SEEN_AGAIN = 450  # days, after which the baseline's first season can be compared with itself
_CLIPPED = 0.02  # of the values at each end, in the response's spread
_LEAST_WHITE = 1e-8


@dataclass(frozen=True)
class Since:
    """What a refit must know of the channel: its model, its departures, and the faults that it is testing for."""

    fitted: Fitted
    stretches: list[Stretch]
    kinds: Ints  # the likeliest first
    onsets: Ints


class Setup:
    """Days count from the history's last reading."""

    def __init__(self, settings: ChannelSettings, history: History, since: Since | None) -> None:
        self.settings, self.history, self.since = settings, history, since
        self.origin = int(history.times[-1])
        self._days = (history.times - self.origin) / DAY
        self.length = float(-self._days[0])
        self.step = float(np.median(np.diff(self._days)[np.diff(history.numbers) == 1]))
        self._baseline_end = since.fitted.last if since else self.origin
        self.names = self._features()
        # A lag that has hardly moved yet will move about as far as its driver has.
        scaled_as = [name if self._shows(name.lag) else Feature(name.driver, 0.0) for name in self.names]
        features = history.columns(self.names)
        self.means, self.spreads = features.mean(axis=0), history.columns(scaled_as).std(axis=0)
        self._z = (features - self.means) / self.spreads
        self.centre = float(np.median(history.values[self._undisturbed()]))
        self.spread = self._usual_spread()
        departures, self.usable = terms_for(self._stretches(), history.times, self.spread, self.length > _SEEN_AGAIN)
        self.record = self._record(departures)[self.usable]
        self.terms = [*self._normal_course(), *self._declared(), *departures, *self._doubt()]

    def _day(self, time: int) -> float:
        return (time - self.origin) / DAY

    @property
    def _baseline_length(self) -> float:
        return self.length + self._day(self._baseline_end)

    def _shows(self, lag: float) -> bool:
        if self.length <= ALL_SEASONS:
            return self.length > lag * _SHOWN
        return self.length > lag * (_SHOWN_IN_A_REFIT if self.since else _SHOWN_BY_SEASONS)

    def _features(self) -> list[Feature]:
        """Each driver, with the lags that its rate resolves."""
        intervals = dict(zip(self.settings.drivers, self.history.driver_intervals, strict=True))

        def is_useful(driver: str, lag: float) -> bool:
            is_resolved = self.settings.model.lags and intervals[driver] <= lag * DAY
            return is_resolved and (self._shows(lag) or lag <= _LONGEST_OPEN_LAG)

        return [feature for feature in self.history.names if not feature.lag or is_useful(*feature)]

    def _undisturbed(self) -> Mask:
        """The readings before the first departure, or change of zero, since the baseline."""
        changes = [own.start for own in self._stretches_as_noted] + self.history.breaks
        first = min((time for time in changes if time > self._baseline_end), default=self.origin)
        undisturbed: Mask = self.history.times <= first
        return undisturbed

    @property
    def _stretches_as_noted(self) -> list[Stretch]:
        return self.since.stretches if self.since else []

    def _stretches(self) -> list[Stretch]:
        """A gain acts about the model's centre, which is not the last model's."""
        moved = self.centre - self.since.fitted.model.response_mean if self.since else 0.0
        return [replace(own, level=own.level + own.gain * moved) for own in self._stretches_as_noted]

    def _usual_spread(self) -> float:
        """Of the readings less their departures, each about its own zero."""
        times, values = self.history.times, self.history.values.copy()
        kept, zeros = np.ones(len(times), bool), list(self.history.breaks)
        for own in self._stretches_as_noted:
            inside = (own.start <= times) & (times < own.end)
            values[inside] -= own.level + own.rate * (times[inside] - min(own.end, self.origin)) / YEAR
            kept &= ~inside | own.is_followed(inside)
            zeros += [own.end] if own.ended == "accepted" else []
        values, eras = values[kept], np.searchsorted(sorted(zeros), times[kept], "right")
        for era in np.unique(eras):
            values[eras == era] -= np.median(values[eras == era])
        clipped = np.clip(values, *np.quantile(values, [_CLIPPED, 1 - _CLIPPED]))
        return float(np.std(clipped) or np.std(self.history.values))

    def _swing(self) -> Floats:
        if not self.since:
            return np.zeros(len(self._days))
        model, state = self.since.fitted.model, self.since.fitted.start.mean
        swing = model.swing(state, self.history.times, self.history.columns(model.features))
        return (swing - self.centre) / self.spread

    def _record(self, departures: list[Term]) -> Record:
        """What is known of the departures is taken out of the targets."""
        days, history = self._days, self.history
        targets = (history.values - self.centre) / self.spread
        spans = 2 * self.step * SPAN_RATIO ** np.arange(_MOST_NOISE_TERMS if self.settings.model.coloured_noise else 0)
        lags = np.array([name.lag for name in self.names])
        is_open = np.array([not self._shows(lag) for lag in lags], bool)
        cold = history.cold[[history.names.index(name) for name in self.names]] * (lags > 0)
        calendar = Calendar(MOST_HARMONICS, tuple(own * self._baseline_length for own in _CREEP_SPANS), -self.length)
        record = Record(
            days,
            # The share of a lag that lies before the first reading is taken to have been at its mean.
            self._z * (1 - cold * calendar.fading(days, np.maximum(lags, self.step))),
            targets,
            scale=np.ones(len(days)),
            swing=self._swing(),
            spans=spans[(spans < self.length / 2) | (spans == 2 * self.step)],
            least_white=max(np.diff(np.unique(targets)).min() ** 2 / 12, _LEAST_WHITE),
            is_open=is_open,
            room=np.zeros(len(lags)),
            lags=lags,
            scales=self.spreads,
            cold=cold,
            calendar=calendar,
        )
        return replace(
            record, targets=targets - record.columns(departures) @ np.array([own.known for own in departures])
        )

    def _declared(self) -> list[Term]:
        """A step of any size at each change of the sensor's zero, and a gain at each recalibration."""
        breaks = sorted({time for time in self.history.breaks if self.history.times[0] < time <= self.origin})
        spread = WIDE + float(np.ptp(self.history.values)) / self.spread
        scales = [shift_at(self._day(time), GAIN, REGAUGED) for time in breaks if time in self.history.regauged]
        return [shift_at(self._day(time), spread=spread) for time in breaks] + scales

    def _normal_course(self) -> list[Term]:
        """The irreversible movement that may be normal. Only the baseline decides that."""
        creep, trend = [Term("creep", kind) for kind in range(len(_CREEP_SPANS))], self.settings.model.trend
        if self.since:
            earlier = self.since.fitted
            steps = [shift_at(self._day(shift.time), rise=shift.days) for shift in earlier.shifts if not shift.declared]
            return steps + (creep if earlier.model.calendar.creep_spans else [TREND] if earlier.trend else [])
        if trend is None and self.length > ALL_SEASONS:
            return [TREND, *creep]
        return [] if trend is False else [TREND]

    def _doubt(self) -> list[Term]:
        """The likeliest drift that has not been found. It must make no room for the noise or season to explain it."""
        if not self.since or any(own.ended == "no" for own in self.since.stretches):
            return []
        return [drift_from("doubt", self._day(int(onset))) for onset in self.since.onsets[self.since.kinds == RATE][:1]]

    def plain_regression(self, rows: Ints) -> Floats:
        """Common practice, for comparison: one least-squares line on the baseline, with the lags that it shows."""
        rows = rows[self.history.times[rows] <= self._baseline_end]
        used = np.array([True] + [self._baseline_length > _SHOWN * name.lag for name in self.names])
        design, weights = np.insert(self._z[rows], 0, 1, axis=1), np.zeros(len(used))
        weights[used] = np.linalg.lstsq(design[:, used], self.history.values[rows])[0]
        return weights
