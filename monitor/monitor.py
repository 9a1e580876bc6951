"""`Monitor`: readings, the clock and operators' actions go in, and events come out. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.alarms.board import Board, owner_of
from monitor.alignment import Driver
from monitor.channel import Channel
from monitor.detection.sensor import Sensor
from monitor.events import ActionTaken, Alarm, Event, Flag, Predictions
from monitor.lane import Lane, untold
from monitor.learning.baseline import BaselineError, FitJob, Fitted
from monitor.readings import Series, as_series, as_single, as_times
from monitor.settings import Action, Settings, nearest
from monitor.state import State, from_parts, to_parts
from monitor.summary import Learned, Status, learned_by, status_of
from monitor.times import NEVER, from_datetime, nanoseconds, spoken


class Monitor:
    """Watches the channels of one site.

    Without a clock, feed readings in order of time, cut into calls in any way. With one (`now`, and `tick`), readings
    may come a little out of order, and are judged at the first tick after they have been held for `reorder`.
    With `defer_fits`, a baseline is not fitted here: run each of `jobs` anywhere, and `install` its result.
    """

    _lane: Lane | None

    def __init__(self, settings: Settings | Mapping[str, Any], *, defer_fits: bool = False) -> None:
        self._defer_fits = defer_fits
        self._use(State.new(Settings.model_validate(settings)))

    @property
    def _state(self) -> State:
        """Whoever looks at the state finds the readings that were only previewed worked into it."""
        if lane := self._lane:
            self._lane = None
            self._process(lane.readings())
        return self._current

    def _use(self, state: State) -> None:
        self._current = state
        self._lane = None
        self._responding: dict[str, list[Channel]] = {}
        self._drivers_of: dict[str, list[str]] = {}
        self._driven: dict[str, list[Channel]] = {name: [] for name in state.drivers}
        for channel in state.channels.values():
            self._responding.setdefault(channel.settings.response, []).append(channel)
            self._drivers_of.setdefault(channel.settings.response, []).extend(channel.settings.drivers)
            for driver in channel.settings.drivers:
                self._driven[driver].append(channel)
        # A driver that is also a response has its sensor's alarms raised by that channel.
        self._own_drivers = [driver for name, driver in state.drivers.items() if name not in self._responding]
        self._owners: list[Channel | Driver] = [*state.channels.values(), *self._own_drivers]
        self._boards = [owner.board for owner in self._owners]
        self._sensors: dict[str, list[Sensor]] = {name: [driver.sensor] for name, driver in state.drivers.items()}
        for name, channels in self._responding.items():
            self._sensors.setdefault(name, []).extend(channel.sensor for channel in channels)

    def save(self) -> list[dict[str, Any]]:
        """Plain data, fit for JSON."""
        return list(self.save_in_parts())

    def save_in_parts(self) -> Iterator[dict[str, Any]]:
        """The same, one item at a time."""
        return to_parts(self._state)

    @classmethod
    def restore(cls, saved: Iterable[Any], *, defer_fits: bool = False) -> Self:
        monitor = cls.__new__(cls)
        monitor._defer_fits = defer_fits
        monitor._use(from_parts(saved))
        return monitor

    def reconfigure(self, settings: Settings, discard: Iterable[str] = ()) -> list[Event]:
        """Take other settings. Raises StateError if they would cost a model or an alarm, unless `discard` allows it."""
        state, boards = self._state, self._boards
        state.adopt(settings, discard)
        self._use(state)
        time, events = state.clock or state.latest or 0, []
        for board in [board for board in boards if not any(board is kept for kept in self._boards)]:
            for name, alarm in list(board.standing.items()):
                events += board.change(name, time, "clear", message=f"{alarm.message} Cleared: the settings changed.")
        return events + [event for channel in state.channels.values() for event in channel.drop_unset_limits(time)]

    @property
    def settings(self) -> Settings:
        return self._current.settings

    @property
    def set_aside(self) -> dict[str, int]:
        """How many readings were not taken in order, by reason."""
        return dict(self._state.set_aside)

    @property
    def next_due(self) -> int:
        """The time of the first tick that would judge a waiting reading; NEVER if none waits."""
        state, settings = self._state, self.settings
        held = [parts[0][0] + nanoseconds(settings.reorder) for parts in state.sequencer.held.values()]
        waiting = [int(c.waiting.since[0]) for c in state.channels.values() if len(c.waiting)]
        return min(held + [since + nanoseconds(settings.driver_wait) for since in waiting], default=NEVER)

    def status(self) -> list[Status]:
        return [status_of(channel) for channel in self._state.channels.values()]

    def alarms(self) -> list[Alarm]:
        """Those that stand, with their sizes as of the latest reading."""
        of_drivers = [alarm for driver in self._own_drivers for alarm in driver.board.standing.values()]
        return [alarm for status in self.status() for alarm in status.alarms] + of_drivers

    def learned(self, channel: str) -> Learned | None:
        """What the channel's baseline taught, once it is fitted."""
        armed = self._state.channels[channel].armed
        return learned_by(armed.watch) if armed else None

    def feed(self, times: Any, values: Mapping[str, ArrayLike], now: Any = None) -> list[Event]:
        """One reading or arrays of them, for any of the signals. NaN is no reading."""
        if now is None and (single := as_single(times, values)) and single[1].keys() == self._sensors.keys():
            return self._feed_single(*single)
        return self.take(as_series(times, values), None if now is None else int(as_times(now)[0]))

    def _feed_single(self, time: int, values: dict[str, float]) -> list[Event]:
        lane = self._lane or Lane.open(self._current, self._sensors, self._next_stop())
        self._lane = None
        if lane and (events := lane.preview(time, values)):
            self._lane = lane
            return events
        if not lane or not lane.times:
            return self.take(as_series(time, values))
        if time <= (told := lane.times[-1]):
            self._process(lane.readings())
            return self.take(as_series(time, values))
        lane.add(time, values)
        return [own for event in self._process(lane.readings()) if (own := untold(event, told))]

    def take(self, readings: Mapping[str, Series], now: int | None = None) -> list[Event]:
        """Like `feed`, for signals that each have their own times."""
        state = self._state
        for name in readings:
            if name not in self._sensors:
                raise ValueError(f'no channel uses the signal "{name}".{nearest(name, self.settings.signal_names)}')
        if now is None:
            return self._process({name: series.in_order() for name, series in readings.items()})
        self._set_clock(now)
        events: list[Event] = []
        for name, series in readings.items():
            early, future = state.sequencer.hold(name, series, now)
            self._count("stamped before 1980", len(early))
            self._count("stamped in the future", len(future))
            channels = self._responding.get(name, [])
            events += [Predictions.unjudged(c.settings.name, future, Flag.FUTURE) for c in channels if len(future)]
            for sensor in self._sensors[name] if len(series) > len(early) else ():
                if sensor.arrivals.last is None or now > sensor.arrivals.last:
                    sensor.arrivals.note(now)
        return events

    def tick(self, now: Any) -> list[Event]:
        """The clock has moved on: judge the readings that have waited, find silent sensors, and end shelvings."""
        state, now = self._state, int(as_times(now)[0])
        self._set_clock(now)
        events = [event for board in self._boards if board.shelves for event in board.expire(now)]
        events += self._process(state.sequencer.release(now, nanoseconds(self.settings.reorder), self._drivers_of))
        for owner in self._owners:
            events += owner.board.sensor_conditions(owner.sensor.silence_by_clock(now, state.listening_since))
        return events

    def resume(self, now: int) -> None:
        """Nobody was listening until now, or the clock was set: silence counts from here."""
        self._state.clock = self._state.listening_since = now
        for sensor in chain.from_iterable(self._sensors.values()):
            if sensor.arrivals.last and sensor.arrivals.last > now:
                sensor.arrivals.last = now

    def _set_clock(self, now: int) -> None:
        if self._state.clock is None or now < self._state.clock:
            self.resume(now)
        self._state.clock = now

    def act(self, action: Action) -> list[Event]:
        """Take an operator's decision now or, if it is dated after the latest reading and the clock, at its time."""
        state = self._state
        self.check(action)
        if from_datetime(action.time) > max(state.clock or -NEVER, state.latest or -NEVER):
            state.schedule = sorted([*state.schedule, action], key=lambda action: from_datetime(action.time))
            return []
        return self._apply(action)

    def check(self, action: Action) -> None:
        """Raises ValueError unless the action's target exists."""
        known = list(self._state.channels)
        if action.kind in ("ack", "shelve"):
            known = [name for board in self._boards for name in (board.owner, *board.standing)]
        if action.target not in known:
            what = "channel, driver or standing alarm" if action.kind in ("ack", "shelve") else "channel"
            raise ValueError(f'no {what} is named "{action.target}".{nearest(action.target, known)}')

    def flush(self) -> list[Event]:
        """No earlier reading will come: judge all that wait."""
        return self._process(self._state.sequencer.release_all()) + self._advance(NEVER)

    def finish(self, end: int | None = None) -> list[Event]:
        """The record is over, at `end` or its last reading: flush, test each last batch and take the actions left."""
        state, events = self._state, self.flush()
        if end is not None:
            events += self._process({}, end)
        events += [event for channel in state.channels.values() for event in channel.finish()]
        while state.schedule:
            events += self._apply(state.schedule.pop(0))
        return events

    @property
    def jobs(self) -> dict[str, FitJob]:
        return {name: job for name, channel in self._state.channels.items() if (job := channel.job)}

    def install(self, channel: str, result: Fitted | BaselineError) -> list[Event]:
        own = self._state.channels[channel]
        return own.install(result) + self._run(own)

    def _count(self, reason: str, readings: int) -> None:
        if readings:
            self._state.set_aside[reason] = self._state.set_aside.get(reason, 0) + readings

    def _process(self, readings: dict[str, Series], end: int = -NEVER) -> list[Event]:
        """Take the readings, stopping at each dated action and, with no clock, at the end of each shelving."""
        state, events = self._state, []
        end = max(
            [end, state.latest or -NEVER, *(int(series.times[-1]) for series in readings.values() if len(series))]
        )
        while (stop := self._next_stop()) <= end:
            halves = {name: series.split(stop) for name, series in readings.items()}
            events += self._take_ordered({name: before for name, (before, _) in halves.items()}, stop)
            readings = {name: after for name, (_, after) in halves.items()}
            events += [event for board in self._boards if state.clock is None for event in board.expire(stop)]
            while state.schedule and from_datetime(state.schedule[0].time) <= stop:
                events += self._apply(state.schedule.pop(0))
        state.latest = None if end == -NEVER else end
        return events + self._take_ordered(readings, end)

    def _next_stop(self) -> int:
        state = self._state
        stops = [from_datetime(action.time) for action in state.schedule[:1]]
        if state.clock is None:
            stops += [until for board in self._boards for until in board.shelves.values()]
        return min(stops, default=NEVER)

    def _take_ordered(self, readings: dict[str, Series], reached: int) -> list[Event]:
        state, events = self._state, []
        for name, series in readings.items():
            if len(series):
                events += self._take_signal(name, series)
        if state.clock is None:
            for owner in self._owners:
                events += owner.board.sensor_conditions(owner.sensor.silence(reached))
        return events + self._advance(reached)

    def _take_signal(self, name: str, series: Series) -> list[Event]:
        driver, channels, events = self._state.drivers.get(name), self._responding.get(name, []), []
        lasts = [sensor.pace.last for sensor in self._sensors[name]]
        last = max((last for last in lasts if last is not None), default=-NEVER)
        if series.times[0] <= last or (series.times[1:] == series.times[:-1]).any():
            late, series = series.split(last)
            repeated = np.diff(series.times, prepend=last if last > -NEVER else series.times[:1] - 1) == 0
            self._count("late", len(late))
            self._count("repeated time", int(repeated.sum()))
            events += [event for channel in channels if len(late) for event in channel.receive_late(late)]
            if not len(series := series[~repeated]):
                return events
        if driver:
            events += driver.take(series, announce=not channels)
        return events + [event for channel in channels for event in channel.receive(series, self._state.clock or 0)]

    def _advance(self, reached: int) -> list[Event]:
        state, events = self._state, []
        for channel in state.channels.values():
            if len(channel.waiting):
                channel.align(self._ready(channel, reached), [state.drivers[name] for name in channel.settings.drivers])
                events += self._run(channel)
        for name, channels in self._driven.items():
            needed = [int(c.waiting.times[0]) if len(c.waiting) else c.sensor.pace.last for c in channels]
            state.drivers[name].forget_before(None if None in needed else min(filter(None, needed), default=0))
        return events

    def _ready(self, channel: Channel, reached: int) -> int:
        """How many of a channel's waiting readings can expect no further driver reading at or before their time."""
        state, waiting = self._state, channel.waiting
        drivers = [state.drivers[name] for name in channel.settings.drivers]
        if state.clock is None or reached == NEVER:
            lasts = [driver.sensor.pace.last for driver in drivers]
            through = -NEVER if None in lasts else min((last or 0 for last in lasts), default=NEVER)
            return int(waiting.times.searchsorted(max(through, reached - 1), "right"))
        due = min((driver.next_due or -NEVER for driver in drivers), default=NEVER)
        waited = np.abs(state.clock - waiting.since) >= nanoseconds(self.settings.driver_wait)
        return max(
            int(waiting.times.searchsorted(due)), len(waited) - int(waited[::-1].argmax()) if waited.any() else 0
        )

    def _run(self, channel: Channel) -> list[Event]:
        events = channel.advance()
        while not self._defer_fits and (job := channel.job):
            events += channel.install(job.run()) + channel.advance()
        return events

    def _apply(self, action: Action) -> list[Event]:
        if action.kind in ("rezero", "rebaseline"):
            channel = self._state.channels[action.target]
            channel.actions.append(action)
            return self._run(channel)
        board = next((b for b in self._boards if action.target == b.owner or action.target in b.standing), None)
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
            if (channel := self._state.channels.get(board.owner)) and channel.armed:
                channel.armed.movement.acknowledged()
        reason = f" ({action.reason})" if action.reason else ""
        return [
            ActionTaken(action, board.owner, board.say(f"{action.kind} by {action.by}{reason}: {outcome}.")),
            *events,
        ]
