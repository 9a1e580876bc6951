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
    rng, is_read = np.random.default_rng(0), ~np.isin(np.arange(60), [1, *range(30, 35)])
    columns = {name: is_read * rng.normal(place, 0.001, 60) for name, place in (("e", 512_345.678), ("n", -1200.0))}
    point = {"name": "p", "east": "e", "north": "n", "unit": "m", "limits": {"movement": {"red": 15}}}
    found = set(changes(Monitor({"points": [point]}), columns))  # its axes are silent meanwhile
    assert found == {(change, kind) for change in ("raised", "cleared") for kind in ("dropout", "silent")}


@pytest.mark.parametrize("response", ["cell", "load"])
def test_a_steady_load_that_falls_to_zero_meets_its_limits(response):
    values = np.where(np.arange(60) < 50, np.random.default_rng(0).normal(1200, 0.01, 60), 0)
    channel = {"response": response, "limits": {"value": {"red": [1000, 1400]}}}
    monitor = Monitor(
        {"channels": [channel], "signals": {"load": {"formula": "1.02 * cell"}} if response == "load" else {}}
    )
    assert set(changes(monitor, {"cell": values})) == {("raised", "limit"), ("raised", "stuck")}
    assert len({alarm.incident for alarm in monitor.alarms()}) == 2
