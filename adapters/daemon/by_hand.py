"""What a person should see before a reading by hand is taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adapters.daemon.requests import Entered
from adapters.errors import InputError
from adapters.site import Site
from adapters.store.archive import Archive
from adapters.store.database import reading
from adapters.store.reader import load_monitor
from monitor import AlarmChange, Event, Monitor, Predictions, Series, Settings, tuning
from monitor.figures import amount, decimals_for
from monitor.intake.sequencer import CLOCK_SLACK, EARLIEST
from monitor.settings import nearest
from monitor.times import NEVER, spoken

_SHOWN = 5  # earlier readings
_SHARE_OF_ITS_SIZE = 0.02  # the least that readings are taken to vary by, while they are few or all alike


@dataclass(frozen=True)
class Preview:
    at: int
    value: float
    earlier: Series
    findings: list[str]  # what was predicted, and any alarm that it would raise
    is_far_out: bool
    known: float | None  # the value that holds for that time, after any correction

    @property
    def lines(self) -> list[str]:
        earlier = [f"{spoken(time)}  {value:.10g}" for time, value in self.earlier.pairs()]
        return [*earlier, f"{spoken(self.at)}  {self.value:.10g}  (this one)", *self.findings]


def require_enterable(site: Site, readings: Sequence[Entered], now: int) -> None:
    names = site.settings.signal_names
    for entered in readings:
        if entered.signal not in names:
            raise InputError(f'no channel uses the signal "{entered.signal}".{nearest(entered.signal, names)}')
        if not np.isfinite(entered.value) or not EARLIEST <= entered.at < now + CLOCK_SLACK:
            raise InputError("a reading needs a finite value, and a time between 1980 and now")


def previews(site: Site, readings: Sequence[Entered], now: int) -> list[Preview]:
    """The readings are tried together, on a copy of the monitor."""
    require_enterable(site, readings, now)
    with reading(folder := site.site.state_dir) as database:
        archive, monitor = Archive(database), load_monitor(database, folder) if readings else None
        stored = [archive.between(entered.signal, -NEVER, entered.at + 1) for entered in readings]
    events = _tried(monitor, readings) if monitor else []
    return [_preview(entered, series, monitor, events) for entered, series in zip(readings, stored, strict=True)]


def _preview(entered: Entered, stored: Series, monitor: Monitor | None, events: list[Event]) -> Preview:
    earlier, later = (monitor.corrected(entered.signal, stored) if monitor else stored).split(entered.at)
    users = _watchers(monitor.settings, entered.signal) if monitor else ()
    earlier = earlier[-_SHOWN:]
    rows = [event[-1:] for event in events if isinstance(event, Predictions) and event.channel in users]
    rows = [row for row in rows if np.isfinite(row.predicted[-1])]
    findings = [_predicted(row, monitor.settings_of(row.channel).unit) for row in rows if monitor]
    calls = [
        event.alarm
        for event in events
        if isinstance(event, AlarmChange) and event.calls and event.alarm.cleared is None
    ]
    alarms = [alarm for alarm in calls if alarm.category == "movement" and alarm.channel in users]
    findings += [f"It would call, as {alarm.level}: {alarm.message}" for alarm in alarms]
    is_wild = any(abs(row.innovation[0]) > tuning.WILD for row in rows) if rows else _is_unlike(entered.value, earlier)
    if is_wild and not alarms:
        findings.append("This one reading would not call, as it may be a spike. If it is right, read twice more now.")
    value_then = float(later.values[0]) if len(later) else None
    return Preview(entered.at, entered.value, earlier, findings, is_wild or bool(alarms), value_then)


def _watchers(settings: Settings, signal: str) -> list[str]:
    """The channels whose response it is, or is calculated from."""
    inputs = {name: recipe.inputs for name, recipe in settings.recipes.items()}
    return [channel.name for channel in settings.channels if signal in inputs.get(channel.response, [channel.response])]


def _tried(monitor: Monitor, readings: Sequence[Entered]) -> list[Event]:
    monitor.flush()
    usable = (entered for entered in readings if entered.signal in monitor.settings.signal_names)
    return (
        monitor.take({entered.signal: Series.of([(entered.at, entered.value)]) for entered in usable}) + monitor.flush()
    )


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
