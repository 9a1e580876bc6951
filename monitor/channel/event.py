"""A departure that has called: what began it, which later calls are news, and when it is over. Times are days."""

import math
from dataclasses import dataclass, field

import numpy as np

from monitor import tuning
from monitor.channel.context import Context
from monitor.detection.rule import Detection
from monitor.detection.statistics import STEP
from monitor.motion.curves import Departures, likeliest_change
from monitor.motion.departure import Departure
from monitor.motion.findings import Finding, Kind
from monitor.motion.pyramid import DAY, DEPARTURE, DESIGN, SCALE, UNSEEN, Pyramid
from monitor.times import DAYS_A_YEAR

_STEPS_KEPT = 8


@dataclass(frozen=True)
class ChangePoint:
    """The change behind a call."""

    finding: Finding
    onset: float
    steps: list[tuple[float, float]]  # its day and size, if it is a step
    is_recent: bool
    after: float  # the latest departure

    @staticmethod
    def of(
        context: Context, detection: Detection, departures: Departures, newest: float, degree: int, is_further: bool
    ) -> "ChangePoint":
        """`departures` end on the day `newest`, and followed a polynomial of that degree before the change."""
        model, values = context.model, departures.values
        change = likeliest_change(departures, degree, detection.size, detection.is_sudden)
        onset = max(newest - change.age, model.day(context.healthy.baseline.last) + model.step)
        earliest, latest = min(newest - change.earliest, onset), max(newest - change.latest, onset)
        before = values[: change.blocks].mean() - change.size if change.is_step else values[change.blocks]
        kind: Kind = "step" if change.is_step else "drift"
        begun = (model.time(onset), model.time(earliest), model.time(latest))
        is_young = newest < DAYS_A_YEAR
        finding = Finding(kind, *begun, float(before), is_further, is_young)
        steps = [(onset, change.size)] if change.is_step else []
        return ChangePoint(finding, onset, steps, change.age <= context.short_while, float(values[0]))

    def was_under_way(self, context: Context, pyramid: Pyramid) -> bool:
        """Whether it is a drift that was already half as fast in the short while before its onset.

        When a drift stops, its last stretch stands out from the new rest as a step would. That is no further event.
        """
        days = [self.onset - context.short_while, self.onset]
        earlier, at_onset = np.interp(days, pyramid.rows[:, DAY], pyramid.rows[:, DEPARTURE])
        rate_before = (at_onset - earlier) / context.short_while
        rate_since = (self.after - at_onset) / max(context.day - self.onset, context.model.step)
        return not self.steps and bool(rate_before * rate_since > rate_since**2 / 2)


@dataclass
class MovementEvent:
    finding: Finding
    called: float  # the departure's level then
    found: float  # when its latest change called
    steps: list[tuple[float, float]] = field(default_factory=list)  # the day and size of the latest

    def take(self, context: Context, detection: Detection, change: ChangePoint) -> bool:
        """A further call. Returns whether it is news: a step away after a quiet while, or a move to the other side."""
        was_quiet, self.found = change.onset - self.found > context.short_while, context.day
        if detection.statistic == STEP:
            dwarfs = abs(detection.size) > tuning.DWARFS * max(abs(change.finding.before), abs(self.called))
            if not (change.is_recent and (was_quiet or dwarfs)):
                return False
            self.steps = [*self.steps, *change.steps][-_STEPS_KEPT:]
            is_news = change.after * detection.size > detection.size**2 / 2
        else:
            is_news, self.called = self._days_since(context) > context.short_while, detection.size
        if is_news:
            self.finding = change.finding
        return is_news

    def _days_since(self, context: Context) -> float:
        return context.day - context.model.day(self.finding.latest)

    def is_over(self, context: Context, pyramid: Pyramid, now: Departure, gain: float) -> bool:
        """Whether the structure has come back, and has stayed for a share of the time that it was away.

        `gain` is a change of response that has called.
        """
        away = self._days_since(context)
        stay = max(context.short_while, min(tuning.CALM * away, DAYS_A_YEAR / 2))
        if stay > away or not now.responds_within(tuning.BACK * abs(gain)):
            return False
        shares = pyramid.shares_from(min(context.day - stay, pyramid.spans[-1, 1]))
        lately = np.average(pyramid.rows[:, : DESIGN.start], axis=0, weights=shares * pyramid.counts)
        tolerance = context.rule.tolerance(lately[SCALE], lately[UNSEEN] ** 2)
        side = math.copysign(1, self.called)
        before = 0.0 if self.finding.is_further else max(side * self.finding.before, 0)
        halfway = math.inf if self.finding.kind == "response" else before + tuning.BACK * (abs(self.called) - before)
        outward = side * np.array([lately[DEPARTURE], now.level])
        return bool(-tolerance < outward.min() and outward.max() < min(halfway, tuning.BACK * tolerance))
