"""A `Monitor`'s events, gathered by channel: what result files, reports and notebooks are made from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from adapters.summary.soundness import are_sound
from monitor import (
    ActionTaken,
    Alarm,
    AlarmChange,
    BaselineEnded,
    BatchTest,
    ChannelSettings,
    DriverReadings,
    Event,
    Flag,
    Predictions,
    Refitted,
    Settings,
)
from monitor.arrays import Mask
from monitor.events import LEVELS, UNJUDGED, Superseded
from monitor.learned import Learned
from monitor.learning.earnings import Earnings
from monitor.sample import Sample
from monitor.status import Status
from monitor.times import NEVER

_SMALL_PARTS = 256  # single readings are joined once there are this many


@dataclass
class ChannelResult:
    """One channel's results. `alarms` and `ledger` include those of the drivers that it answers for."""

    settings: ChannelSettings
    status: Status
    learned: Learned | None
    predictions: Predictions
    batches: list[BatchTest]
    changes: list[AlarmChange]
    alarms: list[Alarm]
    ledger: list[ActionTaken]
    refits: list[Refitted]
    drivers: list[DriverReadings] = field(default_factory=list)
    problem: str | None = None  # why the baseline could not be fitted
    apart: Learned | None = None  # of its difference from the rest of its group
    uncalculated: dict[str, int] = field(default_factory=dict)  # the site's readings that formulas left out, by reason
    sample: Sample | None = None
    is_current: bool = True  # its standing alarms have the figures of its latest reading
    datum: float | None = None  # of a point's axis, in the unit of its signal
    earnings: Earnings | None = None

    def since(self, start: int) -> "ChannelResult":
        """With the alarms that stood at that time or later."""
        if start == -NEVER:
            return self
        over = {alarm.id for alarm in self.alarms if (alarm.cleared or NEVER) < start}
        return replace(
            self,
            predictions=self.predictions[np.flatnonzero(self.predictions.times >= start)],
            batches=[batch for batch in self.batches if batch.time >= start],
            changes=[change for change in self.changes if change.alarm.id not in over],
            alarms=[alarm for alarm in self.alarms if alarm.id not in over],
            refits=[refit for refit in self.refits if refit.time >= start],
        )

    @cached_property
    def ordered(self) -> Predictions:
        """A late reading is among the `predictions` where it came."""
        rows = self.predictions
        return rows[rows.times.argsort(kind="stable")] if (rows.times[1:] < rows.times[:-1]).any() else rows

    @cached_property
    def is_sound(self) -> Mask:
        """Of the `ordered` readings."""
        return are_sound(self.ordered, self.own_alarms)

    @property
    def own_alarms(self) -> list[Alarm]:
        """Without those of its drivers."""
        return [alarm for alarm in self.alarms if alarm.channel == self.settings.name]

    def until(self, end: int) -> "ChannelResult":
        """As it stood just before that time, with what was later found or withdrawn of the alarms until then."""
        if end > (self.status.last_reading or 0):
            return self
        rows = self.predictions[np.flatnonzero(self.predictions.times < end)]
        changes = [change for change in self.changes if _is_known(change, end)]
        alarms = latest_alarms(changes, ())
        ledger = [entry for entry in self.ledger if min(entry.action.first, entry.action.due) < end]
        return replace(
            self,
            status=_status_then(self.status, rows, alarms, ledger),
            learned=self.learned if self.learned and np.isfinite(rows.predicted).any() else None,
            predictions=rows,
            batches=[batch for batch in self.batches if batch.time < end],
            changes=changes,
            alarms=alarms,
            ledger=ledger,
            refits=[refit for refit in self.refits if refit.time < end],
            is_current=False,
        )


def _status_then(now: Status, rows: Predictions, alarms: list[Alarm], ledger: list[ActionTaken]) -> Status:
    """As those rows, alarms and entries tell it. The estimates of that time were not kept."""
    standing = [alarm for alarm in alarms if alarm.channel == now.channel and alarm.cleared is None]
    entries = [entry for entry in ledger if entry.channel == now.channel]
    stages = [entry.action.target for entry in entries if entry.action.kind == "stage"]
    stage = stages[-1] if stages else None
    unknown: dict[str, Any] = dict.fromkeys(
        ("departure", "acceptable", "noticed", "movement", "velocity", "velocity_error", "course")
    )
    return replace(
        now,
        state="blind" if not len(rows.flags) or rows.flags[-1] in UNJUDGED else "healthy",
        level=max((alarm.level for alarm in standing), key=LEVELS.index, default=None),
        alarms=standing,
        accepted=next((entry.accepted for entry in reversed(entries) if entry.accepted is not None), 0.0),
        stage=stage,
        designed=now.designed if stage == now.stage else None,
        **unknown,
    )


def _is_known(change: AlarmChange, end: int) -> bool:
    alarm = change.alarm
    is_found = alarm.found_late and (change.change == "raised" or (alarm.cleared or NEVER) < end)
    return change.time < end or (alarm.raised < end and (is_found or change.change == "withdrawn"))


