"""What a period of monitoring comes to, without its readings: for `summary.json`, the terminal and the report."""

from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from adapters.channel_result import ChannelResult
from adapters.files.account import Account, Signal
from monitor import ActionTaken, Alarm, AlarmChange, ChannelSettings, Flag, Refitted, Settings
from monitor.alarms.figures import figure, listed
from monitor.events import FLAG_NAMES, LEVELS
from monitor.learned import Learned
from monitor.site.incidents import Incidents, by_incident
from monitor.status import Status
from monitor.times import NEVER, iso, spoken

FORMAT = 1
_ROWS_AT_ONCE = 50_000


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
        """The incidents of movement that stand, the gravest first. Each is led by its gravest alarm, or its first."""
        alarms = [alarm for channel in self.channels for alarm in channel.standing]
        return by_incident(sorted(alarms, key=lambda own: (-LEVELS.index(own.level), own.id != own.incident)))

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

        def named(*urgencies: int) -> str:
            return _few([channel.settings.name for channel in self.channels if channel.urgency in urgencies])

        withdrawn = [
            own.settings.name for own in self.channels if any(one.state == "withdrawn" for one in own.movement)
        ]
        sentences = [
            (named(5, 6, 7), "{} moved beyond what is normal, and the alarm stands."),
            (named(4), "No baseline could be fitted for {}, so movement there would go unseen."),
            (named(3), "No movement stands on {} as last read, but a sensor has since failed or fallen silent."),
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
        for channel in sorted(self.channels, key=lambda channel: -channel.urgency):
            lines += [f"{channel.settings.name}: {channel.state}", *(f"  {line}" for line in _channel_text(channel))]
        if together := [own for own in self.incidents if own[0].category == "movement" and len(channels_in(own)) > 1]:
            lines += [
                "",
                *(f"Moved together, about {spoken(own[0].onset)}: {_few(channels_in(own))}." for own in together[-5:]),
            ]
        if faults := [own for own in self.incidents if own[0].category != "movement"]:
            standing = by_incident(alarm for own in faults for alarm in own if alarm.cleared is None)
            lines += ["", f"{counted(len(faults), 'sensor or system incident')}, of which {len(standing)} still stand."]
            lines += [f"  {own[0].message}{_also(own)}" for own in standing[:10]]
        lines += ["", *(entry.message for entry in self.ledger[-10:])] if self.ledger else []
        lines += ["", *(line for account in self.accounts for line in account.as_text())]
        lines += [f'"{name}": {signal.faults}.' for name, signal in self.signals.items() if signal.faults]
        lines += [f"{counted(count, 'reading')} of {reason}." for reason, count in self.uncalculated.items()]
        return "\n".join(lines + self.notes).rstrip()


def _channel_text(channel: ChannelSummary) -> list[str]:
    lines = [f"Raised {spoken(alarm.raised)}: {alarm.message}" for alarm in channel.movement[-5:]]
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
