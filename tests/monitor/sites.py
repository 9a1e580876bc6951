"""Several gauges in one weather, read daily, and ways to feed them."""

import json

import numpy as np

from adapters.cantilever import wander
from adapters.summary.channel_result import latest_alarms
from monitor import AlarmChange, Monitor, Predictions, Series
from monitor.times import DAY, SECOND, to_datetime
from tests.monitor.structure import START


def on(day):
    return START + round(day * DAY)


class Gauges:
    """`shared` is the size of the noise that all have, beside 0.3 of their own."""

    def __init__(self, count, length=600, shared=0.0, seed=0):
        rng, self.days = np.random.default_rng(seed), np.arange(float(length))
        air = 10 - 9 * np.cos(2 * np.pi * self.days / 365.25) + wander(rng, self.days, 5, 3)
        common = shared * (rng.normal(size=length) + wander(rng, self.days, 20, 1))
        self.names = [f"g{index}" for index in range(count)]
        self.columns = {"air": air} | {
            name: rng.uniform(0.1, 0.3) * air + common + rng.normal(0, 0.3, length) for name in self.names
        }

    def move(self, size, day, names=None):
        for name in names or self.names:
            self.columns[name] = self.columns[name] + size * (self.days >= day)

    def lose(self, first, last, names):
        for name in names:
            self.columns[name] = np.where((first <= self.days) & (self.days < last), np.nan, self.columns[name])

    def settings(self, grouped=True, **keys):
        shared_keys = {"drivers": ["air"], "learn_until": to_datetime(on(400)), "model": {"hidden_units": 0}}
        groups = [{"name": "all", "channels": self.names}] if grouped else []
        return {"channels": [shared_keys | {"response": name} for name in self.names], "groups": groups} | keys

    def readings(self, apart=0):
        """Each signal is read `apart` later than the one before."""
        times, columns = on(0) + DAY * self.days.astype(int), enumerate(self.columns.items())
        return {name: Series(times + turn * apart, column)[np.isfinite(column)] for turn, (name, column) in columns}

    def run(self, grouped=True, **keys):
        return replayed(self.settings(grouped, **keys), self.readings())


class Told:
    def __init__(self, monitor, events):
        self.monitor, self.events = monitor, events
        self.changes = [event for event in events if isinstance(event, AlarmChange)]
        self.alarms = latest_alarms(self.changes, monitor.alarms())
        self.movement = [alarm for alarm in self.alarms if alarm.category == "movement"]
        self.calls = [
            (change.change, change.alarm.id)
            for change in sorted(self.changes, key=lambda change: change.time)
            if change.calls
        ]

    def rows(self, channel):
        return Predictions.join(
            channel, [event for event in self.events if isinstance(event, Predictions) and event.channel == channel]
        )

    @property
    def said(self):
        return sorted(
            (change.time, change.alarm.id, change.change, change.calls, change.alarm.incident, change.alarm.message)
            for change in self.changes
        )


def replayed(settings, readings, cuts=(), restore=False):
    monitor, events = Monitor(settings), []
    for cut in [*sorted(cuts), 2**62]:
        halves = {name: series.split(cut) for name, series in readings.items()}
        events += monitor.take({name: before for name, (before, _) in halves.items()})
        readings = {name: after for name, (_, after) in halves.items()}
        monitor = Monitor.restore(json.loads(json.dumps(monitor.save(), allow_nan=False))) if restore else monitor
    return Told(monitor, events + monitor.finish())


def live(settings, readings, since, delay=lambda name: 0):
    """From `since` on they arrive one by one, and the clock ticks as the daemon's would matter."""
    monitor, arrivals = Monitor(settings), []
    events = monitor.take({name: series.split(since)[0] for name, series in readings.items()})
    for name, series in readings.items():
        arrivals += [(time + delay(name), time, name, value) for time, value in series.split(since)[1].pairs()]
    arrivals.sort()
    for (now, time, name, value), (following, *_) in zip(arrivals, [*arrivals[1:], (2**62,)], strict=True):
        events += monitor.feed(time, {name: value}, now)
        for wait in (6 * SECOND, 70 * SECOND, DAY * 3 // 4):
            events += monitor.tick(now + wait) if now + wait < following else []
    return Told(monitor, events)
