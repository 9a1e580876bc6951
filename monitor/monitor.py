"""`Monitor`: readings, the clock and operators' actions go in, and events come out. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from monitor import clock
from monitor.events import Alarm, Event
from monitor.flow import Flow
from monitor.lane import Lane, untold
from monitor.learning.baseline import BaselineError, FitJob, Fitted
from monitor.readings import Series, as_series, as_single, as_times
from monitor.settings import Action, Settings, nearest
from monitor.state import State, from_parts, to_parts
from monitor.summary import Learned, Status, learned_by, status_of
from monitor.times import NEVER, from_datetime


class Monitor:
    """Watches the channels of one site.

    Without a clock, feed readings in order of time, cut into calls in any way. With one (`now`, and `tick`), readings
    may come a little out of order, and are judged at the first tick after they have been held for `reorder`.
    With `defer_fits`, a baseline is not fitted here: run each of `jobs` anywhere, and `install` its result.
    """

    def __init__(self, settings: Settings | Mapping[str, Any], *, defer_fits: bool = False) -> None:
        self._use(State.new(Settings.model_validate(settings)), defer_fits)

    def _use(self, state: State, defer_fits: bool) -> None:
        self._behind_lane, self._defer_fits = Flow(state, defer_fits), defer_fits
        self._lane: Lane | None = None

    @property
    def _flow(self) -> Flow:
        """Whoever looks finds the readings that were only previewed worked into the state."""
        lane, self._lane = self._lane, None
        if lane:
            self._behind_lane.process(lane.readings())
        return self._behind_lane

    def save(self) -> list[dict[str, Any]]:
        """Plain data, fit for JSON."""
        return list(self.save_in_parts())

    def save_in_parts(self) -> Iterator[dict[str, Any]]:
        """The same, one item at a time."""
        return to_parts(self._flow.state)

    @classmethod
    def restore(cls, saved: Iterable[Any], *, defer_fits: bool = False) -> Self:
        monitor = cls.__new__(cls)
        monitor._use(from_parts(saved), defer_fits)
        return monitor

    def reconfigure(self, settings: Settings, discard: Iterable[str] = ()) -> list[Event]:
        """Take other settings. Raises StateError if they would cost a model or an alarm, unless `discard` allows it."""
        state, boards = self._flow.state, self._flow.boards
        state.adopt(settings, discard)
        self._use(state, self._defer_fits)
        time, events = state.clock or state.latest or 0, []
        for board in [board for board in boards if not any(board is kept for kept in self._flow.boards)]:
            for name, alarm in list(board.standing.items()):
                events += board.change(name, time, "clear", message=f"{alarm.message} Cleared: the settings changed.")
        return events + [event for channel in state.channels.values() for event in channel.drop_unset_limits(time)]

    @property
    def settings(self) -> Settings:
        return self._behind_lane.state.settings

    @property
    def set_aside(self) -> dict[str, int]:
        """How many readings were not taken in order, by reason."""
        return dict(self._flow.state.set_aside)

    @property
    def next_due(self) -> int:
        """The time of the first tick that would judge a waiting reading; NEVER if none waits."""
        return clock.next_due(self._flow)

    def status(self) -> list[Status]:
        return [status_of(channel) for channel in self._flow.state.channels.values()]

    def alarms(self) -> list[Alarm]:
        """Those that stand, with their sizes as of the latest reading."""
        of_drivers = [alarm for driver in self._flow.own_drivers for alarm in driver.board.standing.values()]
        return [alarm for status in self.status() for alarm in status.alarms] + of_drivers

    def learned(self, channel: str) -> Learned | None:
        """What the channel's baseline taught, once it is fitted."""
        armed = self._flow.state.channels[channel].armed
        return learned_by(armed.watch) if armed else None

    def feed(self, times: Any, values: Mapping[str, ArrayLike], now: Any = None) -> list[Event]:
        """One reading or arrays of them, for any of the signals. NaN is no reading."""
        if (
            now is None
            and (single := as_single(times, values))
            and single[1].keys() == self._behind_lane.sensors.keys()
        ):
            return self._feed_single(*single)
        return self.take(as_series(times, values), None if now is None else int(as_times(now)[0]))

    def _feed_single(self, time: int, values: dict[str, float]) -> list[Event]:
        lane = self._lane or Lane.open(self._behind_lane)
        self._lane = None
        if lane and (events := lane.preview(time, values)):
            self._lane = lane
            return events
        if not lane or not lane.times:
            return self.take(as_series(time, values))
        if time <= (told := lane.times[-1]):
            self._flow.process(lane.readings())
            return self.take(as_series(time, values))
        lane.add(time, values)
        return [own for event in self._flow.process(lane.readings()) if (own := untold(event, told))]

    def take(self, readings: Mapping[str, Series], now: int | None = None) -> list[Event]:
        """Like `feed`, for signals that each have their own times."""
        for name in readings:
            if name not in self._flow.sensors:
                raise ValueError(f'no channel uses the signal "{name}".{nearest(name, self.settings.signal_names)}')
        if now is None:
            return self._flow.process({name: series.in_order() for name, series in readings.items()})
        return clock.arrive(self._flow, readings, now)

    def take_unstamped(self, readings: Mapping[str, Series], now: int) -> list[Event]:
        """Readings whose times are only those of their arrival.

        Any that come far faster than usual were queued somewhere, so when they were measured is unknown. They are
        treated as late ones are.
        """
        return clock.arrive_unstamped(self._flow, readings, now)

    def tick(self, now: Any) -> list[Event]:
        """The clock has moved on: judge the readings that have waited, find silent sensors, and end shelvings."""
        return clock.tick(self._flow, int(as_times(now)[0]))

    def resume(self, now: int) -> None:
        """Nobody was listening until now, or the clock was set: silence counts from here."""
        clock.resume(self._flow, now)

    def act(self, action: Action) -> list[Event]:
        """Take an operator's decision now or, if it is dated after the latest reading and the clock, at its time."""
        state = self._flow.state
        self.check(action)
        if from_datetime(action.time) > max(state.clock or -NEVER, state.latest or -NEVER):
            state.schedule = sorted([*state.schedule, action], key=lambda action: from_datetime(action.time))
            return []
        return self._flow.apply(action)

    def check(self, action: Action) -> None:
        """Raises ValueError unless the action's target exists."""
        known = list(self._flow.state.channels)
        if action.kind in ("ack", "shelve"):
            known = [name for board in self._flow.boards for name in (board.owner, *board.standing)]
        if action.target not in known:
            what = "channel, driver or standing alarm" if action.kind in ("ack", "shelve") else "channel"
            raise ValueError(f'no {what} is named "{action.target}".{nearest(action.target, known)}')

    def flush(self) -> list[Event]:
        """No earlier reading will come: judge all that wait."""
        return self._flow.process(self._flow.state.sequencer.release_all()) + self._flow.advance(NEVER)

    def finish(self, end: int | None = None) -> list[Event]:
        """The record is over, at `end` or its last reading: flush, test each last batch and take the actions left."""
        state, events = self._flow.state, self.flush()
        if end is not None:
            events += self._flow.process({}, end)
        events += [event for channel in state.channels.values() for event in channel.finish()]
        while state.schedule:
            events += self._flow.apply(state.schedule.pop(0))
        return events

    @property
    def jobs(self) -> dict[str, FitJob]:
        return {name: job for name, channel in self._flow.state.channels.items() if (job := channel.job)}

    @property
    def queued(self) -> int:
        """How many readings wait for those fits."""
        return sum(len(part) for channel in self._flow.state.channels.values() for part in channel.queue)

    def install(self, channel: str, result: Fitted | BaselineError) -> list[Event]:
        own = self._flow.state.channels[channel]
        return own.install(result) + self._flow.run(own)
