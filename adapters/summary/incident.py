"""Alarms with what was done about them, gathered by their likely cause. Every page takes its leader and level here."""

from dataclasses import dataclass, replace

from adapters.summary.channel import ChannelSummary
from adapters.summary.period import Period
from monitor import ActionTaken, Alarm, AlarmChange
from monitor.alarms.lifecycle import graveness
from monitor.events import LEVELS, Level
from monitor.times import NEVER, from_datetime

_COURSES = ("returning", "still", "slowing", "unknown", "growing", "accelerating")  # the mildest first
_LISTED = 4  # of an incident's members
_WORDED, _HANDLED = ("raised", "worsened", "revised"), ("acknowledged", "shelved", "unshelved")


@dataclass(frozen=True)
class Member:
    """One alarm of an incident."""

    alarm: Alarm
    changes: list[AlarmChange]
    channel: ChannelSummary | None  # None for a driver's alarm, or the site's
    is_of_a_group: bool
    ledger: list[ActionTaken]  # the whole site's

    @property
    def stands(self) -> bool:
        return self.alarm.cleared is None

    @property
    def peak(self) -> Alarm:
        """As it was at its gravest. An alarm of an earlier release knew only the peak of each change."""
        told = [self.alarm, *(change.alarm for change in self.changes)]
        worst = max(told, key=lambda alarm: graveness(alarm.peak_level, alarm.peak_size))
        return replace(worst, level=worst.peak_level, size=worst.peak_size)

    @property
    def shown(self) -> Alarm:
        """As it is while it stands, and at its gravest once it has ended."""
        return self.alarm if self.stands else self.peak

    @property
    def severity(self) -> tuple[float, ...]:
        """Movement comes first. Then the level, a group's before its members', the course, and the size."""
        alarm, learned = self.shown, self.channel and self.channel.learned
        tolerance = learned.tolerance or learned.error if learned else 0
        size = abs(alarm.size) / tolerance if alarm.size and tolerance else 0.0
        level, course = LEVELS.index(alarm.level), _COURSES.index(alarm.course or "unknown")
        return self.stands, alarm.category == "movement", level, self.is_of_a_group, course, size

    @property
    def last_told(self) -> int:
        """When its message was last worded."""
        return max((change.time for change in self.changes if change.change in _WORDED), default=self.alarm.raised)

    @property
    def as_of(self) -> int:
        """The time of the reading that its size, or else its channel's latest value, is of."""
        channel = self.channel
        is_latest = channel and (channel.is_current or self.alarm.size is None)
        return channel.last[0] if channel and channel.last and is_latest else self.last_told

    @property
    def history(self) -> list[tuple[int, str]]:
        """What it did and what people did, the latest first."""
        told = [
            (change.time, f"{change.change.capitalize()}, at {change.alarm.level}.")
            for change in self.changes
            if change.change not in (*_HANDLED, "revised")
        ]
        done = [(from_datetime(entry.action.time), entry.message) for entry in self.decisions]
        return sorted([*told, *done], reverse=True)

    @property
    def decisions(self) -> list[ActionTaken]:
        """Those that handled it, and any other on its channel from its onset until it ended."""
        handled = {change.time for change in self.changes if change.change in _HANDLED}
        last = NEVER if self.stands or not self.changes else self.changes[-1].time

        def is_about_it(entry: ActionTaken) -> bool:
            action = entry.action
            if action.handles_alarms:
                return action.due in handled
            begins = action.first if action.corrects else action.due
            return entry.channel == self.alarm.channel and action.due >= self.alarm.onset and begins <= last

        return list({entry.action: entry for entry in self.ledger if is_about_it(entry)}.values())


@dataclass(frozen=True)
class Incident:
    members: list[Member]  # the gravest first

    @staticmethod
    def of(members: list[Member]) -> "Incident":
        return Incident(sorted(members, key=lambda member: member.severity, reverse=True))

    @property
    def lead(self) -> Member:
        return self.members[0]

    @property
    def level(self) -> Level:
        return self.lead.shown.level

    @property
    def stands(self) -> bool:
        return self.lead.stands

    @property
    def is_movement(self) -> bool:
        return self.lead.alarm.category == "movement"

    @property
    def raised(self) -> int:
        return min(member.alarm.raised for member in self.members)

    @property
    def ended(self) -> int | None:
        return None if self.stands else max(member.alarm.cleared or 0 for member in self.members)

    @property
    def others(self) -> list[Member]:
        """The gravest of each further channel. While it stands, only those that stand."""
        firsts: dict[str, Member] = {}
        for member in self.members:
            if member.stands == self.stands:
                firsts.setdefault(member.alarm.channel, member)
        return list(firsts.values())[1:]

    @property
    def channels(self) -> list[str]:
        return [member.alarm.channel for member in (self.lead, *self.others)]

    @property
    def worth_listing(self) -> list[Member]:
        """The gravest few, and any other on whose own channel a person has decided."""
        gravest, lesser = self.members[:_LISTED], self.members[_LISTED:]
        return gravest + [
            incident for incident in lesser if any(not entry.action.handles_alarms for entry in incident.decisions)
        ]

    def lies_in(self, period: Period) -> bool:
        """A fault may be raised after a replay's period, where the drivers' record outlasts the responses'."""
        return (self.is_movement or self.raised < period.end) and (self.ended or NEVER) >= period.start
