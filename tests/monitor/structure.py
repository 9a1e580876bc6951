"""A simulated structure, and a monitor that has learned it once for all tests."""

import json
from functools import cache

import numpy as np

from adapters.cantilever import simulate
from adapters.summary.channel_result import latest_alarms
from monitor import Action, AlarmChange, Monitor, Predictions, Settings
from monitor.times import DAY, HOUR, to_datetime

START = 1_704_067_200 * 10**9  # 1 January 2024
STEP = 3 * HOUR
BASELINE_DAYS = 365


def at(day):
    """Days count from the baseline's end."""
    return START + round((BASELINE_DAYS + day) * DAY)


@cache
def _record():
    times = START + STEP * np.arange(1200 * DAY // STEP)
    return times, simulate(times, seed=5)


def record(first, last):
    """Times, days from the baseline's end, and copies of the columns."""
    times, columns = _record()
    rows = (times >= at(first)) & (times < at(last))
    return times[rows], (times[rows] - at(0)) / DAY, {name: column[rows] for name, column in columns.items()}


def settings(signals=None, **channel):
    usual = {
        "name": "tip",
        "response": "deflection",
        "drivers": ["t_top", "t_bottom"],
        "learn_until": to_datetime(at(0)),
    }
    return Settings.model_validate({"site": "bridge", "channels": [usual | channel], "signals": signals or {}})


@cache
def _saved(learner):
    monitor = Monitor(settings(learner=learner))
    times, _, columns = record(-BASELINE_DAYS, 1)
    monitor.feed(times, columns)
    return json.dumps(monitor.save())


def armed(learner="ekf", signals=None, **channel):
    """It has had the readings up to day 1."""
    monitor = Monitor.restore(json.loads(_saved(learner)))
    monitor.reconfigure(settings(signals, learner=learner, **channel))
    return monitor


def action(kind, day, target="tip", **fields):
    return Action(kind=kind, target=target, time=to_datetime(at(day)), by="the engineer", reason="inspected", **fields)


class Run:
    def __init__(self, monitor, events):
        self.monitor, self.events = monitor, events
        self.changes = [event for event in events if isinstance(event, AlarmChange)]
        self.rows = Predictions.join("tip", [event for event in events if isinstance(event, Predictions)])
        self.alarms = latest_alarms(self.changes, monitor.alarms())
        self.movement = [alarm for alarm in self.alarms if alarm.category == "movement"]

    def calls(self, category="movement"):
        return [
            (change.change, change.alarm.level)
            for change in self.changes
            if change.calls and change.alarm.category == category
        ]


def watch(last, change=None, actions=(), **options):
    """`change(days, columns)` edits the columns, or returns what to add to the deflection."""
    monitor, (times, days, columns) = armed(**options), record(1, last)
    if change and (added := change(days, columns)) is not None:
        columns["deflection"] += added
    events = [event for action in actions for event in monitor.act(action)]
    return Run(monitor, events + monitor.feed(times, columns) + monitor.finish())
