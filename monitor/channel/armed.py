"""A channel once its baseline is fitted: readings go to the detector, and what that finds is returned."""

from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from monitor import tuning
from monitor.alarms.blindness import Blindness
from monitor.alarms.endings import End, rezeroed
from monitor.alarms.limiter import INSIDE, OF_A_DEPARTURE, Crossing, Limiter
from monitor.alarms.movement import Movement
from monitor.alarms.observations import Observation
from monitor.alarms.sensor_faults import of_sensor
from monitor.alarms.wording import notice
from monitor.arrays import Floats, Ints, Mask, no_floats, some
from monitor.channel import sensitivity
from monitor.channel.batch import Inputs
from monitor.channel.detector import Detector
from monitor.channel.leaps import DriverLeapCheck
from monitor.channel.pace import REFIT_AFTER, Paced, as_paced
from monitor.channel.rezero import Rezero
from monitor.events import Alarm, BatchTest, Flag, Predictions
from monitor.figures import amount, figure
from monitor.intake.alignment import Aligned
from monitor.learning.fitted import Fitted
from monitor.motion.findings import DepartureUpdate, Finding
from monitor.readings import Series
from monitor.sensors.response_noise import ResponseNoiseCheck
from monitor.sensors.verdicts import GOOD, INVALID, SUSPECT
from monitor.settings import ChannelSettings
from monitor.times import NEVER, spoken, spoken_duration
from monitor.triggers.stages import Programme

Observed = list[BatchTest | Observation]  # in order of time

_IN_DOUBT, _FAULTY = Flag.DRIVER_IN_DOUBT.value, Flag.SENSOR.value
_JUMPS_KEPT = 10
_APART = 2**0.5  # standard deviations between a driver's held value and its true one, once they are unrelated


