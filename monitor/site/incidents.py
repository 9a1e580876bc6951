"""Alarms with one likely cause share an incident, which is named after the first. It calls once, and again if worse."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from monitor.alarms.lifecycle import WORSE
from monitor.events import LEVELS, Alarm, AlarmChange
from monitor.settings import Settings
from monitor.times import DAY, HOUR

T = TypeVar("T")

_JUST = DAY
_SHARP, _AS_VAGUE = 7 * DAY, 10  # an onset is compared if it is known to this, or to this many times the other's range
_OF_THE_WAIT = 4  # failures began together if within one part in this many of the time that it took to find them


@dataclass
class Incident:
    first: Alarm  # as it was raised
    members: dict[str, Alarm] = field(default_factory=dict)  # those that stand
    caller: str | None = None  # the member that called last
    level: int = -1  # the highest that was told
    sizes: dict[str, float] = field(default_factory=dict)  # the largest that was told, by unit
    called: int = 0  # when

    def calls(self, change: AlarmChange, unit: str) -> bool:
        """Whether the incident calls, for a change that would call if its alarm were alone."""
        alarm = change.alarm
        level = LEVELS.index(change.alarm.level)
        size = abs(change.alarm.size or 0)
        if alarm.cleared is not None:
            return not self.members
        is_larger = size > WORSE * self.sizes.setdefault(unit, size) and change.time != self.called
        is_worse = level > self.level or is_larger
        # A member that worsens is news, unless the incident has just called for another.
        is_news = change.change != "raised" and (self.caller == alarm.id or change.time - self.called > _JUST)
        # A shape's alarms are one incident whenever they come. One that began since the last call is news, too.
        is_news |= alarm.kind != "limit" and alarm.category == "movement" and _began_after(alarm, self.called + _JUST)
        if not (is_worse or is_news or self.caller not in self.members):
            return False
        self.called = change.time
        self.caller, self.level, self.sizes[unit] = alarm.id, max(self.level, level), max(self.sizes.get(unit, 0), size)
        return True


@dataclass
class Incidents:
    settings: Settings
    standing: dict[str, Incident] = field(default_factory=dict)

    def __post_init__(self) -> None:
        recipes, channels = self.settings.recipes, self.settings.channels
        self._units = {channel.name: channel.unit for channel in channels}
        self._groups = {group.name: self._units[group.channels[0]] for group in self.settings.groups}
        self._units |= self._groups
        self._calculated = {*recipes, *(channel.name for channel in channels if channel.response in recipes)}
        self._shapes = {name: shape.name for shape in self.settings.shapes for name in shape.channels}
        watchers = {channel.response: channel.name for channel in channels}
        # By channel or calculated driver: whose sensors it needs.
        self._needs = {
            name: {watchers.get(input_name, input_name) for input_name in recipe.inputs}
            for name, recipe in recipes.items()
        }
        for channel in channels:
            signals = (channel.response, *channel.drivers)
            inputs = {name for signal in signals if signal in recipes for name in recipes[signal].inputs}
            self._needs[channel.name] = {channel.name} | {
                watchers.get(signal, signal) for signal in (*signals, *inputs)
            }
        self._of = {name: incident for incident in self.standing.values() for name in incident.members}

    def take(self, events: Sequence[T]) -> list[T]:
        """The same events, with each alarm's incident, and with `calls` only where the incident calls."""
        told: list[Any] = list(events)
        rows = [row for row, event in enumerate(events) if isinstance(event, AlarmChange)]
        for row in sorted(rows, key=lambda row: self._turn(told[row])):
            told[row] = self._take(told[row])
        return told

    def _turn(self, change: AlarmChange) -> tuple[int, bool, bool, int, bool, float, str]:
        """Of alarms that are raised at one time, the one that should call comes first: the gravest, or a group's.

        One that may only follow from a failed sensor comes after that.
        """
        alarm = change.alarm
        if change.change != "raised":
            return change.time, True, True, 0, True, 0.0, alarm.id
        is_member, size = alarm.channel not in self._groups, round(abs(alarm.size or 0), 6)
        return change.time, False, self._may_follow(alarm), -LEVELS.index(alarm.level), is_member, -size, alarm.id

    def _take(self, change: AlarmChange) -> AlarmChange:
        alarm = change.alarm
        if change.change == "raised":
            self._of[alarm.id] = self._incident_for(alarm)
        if not (incident := self._of.get(alarm.id)):  # it was raised before there were incidents
            return change
        incident.members[alarm.id] = alarm = replace(alarm, incident=incident.first.id)
        if alarm.cleared is not None:
            self._drop(alarm.id)
        calls = change.calls and incident.calls(change, self._units.get(alarm.channel, ""))
        return replace(change, alarm=alarm, calls=calls)

    def _incident_for(self, alarm: Alarm) -> Incident:
        of_its_shape = [incident for incident in self.standing.values() if self._has_its_shape(incident, alarm)][-1:]
        found = next((incident for incident in of_its_shape if not _is_further(alarm, incident)), None)
        found = found or next(
            (incident for incident in self.standing.values() if self._explains(incident, alarm)), None
        )
        return found or self.standing.setdefault(alarm.id, Incident(alarm))

    def _has_its_shape(self, incident: Incident, alarm: Alarm) -> bool:
        if alarm.category != "movement" or incident.first.category != "movement" or alarm.channel not in self._shapes:
            return False
        return any(
            self._shapes.get(member.channel) == self._shapes[alarm.channel] for member in incident.members.values()
        )

    def _explains(self, incident: Incident, alarm: Alarm) -> bool:
        first, members = incident.first, incident.members.values()
        if "movement" in (first.category, alarm.category):
            return (
                first.category == alarm.category and not _is_further(alarm, incident) and _began_together(first, alarm)
            )
        if self._may_follow(alarm) and any(member.channel in self._needs.get(alarm.channel, ()) for member in members):
            return True
        return first.category == alarm.category and _failed_together(first, alarm)

    def _may_follow(self, alarm: Alarm) -> bool:
        return alarm.kind == "blind" or (alarm.kind in ("silent", "patchy") and alarm.channel in self._calculated)

    def _drop(self, name: str) -> None:
        incident = self._of.pop(name)
        del incident.members[name]
        if not incident.members:
            del self.standing[incident.first.id]

    def members(self, target: str) -> list[str]:
        """The standing alarms of the incident with that name, if there is one."""
        return list(self.standing[target].members) if target in self.standing else []

    def keep_only(self, standing: Collection[str]) -> None:
        for name in self._of.keys() - set(standing):
            self._drop(name)


