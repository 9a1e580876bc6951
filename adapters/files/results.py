"""The CSV files of a replay, written a channel at a time."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from adapters.channel_result import ChannelResult
from monitor import Alarm, Predictions
from monitor.arrays import Floats, Ints
from monitor.events import FLAG_NAMES
from monitor.times import SECOND, iso

PREDICTIONS = ("time", "channel", "observed", "predicted", "sigma", "departure", "innovation", "flag")
BATCHES = ("time", "channel", "statistic", "dof", "lower", "upper", "verdict", "outliers")
ALARMS = ("id", "channel", "class", "kind", "level", "raised", "cleared", "onset", "size", "rate", "message")
_ROWS_AT_ONCE = 10_000


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; a leading apostrophe keeps it text."""
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text


def stamps(times: Ints) -> list[str]:
    if (times % SECOND).any():
        return list(map(iso, times.tolist()))
    return [f"{text}Z" for text in np.datetime_as_string(times.view("datetime64[ns]"), "s").tolist()]


def _figures(values: Floats, digits: int) -> list[str]:
    return [f"{value:.{digits}g}" if value == value else "" for value in values.tolist()]


def write_rows(path: Path, rows: Iterable[Iterable[Any]], append: bool = False) -> None:
    with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def begin_results(folder: Path) -> None:
    write_rows(folder / "predictions.csv", [PREDICTIONS])
    write_rows(folder / "batches.csv", [BATCHES])


def add_results(folder: Path, result: ChannelResult) -> None:
    name, rows = as_text(result.settings.name), result.predictions
    for start in range(0, len(rows.times), _ROWS_AT_ONCE):
        write_rows(folder / "predictions.csv", _prediction_rows(name, rows, slice(start, start + _ROWS_AT_ONCE)), True)
    batches = (
        (iso(b.time), name, f"{b.statistic:.6g}", b.dof, f"{b.lower:.6g}", f"{b.upper:.6g}", b.verdict, b.outliers)
        for b in result.batches
    )
    write_rows(folder / "batches.csv", batches, True)


def _prediction_rows(name: str, rows: Predictions, part: slice) -> Iterable[Iterable[Any]]:
    observed, predicted = rows.observed[part], rows.predicted[part]
    return zip(
        stamps(rows.times[part]),
        [name] * len(observed),
        observed.tolist(),
        _figures(predicted, 14),  # a coordinate of millions of metres still needs its tenth of a millimetre
        _figures(rows.sigma[part], 7),
        _figures(observed - predicted, 10),
        _figures(rows.innovation[part], 7),
        FLAG_NAMES[rows.flags[part]].tolist(),
        strict=True,
    )


def write_alarms(folder: Path, alarms: list[Alarm]) -> None:
    rows = (
        (
            *map(as_text, (alarm.id, alarm.channel, alarm.category, alarm.kind, alarm.level)),
            *("" if time is None else iso(time) for time in (alarm.raised, alarm.cleared, alarm.onset)),
            *("" if size is None else f"{size:.6g}" for size in (alarm.size, alarm.rate)),
            as_text(alarm.message),
        )
        for alarm in alarms
    )
    write_rows(folder / "alarms.csv", [ALARMS, *rows])
