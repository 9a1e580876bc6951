"""Becoming a store's one writer, under the site file as it is now."""

import logging
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from threading import Event

from adapters.daemon import host
from adapters.daemon.changes import adopt_settings
from adapters.daemon.engine import Engine
from adapters.daemon.on_call import told_of_problems
from adapters.daemon.status import RESTORED, restored_text, system_fields
from adapters.errors import InputError, UnavailableError
from adapters.journal.entries import trouble_entry
from adapters.notify import sending
from adapters.site import Site
from adapters.store import database as store
from adapters.store.backup import BACKED_UP
from adapters.store.lock import lock

log = logging.getLogger(__name__)

_RETRY = 5.0  # seconds


@contextmanager
def open_engine(site: Site, discard: Iterable[str] = (), rename: bool = False, adopt: bool = True) -> Iterator[Engine]:
    """Lock and open the site's store. It is left with a snapshot, so that an upgrade has nothing to redo."""
    folder = site.site.state_dir
    with lock(folder):
        store.create(folder)
        with closing(store.connect(folder, write=True, is_writer=True)) as database:
            engine = Engine(site, database)
            if adopt:
                adopt_settings(engine, discard, rename)
            _tell_of_a_restore(engine)
            yield engine
            engine.snapshot()


def _tell_of_a_restore(engine: Engine) -> None:
    if made := engine.notes.fact(BACKED_UP):
        with engine.transaction():
            engine.record(trouble_entry(time.time_ns(), RESTORED, "the store", restored_text(made)))
            engine.notes.state(BACKED_UP, None)


def wait_for_room(site: Site, stop: Event) -> None:
    """On a full disk the store cannot even be opened, so people are told without it."""
    folder, untold = site.site.state_dir, None
    cause = f"the disk of {folder} is full, so the daemon cannot start. Nothing is watched until there is room"
    while folder.exists() and shutil.disk_usage(folder).free < store.ROOM:
        if untold is None:
            log.error("%s", cause)
            untold = list(told_of_problems(site.notify))
        host.tell_systemd(f"READY=1\nWATCHDOG=1\nSTATUS={cause}")
        for people in untold[:]:
            try:
                sending.send(people, site.site.name, [system_fields(site.site.name, cause)])
                untold.remove(people)
            except (InputError, UnavailableError) as error:
                log.debug("%s: %s", people.name, error)
        if stop.wait(_RETRY):
            raise OSError(cause)
