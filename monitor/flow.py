"""Readings that are in order flow through a site's drivers and channels, with each action in its place."""

from dataclasses import replace

import numpy as np

from monitor.alarms.board import Board, owner_of
from monitor.alignment import Aligned, Driver
from monitor.channel import Channel
from monitor.detection.sensor import Sensor
from monitor.events import ActionTaken, AlarmChange, Event
from monitor.learning.baseline import Baseline
from monitor.readings import Series
from monitor.settings import Action
from monitor.state import State
from monitor.times import NEVER, from_datetime, nanoseconds, spoken


class Flow:
    """All that it holds beside `state` are indexes into that."""

    def __init__(self, state: State, defer_fits: bool) -> None:
        self.state, self._defer_fits = state, defer_fits
        self.responding: dict[str, list[Channel]] = {}
        self.drivers_of: dict[str, list[str]] = {}
        self._driven: dict[str, list[Channel]] = {name: [] for name in state.drivers}
        for channel in state.channels.values():
            self.responding.setdefault(channel.settings.response, []).append(channel)
            self.drivers_of.setdefault(channel.settings.response, []).extend(channel.settings.drivers)
            for driver in channel.settings.drivers:
                self._driven[driver].append(channel)
        # A driver that is also a response has its sensor's alarms raised by that channel.
        self.own_drivers = [driver for name, driver in state.drivers.items() if name not in self.responding]
        self.owners: list[Channel | Driver] = [*state.channels.values(), *self.own_drivers]
        self.boards = [owner.board for owner in self.owners]
        self.sensors: dict[str, list[Sensor]] = {name: [driver.sensor] for name, driver in state.drivers.items()}
        for name, channels in self.responding.items():
            self.sensors.setdefault(name, []).extend(channel.sensor for channel in channels)

    def count(self, reason: str, readings: int) -> None:
        if readings:
            self.state.set_aside[reason] = self.state.set_aside.get(reason, 0) + readings

    def process(self, readings: dict[str, Series], end: int = -NEVER) -> list[Event]:
        """Take the readings, stopping at each dated action and, with no clock, at the end of each shelving."""
        state, events = self.state, []
        end = max(
            [end, state.latest or -NEVER, *(int(series.times[-1]) for series in readings.values() if len(series))]
        )
        while (stop := self.next_stop()) <= end:
            halves = {name: series.split(stop) for name, series in readings.items()}
            events += self._take_ordered({name: before for name, (before, _) in halves.items()}, stop)
            readings = {name: after for name, (_, after) in halves.items()}
            events += [event for board in self.boards if state.clock is None for event in board.expire(stop)]
            while state.schedule and from_datetime(state.schedule[0].time) <= stop:
                events += self.apply(state.schedule.pop(0))
        state.latest = None if end == -NEVER else end
        return events + self._take_ordered(readings, end)

    def next_stop(self) -> int:
        state = self.state
        stops = [from_datetime(action.time) for action in state.schedule[:1]]
        if state.clock is None:
            stops += [until for board in self.boards for until in board.shelves.values()]
        return min(stops, default=NEVER)

    def _take_ordered(self, readings: dict[str, Series], reached: int) -> list[Event]:
        state, events = self.state, []
        for name, series in readings.items():
            if len(series):
                events += self._take_signal(name, series)
        if state.clock is None:
            for owner in self.owners:
                events += owner.board.sensor_conditions(owner.sensor.silence(reached))
        return events + self.advance(reached)

    def _take_signal(self, name: str, series: Series) -> list[Event]:
        driver, channels, events = self.state.drivers.get(name), self.responding.get(name, []), []
        lasts = [sensor.pace.last for sensor in self.sensors[name]]
        last = max((last for last in lasts if last is not None), default=-NEVER)
        if series.times[0] <= last or (series.times[1:] == series.times[:-1]).any():
            late, series = series.split(last)
            repeated = np.diff(series.times, prepend=last if last > -NEVER else series.times[:1] - 1) == 0
            self.count("late", len(late))
            self.count("repeated time", int(repeated.sum()))
            events += [event for channel in channels if len(late) for event in channel.receive_late(late)]
            if not len(series := series[~repeated]):
                return events
        if driver:
            events += driver.take(series, announce=not channels)
        events += [event for channel in channels for event in channel.receive(series, self.state.clock or 0)]
        return events if self.state.clock is None else _without_calls_for_gaps(events)

    def advance(self, reached: int) -> list[Event]:
        state, events = self.state, []
        # Channels of one logger have the same drivers at the same times, and so can share their arrays.
        aligned: dict[tuple[str, ...], Aligned | None] = {}
        baselines: dict[tuple[str, ...], Baseline] = {}
        for channel in state.channels.values():
            if len(channel.waiting):
                names = channel.settings.drivers
                drivers = [state.drivers[name] for name in names]
                aligned[names] = channel.align(self._ready(channel, reached), drivers, aligned.get(names))
                events += self.run(channel)
                if channel.baseline.seen:
                    channel.baseline.share(baselines.setdefault(names, channel.baseline))
        for name, channels in self._driven.items():
            needed = [int(c.waiting.times[0]) if len(c.waiting) else c.sensor.pace.last for c in channels]
            state.drivers[name].forget_before(None if None in needed else min(filter(None, needed), default=0))
        return events

    def _ready(self, channel: Channel, reached: int) -> int:
        """How many of a channel's waiting readings can expect no further driver reading at or before their time."""
        state, waiting = self.state, channel.waiting
        drivers = [state.drivers[name] for name in channel.settings.drivers]
        if state.clock is None or reached == NEVER:
            lasts = [driver.sensor.pace.last for driver in drivers]
            through = -NEVER if None in lasts else min((last or 0 for last in lasts), default=NEVER)
            return int(waiting.times.searchsorted(max(through, reached - 1), "right"))
        due = min((driver.next_due or -NEVER for driver in drivers), default=NEVER)
        waited = np.abs(state.clock - waiting.since) >= self.wait(channel)
        return max(
            int(waiting.times.searchsorted(due)), len(waited) - int(waited[::-1].argmax()) if waited.any() else 0
        )

    def wait(self, channel: Channel) -> int:
        """For drivers. A limit on the value is not kept waiting for those that come in bursts."""
        drivers = () if channel.settings.limits.value.is_set else channel.settings.drivers
        return max(
            nanoseconds(self.state.settings.driver_wait), *(self.state.drivers[name].upload_wait for name in drivers), 0
        )

    def run(self, channel: Channel) -> list[Event]:
        events = channel.advance()
        while not self._defer_fits and (job := channel.job):
            events += channel.install(job.run()) + channel.advance()
        return events

    def apply(self, action: Action) -> list[Event]:
        if action.kind in ("rezero", "rebaseline"):
            channel = self.state.channels[action.target]
            channel.actions.append(action)
            return self.run(channel)
        board = next((b for b in self.boards if action.target == b.owner or action.target in b.standing), None)
        if board is None:
            text = f'{action.kind} by {action.by}: no alarm "{action.target}" stood.'
            return [ActionTaken(action, owner_of(action.target), text)]
        return self._handle(board, action)

    def _handle(self, board: Board, action: Action) -> list[Event]:
        time = from_datetime(action.time)
        if action.until:
            events = board.shelve(action.target, time, from_datetime(action.until))
            outcome = f"shelved until {spoken(from_datetime(action.until))}; red stays armed"
        else:
            events = board.acknowledge(action.target, time)
            outcome = f"{len(events)} alarm{'s' * (len(events) != 1)} acknowledged"
            if (channel := self.state.channels.get(board.owner)) and channel.armed:
                channel.armed.movement.acknowledged()
        reason = f" ({action.reason})" if action.reason else ""
        return [
            ActionTaken(action, board.owner, board.say(f"{action.kind} by {action.by}{reason}: {outcome}.")),
            *events,
        ]


def _without_calls_for_gaps(events: list[Event]) -> list[Event]:
    """On a clock, a silence that is found only in the readings' own times is over already."""
    changes = [event for event in events if isinstance(event, AlarmChange) and event.alarm.kind == "silent"]
    over = {change.alarm.id for change in changes if change.change == "raised"}
    return [
        replace(own, calls=False) if isinstance(own, AlarmChange) and own.alarm.id in over else own for own in events
    ]
