"""A channel's readings as the page's plots take them: thinned so that every extreme stays, and packed."""

from base64 import b64encode
from typing import Any

import numpy as np

from adapters.outcome import Outcome
from monitor import Flag
from monitor.arrays import Floats, Ints
from monitor.events import FLAG_NAMES

_MILLISECOND = 10**6


def extremes(times: Ints, columns: list[Floats], most: int) -> tuple[Ints, float]:
    """At most about `most` rows: each column's lowest and highest in each of equal stretches, and their length.

    `times` are in order. NaN is no value.
    """
    if len(times) <= most:
        return np.arange(len(times)), 0.0
    edges = np.linspace(times[0], times[-1], max(most // (2 * len(columns)), 2), endpoint=False)
    starts = np.unique(np.append(0, times.searchsorted(edges.astype(np.int64))))
    starts = starts[starts < len(times)]
    sizes, kept = np.diff(starts, append=len(times)), [np.array([0, len(times) - 1])]
    for column in columns:
        for reduce in (np.fmin, np.fmax):
            rows = np.flatnonzero(column == reduce.reduceat(column, starts).repeat(sizes))
            kept.append(rows[np.unique(starts.searchsorted(rows, "right"), return_index=True)[1]])
    return np.unique(np.concatenate(kept)), float(edges[1] - edges[0])


def _packed(values: Any, kind: str) -> str:
    return b64encode(np.asarray(values).astype(kind).tobytes()).decode()


def plot_data(outcome: Outcome, most: int) -> dict[str, Any]:
    """Readings are given as differences from `centre`, which single precision holds well enough."""
    rows, limits = outcome.predictions, outcome.settings.limits
    order = slice(None) if (np.diff(rows.times) >= 0).all() else rows.times.argsort(kind="stable")
    times, observed, departure = rows.times[order], rows.observed[order], rows.departure[order]
    flags, innovation = rows.flags[order], rows.innovation[order]
    sound = np.where((flags == Flag.OUTLIER) | (flags == Flag.SENSOR), np.nan, departure)
    kept, stretch = extremes(times, [observed, departure, sound, innovation], most)
    centre, step = (float(np.median(own)) if len(own) else 0.0 for own in (observed, np.diff(times)))
    batches = np.array([(b.statistic / b.dof, b.lower / b.dof, b.upper / b.dof) for b in outcome.batches]).reshape(
        -1, 3
    )
    ends = np.array([batch.time for batch in outcome.batches], np.int64)
    tested = extremes(ends, [batches[:, 0]], most // 10)[0]
    figures = {
        "observed": observed[kept] - centre,
        "departure": departure[kept],
        "sigma": rows.sigma[order][kept],
        "innovation": innovation[kept],
        **dict(zip(("statistic", "lower", "upper"), batches[tested].T, strict=True)),
    }
    return {
        "unit": outcome.settings.unit,
        "centre": centre,
        "thinned": len(kept) < len(times),
        "gap": max(6 * step, 2.5 * stretch) / _MILLISECOND,
        "time": _packed(times[kept] / _MILLISECOND, "<f8"),
        "batchTime": _packed(ends[tested] / _MILLISECOND, "<f8"),
        "flag": _packed(flags[kept], "u1"),
        "flagNames": FLAG_NAMES.tolist(),
        "figures": {name: _packed(np.clip(values, -1e30, 1e30), "<f4") for name, values in figures.items()},
        "baseline": [time / _MILLISECOND for time in (own.first, own.last)] if (own := outcome.learned) else None,
        "limits": {key: getattr(limits, key).model_dump(exclude_none=True) for key in ("value", "departure")},
        "alarms": [
            {
                "level": alarm.level,
                "onset": alarm.onset / _MILLISECOND,
                "raised": alarm.raised / _MILLISECOND,
                "cleared": alarm.cleared and alarm.cleared / _MILLISECOND,
            }
            for alarm in outcome.alarms
            if alarm.category == "movement"
        ],
    }
