"""What an operator does to a site from the command line: act on it, and seed it from files."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import TypeVar

from adapters.daemon.engine import Engine
from adapters.daemon.fits import Fitter
from adapters.daemon.opening import open_engine
from adapters.daemon.requests import Entered, answer_requests
from adapters.daemon.reviser import REVISER, Reviser
from adapters.errors import InputError
from adapters.journal.entries import Entry
from adapters.site import Site
from adapters.site.swaps import diverted, with_swaps
from adapters.store.archive import Archive
from adapters.store.database import NAME, LockedError, connect, is_locked, transaction
from adapters.store.deliveries import Deliveries
from adapters.store.inputs import Inputs
from adapters.store.notes import Notes
from adapters.store.reader import reading
from adapters.store.results import Results
from adapters.store.revisions import Revisions
from monitor import Action, AlarmChange, Series
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.readings import in_stretches
from monitor.times import SECOND, iso, spoken

T = TypeVar("T")

_PATIENCE, _PATIENCE_WITH_THE_PAST = 60.0, 1800.0  # seconds
_DELIVERED_AT_ONCE = 20_000  # readings


def _waited_for(site: Site, outcome: Callable[[], T | None], seconds: float) -> T:
    """Work goes through the store, so no port is opened. With no daemon running, it is carried out here."""
    deadline = time.monotonic() + seconds
    while not (found := outcome()):
        if time.monotonic() > deadline:
            raise OSError("the daemon has not finished. The request is stored, and it will carry it out when it can")
        if not is_locked(site.site.state_dir):
            with suppress(LockedError), open_engine(site, adopt=False) as engine:
                with engine.transaction():
                    engine.record(Entry("resume", time.time_ns()))
                while answer_requests(engine):
                    engine.tidy()
                Reviser(engine).run_all()
                _fit_all(engine)
        time.sleep(0.05)
    return found


def _wait_for_the_past(site: Site) -> None:
    """Until all that has been asked for by now has been judged again."""

    def waiting() -> set[int]:
        with reading(site.site.state_dir) as database:
            return {number for number, *_ in Revisions(database).waiting()}

    asked = waiting()
    _waited_for(site, lambda: not asked & waiting(), _PATIENCE_WITH_THE_PAST)


def _request(site: Site, asked: Action | Entered) -> tuple[str, int]:
    """The reply, and the number of the journal's last entry before it."""
    with closing(connect(site.site.state_dir, write=True)) as database:
        notes, before = Notes(database), Inputs(database).last
        request = notes.request(asked.model_dump_json())
        done, reply = _waited_for(site, lambda: notes.take_reply(request), _PATIENCE)
    if not done:
        raise InputError(reply)
    return reply, before


def _news(results: Results, after: int) -> list[str]:
    return [f"{change.alarm.id} {change.change}: {change.alarm.message}" for change in results.changes(after)][-10:]


def make_the_store(site: Site) -> None:
    """Where no daemon has done so."""
    with suppress(LockedError), open_engine(site):
        pass


def enter(site: Site, entered: Entered) -> str:
    reply, before = _request(site, entered)
    _wait_for_the_past(site)
    with reading(site.site.state_dir) as database:
        return "\n".join([reply, *_news(Results(database), before)])


def act(site: Site, action: Action) -> str:
    reply, before = _request(site, action)
    if not action.changes_a_model:
        return reply
    _wait_for_the_past(site)
    with reading(site.site.state_dir) as database:
        results = Results(database)
        ledger = results.ledger(after=before)
        entries = [entry.message for entry in ledger if entry.action.time == action.time or entry.action.by == REVISER]
        return "\n".join([*(entries or [reply]), *_news(results, before)])


def after_last_reading(site: Site, signal: str) -> str:
    with reading(site.site.state_dir) as database:
        last = max(Archive(database).last(signal), EARLIEST)
    return iso(last - last % SECOND + SECOND)


def seed(
    site: Site, used: Mapping[str, Series], spare: Mapping[str, Series], progress: Callable[[int], object]
) -> None:
    """`spare` are the signals that no channel uses."""
    for name, series in used.items():
        if len(series) and series.times[-1] > time.time_ns() + CLOCK_SLACK:
            raise InputError(
                f'"{name}" has a reading at {spoken(int(series.times[-1]))}, in the future, which would make '
                "every live reading late. Check --timezone and this machine's clock"
            )
    with suppress(LockedError), open_engine(site) as engine:
        if engine.notes.counters().get("readings", 0) <= (engine.notes.fact("seeded") or 0):
            _seed_a_new_site(engine, used, spare, progress)
            return
    _deliver(site, {**spare, **used}, progress)


def _deliver(site: Site, readings: Mapping[str, Series], progress: Callable[[int], object]) -> None:
    """They join the archive, and the channels are judged again."""
    folder = site.site.state_dir
    _waited_for(site, lambda: (folder / NAME).exists(), _PATIENCE)
    with closing(connect(folder, write=True)) as database:
        deliveries = Deliveries(database)
        for part in in_stretches(readings, _DELIVERED_AT_ONCE // len(readings) + 1):
            with transaction(database):
                deliveries.add(part)
            progress(sum(map(len, part.values())))
        _waited_for(site, lambda: not deliveries.any, _PATIENCE_WITH_THE_PAST)
    _wait_for_the_past(site)


def _seed_a_new_site(
    engine: Engine, used: Mapping[str, Series], spare: Mapping[str, Series], progress: Callable[[int], object]
) -> None:
    """Nobody is called for the past, only for alarms that still stand at its end."""
    engine.is_seeding, swaps = True, engine.monitor.swaps
    used, spare = with_swaps(swaps, used, spare), diverted(swaps, spare)[1]
    for part in in_stretches({**spare, **used}):
        rows = [(name, *row) for name in used for row in part[name].pairs()]
        with engine.transaction():
            engine.record(Entry("history", time.time_ns()), rows)
            engine.keep_spare({name: part[name] for name in spare})
            engine.notes.state("seeded", engine.notes.counters().get("readings", 0))
        _fit_all(engine)
        progress(sum(map(len, part.values())))
    with engine.transaction():
        engine.record(Entry("seeded", time.time_ns()))
    Reviser(engine).run_all()
    _fit_all(engine)
    with engine.transaction():
        for alarm in engine.monitor.alarms():
            engine.outlet.announce(AlarmChange(alarm.raised, "raised", alarm.state == "raised", alarm), time.time_ns())


def _fit_all(engine: Engine) -> None:
    Fitter(engine).run_all()
    engine.tidy()
