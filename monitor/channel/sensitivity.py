"""The smallest step and drift that a channel can detect, and in what time (Baarda's minimal detectable bias)."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.channel.thresholds import Thresholds
from monitor.learning.fitted import Fitted
from monitor.learning.kalman import Observations, Update
from monitor.learning.learners import aged
from monitor.learning.least_call import LeastCall
from monitor.model.model import LEVEL, RATE
from monitor.times import ALL_SEASONS, DAY, DAYS_A_YEAR

_POWER = 0.84  # standard deviations beyond the threshold, for detection four times in five
_STRETCHES = 10
_CLIPPING = 1.1  # what the clipping of evidence, and weather unlike the average, cost


@dataclass(frozen=True)
class Detectable:
    """`size` is in the response's unit, or for a drift in that unit a year."""

    size: float
    within_days: float


def smallest_step(fitted: Fitted, thresholds: Thresholds, least: LeastCall) -> Detectable:
    days = max(10 * thresholds.step, min(thresholds.baseline / 12, 30))
    return Detectable(_smallest(fitted, thresholds, days, least, drift=False), days)


def drift_days(thresholds: Thresholds) -> float:
    """The time over which a slow drift is judged."""
    return max(30 * thresholds.step, min(thresholds.baseline / 2, DAYS_A_YEAR))


def smallest_drift(fitted: Fitted, thresholds: Thresholds, least: LeastCall) -> Detectable:
    days = drift_days(thresholds)
    return Detectable(_smallest(fitted, thresholds, days, least, drift=True) * DAYS_A_YEAR / days, days)


def _weather(fitted: Fitted, days: Floats) -> list[Floats]:
    """A sample of the inputs on each of those days.

    After less than a year the season goes on as it went, into weather where the model's doubt can take up a fault.
    """
    z, seen = fitted.sample_z, fitted.seen / DAY
    if seen >= ALL_SEASONS:
        return [z] * len(days)
    sampled = np.linspace(-seen, 0, len(z))
    slopes = np.polyfit(sampled, z, 1)[0]
    return [z + np.outer(day - sampled, slopes) for day in days]


def _smallest(fitted: Fitted, thresholds: Thresholds, days: float, least: LeastCall, drift: bool) -> float:
    """The fault's size after `days`, from the filter run on means over stretches.

    The fault begins after as many healthy days; but a young model's drift at once, which is when it best passes for the
    season. Noise that is faster than a stretch averages out as white noise does.
    """
    model, layout = fitted.model, fitted.model.layout
    width = days / _STRETCHES
    healthy = 0 if drift and fitted.seen / DAY < ALL_SEASONS else _STRETCHES
    middles, onset = width * (np.arange(healthy + _STRETCHES) + 0.5), width * healthy
    ratios = width / model.noise.spans
    averaged = 2 * (ratios + np.expm1(-ratios)) / ratios**2
    fast = ratios > 1
    design = np.zeros((len(middles), layout.size))
    for row, z in zip(design, _weather(fitted, middles), strict=True):
        row[layout.weights] = model.network.linearise(fitted.start.mean[layout.weights], z)[1].mean(axis=0)
        row[layout.hinges] = model.hinges.terms(z).mean(axis=0)
    design[:, layout.calendar] = model.calendar.terms(middles)
    design[:, layout.accepted.start + RATE] = middles / DAYS_A_YEAR
    design[:, layout.noise.start : -1] = ~fast
    white = model.noise.white * model.step / width + (model.noise.variances * averaged)[fast].sum()
    prior = aged(fitted, fitted.start, days)
    prior = replace(prior, rates=np.minimum(prior.rates, 1 / width))
    update = Update(prior, Observations(middles, design, np.zeros(len(middles)), np.full(len(middles), white)))
    signature = np.maximum(middles - onset, 0) / days if drift else 1.0 * (middles > onset)
    error = model.response_spread / float(np.linalg.norm(update.whiten @ signature))
    threshold = thresholds.of(days, RATE if drift else LEVEL)
    called = least.level(round(days * DAY)) + error if drift else least.step(round(days * DAY))
    return max(_CLIPPING * (threshold + _POWER) * error, called + 2 * error)
