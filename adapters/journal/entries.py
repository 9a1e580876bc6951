"""A site's journal: every input that its `Monitor` had, in order. Feeding it again gives the same history."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from adapters.errors import InputError
from adapters.journal import revised
from monitor import Action, Event, Monitor, Series, Settings, StateError
from monitor.errors import require_keys
from monitor.learning.fitted import BaselineError, Fitted
from monitor.monitor import METHOD
from monitor.saved.schema import VERSION
from monitor.saved.state import fit_from_plain, fit_to_plain, from_plain, to_plain

FORMAT = 3
_MARK = "deformon_journal"
_UNSTATED = {1: {"method": 1, "format": 1}}  # by the journal's format: what its lines leave out
_REQUIRED, _OPTIONAL = {"kind", "clock", "method", "format"}, {"body", "readings"}

Kind = Literal[
    "state", "settings", "history", "seeded", "resume", "readings", "unstamped", "tick", "action", "install",
    "filed", "revision", "trouble",
]  # fmt: skip
WITH_READINGS = ("history", "readings", "unstamped", "filed")
KINDS = get_args(Kind)
BODY_KEYS = {
    "settings": {"settings", "discard"},
    "install": {"channel", "fit"},
    "revision": revised.KEYS,
    "trouble": {"kind", "subject", "text"},
}


@dataclass(frozen=True)
class Entry:
    """`clock` is the gateway's, `method` the one that judged the entry, and `format` the version of its body's schema.

    `history` is readings from files, and so is `filed`, but those wait for a `revision` to judge them. A `state` begins
    a journal whose start was pruned, and marks each upgrade.
    """

    kind: Kind
    clock: int
    body: Any = None
    readings: Mapping[str, Series] = field(default_factory=dict)
    method: int = METHOD
    format: int = VERSION

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise StateError(f'the journal has an entry of the unknown kind "{self.kind}"')
        if self.format > VERSION or self.method > METHOD:
            raise StateError("the journal has entries from a newer deformon")
        if self.kind in BODY_KEYS:
            require_keys("the journal", self.body, BODY_KEYS[self.kind])

    @property
    def settings(self) -> Settings:
        settings: Settings = from_plain("settings", self.body["settings"], self.format)
        return settings

    @property
    def action(self) -> Action:
        action: Action = from_plain("action", self.body, self.format)
        return action


def settings_entry(clock: int, settings: Settings, discard: Iterable[str] = ()) -> Entry:
    return Entry("settings", clock, {"settings": to_plain("settings", settings), "discard": sorted(discard)})


def install_entry(clock: int, channel: str, fit: Fitted | BaselineError) -> Entry:
    """The entry of a finished fit. It holds the fit, so that neither a restart nor a replay has to repeat it."""
    return Entry("install", clock, {"channel": channel, "fit": fit_to_plain(fit)})


def trouble_entry(clock: int, kind: str, subject: str, text: str | None) -> Entry:
    return Entry("trouble", clock, {"kind": kind, "subject": subject, "text": text})


def begin(entry: Entry) -> Monitor:
    """The monitor that a journal's first entry, or any `state`, describes."""
    if entry.kind == "state":
        return Monitor.restore(entry.body, defer_fits=True, recording=True)
    if entry.kind != "settings":
        raise StateError("the journal's beginning is missing")
    return Monitor(entry.settings, defer_fits=True, recording=True)


def apply(monitor: Monitor, entry: Entry) -> list[Event]:
    """Give the entry to the monitor, and return its events.

    Another method may have had no refit where this one has, and its fits are of no use to this one. So for an entry
    of another method, due refits are run at once.
    """
    events = _apply(monitor, entry)
    while entry.method != METHOD and (refits := [job for job in monitor.jobs.values() if job.since]):
        events += [event for job in refits for event in monitor.install(job.settings.name, job.run())]
    return events


def _apply(monitor: Monitor, entry: Entry) -> list[Event]:
    match entry.kind:
        case "settings":
            return monitor.reconfigure(entry.settings, entry.body["discard"])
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
            return monitor.carry_out(entry.action)
        case "revision":
            return revised.apply_revision(monitor, entry.body, entry.format)
        case "trouble":
            return monitor.trouble(**entry.body, now=entry.clock)
        case "install" if job := monitor.jobs.get(entry.body["channel"]):
            fit = fit_from_plain(entry.body["fit"], entry.format) if entry.method == METHOD else job.run()
            return monitor.install(job.settings.name, fit)
    return []


def write_journal(path: Path, entries: Iterable[Entry]) -> int:
    """Write the entries, one JSON object a line. Returns how many readings were written."""
    count = 0
    with path.open("w", encoding="utf-8") as file:
        print(json.dumps({_MARK: FORMAT}), file=file)
        for entry in entries:
            readings = {
                name: [series.times.tolist(), series.values.tolist()] for name, series in entry.readings.items()
            }
            line = vars(entry) | {"readings": readings}
            print(
                json.dumps({key: value for key, value in line.items() if value not in (None, {})}, default=list),
                file=file,
            )
            count += sum(map(len, entry.readings.values()))
    return count


def is_journal(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(32)


def read_journal(path: Path, kinds: Collection[Kind] = KINDS) -> Iterator[Entry]:
    """The lines of other `kinds` are passed over unparsed."""
    unwanted = tuple(f'{{"kind": "{kind}"'.encode() for kind in KINDS if kind not in kinds)
    with path.open("rb") as file:
        number = 1
        try:
            if (version := json.loads(file.readline())[_MARK]) > FORMAT:
                raise InputError(f"the journal has format {version}, from a newer deformon")
            for line in file:
                number += 1
                if not line.startswith(unwanted):
                    yield _entry(_UNSTATED.get(version, {}) | json.loads(line))
        except InputError:
            raise
        except StateError as error:
            raise InputError(f", line {number}: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f", line {number}: the journal is damaged or cut off. Export it again") from None


def _entry(line: dict[str, Any]) -> Entry:
    require_keys("the journal", line, _REQUIRED, _OPTIONAL)
    pairs = line.pop("readings", {}).items()
    return Entry(**line, readings={name: Series(np.array(t, np.int64), np.array(v, float)) for name, (t, v) in pairs})
