"""Predictions as the packed rows in which they are stored."""

import numpy as np

from monitor import Predictions

_FIGURES = ("observed", "predicted", "sigma", "innovation", "plain")
_MOTION = ("reversible", "irreversible", "velocity", "velocity_error", "movement")
_FIRST_ROW = [("times", "<i8"), *((name, "<f8") for name in _FIGURES), ("flags", "u1")]
_WITH_MOTION = [*_FIRST_ROW, ("reversible", "<f8"), *((name, "<f4") for name in _MOTION[1:-1])]
ROW = np.dtype([*_WITH_MOTION, ("movement", "<f4")])
_EARLIER = {1: np.dtype(_FIRST_ROW), 5: np.dtype(_WITH_MOTION)}  # by the format of the state


def row_of(version: int) -> np.dtype:
    return _EARLIER.get(version, ROW)


def as_rows(predictions: Predictions) -> np.ndarray:
    rows = np.empty(len(predictions.times), ROW)
    for name in ("times", *_FIGURES, "flags", *_MOTION):
        rows[name] = getattr(predictions, name)
    return rows


def as_predictions(channel: str, rows: np.ndarray) -> Predictions:
    figures = {name: rows[name] for name in _FIGURES}
    figures |= {
        name: rows[name].astype(float) if name in (rows.dtype.names or ()) else np.full(len(rows), np.nan)
        for name in _MOTION
    }
    return Predictions(channel, rows["times"], flags=rows["flags"].astype(np.int8), **figures)