def by_incident(alarms: Iterable[Alarm]) -> list[list[Alarm]]:
    """The alarms of each incident, in the order of their first alarms."""
    incidents: dict[str, list[Alarm]] = {}
    for alarm in alarms:
        incidents.setdefault(alarm.incident, []).append(alarm)
    return list(incidents.values())


def _is_further(alarm: Alarm, incident: Incident) -> bool:
    """A further event on a channel is always a new call."""
    return any((member.channel, member.family) == (alarm.channel, alarm.family) for member in incident.members.values())


def _began_after(alarm: Alarm, time: int) -> bool:
    return (alarm.onset_earliest or alarm.onset) > time


def _began_together(one: Alarm, other: Alarm) -> bool:
    """A vague onset spans many a sharp one by chance."""
    ranges = [(alarm.onset_earliest or alarm.onset, alarm.onset_latest or alarm.onset) for alarm in (one, other)]
    narrow, wide = sorted(last - first + HOUR for first, last in ranges)
    overlap = max(first for first, _ in ranges) <= min(last for _, last in ranges) + HOUR
    return overlap and wide <= max(_SHARP, _AS_VAGUE * narrow)


def _failed_together(one: Alarm, other: Alarm) -> bool:
    wait = max(alarm.raised - alarm.onset for alarm in (one, other))
    return abs(one.onset - other.onset) <= min(wait // _OF_THE_WAIT, DAY)
