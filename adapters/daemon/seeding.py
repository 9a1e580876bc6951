"""Giving a site past readings from files."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from adapters.daemon.engine import Engine
from adapters.daemon.offline import fit_all
from adapters.daemon.opening import open_engine
from adapters.daemon.operator import PATIENCE, PATIENCE_WITH_THE_PAST, wait_for_the_past, waited_for
from adapters.daemon.reviser import Reviser
from adapters.errors import InputError
from adapters.journal.entries import Entry
from adapters.site import Site
from adapters.site.swaps import diverted, with_swaps
from adapters.store.database import NAME, connect, transaction
from adapters.store.deliveries import Deliveries
from adapters.store.lock import LockedError
from monitor import AlarmChange, Series
from monitor.intake.sequencer import CLOCK_SLACK
from monitor.readings import in_stretches
from monitor.times import spoken

_DELIVERED_AT_ONCE = 20_000  # readings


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
    waited_for(site, lambda: (folder / NAME).exists(), PATIENCE)
    with closing(connect(folder, write=True)) as database:
        deliveries = Deliveries(database)
        for part in in_stretches(readings, _DELIVERED_AT_ONCE // len(readings) + 1):
            with transaction(database):
                deliveries.add(part)
            progress(sum(map(len, part.values())))
        waited_for(site, lambda: not deliveries.any, PATIENCE_WITH_THE_PAST)
    wait_for_the_past(site)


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
        fit_all(engine)
        progress(sum(map(len, part.values())))
    with engine.transaction():
        engine.record(Entry("seeded", time.time_ns()))
    Reviser(engine).run_all()
    fit_all(engine)
    with engine.transaction():
        for alarm in engine.monitor.alarms():
            engine.outlet.announce(AlarmChange(alarm.raised, "raised", alarm.state == "raised", alarm), time.time_ns())
