"""Predictions as the packed rows in which they are stored."""

import numpy as np

from monitor import Predictions

_FIGURES = ("observed", "predicted", "sigma", "innovation", "plain")
_MOTION = ("reversible", "irreversible", "velocity", "velocity_error")
_FIRST_ROW = [("times", "<i8"), *((name, "<f8") for name in _FIGURES), ("flags", "u1")]
ROW = np.dtype([*_FIRST_ROW, ("reversible", "<f8"), *((name, "<f4") for name in _MOTION[1:])])
_MOTION_SINCE = 3  # the format whose rows first held it


def row_of(version: int) -> np.dtype:
    return ROW if version >= _MOTION_SINCE else np.dtype(_FIRST_ROW)


def as_rows(predictions: Predictions) -> np.ndarray:
    rows = np.empty(len(predictions.times), ROW)
    for name in ("times", *_FIGURES, "flags", *_MOTION):
        rows[name] = getattr(predictions, name)
    return rows


def as_predictions(channel: str, rows: np.ndarray) -> Predictions:
    figures = {name: rows[name] for name in _FIGURES}
    figures |= {name: rows[name].astype(float) if rows.dtype == ROW else np.full(len(rows), np.nan) for name in _MOTION}
    return Predictions(channel, rows["times"], flags=rows["flags"].astype(np.int8), **figures)
