"""A site's journal: every input that its `Monitor` had, in order. Feeding it again gives the same history."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from adapters.errors import InputError
from monitor import Action, Event, Monitor, Series, Settings
from monitor.learning.baseline import BaselineError, Fitted
from monitor.state import fit_from_plain, fit_to_plain

FORMAT = 1
_MARK = "deformon_journal"

Kind = Literal["state", "settings", "history", "seeded", "resume", "readings", "unstamped", "tick", "action", "install"]


@dataclass(frozen=True)
class Entry:
    """`clock` is the gateway's. `history` is readings from files; `state` begins a journal whose start was pruned."""

    kind: Kind
    clock: int
    body: Any = None
    readings: Mapping[str, Series] = field(default_factory=dict)


def settings_entry(clock: int, settings: Settings, discard: Iterable[str] = ()) -> Entry:
    return Entry("settings", clock, {"settings": settings.model_dump(mode="json"), "discard": sorted(discard)})


def install_entry(clock: int, channel: str, fit: Fitted | BaselineError) -> Entry:
    """With the fit itself, so that neither a restart nor a replay has to repeat it."""
    return Entry("install", clock, {"channel": channel, "fit": fit_to_plain(fit)})


def begin(entry: Entry) -> Monitor:
    """From a journal's first entry."""
    if entry.kind == "state":
        return Monitor.restore(entry.body, defer_fits=True)
    return Monitor(entry.body["settings"], defer_fits=True)


def apply(monitor: Monitor, entry: Entry) -> list[Event]:
    match entry.kind:
        case "settings":
            return monitor.reconfigure(Settings.model_validate(entry.body["settings"]), entry.body["discard"])
        case "history":
            return monitor.take(entry.readings)
        case "seeded":
            return monitor.flush()
        case "resume":
            monitor.resume(entry.clock)
        case "readings":
            return monitor.take(entry.readings, entry.clock)
        case "unstamped":
            return monitor.take_unstamped(entry.readings, entry.clock)
        case "tick":
            return monitor.tick(entry.clock)
        case "action":
            return monitor.act(Action.model_validate(entry.body))
        case "install" if entry.body["channel"] in monitor.jobs:
            return monitor.install(entry.body["channel"], fit_from_plain(entry.body["fit"]))
    return []


def write_journal(path: Path, entries: Iterable[Entry]) -> int:
    """One JSON object a line. Returns how many readings were written."""
    count = 0
    with path.open("w", encoding="utf-8") as file:
        print(json.dumps({_MARK: FORMAT}), file=file)
        for entry in entries:
            readings = {name: [own.times.tolist(), own.values.tolist()] for name, own in entry.readings.items()}
            line = {"kind": entry.kind, "clock": entry.clock, "body": entry.body, "readings": readings}
            print(json.dumps({key: own for key, own in line.items() if own not in (None, {})}, default=list), file=file)
            count += sum(map(len, entry.readings.values()))
    return count


def is_journal(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(32)


def read_journal(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                own = json.loads(line)
                if number > 1:
                    pairs = own.get("readings", {}).items()
                    readings = {name: Series(np.array(t, np.int64), np.array(v, float)) for name, (t, v) in pairs}
                    entry = Entry(own["kind"], own["clock"], own.get("body"), readings)
                elif own[_MARK] > FORMAT:
                    raise InputError(f"the journal has format {own[_MARK]}, from a newer deformon")
            except InputError:
                raise
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(f", line {number}: the journal is damaged or cut off. Export it again") from None
            if number > 1:
                yield entry