class Judged(NamedTuple):
    rows: Predictions
    observed: Observed
    fit_to_learn_from: Aligned | None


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
    leaps: DriverLeapCheck = field(default_factory=DriverLeapCheck)

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Armed":
        movement = Movement(settings, fitted.healthy.model.interval)
        blindness = Blindness(fitted.healthy.baseline.last)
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

    def judge(self, run: Aligned, carried: float, programme: Programme) -> Judged:
        """Judge as many of the readings as can be judged alike.

        `carried` is the irreversible movement from before the baseline.
        """
        is_sound = run.driven & (run.responses.verdicts == GOOD)
        if self.leaps.doubted:
            return self._under_a_leap(run, is_sound.nonzero()[0])
        paced, has_other_rate, is_unmeasured = self._paced(run)
        count = self._before_a_refit(paced, is_unmeasured)
        sound = is_sound[:count].nonzero()[0]
        count = self._before_a_leap(paced.first(count), sound)
        paced = paced.first(count)
        if self.leaps.doubted:
            return self._under_a_leap(paced, sound[:1])

        rows = paced.unjudged(self.settings.name, Flag.OK)
        is_usable = (paced.ages < NEVER).all(axis=1) & (paced.responses.verdicts < INVALID)
        if not (usable := paced.where(is_usable)):
            return Judged(rows, [], None)
        inputs = self._inputs(usable)
        usable_rows = rows if usable is paced else rows[is_usable.nonzero()[0]]
        results = self.detector.judge(inputs, usable.responses.verdicts == SUSPECT, usable_rows)
        if usable_rows is not rows:
            rows.put(is_usable, usable_rows)
        if carried:
            rows.irreversible[:] += carried
            rows.reversible[:] -= carried
        if some(has_other_rate):
            rows.flags[has_other_rate[:count] & (rows.flags == _IN_DOUBT)] = Flag.NOVEL
        departures = self._beyond_the_design(rows, programme)
        timeline = self._with_crossings(self._as_designed(results, carried, programme), rows, departures)

        # A refit would take the error of lags that have not outlived an outage for movement.
        run = run.first(count)
        outages = inputs.outages if usable is run else self._inputs(run).outages
        teaches = is_sound[:count] & (rows.flags != _IN_DOUBT) & (outages < self.detector.healthy.null.band / 2)
        return Judged(rows, self._observed(timeline), run.where(teaches & np.isfinite(rows.predicted)))

    def _before_a_refit(self, run: Aligned, is_unmeasured: Mask) -> int:
        """How many readings to take now. A rate of logging that no fit has measured brings the next refit forward."""
        if not some(is_unmeasured):
            return len(run)
        times = run.responses.times
        self.refit_at = min(self.refit_at, int(times[is_unmeasured.argmax()]) + REFIT_AFTER)
        return max(int(times.searchsorted(self.refit_at)), 1)

    def _beyond_the_design(self, rows: Predictions, programme: Programme) -> Floats:
        """Each reading's departure. Movement that a stage's design allows becomes a part of the prediction."""
        if not (envelope := programme.envelope(self.settings)):
            return rows.departure
        rows.predicted[:] = rows.reversible + rows.irreversible.clip(*envelope)
        moved: Floats = rows.observed - rows.reversible
        return moved - np.clip(moved, *envelope)

    def _paced(self, part: Aligned) -> Paced:
        return as_paced(part, self.settings.drivers, self.detector.healthy, self.detector.time)

    def _before_a_leap(self, part: Aligned, sound: Ints) -> int:
        """How many readings to take now. One that has leapt is weighed when it comes first, and is taken alone."""
        healthy, drivers = self.detector.healthy, self.settings.drivers
        usable = part if len(sound) == len(part) else part[sound]
        count = self.leaps.before_one(usable, drivers, healthy.driver_leaps, self._interval)
        if count == len(sound):
            return len(part)
        if sound[count]:
            return int(sound[count])
        (miss,) = self.detector.unexplained(self._inputs(part[:1]))
        self.leaps.weigh(part[:1], drivers, healthy.driver_leaps, miss, healthy.null.band)
        return 1

    def _under_a_leap(self, part: Aligned, sound: Ints) -> Judged:
        if not len(sound):
            return Judged(part.unjudged(self.settings.name, Flag.NO_DRIVER), [], None)
        misses = self.detector.unexplained(self._inputs(part[sound]))
        count, observed = self.leaps.follow(part[sound], self.settings.drivers, misses, self.detector.healthy.null.band)
        part = part if self.leaps.doubted else part[: sound[count - 1] + 1]
        return Judged(part.unjudged(self.settings.name, Flag.NO_DRIVER), [*observed], None)

    def _inputs(self, used: Aligned) -> Inputs:
        healthy, responses = self.detector.healthy, used.responses
        model, (features, missing) = healthy.model, used.select(healthy.model.features)
        days = model.days(responses.times)
        # What a lag lacked before the record is a term of the model, and no outage.
        outages = healthy.outage_error(np.maximum(missing - model.before_the_record(days), 0))
        z, is_in_doubt = model.standardised(days, features), ~used.driven
        if some(is_in_doubt):
            outages[is_in_doubt] = _APART * outages[is_in_doubt] + healthy.null.band
        return Inputs(responses.times, days, z, responses.values, outages, is_in_doubt, is_in_doubt & used.repeating)

    def predict(self, part: Aligned, rows: Predictions) -> None:
        """Fills `rows`, and changes nothing."""
        self.detector.predict(self._inputs(part), rows)

    def _with_crossings(
        self, results: list[BatchTest | DepartureUpdate], rows: Predictions, departures: Floats
    ) -> list[BatchTest | DepartureUpdate | Crossing]:
        if not (limit := self.settings.limits.departure).is_set:
            return [*results]
        sound = np.isfinite(rows.predicted) & (rows.flags != _FAULTY) & (rows.flags != _IN_DOUBT)
        crossings = self.departure_limiter.advance(limit, Series(rows.times[sound], departures[sound]), OF_A_DEPARTURE)
        # A batch that ends for want of readings is reviewed only when the next one comes.
        return sorted([*crossings, *results], key=lambda item: item.time)

    def _observed(self, timeline: list[BatchTest | DepartureUpdate | Crossing]) -> Observed:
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

    def _remember(self, review: DepartureUpdate) -> None:
        if not review.finding:
            self.jumps = []
        elif review.is_new and review.finding.kind == "step":
            self.jumps = [*self.jumps, review.finding][-_JUMPS_KEPT:]

    def note_flags(self, rows: Predictions, moving: list[Alarm]) -> list[Observation]:
        """`moving` are the movement alarms that may have stood during those readings."""
        return self.blindness.take(rows, moving, self._interval, self.settings.drivers)

    def wait(self, time: int, moving: list[Alarm]) -> list[Observation]:
        return self.blindness.wait(time, moving, self._interval, self.settings.drivers)

    def finish(self, carried: float, programme: Programme) -> Observed:
        """The record has ended: test the last, short batch."""
        return self._observed([*self._as_designed(self.detector.end_batch(), carried, programme)])

    def _as_designed(
        self, results: list[BatchTest | DepartureUpdate], carried: float, programme: Programme
    ) -> list[BatchTest | DepartureUpdate]:
        return [
            programme.beyond(self.settings, result, carried) if isinstance(result, DepartureUpdate) else result
            for result in results
        ]

    def accept(self, time: int, end: End) -> tuple[float, list[Observation]]:
        """Make the departure the new normal, and say how large it was."""
        return self.detector.accept(), self._settle(time, end)

    def offsets(self, part: Aligned, most: int) -> tuple[Predictions, list[float]]:
        """How far a new sensor's first readings lie from where the old one's would. It takes no more than it needs."""
        paced, has_other_rate, _ = self._paced(part)
        usable = (paced.driven | has_other_rate) & (part.responses.verdicts == GOOD)
        count = int(usable.cumsum().searchsorted(most)) + 1
        part, usable = part[:count], usable[:count]
        offsets = self.unexplained(part[usable]) - self.detector.wandered
        return part.unjudged(self.settings.name, Flag.REZERO), offsets.tolist()

    def unexplained(self, part: Aligned) -> Floats:
        """What the model and the departure leave of those readings that have their drivers. Nothing is learned."""
        return self.detector.unexplained(self._inputs(part[part.driven])) if part.driven.any() else no_floats()

    def take_zero(
        self, rezero: Rezero, carried: float, programme: Programme
    ) -> tuple[float, int, str, list[Observation]]:
        """The new sensor's zero, since when it holds, what the ledger says of it, and what follows for the alarms."""
        detector = self.detector
        jump, self.jumps = rezero.own_jump(self.jumps, self._interval), []
        since = jump.onset if jump else rezero.time
        error = detector.healthy.null.band / len(rezero.offsets) ** 0.5
        offset = detector.shift_zero(since, median(rezero.offsets), error, jump)
        if rezero.action.kind == "recalibrate":
            detector.regauge(since, 0.0, detector.swing)
        text = f"{figure(offset, '+')} {self.settings.unit} taken as the new sensor's zero"
        text += f", from the jump of {spoken(jump.onset)}." if jump else "."
        if detector.tracker.event:
            observed = self.movement.review(
                programme.beyond(self.settings, detector.tracker.review(detector.context), carried)
            )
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
        tolerance, earlier = (figure(sensitivity.tolerance(version)) for version in (self.detector, before))
        text = (
            f"the model was refitted on {spoken_duration(healthy.fitted_until - healthy.baseline.first)} of readings. "
            f"The tolerance is {tolerance} {unit}, and was {earlier}."
        )
        known = sum(not zero.declared for zero in before.zeroes)
        for paced in [zero for zero in fitted.zeroes if not zero.declared][known:]:
            self.detector.tracker.tested_since = self.detector.context.day
            text += f" It takes {figure(paced.size, '+')} {unit} on {spoken(paced.time)} for the new rate of logging."
        if before.tracker.event:
            now, then = self.detector.tracker.departure, before.tracker.departure
            text += f" The departure is {amount(now.level, now.level_error, unit)}, and was {figure(then.level, '+')}."
        return text

    @property
    def notice(self) -> str | None:
        if self.movement.standing or self.settings.has_a_design or not self.detector.is_noticed:
            return None
        return notice(self.settings, self.detector.tracker.departure)

    def adopt(self, settings: ChannelSettings, time: int) -> list[Observation]:
        self.settings, self.detector = settings, replace(self.detector, settings=settings)
        self.movement.adopt(settings)
        if self.departure_limiter.fits(settings.limits.departure):
            return []
        self.departure_limiter = Limiter()
        return self.movement.cross(Crossing(time, time, INSIDE, 0))

    def reinstate(self, told: Alarm | None) -> None:
        """Follow the alarm that was told. It gets an event in the tracker, so only the readings or a person ends it."""
        self.noise = ResponseNoiseCheck()
        self.movement.reinstate(told)
        if not told:
            self.departure_limiter = Limiter()
        elif told.size:
            self.detector.tracker.assume(self.detector.context, told.onset, told.size)

    def recover(self, told: Alarm | None) -> None:
        """Drop the batch, which a failure may have left half done, and follow the alarm that was told."""
        self.detector.recover()
        self.movement.reinstate(told)
