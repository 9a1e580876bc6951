"""What is said of one channel's results, once its readings have been let go."""

from dataclasses import dataclass

import numpy as np

from adapters.summary.channel_result import ChannelResult
from adapters.summary.outages import Availability, outages_in
from adapters.summary.period import Period
from adapters.summary.review import Review
from adapters.summary.stages import phases_of
from monitor import Alarm, ChannelSettings, Flag, Predictions, Refitted
from monitor.arrays import Mask
from monitor.events import FLAG_NAMES, LEVELS
from monitor.figures import decimals_for
from monitor.learned import Learned
from monitor.learning.earnings import Earnings
from monitor.sample import Entangled
from monitor.settings import Limits
from monitor.status import Status
from monitor.times import NEVER

STATES = ("healthy", "learning", "alarm cleared", "blind", "not watched", *(f"{level} alarm" for level in LEVELS))
_ROWS_AT_ONCE = 50_000
_ENOUGH_PREDICTIONS = 30  # to judge a model by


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
    recent: tuple[int, Accuracy] | None  # the same since the latest refit that enough predictions followed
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
    availability: Availability  # over its `span`, to the period's end
    review: Review  # of the period
    falls_silent: bool  # only after the period
    datum: float | None  # of a point's axis
    earnings: Earnings | None
    reference: dict[str, float]  # each driver's value at the reference conditions
    entangled: list[Entangled]
    limits: Limits  # in force at the end

    @staticmethod
    def of(result: ChannelResult, whole: ChannelResult, period: Period, notes: list[str]) -> "ChannelSummary":
        """The `whole` may begin a period earlier than the `result`, for the owner's comparison."""
        rows = result.ordered
        learned = result.learned
        verdicts = [batch.verdict for batch in result.batches]
        first, calm = int(rows.times[0]) if len(rows.times) else period.start, _are_calm(result)
        outages = outages_in(whole.ordered, whole.own_alarms, min(first, period.start), period.end)
        flags = np.bincount(rows.flags, minlength=len(FLAG_NAMES)).tolist()
        return ChannelSummary(
            result.settings,
            result.status,
            learned,
            _accuracy(rows, calm),
            _recent(rows, calm, result.refits),
            (first, int(rows.times[-1])) if len(rows.times) else None,
            {name: count for name, count in zip(FLAG_NAMES.tolist(), flags, strict=True) if count},
            {verdict: verdicts.count(verdict) for verdict in ("pass", "high", "low")},
            result.own_alarms,
            notes + (learned.notes(result.settings.unit) if learned else []),
            result.problem,
            result.refits,
            result.apart,
            _last(rows),
            result.is_current,
            Availability.of(outages, first, period.end),
            Review.of(whole, outages, period),
            any(alarm.kind == "silent" and alarm.raised >= period.end for alarm in result.own_alarms),
            result.datum,
            result.earnings,
            result.sample.reference if result.sample else {},
            result.sample.entangled if result.sample else [],
            phases_of(result)[-1].settings.limits,
        )

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def unit(self) -> str:
        return self.settings.unit

    @property
    def has_limits(self) -> bool:
        return any(limits.given for limits in self.settings.all_limits)

    def reading(self, value: float) -> str:
        """With the decimals that its noise deserves."""
        return f"{value:.{decimals_for(self.learned.error or 1)}f}" if self.learned else f"{value:.10g}"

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
        if self.status.state == "blind" and not self.falls_silent:
            return 3
        return 2 if self.movement else 1 if not self.learned else 0

    @property
    def state(self) -> str:
        return STATES[self.urgency]


def _last(rows: Predictions) -> tuple[int, float] | None:
    if not len(sound := np.flatnonzero(~np.isin(rows.flags, (Flag.SENSOR, Flag.EXCLUDED)))):
        return None
    return int(rows.times[sound[-1]]), float(rows.observed[sound[-1]])


def _are_calm(result: ChannelResult) -> Mask:
    rows = result.ordered
    calm: Mask = (rows.flags == Flag.OK) | (rows.flags == Flag.NOVEL)
    for alarm in result.alarms:
        if alarm.category == "movement":
            calm &= (rows.times < alarm.onset) | (rows.times > (alarm.cleared or NEVER))
    return calm


def _recent(rows: Predictions, calm: Mask, refits: list[Refitted]) -> tuple[int, Accuracy] | None:
    enough_from = rows.times[calm][-_ENOUGH_PREDICTIONS:][:1]
    since = max((refit.time for refit in refits if (refit.time <= enough_from).any()), default=None)
    if since is None or not (accuracy := _accuracy(rows, calm & (rows.times >= since))):
        return None
    return since, accuracy


def _accuracy(rows: Predictions, calm: Mask) -> Accuracy | None:
    if not calm.any():
        return None
    sums, count = np.zeros(3), int(calm.sum())
    for start in range(0, len(calm), _ROWS_AT_ONCE):
        part = rows[start + np.flatnonzero(calm[start : start + _ROWS_AT_ONCE])]
        errors, plain = part.departure, part.observed - part.plain
        sums += errors @ errors, plain @ plain, np.count_nonzero(np.abs(errors) < 1.96 * part.sigma)
    ours, theirs, inside = (sums / count).tolist()
    return Accuracy(count, ours**0.5, theirs**0.5, inside)
