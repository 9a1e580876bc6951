"""A channel once its baseline is fitted: readings go to the detector, and what that finds goes to the alarms."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.blindness import Blindness
from monitor.alarms.figures import amount, figure
from monitor.alarms.movement import Movement
from monitor.arrays import Floats, no_floats
from monitor.channel.detector import Detector
from monitor.channel.doubt import Doubts
from monitor.channel.findings import Finding, Review
from monitor.channel.limits import INSIDE, Crossing, Limiter
from monitor.channel.maturing import Maturing
from monitor.channel.rezero import Rezero
from monitor.events import AlarmChange, BatchTest, Event, Flag, Predictions
from monitor.intake.alignment import Aligned
from monitor.intake.drivers import reach_of
from monitor.learning.fitted import Fitted
from monitor.learning.least_call import LeastCall, own_tolerance
from monitor.learning.setup import Since
from monitor.model.model import Inputs
from monitor.readings import Series
from monitor.sensors.noise import ResponseNoiseCheck
from monitor.sensors.verdicts import GOOD, INVALID, SUSPECT
from monitor.settings import ChannelSettings
from monitor.times import DAY, NEVER, spoken, spoken_duration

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
    maturing: Maturing = field(default_factory=Maturing)
    jumps: list[Finding] = field(default_factory=list)  # the latest, any of which may prove to be a change of sensor

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Armed":
        movement = Movement(settings, fitted.model.interval, LeastCall.of(fitted, settings))
        return Armed(settings, Detector.start(settings, fitted), movement, Blindness(fitted.last))

    def judge(self, part: Aligned, accepted: float, alarms: AlarmList) -> tuple[Predictions, list[Event]]:
        """`accepted` is the movement that people have accepted, which stays in the irreversible part."""
        part = self._with_fresh_drivers(part)
        rows = part.unjudged(self.settings.name, Flag.OK)
        usable = (part.ages < NEVER).all(axis=1) & (part.responses.verdicts < INVALID)
        if not usable.any():
            return rows, []
        used, fitted = part if usable.all() else part[usable], self.detector.fitted
        inputs, model = self._inputs(used), fitted.model
        judged = self.detector.judge(
            inputs, used.responses.repeats, used.responses.verdicts == SUSPECT, self._doubts(used)
        )
        rows.predicted[usable] = judged.predicted * model.response_spread + model.response_mean
        rows.plain[usable] = fitted.plain[0] + inputs.z @ fitted.plain[1:]
        rows.sigma[usable] = judged.sigma * model.response_spread
        stepped = sum(shift.size for shift in fitted.shifts if not shift.declared)
        normal = judged.normal_course * model.response_spread + stepped + accepted
        rows.reversible[usable] = rows.predicted[usable] - normal
        rows.irreversible[usable] = normal + judged.tracked_level * model.response_spread
        rows.velocity[usable], rows.velocity_error[usable] = judged.velocity, judged.velocity_error
        rows.innovation[usable], rows.flags[usable] = judged.innovations, judged.flags
        return rows, self._alarms(self._with_crossings(judged.results, rows), alarms)

    def _with_fresh_drivers(self, part: Aligned) -> Aligned:
        """The noise knows only the baseline's ages and intervals. A driver that has slowed down since has others."""
        usual = self.detector.fitted.driver_intervals
        is_old = (part.ages > reach_of(usual)) | (part.intervals > usual + reach_of(usual))
        if not is_old.any():
            return part
        drivers = [self.settings.drivers.index(name.driver) for name in part.names]
        is_quick = np.array([name.lag * DAY for name in part.names]) < np.maximum(part.ages, part.intervals)[:, drivers]
        missing = np.where(is_old[:, drivers] & is_quick & part.driven[:, None], 1.0, part.missing)
        return replace(part, missing=missing, driven=part.driven & ~is_old.any(axis=1))

    def _doubts(self, used: Aligned) -> Doubts | None:
        if used.driven.all():
            return None
        model = self.detector.fitted.model
        errors = _APART * model.outage_error(used.select(model.features)[1]) + model.noise.deviation
        return Doubts(np.where(used.driven, 0, errors), used.ages.max(axis=1) / model.interval, used.repeating)

    def _inputs(self, used: Aligned) -> Inputs:
        model, responses = self.detector.fitted.model, used.responses
        features, missing = used.select(model.features)
        return model.inputs(
            responses.times, responses.values, features, missing * used.driven[:, None], self.detector.time
        )

    def _with_crossings(
        self, results: list[BatchTest | Review], rows: Predictions
    ) -> list[BatchTest | Review | Crossing]:
        if not (limit := self.settings.limits.departure).is_set:
            return [*results]
        sound = np.isfinite(rows.predicted) & (rows.flags != Flag.SENSOR) & (rows.flags != Flag.DRIVER_IN_DOUBT)
        crossings = self.departure_limiter.advance(limit, Series(rows.times[sound], rows.departure[sound]))
        # A batch that ends for want of readings is reviewed only when the next one comes.
        return sorted([*crossings, *results], key=lambda item: item.time)

    def _alarms(self, timeline: list[BatchTest | Review | Crossing], alarms: AlarmList) -> list[Event]:
        events: list[Event] = []
        for item in timeline:
            if isinstance(item, Crossing):
                events += self.movement.cross(item, alarms)
            elif isinstance(item, BatchTest):
                noise = self.noise.take(item, self.detector.fitted.model.interval, bool(self.movement.standing))
                events += [item, *alarms.sensor_conditions(noise)]
            else:
                events += self.movement.review(item, alarms)
                self._remember(item, is_alarmed=bool(self.movement.standing))
        return events

    def _remember(self, review: Review, is_alarmed: bool) -> None:
        if not review.departure:
            self.jumps = []
            self.maturing.end(review.time, accepted=False)
            return
        if review.finding and review.finding.is_abrupt:
            self.jumps = [*self.jumps, review.finding][-_JUMPS_KEPT:]
        fitted = self.detector.fitted
        self.maturing.note(review, review.departure, is_alarmed, own_tolerance(fitted), fitted.last)

    def note_flags(self, rows: Predictions, events: list[Event], alarms: AlarmList) -> list[Event]:
        """`events` are those that the same readings have caused."""
        changes = [own for own in events if isinstance(own, AlarmChange) and own.alarm.category == "movement"]
        return self.blindness.take(rows, changes, self.detector.fitted.model.interval, self.settings.drivers, alarms)

    def wait(self, time: int, alarms: AlarmList) -> list[Event]:
        return self.blindness.wait(time, [], self.detector.fitted.model.interval, self.settings.drivers, alarms)

    def finish(self, alarms: AlarmList) -> list[Event]:
        """The record has ended: test the last, short batch."""
        return self._alarms([*self.detector.end_batch()], alarms)

    def accept(self, time: int, note: str, alarms: AlarmList) -> tuple[float, list[Event]]:
        """Make the tracked departure the new normal, and say how large it was."""
        return self.detector.accept(), self._settle(time, note, alarms)

    def offsets(self, part: Aligned, most: int) -> tuple[Predictions, list[float]]:
        """How far a new sensor's first readings lie from where the old one's would. It takes no more than it needs."""
        part = self._with_fresh_drivers(part)
        usable = part.driven & (part.responses.verdicts == GOOD)
        count = int(usable.cumsum().searchsorted(most)) + 1
        part, usable = part[:count], usable[:count]
        offsets = self.detector.offsets(self._inputs(part[usable])) if usable.any() else []
        return part.unjudged(self.settings.name, Flag.REZERO), offsets

    def unexplained(self, part: Aligned) -> Floats:
        """Of those readings that have their drivers. Nothing is learned from them."""
        return self.detector.unexplained(self._inputs(part[part.driven])) if part.driven.any() else no_floats()

    def take_zero(self, rezero: Rezero, alarms: AlarmList) -> tuple[float, int, str, list[Event]]:
        """The new sensor's zero, since when it holds, what the ledger says of it, and what follows for the alarms."""
        detector = self.detector
        jump, self.jumps = rezero.own_jump(self.jumps, detector.fitted.model.interval), []
        offset = detector.shift_zero(median(rezero.offsets), jump.before if jump else None)
        if rezero.action.kind == "recalibrate":
            detector.doubt_scale()
        text = f"{figure(offset, '+')} {self.settings.unit} taken as the new sensor's zero"
        since = jump.onset if jump else rezero.time
        text += f", from the jump of {spoken(jump.onset)}." if jump else "."
        if detector.fault:
            events = self.movement.review(detector.review(), alarms)
            return offset, since, f"{text} The departure from before that time stands.", events
        note = f"The sensor was rezeroed by {rezero.action.by}."
        return offset, since, text, self._settle(detector.time, note, alarms) if jump else []

    def _settle(self, time: int, note: str, alarms: AlarmList) -> list[Event]:
        self.departure_limiter, self.jumps = Limiter(), []
        self.maturing.end(time, accepted=True)
        return self.movement.forgive(time, alarms, note)

    @property
    def since(self) -> Since:
        return Since(self.detector.fitted, self.maturing.stretches, *self.detector.suspicions())

    def refit(self, fitted: Fitted) -> str:
        """Returns what the ledger says of it."""
        unit, before, least = self.settings.unit, self.detector.departure, LeastCall.of(fitted, self.settings)
        self.detector = self.detector.refitted(fitted)
        text = (
            f"the model was refitted on {spoken_duration(fitted.seen)} of readings. The "
            f"tolerance is {figure(least.tolerance)} {unit}, and was {figure(self.movement.least.tolerance)}."
        )
        if self.detector.fault:
            now = self.detector.departure
            text += (
                f" The departure is {amount(now.level, now.level_error, unit)}, and was {figure(before.level, '+')}."
            )
        self.movement.adopt(self.settings, least)
        return text

    def acknowledged(self) -> None:
        self.movement.acknowledged()

    def adopt(self, settings: ChannelSettings, time: int, alarms: AlarmList) -> list[Event]:
        self.settings, self.detector = settings, replace(self.detector, settings=settings)
        self.movement.adopt(settings, LeastCall.of(self.detector.fitted, settings))
        if self.departure_limiter.fits(settings.limits.departure):
            return []
        self.departure_limiter = Limiter()
        return self.movement.cross(Crossing(time, time, INSIDE, 0), alarms)

    def uphold(self, alarms: AlarmList) -> None:
        """A movement alarm that stands has a tracked fault, so that only the readings or a person can end it."""
        self.noise = ResponseNoiseCheck()
        self.movement.uphold(alarms, self.detector.time)
        if (standing := alarms.of_family("movement")) and standing[-1].size:
            self.detector.assume_fault(standing[-1].onset, standing[-1].size)
        elif not standing:
            self.departure_limiter = Limiter()

    def recover(self, alarms: AlarmList) -> None:
        """From a failure, which may have left the batch half done."""
        self.detector.recover()
        self.movement.uphold(alarms, self.detector.time)

    def rewind(self, time: int) -> None:
        self.detector.rewind(time)
        self.blindness.watched = min(self.blindness.watched, time)
