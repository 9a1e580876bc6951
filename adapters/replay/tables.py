"""The CSV files of a replay, written a channel at a time."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from adapters.summary.channel_result import ChannelResult
from monitor import Alarm, AlarmChange, Predictions
from monitor.arrays import Floats, Ints
from monitor.events import ALARM_TIMES, FLAG_NAMES
from monitor.times import SECOND, iso

MOTION = ("reversible", "irreversible", "velocity", "velocity_error", "movement")
PREDICTIONS = ("time", "channel", "observed", "predicted", "sigma", "departure", "innovation", "flag", *MOTION)
BATCHES = ("time", "channel", "statistic", "dof", "lower", "upper", "verdict", "outliers")
ALARMS = (
    "id",
    "channel",
    "class",
    "kind",
    "level",
    "raised",
    "cleared",
    "onset",
    "size",
    "rate",
    "message",
    "size_error",
    "rate_error",
    "onset_earliest",
    "onset_latest",
    "course",
    "failure",
    "incident",
    "event_size",
    "first_onset",
    "peak_level",
    "peak_size",
    "limit",
    "limit_value",
    "ending",
    "decided_by",
    "successor",
    "failure_earliest",
    "failure_latest",
)
TRANSITIONS = ("time", "change", "calls", "state", *(name for name in ALARMS if name not in ("raised", "cleared")))
TIMES = ("time", *ALARM_TIMES)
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


def part_name(driver: str) -> str:
    return f"from {driver}" if driver != "season" else "from season (driver)"


def parts_of(result: ChannelResult) -> dict[str, Floats]:
    """The columns that add up to `reversible`, and the reading at the reference conditions."""
    rows, names = result.predictions, [*map(part_name, result.settings.drivers), "from season"]
    swings = rows.parts.sum(axis=1)
    return {"corrected": rows.observed - swings, "reference": rows.reversible - swings} | dict(
        zip(names, rows.parts.T, strict=True)
    )


def prediction_heading(drivers: Sequence[str]) -> list[str]:
    return [*PREDICTIONS, "corrected", "reference", *map(part_name, drivers), "from season"]


def prediction_rows(result: ChannelResult, drivers: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """`drivers` are all that the table has a column for."""
    name, rows, parts = as_text(result.settings.name), result.predictions, parts_of(result)
    further = prediction_heading(drivers)[len(PREDICTIONS) :]
    columns = [(parts.get(name), 7 if name.startswith("from") else 14) for name in further]
    for start in range(0, len(rows.times), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        cells = [repeat("") if values is None else _figures(values[part], digits) for values, digits in columns]
        yield from zip(*_prediction_columns(name, rows, part), *cells, strict=False)


def begin_results(folder: Path, drivers: Sequence[str]) -> None:
    write_rows(folder / "predictions.csv", [prediction_heading(drivers)])
    write_rows(folder / "batches.csv", [BATCHES])


def add_results(folder: Path, result: ChannelResult, drivers: Sequence[str]) -> None:
    name = as_text(result.settings.name)
    write_rows(folder / "predictions.csv", prediction_rows(result, drivers), True)
    batches = (
        (iso(b.time), name, f"{b.statistic:.6g}", b.dof, f"{b.lower:.6g}", f"{b.upper:.6g}", b.verdict, b.outliers)
        for b in result.batches
    )
    write_rows(folder / "batches.csv", batches, True)


def _prediction_columns(name: str, rows: Predictions, part: slice) -> tuple[list[Any], ...]:
    observed, predicted = rows.observed[part], rows.predicted[part]
    return (
        stamps(rows.times[part]),
        [name] * len(observed),
        observed.tolist(),
        _figures(predicted, 14),  # a coordinate of millions of metres still needs its tenth of a millimetre
        _figures(rows.sigma[part], 7),
        _figures(observed - predicted, 10),
        _figures(rows.innovation[part], 7),
        FLAG_NAMES[rows.flags[part]].tolist(),
        _figures(rows.reversible[part], 14),
        *(_figures(getattr(rows, name)[part], 7) for name in MOTION[1:]),
    )


def alarm_fields(alarm: Alarm) -> dict[str, Any]:
    return vars(alarm) | {"class": alarm.category}


def transition_fields(change: AlarmChange) -> dict[str, Any]:
    return alarm_fields(change.alarm) | {"time": change.time, "change": change.change, "calls": change.calls}


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in TIMES:
        return iso(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return as_text(value) if isinstance(value, str) else f"{value:.6g}"


def write_alarms(folder: Path, alarms: list[Alarm], changes: list[AlarmChange]) -> None:
    tables = (
        ("alarms.csv", ALARMS, map(alarm_fields, alarms)),
        ("transitions.csv", TRANSITIONS, map(transition_fields, changes)),
    )
    for file, columns, rows in tables:
        write_rows(folder / file, [columns, *([_cell(name, row[name]) for name in columns] for row in rows)])
