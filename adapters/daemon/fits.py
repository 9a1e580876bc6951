"""The fits that are due, one at a time, on another thread. Only that channel's readings wait for one."""

import time
from collections.abc import Collection
from concurrent.futures import Future
from dataclasses import replace

from adapters.daemon import host
from adapters.daemon.background import in_background
from adapters.daemon.engine import Engine
from adapters.journal.entries import install_entry
from adapters.store.histories import Histories
from monitor import Event
from monitor.learning.baseline import FitJob
from monitor.learning.fitted import BaselineError, Fitted


class Fitter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._running: tuple[str, Future[Fitted | BaselineError]] | None = None

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def step(self, now: int) -> list[Event]:
        events = []
        if self._running and self._running[1].done():
            (channel, result), self._running = self._running, None
            events = self._install(channel, result.result(), now)
        if not self._running and (job := self._next()):
            host.return_free_memory()
            self._running = job.settings.name, in_background(job.run)
        return events

    def drop(self, channels: Collection[str]) -> None:
        """Abandon a running fit of those channels, which a revision has replaced."""
        if self._running and self._running[0] in channels:
            self._running = None

    def run_all(self) -> None:
        """Run every due fit on this thread, as a command does while no daemon runs."""
        while job := self._next():
            self._install(job.settings.name, job.run(), time.time_ns())

    def _install(self, channel: str, fit: Fitted | BaselineError, now: int) -> list[Event]:
        with self._engine.transaction():
            return self._engine.record(install_entry(now, channel, fit))

    def _next(self) -> FitJob | None:
        """A first baseline is left to the revision that its channel waits for, which has more of its readings."""
        if not (jobs := self._engine.monitor.jobs):
            return None
        outdated = {name for wanted in self._engine.past.wanted().values() for name in wanted.names}
        if not (job := next((job for name, job in jobs.items() if job.since or name not in outdated), None)):
            return None
        return replace(job, history=Histories(self._engine.database).whole(job.settings.name, job.history))
