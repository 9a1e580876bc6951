"""What grouping does: to false alarms and the cost in simulation, and to the smallest step on real GNSS stations.

python -m scripts.groups [--seed 0] [--data DATA] [--no-simulation]
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from adapters import frames
from adapters.cantilever import follow, wander
from monitor import AlarmChange, Monitor, Settings
from monitor.times import DAY, DAYS_A_YEAR, to_datetime

START = 1_262_304_000 * 10**9
BASELINE, WATCHED = 730, 1826  # days
SITES = {3: 12, 12: 4, 50: 2}  # how many of each size
# Each record's baseline and end of quiet, and its groups: one for each direction.
STATIONS = {
    "gnss_friuli": (("2007-06-01", "2010-06-01", "2012-10-24"), ("east", "north", "up")),
    "gnss_japan": (("2009-01-01", "2010-03-01", "2011-03-10"), ("east", "north", "up")),
}
EARTHQUAKE = "2011-03-11", "2011-03-18"


def healthy_site(rng, count):
    """Daily gauges with lags and noise of their own, noise that they share unequally, and one reading in 20 lost."""
    days = np.arange(float(BASELINE + WATCHED))
    air = 10 - 9 * np.cos(2 * np.pi * days / DAYS_A_YEAR) + wander(rng, days, 5, 3)
    shared = rng.choice([0, 1, 3]) * (rng.normal(0, 0.3, len(days)) + wander(rng, days, 20, 0.3))
    columns = {"air": air}
    for index in range(count):
        thermal = rng.uniform(0.2, 0.6) * follow(days, air, rng.uniform(0.1, 5))
        local_noise = 0.2 * rng.standard_t(4, len(days)) + wander(rng, days, 10, 0.1)
        values = thermal + rng.uniform(0.7, 1.3) * shared + local_noise
        columns[f"g{index}"] = np.where(rng.random(len(days)) < 0.05, np.nan, values)
    return START + DAY * days.astype(int), columns


def simulated(seed, count, index):
    """Alone and then grouped: the false alarms, and the processor's time."""
    times, columns = healthy_site(np.random.default_rng([seed, count, index]), count)
    names, until, found = list(columns)[1:], to_datetime(START + BASELINE * DAY), []
    channels = [{"response": name, "drivers": ["air"], "learn_until": until} for name in names]
    for groups in ([], [{"name": "all", "channels": names}]):
        started, monitor = time.process_time(), Monitor({"channels": channels, "groups": groups})
        with threadpool_limits(1):
            events = monitor.feed(times, columns) + monitor.finish()
        raised = [event.alarm for event in events if isinstance(event, AlarmChange) and event.change == "raised"]
        found += [sum(alarm.category == "movement" for alarm in raised), time.process_time() - started]
    return found


def simulation(pool, seed):
    print("| Members | Channel-years | False alarms alone | Grouped | A year, grouped | Cost |\n" + "|---" * 6 + "|")
    runs = {
        count: [pool.submit(simulated, seed, count, number) for number in range(sites)]
        for count, sites in SITES.items()
    }
    for count, futures in runs.items():
        alone, alone_time, grouped, grouped_time = np.sum([future.result() for future in futures], axis=0)
        years = count * len(futures) * WATCHED / DAYS_A_YEAR
        row = f"{years:.0f} | {alone:.0f} | {grouped:.0f} | {grouped / years:.3f} | {grouped_time / alone_time:.2f}"
        print(f"| {count} | {row} |", flush=True)


def replayed(folder, record, is_grouped):
    (start, until, quiet), directions = STATIONS[record]
    table = frames.read(folder / f"trial/{record}.csv")[: max(quiet, EARTHQUAKE[1])]
    channels = [{"response": name, "learn_from": start, "learn_until": until} for name in table]
    groups = [
        {"name": direction, "channels": [name for name in table if direction in name]} for direction in directions
    ]
    settings = Settings.model_validate({"channels": channels, "groups": groups if is_grouped else []})
    results = frames.replay_site(table, settings)
    return results.summary["channels"], results.alarms[results.alarms["class"] == "movement"], results.transitions


def real_stations(pool, folder):
    print(
        "\n| Stations | Direction | Step alone | Apart | All together | False alarms alone | Grouped |\n"
        + "|---" * 7
        + "|"
    )
    runs = {
        record: [pool.submit(replayed, folder, record, is_grouped) for is_grouped in (False, True)]
        for record in STATIONS
    }
    for record, ((_, _, quiet), directions) in STATIONS.items():
        (_, alone, _), (channels, grouped, changes) = (future.result() for future in runs[record])
        for direction in directions:
            members = [channel for name, channel in channels.items() if direction in name and name != direction]
            steps = [
                np.median([member[key]["size"] for member in members])
                for key in ("smallest_step", "smallest_step_apart")
            ]
            steps.append(channels[direction]["smallest_step"]["size"])
            false = [
                (alarm.channel.str.contains(direction) & (alarm.raised < quiet)).sum() for alarm in (alone, grouped)
            ]
            print(
                f"| {record} | {direction} |", *(f"{step:.1f} |" for step in steps), *(f"{count} |" for count in false)
            )
    shaken = grouped[grouped.raised.between(*(pd.Timestamp(day, tz="UTC") for day in EARTHQUAKE))]
    calls = changes[changes.calls & changes.id.isin(shaken.id) & (changes.change == "raised")]
    print(f"\nThe earthquake: {len(shaken)} alarms, {shaken.incident.nunique()} incident(s), {len(calls)} call(s).")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--simulation", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        if options.simulation:
            simulation(pool, options.seed)
        if options.data:
            real_stations(pool, options.data)


if __name__ == "__main__":
    main()