def latest_alarms(changes: list[AlarmChange], standing: Iterable[Alarm]) -> list[Alarm]:
    """Each alarm as it was last heard of, in the order raised."""
    alarms = {change.alarm.id: change.alarm for change in changes}
    alarms |= {alarm.id: alarm for alarm in standing}
    return sorted(alarms.values(), key=lambda alarm: (alarm.raised, alarm.id))


def owned_by(settings: Settings) -> dict[str, set[str]]:
    """Each channel's or group's name, and those of the signals that no earlier channel uses and no channel watches."""
    owners = {group.name: {group.name} for group in settings.groups}
    taken = {channel.response for channel in settings.channels}
    recipes = settings.recipes
    for channel in settings.channels:
        signals = (channel.response, *channel.drivers)
        used = {*channel.drivers, *(name for signal in signals if signal in recipes for name in recipes[signal].inputs)}
        owners[channel.name] = {channel.name} | used - taken
        taken |= used
    owners[settings.channels[0].name] |= {settings.site} - taken - owners.keys()  # for the ledger
    return owners


class Source(Protocol):
    """A `Monitor`, or what a daemon has stated of its own."""

    @property
    def settings(self) -> Settings: ...
    @property
    def uncalculated(self) -> dict[str, int]: ...
    def status(self) -> list[Status]: ...
    def alarms(self) -> list[Alarm]: ...
    def settings_of(self, channel: str) -> ChannelSettings: ...
    def learned(self, channel: str) -> Learned | None: ...
    def sample(self, channel: str) -> Sample | None: ...
    def datum_of(self, channel: str) -> float | None: ...
    def earnings(self, channel: str) -> Earnings | None: ...


class Collector:
    def __init__(self, keep_drivers: bool = False, weighs_drivers: bool = False) -> None:
        """To weigh a channel's drivers takes a fit for each, so that is done only for a report."""
        self._keep_drivers, self._weighs_drivers = keep_drivers, weighs_drivers
        self._predictions: dict[str, list[Predictions]] = {}
        self._batches: dict[str, list[BatchTest]] = {}
        self._problems: dict[str, str] = {}
        self._changes: list[AlarmChange] = []
        self._ledger: list[ActionTaken] = []
        self._refits: dict[str, list[Refitted]] = {}
        self._drivers: list[DriverReadings] = []

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Predictions() if event.flags[0] != Flag.FUTURE:  # such a reading comes again if its time was right
                    parts = self._predictions.setdefault(event.channel, [])
                    parts.append(event)
                    if len(parts) >= _SMALL_PARTS and len(parts[-_SMALL_PARTS].times) < _SMALL_PARTS:
                        parts[-_SMALL_PARTS:] = [Predictions.join(event.channel, parts[-_SMALL_PARTS:])]
                case Superseded(channel, since):
                    self._remove(channel, since)
                case BatchTest():
                    self._batches.setdefault(event.channel, []).append(event)
                case AlarmChange():
                    self._changes.append(event)
                case ActionTaken():
                    self._ledger.append(event)
                case Refitted():
                    self._refits.setdefault(event.channel, []).append(event)
                case BaselineEnded() if event.problem:
                    self._problems.setdefault(event.channel, event.problem)
                case DriverReadings() if self._keep_drivers:
                    self._drivers.append(event)

    def _remove(self, channel: str, since: int) -> None:
        rows = Predictions.join(channel, self._predictions.get(channel, []))
        self._problems.pop(channel, None)
        self._predictions[channel] = [rows[np.flatnonzero(rows.times < since)]]
        self._batches[channel] = [batch for batch in self._batches.get(channel, []) if batch.time < since]
        self._refits[channel] = [refit for refit in self._refits.get(channel, []) if refit.time < since]

    def result(self, monitor: Source, status: Status, owners: set[str], current: bool = True) -> ChannelResult:
        """With `current`, standing alarms have the figures of the latest reading."""
        name, settings = status.channel, monitor.settings_of(status.channel)
        changes = [change for change in self._changes if change.alarm.channel in owners]
        return ChannelResult(
            settings,
            status,
            monitor.learned(name),
            Predictions.join(name, self._predictions.pop(name, [])).with_parts(len(settings.drivers) + 1),
            self._batches.pop(name, []),
            changes,
            latest_alarms(changes, (alarm for alarm in monitor.alarms() if current and alarm.channel in owners)),
            [entry for entry in self._ledger if entry.channel in owners],
            self._refits.pop(name, []),
            [readings for readings in self._drivers if readings.signal in owners],
            self._problems.get(name),
            next(
                (monitor.learned(group.apart(name)) for group in monitor.settings.groups if name in group.channels),
                None,
            ),
            monitor.uncalculated,
            monitor.sample(name),
            current,
            monitor.datum_of(name),
            monitor.earnings(name) if self._weighs_drivers else None,
        )
