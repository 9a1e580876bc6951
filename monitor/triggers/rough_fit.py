"""The movement of a channel that has no model yet: its readings, less what its drivers seem to do to them."""

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.motion.curves import Curve, Departures, recent_curve
from monitor.motion.pyramid import Pyramid

DAY, VALUE, FEATURES = 0, 1, slice(2, None)  # the columns of a sample

_ROUNDS, _TAILS = 4, 4.0  # of reweighting, and the degrees of freedom of its Student t
_SMOOTHEST = 0.03  # of the roughest feature's changes: so much is the least that another's are taken to be
_APART = 3  # samples, whose medians share no reading
_FEW = 12  # an error is doubled in variance while it rests on this many samples


def rough_curve(recent: Floats, pyramid: Pyramid) -> tuple[Curve, float]:
    """With the noise of one sample. Each is a difference from the first, and the `pyramid` has them all."""
    slopes, doubt = _drivers_effect(recent)
    noise = _scatter(recent[:, DAY], recent[:, VALUE] - recent[:, FEATURES] @ slopes)
    rows, spans, counts = pyramid.rows[::-1], pyramid.spans[::-1], pyramid.counts[::-1]
    ages, features = spans[0, 1] - rows[:, DAY], rows[:, FEATURES]
    walk = np.minimum(ages, ages[:, None]) / (_APART * np.median(np.diff(recent[:, DAY])))
    covariance = noise**2 * (np.diag(1 / counts) + tuning.EARLY_WANDER * walk)
    values, doubts = rows[:, VALUE] - features @ slopes, features @ doubt @ features.T + noise**2
    departures = Departures(ages, spans[0, 1] - spans, values, covariance, doubts)
    return recent_curve(departures, tuning.WILD * noise), noise


def _drivers_effect(recent: Floats) -> tuple[Floats, Floats]:
    """Each feature's slope, and their covariance. They are fitted on changes, beside a steady rate.

    So neither a step nor a slide teaches them. At first each may explain all the scatter of the changes.
    """
    changes = np.diff(recent, axis=0)
    waits = changes[:, DAY, None]
    unsteady = changes - waits * np.median(changes / waits, axis=0)
    spreads = np.sqrt(np.mean(unsteady**2, axis=0))
    least = _SMOOTHEST * np.sqrt(np.mean(changes[:, FEATURES] ** 2, axis=0)).max(initial=0.0)
    if not least or not spreads[VALUE]:
        count = changes.shape[1] - FEATURES.start
        return np.zeros(count), np.zeros((count, count))
    priors = spreads[VALUE] / np.maximum(spreads[FEATURES], least)
    design, targets = np.column_stack((changes[:, FEATURES] * priors, waits)), changes[:, VALUE]
    ridge = np.diag(np.append(np.ones(len(priors)), 0.0))
    weights = np.ones(len(targets))
    variance = spreads[VALUE] ** 2
    for _ in range(_ROUNDS):
        information = (design.T * weights) @ design / variance
        covariance = np.linalg.inv(information + ridge)
        sizes = covariance @ (design.T * weights) @ targets / variance
        squares = (targets - design @ sizes) ** 2
        freedom = max(len(targets) - np.vdot(covariance, information), 0)
        variance = (weights @ squares + spreads[VALUE] ** 2 / len(targets)) / (freedom + 1 / len(targets))
        weights = _TAILS / (_TAILS + squares / variance)
    return sizes[:-1] * priors, tuning.EARLY_DOUBT**2 * covariance[:-1, :-1] * priors * priors[:, None]


def _scatter(days: Floats, values: Floats) -> float:
    """Of each about the line between its neighbours, which no steady movement adds to. A step hardly does."""
    apart = max(min(_APART, (len(days) - 1) // 4), 1)
    before, middle, after = slice(-2 * apart), slice(apart, -apart), slice(2 * apart, None)
    shares = (days[middle] - days[before]) / (days[after] - days[before])
    misses = np.abs(values[middle] - values[before] - shares * (values[after] - values[before]))
    steps = np.diff(np.unique(values))
    least = steps.min() / 12**0.5 if len(steps) else 1e-12
    return float(max(np.quantile(misses, 0.68), least) * np.sqrt(1 + _FEW / len(misses)))
