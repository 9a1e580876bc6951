"""What judging a part's past again came to, as the body of a journal entry. No restart or replay repeats it."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np

from adapters.journal.rows import as_predictions, as_rows, row_of
from monitor import ActionTaken, AlarmChange, BatchTest, Event, Monitor, Predictions, Refitted
from monitor.events import Superseded
from monitor.revising.merge import Scope
from monitor.saved.migrations import Subject
from monitor.saved.state import from_plain, to_plain
from monitor.times import NEVER

KEYS = {"names", "signals", "state", "superseded", "predictions", "records"}

_SUBJECTS: dict[type, Subject] = {
    BatchTest: "batch test",
    Refitted: "refit",
    ActionTaken: "ledger entry",
    AlarmChange: "alarm change",
}


def as_body(scope: Scope, state: list[dict[str, Any]], events: Iterable[Event], void_from: int) -> dict[str, Any]:
    """Earlier results go from each channel's first new one on, or from `void_from` if that is before."""
    rows: dict[str, list[Predictions]] = {}
    records = []
    for event in events:
        if isinstance(event, Predictions):
            rows.setdefault(event.channel, []).append(event)
        elif subject := _SUBJECTS.get(type(event)):
            records.append([subject, to_plain(subject, event)])
    superseded = dict.fromkeys(scope.names if void_from < NEVER else (), void_from)
    superseded |= {name: min(int(row[0].times[0]), void_from) for name, row in rows.items()}
    return {
        "names": sorted(scope.names),
        "signals": sorted(scope.signals),
        "state": state,
        "superseded": superseded,
        "predictions": {
            name: b64encode(as_rows(Predictions.join(name, row)).tobytes()).decode() for name, row in rows.items()
        },
        "records": records,
    }


def apply_revision(monitor: Monitor, body: dict[str, Any], version: int) -> list[Event]:
    events: list[Event] = [Superseded(name, since) for name, since in body["superseded"].items()]
    for name, text in body["predictions"].items():
        rows = np.frombuffer(packed := b64decode(text), row_of(version, packed))
        events += [as_predictions(name, rows[start : start + 1000]) for start in range(0, len(rows), 1000)]
    records = [from_plain(subject, plain, version) for subject, plain in body["records"]]
    return events + monitor.graft(body["state"], Scope(body["names"], body["signals"]), records)
