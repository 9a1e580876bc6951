"""A simulated structure: the cantilever of Horvath and Neuner, in sunshine and weather, and damaged on request."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.times import DAY, DAYS_A_YEAR, YEAR

LENGTH, DEPTH, EXPANSION = 28.0, 3.0, 12e-6  # m, m and per kelvin
BENDING = 1000 * EXPANSION * LENGTH**2 / (2 * DEPTH)  # mm at the tip for each kelvin between the faces
MOST_READINGS = 5_000_000
_HEAT_LAG = 2.5 / 24  # days in which the concrete follows its faces


@dataclass(frozen=True)
class Damage:
    """From `onset`: a step in mm, a drift in mm a year, and a change of the thermal response as a share."""

    onset: int
    step: float = 0.0
    drift: float = 0.0
    response: float = 0.0


def follow(days: Floats, values: Floats, lag: float) -> Floats:
    """A first-order lag, at evenly spaced `days`."""
    from scipy.signal import lfilter

    keep = np.exp((days[0] - days[1]) / lag)
    lagged: Floats = values[0] + lfilter([1 - keep], [1, -keep], values - values[0])
    return lagged


def wander(rng: np.random.Generator, days: Floats, span: float, deviation: float) -> Floats:
    """Gauss-Markov noise with a time constant of `span` days."""
    keep = np.exp((days[0] - days[1]) / span)
    shocks = rng.normal(0, deviation * np.sqrt((1 + keep) / (1 - keep)), len(days))
    shocks[0] = rng.normal(0, deviation)
    return follow(days, shocks, span)


def weather(rng: np.random.Generator, days: Floats) -> tuple[Floats, Floats]:
    """The temperatures of the sunlit top and the shaded bottom, in central Europe. `days` count from 1970."""
    summer = np.cos(2 * np.pi * (days - 200) / DAYS_A_YEAR)
    clear = np.clip(0.55 + wander(rng, days, 1.5, 0.35), 0.05, 1)
    sun = np.maximum(0.35 * np.cos(2 * np.pi * (days - 172) / DAYS_A_YEAR) + 0.1 - 0.65 * np.cos(2 * np.pi * days), 0)
    air = 9.5 + 9 * summer + wander(rng, days, 4, 3) - (2 + 3 * clear) * np.cos(2 * np.pi * (days - 0.12))
    return follow(days, air + 13 * sun * clear, 0.04), follow(days, air, 0.12)


def simulate(times: Ints, seed: int = 0, noise: float = 0.5, damage: Damage | None = None) -> dict[str, Floats]:
    """Readings at evenly spaced `times`. `noise` is the deflection's white noise, in mm."""
    rng, days = np.random.default_rng(seed), times / DAY
    top, bottom = weather(rng, days)
    thermal = -BENDING * follow(days, top - bottom, _HEAT_LAG) + 0.12 * follow(days, (top + bottom) / 2 - 10, 3)
    deflection = thermal + rng.normal(0, noise, len(days)) + wander(rng, days, 1, 0.4 * noise)
    if damage:
        change = damage.step + damage.drift * (times - damage.onset) / YEAR + damage.response * thermal
        deflection += change * (times >= damage.onset)
    top, bottom = (face + rng.normal(0, 0.05, len(days)) for face in (top, bottom))
    return {"t_top": top.round(2), "t_bottom": bottom.round(2), "deflection": deflection.round(3)}
