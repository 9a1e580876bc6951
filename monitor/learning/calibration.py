"""Making a fitted noise model honest about the future, which the history's likelihood alone does not."""

from dataclasses import replace

import numpy as np

from monitor.learning.regression import Regression
from monitor.learning.rehearsal import Rehearsal
from monitor.model.noise import SPAN_RATIO, Noise, loadings
from monitor.times import DAYS_A_YEAR

_SLOW_TERMS = 3
_UNSEEN_YEARS = 0.6  # up to this length, slower noise is taken to be as large as the slowest seen
_LEAST_SLOW_SHARE = 0.01  # of all the noise's variance


def calibrated(fit: Regression) -> Regression:
    """The likelihood is led by changes between neighbours. What the rehearsal misses beyond it is slow noise."""
    if not len(fit.noise.spans):
        return fit
    fit = _with_unseen_noise(fit)
    noise, scale, rehearsal = fit.noise, fit.record.scale, Rehearsal.of(fit)
    expected = noise.white * scale**2 + loadings(noise.spans, scale) ** 2 @ noise.variances
    excess = np.mean(rehearsal.errors**2) - np.mean(expected)
    if excess <= 0:
        return fit
    variances = noise.variances.copy()
    variances[-_SLOW_TERMS:] += excess / min(_SLOW_TERMS, len(variances))
    return replace(fit, noise=replace(noise, variances=variances)).with_weights_fitted(10)


def _with_unseen_noise(fit: Regression) -> Regression:
    """A history shows too little of its slowest noise, and nothing of slower: let the spectrum go on.

    Each further year that it has seen leaves less to fear.
    """
    noise, years = fit.noise, np.ptp(fit.record.days) / DAYS_A_YEAR
    floor = max(
        noise.variances[-_SLOW_TERMS:].mean() / max(years / _UNSEEN_YEARS, 1), _LEAST_SLOW_SHARE * noise.deviation**2
    )
    variances = np.append(noise.variances[:-1], [max(noise.variances[-1], floor), floor])
    spans = np.append(noise.spans, SPAN_RATIO * noise.spans[-1])
    floored = replace(fit, record=replace(fit.record, spans=spans), noise=Noise(noise.white, variances, spans))
    return floored.with_weights_fitted(10)
