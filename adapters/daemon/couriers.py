"""Delivery from the outbox. Each sink has a thread of its own, so one that is down holds up nothing else."""

import json
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

from adapters.daemon.on_call import sink_of
from adapters.daemon.problems import Problems
from adapters.errors import InputError, UnavailableError
from adapters.notify import sending
from adapters.site import InfluxSection, NotifySection, SiteSection, secret
from adapters.store.database import connect, transaction
from adapters.store.notes import Notes
from adapters.store.outbox import Outbox

log = logging.getLogger(__name__)

_IDLE, _FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 0.25, 0.5, 30.0, 3600.0  # seconds
_QUIET_SECONDS = 600
_NOTICES_AT_ONCE = 1000


@dataclass(frozen=True)
class Sink:
    """`send` takes parcels' bodies, and returns what will never be taken, with reasons. If it raises, all are kept."""

    name: str
    send: Callable[[list[str]], list[tuple[str, str]]]
    at_once: int
    gather: float = 0.0  # seconds to wait for more before sending


def influx_sink(settings: InfluxSection, name: str) -> Sink:
    from adapters.influx.writer import LINES_AT_ONCE, Writer

    writer = Writer(settings)
    return Sink(name, lambda bodies: writer.write("\n".join(bodies).split("\n")), LINES_AT_ONCE)


def notify_sink(settings: NotifySection, site: SiteSection, problems: Problems) -> Sink:
    secret(settings.url_env, settings.url_file)

    def send(bodies: list[str]) -> list[tuple[str, str]]:
        fault = sending.send(settings, site.name, [json.loads(body) for body in bodies], site.state_dir / "pagers")
        problems.note(f"{sink_of(settings)}, in part", fault and f"{sink_of(settings)}: {fault}")
        return []

    return Sink(sink_of(settings), send, _NOTICES_AT_ONCE, settings.group_for.total_seconds())


class Courier(Thread):
    """`passing` are bodies that are not worth storing or, on a full disk, cannot be. Only the latest few are kept."""

    def __init__(self, sink: Sink, folder: Path, problems: Problems) -> None:
        super().__init__(name=sink.name, daemon=True)
        self.sink, self._problems, self.passing = sink, problems, deque[str](maxlen=8)
        self._database, self._stopping = connect(folder, write=True), Event()
        self._database.execute("PRAGMA synchronous = NORMAL")  # a deletion that is lost only repeats a delivery
        self._outbox, self._through, self._quiet_until = Outbox(self._database), 0, 0.0

    def run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            try:
                if not self._deliver() and self._stopping.wait(_IDLE):
                    self._deliver()
                    return
                pause = _FIRST_PAUSE
            except Exception as error:
                if not isinstance(error, UnavailableError | InputError) and pause == _FIRST_PAUSE:
                    log.exception("%s failed", self.name)
                self._problems.note(self.name, f"{self.name}: {error} (it is kept, and sent later)")
                asked = min(error.retry_after, _LONGEST_ASKED) if isinstance(error, UnavailableError) else 0
                if self._stopping.wait(max(pause, asked)):
                    return
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _deliver(self) -> bool:
        if not (self.passing or self._outbox.next(self.name, self._through, 1)):
            return False
        self._stopping.wait(self.sink.gather)
        parcels = self._outbox.next(self.name, self._through, self.sink.at_once)
        passing = list(self.passing)
        rejected = self.sink.send([*(parcel.body for parcel in parcels), *passing])
        self._problems.note(self.name, None)
        for body in passing:
            with suppress(ValueError):
                self.passing.remove(body)
        if rejected and time.monotonic() >= self._quiet_until:
            log.error("%s refused %d points, which are set aside: %s", self.name, len(rejected), rejected[0][1])
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
        if parcels or rejected:
            self._through = parcels[-1].id if parcels else self._through
            with suppress(sqlite3.OperationalError), transaction(self._database):  # a full disk: deleted next time
                notes = Notes(self._database)
                notes.set_aside(time.time_ns(), ((self.name, reason, line.encode()) for line, reason in rejected))
                notes.count({"points_refused": len(rejected)})
                self._outbox.delivered(self.name, self._through)
        return True

    def stop(self) -> None:
        self._stopping.set()
