"""Operators' decisions at awkward moments: each has its true effect, and the ledger its true figures."""

import numpy as np
import pytest

from monitor import Action, ActionTaken, AlarmChange, Monitor, Predictions
from monitor.times import DAY, HOUR, to_datetime

START = 1_704_067_200 * 10**9


def on(day):
    return to_datetime(START + round(day * DAY))


def decision(kind, day=None, **more):
    return Action.model_validate(
        {"kind": kind, "target": "y", "by": "me", "reason": "why"} | more | ({"time": on(day)} if day else {})
    )


def watched(days, moved, actions=(), seed=0, site=None, **channel):
    """A noise of 0.1 each hour, with a baseline of 40 days. `moved` gives the movement by the day."""
    hours = np.arange(days * 24)
    values = np.random.default_rng(seed).normal(0, 0.1, len(hours)) + moved(hours / 24)
    channels = [{"response": "y", "learn_for": "40d"} | channel]
    monitor = Monitor({"channels": channels, "actions": actions} | (site or {}))
    return monitor, monitor.feed(START + HOUR * hours, {"y": values})


def ledger(events):
    return [event for event in events if isinstance(event, ActionTaken)]


@pytest.mark.parametrize(("kind", "alarms", "irreversible"), [("rebaseline", ["limit"], 12), ("rezero", [], 0)])
def test_a_step_that_is_accepted_in_the_baseline_is_still_movement(kind, alarms, irreversible):
    monitor, events = watched(60, lambda days: 12 * (days >= 20), [decision(kind, 20)], limits={"value": {"red": 10}})
    rows = Predictions.join("y", [event for event in events if isinstance(event, Predictions)])
    assert [alarm.kind for alarm in monitor.alarms()] == alarms
    assert (rows.irreversible[-1], monitor.status()[0].movement) == pytest.approx((irreversible,) * 2, abs=0.4)


def test_the_error_of_a_new_zero_raises_no_alarm_after_a_refit():
    runs = (watched(85, lambda days: 3 * (days >= 60), [decision("rezero", 60)], seed) for seed in range(8))
    assert [event for _, events in runs for event in events if isinstance(event, AlarmChange)] == []


def test_adjacent_exclusions_each_tell_of_their_own_readings():
    periods = [decision("exclude", **{"from": on(day), "until": on(day + 0.99)}) for day in (50, 51)]
    first, second = ledger(watched(55, lambda days: 9 * (days // 1 == 50), periods)[1])
    assert all(" 24 reading(s) " in entry.message for entry in (first, second))
    assert (first.forgiven, second.forgiven) == pytest.approx((9, 0), abs=0.4)


def test_a_rezero_that_another_overtakes_is_still_in_the_ledger():
    actions = [decision("rezero", 50), decision("rezero", 50.05, by="another")]
    entries = ledger(watched(55, lambda days: 3 * (days >= 50), actions)[1])
    assert [(entry.action.by, entry.forgiven) for entry in entries] == [
        ("me", None),
        ("another", pytest.approx(3, abs=0.3)),
    ]


@pytest.mark.parametrize(
    ("size", "keys"),
    [
        (0, {}),
        (3, {"tolerance": 5, "limits": {"departure": {"amber": 2}}}),
        (3, {"site": {"stages": [{"name": "dig", "from": on(45)}]}, "stages": {"dig": {"expected": 2}}}),
    ],
)
def test_the_status_says_what_a_rebaseline_would_accept(size, keys):
    monitor, _ = watched(60, lambda days: size * (days >= 50), **keys)
    (status,) = monitor.status()
    (entry,) = ledger(monitor.act(decision("rebaseline", 59.9)))
    assert status.acceptable == pytest.approx(entry.forgiven, abs=0.03) == pytest.approx(size, abs=0.1)


def test_a_shelving_that_was_ended_is_not_reinstated():
    monitor, _ = watched(50, lambda days: 0)
    monitor.reinstate(
        [], ledger(monitor.act(decision("shelve", 49, until=on(70))) + monitor.act(decision("unshelve", 49.5)))
    )
    events = monitor.feed(START + HOUR * np.arange(1200, 1210), {"y": 3 + np.arange(10) / 100})
    assert next(event for event in events if isinstance(event, AlarmChange)).calls
