"""Predictions as the packed rows in which they are stored."""

from functools import cache

import numpy as np

from monitor import Predictions

_FIGURES = ("observed", "predicted", "sigma", "innovation", "plain")
_MOTION = ("reversible", "irreversible", "velocity", "velocity_error", "movement")
_AS_LARGE_AS_A_READING = ("observed", "predicted", "plain", "reversible")  # so they need all their digits
_FIRST_ROW = [("times", "<i8"), *((name, "<f8") for name in _FIGURES), ("flags", "u1")]
_WITH_MOTION = [*_FIRST_ROW, ("reversible", "<f8"), *((name, "<f4") for name in _MOTION[1:-1])]
EARLIER = {1: np.dtype(_FIRST_ROW), 5: np.dtype(_WITH_MOTION)}  # by the format of the state


@cache
def row_with(parts: int) -> np.dtype:
    """Today's. Each row begins with the number of its parts, so that any run of them can be read alone."""
    figures = [(name, "<f8" if name in _AS_LARGE_AS_A_READING else "<f4") for name in (*_FIGURES, *_MOTION)]
    return np.dtype([("count", "u1"), ("times", "<i8"), ("flags", "u1"), *figures, ("parts", "<f4", (parts,))])


def row_of(version: int, body: bytes) -> np.dtype:
    return EARLIER[version] if version in EARLIER else row_with(body[0])


def as_rows(predictions: Predictions) -> np.ndarray:
    rows = np.empty(len(predictions.times), row_with(count := predictions.parts.shape[1]))
    rows["count"] = count
    for name in ("times", *_FIGURES, "flags", *_MOTION, "parts"):
        rows[name] = getattr(predictions, name)
    return rows


def as_predictions(channel: str, rows: np.ndarray) -> Predictions:
    stored = rows.dtype.names or ()
    figures = {name: rows[name].astype(float) for name in _FIGURES}
    figures |= {name: rows[name].astype(float) if name in stored else np.full(len(rows), np.nan) for name in _MOTION}
    figures["parts"] = rows["parts"].astype(float) if "parts" in stored else np.empty((len(rows), 0))
    return Predictions(channel, rows["times"], flags=rows["flags"].astype(np.int8), **figures)
