"""What a period of monitoring comes to for a whole site, without its readings."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from adapters.files.account import Account, Signal
from adapters.summary.channel import ChannelSummary
from adapters.summary.channel_result import ChannelResult
from adapters.summary.incident import Incident, Member
from adapters.summary.period import Period
from adapters.summary.shapes import PointSummary, ProfileSummary, faults_by_station
from monitor import ActionTaken, Alarm, AlarmChange, Series, Settings
from monitor.figures import few, figure
from monitor.settings import Shape
from monitor.site.incidents import Incidents, by_incident
from monitor.times import NEVER, from_datetime


def _group_notes(result: ChannelResult, site: Settings) -> list[str]:
    name, unit = result.settings.name, result.settings.unit
    notes = [f"This is the common movement of {few(group.channels)}." for group in site.groups if group.name == name]
    if not result.apart and result.learned and any(name in group.channels for group in site.groups):
        notes.append("It is judged only alone: its group is still learning, or had too few of its readings then.")
    if result.apart:
        notes.append(
            f"Against the rest of its group it detects a step of {figure(result.apart.smallest_step.size)} {unit}."
        )
    return notes


@dataclass
class Summary:
    """`add` every channel before anything is read of it."""

    settings: Settings
    period: Period
    accounts: list[Account] = field(default_factory=list)
    signals: dict[str, Signal] = field(default_factory=dict)  # with their counts, and without their readings
    notes: list[str] = field(default_factory=list)
    channels: list[ChannelSummary] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    changes: list[AlarmChange] = field(default_factory=list)
    ledger: list[ActionTaken] = field(default_factory=list)
    uncalculated: dict[str, int] = field(default_factory=dict)  # readings, by signal and reason
    tracks: dict[str, Series] = field(default_factory=dict)  # the movement of each profile's stations

    def add(self, result: ChannelResult, notes: list[str], start: int = -NEVER) -> ChannelSummary:
        """What lies before `start` serves only to compare the period with the one before."""
        shown = result.since(start)
        self.channels.append(ChannelSummary.of(shown, result, self.period, notes + _group_notes(result, self.settings)))
        self.alarms = sorted([*self.alarms, *shown.alarms], key=lambda alarm: (alarm.raised, alarm.id))
        self.changes = sorted([*self.changes, *shown.changes], key=lambda change: change.time)
        self.ledger = sorted([*self.ledger, *shown.ledger], key=lambda entry: entry.action.time.timestamp())
        self.uncalculated |= result.uncalculated
        if result.settings.name in self._stations:
            rows = result.ordered
            self.tracks[result.settings.name] = Series(rows.times, rows.movement)[
                result.is_sound & np.isfinite(rows.movement)
            ]
        return self.channels[-1]

    @cached_property
    def _stations(self) -> set[str]:
        return {name for shape in self.settings.shapes if not shape.is_point for name in shape.channels}

    @cached_property
    def by_name(self) -> dict[str, ChannelSummary]:
        return {channel.name: channel for channel in self.channels}

    def _shapes(self, are_points: bool) -> list[tuple[Shape, list[ChannelSummary]]]:
        shapes = (
            shape
            for shape in self.settings.shapes
            if shape.is_point == are_points and {*shape.channels} <= self.by_name.keys()
        )
        return [(shape, [self.by_name[name] for name in shape.channels]) for shape in shapes]

    @cached_property
    def points(self) -> list[PointSummary]:
        """The gravest first, and then those that moved most."""
        points = [PointSummary(*parts) for parts in self._shapes(are_points=True)]
        return sorted(points, key=lambda point: (point.urgency, point.moved.resultant), reverse=True)

    @cached_property
    def profiles(self) -> list[ProfileSummary]:
        return [
            ProfileSummary.of(
                shape,
                channels,
                [self.tracks[name] for name in shape.channels],
                faults_by_station(self.settings, shape, self.alarms),
            )
            for shape, channels in self._shapes(are_points=False)
        ]

    def gather_incidents(self) -> None:
        """Each task knew only the incidents among its own channels."""
        self.changes = Incidents(self.settings).take(self.changes)
        incidents = {change.alarm.id: change.alarm.incident for change in self.changes}
        self.alarms = [replace(alarm, incident=incidents.get(alarm.id, alarm.incident)) for alarm in self.alarms]

    @cached_property
    def incidents(self) -> list[Incident]:
        """In the order raised."""
        channels, groups = self.by_name, {group.name for group in self.settings.groups}
        changes = defaultdict(list)
        for change in self.changes:
            changes[change.alarm.id].append(change)

        def member(alarm: Alarm) -> Member:
            return Member(alarm, changes[alarm.id], channels.get(alarm.channel), alarm.channel in groups, self.ledger)

        return [Incident.of([*map(member, alarms)]) for alarms in by_incident(self.alarms)]

    @cached_property
    def attention(self) -> list[Incident]:
        """The incidents that stand: movement first, and the gravest first."""
        return sorted(
            (incident for incident in self.of_period if incident.stands),
            key=lambda incident: incident.lead.severity,
            reverse=True,
        )

    @cached_property
    def of_period(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident.lies_in(self.period)]

    @cached_property
    def movement(self) -> dict[str, list[Member]]:
        """Each channel's alarms of movement, the gravest first."""
        members = (member for incident in self.incidents if incident.is_movement for member in incident.members)
        by_channel = defaultdict(list)
        for member in sorted(members, key=lambda member: member.severity, reverse=True):
            by_channel[member.alarm.channel].append(member)
        return by_channel

    @cached_property
    def ranked(self) -> list[ChannelSummary]:
        """The channels, those that most need attention first."""

        def rank(channel: ChannelSummary) -> tuple[int, list[tuple[float, ...]]]:
            return channel.urgency, [member.severity for member in self.movement[channel.name][:1] if member.stands]

        return sorted(self.channels, key=rank, reverse=True)

    @property
    def ledger_of_period(self) -> list[ActionTaken]:
        start = self.period.start
        return [entry for entry in self.ledger if max(entry.action.due, from_datetime(entry.action.time)) >= start]

    @property
    def urgency(self) -> int:
        return max(channel.urgency for channel in self.channels)

    @property
    def span(self) -> tuple[int, int] | None:
        spans = [channel.span for channel in self.channels if channel.span]
        return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None
