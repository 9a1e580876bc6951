"""What a period of monitoring comes to, without its readings: for `summary.json`, the terminal and the report."""

from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from adapters.channel_result import ChannelResult
from adapters.channel_summary import ChannelSummary, channel_json, channel_text, counted
from adapters.files.account import Account, Signal
from adapters.period import Period
from monitor import ActionTaken, Alarm, AlarmChange, Settings
from monitor.alarms.figures import figure, listed
from monitor.alarms.lifecycle import graveness
from monitor.events import LEVELS
from monitor.site.incidents import Incidents, by_incident
from monitor.times import NEVER, from_datetime, spoken

FORMAT = 1
_COURSES = ("returning", "still", "slowing", "unknown", "growing", "accelerating")  # the mildest first


def _few(names: list[str]) -> str:
    return listed(names if len(names) <= 5 else [*names[:4], f"{len(names) - 4} more"])


def channels_in(incident: list[Alarm]) -> list[str]:
    return list(dict.fromkeys(alarm.channel for alarm in incident))


def _also(incident: list[Alarm]) -> str:
    others = channels_in(incident)[1:]
    return f" With it: {_few(others)}." if others else ""


def _group_notes(result: ChannelResult, site: Settings) -> list[str]:
    name, unit = result.settings.name, result.settings.unit
    notes = [f"This is the common movement of {_few([*own.channels])}." for own in site.groups if own.name == name]
    if not result.apart and result.learned and any(name in own.channels for own in site.groups):
        notes.append("It is judged only alone: its group is still learning, or had too few of its readings then.")
    if result.apart:
        notes.append(
            f"Against the rest of its group it detects a step of {figure(result.apart.smallest_step.size)} {unit}."
        )
    return notes


