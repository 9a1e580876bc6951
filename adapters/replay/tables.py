"""The CSV files of a replay, written a channel at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adapters.summary.channel_result import ChannelResult
from monitor import Alarm, AlarmChange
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
# Any other figure has 7 digits. A coordinate of millions of metres needs 14, for its tenth of a millimetre.
_FORMATS = {"observed": "%r", "departure": "%.10g", "flag": "%s"}
_FORMATS |= dict.fromkeys(("predicted", "reversible", "corrected", "reference"), "%.14g")


def as_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; a leading apostrophe keeps it text."""
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text


def stamps(times: Ints) -> list[str]:
    if (times % SECOND).any():
        return list(map(iso, times.tolist()))
    return [f"{text}Z" for text in np.datetime_as_string(times.view("datetime64[ns]"), "s").tolist()]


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


def csv_line(cells: Iterable[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def prediction_lines(result: ChannelResult, drivers: Sequence[str]) -> Iterator[str]:
    """As CSV, many lines at a time. `drivers` are all that the table has a column for.

    One format for all of a line's figures spares a call for each.
    """
    rows, headings = result.predictions, prediction_heading(drivers)[2:]
    columns = {name: getattr(rows, name) for name in PREDICTIONS[2:] if name != "flag"} | parts_of(result)
    filled = [name for name in headings if name in columns or name == "flag"]
    figures = ",".join(_FORMATS.get(name, "%.7g") if name in filled else "" for name in headings)
    channel = csv_line([as_text(result.settings.name)]).removesuffix("\n")
    for start in range(0, len(rows.times), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        cells = [(FLAG_NAMES[rows.flags[part]] if name == "flag" else columns[name][part]).tolist() for name in filled]
        lines = zip(stamps(rows.times[part]), zip(*cells, strict=True), strict=True)
        yield "".join([f"{stamp},{channel},{(figures % row).replace('nan', '')}\n" for stamp, row in lines])


def begin_results(folder: Path, drivers: Sequence[str]) -> None:
    write_rows(folder / "predictions.csv", [prediction_heading(drivers)])
    write_rows(folder / "batches.csv", [BATCHES])


def add_results(folder: Path, result: ChannelResult, drivers: Sequence[str]) -> None:
    name = as_text(result.settings.name)
    with (folder / "predictions.csv").open("a", encoding="utf-8", newline="") as file:
        file.writelines(prediction_lines(result, drivers))
    batches = (
        (iso(b.time), name, f"{b.statistic:.6g}", b.dof, f"{b.lower:.6g}", f"{b.upper:.6g}", b.verdict, b.outliers)
        for b in result.batches
    )
    write_rows(folder / "batches.csv", batches, True)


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
