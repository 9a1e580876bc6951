"""Reading a store, whether or not its daemon runs."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from adapters.errors import InputError
from adapters.outcome import Collector, Outcome, owned_by
from adapters.store.database import connect, damaged
from adapters.store.inputs import Inputs
from adapters.store.results import Results
from monitor import Flag, Monitor, StateError
from monitor.times import NEVER


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """The store as it is at this moment, however long the reading takes."""
    with closing(connect(folder, write=False)) as database:
        database.execute("BEGIN")
        yield database


def load_monitor(database: sqlite3.Connection, folder: Path) -> Monitor | None:
    try:
        return Inputs(database).load()
    except StateError as error:
        raise InputError(f"the store in {folder} was left as it is: {error}") from None
    except (zlib.error, ValueError, KeyError) as error:
        raise damaged(folder, error) from None


def outcomes(database: sqlite3.Connection, monitor: Monitor, start: int, end: int) -> Iterator[Outcome]:
    """Each channel from `start` to before `end`, with the alarms that stood in that time as they stood at its end."""
    results, collector, owners = Results(database), Collector(), owned_by(monitor.settings.channels)
    changes = results.changes(end)
    over = {change.alarm.id for change in changes if (change.alarm.cleared or NEVER) < start}
    collector.add([*(change for change in changes if change.alarm.id not in over), *results.ledger(end)])
    for status in monitor.status():
        collector.add(results.of_channel(status.channel, start, end))
        is_past = end <= (status.last_reading or 0)
        outcome = collector.outcome(monitor, status, owners[status.channel], current=not is_past)
        if is_past:
            flags = outcome.predictions.flags
            blind = not len(flags) or flags[-1] in (Flag.NO_DRIVER, Flag.SENSOR)
            outcome.status = replace(status, state="blind" if blind else "healthy")
            outcome.learned = outcome.learned if outcome.learned and outcome.learned.last < end else None
        yield outcome
