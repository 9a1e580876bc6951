"""The smallest step and drift that a channel can detect, and in what time (Baarda's minimal detectable bias)."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.channel.thresholds import Thresholds
from monitor.learning.fitted import Fitted
from monitor.learning.kalman import Observations, Update
from monitor.learning.learners import aged
from monitor.learning.least_call import LeastCall
from monitor.model.model import LEVEL, RATE
from monitor.times import DAY, DAYS_A_YEAR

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


def _smallest(fitted: Fitted, thresholds: Thresholds, days: float, least: LeastCall, drift: bool) -> float:
    """The fault's size after `days`, from the filter run on means over stretches, at the baseline's mean drivers.

    The fault begins after as many healthy days. Noise that is faster than a stretch averages out as white noise does.
    """
    model, layout = fitted.model, fitted.model.layout
    width = days / _STRETCHES
    middles = width * (np.arange(2 * _STRETCHES) + 0.5)
    ratios = width / model.noise.spans
    averaged = 2 * (ratios + np.expm1(-ratios)) / ratios**2
    fast = ratios > 1
    design = np.zeros((len(middles), layout.size))
    design[:, layout.weights] = model.network.linearise(fitted.start.mean[layout.weights], fitted.sample_z)[1].mean(0)
    design[:, layout.calendar] = model.calendar.terms(middles)
    design[:, layout.accepted.start + RATE] = middles / DAYS_A_YEAR
    design[:, layout.noise.start : -1] = ~fast
    white = model.noise.white * model.step / width + (model.noise.variances * averaged)[fast].sum()
    prior = aged(fitted, fitted.start, days)
    prior = replace(prior, rates=np.minimum(prior.rates, 1 / width))
    update = Update(prior, Observations(middles, design, np.zeros(len(middles)), np.full(len(middles), white)))
    signature = np.maximum(middles / days - 1, 0) if drift else 1.0 * (middles > days)
    error = model.response_spread / float(np.linalg.norm(update.whiten @ signature))
    threshold = thresholds.of(days, RATE if drift else LEVEL)
    called = least.level(round(days * DAY)) + error if drift else least.step(round(days * DAY))
    return max(_CLIPPING * (threshold + _POWER) * error, called + 2 * error)
