"""Simulated raw readings for config/sites/viaduct.toml.

python -m scripts.viaduct FILE

Span 2 sags by 2 mm on 1 April 2025, which the swing of the air hides from it alone. On 1 June the reference is knocked.
"""

import sys

import numpy as np
import pandas as pd

from adapters.cantilever import follow, wander, weather

SAG, KNOCK = pd.Timestamp("2025-04-01"), pd.Timestamp("2025-06-01")


def readings(seed=0):
    rng, times = np.random.default_rng(seed), pd.date_range("2024-01-01", "2025-07-01", freq="6h")
    days = np.arange(len(times)) / 4

    def noise(size):
        return rng.normal(0, size, len(times))

    north, south = weather(rng, days)
    deck = follow(days, (north + south) / 2, 1)
    digits = 5000 + (0.2 * deck + noise(0.02) - 0.01 * (north - 20)) / 0.004
    logger = pd.DataFrame({"t_north": north, "t_south": south, "joint digits": digits}, times)
    refraction, station = noise(1.5) + wander(rng, days, 10, 1.5), wander(rng, days, 2, 3)  # mm
    heights = {f"prism{span}": 0.3 * deck + refraction + noise(0.2) for span in (1, 2, 3)}
    heights["prism2"] -= 2 * (times >= SAG)
    heights["reference"] = noise(0.2) + 15 * (times >= KNOCK)
    sighted = [
        pd.Series(100 + (height + station) / 1000, times + pd.Timedelta(minutes=2 * turn), name=name)
        for turn, (name, height) in enumerate(heights.items())
    ]
    return pd.concat([logger, *sighted], axis=1, sort=True).rename_axis("time")


if __name__ == "__main__":
    readings().round(5).to_csv(sys.argv[1])
