"""A channel once its baseline is fitted: readings go to the detector, and what that finds is returned."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from monitor import tuning
from monitor.alarms.blindness import Blindness
from monitor.alarms.endings import End, rezeroed
from monitor.alarms.figures import amount, figure
from monitor.alarms.movement import Movement
from monitor.alarms.observations import Observation
from monitor.alarms.sensor_faults import of_sensor
from monitor.alarms.wording import notice
from monitor.arrays import Floats, Mask, no_floats
from monitor.channel import sensitivity
from monitor.channel.batch import Inputs
from monitor.channel.detector import Detector
from monitor.channel.findings import Finding, Review
from monitor.channel.limits import INSIDE, Crossing, Limiter
from monitor.channel.rezero import Rezero
from monitor.events import Alarm, BatchTest, Flag, Predictions
from monitor.intake.alignment import Aligned
from monitor.intake.drivers import reach_of
from monitor.learning.fitted import Fitted
from monitor.model.calendar import fading
from monitor.motion.pyramid import SWING
from monitor.readings import Series
from monitor.sensors.noise import ResponseNoiseCheck
from monitor.sensors.verdicts import GOOD, INVALID, SUSPECT
from monitor.settings import ChannelSettings
from monitor.times import DAY, NEVER, spoken, spoken_duration

Observed = list[BatchTest | Observation]  # in order of time

_JUMPS_KEPT = 10
_APART = 2**0.5  # standard deviations between a driver's held value and its true one, once they are unrelated


@dataclass
class Armed:
    settings: ChannelSettings
    detector: Detector
    movement: Movement
    blindness: Blindness
    departure_limiter: Limiter = field(default_factory=Limiter)
    noise: ResponseNoiseCheck = field(default_factory=ResponseNoiseCheck)
    refit_at: int = NEVER
    jumps: list[Finding] = field(default_factory=list)  # the latest, any of which may prove to be a change of sensor

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Armed":
        movement, blindness = Movement(settings, fitted.healthy.model.interval), Blindness(fitted.healthy.baseline.last)
        return Armed(settings, Detector.start(settings, fitted), movement, blindness)

    @property
    def _interval(self) -> int:
        return self.detector.healthy.model.interval

    def plan_refit(self, time: int) -> None:
        self.refit_at = time + round(tuning.REFIT_GROWTH * (time - self.detector.healthy.baseline.first))

    def takes_refit(self, time: int) -> bool:
        """Whether one is due. It is put off while the latest readings may be spikes: a fit could not tell."""
        if time >= self.refit_at and self.detector.ends_wildly:
            self.refit_at = time + (self.detector.tail.delay + 1) * self._interval
        return time >= self.refit_at

    def judge(self, part: Aligned, carried: float) -> tuple[Predictions, Observed]:
        """`carried` is the irreversible movement from before its baseline."""
        part = self._with_fresh_drivers(part)
        rows = part.unjudged(self.settings.name, Flag.OK)
        usable = (part.ages < NEVER).all(axis=1) & (part.responses.verdicts < INVALID)
        if not usable.any():
            return rows, []
        used, judged = (part, rows) if usable.all() else (part[usable], rows[np.flatnonzero(usable)])
        results = self.detector.judge(self._inputs(used), used.responses.verdicts == SUSPECT, judged)
        judged.irreversible[:] += carried
        judged.reversible[:] -= carried
        if judged is not rows:
            rows.put(usable, judged)
        return rows, self._observed(self._with_crossings(results, rows))

    def _with_fresh_drivers(self, part: Aligned) -> Aligned:
        """The noise knows only the baseline's ages and intervals. A driver that has slowed down since has others."""
        usual = self.detector.healthy.driver_intervals
        is_old = (part.ages > reach_of(usual)) | (part.intervals > usual + reach_of(usual))
        if not is_old.any():
            return part
        drivers = [self.settings.drivers.index(name.driver) for name in part.names]
        is_quick = np.array([name.lag * DAY for name in part.names]) < np.maximum(part.ages, part.intervals)[:, drivers]
        missing = np.where(is_old[:, drivers] & is_quick & part.driven[:, None], 1.0, part.missing)
        return replace(part, missing=missing, driven=part.driven & ~is_old.any(axis=1))

    def _inputs(self, used: Aligned) -> Inputs:
        healthy, responses = self.detector.healthy, used.responses
        model, (features, missing) = healthy.model, used.select(healthy.model.features)
        days = model.days(responses.times)
        if model.cold.any():  # what a lag lacked before the record is a term of the model
            missing = np.maximum(missing - model.cold * fading(days, model.lags), 0)
        outages = healthy.outage_error(missing)
        outages = np.where(used.driven, outages, _APART * outages + healthy.null.band)
        z, is_in_doubt = model.standardised(days, features), ~used.driven
        return Inputs(responses.times, days, z, responses.values, outages, is_in_doubt, is_in_doubt & used.repeating)

    def has_its_weather(self, part: Aligned) -> Mask:
        """Which readings' lags have outlived any outage. A refit would take the others' error for movement."""
        return self._inputs(part).outages < self.detector.healthy.null.band / 2

    def _with_crossings(
        self, results: list[BatchTest | Review], rows: Predictions
    ) -> list[BatchTest | Review | Crossing]:
        if not (limit := self.settings.limits.departure).is_set:
            return [*results]
        sound = np.isfinite(rows.predicted) & (rows.flags != Flag.SENSOR) & (rows.flags != Flag.DRIVER_IN_DOUBT)
        crossings = self.departure_limiter.advance(limit, Series(rows.times[sound], rows.departure[sound]))
        # A batch that ends for want of readings is reviewed only when the next one comes.
        return sorted([*crossings, *results], key=lambda item: item.time)

    def _observed(self, timeline: list[BatchTest | Review | Crossing]) -> Observed:
        observed: Observed = []
        for item in timeline:
            if isinstance(item, Crossing):
                observed += self.movement.cross(item)
            elif isinstance(item, BatchTest):
                noise = self.noise.take(item, self._interval, bool(self.movement.standing))
                observed += [item, *map(of_sensor, noise)]
            else:
                observed += self.movement.review(item)
                self._remember(item)
        return observed

    def _remember(self, review: Review) -> None:
        if not review.finding:
            self.jumps = []
        elif review.is_new and review.finding.kind == "step":
            self.jumps = [*self.jumps, review.finding][-_JUMPS_KEPT:]

    def note_flags(self, rows: Predictions, moving: list[Alarm]) -> list[Observation]:
        """`moving` are the movement alarms that may have stood during those readings."""
        return self.blindness.take(rows, moving, self._interval, self.settings.drivers)

    def wait(self, time: int, moving: list[Alarm]) -> list[Observation]:
        return self.blindness.wait(time, moving, self._interval, self.settings.drivers)

    def finish(self) -> Observed:
        """The record has ended: test the last, short batch."""
        return self._observed([*self.detector.end_batch()])

    def accept(self, time: int, end: End) -> tuple[float, list[Observation]]:
        """Make the departure the new normal, and say how large it was."""
        return self.detector.accept(), self._settle(time, end)

    def offsets(self, part: Aligned, most: int) -> tuple[Predictions, list[float]]:
        """How far a new sensor's first readings lie from where the old one's would. It takes no more than it needs."""
        part = self._with_fresh_drivers(part)
        usable = part.driven & (part.responses.verdicts == GOOD)
        count = int(usable.cumsum().searchsorted(most)) + 1
        part, usable = part[:count], usable[:count]
        return part.unjudged(self.settings.name, Flag.REZERO), self.unexplained(part[usable]).tolist()

    def unexplained(self, part: Aligned) -> Floats:
        """Of those readings that have their drivers. Nothing is learned from them."""
        return self.detector.unexplained(self._inputs(part[part.driven])) if part.driven.any() else no_floats()

    def take_zero(self, rezero: Rezero) -> tuple[float, int, str, list[Observation]]:
        """The new sensor's zero, since when it holds, what the ledger says of it, and what follows for the alarms."""
        detector = self.detector
        jump, self.jumps = rezero.own_jump(self.jumps, self._interval), []
        since, error = jump.onset if jump else rezero.time, detector.healthy.null.band / len(rezero.offsets) ** 0.5
        offset = detector.shift_zero(since, median(rezero.offsets), error, jump)
        if rezero.action.kind == "recalibrate":
            detector.regauge(since, 0.0, float(detector.tracker.pyramid.rows[-1, SWING]))
        text = f"{figure(offset, '+')} {self.settings.unit} taken as the new sensor's zero"
        text += f", from the jump of {spoken(jump.onset)}." if jump else "."
        if detector.tracker.event:
            observed = self.movement.review(detector.tracker.review(detector.context))
            return offset, since, f"{text} The departure from before that time stands.", observed
        end = rezeroed(rezero.action.by)
        return offset, since, text, self._settle(detector.time, end) if jump else []

    def _settle(self, time: int, end: End) -> list[Observation]:
        self.departure_limiter, self.jumps = Limiter(), []
        return self.movement.forgive(time, end)

    def refit(self, fitted: Fitted) -> str:
        """Returns what the ledger says of it."""
        unit, before, healthy = self.settings.unit, self.detector, fitted.healthy
        self.detector = Detector.start(self.settings, fitted, before)
        tolerance, earlier = (figure(sensitivity.tolerance(own)) for own in (self.detector, before))
        text = (
            f"the model was refitted on {spoken_duration(healthy.fitted_until - healthy.baseline.first)} of readings. "
            f"The tolerance is {tolerance} {unit}, and was {earlier}."
        )
        if before.tracker.event:
            now, then = self.detector.tracker.departure, before.tracker.departure
            text += f" The departure is {amount(now.level, now.level_error, unit)}, and was {figure(then.level, '+')}."
        return text

    @property
    def notice(self) -> str | None:
        if self.movement.standing or not self.detector.is_noticed:
            return None
        return notice(self.settings, self.detector.tracker.departure)

    def adopt(self, settings: ChannelSettings, time: int) -> list[Observation]:
        self.settings, self.detector = settings, replace(self.detector, settings=settings)
        self.movement.adopt(settings)
        if self.departure_limiter.fits(settings.limits.departure):
            return []
        self.departure_limiter = Limiter()
        return self.movement.cross(Crossing(time, time, INSIDE, 0))

    def uphold(self, told: Alarm | None) -> None:
        """A movement alarm that stands has an event in the tracker, so only the readings or a person ends it."""
        self.noise = ResponseNoiseCheck()
        self.movement.uphold(told)
        if not told:
            self.departure_limiter = Limiter()
        elif told.size:
            self.detector.tracker.assume(self.detector.context, told.onset, told.size)

    def recover(self, told: Alarm | None) -> None:
        """From a failure, which may have left the batch half done."""
        self.detector.recover()
        self.movement.uphold(told)
