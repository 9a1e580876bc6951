"""False alarms on healthy channels, and how often a fault of the stated smallest size is found in the stated time.

python -m scripts.false_alarms [--seed 0] [--channels 3] [--skip RATE]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from adapters.cantilever import BENDING, follow, wander, weather
from monitor import AlarmChange, Monitor
from monitor.times import DAY, DAYS_A_YEAR, to_datetime

BUDGET = 0.1
START = 1_262_304_000 * 10**9
# Days between readings, of the baseline, and watched.
RATES = {
    "1 second": (1 / 86400, 30, 20),
    "1 minute": (1 / 1440, 60, 180),
    "10 minutes": (1 / 144, 365, 730),
    "1 hour": (1 / 24, 365, 1826),
    "1 day": (1, 1095, 3652),
    "1 week": (7, 1826, 3652),
    "1 month": (30.4, 2922, 7305),
}
NOISES = {
    "white": lambda rng, days, top: rng.normal(0, 0.5, len(days)),
    "heavy tails": lambda rng, days, top: 0.35 * rng.standard_t(3, len(days)),
    "long memory": lambda rng, days, top: (
        rng.normal(0, 0.35, len(days)) + sum(wander(rng, days, span, 0.18) for span in (0.2, 1, 5, 25))
    ),
    "varies with the drivers": lambda rng, days, top: rng.normal(0, 0.4 * np.exp((top - 10) / 25)),
}


def structure(rng, rate, noise):
    """The weather is simulated hourly or finer, whatever the rate of the readings."""
    step, baseline, watched = RATES[rate]
    every = max(round(step * 24), 1)
    start = START + int(rng.integers(365)) * DAY
    times = start + round(step * 86400 / every) * 10**9 * np.arange(round((baseline + watched) / step) * every)
    days = times / DAY
    top, bottom = weather(rng, days)
    deflection = -BENDING * follow(days, top - bottom, 0.1) + 0.12 * follow(days, (top + bottom) / 2, 3)
    rows = slice(14 * (every > 1), None, every)
    columns = {"top": top[rows], "bottom": bottom[rows]}
    columns = {name: column + rng.normal(0, 0.05, len(column)) for name, column in columns.items()}
    return (
        times[rows],
        columns | {"y": deflection[rows] + NOISES[noise](rng, days[rows], top[rows])},
        start + baseline * DAY,
    )


def raised(monitor, times, columns, rows, added=np.zeros_like):
    """Movement alarms, and forecasts of failure. `added` is a function of the days since the first of `rows`."""
    found, (start, stop, _) = np.zeros(2, int), rows.indices(len(times))
    for first in range(start, stop, 50_000):
        part = slice(first, min(first + 50_000, stop))
        fed = {name: column[part] for name, column in columns.items()}
        fed["y"] = fed["y"] + added((times[part] - times[start]) / DAY)
        for change in (event for event in monitor.feed(times[part], fed) if isinstance(event, AlarmChange)):
            found += change.change == "raised" and change.alarm.category == "movement", change.alarm.failure is not None
    return found


def channel(job):
    """Years watched, false alarms, forecasts, and then steps and drifts as found and tried."""
    seed, rate, noise = job
    rng = np.random.default_rng(seed)
    times, columns, until = structure(rng, rate, noise)
    monitor = Monitor(
        {"channels": [{"response": "y", "drivers": ["top", "bottom"], "learn_until": to_datetime(until)}]}
    )
    done, counts = int(times.searchsorted(until)) + 1, np.zeros(4)
    with threadpool_limits(1):
        false = raised(monitor, times, columns, slice(done))
        last = times[-1] - monitor.learned("y").smallest_drift.within_days * DAY
        for onset in np.sort(times.searchsorted(rng.uniform(until + DAY / 24, last, 3))).tolist():
            false, done = false + raised(monitor, times, columns, slice(done, onset)), max(onset, done)
            if monitor.status()[0].state == "alarm":
                continue
            learned = monitor.learned("y")
            for index, fault in enumerate((learned.smallest_step, learned.smallest_drift)):
                rows = slice(done, int(times.searchsorted(times[done] + fault.within_days * DAY, "right")))
                if rows.stop >= len(times):
                    continue
                size, copy = rng.choice([-1, 1]) * fault.size, Monitor.restore(monitor.save())
                found = raised(copy, times, columns, rows, lambda days, s=size, i=index: s * (days / DAYS_A_YEAR) ** i)
                counts[2 * index : 2 * index + 2] += bool(found[0]), 1
        false += raised(monitor, times, columns, slice(done, None))
    return (RATES[rate][2] / DAYS_A_YEAR, *false, *counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--channels", type=int, default=3, help="for each rate and kind of noise; one at 1 Hz")
    parser.add_argument("--skip", choices=RATES, help="leave that rate out")
    arguments = parser.parse_args()
    rates = [rate for rate in RATES if rate != arguments.skip]
    cases = [case for case in product(rates, NOISES, range(arguments.channels)) if case[0] != "1 second" or not case[2]]
    with ProcessPoolExecutor() as pool:
        jobs = [([arguments.seed, index], rate, noise) for index, (rate, noise, _) in enumerate(cases)]
        results = np.array(list(pool.map(channel, jobs)))
    print("| Channels | Years | False alarms | Smallest step found | Smallest drift found |\n|---|---|---|---|---|")
    for group in (*rates, *NOISES, "all"):
        years, false, forecasts, *counts = results[[group in (*case, "all") for case in cases]].sum(axis=0)
        print(f"| {group} | {years:.3g} | {false:.0f} | {'{:.0f} of {:.0f} | {:.0f} of {:.0f}'.format(*counts)} |")
    print(f"\n{false / years:.3f} false alarms a year; at most {chi2.ppf(0.95, 2 * false + 2) / 2 / years:.3f} at 95%")
    print(f"{forecasts:.0f} forecasts of failure")
    return int(forecasts > 0 or false / years > BUDGET or min(counts[0] / counts[1], counts[2] / counts[3]) < 0.7)


if __name__ == "__main__":
    raise SystemExit(main())
