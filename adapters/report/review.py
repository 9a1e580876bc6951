"""What the owner is told of one channel in a period: its extremes, its lasting movement, and its margins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adapters.channel_result import ChannelResult
from adapters.period import Period
from adapters.report.outages import Availability, Outage
from monitor import Flag, Predictions
from monitor.arrays import Floats, Ints, Mask
from monitor.settings import Limit
from monitor.times import YEAR

_SPIKE = 2  # outliers in a row, at most, that are taken for no movement
_ENOUGH = 0.25  # of a period, that must have been judged to give a rate


@dataclass(frozen=True)
class Reading:
    value: float
    time: int


@dataclass(frozen=True)
class Change:
    """Of the irreversible part. `rate` is its mean, a year."""

    size: float
    rate: float | None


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
    margins: list[Margin]
    availability: Availability

    @staticmethod
    def of(result: ChannelResult, rows: Predictions, outages: list[Outage], period: Period) -> "Review":
        """The `rows` are its own, in order."""
        rows, settings = rows[np.flatnonzero(are_sound(rows.flags))], result.settings
        now, before = (_between(rows, *own) for own in ((period.start, period.end), (period.before, period.start)))
        judged = now.flags != Flag.DRIVER_IN_DOUBT
        limited = (
            ("reading", settings.limits.value, now.observed - zeros(result, now.times), settings.unit),
            ("departure", settings.limits.departure, now.departure[judged], settings.unit),
            ("rate", settings.rate_limit, now.velocity, f"{settings.unit} a year"),
        )
        return Review(
            _extremes(now),
            _extremes(before),
            _change(rows, period.start, period.end),
            _change(rows, period.before, period.start),
            [margin for own in limited if (margin := _margin(*own))],
            Availability.of(outages, period.start, period.end),
        )


def are_sound(flags: NDArray[np.int8]) -> Mask:
    """All but faulty and excluded readings, and lone spikes."""
    is_outlier = flags == Flag.OUTLIER
    runs = np.cumsum(~is_outlier)
    is_spike = is_outlier & (np.bincount(runs, is_outlier)[runs] <= _SPIKE) & (runs < runs.max(initial=0))
    sound: Mask = ~is_spike & ~np.isin(flags, (Flag.SENSOR, Flag.EXCLUDED))
    return sound


def zeros(result: ChannelResult, times: Ints) -> Floats:
    """What changes of sensor had added to the readings by those times. Limits on the value allow for it."""
    own = (entry for entry in result.ledger if entry.channel == result.settings.name)
    steps = [(one.action.due, one.forgiven or 0.0) for one in own if one.action.kind in ("rezero", "recalibrate")]
    steps += [(shift.time, shift.size) for shift in (result.learned.shifts if result.learned else ()) if shift.declared]
    added = np.zeros(len(times))
    for time, size in steps:
        added[times >= time] += size
    return added


def _between(rows: Predictions, start: int, end: int) -> Predictions:
    return rows[slice(*rows.times.searchsorted([start, end]))]


def _extremes(rows: Predictions) -> tuple[Reading, Reading] | None:
    if not len(rows.times):
        return None
    low, high = (
        Reading(float(rows.observed[own]), int(rows.times[own]))
        for own in (rows.observed.argmin(), rows.observed.argmax())
    )
    return low, high


def _change(rows: Predictions, start: int, end: int) -> Change | None:
    """From the last judged reading before it, so that the changes of periods in a row add up."""
    known = np.isfinite(rows.irreversible)
    times, values = rows.times[known], rows.irreversible[known]
    first, after = times.searchsorted([start, end])
    if first == after:
        return None
    first, last = max(first - 1, 0), after - 1
    size, span = float(values[last] - values[first]), int(times[last] - times[first])
    return Change(size, size / span * YEAR if span >= _ENOUGH * (end - start) else None)


def _margin(name: str, limit: Limit, values: Floats, unit: str) -> Margin | None:
    if not len(values := values[np.isfinite(values)]):
        return None
    margins = []
    for level, band in (("amber", limit.amber), ("red", limit.red)):
        if band:
            margin, edge = min((float(values.min()) - band[0], band[0]), (band[1] - float(values.max()), band[1]))
            margins.append(Margin(name, level, edge, margin, unit))
    passed = [own for own in margins if own.margin < 0]
    return passed[-1] if passed else next(iter(margins), None)
