"""The daemon's work, done by a command while no daemon runs."""

import time
from contextlib import suppress

from adapters.daemon.engine import Engine
from adapters.daemon.fits import Fitter
from adapters.daemon.opening import open_engine
from adapters.daemon.requests import answer_requests
from adapters.daemon.reviser import Reviser
from adapters.journal.entries import Entry
from adapters.site import Site
from adapters.store.lock import LockedError


def carry_out(site: Site) -> None:
    """All that waits in the store."""
    with suppress(LockedError), open_engine(site, adopt=False) as engine:
        with engine.transaction():
            engine.record(Entry("resume", time.time_ns()))
        while answer_requests(engine):
            engine.tidy()
        Reviser(engine).run_all()
        fit_all(engine)


def make_the_store(site: Site) -> None:
    """Create the site's store, unless it exists or a daemon has it."""
    with suppress(LockedError), open_engine(site):
        pass


def fit_all(engine: Engine) -> None:
    Fitter(engine).run_all()
    engine.tidy()
