"""A channel's readings and alarms as the page's plots take them."""

from base64 import b64encode
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from adapters.report.thinning import kept_rows
from adapters.summary.channel import ChannelSummary
from adapters.summary.channel_result import ChannelResult
from adapters.summary.clock import Clock
from adapters.summary.outages import EXCLUDED
from adapters.summary.projection import Projection
from adapters.summary.review import zeros
from adapters.summary.stages import Phase, phases_of
from monitor import AlarmChange, Flag, Predictions
from monitor.arrays import Floats
from monitor.figures import decimals_for
from monitor.times import DAY, NEVER

_MILLISECOND = 10**6
_SINGLE_DIGITS = 4  # that single precision holds beyond a figure's two
_GAP = 6  # usual intervals, across which no line is drawn
_FOR_THE_SAMPLE = 4  # it gets one row for so many of the readings'


def _packed(values: Any, kind: str = "<f4") -> str:
    return b64encode((np.clip(values, -1e30, 1e30) if kind == "<f4" else values).astype(kind).tobytes()).decode()


def plot_data(result: ChannelResult, channel: ChannelSummary, most: int, clock: Clock) -> dict[str, Any]:
    """Readings are given as differences from `centre`, which single precision holds well."""
    settings = result.settings
    movement = [change for change in result.changes if change.alarm.category == "movement"]
    first = int(result.ordered.times.searchsorted(channel.span[0] if channel.span else NEVER))
    rows = result.ordered[first:]
    is_borne_out = (rows.flags == Flag.OUTLIER) & result.is_sound[first:]
    rows = replace(rows, flags=np.where(is_borne_out, Flag.OK, rows.flags).astype(rows.flags.dtype))
    kept, stretch = kept_rows(rows, most, {change.alarm.onset for change in movement})
    shown, steps = rows[kept], np.diff(rows.times[:100_000])
    centre, step = (float(np.median(values)) if len(values) else 0.0 for values in (shown.observed, steps))
    offsets = zeros(result, shown.times)
    figures = {
        "observed": shown.observed - centre,
        "departure": shown.departure,
        "sigma": shown.sigma,
        "reversible": shown.reversible - offsets - centre,
        "irreversible": shown.irreversible,
        "velocity": shown.velocity,
        "velocityError": shown.velocity_error,
    }
    if settings.drivers and result.learned:
        figures |= {f"part{index}": part for index, part in enumerate(shown.parts.T)}
    headings = filter(None, (Projection.of(alarm, channel) for alarm in channel.standing))
    unwatched = channel.availability.longest
    phases = phases_of(result)
    if settings.stages or settings.position or any(limit.movement.is_set for limit in settings.all_limits):
        figures["movement"] = shown.movement
    return {
        "name": settings.name,
        "unit": settings.unit,
        "centre": centre,
        "decimals": _SINGLE_DIGITS
        + decimals_for(float(np.quantile(np.abs(figures["observed"]), 0.99) if len(kept) else 0)),
        "thinned": len(kept) < len(rows.times),
        "step": step / DAY,
        "gap": max(_GAP * step, 2.5 * stretch) / _MILLISECOND,
        "time": _packed(clock.plotted(shown.times), "<f8"),
        "flag": _packed(shown.flags, "u1"),
        "figures": {name: _packed(values) for name, values in figures.items()},
        "zeros": [[int(row), offsets[row]] for row in np.flatnonzero(np.diff(offsets, prepend=np.nan) != 0)],
        "sample": _sample(result, rows, centre, most // _FOR_THE_SAMPLE, clock),
        "baseline": [clock.at(learned.first), clock.at(learned.last)] if (learned := result.learned) else None,
        "phases": [
            _phase(phase, rows, clock)
            for phase in phases
            if len(kept) and phase.start <= rows.times[-1] and phase.end > rows.times[0]
        ],
        "levels": _levels(movement, clock),
        "unwatched": [
            [clock.at(outage.start), clock.at(outage.end), outage.reason == EXCLUDED] for outage in unwatched
        ],
        "parts": [*settings.drivers, "the season"] if "part0" in figures else [],
        "heading": next((_heading(heading, clock) for heading in headings), None),
        "forecast": _forecast(movement, result, clock),
    }


def _heading(heading: Projection, clock: Clock) -> dict[str, Any]:
    return {"time": [clock.at(time) for time in heading.times], "size": heading.sizes, "error": heading.errors}


def _phase(phase: Phase, rows: Predictions, clock: Clock) -> dict[str, Any]:
    """Its `limits` are by panel."""
    limits = phase.settings.limits
    panels = {
        "observed": (limits.value, limits.peak),
        "departure": (limits.departure,),
        "velocity": (phase.settings.rate_limit,),
        "movement": (limits.movement,),
    }
    return {
        "name": phase.name,
        "from": clock.at(max(phase.start, int(rows.times[0]))),
        "to": clock.at(min(phase.end, int(rows.times[-1]))),
        "envelope": phase.envelope,
        "limits": {
            name: [
                [level, edge] for limit in limits for level in ("amber", "red") for edge in getattr(limit, level) or ()
            ]
            for name, limits in panels.items()
        },
    }


def _sample(result: ChannelResult, rows: Predictions, centre: float, most: int, clock: Clock) -> dict[str, Any] | None:
    """The fit where there is no prediction, and readings with their drivers: spread evenly, and the latest."""
    if not (sample := result.sample) or not len(rows.times):
        return None
    shown = np.flatnonzero((sample.times >= rows.times[0]) & (sample.times <= rows.times[-1]))
    is_learned = rows.flags[rows.times.searchsorted(sample.times[shown])] == Flag.LEARNING
    fitted = shown[is_learned & np.isfinite(sample.fit[shown])]
    misfit: Floats = np.abs(sample.values - sample.fit)[fitted]
    fitted = fitted[:: len(fitted) // most + 1]
    spread = np.unique(np.linspace(0, len(sample.times) - 1, most // 2).astype(int))
    spread = np.union1d(spread, shown[-most // 10 :])
    spread = spread[(sample.times[spread] <= rows.times[-1]) & bool(sample.drivers)]
    return {
        "fitTime": _packed(clock.plotted(sample.times[fitted]), "<f8"),
        "fit": _packed(sample.fit[fitted] - centre),
        "misfit": _packed((sample.values - sample.fit)[fitted]),
        "band": float(np.quantile(misfit, 0.95)) if len(misfit) else 0,
        "time": _packed(clock.plotted(sample.times[spread]), "<f8"),
        "values": _packed(sample.values[spread] - centre),
        "drivers": [_packed(driver[spread]) for driver in sample.drivers.values()],
    }


def _levels(changes: list[AlarmChange], clock: Clock) -> list[dict[str, Any]]:
    """Each alarm's time at each of its levels, the gravest last. One that was withdrawn has none."""
    spans = []
    for _, of_one_alarm in groupby(sorted(changes, key=lambda change: change.alarm.id), lambda change: change.alarm.id):
        told = list(of_one_alarm)
        last = told[-1].alarm
        starts = [next(run) for _, run in groupby(told, lambda change: change.alarm.level)]
        times = [last.raised, *(min(change.time, last.cleared or NEVER) for change in starts[1:]), last.cleared]
        for change, start, end in zip(starts, times, times[1:], strict=False):
            level = "withdrawn" if last.state == "withdrawn" else change.alarm.level
            spans.append({"level": level, "from": clock.at(start or 0), "to": end and clock.at(end)})
    return sorted(spans, key=lambda span: ("withdrawn", "yellow", "amber", "red").index(str(span["level"])))


def _forecast(changes: list[AlarmChange], result: ChannelResult, clock: Clock) -> dict[str, Any] | None:
    """Of the latest acceleration: since when to show it, and the time of failure as last forecast."""
    standing = [alarm for alarm in result.alarms if alarm.cleared is None and alarm.course == "accelerating"]
    if not (told := [change for change in changes if change.alarm.course == "accelerating"]):
        return None
    alarm = standing[-1] if standing else told[-1].alarm
    return {
        "from": clock.at(alarm.onset),
        "made": None if standing else clock.at(told[-1].time),
        "failure": alarm.failure and clock.at(alarm.failure),
        "sign": 1 if (alarm.rate or 0) >= 0 else -1,
    }
