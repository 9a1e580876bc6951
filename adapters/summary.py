"""What a period of monitoring comes to, without its readings: for `summary.json`, the terminal and the report."""

from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from adapters.channel_result import ChannelResult
from adapters.files.account import Account, Signal
from adapters.period import Period
from monitor import ActionTaken, Alarm, AlarmChange, ChannelSettings, Flag, Predictions, Refitted, Settings
from monitor.alarms.figures import figure, listed
from monitor.events import FLAG_NAMES, LEVELS
from monitor.learned import Learned
from monitor.site.incidents import Incidents, by_incident
from monitor.status import Status
from monitor.times import NEVER, from_datetime, iso, spoken

FORMAT = 1
_ROWS_AT_ONCE = 50_000
_COURSES = ("returning", "still", "slowing", "unknown", "growing", "accelerating")  # the mildest first


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "alarm"), counted(12000, "reading")
    ('1 alarm', '12,000 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


@dataclass(frozen=True)
class Accuracy:
    """After the baseline, on readings that were no outliers and under no movement alarm. Errors are rms."""

    readings: int
    error: float
    plain_error: float
    inside_band: float  # the share within 1.96 sigma


@dataclass(frozen=True)
class ChannelSummary:
    settings: ChannelSettings
    status: Status
    learned: Learned | None
    accuracy: Accuracy | None
    span: tuple[int, int] | None
    flags: dict[str, int]
    batches: dict[str, int]  # by verdict
    alarms: list[Alarm]
    notes: list[str]
    problem: str | None
    refits: list[Refitted]
    apart: Learned | None
    last: tuple[int, float] | None  # the latest reading that was neither faulty nor excluded
    is_current: bool

    @staticmethod
    def of(result: ChannelResult, notes: list[str]) -> "ChannelSummary":
        rows, learned, verdicts = result.predictions, result.learned, [batch.verdict for batch in result.batches]
        flags = np.bincount(rows.flags, minlength=len(FLAG_NAMES)).tolist()
        return ChannelSummary(
            result.settings,
            result.status,
            learned,
            _accuracy(result),
            (int(rows.times.min()), int(rows.times.max())) if len(rows.times) else None,
            {name: count for name, count in zip(FLAG_NAMES.tolist(), flags, strict=True) if count},
            {verdict: verdicts.count(verdict) for verdict in ("pass", "high", "low")},
            [alarm for alarm in result.alarms if alarm.channel == result.settings.name],
            notes + (learned.notes(result.settings.unit) if learned else []),
            result.problem,
            result.refits,
            result.apart,
            _last(result.predictions),
            result.is_current,
        )

    @property
    def movement(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.category == "movement"]

    @property
    def standing(self) -> list[Alarm]:
        return [alarm for alarm in self.movement if alarm.cleared is None]

    @property
    def urgency(self) -> int:
        """5 to 7: movement, by level. 4: unwatched. 3: blind. 2: moved, and it cleared. 1: learning. 0: healthy."""
        if self.standing:
            return 5 + max(LEVELS.index(alarm.level) for alarm in self.standing)
        if self.problem and not self.learned:
            return 4
        return 3 if self.status.state == "blind" else 2 if self.movement else 1 if not self.learned else 0

    @property
    def state(self) -> str:
        return STATES[self.urgency]


STATES = ("healthy", "learning", "alarm cleared", "blind", "not watched", *(f"{level} alarm" for level in LEVELS))


def _last(rows: Predictions) -> tuple[int, float] | None:
    if not len(sound := np.flatnonzero(~np.isin(rows.flags, (Flag.SENSOR, Flag.EXCLUDED)))):
        return None
    row = sound[rows.times[sound].argmax()]
    return int(rows.times[row]), float(rows.observed[row])


def _accuracy(result: ChannelResult) -> Accuracy | None:
    rows = result.predictions
    calm = (rows.flags == Flag.OK) | (rows.flags == Flag.NOVEL)
    for alarm in result.alarms:
        if alarm.category == "movement":
            calm &= (rows.times < alarm.onset) | (rows.times > (alarm.cleared or NEVER))
    if not calm.any():
        return None
    sums, count = np.zeros(3), int(calm.sum())
    for start in range(0, len(calm), _ROWS_AT_ONCE):
        part = rows[start + np.flatnonzero(calm[start : start + _ROWS_AT_ONCE])]
        errors, plain = part.departure, part.observed - part.plain
        sums += errors @ errors, plain @ plain, np.count_nonzero(np.abs(errors) < 1.96 * part.sigma)
    own, theirs, inside = (sums / count).tolist()
    return Accuracy(count, own**0.5, theirs**0.5, inside)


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
        """The incidents that stand, the gravest first. Each is led by its gravest alarm."""
        return by_incident(sorted((own for own in self.alarms if own.cleared is None), key=self.gravity, reverse=True))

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
        level = max((own.level for own in told), key=LEVELS.index)
        return replace(max(told, key=lambda own: abs(own.size or 0)), level=level)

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
            "channels": {channel.settings.name: _channel_json(channel) for channel in self.channels},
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
            text = _channel_text(channel, sorted(channel.movement, key=self._weight, reverse=True))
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


def _channel_text(channel: ChannelSummary, alarms: list[Alarm]) -> list[str]:
    """The `alarms` are the gravest first."""
    lines = [f"Raised {spoken(alarm.raised)}: {alarm.message}" for alarm in alarms[:5]]
    lines += [f"And {counted(len(alarms) - 5, 'lesser alarm')}."] if alarms[5:] else []
    if channel.status.noticed:
        lines.append(channel.status.noticed)
    if learned := channel.learned:
        lines.append(
            f"Learned on {counted(learned.readings, 'reading')}, {spoken(learned.first)} to {spoken(learned.last)}."
        )
        lines.append(learned.sensitivity(channel.settings.unit))
    elif until := channel.status.learn_until:
        lines.append(f"Its baseline ends on {spoken(until)} at the earliest.")
    return lines + channel.notes


def _channel_json(channel: ChannelSummary) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "state": channel.status.state,
        "level": channel.status.level,
        "unit": channel.settings.unit,
        "departure": channel.status.departure,
        "accepted": channel.status.accepted,
        **{
            key: getattr(channel.status, key)
            for key in ("velocity", "velocity_error", "course", "tolerance", "noticed")
        },
        "refits": [{"time": iso(refit.time), "message": refit.message} for refit in channel.refits],
        "flags": channel.flags,
        "batches": channel.batches,
        "notes": channel.notes,
        "problem": channel.problem,
        "baseline": None,
    }
    if not (learned := channel.learned):
        return plain
    model = asdict(learned)
    baseline = {key: model.pop(key) for key in ("readings", "outliers", "trend", "creep", "shifts")}
    baseline |= {"first": iso(model.pop("first")), "last": iso(model.pop("last"))}
    baseline["shifts"] = [shift | {"time": iso(shift["time"])} for shift in baseline["shifts"]]
    model["fitted_until"] = iso(learned.fitted_until)
    model["tests"] = [asdict(test) | {"p": test.p} for test in learned.tests]
    return plain | {
        "baseline": baseline,
        "error": {
            "baseline": model.pop("error"),
            "unseen": model.pop("unseen_error"),
            "after": channel.accuracy and asdict(channel.accuracy),
        },
        "smallest_step": model.pop("smallest_step"),
        "smallest_step_apart": channel.apart and asdict(channel.apart.smallest_step),
        "smallest_drift": model.pop("smallest_drift"),
        "model": model | {"learner": channel.settings.learner},
    }