@dataclass
class Summary:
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

    def gather_incidents(self) -> None:
        """Each task knew only the incidents among its own channels."""
        self.changes = Incidents(self.settings).take(self.changes)
        incidents = {change.alarm.id: change.alarm.incident for change in self.changes}
        self.alarms = [replace(alarm, incident=incidents.get(alarm.id, alarm.incident)) for alarm in self.alarms]

    @property
    def incidents(self) -> list[list[Alarm]]:
        return by_incident(self.alarms)

    @property
    def standing(self) -> list[list[Alarm]]:
        """Those of `attention` that are of movement."""
        return [incident for incident in self.attention if incident[0].category == "movement"]

    @property
    def attention(self) -> list[list[Alarm]]:
        """The incidents that stand, the gravest first. Each is led by its gravest alarm, or a group's of that level."""
        standing = sorted((own for own in self.alarms if own.cleared is None), key=self.gravity, reverse=True)
        groups = {own.name for own in self.settings.groups}
        return [
            sorted(members, key=lambda own: (self.gravity(own)[:2], own.channel in groups), reverse=True)
            for members in by_incident(standing)
        ]

    def channel_named(self, name: str) -> ChannelSummary | None:
        return next((channel for channel in self.channels if channel.settings.name == name), None)

    def gravity(self, alarm: Alarm) -> tuple[float, ...]:
        """By its level; then movement, by its course, and by its size against what its channel tolerates."""
        channel = self.channel_named(alarm.channel)
        tolerance = channel.learned.tolerance or channel.learned.error if channel and channel.learned else 0
        size = abs(alarm.size) / tolerance if alarm.size and tolerance else 0.0
        return LEVELS.index(alarm.level), alarm.category == "movement", _COURSES.index(alarm.course or "unknown"), size

    def rank(self, channel: ChannelSummary) -> tuple[object, ...]:
        return channel.urgency, max(map(self.gravity, channel.standing), default=())

    def at_its_gravest(self, alarm: Alarm) -> Alarm:
        told = [alarm, *(change.alarm for change in self._changes_of(alarm))]
        worst = max(told, key=lambda own: graveness(own.peak_level, own.peak_size))
        return replace(worst, level=worst.peak_level, size=worst.peak_size)

    def gravest(self, alarms: list[Alarm]) -> Alarm:
        """One that stands, or else the one that was gravest."""
        return max(alarms, key=self._weight)

    def _weight(self, alarm: Alarm) -> tuple[float, ...]:
        level, _, _, size = self.gravity(self.at_its_gravest(alarm))
        return alarm.cleared is None, level, size

    def _changes_of(self, alarm: Alarm) -> list[AlarmChange]:
        return [change for change in self.changes if change.alarm.id == alarm.id]

    def last_told(self, alarm: Alarm) -> int:
        """When its message was last worded."""
        worded = (own.time for own in self._changes_of(alarm) if own.change in ("raised", "worsened", "revised"))
        return max(worded, default=alarm.raised)

    def as_of(self, alarm: Alarm) -> int:
        """The time of the reading that a standing alarm's size, or else its channel's latest value, is of."""
        channel = self.channel_named(alarm.channel)
        is_latest = channel and (channel.is_current or alarm.size is None)
        return channel.last[0] if channel and channel.last and is_latest else self.last_told(alarm)

    def done_about(self, incident: list[Alarm]) -> list[ActionTaken]:
        """The ledger's entries on its channels or on the site, from its onset until it ended."""
        first = min(alarm.onset for alarm in incident)
        last = max(
            (
                NEVER if own.cleared is None else self._changes_of(own)[-1].time
                for own in incident
                if self._changes_of(own)
            ),
            default=NEVER,
        )
        names = {alarm.channel for alarm in incident}
        handled = {own.time for alarm in incident for own in self._changes_of(alarm)}

        def is_about_it(entry: ActionTaken) -> bool:
            action = entry.action
            if entry.channel not in names:
                return action.handles_alarms and action.due in handled
            return action.due >= first and (action.first if action.corrects else action.due) <= last

        return list({entry.action: entry for entry in self.ledger if is_about_it(entry)}.values())

    @property
    def ledger_of_period(self) -> list[ActionTaken]:
        return [
            entry
            for entry in self.ledger
            if max(entry.action.due, from_datetime(entry.action.time)) >= self.period.start
        ]

    def add(self, result: ChannelResult, notes: list[str]) -> ChannelSummary:
        self.channels.append(ChannelSummary.of(result, notes + _group_notes(result, self.settings)))
        self.alarms = sorted([*self.alarms, *result.alarms], key=lambda alarm: (alarm.raised, alarm.id))
        self.changes = sorted([*self.changes, *result.changes], key=lambda change: change.time)
        self.ledger = sorted([*self.ledger, *result.ledger], key=lambda entry: entry.action.time.timestamp())
        self.uncalculated |= result.uncalculated
        return self.channels[-1]

    @property
    def urgency(self) -> int:
        return max(channel.urgency for channel in self.channels)

    @property
    def span(self) -> tuple[int, int] | None:
        spans = [channel.span for channel in self.channels if channel.span]
        return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else None

    @property
    def verdict(self) -> list[str]:
        """Sentences, the gravest first."""

        ranked = sorted(self.channels, key=self.rank, reverse=True)

        def named(*urgencies: int) -> str:
            return _few([channel.settings.name for channel in ranked if channel.urgency in urgencies])

        withdrawn = [
            own.settings.name for own in self.channels if any(one.state == "withdrawn" for one in own.movement)
        ]
        faults = channels_in([alarm for own in self.attention for alarm in own if alarm.category != "movement"])
        sentences = [
            (named(5, 6, 7), "{} moved beyond what is normal, and the alarm stands."),
            (named(4), "No baseline could be fitted for {}, so movement there would go unseen."),
            (named(3), "No movement stands on {} as last read, but a sensor has since failed or fallen silent."),
            (_few(faults), "A sensor or system alarm stands on {}."),
            (_few(withdrawn), "{} moved beyond what is normal. The alarm was withdrawn, and did not clear."),
            (named(2), "{} moved beyond what is normal for a time; the alarm has ended."),
            (named(1), "Still learning, and not yet watched: {}."),
            (named(0), "No unusual movement was found on {}."),
        ]
        noticed = [own.settings.name for own in self.channels if own.status.noticed]
        sentences.append((_few(noticed), "A departure too small to call anyone was noticed on {}."))
        trends = [
            f"{own.settings.name} ({figure(own.learned.trend[0], '+')} {own.settings.unit} a year)"
            for own in self.channels
            if own.learned and own.learned.trend
        ]
        sentences.append((_few(trends), "Steady movement since the baseline is taken as normal on {}."))
        return [text.format(names) for names, text in sentences if names]

    def as_json(self) -> dict[str, Any]:
        reasons = {reason for account in self.accounts for reason in account.set_aside}
        return {
            "format": FORMAT,
            "version": version("deformon"),
            "site": self.settings.site,
            "verdict": " ".join(self.verdict),
            "rows": {
                "read": sum(account.rows for account in self.accounts),
                "used": sum(account.used for account in self.accounts),
                "set_aside": sum(account.set_aside.total for account in self.accounts),
                "reasons": {
                    reason: sum(own.set_aside[reason].count for own in self.accounts if reason in own.set_aside)
                    for reason in sorted(reasons)
                },
            },
            "files": [account.as_json() for account in self.accounts],
            "signals": {name: signal.counts for name, signal in self.signals.items()},
            "not_calculated": self.uncalculated,
            "incidents": {own[0].incident: [alarm.id for alarm in own] for own in self.incidents},
            "notes": self.notes,
            "channels": {channel.settings.name: channel_json(channel) for channel in self.channels},
            "actions": [
                entry.action.model_dump(mode="json", exclude_none=True)
                | {"forgiven": entry.forgiven, "accepted": entry.accepted, "message": entry.message}
                for entry in self.ledger
            ],
            "settings": self.settings.model_dump(mode="json"),
        }

    def as_text(self) -> str:
        lines = [" ".join(self.verdict), ""]
        for channel in sorted(self.channels, key=self.rank, reverse=True):
            text = channel_text(channel, sorted(channel.movement, key=self._weight, reverse=True))
            lines += [f"{channel.settings.name}: {channel.state}", *(f"  {line}" for line in text)]
        if together := [own for own in self.incidents if own[0].category == "movement" and len(channels_in(own)) > 1]:
            lines += [
                "",
                *(f"Moved together, about {spoken(own[0].onset)}: {_few(channels_in(own))}." for own in together[-5:]),
            ]
        if faults := [own for own in self.incidents if own[0].category != "movement"]:
            standing = [own for own in self.attention if own[0].category != "movement"]
            lines += ["", f"{counted(len(faults), 'sensor or system incident')}, of which {len(standing)} still stand."]
            lines += [f"  {own[0].message}{_also(own)}" for own in standing[:10]]
        lines += ["", *(entry.message for entry in self.ledger[-10:])] if self.ledger else []
        lines += ["", *(line for account in self.accounts for line in account.as_text())]
        lines += [f'"{name}": {signal.faults}.' for name, signal in self.signals.items() if signal.faults]
        lines += [f"{counted(count, 'reading')} of {reason}." for reason, count in self.uncalculated.items()]
        return "\n".join(lines + self.notes).rstrip()
