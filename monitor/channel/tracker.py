"""What follows a channel's departure: the fault that was found, its track, and its motion."""

import math
from dataclasses import dataclass, field, replace

from monitor.channel import motion
from monitor.channel.batch import USUAL_SIZE
from monitor.channel.curves import steps_at
from monitor.channel.fault import Departure, Fault, closed, departure_of
from monitor.channel.findings import Finding, Review
from monitor.channel.hypotheses import FaultEstimate
from monitor.channel.jumps import GATE
from monitor.channel.motion import Motion
from monitor.channel.track import Track
from monitor.learning.kalman import Estimate, Observations
from monitor.learning.least_call import LeastCall
from monitor.model.model import LEVEL, RATE, Model
from monitor.times import DAYS_A_YEAR, NEVER

_SUDDEN = 8  # readings; a step that is found this soon came suddenly
_MORE_THAN_BACK = 1.5  # times a departure, the other way: such a step is no return
_NO_CREEP = 6.0  # times the noise and a batch's creep: a change so large is a step, whatever its shape
_OF_ITS_AGE = 1 / 3
_QUIET_DAYS, _QUIET = 2.0, (20, 200)  # so long without a finding, within these readings, and a step is a new event


@dataclass
class Tracker:
    track: Track
    fault: Fault | None = None
    motion: Motion = field(default_factory=Motion)
    output: float = 0.0  # the network's, at the latest reading

    def departure(self, model: Model, estimate: Estimate) -> Departure:
        return departure_of(model, estimate, self.output) if self.fault else Departure()

    def add(self, model: Model, observed: Observations, onset: float | None = None) -> None:
        """`onset` is that of a change which has just been found in these readings."""
        steps = [day for day, _ in self.fault.steps] if self.fault else []
        in_detail = bool(self.fault) or onset is not None
        self.track = self.track.then(observed, in_detail, model.step, steps if onset is None else [*steps, onset])

    def take_up(
        self, model: Model, estimate: Estimate, found: FaultEstimate, time: int, own_errors: LeastCall
    ) -> tuple[Estimate, Review]:
        """Take what the filter absorbed of the fault back out of the healthy state, and give it to the fault's own."""
        before, earlier, day = self.departure(model, estimate), self.fault, model.day(time)
        separated, size = estimate.moved(found.error, found.size, found.variance), found.size * model.response_spread
        readings = (day - found.onset) / model.step
        is_abrupt = found.kind == LEVEL and readings <= USUAL_SIZE
        shows = is_abrupt and steps_at(self.track.departures(model, separated, -math.inf), found.onset, found.size)
        quiet = min(max(_QUIET_DAYS, _QUIET[0] * model.step), _QUIET[1] * model.step)
        after_quiet = not earlier or found.onset - earlier.found > quiet
        crept = abs(before.rate) * USUAL_SIZE * model.step / DAYS_A_YEAR + model.noise.deviation * model.response_spread
        is_step = (shows or (is_abrupt and abs(size) > _NO_CREEP * crept)) and after_quiet if earlier else is_abrupt
        is_sudden = shows or (is_abrupt and readings <= _SUDDEN)
        is_at_rest = is_step and is_sudden and abs(size) > own_errors.tolerance
        if (
            is_at_rest
            and self.may_be_own_error(own_errors)
            and size * before.level < -_MORE_THAN_BACK * before.level**2
        ):
            # What may be the model's own error must not cancel part of a step.
            separated = closed(model, estimate)[0].moved(found.error, found.size, found.variance)
            before, earlier = Departure(), None
        self.fault = fault = Fault.after(earlier, found, day, is_step, is_at_rest)
        estimate = fault.opened(model, separated, found.kind)
        now = self.departure(model, estimate)
        if before.amplitude and found.kind == LEVEL:  # the earlier fault had begun to follow this step
            before = replace(before, level=now.level - size)
        fault.reach(now.amplitude)
        fault.sudden = (before.level, now.level) if is_sudden else None
        earliest, latest = model.time(self.track.reading_before(found.earliest, model.step)), model.time(found.latest)
        finding = Finding(
            found.kind, model.time(found.onset), earliest, min(latest, time), before, is_abrupt, after_quiet, is_step
        )
        return estimate, self.review(model, estimate, fault, time, own_errors, finding)

    def next_look(self, model: Model, estimate: Estimate, day: float) -> float:
        """In days. A young change is looked at again soon, and so is a departure on the move.

        The filter's rate is carried on until then, so it must not add up to what would make a reading wild.
        """
        if not self.fault:
            return math.inf
        spans = [_OF_ITS_AGE * (day - self.fault.changed)]
        if self.motion.is_moving:
            spans.append(model.day(self.motion.until) - day)
        if rate := float(estimate.mean[model.layout.fault.start + RATE]):
            spans.append(GATE * model.noise.deviation / abs(rate) * DAYS_A_YEAR)
        return min(spans)

    def may_be_own_error(self, own_errors: LeastCall) -> bool:
        fault = self.fault
        return not fault or (not fault.is_at_rest and fault.amplitude <= own_errors.level(NEVER))

    def review(
        self,
        model: Model,
        estimate: Estimate,
        fault: Fault,
        time: int,
        own_errors: LeastCall,
        finding: Finding | None = None,
    ) -> Review:
        now = self.departure(model, estimate)
        if finding or time >= self.motion.until:
            self.motion = motion.tracked(model, estimate, self.track, fault, now, own_errors.tolerance)
        return Review(
            time, now, self.motion, finding, time - model.time(fault.changed), fault.still_sudden(now), fault.is_at_rest
        )

    def refitted(self, old: Model, estimate: Estimate, new: Model, start: Estimate) -> "Tracker":
        moved_by = self.departure(new, start).level - self.departure(old, estimate).level
        fault = self.fault and self.fault.refitted(new.day(old.origin), old.response_spread / new.response_spread)
        return Tracker(self.track.refitted(old, estimate, new, moved_by), fault, self.motion)
