"""What the owner is told of one channel in a period: its extremes, its lasting movement, and its margins."""

from dataclasses import dataclass, replace

import numpy as np

from adapters.summary.channel_result import ChannelResult
from adapters.summary.outages import Availability, Outage
from adapters.summary.period import Period
from adapters.summary.stages import phases_of
from monitor import ChannelSettings, Flag, Predictions, Series, tuning
from monitor.arrays import Floats, Ints
from monitor.readings import FOR_A_SPARSE_MEDIAN
from monitor.settings import ChangeLimit, Limit
from monitor.times import YEAR, nanoseconds

_ENOUGH = 0.25  # of a period, that must have been judged to give a rate
_TO_FOLLOW = 8  # readings


@dataclass(frozen=True)
class Reading:
    value: float
    time: int


@dataclass(frozen=True)
class Change:
    """Of the irreversible part. `rate` is its mean, a year, unless most of it came at once."""

    size: float
    rate: float | None
    noise: float  # of one reading. A smaller change is told only as being under it


@dataclass(frozen=True)
class Margin:
    """The least in the period, to the next limit; or, if negative, by how much the gravest was passed."""

    of: str
    level: str
    limit: float
    margin: float
    unit: str


@dataclass(frozen=True)
class Review:
    extremes: tuple[Reading, Reading] | None
    extremes_before: tuple[Reading, Reading] | None
    change: Change | None
    change_before: Change | None
    unconfirmed: float | None  # a departure past a limit, in last readings that may yet prove to be spikes
    margins: list[Margin]
    availability: Availability
    moved: float | None  # in the period: its `change` or, if it was not judged from the start, that of its movement
    total: float | None  # its movement since the datum, at the period's end

    @staticmethod
    def of(result: ChannelResult, outages: list[Outage], period: Period) -> "Review":
        alarms = result.own_alarms
        as_read = result.ordered[np.flatnonzero(result.is_sound)]
        rows = replace(as_read, observed=as_read.observed - zeros(result, as_read.times))
        past_a_limit = [
            alarm for alarm in alarms if alarm.cleared is None and alarm.kind == "limit" and alarm.limit == "departure"
        ]
        now, before = (_between(rows, *span) for span in ((period.start, period.end), (period.before, period.start)))
        margins = [
            margin
            for phase in phases_of(result)
            for margin in _margins(
                phase.settings, rows, as_read, max(period.start, phase.start), min(period.end, phase.end)
            )
        ]
        change, total = _change(rows, period.start, period.end), _movement_at(rows, period.end)
        was_judged = np.isfinite(now.irreversible[:1]).any()
        moved = None if total is None or not len(now.times) else total - (_movement_at(rows, period.start) or 0.0)
        return Review(
            _extremes(now),
            _extremes(before),
            change,
            _change(rows, period.before, period.start),
            past_a_limit[-1].size if past_a_limit and len(now.flags) and now.flags[-1] == Flag.OUTLIER else None,
            [
                min((margin for margin in margins if margin.of == kind), key=_urgency)
                for kind in dict.fromkeys(margin.of for margin in margins)
            ],
            Availability.of(outages, period.start, period.end),
            change.size if change and was_judged else moved,
            total,
        )


def zeros(result: ChannelResult, times: Ints) -> Floats:
    """What changes of sensor had added to the readings by those times. Limits on the value allow for it."""
    entries = (entry for entry in result.ledger if entry.channel == result.settings.name)
    steps = [(one.action.due, one.forgiven or 0.0) for one in entries if one.action.kind in ("rezero", "recalibrate")]
    steps += [(shift.time, shift.size) for shift in (result.learned.shifts if result.learned else ()) if shift.declared]
    added = np.zeros(len(times))
    for time, size in steps:
        added[times >= time] += size
    return added


def _between(rows: Predictions, start: int, end: int) -> Predictions:
    return rows[slice(*rows.times.searchsorted([start, end]))]


def _movement_at(rows: Predictions, time: int) -> float | None:
    """Without a spike: by the last readings before then or, if there are none, by the first."""
    known = Series(rows.times, rows.movement)[np.isfinite(rows.movement)]
    before, after = known.split(time)
    latest = before.values[-FOR_A_SPARSE_MEDIAN:] if len(before) else after.values[:FOR_A_SPARSE_MEDIAN]
    return float(np.median(latest)) if len(latest) else None


def _extremes(rows: Predictions) -> tuple[Reading, Reading] | None:
    if not len(rows.times):
        return None
    low, high = (
        Reading(float(rows.observed[row]), int(rows.times[row]))
        for row in (rows.observed.argmin(), rows.observed.argmax())
    )
    return low, high


def _change(rows: Predictions, start: int, end: int) -> Change | None:
    """From the last judged reading before it, so that the changes of periods in a row add up."""
    judged = np.flatnonzero(np.isfinite(rows.irreversible))
    times, values, sigmas = rows.times[judged], rows.irreversible[judged], rows.sigma[judged]
    first, after = times.searchsorted([start, end])
    if first == after:
        return None
    first, last = max(first - 1, 0), after - 1
    before, now = (_level_at_first(rows[judged[row : row + _TO_FOLLOW]]) for row in (first, last))
    size, span = now - before, int(times[last] - times[first])
    is_sudden = np.abs(np.diff(values[first:after])).max(initial=0) > abs(size) / 2
    has_rate = span >= _ENOUGH * (end - start) and not is_sudden
    return Change(size, size / span * YEAR if has_rate else None, float(sigmas[first:after].min()))


def _level_at_first(rows: Predictions) -> float:
    """The estimate follows a jump a batch late. Where it had yet to, take the later one that fits the reading."""
    corrected, estimates = rows.observed[0] - rows.reversible[0], rows.irreversible
    misfits = np.abs(corrected - estimates)
    return float(estimates[0 if misfits[0] <= tuning.SIGNIFICANT * rows.sigma[0] else misfits.argmin()])


def _margins(settings: ChannelSettings, rows: Predictions, as_read: Predictions, start: int, end: int) -> list[Margin]:
    """To the limits that were in force for that time."""
    now, limits, unit = _between(rows, start, end), settings.limits, settings.unit
    limited = (
        ("reading", limits.value, now.observed, unit),
        (
            "departure",
            limits.departure,
            _between(as_read, start, end).departure[now.flags != Flag.DRIVER_IN_DOUBT],
            unit,
        ),
        ("rate", settings.rate_limit, now.velocity, f"{unit} a year"),
        ("movement", limits.movement, now.movement, unit),
        ("peak", limits.peak, now.observed, unit),
        *((f"change in {limit.span}", limit, _changes(rows, now, limit), unit) for limit in limits.change),
    )
    return [margin for given in limited if (margin := _margin(*given))]


def _changes(rows: Predictions, now: Predictions, limit: ChangeLimit) -> Floats:
    if not len(now.times):
        return now.observed
    return now.observed - np.interp(now.times - nanoseconds(limit.over), rows.times, rows.observed)


def _urgency(margin: Margin) -> tuple[bool, float]:
    return not (margin.level == "red" and margin.margin < 0), margin.margin


def _margin(name: str, limit: Limit, values: Floats, unit: str) -> Margin | None:
    if not len(values := values[np.isfinite(values)]):
        return None
    margins = []
    for level, band in (("amber", limit.amber), ("red", limit.red)):
        if band:
            margin, edge = min((float(values.min()) - band[0], band[0]), (band[1] - float(values.max()), band[1]))
            margins.append(Margin(name, level, edge, margin, unit))
    passed = [margin for margin in margins if margin.margin < 0]
    return passed[-1] if passed else next(iter(margins), None)
