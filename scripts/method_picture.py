"""The picture in the manual's page on the method: a simulated girder that settles, split into its parts.

python -m scripts.method_picture
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from adapters import frames
from adapters.cantilever import simulate
from monitor.times import DAY, HOUR

PICTURE = Path(__file__).parents[1] / "docs/images/method.png"


def replayed():
    """A year of learning; then a ramp of 4 mm that stops, and later a step of 3 mm."""
    times = pd.Timestamp("2024", tz="UTC").value + 3 * HOUR * np.arange(8 * 900)
    days = (times - times[0]) / DAY
    table = pd.DataFrame(simulate(times, seed=2), pd.to_datetime(times, utc=True))
    truth = pd.Series(4 * np.clip((days - 500) / 90, 0, 1) + 3 * (days >= 760), table.index)
    table["deflection"] += truth
    return frames.replay(table, "deflection", ["t_top", "t_bottom"], learn_until=table.index[8 * 365]), truth


def main():
    results, truth = replayed()
    rows, figure = results.predictions.set_index("time"), Figure((9, 6), layout="constrained")
    whole, parts = figure.subplots(2, sharex=True)
    whole.plot(rows.observed, color="0.65", linewidth=0.3)
    whole.set(title="Observed: the damage is small beside the daily swing", ylabel="mm")
    parts.fill_between(rows.index, -1.96 * rows.sigma, 1.96 * rows.sigma, color="#dbe7f3", label="95% band")
    parts.plot(rows.observed - rows.reversible, ".", color="0.55", markersize=1, label="observed less reversible")
    parts.plot(truth, "k--", linewidth=1, label="true movement")
    parts.plot(rows.irreversible, color="#1f5fa8", label="irreversible")
    parts.vlines(results.alarms.raised, -2, 9, color="#c8501e", linewidth=1, label="alarm raised")
    parts.set(title="With the reversible part taken out, after a year of learning", ylabel="mm", ylim=(-2, 9))
    parts.legend(loc="upper left", markerscale=6, frameon=False)
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
