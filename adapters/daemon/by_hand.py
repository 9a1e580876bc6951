"""What a person should see before a reading by hand is taken."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from adapters.daemon.opening import open_engine
from adapters.daemon.requests import Entered
from adapters.errors import InputError
from adapters.site import Site
from adapters.store.archive import Archive
from adapters.store.database import LockedError
from adapters.store.reader import load_monitor, reading
from monitor import AlarmChange, Event, Monitor, Predictions, Series, tuning
from monitor.alarms.figures import amount, decimals_for
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.settings import nearest
from monitor.times import NEVER, spoken

_SHOWN = 5  # earlier readings
_SHARE_OF_ITS_SIZE = 0.02  # the least that readings are taken to vary by, while they are few or all alike


@dataclass(frozen=True)
class Preview:
    lines: list[str]
    is_far_out: bool
    known: float | None  # the value that the store has for that time


def preview(site: Site, entered: Entered, now: int) -> Preview:
    """The reading is tried on a copy of the monitor."""
    names, folder = site.settings.signal_names, site.site.state_dir
    if entered.signal not in names:
        raise InputError(f'no channel uses the signal "{entered.signal}".{nearest(entered.signal, names)}')
    if not np.isfinite(entered.value) or not EARLIEST <= entered.at < now + CLOCK_SLACK:
        raise InputError("a reading needs a finite value, and a time between 1980 and now")
    with suppress(LockedError), open_engine(site):  # where no daemon has done so, this makes the store
        pass
    with reading(folder) as database:
        archive, monitor = Archive(database), load_monitor(database, folder)
        earlier, later = archive.between(entered.signal, -NEVER, entered.at + 1).split(entered.at)
    events, earlier = _tried(monitor, entered) if monitor else [], earlier[-_SHOWN:]
    lines = [f"{spoken(time)}  {value:.10g}" for time, value in earlier.pairs()]
    lines.append(f"{spoken(entered.at)}  {entered.value:.10g}  (this one)")
    rows = [own[-1:] for own in events if isinstance(own, Predictions) and np.isfinite(own.predicted[-1])]
    lines += [_predicted(own, monitor.settings_of(own.channel).unit) for own in rows if monitor]
    calls = [own.alarm for own in events if isinstance(own, AlarmChange) and own.calls and own.alarm.cleared is None]
    lines += (
        alarms := [f"It would call, as {own.level}: {own.message}" for own in calls if own.category == "movement"]
    )
    is_wild = any(abs(own.innovation[0]) > tuning.WILD for own in rows) if rows else _is_unlike(entered.value, earlier)
    return Preview(lines, is_wild or bool(alarms), float(later.values[0]) if len(later) else None)


def _tried(monitor: Monitor, entered: Entered) -> list[Event]:
    if entered.signal not in monitor.settings.signal_names:
        return []
    monitor.flush()
    return monitor.take({entered.signal: Series.of([(entered.at, entered.value)])}) + monitor.flush()


def _predicted(row: Predictions, unit: str) -> str:
    decimals, departure = decimals_for(row.sigma[0]), amount(row.departure[0], row.sigma[0], unit)
    return f"Predicted for {row.channel}: {row.predicted[0]:.{decimals}f} {unit}. The departure is {departure}."


def _is_unlike(value: float, earlier: Series) -> bool:
    if not len(earlier):
        return False
    last, spread = earlier.values[-1], np.ptp(earlier.values)
    if len(earlier) < _SHOWN or not spread:
        spread = max(spread, _SHARE_OF_ITS_SIZE * abs(last))
    return bool(abs(value - last) > tuning.WILD * spread)
