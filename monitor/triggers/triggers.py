"""The limits that need no model: on a peak, the movement since the datum, a change in a stated time, and `early`."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.alarms.endings import LIMIT_IS_GONE, End
from monitor.alarms.limiter import AT_ONCE, Crossing, Limiter
from monitor.alarms.observations import ConditionEnded, Observation
from monitor.alarms.value_limit import Trigger, of_crossing, of_peak, triggers_of
from monitor.arrays import Floats
from monitor.intake.alignment import Aligned
from monitor.readings import Series
from monitor.settings import ChannelSettings
from monitor.times import NEVER
from monitor.triggers.datum import Datum
from monitor.triggers.early import BaselineWatch
from monitor.triggers.medians import RunningMedian, changes_over
from monitor.triggers.rough_fit import FEATURES
from monitor.triggers.stages import Envelope


class Modelled(NamedTuple):
    """What a model says of some readings."""

    resting: float  # what the first sensor would read at average weather and load, had nothing moved
    swings: Floats  # NaN where they are not known
    called: int  # when it first raised or revised an alarm on them, which takes over from the early one


@dataclass
class Triggers:
    datum: Datum = field(default_factory=Datum)
    medians: RunningMedian = field(default_factory=RunningMedian)  # of the value, the same less its swing, and the rest
    limiters: dict[str, Limiter] = field(default_factory=dict)  # by their alarms' families
    samples: dict[str, Series] = field(default_factory=dict)  # of the medians, by the span of a change
    peak: float = 0.0  # the most by which one has passed its limit, while that alarm stands
    early: BaselineWatch | None = None

    def check_peaks(self, settings: ChannelSettings, readings: Series) -> list[Observation]:
        """Check the limit on the peak, and tell of each new largest excess. Readings seen before are skipped."""
        if not settings.limits.peak.is_set or not (trigger := triggers_of(settings).get("peak")):
            return []
        limiter, (low, high) = self.limiters.setdefault("peak", Limiter()), trigger.limit.inner
        readings = readings if limiter.last is None else readings.split(limiter.last + 1)[1]
        excesses, observed, done = np.maximum(readings.values - high, low - readings.values), [], 0
        for row in np.flatnonzero(excesses > 0).tolist():
            observed += self._check(settings, trigger, readings[done:row])
            self.peak, time, done = self.peak if limiter.level else 0.0, int(readings.times[row]), row + 1
            told = self._check(settings, trigger, readings[row:done])
            if excesses[row] > self.peak:
                self.peak = float(excesses[row])
                crossing = Crossing(time, time, limiter.level, float(readings.values[row]))
                told = [of_peak(crossing, trigger, settings, self.peak)]
            observed += told
        return observed + self._check(settings, trigger, readings[done:])

    def take(
        self,
        settings: ChannelSettings,
        part: Aligned,
        zero: float,
        modelled: Modelled | None,
        envelope: Envelope | None,
    ) -> tuple[Floats, list[Observation]]:
        """Returns each reading's movement, and what is observed. Rezeroing has added the `zero` to them."""
        readings = Series(part.responses.times, part.responses.values - zero)
        if not modelled:
            self.early = self.early or BaselineWatch.new(settings)
        elif self.datum.value is None:  # it has not seen the first readings, as in a group
            self.datum.value = modelled.resting
        swings, called = (modelled.swings, modelled.called) if modelled else (np.full(len(part), np.nan), NEVER)
        movements, medians, observed = self._follow(
            settings, readings, swings, self.early.columns(part) if self.early else None
        )
        if self.early:
            if len(row := np.flatnonzero(readings.times == self.datum.time)) and len(self.early.features):
                self.datum.features = self.early.features + medians[row[0], FEATURES]
            count = int(readings.times.searchsorted(called))
            observed += self.early.take(readings.times[:count], medians[:count], envelope, is_needed=not modelled)
        if called < NEVER:
            self.early = None
        elif modelled:
            self.drop_early()
        return movements, observed

    def drop_early(self) -> None:
        """There is a model, so it is needed only while its alarm stands."""
        if self.early and not self.early.movement.standing:
            self.early = None

    def accept(self, time: int, end: End) -> list[Observation]:
        """End the alarm from before there was a model, and begin its estimate anew. The datum stays where it is."""
        if not (early := self.early):
            return []
        self.early = BaselineWatch(early.movement, early.origin, early.last, early.features)
        return early.movement.forgive(time, end)

    def _follow(
        self, settings: ChannelSettings, readings: Series, swings: Floats, beside: Floats | None
    ) -> tuple[Floats, Floats, list[Observation]]:
        """Returns each one's movement, the medians of its value and of the columns `beside` it, and any crossings."""
        datum, times, values = self.datum, readings.times, readings.values
        spans = settings.change_spans
        corrected = values - datum.swings(swings, is_given=settings.datum is not None)
        table = np.array((values, corrected)).T if beside is None else np.column_stack((values, corrected, beside))
        if not (spans or beside is not None or datum.is_pending or settings.limits.movement.is_set):
            self.medians.keep(times, table)
            return corrected - self._origin(settings), table[:0], []
        medians, was_resuming = self.medians.take(times, table), datum.is_resuming
        first = datum.follow(times, medians[:, 0])
        movements = corrected - self._origin(settings)
        if was_resuming or settings.datum is None:
            movements[:first] = np.nan
        is_known = np.isfinite(medians[:, 0])
        levels = Series(times, medians[:, 0] - datum.offset)[is_known]
        watched = {f"change{span}": self._changes(span, over, levels) for span, over in spans.items()}
        watched["datum"] = Series(times, medians[:, 1] - self._origin(settings))[is_known]
        triggers = (trigger for trigger in triggers_of(settings).values() if trigger.family in watched)
        observed = [seen for trigger in triggers for seen in self._check(settings, trigger, watched[trigger.family])]
        return movements, np.column_stack((medians[:, 0] - datum.offset, medians[:, 2:])), observed

    def _origin(self, settings: ChannelSettings) -> float:
        value = self.datum.value if settings.datum is None else settings.datum
        return np.nan if value is None else value + self.datum.offset

    def movement(self, settings: ChannelSettings) -> float | None:
        """The movement since the datum, as of the latest readings and without a spike."""
        latest = self.medians.rows[-3:]
        moved = float(np.median(latest[:, 1])) - self._origin(settings) if len(latest) else np.nan
        return None if np.isnan(moved) or self.datum.is_resuming else moved

    def _changes(self, span: str, over: int, levels: Series) -> Series:
        if not len(levels):
            return levels
        changes, self.samples[span] = changes_over(self.samples.get(span), levels, over)
        return changes

    def _check(self, settings: ChannelSettings, trigger: Trigger, values: Series) -> list[Observation]:
        crossings = self.limiters.setdefault(trigger.family, Limiter()).advance(trigger.limit, values, AT_ONCE)
        return [of_crossing(crossing, trigger, settings) for crossing in crossings]

    def change_sensor(self) -> None:
        """Go on with a new sensor from where the old one was, since there is no model to measure its zero."""
        self.datum.resume(self.medians.rows[:, :1].ravel())
        self.medians = RunningMedian()

    def subtract_zero(self, zero: float) -> None:
        """The first fit has measured what changes of sensor added in the baseline, and later values come without it."""
        self.datum.offset -= zero
        self.medians.rows[:, :2] -= zero

    def take_zero(self, since: int) -> None:
        """Begin the medians anew, now that a model has measured a new sensor's zero, which holds from `since`."""
        self.medians, self.datum.is_resuming = RunningMedian(), False
        self.samples = {span: series.split(since)[0] for span, series in self.samples.items()}

    def adopt(self, settings: ChannelSettings, time: int) -> list[Observation]:
        """Take the limits in force. One that is gone, or has lost the level that stood, holds no alarm."""
        triggers, observed = triggers_of(settings), list[Observation]()
        if self.early:
            self.early.movement.adopt(settings)
        for family, limiter in list(self.limiters.items()):
            if family not in triggers or not limiter.fits(triggers[family].limit):
                del self.limiters[family]
                observed.append(ConditionEnded(family, time, LIMIT_IS_GONE))
        return observed
