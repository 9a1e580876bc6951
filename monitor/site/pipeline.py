"""The stages in order: a site's ordered readings go through intake and then their channels, to events."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from monitor.alarms.alarm_list import AlarmList, family_of
from monitor.alarms.group_alarms import APART, GroupAlarms
from monitor.channel.channel import Channel
from monitor.events import ActionTaken, Alarm, AlarmChange, DriverReadings, Event, Flag, Predictions
from monitor.intake.calculation import NOT_CALCULATED
from monitor.intake.intake import Conditions, Intake
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.readings import Series
from monitor.settings import Action, Settings
from monitor.site.group import Group
from monitor.site.incidents import Incident, Incidents
from monitor.site.operators import handle_alarms
from monitor.site.schedule import Schedule
from monitor.times import NEVER, from_datetime


@dataclass
class Pipeline:
    settings: Settings
    intake: Intake
    channels: dict[str, Channel] = field(default_factory=dict)
    driver_alarms: dict[str, AlarmList] = field(default_factory=dict)  # of drivers and inputs that no channel watches
    schedule: Schedule = field(default_factory=Schedule)
    latest: int | None = None  # the latest time of any reading taken
    clock: int | None = None  # None while readings come without one, as in a replay
    set_aside: dict[str, int] = field(default_factory=dict)  # readings, by reason
    groups: dict[str, Group] = field(default_factory=dict)
    open_incidents: dict[str, Incident] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.defers_fits = False
        self._index()

    def _index(self) -> None:
        self._group_of = {own.settings.name: group for group in self.groups.values() for own in group.channels}
        # All that has a model, by the name of its fits: the channels, and each group's whole and differences.
        self.judged = self.channels | {
            own.settings.name: own for group in self.groups.values() for own in group.channels
        }
        self.alarm_lists = [*(channel.alarms for channel in self.judged.values()), *self.driver_alarms.values()]
        self._sensor_lists = {name: channel.alarms for name, channel in self.channels.items()} | self.driver_alarms
        self._drivers_of: dict[str, Sequence[str]] = {own.name: own.drivers for own in self.settings.channels}
        self.incidents = Incidents(self.settings, self.open_incidents)

    @staticmethod
    def new(settings: Settings) -> "Pipeline":
        pipeline = Pipeline(settings, Intake(settings))
        pipeline.schedule.add(list(settings.all_actions))
        pipeline.adopt(settings, kept=())
        return pipeline

    def adopt(self, settings: Settings, kept: Collection[str]) -> list[Event]:
        """Go on under other settings. Channels and groups that are not `kept` begin anew, and their alarms end."""
        time, before, events = self.clock or self.latest or 0, self._sensor_lists, []
        self.intake = self.intake.under(settings, kept)
        stay = {*kept, *self.driver_alarms.keys() & self.intake.unwatched}
        for alarms in self.alarm_lists:
            if (alarms.group if isinstance(alarms, GroupAlarms) else alarms.owner) not in stay:
                events += alarms.withdraw(time, "the settings changed, and it is no longer judged.")

        def alarms_of(owner: str) -> AlarmList:
            return replace(before[owner], site=settings.site) if owner in before else AlarmList(settings.site, owner)

        self.driver_alarms = {name: alarms_of(name) for name in self.intake.unwatched}
        self.channels = {
            own.name: replace(self.channels[own.name], alarms=alarms_of(own.name))
            if own.name in kept
            else Channel(own, alarms_of(own.name))
            for own in settings.channels
        }
        events += [event for own in settings.channels for event in self.channels[own.name].adopt(own, time)]
        self._adopt_groups(settings, kept, time)
        self.schedule.adopt(self.settings.all_actions, settings, self.latest)
        self.settings = settings
        self._index()
        return self.told(events)

    def _adopt_groups(self, settings: Settings, kept: Collection[str], time: int) -> None:
        """No id is given twice, so a new group's alarms count on from those of the one before."""
        counts = {own.alarms.owner: own.alarms.counts for group in self.groups.values() for own in group.channels}
        self.groups = {
            own.name: self.groups[own.name] if own.name in kept else Group.new(own, settings) for own in settings.groups
        }
        for group in self.groups.values():
            group.adopt(settings, time)
            for channel in group.channels:
                channel.alarms.counts = counts.get(channel.alarms.owner, {})

    def told(self, events: list[Event]) -> list[Event]:
        """The last stage: alarms are gathered into incidents. Each event passes it once."""
        events = self.incidents.take(events)
        raised = [own.alarm for own in events if isinstance(own, AlarmChange) and own.change == "raised"]
        incidents = {alarm.id: alarm.incident for alarm in raised}
        for alarms in self.alarm_lists if incidents else ():
            for name in alarms.standing.keys() & incidents.keys():
                alarms.refresh(name, incident=incidents[name])
        return events

    def process(self, readings: dict[str, Series], end: int = -NEVER) -> list[Event]:
        """Take the readings, stopping at each dated action and, with no clock, at the end of each shelving."""
        lasts = [int(series.times[-1]) for series in readings.values() if len(series)]
        end, events = max([end, self.latest or -NEVER, *lasts]), []
        while (stop := self._next_stop()) <= end:
            halves = {name: series.split(stop) for name, series in readings.items()}
            events += self.told(self._take({name: before for name, (before, _) in halves.items()}, stop))
            readings = {name: after for name, (_, after) in halves.items()}
            if self.clock is None:
                events += self.end_shelvings(stop)
            events += self.apply_scheduled(stop)
        self.latest = None if end == -NEVER else end
        return events + self.told(self._take(readings, end))

    def _next_stop(self) -> int:
        shelved = self.alarm_lists if self.clock is None else ()
        return min([self.schedule.next_time, *(until for alarms in shelved for until in alarms.shelves.values())])

    def _take(self, readings: dict[str, Series], reached: int) -> list[Event]:
        events = [event for name, own in readings.items() if len(own) for event in self._take_signal(name, own)]
        events += self.calculate(reached)
        if self.clock is None:
            events += self.sensor_alarms(self.intake.silent_by_readings(reached))
        events += self.advance(reached)
        if self.clock is not None:
            events += self._check_waiting(readings)
        return events + self.wait(reached, self.channels) if self.clock is None else events

    def _check_waiting(self, signals: Iterable[str]) -> list[Event]:
        """A limit on the value waits neither for a driver nor for a fit."""
        names = [name for signal in (*signals, *self.intake.calculations) for name in self.intake.channels_of[signal]]
        return [
            event for name in names for event in self.channels[name].check_early(self.intake.responses[name].waiting)
        ]

    def calculate(self, reached: int) -> list[Event]:
        events = []
        for name, calculated in self.intake.calculate(reached, self.clock).items():
            for reason, count in calculated.left_out.items():
                self.count(f'"{name}" {NOT_CALCULATED}: {reason}', count)
            if len(readings := calculated.readings):
                if self.clock is not None:
                    self.intake.hear(name, self.clock, int(readings.times[-1]))
                events += self._take_signal(name, readings, calculated.driving)
        return events

    def wait(self, time: int, channels: Iterable[str]) -> list[Event]:
        """Those channels will have no reading earlier than `time`, but what waits for a driver."""
        waits = ((self.channels[name], min(time, self.intake.first_waiting(name))) for name in channels)
        return [event for channel, until in waits for event in channel.wait(until)]

    def _take_signal(self, signal: str, readings: Series, driving: Series | None = None) -> list[Event]:
        taken = self.intake.take(signal, readings, self.clock, driving)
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
        """Give each channel its readings that no longer wait for a driver, and each group its rounds that are over."""
        parts, events = dict(self.intake.align(reached, self.clock)), []
        for name, aligned in parts.items():
            self.channels[name].receive(aligned)
        for group in self.groups.values():
            group.receive(parts, self._drivers_of)
            events += group.advance(self._horizon(group, reached))
        histories = dict[tuple[str, ...], History]()
        for name in [*parts, *self._group_of]:
            if (channel := self.judged[name]).queue or channel.actions:
                events += self._run(name)
                channel.history.share(histories.setdefault(channel.settings.drivers, channel.history))
        return events

    def _horizon(self, group: Group, reached: int) -> int:
        """The time before which the group has had every reading that it should wait for."""
        intake, rounds = self.intake, group.rounds
        members = zip(group.settings.channels, rounds.lasts, rounds.intervals, strict=True)
        if self.clock is None or reached == NEVER:
            return min(max(last + 1, min(reached, intake.first_waiting(name))) for name, last, _ in members)
        due = min(
            (last + interval // 2 + 1 for name, last, interval in members if not intake.is_silent(name)), default=NEVER
        )
        return max(due, rounds.overdue(self.clock, max(map(intake.patience, group.settings.channels))))

    def _run(self, name: str) -> list[Event]:
        channel, events = self.judged[name], self._work(name)
        while not self.defers_fits and (job := channel.job):
            events += self._install(name, job.run()) + self._work(name)
        return events

    def _work(self, name: str) -> list[Event]:
        channel = self.judged[name]
        if not (group := self._group_of.get(name)):
            return channel.advance(self.intake.first_waiting(name))
        waiting = min(group.rounds.first_waiting, *map(self.intake.first_waiting, group.settings.channels))
        return group.told(channel, channel.advance(waiting))

    def _install(self, name: str, fit: Fitted | BaselineError) -> list[Event]:
        channel, group = self.judged[name], self._group_of.get(name)
        return group.told(channel, channel.install(group.tempered(channel, fit))) if group else channel.install(fit)

    def install(self, channel: str, fit: Fitted | BaselineError) -> list[Event]:
        return self.told(self._install(channel, fit) + self._run(channel))

    def finish(self) -> list[Event]:
        events = [event for channel in self.channels.values() for event in channel.finish()]
        for group in self.groups.values():
            events += [event for channel in group.channels for event in group.told(channel, channel.finish())]
        return self.told(events) + self.apply_scheduled(NEVER)

    def sensor_alarms(self, conditions: Conditions) -> list[Event]:
        return [event for name, own in conditions.items() for event in self._sensor_lists[name].sensor_conditions(own)]

    def end_shelvings(self, time: int) -> list[Event]:
        return self.told([event for alarms in self.alarm_lists if alarms.shelves for event in alarms.expire(time)])

    def count(self, reason: str, readings: int) -> None:
        if readings:
            self.set_aside[reason] = self.set_aside.get(reason, 0) + readings

    def rewind(self, time: int) -> None:
        """What was taken after `time` was dated by a clock that ran ahead, and must not make true readings late."""
        self.intake.rewind(time)
        for channel in self.channels.values():
            channel.rewind(time)
        for group in self.groups.values():
            group.rewind(time)
        if self.latest is not None:
            self.latest = min(self.latest, time)

    def act(self, action: Action) -> list[Event]:
        if from_datetime(action.time) <= max(self.clock or -NEVER, self.latest or -NEVER):
            return self.told(self._apply(action))
        self.schedule.add([action])
        return []

    def apply_scheduled(self, until: int) -> list[Event]:
        return [event for action in self.schedule.pop_until(until) for event in self.told(self._apply(action))]

    def _apply(self, action: Action) -> list[Event]:
        if action.handles_alarms:
            events = handle_alarms(
                action,
                self.alarm_lists,
                self.incidents.members(action.target) or self.settings.owners_in(action.target),
            )
            known = {own.alarm.id for own in events if isinstance(own, AlarmChange) and own.change == "acknowledged"}
            for channel in self.judged.values():
                if known & channel.alarms.standing.keys():
                    channel.acknowledged()
            return events
        for name in self.channels.keys() & self.settings.owners_in(action.target):  # a group's is for its members too
            self.channels[name].receive_action(action.model_copy(update={"target": name}))
        for group in self.groups.values():
            group.receive_action(action)
        return [event for name, channel in self.judged.items() if channel.actions for event in self._run(name)]

    def uphold(self, told: list[Alarm], ledger: list[ActionTaken]) -> None:
        for alarms in self.alarm_lists:
            is_apart = isinstance(alarms, GroupAlarms) and alarms.group != alarms.owner
            own = [one for one in told if one.channel == alarms.owner and (family_of(one.id) == APART) == is_apart]
            alarms.uphold(own, [entry.action for entry in ledger if entry.channel == alarms.owner])
        for owner, alarms in self._sensor_lists.items():
            self.intake.uphold(owner, {alarm.kind for alarm in alarms.standing.values()})
        for name, channel in self.judged.items():
            channel.uphold([entry for entry in ledger if entry.channel == name])
        self.incidents.keep_only([name for alarms in self.alarm_lists for name in alarms.standing])


def _without_calls_for_gaps(events: list[Event]) -> list[Event]:
    """On a clock, a silence that is found only in the readings' own times is over already."""
    changes = [event for event in events if isinstance(event, AlarmChange) and event.alarm.kind == "silent"]
    over = {change.alarm.id for change in changes if change.change == "raised"}
    return [
        replace(own, calls=False) if isinstance(own, AlarmChange) and own.alarm.id in over else own for own in events
    ]
