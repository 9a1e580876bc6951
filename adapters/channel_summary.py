"""What is said of one channel's results, once its readings have been let go."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from adapters.channel_result import ChannelResult
from monitor import Alarm, ChannelSettings, Flag, Predictions, Refitted
from monitor.events import FLAG_NAMES, LEVELS
from monitor.learned import Learned
from monitor.status import Status
from monitor.times import NEVER, iso, spoken

_ROWS_AT_ONCE = 50_000


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "alarm"), counted(12000, "reading")
    ('1 alarm', '12,000 readings')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def channel_text(channel: ChannelSummary, alarms: list[Alarm]) -> list[str]:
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


def channel_json(channel: ChannelSummary) -> dict[str, Any]:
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
