"""A channel's readings as the page's plots take them: thinned so that every extreme stays, and packed."""

from base64 import b64encode
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from adapters.channel_result import ChannelResult
from monitor import Flag, Predictions
from monitor.arrays import Floats, Ints
from monitor.events import FLAG_NAMES

_MILLISECOND = 10**6


def extremes(times: Ints, columns: Callable[[slice], list[Floats]], most: int) -> tuple[Ints, float]:
    """At most about `most` rows: each column's lowest and highest in each of equal stretches, and their length.

    `times` are in order. `columns` gives those of some rows, so that none is ever held whole. NaN is no value.
    """
    if len(times) <= most:
        return np.arange(len(times)), 0.0
    edges = np.linspace(times[0], times[-1], max(most // (2 * len(columns(slice(0)))), 2), endpoint=False)
    starts, kept = np.unique([0, *times.searchsorted(edges.astype(np.int64)), len(times)]).tolist(), {0, len(times) - 1}
    for start, end in pairwise(starts):
        table = np.array(columns(slice(start, end)))
        for sign in (1, -1):
            kept.update((start + np.where(np.isnan(table), np.inf, sign * table).argmin(axis=1)).tolist())
    return np.array(sorted(kept)), float(edges[1] - edges[0])


def _plotted(rows: Predictions) -> list[Floats]:
    """The departure counts twice, so that an outlier does not crowd out the extremes of the sound readings."""
    faulty = (rows.flags == Flag.OUTLIER) | (rows.flags == Flag.SENSOR)
    return [rows.observed, rows.departure, np.where(faulty, np.nan, rows.departure), rows.innovation]


def _packed(values: Any, kind: str) -> str:
    return b64encode(np.asarray(values).astype(kind).tobytes()).decode()


def plot_data(result: ChannelResult, most: int) -> dict[str, Any]:
    """Readings are given as differences from `centre`, which single precision holds well enough."""
    rows, limits = result.predictions, result.settings.limits
    if (rows.times[1:] < rows.times[:-1]).any():
        rows = rows[rows.times.argsort(kind="stable")]
    kept, stretch = extremes(rows.times, lambda part: _plotted(rows[part]), most)
    shown, steps = rows[kept], np.diff(rows.times[:100_000])
    centre, step = (float(np.median(own)) if len(own) else 0.0 for own in (shown.observed, steps))
    batches = np.array([(b.statistic / b.dof, b.lower / b.dof, b.upper / b.dof) for b in result.batches]).reshape(-1, 3)
    ends = np.array([batch.time for batch in result.batches], np.int64)
    tested = extremes(ends, lambda part: [batches[part, 0]], most // 10)[0]
    figures = {
        "observed": shown.observed - centre,
        "departure": shown.departure,
        "sigma": shown.sigma,
        "innovation": shown.innovation,
        **dict(zip(("statistic", "lower", "upper"), batches[tested].T, strict=True)),
    }
    return {
        "unit": result.settings.unit,
        "centre": centre,
        "thinned": len(kept) < len(rows.times),
        "gap": max(6 * step, 2.5 * stretch) / _MILLISECOND,
        "time": _packed(shown.times / _MILLISECOND, "<f8"),
        "batchTime": _packed(ends[tested] / _MILLISECOND, "<f8"),
        "flag": _packed(shown.flags, "u1"),
        "flagNames": FLAG_NAMES.tolist(),
        "figures": {name: _packed(np.clip(values, -1e30, 1e30), "<f4") for name, values in figures.items()},
        "baseline": [time / _MILLISECOND for time in (own.first, own.last)] if (own := result.learned) else None,
        "limits": {key: getattr(limits, key).model_dump(exclude_none=True) for key in ("value", "departure")},
        "alarms": [
            {
                "level": alarm.level,
                "onset": alarm.onset / _MILLISECOND,
                "raised": alarm.raised / _MILLISECOND,
                "cleared": alarm.cleared and alarm.cleared / _MILLISECOND,
            }
            for alarm in result.alarms
            if alarm.category == "movement"
        ],
    }
