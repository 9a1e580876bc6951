"""What a channel can detect, and in what time: the rule's own bounds, stated in the response's unit."""

import math
from dataclasses import dataclass

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.channel.detector import Detector
from monitor.detection.statistics import LEVEL, STEP
from monitor.motion.expected import PARTS
from monitor.motion.pyramid import DESIGN, SCALE, UNSEEN
from monitor.motion.spikes import delay
from monitor.times import DAYS_A_YEAR

_POWER = 0.84  # standard deviations beyond the bound, for detection four times in five


@dataclass(frozen=True)
class Detectable:
    """`size` is in the response's unit, or for a drift in that unit a year."""

    size: float
    within_days: float


def _lately(detector: Detector) -> Floats:
    """The pyramid's mean row over the last part of the record."""
    pyramid = detector.tracker.pyramid
    shares = pyramid.shares_from(detector.tracker.day * (1 - 1 / PARTS))
    row: Floats = np.average(pyramid.rows, axis=0, weights=shares * pyramid.counts)
    return row


def _level_doubt(detector: Detector, days_ahead: float) -> float:
    """In the conditions of late, as a variance."""
    lately, days = _lately(detector), detector.tracker.day + np.array([0, days_ahead])
    # Until a year has been seen, the weather leaves the known range about as fast as it has filled it.
    unseen_share = max(1 - days[0] / DAYS_A_YEAR, 0) ** 2 * bool(detector.healthy.model.features)
    beyond = np.array([0, unseen_share * days_ahead / days[0]])
    now, then = detector.healthy.unseen(days, beyond, detector.zeroes)
    of_weights = tuning.OVERSURE**2 * lately[DESIGN] @ detector.estimate.covariance @ lately[DESIGN]
    return float(max(lately[UNSEEN], now) ** 2 + then**2 - now**2 + of_weights)


def _sure(detector: Detector, statistic: int, spans: Floats, doubt: float) -> Floats:
    """The sizes that pass the bounds four times in five, in the conditions of late."""
    null = detector.rule.null
    scales = null.scale(statistic, spans, max(float(_lately(detector)[SCALE]), 1))
    scales *= math.hypot(1, tuning.TURBULENCE) if statistic == STEP else 1
    return detector.rule.bound(statistic, spans, scales, doubt) + _POWER * np.sqrt(scales**2 + doubt)


def _spans(detector: Detector, days: float) -> Floats:
    step = detector.healthy.model.step
    sizes = detector.rule.sizes.astype(float)
    spans: Floats = step * sizes[sizes <= max(days / step - delay(step), 1)]
    return spans


def tolerance(detector: Detector) -> float:
    """The least lasting departure that calls, however slowly it came."""
    return detector.rule.tolerance(float(_lately(detector)[SCALE]), _level_doubt(detector, 0))


def smallest_step(detector: Detector) -> Detectable:
    healthy = detector.healthy
    days = max(10 * healthy.model.step, min(healthy.model.day(healthy.fitted_until) / 12, 30))
    spans = _spans(detector, days)
    sizes = np.minimum(_sure(detector, STEP, spans, 0.0), _sure(detector, LEVEL, spans, _level_doubt(detector, days)))
    return Detectable(float(sizes.min()), days)


def smallest_drift(detector: Detector) -> Detectable:
    """The slowest drift that it detects. A window's mean is the drift's size at its middle."""
    healthy = detector.healthy
    days = max(30 * healthy.model.step, min(healthy.model.day(healthy.fitted_until) / 2, DAYS_A_YEAR))
    spans = _spans(detector, days)
    waited = spans / 2 + delay(healthy.model.step) * healthy.model.step
    rates = _sure(detector, LEVEL, spans, _level_doubt(detector, days)) / (days - waited)
    return Detectable(float(rates.min()) * DAYS_A_YEAR, days)
