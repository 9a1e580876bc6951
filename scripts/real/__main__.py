"""Deformon with default settings beside common practice, on real records: false alarms, real events, planted faults.

python -m scripts.real DATA [--seed 0] [--plots DIR]

A stretch with no known event is assumed to be healthy. Common practice's figures are in brackets.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from scripts.real import measuring
from scripts.real.catalogue import CHANNELS
from scripts.real.methods import by_deformon, by_regression

SHARES = {
    "Quiet readings under an alarm": "alarmed",
    "Readings inside the 95% band": "inside",
    "Planted steps found in time": "step",
    "Planted drifts found in time": "drift",
    "Planted faults still alarmed at the end": "stands",
    "Share of a planted fault learned away": "learned",
}


def measured(index, folder, seed, plots):
    channel, figures = CHANNELS[index], []
    table = measuring.table_of(channel, folder)
    practice = by_regression(table, channel)
    for name, method in {"deformon": by_deformon, "practice": by_regression}.items():
        healthy, rng = method(table, channel), np.random.default_rng([seed, index])
        rows = [measuring.as_measured(channel, table, healthy)]
        for kind in ("step", "drift") if measuring.is_ample(channel, table, practice) else ():
            rows.append(
                measuring.with_a_fault(
                    channel, table, method, healthy, kind, measuring.error_of(channel, practice), rng
                )
            )
        figures += [row | {"method": name, "young": channel.is_young} for row in rows]
        if plots and name == "deformon":
            plot(*healthy, plots / f"{Path(channel.file).name}_{channel.response}.png")
    return figures


def plot(rows, spells, path):
    from matplotlib.figure import Figure

    figure = Figure((11, 3), layout="tight")
    axes = figure.subplots()
    axes.fill_between(rows.index, -1.96 * rows.sigma, 1.96 * rows.sigma, color="0.85")
    axes.plot(rows.departure, ".", markersize=2)
    for raised, cleared in spells:
        axes.axvspan(raised, min(cleared, rows.index[-1]), color="orange", alpha=0.25)
    axes.set_title(f"{path.stem}: departure, 95% band and alarms")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def column(rows):
    ours, theirs = (measuring.totals(rows[rows.method == name]) for name in ("deformon", "practice"))
    return {
        "Channel-years watched": f"{ours.years:.1f}",
        "False alarms": f"{ours['false']:.0f} ({theirs['false']:.0f})",
        "False alarms a year": f"{ours['false'] / ours.years:.2f} ({theirs['false'] / theirs.years:.2f})",
        "Real events found in time": f"{ours.found:.0f} ({theirs.found:.0f}) of {ours.events:.0f}",
        **{title: f"{ours[key]:.0%} ({theirs[key]:.0%})" for title, key in SHARES.items()},
        "Error, as a share of common practice's": f"{np.exp(ours['log error'] - theirs['log error']):.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plots", type=Path)
    arguments = parser.parse_args()
    measure = partial(measured, folder=arguments.data, seed=arguments.seed, plots=arguments.plots)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        table = pd.DataFrame([row for rows in pool.map(measure, range(len(CHANNELS))) for row in rows])
    mature, young = column(table[~table.young]), column(table[table.young])
    print("| | A year's baseline or more | Less |\n|---|---|---|")
    print(*(f"| {title} | {mature[title]} | {young[title]} |" for title in mature), sep="\n")


if __name__ == "__main__":
    main()
