"""What an operator does to a site from the command line: leave a request in its store, and await the reply."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from adapters.errors import InputError
from adapters.site import Site
from adapters.store.archive import Archive
from adapters.store.database import connect, reading
from adapters.store.lock import is_locked
from adapters.store.notes import Notes
from monitor import Action, ActionTaken
from monitor.intake.sequencer import EARLIEST
from monitor.times import SECOND, iso

if TYPE_CHECKING:
    from adapters.daemon.requests import Entered

T = TypeVar("T")

PATIENCE, PATIENCE_WITH_THE_PAST = 60.0, 1800.0  # seconds


def waited_for(site: Site, outcome: Callable[[], T | None], seconds: float) -> T:
    """Work goes through the store, so no port is opened. With no daemon running, it is carried out here."""
    deadline = time.monotonic() + seconds
    while not (found := outcome()):
        if time.monotonic() > deadline:
            raise OSError("the daemon has not finished. The request is stored, and it will carry it out when it can")
        if not is_locked(site.site.state_dir):
            from adapters.daemon.offline import carry_out  # it loads the models

            carry_out(site)
        time.sleep(0.02)
    return found


def wait_for_the_past(site: Site) -> None:
    """Until all that has been asked for by now has been judged again."""

    def waiting() -> set[int]:
        with reading(site.site.state_dir) as database:
            return {number for number, *_ in Notes(database).waiting_revisions()}

    asked = waiting()
    waited_for(site, lambda: not asked & waiting(), PATIENCE_WITH_THE_PAST)


def _request(site: Site, asked: "Action | Entered") -> tuple[str, int]:
    """The reply, and the number of the journal's last entry before it."""
    with closing(connect(site.site.state_dir, write=True)) as database:
        notes = Notes(database)
        before = notes.last_entry
        request = notes.request(asked.model_dump_json())
        done, reply = waited_for(site, lambda: notes.take_reply(request), PATIENCE)
    if not done:
        raise InputError(reply)
    return reply, before


def _outcome(site: Site, after: int) -> tuple[list[ActionTaken], list[str]]:
    """Once the past has been judged again: the ledger's entries and the latest news since that entry of the journal."""
    from adapters.store.results import Results

    wait_for_the_past(site)
    with reading(site.site.state_dir) as database:
        results = Results(database)
        news = [f"{change.alarm.id} {change.change}: {change.alarm.message}" for change in results.changes(after)]
        return results.ledger(after), news[-10:]


def enter(site: Site, entered: "Entered") -> str:
    reply, before = _request(site, entered)
    return "\n".join([reply, *_outcome(site, before)[1]])


def act(site: Site, action: Action) -> str:
    reply, before = _request(site, action)
    if not action.changes_a_model:
        return reply
    from adapters.daemon.reviser import REVISER

    ledger, news = _outcome(site, before)
    entries = [entry.message for entry in ledger if entry.action.time == action.time or entry.action.by == REVISER]
    return "\n".join([*(entries or [reply]), *news])


def after_last_reading(site: Site, signal: str) -> str:
    with reading(site.site.state_dir) as database:
        last = max(Archive(database).last(signal), EARLIEST)
    return iso(last - last % SECOND + SECOND)
