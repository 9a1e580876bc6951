"""A channel once its baseline is fitted: readings go to the detector, and what that finds goes to the alarms."""

from dataclasses import dataclass, field, replace
from statistics import median

import numpy as np

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.figures import figure
from monitor.alarms.movement import Movement
from monitor.channel.detector import Detector
from monitor.channel.findings import Finding, Review
from monitor.channel.limits import INSIDE, Crossing, Limiter
from monitor.channel.rezero import Rezero
from monitor.events import BatchTest, Event, Flag, Predictions
from monitor.intake.alignment import Aligned
from monitor.intake.drivers import reach_of
from monitor.learning.baseline import Fitted
from monitor.model.model import Inputs
from monitor.readings import Series
from monitor.sensors.noise import ResponseNoiseCheck
from monitor.sensors.verdicts import GOOD, INVALID, SUSPECT
from monitor.settings import ChannelSettings
from monitor.times import spoken

_JUMPS_KEPT = 10


@dataclass
class Armed:
    settings: ChannelSettings
    detector: Detector
    movement: Movement
    departure_limiter: Limiter = field(default_factory=Limiter)
    noise: ResponseNoiseCheck = field(default_factory=ResponseNoiseCheck)
    jumps: list[Finding] = field(default_factory=list)  # the latest, any of which may prove to be a change of sensor

    @staticmethod
    def start(settings: ChannelSettings, fitted: Fitted) -> "Armed":
        movement = Movement(settings, fitted.model.interval, fitted.tolerance(settings))
        return Armed(settings, Detector.start(settings, fitted), movement)

    def judge(self, part: Aligned, alarms: AlarmList) -> tuple[Predictions, list[Event]]:
        part = self._with_fresh_drivers(part)
        rows, usable = part.unjudged(self.settings.name, Flag.OK), part.driven & (part.responses.verdicts != INVALID)
        if not usable.any():
            return rows, []
        used, fitted = part if usable.all() else part[usable], self.detector.fitted
        inputs, model = self._inputs(used), fitted.model
        judged = self.detector.judge(inputs, used.responses.repeats, used.responses.verdicts == SUSPECT)
        rows.predicted[usable] = judged.predicted * model.response_spread + model.response_mean
        rows.plain[usable] = fitted.plain[0] + inputs.z @ fitted.plain[1:]
        rows.sigma[usable] = judged.sigma * model.response_spread
        rows.innovation[usable], rows.flags[usable] = judged.innovations, judged.flags
        return rows, self._alarms(self._with_crossings(judged.results, rows), alarms)

    def _with_fresh_drivers(self, part: Aligned) -> Aligned:
        """The noise knows only the baseline's ages. A driver that has slowed down since is older than that."""
        fresh = (part.ages <= reach_of(self.detector.fitted.driver_intervals)).all(axis=1)
        return replace(part, driven=part.driven & fresh)

    def _inputs(self, used: Aligned) -> Inputs:
        model, responses = self.detector.fitted.model, used.responses
        return model.inputs(responses.times, responses.values, *used.select(model.features), self.detector.time)

    def _with_crossings(
        self, results: list[BatchTest | Review], rows: Predictions
    ) -> list[BatchTest | Review | Crossing]:
        if not (limit := self.settings.limits.departure).is_set:
            return [*results]
        sound = np.isfinite(rows.predicted) & (rows.flags != Flag.SENSOR)
        crossings = self.departure_limiter.advance(limit, Series(rows.times[sound], rows.departure[sound]))
        # A batch that ends for want of readings is reviewed only when the next one comes.
        return sorted([*crossings, *results], key=lambda item: item.time)

    def _alarms(self, timeline: list[BatchTest | Review | Crossing], alarms: AlarmList) -> list[Event]:
        events: list[Event] = []
        for item in timeline:
            if isinstance(item, Crossing):
                events += self.movement.cross(item, alarms)
            elif isinstance(item, BatchTest):
                events += [item, *alarms.sensor_conditions(self.noise.take(item, self.detector.fitted.model.interval))]
            else:
                events += self.movement.review(item, alarms)
                if item.gone:
                    self.jumps = []
                elif item.finding and item.finding.abrupt:
                    self.jumps = [*self.jumps, item.finding][-_JUMPS_KEPT:]
        return events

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

    def take_zero(self, rezero: Rezero, alarms: AlarmList) -> tuple[float, str, list[Event]]:
        """The new sensor's zero, what the ledger says of it, and what follows for the alarms."""
        detector = self.detector
        jump, self.jumps = rezero.own_jump(self.jumps, detector.fitted.model.interval), []
        offset = detector.shift_zero(median(rezero.offsets), jump.before if jump else None)
        text = f"{figure(offset, '+')} {self.settings.unit} taken as the new sensor's zero"
        text += f", from the jump of {spoken(jump.onset)}." if jump else "."
        if detector.fault:
            events = self.movement.review(Review(detector.time, detector.departure), alarms)
            return offset, f"{text} The departure from before that time stands.", events
        note = f"The sensor was rezeroed by {rezero.action.by}."
        return offset, text, self._settle(detector.time, note, alarms) if jump else []

    def _settle(self, time: int, note: str, alarms: AlarmList) -> list[Event]:
        self.departure_limiter, self.jumps = Limiter(), []
        return self.movement.forgive(time, alarms, note)

    def acknowledged(self) -> None:
        self.movement.acknowledged()

    def adopt(self, settings: ChannelSettings, time: int, alarms: AlarmList) -> list[Event]:
        self.settings, self.detector = settings, replace(self.detector, settings=settings)
        self.movement.adopt(settings, self.detector.fitted.tolerance(settings))
        if self.departure_limiter.fits(settings.limits.departure):
            return []
        self.departure_limiter = Limiter()
        return self.movement.cross(Crossing(time, time, INSIDE, 0), alarms)

    def uphold(self, alarms: AlarmList) -> None:
        """A movement alarm that stands has a tracked fault, so that only the readings or a person can end it."""
        self.noise = ResponseNoiseCheck()
        self.movement.uphold(alarms)
        if standing := alarms.of_family("movement"):
            self.detector.assume_fault(standing[-1].onset, standing[-1].size or 0.0)
        else:
            self.departure_limiter = Limiter()

    def rewind(self, time: int) -> None:
        self.detector.rewind(time)
