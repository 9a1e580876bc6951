"""A first fit that spikes cannot pull, and the rule that finds them."""

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.learning.regression import Record, Regression
from monitor.learning.terms import Term
from monitor.model.network import Network
from monitor.model.noise import Noise

_CAUCHY, _ROUNDS = 2.4, 8  # the scale of Cauchy's weights that is 95% efficient, and how often they are renewed
_RIDGE = 1e-3
_SPIKE, _NEIGHBOURS = 4.5, 3  # robust standard deviations from the median of this many readings on each side
_GROSS, _MOST_GROSS = 50, 0.02  # so far out, a short run is no movement either, unless it is this share of all


def robust_line(whole: Record, terms: list[Term]) -> tuple[Regression, Mask]:
    """On the readings that are no spikes, which the mask marks. Its noise is a guess to start from."""
    network = Network(whole.z.shape[1], 0)
    spreads = np.append(whole.prior_spreads(network), [term.spread for term in terms])
    design = np.column_stack([np.ones(len(whole.days)), whole.z, whole.columns(terms)])
    ridge, trust = np.diag(_RIDGE / spreads**2), _trust(whole, whole.targets - np.median(whole.targets))
    for _ in range(_ROUNDS):
        weights = np.linalg.solve(design.T * trust @ design + ridge, design.T * trust @ whole.targets)
        residuals = whole.targets - design @ weights
        trust = _trust(whole, residuals)
    kept, share = ~spikes(whole, residuals), spread_of(whole, residuals) ** 2 / (1 + len(whole.spans))
    noise = Noise(share, np.full(len(whole.spans), share), whole.spans)
    return Regression(whole[kept], network, terms, spreads, weights, noise), kept


def _trust(record: Record, residuals: Floats) -> Floats:
    return 1 / (1 + (residuals / (_CAUCHY * spread_of(record, residuals))) ** 2)


def spread_of(record: Record, residuals: Floats) -> float:
    """The median's estimate of the standard deviation; the upper tail's, if that is far larger."""
    middle, tail = np.quantile(np.abs(residuals), [0.5, 0.9]) / [0.6745, 1.645]
    return float(max(middle, min(tail, 2 * middle), np.sqrt(record.least_white)))


def spikes(record: Record, residuals: Floats) -> Mask:
    """Readings far from the median of their neighbours. A lasting shift is not a spike."""
    near = np.lib.stride_tricks.sliding_window_view(np.pad(residuals, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
    jumps = (residuals - np.median(np.delete(near, _NEIGHBOURS, axis=1), axis=1)) / record.scale
    beside = np.abs(residuals - np.median(near, axis=1)) / record.scale
    gross = np.abs(residuals) > _GROSS * spread_of(record, residuals)
    return (beside > _SPIKE * spread_of(record, jumps)) | (gross if gross.mean() < _MOST_GROSS else False)
