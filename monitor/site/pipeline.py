"""The stages in order: a site's ordered readings go through intake and then their channels, to events."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from monitor.alarms.alarm_list import AlarmList
from monitor.channel.channel import Channel
from monitor.events import ActionTaken, Alarm, AlarmChange, DriverReadings, Event, Flag, Predictions
from monitor.intake.intake import Conditions, Intake
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.readings import Series
from monitor.settings import Action, Settings, channel_of_alarm
from monitor.site.schedule import Schedule
from monitor.times import NEVER, from_datetime, spoken


@dataclass
class Pipeline:
    settings: Settings
    intake: Intake
    channels: dict[str, Channel] = field(default_factory=dict)
    driver_alarms: dict[str, AlarmList] = field(default_factory=dict)  # of drivers that no channel watches
    schedule: Schedule = field(default_factory=Schedule)
    latest: int | None = None  # the latest time of any reading taken
    clock: int | None = None  # None while readings come without one, as in a replay
    set_aside: dict[str, int] = field(default_factory=dict)  # readings, by reason

    def __post_init__(self) -> None:
        self.defers_fits = False
        self._index()

    def _index(self) -> None:
        self.alarm_lists = {name: channel.alarms for name, channel in self.channels.items()} | self.driver_alarms

    @staticmethod
    def new(settings: Settings) -> "Pipeline":
        pipeline = Pipeline(settings.model_copy(update={"actions": ()}), Intake(settings))
        pipeline.adopt(settings, kept=())
        return pipeline

    def adopt(self, settings: Settings, kept: Collection[str]) -> list[Event]:
        """Go on under other settings. Channels that are not `kept` begin anew, and their alarms end."""
        time, before, events = self.clock or self.latest or 0, self.alarm_lists, []
        self.intake = self.intake.under(settings, kept)
        for owner, alarms in before.items():
            if owner not in kept and not (owner in self.driver_alarms and owner in self.intake.own_drivers):
                events += alarms.clear(alarms.standing.values(), time, " Cleared: the settings changed.")
                alarms.shelves.clear()

        def alarms_of(owner: str) -> AlarmList:
            return replace(before[owner], site=settings.site) if owner in before else AlarmList(settings.site, owner)

        self.driver_alarms = {name: alarms_of(name) for name in self.intake.own_drivers}
        self.channels = {
            own.name: replace(self.channels[own.name], alarms=alarms_of(own.name))
            if own.name in kept
            else Channel(own, alarms_of(own.name))
            for own in settings.channels
        }
        events += [event for own in settings.channels for event in self.channels[own.name].adopt(own, time)]
        self.schedule.adopt(self.settings.actions, settings)
        self.settings = settings
        self._index()
        return events

    def process(self, readings: dict[str, Series], end: int = -NEVER) -> list[Event]:
        """Take the readings, stopping at each dated action and, with no clock, at the end of each shelving."""
        lasts = [int(series.times[-1]) for series in readings.values() if len(series)]
        end, events = max([end, self.latest or -NEVER, *lasts]), []
        while (stop := self._next_stop()) <= end:
            halves = {name: series.split(stop) for name, series in readings.items()}
            events += self._take({name: before for name, (before, _) in halves.items()}, stop)
            readings = {name: after for name, (_, after) in halves.items()}
            if self.clock is None:
                events += self.end_shelvings(stop)
            events += self.apply_scheduled(stop)
        self.latest = None if end == -NEVER else end
        return events + self._take(readings, end)

    def _next_stop(self) -> int:
        shelved = self.alarm_lists.values() if self.clock is None else ()
        return min([self.schedule.next_time, *(until for alarms in shelved for until in alarms.shelves.values())])

    def _take(self, readings: dict[str, Series], reached: int) -> list[Event]:
        events = [event for name, own in readings.items() if len(own) for event in self._take_signal(name, own)]
        if self.clock is None:
            events += self.sensor_alarms(self.intake.silent_by_readings(reached))
        events += self.advance(reached)
        return events + self.wait(reached, self.channels) if self.clock is None else events

    def wait(self, time: int, channels: Iterable[str]) -> list[Event]:
        """Those channels will have no reading earlier than `time`, but what waits for a driver."""
        waits = ((self.channels[name], min(time, self.intake.first_waiting(name))) for name in channels)
        return [event for channel, until in waits for event in channel.wait(until)]

    def _take_signal(self, signal: str, readings: Series) -> list[Event]:
        taken = self.intake.take(signal, readings, self.clock)
        self.count("repeated time", taken.repeated)
        alarms = self.sensor_alarms(taken.conditions)
        return [
            *self.take_late(signal, taken.late, "late"),
            *(alarms if self.clock is None else _without_calls_for_gaps(alarms)),
            *([DriverReadings(signal, taken.sound)] if len(taken.sound) else []),
        ]

    def take_late(self, signal: str, readings: Series, reason: str) -> list[Event]:
        """Readings that have no place in the order are only checked against limits on the value."""
        events: list[Event] = []
        self.count(reason, len(readings))
        for name in self.intake.channels_of[signal] if len(readings) else ():
            events.append(Predictions.unjudged(name, readings, Flag.LATE))
            events += self.channels[name].check_late(self.intake.possible(signal, readings))
        return events

    def advance(self, reached: int) -> list[Event]:
        """Give each channel its readings that no longer wait for a driver."""
        events, histories = [], dict[tuple[str, ...], History]()
        for name, aligned in self.intake.align(reached, self.clock):
            channel = self.channels[name]
            channel.receive(aligned)
            events += self._run(name)
            channel.history.share(histories.setdefault(channel.settings.drivers, channel.history))
        return events

    def _run(self, name: str) -> list[Event]:
        channel, waiting = self.channels[name], self.intake.first_waiting(name)
        events = channel.advance(waiting)
        while not self.defers_fits and (job := channel.job):
            events += channel.install(job.run()) + channel.advance(waiting)
        return events

    def install(self, channel: str, fit: Fitted | BaselineError) -> list[Event]:
        return self.channels[channel].install(fit) + self._run(channel)

    def sensor_alarms(self, conditions: Conditions) -> list[Event]:
        return [event for name, own in conditions.items() for event in self.alarm_lists[name].sensor_conditions(own)]

    def end_shelvings(self, time: int) -> list[Event]:
        return [event for alarms in self.alarm_lists.values() if alarms.shelves for event in alarms.expire(time)]

    def count(self, reason: str, readings: int) -> None:
        if readings:
            self.set_aside[reason] = self.set_aside.get(reason, 0) + readings

    def rewind(self, time: int) -> None:
        """What was taken after `time` was dated by a clock that ran ahead, and must not make true readings late."""
        self.intake.rewind(time)
        for channel in self.channels.values():
            channel.rewind(time)
        if self.latest is not None:
            self.latest = min(self.latest, time)

    def act(self, action: Action) -> list[Event]:
        if from_datetime(action.time) <= max(self.clock or -NEVER, self.latest or -NEVER):
            return self._apply(action)
        self.schedule.add([action])
        return []

    def apply_scheduled(self, until: int) -> list[Event]:
        return [event for action in self.schedule.pop_until(until) for event in self._apply(action)]

    def _apply(self, action: Action) -> list[Event]:
        target, time = action.target, from_datetime(action.time)
        if not action.handles_alarms:
            self.channels[target].receive_action(action)
            return self._run(target)
        alarms = next((own for own in self.alarm_lists.values() if target == own.owner or target in own.standing), None)
        if alarms is None:
            text = f'{action.kind} by {action.by}: no alarm "{target}" stood.'
            return [ActionTaken(action, channel_of_alarm(target), text)]
        if action.until:
            events = alarms.shelve(target, time, from_datetime(action.until))
            effect = f"shelved until {spoken(from_datetime(action.until))}; red stays armed"
        else:
            events = alarms.acknowledge(target, time)
            effect = f"{len(events)} {'alarm' if len(events) == 1 else 'alarms'} acknowledged"
            if alarms.owner in self.channels:
                self.channels[alarms.owner].acknowledged()
        reason = f" ({action.reason})" if action.reason else ""
        message = alarms.say(f"{action.kind} by {action.by}{reason}: {effect}.")
        return [ActionTaken(action, alarms.owner, message), *events]

    def uphold(self, told: list[Alarm], ledger: list[ActionTaken]) -> None:
        for owner, alarms in self.alarm_lists.items():
            decided = [entry for entry in ledger if entry.channel == owner]
            alarms.uphold([alarm for alarm in told if alarm.channel == owner], [entry.action for entry in decided])
            self.intake.uphold(owner, {alarm.kind for alarm in alarms.standing.values()})
            if owner in self.channels:
                self.channels[owner].uphold(decided)


def _without_calls_for_gaps(events: list[Event]) -> list[Event]:
    """On a clock, a silence that is found only in the readings' own times is over already."""
    changes = [event for event in events if isinstance(event, AlarmChange) and event.alarm.kind == "silent"]
    over = {change.alarm.id for change in changes if change.change == "raised"}
    return [
        replace(own, calls=False) if isinstance(own, AlarmChange) and own.alarm.id in over else own for own in events
    ]
