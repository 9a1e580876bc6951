"""Halve and double each constant of `monitor/tuning.py`, and see what that does on the real records.

python -m scripts.constants DATA [NAME ...] [--every 2]

Each channel is replayed as measured, and with one planted fault. A cell has the figure when halved and when doubled,
or nothing if neither differs from the first row's.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from monitor import tuning
from scripts.real import measuring
from scripts.real.catalogue import CHANNELS
from scripts.real.methods import by_deformon, by_regression

AS_TUNED = {name: value for name, value in vars(tuning).items() if name.isupper()}
HEADINGS = ("False alarms", "Under alarm, %", "Events", "Faults found, %", "Misstated, %", "Error, %", "In band, %")


@cache
def prepared(index, folder):
    """The channel's table, and common practice's error if a fault can be planted."""
    channel = CHANNELS[index]
    table = measuring.table_of(channel, folder)
    practice = by_regression(table, channel)
    return table, measuring.is_ample(channel, table, practice) and measuring.error_of(channel, practice)


def measured(changed, folder, every):
    vars(tuning).update(AS_TUNED | changed)
    rows = []
    for index, entry in list(enumerate(CHANNELS))[::every]:
        table, error = prepared(index, folder)
        healthy = by_deformon(table, entry)
        rows.append(measuring.as_measured(entry, table, healthy))
        if error:
            kind, rng = ("step", "drift")[index // every % 2], np.random.default_rng(index)
            fault = measuring.with_a_fault(entry, table, by_deformon, healthy, kind, error, rng)
            rows.append(fault | {"fault": fault[kind], "log practice": np.log(error)})
    entry = measuring.totals(pd.DataFrame(rows))
    shares = entry.fault, entry.misstated, np.exp(entry["log error"] - entry["log practice"]), entry.inside
    return [
        round(entry["false"]),
        round(100 * entry.alarmed),
        round(entry.found),
        *(round(100 * share) for share in shares),
    ]


def scaled(name, factor):
    return {name: type(AS_TUNED[name])(AS_TUNED[name] * factor)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(AS_TUNED))
    parser.add_argument("--every", type=int, default=1, help="take one channel in so many")
    arguments = parser.parse_args()
    changes = [{}, *(scaled(name, factor) for name in arguments.names for factor in (0.5, 2))]
    print(f"| Constant | Value | {' | '.join(HEADINGS)} |\n{'|---' * (2 + len(HEADINGS))}|")
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        results = pool.map(partial(measured, folder=arguments.data, every=arguments.every), changes)
        usual = next(results)
        print(f"| As tuned | | {' | '.join(map(str, usual))} |")
        for name in arguments.names:
            figures = zip(usual, next(results), next(results), strict=True)
            cells = ["" if same == halved == doubled else f"{halved}, {doubled}" for same, halved, doubled in figures]
            print(f"| `{name}` | {AS_TUNED[name]:g} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
