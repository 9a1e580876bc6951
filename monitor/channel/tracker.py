"""What follows a channel's departure: the estimate of it, and the event that stands until the structure is back."""

import math
from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.channel.context import Context
from monitor.channel.event import ChangePoint, MovementEvent
from monitor.detection.rule import Detection, Followed
from monitor.detection.statistics import STEP
from monitor.learning.fitted import HealthyModel
from monitor.learning.past import DeparturePeriod, bounded
from monitor.motion.curves import Curve, Departures, recent_curve
from monitor.motion.departure import STATED, Departure, Motion, motion_of
from monitor.motion.findings import DepartureUpdate, Finding
from monitor.motion.pyramid import DAY, DEPARTURE, DESIGN, DOUBT, ROUGHNESS, SCALE, SWING, UNSEEN, Pyramid
from monitor.times import NEVER

_BEFORE_A_STEP = 12  # blocks on which it is sized
_GAIN_OCTAVES = 5  # a changed response is sized on all its readings, until they fill these
_FOR_A_COURSE = 6  # readings
_RENEWED = 64  # an estimate that still fits is made anew after one part in this many of its window
_AT_REST = Curve("level", 0.0, 0.0, 0.0, 0.0, 0.0)


@dataclass
class Tracker:
    pyramid: Pyramid
    stretches: list[DeparturePeriod] = field(default_factory=list)  # the last is open while an event stands
    event: MovementEvent | None = None
    smooth_since: float = 0.0  # the day of the latest step
    tested_since: float = 0.0  # no window of a test reaches back before this day
    curve: Curve = _AT_REST
    day: float = 0.0  # on which the curve ends
    departure: Departure = field(default_factory=Departure)
    motion: Motion = field(default_factory=Motion)

    @property
    def accepted(self) -> float:
        return sum(stretch.accepted or 0.0 for stretch in self.stretches)

    @property
    def gain(self) -> float:
        """The change of response that has called, while it stands."""
        return self.stretches[-1].gain if self.event else 0.0

    def followed(self, step: float) -> Followed | None:
        """`step` is the days between readings. A rate on only a few may come from the step that is tested for."""
        rate = self.curve.rate * (self.curve.window > _FOR_A_COURSE * step)
        return Followed(self.event.called, rate, self.departure.swing) if self.event else None

    def levels(self, days: Floats, swings: Floats) -> Floats:
        """The estimate carried on to later readings, for no longer than the window that it rests on."""
        ahead = np.minimum(days - self.day, self.curve.window)
        return self.curve.level + self.curve.rate * ahead + self.departure.gain * swings

    def review(self, context: Context, detection: Detection | None = None, is_outrun: bool = True) -> DepartureUpdate:
        is_new = detection is not None and self._take_up(context, detection)
        gain_before = self.gain
        is_new |= self._review_response(context)
        is_due = bool(self.curve.left) or context.day - self.day > self.curve.window / _RENEWED
        if detection or is_outrun or is_due or self.gain != gain_before:
            self.estimate(context)
        else:
            self._carry_on(context, *self._gain(context))
        if is_new and self.event:
            self.event.called = self.departure.level
        elif self.event and self.event.is_over(context, self.pyramid, self.departure, self.gain):
            self._end(context, accepted=None)
        finding = self.event.finding if self.event else None
        latest = self.pyramid.rows[-1]
        healthy = context.healthy
        tolerance = max(context.rule.tolerance(latest[SCALE], latest[UNSEEN] ** 2), STATED * healthy.null.band)
        normal = float(self.normal(healthy, latest[DAY]))
        as_read = median(self.pyramid.rows[-3:, DEPARTURE].tolist())
        return DepartureUpdate(context.time, self.departure, self.motion, finding, is_new, normal, tolerance, as_read)

    def normal(self, healthy: HealthyModel, days: Floats) -> Floats:
        """The irreversible movement that is expected, was in the baseline, or has been accepted."""
        return healthy.expected.moved(days) + (healthy.baseline.stepped + self.accepted)

    def _review_response(self, context: Context) -> bool:
        """Returns whether a changed response begins an event. Within another event, it may also end before that."""
        detection = context.model.features and context.rule.changed_response(self.pyramid, self._normal_since(context))
        if detection:
            return not self.gain and self._take_up_response(context, detection)
        is_back = self.departure.responds_within(tuning.BACK * abs(self.gain))
        if is_back and self.event and self.event.finding.kind != "response":
            self.stretches[-1] = replace(self.stretches[-1], responds_from=NEVER, gain=0.0)
        return False

    def _normal_since(self, context: Context) -> float:
        ends = [stretch.end for stretch in self.stretches if stretch.end < NEVER]
        return context.model.day(max([context.healthy.baseline.last, *ends]))

    def estimate(self, context: Context) -> None:
        pyramid = self.pyramid
        gain, gain_error = self._gain(context)
        self.day = float(pyramid.spans[-1, 1])
        first = min(pyramid.first_from(self.smooth_since), len(pyramid) - 1)
        self.curve = recent_curve(
            self._departures(context, first, gain, gain_error), context.rule.wander(pyramid.rows[-1, SCALE])
        )
        self._carry_on(context, gain, gain_error)

    def _carry_on(self, context: Context, gain: float, gain_error: float) -> None:
        """From the curve's end to the latest reading."""
        healthy, pyramid = context.healthy, self.pyramid
        ahead = min(context.day - self.day, self.curve.window)
        level = self.curve.level + self.curve.rate * ahead
        error = math.hypot(self.curve.level_error, self.curve.rate_error * ahead * bool(self.curve.rate))
        swing, spread = float(pyramid.rows[-1, SWING]), healthy.conditions.spread
        self.departure = Departure(
            level + gain * swing,
            math.hypot(error, gain_error * swing),
            level,
            error,
            gain * spread,
            gain_error * spread,
            gain,
        )
        steps = self.event.steps if self.event else []
        self.motion = motion_of(
            healthy.model.time, healthy.expected.velocity(self.day), self.curve, self.day, self.departure, steps
        )

    def _gain(self, context: Context) -> tuple[float, float]:
        """Of a changed response, over its whole time unless the later half disagrees; with its standard error."""
        if not self.gain:
            return 0.0, 0.0
        _, gains, errors, _ = context.rule.gains(self.pyramid, context.model.day(self.stretches[-1].responds_from))
        if not len(gains):
            return 0.0, 0.0
        half = max(len(gains) - 2, min(len(gains) - 1, _GAIN_OCTAVES))
        best = half if abs(gains[-1] - gains[half]) > STATED * errors[half] else -1
        return float(gains[best]), float(errors[best])

    def _departures(self, context: Context, first: int, gain: float = 0.0, gain_error: float = 0.0) -> Departures:
        """From that block on, with a changed response taken out."""
        pyramid, newest_first = self.pyramid, slice(None, first - 1 if first else None, -1)
        rows, spans, counts = pyramid.rows[newest_first], pyramid.spans[newest_first], pyramid.counts[newest_first]
        covariance = context.healthy.noise.covariance(rows[:, DAY], spans[:, 1] - spans[:, 0], counts)
        doubts = np.hypot(rows[:, DOUBT], gain_error * rows[:, SWING])
        # Only the diagonal grows: wander in step with the conditions would pull the level off the readings.
        of_rough_conditions = covariance.diagonal() * np.maximum(rows[:, SCALE] ** 2 - 1, 0)
        covariance += doubts * doubts[:, None] + np.diag(doubts**2 + of_rough_conditions + rows[:, ROUGHNESS] / counts)
        of_the_model = tuning.OVERSURE**2 * rows[:, DESIGN] @ context.covariance @ rows[:, DESIGN].T
        of_the_model += rows[:, UNSEEN] * rows[:, UNSEEN, None]
        newest = spans[0, 1]
        values = rows[:, DEPARTURE] - gain * rows[:, SWING]
        return Departures(newest - rows[:, DAY], newest - spans, values, covariance, of_the_model)

    def _take_up(self, context: Context, detection: Detection) -> bool:
        """Find the change that called. Returns whether it is news."""
        pyramid, newest = self.pyramid, float(self.pyramid.spans[-1, 1])
        first = pyramid.first_from(self.smooth_since)
        if detection.statistic == STEP:
            first = max(first, pyramid.first_from(detection.day) - _BEFORE_A_STEP)
        departures = self._departures(context, min(first, len(pyramid) - 2), self.departure.gain)
        degree = 2 if self.event and self.motion.is_moving else 0
        change = ChangePoint.of(context, detection, departures, newest, degree, is_further=bool(self.event))
        self.tested_since = change.onset if change.steps else newest
        if not self.event or (change.steps and change.is_recent):
            self.smooth_since = change.onset
        if self.event:
            goes_on = detection.statistic == STEP and change.was_under_way(context, pyramid)
            return not goes_on and self.event.take(context, detection, change)
        self._begin(context, change.finding).steps = change.steps
        return True

    def _take_up_response(self, context: Context, detection: Detection) -> bool:
        model, is_new = context.model, not self.event
        onset, earliest, latest = map(model.time, context.rule.response_onset(self.pyramid, detection))
        finding = Finding("response", onset, earliest, latest, 0.0, is_further=False)
        if is_new:
            self._begin(context, finding)
        self.stretches[-1] = replace(
            self.stretches[-1], responds_from=max(onset, self.stretches[-1].start), gain=detection.size
        )
        self.smooth_since = min(self.smooth_since, model.day(self.stretches[-1].responds_from))
        return is_new

    def _begin(self, context: Context, finding: Finding) -> MovementEvent:
        start = max(finding.earliest + 1, context.model.time(self._normal_since(context)) + 1)
        self.stretches = bounded([*self.stretches, DeparturePeriod(start)])
        self.event = MovementEvent(finding, 0.0, context.day)
        return self.event

    def _end(self, context: Context, accepted: float | None) -> None:
        self.stretches[-1] = replace(self.stretches[-1], end=context.time + 1, accepted=accepted)
        self.event, self.tested_since = None, context.day

    def assume(self, context: Context, onset: int, size: float) -> None:
        """Let an event stand that these tests have not found. The readings then say whether it is over."""
        if not self.event:
            self._begin(context, Finding("step", onset, onset, onset, 0.0, is_further=False)).called = size

    def accept(self, context: Context) -> None:
        """The present departure becomes normal."""
        now = self.departure
        if not self.event:
            since = context.model.time(context.healthy.expected.until)
            self._begin(context, Finding("drift", since, since, since, 0.0, is_further=False))
        self._end(context, accepted=now.level)
        self.pyramid = self.pyramid.lowered(now.level + now.gain * self.pyramid.rows[:, SWING])
        self.smooth_since = max(self.smooth_since, self.day) if now.gain else self.smooth_since
        self.estimate(context)

    def forgive(self, context: Context, jump: Finding, size: float) -> None:
        """The jump was a change of the sensor's zero, by that much."""
        self.pyramid = self.pyramid.lowered(size * self.pyramid.shares_from(context.model.day(jump.onset)))
        self.tested_since = context.day
        if not jump.is_further and self.event:
            self.event, self.stretches = None, self.stretches[:-1]
        self.estimate(context)
