"""False alarms of limits: on 100 simulated points for a year, and on real records before there is a model.

python -m scripts.triggers [DATA] [--seed 0]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from monitor import AlarmChange, Monitor
from monitor.times import DAY, HOUR
from scripts.real import measuring
from scripts.real.catalogue import CHANNELS
from scripts.real.methods import by_regression

START = 1_767_225_600 * 10**9  # 1 January 2026
LIMIT = {"amber": 5, "red": 10}  # times the noise
PLAIN = {"movement": LIMIT, "change": [{"over": "1d"} | LIMIT, {"over": "7d"} | LIMIT], "departure": LIMIT}


def raised(events):
    changes = (event for event in events if isinstance(event, AlarmChange) and event.change == "raised")
    return [change.alarm for change in changes if change.alarm.category == "movement"]


def plain_triggers(points, hours, rng):
    """One reading in 200 is a lone spike of 20 to 100 times the noise."""
    times = START + hours * HOUR * np.arange(365 * DAY // (hours * HOUR))
    limits = PLAIN | {"rate": {"amber": "5 mm/d"}}
    monitor = Monitor({"channels": [{"response": f"p{number}", "limits": limits} for number in range(points)]})
    columns = {}
    for name in monitor.settings.signal_names:
        columns[name] = rng.uniform(-500, 500) + rng.normal(size=len(times))
        rows = np.flatnonzero(rng.random(len(times)) < 1 / 200)
        rows = rows[np.diff(rows, prepend=-9) > 4]
        columns[name][rows] += rng.choice([-1, 1], len(rows)) * rng.uniform(20, 100, len(rows))
    return raised(monitor.feed(times, columns) + monitor.finish())


def while_learning(subject, folder):
    """Its baseline, with a limit on the departure of ten times a regression's error, and of twice that a year."""
    table, (start, until, _) = measuring.table_of(subject, folder), subject.times
    limit = 10 * measuring.error_of(subject, by_regression(table, subject))
    if not limit > 0:  # it has no quiet readings to tell the error by
        return {}
    limits = {"departure": {"amber": limit}, "rate": {"amber": 2 * limit}}
    baseline = table[start:until][[subject.response, *subject.drivers]]
    times, alarms = pd.DatetimeIndex(baseline.index).as_unit("ns").asi8, {}
    for name, given in ({"no limit": {}} | {kind: {kind: band} for kind, band in limits.items()}).items():
        channel = {"response": subject.response, "drivers": subject.drivers, "learn_for": "90y", "limits": given}
        alarms[name] = raised(Monitor({"channels": [channel]}).feed(times, dict(baseline.items())))
    return alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for hours in (1, 6, 24):
        alarms = plain_triggers(100, hours, np.random.default_rng([options.seed, hours]))
        kinds = Counter(alarm.limit or alarm.kind for alarm in alarms)
        print(f"100 points, read every {hours} h: {dict(kinds) or 'no alarm'}")
    if options.data:
        found = list(filter(None, (while_learning(channel, options.data) for channel in CHANNELS)))
        for name in found[0]:
            raising = sum(bool(findings[name]) for findings in found)
            print(f"Real baselines with {name}: {raising} of {len(found)} raise an alarm")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
