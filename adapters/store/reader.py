"""Reading a store, whether or not its daemon runs."""

import sqlite3
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from adapters.errors import InputError
from adapters.site import Site
from adapters.store.database import damaged
from adapters.store.histories import LATEST, Histories
from adapters.store.inputs import Inputs
from adapters.store.results import Results
from adapters.summary.channel_result import ChannelResult, Collector, Source, owned_by
from monitor import Monitor, Settings, StateError


def load_monitor(database: sqlite3.Connection, folder: Path) -> Monitor | None:
    try:
        return Inputs(database).load()
    except StateError as error:
        raise InputError(f"the store in {folder} was left as it is: {error}") from None
    except (zlib.error, ValueError, KeyError) as error:
        raise damaged(folder, error) from None


def require_own_store(stored: Settings, site: Site) -> None:
    if stored.site != site.site.name:
        raise InputError(
            f'the store in {site.site.state_dir} is that of the site "{stored.site}". Give each site its own '
            "state_dir or, if it was renamed, run once with --rename"
        )


def channel_results(database: sqlite3.Connection, monitor: Monitor, start: int, end: int) -> Iterator[ChannelResult]:
    """Each channel's readings from `start` to before `end`, and its alarms as they stood then."""
    histories = Histories(database)
    results = results_of(database, monitor, monitor.settings.watched, start, end)
    for status in monitor.status():
        history = monitor.histories[status.channel]
        histories.give_back({status.channel: history}, LATEST)
        yield next(results).until(end)
        history.hand_over()


def results_of(
    database: sqlite3.Connection, source: Source, names: Collection[str], start: int, end: int
) -> Iterator[ChannelResult]:
    """The same of those channels, with their alarms as they stand now."""
    stored = Results(database)
    collector = Collector(weighs_drivers=True)
    owners = owned_by(source.settings)
    collector.add([*stored.changes(), *stored.ledger()])
    for status in (status for status in source.status() if status.channel in names):
        collector.add(stored.of_channel(status.channel, start, end))
        yield collector.result(source, status, owners[status.channel])
