"""Live readings. The clock is an input: they are held until earlier ones have come, and silence is judged by it."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from monitor.events import Event, Flag, Predictions
from monitor.flow import Flow
from monitor.readings import Series
from monitor.sequencer import CLOCK_SLACK, EARLIEST
from monitor.times import NEVER, SECOND, nanoseconds

_FASTER = 10  # times its usual pace, at which a signal without times must have been queued somewhere


def arrive(flow: Flow, readings: Mapping[str, Series], now: int) -> list[Event]:
    _set_clock(flow, now)
    return [event for name, series in readings.items() if len(series) for event in _hold(flow, name, series, now)]


def arrive_unstamped(flow: Flow, readings: Mapping[str, Series], now: int) -> list[Event]:
    state, events = flow.state, []
    _set_clock(flow, now)
    rows = [(*row, name) for name, own in readings.items() for row in own.pairs()]
    for arrival, value, name in sorted(rows):
        pace = flow.sensors[name][0].pace
        since = arrival - max(state.sequencer.latest(name), pace.last or 0)
        if pace.interval >= SECOND and 0 <= since < pace.interval // _FASTER:
            flow.count("without a time, in a backlog", 1)
            late = Series(np.array([arrival]), np.array([value]))
            events += [event for channel in flow.responding.get(name, []) for event in channel.receive_late(late)]
        else:
            time = state.sequencer.in_cycle(name, arrival, nanoseconds(state.settings.reorder))
            events += _hold(flow, name, Series(np.array([time]), np.array([value])), now)
    return events


def _hold(flow: Flow, name: str, series: Series, now: int) -> list[Event]:
    state, sensors = flow.state, flow.sensors[name]
    early, future = state.sequencer.hold(name, series, now)
    flow.count("stamped before 1980", len(early))
    flow.count("stamped in the future", len(future))
    times = series.times[(series.times >= EARLIEST) & (series.times < now + CLOCK_SLACK)]
    if len(times) and times.max() > now - CLOCK_SLACK and (sensors[0].pace.last or 0) > now + CLOCK_SLACK:
        state.rewind(now - CLOCK_SLACK)
    for sensor in sensors:
        if len(times) and times.max() > (sensor.pace.last or 0):
            sensor.hear(now)
        else:
            sensor.misdated = now
    channels = flow.responding.get(name, []) if len(future) else []
    return [Predictions.unjudged(channel.settings.name, future, Flag.FUTURE) for channel in channels]


def tick(flow: Flow, now: int) -> list[Event]:
    state = flow.state
    _set_clock(flow, now)
    events = [event for board in flow.boards if board.shelves for event in board.expire(now)]
    events += flow.process(state.sequencer.release(now, nanoseconds(state.settings.reorder), flow.drivers_of))
    for owner in flow.owners:
        events += owner.board.sensor_conditions(owner.sensor.silence_by_clock(now, state.listening_since))
    return events


def next_due(flow: Flow) -> int:
    state, settings = flow.state, flow.state.settings
    held = [parts[0][0] + nanoseconds(settings.reorder) for parts in state.sequencer.held.values()]
    waiting = [int(own.waiting.since[0]) + flow.wait(own) for own in state.channels.values() if len(own.waiting)]
    return min(held + waiting, default=NEVER)


def resume(flow: Flow, now: int) -> None:
    flow.state.clock = flow.state.listening_since = now
    for sensor in chain.from_iterable(flow.sensors.values()):
        if sensor.arrivals.last and sensor.arrivals.last > now:
            sensor.arrivals.last = now
        sensor.heard, sensor.misdated = sensor.heard and min(sensor.heard, now), min(sensor.misdated, now)


def _set_clock(flow: Flow, now: int) -> None:
    if flow.state.clock is None or now < flow.state.clock:
        resume(flow, now)
    flow.state.clock = now
