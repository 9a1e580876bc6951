import numpy as np
import pytest

from monitor import AlarmChange, Monitor
from monitor.times import HOUR

TIMES = 1_704_067_200 * 10**9 + 6 * HOUR * np.arange(60)


def changes(monitor, columns):
    return [
        (event.change, event.alarm.kind) for event in monitor.feed(TIMES, columns) if isinstance(event, AlarmChange)
    ]


def test_rows_of_zero_coordinates_are_a_fault_of_the_instrument_and_no_movement():
    rng, is_read = np.random.default_rng(0), ~np.isin(np.arange(60), range(30, 35))
    columns = {name: is_read * rng.normal(place, 0.001, 60) for name, place in (("e", 512_345.678), ("n", -1200.0))}
    point = {"name": "p", "east": "e", "north": "n", "unit": "m", "limits": {"movement": {"red": 15}}}
    found = set(changes(Monitor({"points": [point]}), columns))  # its axes are silent meanwhile
    assert found == {(change, kind) for change in ("raised", "cleared") for kind in ("dropout", "silent")}


@pytest.mark.parametrize(("level", "signals"), [(12, {}), (5000, {"crack": {"range": [-1, 6000]}})])
def test_a_gauge_that_may_really_come_to_zero_meets_its_limits(level, signals):
    values = np.where(np.arange(60) < 57, np.random.default_rng(0).normal(level, 0.1, 60), 0)
    channel = {"response": "crack", "limits": {"value": {"red": [level - 2, level + 2]}}}
    assert ("raised", "limit") in changes(Monitor({"channels": [channel], "signals": signals}), {"crack": values})
