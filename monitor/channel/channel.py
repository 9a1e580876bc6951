"""All that one channel remembers, and its limits on the value, which apply whatever else it is doing.

Three modules work on it: `judging` takes its readings, `actions` its operators' decisions, and `fitting` its fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from monitor.alarms import endings
from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.limiter import INSIDE, OF_A_VALUE, Limiter
from monitor.alarms.observations import ConditionEnded, system_fault
from monitor.alarms.value_limit import of_value
from monitor.channel.armed import Armed
from monitor.channel.exclusion import Exclusion
from monitor.channel.relearning import Relearning
from monitor.channel.rezero import Rezero
from monitor.errors import FAILURES
from monitor.events import LEVELS, ActionTaken, Alarm, AlarmChange, Event, Flag
from monitor.intake.alignment import Aligned, Responses
from monitor.learning.history import History
from monitor.learning.period import BaselinePeriod
from monitor.readings import Series
from monitor.sensors.verdicts import INVALID
from monitor.settings import Action, ChannelSettings
from monitor.times import NEVER
from monitor.triggers.stages import Programme
from monitor.triggers.triggers import Triggers


@dataclass
class Channel:
    """Its parts return what they observe, and `alarms` makes alarms of that. `settings` has the limits in force."""

    settings: ChannelSettings
    alarms: AlarmList
    value_limiter: Limiter = field(default_factory=Limiter)
    queue: list[Aligned] = field(default_factory=list)  # readings that wait for a fit
    actions: list[Action] = field(default_factory=list)  # that wait for the readings before them
    history: History = field(default_factory=History)
    period: BaselinePeriod = field(default_factory=BaselinePeriod)
    fit_due: int | None = None  # the time of the reading before which a fit is awaited
    armed: Armed | None = None  # once the baseline is fitted
    rezero: Rezero | None = None  # while a new sensor's zero is measured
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

    @property
    def learn_until(self) -> int | None:
        return None if self.armed else self.period.end(self.settings, self.history)

    @property
    def baseline_end(self) -> int:
        """The end of the first baseline, or of one that a person chose since."""
        fitted_until = self.armed.detector.healthy.baseline.last + 1 if self.armed else -NEVER
        return max(self.period.ended or -NEVER, fitted_until)

    @property
    def irreversible(self) -> float:
        if self.armed:
            return self.armed.detector.irreversible + self.carried
        return self.triggers.movement(self.settings) or 0.0

    def movement_alarms(self, events: Sequence[Event] = ()) -> list[Alarm]:
        """Those that stand, and any that those events have ended."""
        ended = [event.alarm for event in events if isinstance(event, AlarmChange) and event.change == "cleared"]
        return [alarm for alarm in (*self.alarms.standing.values(), *ended) if alarm.category == "movement"]

    @property
    def _departure_alarm(self) -> Alarm | None:
        return next(reversed(self.alarms.of_family("movement")), None)

    def ledger_entry(self, action: Action, text: str, forgiven: float | None = None) -> ActionTaken:
        message = self.alarms.say(f"{action.kind} by {action.by} ({action.reason}): {text}")
        return ActionTaken(action, self.settings.name, message, forgiven, self.accepted)

    @property
    def has_limits_on_values(self) -> bool:
        return self.settings.limits.value.is_set or self.settings.limits.peak.is_set

    def check_values(self, readings: Series) -> list[Event]:
        """Apply the limits on the value and the peak, to readings less their zero. Any seen before are skipped."""
        limiter, settings = self.value_limiter, self.settings
        new = readings if limiter.last is None else readings.split(limiter.last + 1)[1]
        crossings = limiter.advance(settings.limits.value, new, OF_A_VALUE)
        observed = [of_value(crossing, settings) for crossing in crossings]
        return self.alarms.take(observed + self.triggers.check_peaks(settings, readings))

    def check_early(self, waiting: Responses) -> list[Event]:
        """The same for readings whose turn has not come, unless the zero is about to change."""
        if not self.has_limits_on_values or self.rezero or self.actions or not (self.queue or waiting):
            return []
        parts = (*(part.responses for part in self.queue), waiting)
        valid = (Series(part.times, part.values - self.zero)[part.verdicts < INVALID] for part in parts)
        return self.check_values(Series.join(valid))

    def check_late(self, readings: Series) -> list[Event]:
        """Apply the limit on the value to readings that came out of order."""
        values = readings.values - self.zero
        for shift in self.armed.detector.zeroes if self.armed else ():  # an earlier reading is of the old sensor
            values[readings.times < shift.time] += shift.size * shift.declared
        crossings = self.value_limiter.late(self.settings.limits.value, Series(readings.times, values))
        return self.alarms.take(of_value(crossing, self.settings, found_late=True) for crossing in crossings)

    def wait(self, time: int) -> list[Event]:
        """No reading will come that is earlier than `time`, so the channel may be found blind."""
        if not self.armed or self.queue:
            return []
        return self.alarms.take(self.armed.wait(time, self.movement_alarms()))

    def end_batch(self) -> list[Event]:
        """Test the open batch, however short."""
        if not self.armed:
            return []
        try:
            return self.alarms.take(self.armed.finish(self.carried, self.programme))
        except FAILURES as error:
            return self.recover(self.armed.detector.time, error)

    def recover(self, time: int, error: Exception) -> list[Event]:
        """After a failure of its arithmetic, drop the half-done batch and raise an alarm."""
        if self.armed:
            self.armed.recover(None if self.triggers.early else self._departure_alarm)
        return self.note_failure(time, error)

    def note_failure(self, time: int, error: Exception) -> list[Event]:
        self.failed_at = time
        text = f"could not be judged, by a fault of deformon's ({error!r}). It goes on trying."
        return self.alarms.take([system_fault("failed", time, text)])

    def adopt(self, settings: ChannelSettings, time: int) -> list[Event]:
        """Take other settings. A limit that is gone, or has lost the level that stood, holds no alarm."""
        self.settings = settings = settings.after(self.programme.begun)
        self.alarms.location = settings.location
        observed = self.triggers.adopt(settings, time)
        if not self.value_limiter.fits(settings.limits.value):
            self.value_limiter = Limiter()
            observed.append(ConditionEnded("limit", time, endings.LIMIT_IS_GONE))
        return self.alarms.take(observed + (self.armed.adopt(settings, time) if self.armed else []))

    def reinstate(self, ledger: list[ActionTaken]) -> None:
        """After an upgrade, follow the alarms that stand, and the total that the ledger last gave."""
        levels = [LEVELS.index(alarm.level) for alarm in self.alarms.of_family("limit")]
        self.value_limiter.level = max(levels, default=INSIDE)
        totals = [entry.accepted for entry in ledger if entry.accepted is not None]
        self.accepted = totals[-1] if totals else self.accepted
        if self.armed:
            self.armed.reinstate(self._departure_alarm)
