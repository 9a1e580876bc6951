"""What an operator does to a site from the command line: act on it, and seed it from files."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from adapters.daemon.engine import Engine, open_engine
from adapters.errors import InputError
from adapters.journal import Entry, install_entry
from adapters.replay.tasks import in_stretches
from adapters.site import Site
from adapters.store.database import LockedError, connect, is_locked
from adapters.store.notes import Notes
from monitor import Action, AlarmChange, Series
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.times import spoken

_PATIENCE = 60.0  # seconds


def act(site: Site, action: Action) -> str:
    """The request goes through the store, so no port is opened. With no daemon running, it is carried out here."""
    folder, deadline = site.site.state_dir, time.monotonic() + _PATIENCE
    with closing(connect(folder, write=True)) as database:
        notes = Notes(database)
        request = notes.request(action.model_dump_json())
        while not (reply := notes.take_reply(request)):
            if time.monotonic() > deadline:
                raise OSError("the daemon does not answer. The request is stored, and it will carry it out when it can")
            if not is_locked(folder):
                with suppress(LockedError), open_engine(site, adopt=False) as engine:
                    with engine.transaction():
                        engine.record(Entry("resume", time.time_ns()))
                    engine.answer_requests()
            time.sleep(0.05)
    if not reply[0]:
        raise InputError(reply[1])
    return reply[1]


def seed(site: Site, readings: Mapping[str, Series], progress: Callable[[int], object]) -> None:
    """Nobody is called for the past, only for alarms that still stand at its end."""
    for name, series in readings.items():
        if len(series) and series.times[-1] > time.time_ns() + CLOCK_SLACK:
            raise InputError(
                f'"{name}" has a reading at {spoken(int(series.times[-1]))}, in the future, which would make '
                "every live reading late. Check --timezone and this machine's clock"
            )
    with open_engine(site) as engine:
        if engine.notes.counters().get("readings", 0) > (engine.notes.fact("seeded") or 0):
            raise InputError(f"the store in {site.site.state_dir} has live readings. History can seed only a new site")
        engine.is_seeding = True
        for part in in_stretches(readings):
            rows = [(name, *row) for name, own in part.items() for row in own.pairs()]
            with engine.transaction():
                engine.record(Entry("history", time.time_ns()), rows)
                engine.notes.state("seeded", engine.notes.counters()["readings"])
            _fit_all(engine)
            progress(len(rows))
        with engine.transaction():
            engine.record(Entry("seeded", time.time_ns()))
        _fit_all(engine)
        with engine.transaction():
            for alarm in engine.monitor.alarms():
                engine.announce(AlarmChange(alarm.raised, "raised", alarm.state == "raised", alarm), time.time_ns())


def _fit_all(engine: Engine) -> None:
    while job := engine.next_fit():
        entry = install_entry(time.time_ns(), job.settings.name, job.run())
        with engine.transaction():
            engine.record(entry)
    engine.tidy()
