"""One channel: its readings and its operators' decisions in order of time, first to learn and then to be judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.limiter import INSIDE, OF_A_VALUE, Limiter
from monitor.alarms.observations import Observation, Over, Seen, system_fault
from monitor.alarms.value_limit import of_value
from monitor.arrays import no_floats
from monitor.channel.armed import Armed
from monitor.channel.exclusion import Exclusion
from monitor.channel.leaps import LEAP
from monitor.channel.relearning import Relearning
from monitor.channel.rezero import Rezero
from monitor.errors import FAILURES
from monitor.events import LEVELS, ActionTaken, Alarm, AlarmChange, BaselineEnded, Event, Flag, Predictions, Refitted
from monitor.figures import figure, listed
from monitor.intake.alignment import Aligned, Responses
from monitor.learning.baseline import FEWEST_READINGS, FitJob
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.learning.period import BaselinePeriod
from monitor.readings import Series
from monitor.sensors.verdicts import EXCLUDED, GOOD, INVALID
from monitor.settings import Action, ChannelSettings
from monitor.times import DAY, NEVER, from_datetime, spoken
from monitor.triggers.stages import Programme
from monitor.triggers.triggers import Modelled, Triggers

Outcome = tuple[Predictions, Sequence[Event | Observation]]

_CHUNK = 1000  # readings whose design matrix is built at once


@dataclass
class Channel:
    """Its parts return what they observe, and `alarms` makes alarms of that. Its limits are those in force."""

    settings: ChannelSettings
    alarms: AlarmList
    value_limiter: Limiter = field(default_factory=Limiter)
    queue: list[Aligned] = field(default_factory=list)  # readings that wait for a fit
    actions: list[Action] = field(default_factory=list)  # that wait for the readings before them
    history: History = field(default_factory=History)
    period: BaselinePeriod = field(default_factory=BaselinePeriod)
    fit_due: int | None = None  # the time of the reading before which a fit is awaited
    armed: Armed | None = None
    rezero: Rezero | None = None
    zero: float = 0.0  # what rezeroing has added to the readings
    accepted: float = 0.0  # all the movement that people have accepted
    flag: int = Flag.LEARNING.value  # of the latest reading
    failed_at: int = 0  # the latest reading on which its arithmetic failed
    exclusion: Exclusion = field(default_factory=Exclusion)
    relearnings: list[Relearning] = field(default_factory=list)
    carried: float = 0.0  # the irreversible movement before its present baseline
    triggers: Triggers = field(default_factory=Triggers)
    programme: Programme = field(default_factory=Programme)

    def receive(self, readings: Aligned) -> None:
        self.queue.append(readings)

    def receive_action(self, action: Action) -> None:
        self.actions.append(action)

    def advance(self, waiting_from: int) -> list[Event]:
        """Work through the queue, with each action in its place, until it is empty or a fit is due.

        Readings from `waiting_from` on have yet to be received.
        """
        events: list[Event] = []
        while self.fit_due is None:
            next_reading = int(self.queue[0].responses.times[0]) if self.queue else waiting_from
            next_action = self.actions[0].due if self.actions else NEVER
            if self.actions and next_action <= next_reading:
                events += self._act(self.actions.pop(0))
            elif self.queue:
                events += self._take(self.queue.pop(0), next_action)
            else:
                break
        return events

    def _take(self, readings: Aligned, until: int) -> list[Event]:
        """Take the first of these that can be treated alike, and put the rest back."""
        times, rezero, zero = readings.responses.times, self.rezero, self.zero
        if rezero and rezero.time > times[0]:  # these are still the old sensor's
            until, rezero = min(until, rezero.time), None
        if self.armed and not rezero:
            if self.armed.takes_refit(int(times[0])):
                self.fit_due = int(times[0])
                self.queue.insert(0, readings)
                return self.finish()
            until = min(until, self.armed.refit_at)
        part = readings[: min(_CHUNK, int(times.searchsorted(until)))]
        is_excluded = part.responses.verdicts == EXCLUDED
        if is_excluded.any():
            part = part[: int((is_excluded != is_excluded[0]).argmax()) or len(part)]
        if is_excluded[0]:
            rows, observed = self._guarded(self._leave_out, part)
        elif not self.armed:
            rows, observed = self._learn(part)
        elif rezero:
            rows, observed = self._guarded(partial(self._measure_zero, self.armed, rezero), part)
        else:
            rows, observed = self._guarded(partial(self._judge, self.armed), part)
        done = len(rows.times)
        if done and not rezero and not is_excluded[0]:
            rows, observed = self._guarded(partial(self._trigger, rows, observed), part[:done])
        events = self.alarms.take(observed)
        if done and not is_excluded[0]:
            self.exclusion = Exclusion()
            for relearning in self.relearnings:
                relearning.add(part[:done], rows)
        if done < len(readings):
            self.queue.insert(0, readings[done:])
        if self.armed:
            self.flag = int(rows.flags[-1])
        if self._has_limits_on_values:
            valid = Series(rows.times, rows.observed - zero)[part.responses.verdicts[:done] < INVALID]
            valid = valid[rezero.excused(len(valid)) :] if rezero else valid
            events += self._check_values(valid)
        if self.armed and done:
            events += self.alarms.take(self.armed.note_flags(rows, self._moving(events)))
        return [rows, *events] if done else events

    def _trigger(self, rows: Predictions, observed: Sequence[Event | Observation], part: Aligned) -> Outcome:
        """Adds each reading's movement, and what is observed without the model."""
        if not (valid := part.responses.verdicts < INVALID).any():
            return rows, observed
        modelled = None
        if self.armed:
            calls = (seen.time for seen in observed if isinstance(seen, Seen) and seen.family == "movement")
            resting = self.armed.detector.resting - self.carried
            modelled = Modelled(resting - self.zero, rows.reversible[valid] - resting, min(calls, default=NEVER))
        sound, envelope = part if valid.all() else part[valid], self.programme.envelope(self.settings)
        rows.movement[valid], seen = self.triggers.take(self.settings, sound, self.zero, modelled, envelope)
        return rows, [*seen, *observed]

    def _moving(self, events: Sequence[Event] = ()) -> list[Alarm]:
        """The movement alarms that stand, or that those events have ended."""
        ended = [event.alarm for event in events if isinstance(event, AlarmChange) and event.change == "cleared"]
        return [alarm for alarm in (*self.alarms.standing.values(), *ended) if alarm.category == "movement"]

    @property
    def _told(self) -> Alarm | None:
        """The standing alarm of its departure."""
        return next(reversed(self.alarms.of_family("movement")), None)

    def _judge(self, armed: Armed, part: Aligned) -> Outcome:
        rows, observed = armed.judge(part, self.carried, self.programme)
        part = part[: len(rows.times)] if len(rows.times) < len(part) else part
        sound = (rows.flags != Flag.DRIVER_IN_DOUBT) & part.driven & (part.responses.verdicts == GOOD)
        sound &= np.isfinite(rows.predicted)
        sound &= armed.has_its_weather(part)
        if self.history.seen and sound.any():
            self.history.add(part if sound.all() else part[sound])
        return rows, observed

    def _leave_out(self, part: Aligned) -> Outcome:
        self.exclusion.add(len(part), self.armed.unexplained(part) if self.armed else no_floats())
        return part.unjudged(self.settings.name, Flag.EXCLUDED), []

    def _guarded(self, work: Callable[[Aligned], Outcome], part: Aligned) -> Outcome:
        """A failure costs only those readings, and an alarm says so until a day has passed without one."""
        last = int(part.responses.times[-1])
        try:
            rows, observed = work(part)
        except FAILURES as error:
            return part.unjudged(self.settings.name, Flag.FAILED), self._recover(last, error)
        is_mended = self.alarms.standing and last > self.failed_at + DAY
        return rows, [*observed, Over("failed", last, endings.WATCHED_AGAIN)] if is_mended else observed

    def _recover(self, time: int, error: Exception) -> list[Event]:
        if self.armed:
            self.armed.recover(None if self.triggers.early else self._told)
        return self.failure(time, error)

    def failure(self, time: int, error: Exception) -> list[Event]:
        self.failed_at = time
        text = f"could not be judged, by a fault of deformon's ({error!r}). It goes on trying."
        return self.alarms.take([system_fault("failed", time, text)])

    @property
    def _has_limits_on_values(self) -> bool:
        return self.settings.limits.value.is_set or self.settings.limits.peak.is_set

    def _check_values(self, readings: Series) -> list[Event]:
        limiter, settings = self.value_limiter, self.settings
        new = readings if limiter.last is None else readings.split(limiter.last + 1)[1]
        observed = [
            of_value(crossing, settings) for crossing in limiter.advance(settings.limits.value, new, OF_A_VALUE)
        ]
        return self.alarms.take(observed + self.triggers.check_peaks(settings, readings))

    def check_early(self, waiting: Responses) -> list[Event]:
        """The limits on the value, for readings whose turn has not come. Not while the zero is about to change."""
        if not self._has_limits_on_values or self.rezero or self.actions:
            return []
        parts = (*(part.responses for part in self.queue), waiting)
        return self._check_values(
            Series.join(Series(part.times, part.values - self.zero)[part.verdicts < INVALID] for part in parts)
        )

    def wait(self, time: int) -> list[Event]:
        """No reading will come that is earlier than `time`."""
        return self.alarms.take(self.armed.wait(time, self._moving())) if self.armed and not self.queue else []

    def check_late(self, readings: Series) -> list[Event]:
        values = readings.values - self.zero
        for shift in self.armed.detector.zeroes if self.armed else ():  # an earlier reading is of the old sensor
            values[readings.times < shift.time] += shift.size * shift.declared
        crossings = self.value_limiter.late(self.settings.limits.value, Series(readings.times, values))
        return self.alarms.take(of_value(crossing, self.settings, found_late=True) for crossing in crossings)

    @property
    def learn_until(self) -> int | None:
        return None if self.armed else self.period.end(self.settings, self.history)

    @property
    def baseline_end(self) -> int:
        """Of the first baseline, or of one that a person chose since."""
        fitted_until = self.armed.detector.healthy.baseline.last + 1 if self.armed else -NEVER
        return max(self.period.ended or -NEVER, fitted_until)

    def _learn(self, part: Aligned) -> Outcome:
        times, wanted = part.responses.times, part.responses.verdicts == GOOD
        if self.settings.learn_from:
            wanted &= times >= from_datetime(self.settings.learn_from)
        if self.period.was_misdated(self.settings, self.history, int(times[0])):
            self.history = History()
        usable = wanted & part.driven
        count, is_over = self.period.within(self.settings, self.history, times, usable)
        if is_over:
            self.fit_due = int(times[count])
        if usable[:count].any():
            self.history.add(part[:count][usable[:count]])
        stalls = self.period.stalls(times[:count][wanted[:count]], part.driven[:count][wanted[:count]])
        text = f"cannot learn: its readings have no fresh value of {listed(self.settings.drivers)} to go with them."
        observed = [
            system_fault("undriven", time, text) if is_stalled else Over("undriven", time, endings.MENDED)
            for time, is_stalled in stalls
        ]
        return part[:count].unjudged(self.settings.name, Flag.LEARNING), observed

    @property
    def job(self) -> FitJob | None:
        if self.fit_due is None:
            return None
        if relearning := self._relearning_due:
            return FitJob(self.settings, relearning.history)
        return FitJob(self.settings, self.history, self.armed.detector.fitted if self.armed else None)

    @property
    def _relearning_due(self) -> Relearning | None:
        return next((relearning for relearning in self.relearnings if relearning.is_due), None)

    def install(self, fit: Fitted | BaselineError) -> list[Event]:
        time, self.fit_due = self.fit_due or 0, None
        if relearning := self._relearning_due:
            self.relearnings = [other for other in self.relearnings if other is not relearning]
            return self._relearn(relearning, fit, time)
        if self.armed:
            return self._refit(self.armed, fit, time)
        if isinstance(fit, Fitted):
            return self._arm(fit, time)
        name = self.settings.name
        retry_at = self.period.postpone(self.settings, self.history, time)
        text = f"is not watched yet: {fit}. It goes on learning, and tries again from {spoken(retry_at)}."
        return self.alarms.take([BaselineEnded(name, time, str(fit)), system_fault("baseline", time, text)])

    def _arm(self, fit: Fitted, time: int) -> list[Event]:
        before, self.armed, shift = self.armed, Armed.start(self.settings, fit), None
        self.armed.plan_refit(time)
        if before:
            self.armed.noise, self.armed.blindness = before.noise, before.blindness
            shift = self.armed.detector.swing - before.detector.swing
        else:
            self.period.close(fit.healthy.baseline.last, time)
            self.zero += sum(shift.size for shift in fit.healthy.baseline.shifts if shift.declared)
            self.triggers.drop_early()
            self.triggers.disregard(self.zero)
        self.triggers.datum.note(fit, self.history.names, shift)
        mended = [Over(family, time, endings.MENDED) for family in ("baseline", "undriven", "refit", LEAP)]
        return self.alarms.take([BaselineEnded(self.settings.name, time), *mended])

    def _relearn(self, relearning: Relearning, fit: Fitted | BaselineError, time: int) -> list[Event]:
        action, unit = relearning.action, self.settings.unit
        if isinstance(fit, BaselineError):
            return [self._ledger(action, f"nothing changes, since {fit}.", None)]
        forgiven, events = self._accept(self.armed, action) if self.armed else (0.0, [])
        self.history, self.carried = relearning.history, relearning.irreversible or 0.0
        baseline, trend = fit.healthy.baseline, fit.healthy.expected.trend
        text = f"a new baseline from {spoken(baseline.first)} to {spoken(baseline.last)}. {self._total(forgiven)}"
        if trend:
            text += f" It takes {figure(trend[0], '+')} {unit} a year as normal."
        return [self._ledger(action, text, forgiven), *events, *self._arm(fit, time)]

    def _refit(self, armed: Armed, fit: Fitted | BaselineError, time: int) -> list[Event]:
        armed.plan_refit(time)
        observed: Observation
        resting = armed.detector.resting
        try:
            if isinstance(fit, BaselineError):
                raise fit
            text, observed = armed.refit(fit), Over("refit", time, endings.MENDED)
            self.triggers.datum.note(fit, self.history.names, resting - armed.detector.resting)
        except FAILURES as error:
            text = f"the model could not be refitted, and stays as it is: {error}."
            observed = system_fault("refit", time, text, "yellow")
        return self.alarms.take([Refitted(self.settings.name, time, self.alarms.say(text)), observed])

    def _act(self, action: Action) -> list[Event]:
        if action.kind == "exclude":
            return [self._ledger(action, *self.exclusion.told(action, self.settings.unit))]
        if action.kind == "relearn":
            return self._end_relearning(action)
        if action.kind == "stage":
            return self._begin_stage(action)
        if not self.armed:
            return self._break_baseline(action)
        if action.kind != "rebaseline":
            self.rezero = Rezero(action)
            return []
        forgiven, events = self._accept(self.armed, action)
        return [self._ledger(action, self._total(forgiven), forgiven), *events]

    def _begin_stage(self, action: Action) -> list[Event]:
        name, settings = action.target, self.settings
        if name in self.programme.begun:
            return []
        self.programme.begin(settings, name, self.irreversible, action.due)
        if name not in settings.stages:
            return []
        expected, kinds = settings.stages[name].expected, list(settings.stages[name].limits.given)
        text = f"{name} begins."
        text += "" if expected is None else f" The design allows {expected:+g} {settings.unit} in all."
        if expected and not self.armed:
            text += self._end_baseline_for_works(action.due)
        text += f" It has its own limits on the {listed(kinds)}." if kinds else ""
        return [self._ledger(action, text, None), *self.adopt(settings, action.due)]

    def _end_baseline_for_works(self, time: int) -> str:
        """Or their movement would be learned as noise."""
        if self.history.seen < FEWEST_READINGS:
            return " The baseline will hold that movement, so only your limits watch it closely."
        self.fit_due = time
        return " The baseline ends here."

    @property
    def irreversible(self) -> float:
        return (
            self.armed.detector.irreversible + self.carried
            if self.armed
            else self.triggers.movement(self.settings) or 0.0
        )

    def _break_baseline(self, action: Action) -> list[Event]:
        self.history.breaks.append(action.due)
        entry = self._ledger(action, "still learning, so the baseline allows for a step at that time.", None)
        if action.kind == "rebaseline":
            return [entry, *self._end_early(action)]
        self.triggers.change_sensor()
        return [entry]

    def _end_early(self, action: Action) -> list[Event]:
        return self.alarms.take(self.triggers.accept(action.due, endings.accepted(action.by)))

    def _accept(self, armed: Armed, action: Action) -> tuple[float, list[Event]]:
        self.programme.accept(self.irreversible)
        if armed.detector.tracker.gain:
            self.history.regauged.append(armed.detector.time + 1)
        forgiven, observed = armed.accept(action.due, endings.accepted(action.by))
        self.accepted += forgiven
        return forgiven, self.alarms.take(observed) + self._end_early(action)

    def _total(self, forgiven: float) -> str:
        unit = self.settings.unit
        return f"{figure(forgiven, '+')} {unit} accepted; {figure(self.accepted, '+')} {unit} in all."

    def _end_relearning(self, action: Action) -> list[Event]:
        """One whose start it has missed is left to the revision of its past."""
        if not (
            relearning := next((relearning for relearning in self.relearnings if relearning.action == action), None)
        ):
            return []
        relearning.history.breaks, relearning.history.regauged = [*self.history.breaks], [*self.history.regauged]
        relearning.is_due, self.fit_due = True, action.due
        return self.finish()

    def _measure_zero(self, armed: Armed, rezero: Rezero, part: Aligned) -> Outcome:
        rows, offsets = armed.offsets(part, rezero.needed)
        rezero.add(offsets)
        if rezero.needed:
            return rows, []
        offset, since, text, observed = armed.take_zero(rezero, self.carried, self.programme)
        self.triggers.take_zero(since)
        self.history.breaks.append(since)
        if rezero.action.kind == "recalibrate":
            self.history.regauged.append(since)
        self.zero, self.rezero = self.zero + offset, None
        return rows, [self._ledger(rezero.action, text, offset), *observed]

    def _ledger(self, action: Action, text: str, forgiven: float | None) -> ActionTaken:
        message = self.alarms.say(f"{action.kind} by {action.by} ({action.reason}): {text}")
        return ActionTaken(action, self.settings.name, message, forgiven, self.accepted)

    def adopt(self, settings: ChannelSettings, time: int) -> list[Event]:
        """Take other settings. A limit that is gone, or has lost the level that stood, holds no alarm."""
        self.settings = settings = settings.after(self.programme.begun)
        self.alarms.location, observed = settings.location, self.triggers.adopt(settings, time)
        if not self.value_limiter.fits(settings.limits.value):
            self.value_limiter = Limiter()
            observed.append(Over("limit", time, endings.LIMIT_IS_GONE))
        return self.alarms.take(observed + (self.armed.adopt(settings, time) if self.armed else []))

    def reinstate(self, ledger: list[ActionTaken]) -> None:
        """Follow the alarms that stand, and the total that the ledger last gave."""
        levels = [LEVELS.index(alarm.level) for alarm in self.alarms.of_family("limit")]
        self.value_limiter.level = max(levels, default=INSIDE)
        totals = [entry.accepted for entry in ledger if entry.accepted is not None]
        self.accepted = totals[-1] if totals else self.accepted
        if self.armed:
            self.armed.reinstate(self._told)

    def finish(self) -> list[Event]:
        if not self.armed:
            return []
        try:
            return self.alarms.take(self.armed.finish(self.carried, self.programme))
        except FAILURES as error:
            return self._recover(self.armed.detector.time, error)
