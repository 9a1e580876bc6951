"""The stages in order: a site's ordered readings go through intake and then their channels, to events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from monitor.alarms.alarm_list import AlarmList
from monitor.alarms.sensor_faults import of_sensor
from monitor.alarms.shape_words import of_a_failed_segment
from monitor.alarms.troubles import Troubles
from monitor.channel import fitting, judging
from monitor.channel.channel import Channel
from monitor.events import (
    ActionTaken,
    Alarm,
    AlarmChange,
    Cause,
    DriverReadings,
    Event,
    Flag,
    Outdated,
    Predictions,
    Recorded,
)
from monitor.intake.calculation import not_calculated
from monitor.intake.corrections import NO_CORRECTIONS
from monitor.intake.intake import FaultsByOwner, Intake
from monitor.learning.fitted import BaselineError, Fitted
from monitor.learning.history import History
from monitor.readings import Series
from monitor.settings import Action, Settings, Shape
from monitor.site.decisions import Decisions
from monitor.site.group import Group
from monitor.site.incidents import Incident, Incidents
from monitor.site.operators import handle_alarms
from monitor.site.schedule import Schedule
from monitor.site.shapes import ShapeWatch, Track, channel_of
from monitor.times import NEVER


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
    decisions: Decisions = field(default_factory=Decisions)
    site_alarms: Troubles = field(default_factory=lambda: Troubles("", ""))
    shapes: dict[str, ShapeWatch] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.defers_fits = self.is_recording = False
        self.index()

    def index(self) -> None:
        self.site_alarms.site = self.site_alarms.owner = self.settings.site
        self.corrections = self.decisions.corrections(self.settings)
        self._group_of = {channel.settings.name: group for group in self.groups.values() for channel in group.channels}
        # All that has a model, by the name of its fits: the channels, and each group's whole and differences.
        self.judged = self.channels | {
            channel.settings.name: channel for group in self.groups.values() for channel in group.channels
        }
        self.alarm_lists = [*(channel.alarms for channel in self.judged.values()), *self.driver_alarms.values()]
        self.alarm_lists.append(self.site_alarms)
        self.sensor_lists = {name: channel.alarms for name, channel in self.channels.items()} | self.driver_alarms
        self._drivers_of: dict[str, Sequence[str]] = {
            channel.name: channel.drivers for channel in self.settings.channels
        }
        self._shape_of = {name: shape for shape in self.settings.shapes for name in shape.channels}
        self.shapes = {
            shape.name: self.shapes.get(shape.name) or ShapeWatch([Track() for _ in shape.channels])
            for shape in self.settings.shapes
        }
        for alarms in self.driver_alarms.values():
            alarms.consequence = ""
        for shape in (shape for shape in self.settings.shapes if shape.segments):
            for name, place in zip(shape.channels[:-1], shape.at, strict=False):
                if segment := self.driver_alarms.get(self.settings.timed_by(name)):
                    segment.consequence = of_a_failed_segment(shape, place)
        self.incidents = Incidents(self.settings, self.open_incidents)

    def group_of(self, name: str) -> Group | None:
        """The group whose whole, or whose member's difference, has that name among the `judged`."""
        return self._group_of.get(name)

    def users_of(self, signal: str) -> tuple[str, ...]:
        """The channels that need the signal, themselves or through a formula."""
        needs = ((channel.name, (channel.response, *channel.drivers)) for channel in self.settings.channels)
        return tuple(name for name, signals in needs if signal in signals or signal in self.intake.sources(signals))

    def outdated(self, names: Iterable[str], since: int, cause: Cause) -> list[Event]:
        return [Outdated(outdated, since, cause)] if self.is_recording and (outdated := tuple(names)) else []

    def finalise(self, events: list[Event]) -> list[Event]:
        """The last stages: shapes are followed, and alarms are gathered into incidents. Each event passes once."""
        events = self.incidents.take(self._follow_shapes(events) if self.shapes else events)
        raised = [event.alarm for event in events if isinstance(event, AlarmChange) and event.change == "raised"]
        incidents = {alarm.id: alarm.incident for alarm in raised}
        for alarms in self.alarm_lists if incidents else ():
            for name in alarms.standing.keys() & incidents.keys():
                alarms.join(name, incidents[name])
        return events

    def _follow_shapes(self, events: list[Event]) -> list[Event]:
        places: dict[str, list[int]] = {}
        for place, event in enumerate(events):
            if shape := self._shape_of.get(channel_of(event) or ""):
                places.setdefault(shape.channels[0], []).append(place)
        for first, there in places.items():
            shape = self._shape_of[first]
            channels = [self.channels[name] for name in shape.channels]
            told = self.shapes[shape.name].follow(shape, channels, [events[place] for place in there])
            for place, event in zip(there, told, strict=False):
                events[place] = event
            events += told[len(there) :]
        return events

    def adopt_shapes(self, kept: Sequence[Shape], time: int) -> list[Event]:
        """Give the shapes the limits now in force. Any that is not `kept` begins anew."""
        events, wanted = [], {shape.name: shape for shape in kept}
        for shape in self.settings.shapes:
            is_kept = wanted.get(shape.name) == shape
            if channels := [self.channels[name] for name in shape.channels if name in self.channels]:
                events += self.shapes[shape.name].adopt(shape if is_kept else None, channels, time)
            if not is_kept:
                del self.shapes[shape.name]
        return events

    def process(self, readings: dict[str, Series], end: int = -NEVER) -> list[Event]:
        """Take the readings, stopping at each dated action and, with no clock, at the end of each shelving."""
        lasts = [int(series.times[-1]) for series in readings.values() if len(series)]
        end, events = max([end, self.latest or -NEVER, *lasts]), []
        while (stop := self._next_stop()) <= end:
            halves = {name: series.split(stop) for name, series in readings.items()}
            events += self.finalise(self._take({name: before for name, (before, _) in halves.items()}, stop))
            readings = {name: after for name, (_, after) in halves.items()}
            if self.clock is None:
                events += self.end_shelvings(stop)
            events += self.apply_scheduled(stop)
        self.latest = None if end == -NEVER else end
        return events + self.finalise(self._take(readings, end))

    def _next_stop(self) -> int:
        shelved = self.alarm_lists if self.clock is None else ()
        return min([self.schedule.next_time, *(until for alarms in shelved for until in alarms.shelves.values())])

    def _take(self, readings: dict[str, Series], reached: int) -> list[Event]:
        events = [
            event for name, series in readings.items() if len(series) for event in self._take_signal(name, series)
        ]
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
                self.count(not_calculated(name, reason), count)
            if len(readings := calculated.readings):
                if self.clock is not None:
                    self.intake.hear(name, self.clock, int(readings.times[-1]))
                events += self._take_signal(name, readings, calculated.driving)
        return events

    def wait(self, time: int, channels: Iterable[str]) -> list[Event]:
        """Tell those channels that they will have no reading earlier than `time`, but what waits for a driver."""
        waits = ((self.channels[name], min(time, self.intake.first_waiting(name))) for name in channels)
        return [event for channel, until in waits for event in channel.wait(until)]

    def _take_signal(self, signal: str, readings: Series, driving: Series | None = None) -> list[Event]:
        events = self._recorded(signal, readings)
        corrections = self.corrections.get(signal, NO_CORRECTIONS)
        if corrections.actions:
            self.decisions.note_originals(signal, corrections.originals(readings))
            readings = corrections.replaced(readings)
        taken = self.intake.take(signal, readings, self.clock, corrections, driving)
        self.count("repeated time", taken.repeated)
        alarms = self.sensor_alarms(taken.conditions)
        return [
            *events,
            *self.take_late(signal, taken.late, "late"),
            *(alarms if self.clock is None else _without_calls_for_gaps(alarms)),
            *([DriverReadings(signal, taken.sound)] if len(taken.sound) else []),
        ]

    def _recorded(self, signal: str, readings: Series) -> list[Event]:
        """A reading in its signal's order may still come after others have gone on without it."""
        if not self.is_recording:
            return []
        last = self.intake.last(signal)
        late, new = (Series(), readings) if last is None else readings.split(last + 1)
        is_behind = len(new) and new.times[0] <= self.intake.passed(signal)
        events = self.outdated(self.users_of(signal), int(new.times[0]), "late") if is_behind else []
        if signal in self.intake.calculations:
            return events
        return events + [Recorded(signal, series, series is late) for series in (late, new) if len(series)]

    def take_late(self, signal: str, readings: Series, reason: str) -> list[Event]:
        """Readings that have no place in the order are only checked against limits on the value."""
        events: list[Event] = []
        self.count(reason, len(readings))
        corrections = self.corrections.get(signal, NO_CORRECTIONS)
        for name in self.intake.channels_of[signal] if len(readings) else ():
            events.append(Predictions.unjudged(name, readings, Flag.LATE))
            counted = readings[~corrections.excluded(readings.times)]
            events += self.channels[name].check_late(self.intake.possible(signal, counted))
        return events

    def advance(self, reached: int) -> list[Event]:
        """Give each channel its readings that no longer wait for a driver, and each group its rounds that are over."""
        parts, events = dict(self.intake.align(reached, self.clock)), []
        for name, aligned in parts.items():
            self.channels[name].receive(aligned)
            if self.is_recording and self.intake.has_forgotten(name, first := int(aligned.responses.times[0])):
                events += self.outdated([name], first, "late")
        self.intake.forget()
        for group in self.groups.values():
            firsts = (int(parts[name].responses.times[0]) for name in group.settings.channels if name in parts)
            if (first := min(firsts, default=NEVER)) <= group.rounds.closed:
                events += self.outdated([group.settings.name], first, "late")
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

    def _run(self, name: str, fits: bool = False) -> list[Event]:
        """With `fits`, those that fall due are run even where they are deferred."""
        channel, events = self.judged[name], self._work(name)
        while (fits or not self.defers_fits) and (job := fitting.due_fit(channel)):
            events += self._install(name, job.run()) + self._work(name)
        return events

    def run_due_fits(self) -> list[Event]:
        return self.finalise([event for name in self.judged for event in self._run(name, fits=True)])

    def _work(self, name: str) -> list[Event]:
        channel = self.judged[name]
        if not (group := self._group_of.get(name)):
            return judging.advance(channel, self.intake.first_waiting(name))
        waiting = min(group.rounds.first_waiting, *map(self.intake.first_waiting, group.settings.channels))
        return group.filter_events(channel, judging.advance(channel, waiting))

    def _install(self, name: str, fit: Fitted | BaselineError) -> list[Event]:
        channel, group = self.judged[name], self._group_of.get(name)
        if not group:
            return fitting.install(channel, fit)
        return group.filter_events(channel, fitting.install(channel, group.with_leak_floor(channel, fit)))

    def install(self, channel: str, fit: Fitted | BaselineError) -> list[Event]:
        return self.finalise(self._install(channel, fit) + self._run(channel))

    def finish(self) -> list[Event]:
        events = [event for channel in self.channels.values() for event in channel.end_batch()]
        for group in self.groups.values():
            events += [
                event for channel in group.channels for event in group.filter_events(channel, channel.end_batch())
            ]
        return self.finalise(events) + self.apply_scheduled(NEVER)

    def sensor_alarms(self, conditions: FaultsByOwner) -> list[Event]:
        return [
            event
            for name, condition in conditions.items()
            for event in self.sensor_lists[name].take(map(of_sensor, condition))
        ]

    def end_shelvings(self, time: int) -> list[Event]:
        return self.finalise([event for alarms in self.alarm_lists if alarms.shelves for event in alarms.expire(time)])

    def count(self, reason: str, readings: int) -> None:
        if readings:
            self.set_aside[reason] = self.set_aside.get(reason, 0) + readings

    def apply_scheduled(self, until: int) -> list[Event]:
        return [event for action in self.schedule.pop_until(until) for event in self.finalise(self.apply(action))]

    def apply(self, action: Action) -> list[Event]:
        if action.handles_alarms:
            targets = self.incidents.members(action.target) or self.settings.owners_in(action.target)
            return handle_alarms(action, self.alarm_lists, targets)
        watchers = self.intake.channels_of[self.settings.signal_of(action)] if action.kind == "exclude" else []
        if not action.changes_a_model or (action.corrects and not watchers):
            return [self.decisions.entry(action, self.settings)]
        for name in self.channels if action.kind == "stage" else watchers:
            self.channels[name].receive_action(action)
        if not action.corrects and action.kind != "stage":
            for name in self.channels.keys() & self.settings.owners_in(action.target):  # a group's is its members' too
                self.channels[name].receive_action(action.model_copy(update={"target": name}))
            for target, group in product(
                (action.target, *self.settings.channels_in(action.target)), self.groups.values()
            ):
                group.receive_action(action.model_copy(update={"target": target}))
        events = [event for name, channel in self.judged.items() if channel.actions for event in self._run(name)]
        return events + self.adopt_shapes(self.settings.shapes, action.due) if action.kind == "stage" else events

    def reinstate(self, told: list[Alarm], ledger: list[ActionTaken]) -> None:
        for alarms in (alarms for alarms in self.alarm_lists if alarms is not self.site_alarms):
            its_alarms = [one for one in told if alarms.owns(one)]
            alarms.reinstate(its_alarms, [entry.action for entry in ledger if entry.channel == alarms.owner])
        for owner, alarms in self.sensor_lists.items():
            self.intake.reinstate(owner, {alarm.kind for alarm in alarms.standing.values()})
        for name, channel in self.judged.items():
            channel.reinstate([entry for entry in ledger if entry.channel == name])
        self.incidents.keep_only([name for alarms in self.alarm_lists for name in alarms.standing])


def _without_calls_for_gaps(events: list[Event]) -> list[Event]:
    """On a clock, a silence that is found only in the readings' own times is over already."""
    changes = [event for event in events if isinstance(event, AlarmChange) and event.alarm.kind == "silent"]
    over = {change.alarm.id for change in changes if change.change == "raised"}
    return [
        replace(event, calls=False) if isinstance(event, AlarmChange) and event.alarm.id in over else event
        for event in events
    ]
