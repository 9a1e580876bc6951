"""Signals as one long table, in the format that a file's name asks for."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from adapters.errors import InputError
from adapters.files.account import Signal
from adapters.replay.tables import as_text, stamps, write_rows
from adapters.site import AgsSection
from adapters.store.archive import Archive
from adapters.summary.period import AskedPeriod
from monitor import Settings
from monitor.times import NEVER

FORMATS = (".ags", ".parquet", ".csv")


def stored_signals(database: Connection, settings: Settings, asked: AskedPeriod) -> Iterator[tuple[str, Signal]]:
    """The measured ones, as they were measured."""
    archive, units = Archive(database), settings.units
    for name in settings.signal_names:
        yield name, Signal(archive.between(name, asked.start or -NEVER, asked.end or NEVER), units.get(name, ""))


def write_readings(path: Path, signals: Iterable[tuple[str, Signal]], site: str, ags: AgsSection) -> int:
    """Returns how many. The file appears whole, or not at all."""
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise InputError(f"--out {path}: its name must end in one of {', '.join(FORMATS)}")
    counts, draft = list[int](), path.with_name(f"{path.name}.new")

    def counted() -> Iterator[tuple[str, Signal]]:
        for name, signal in (named for named in signals if len(named[1].readings)):
            counts.append(len(signal.readings))
            yield name, signal
        if not counts:
            raise InputError("there are no readings to write")

    try:
        if suffix == ".ags":
            from adapters.exports.ags import write_ags

            write_ags(draft, counted(), site, ags)
        elif suffix == ".parquet":
            from adapters.exports.parquet import write_tables

            write_tables(draft, (_columns(*named) for named in counted()))
        else:
            write_rows(draft, chain([("time", "signal", "value", "unit")], *(_rows(*named) for named in counted())))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return sum(counts)


def _columns(name: str, signal: Signal) -> dict[str, np.ndarray | list[str]]:
    times, count = signal.readings.times.view("datetime64[ns]"), len(signal.readings)
    return {"time": times, "signal": [name] * count, "value": signal.readings.values, "unit": [signal.unit] * count}


def _rows(name: str, signal: Signal) -> Iterator[tuple[str, str, float, str]]:
    readings = signal.readings
    return zip(
        stamps(readings.times),
        repeat(as_text(name)),
        readings.values.tolist(),
        repeat(as_text(signal.unit)),
        strict=False,
    )
