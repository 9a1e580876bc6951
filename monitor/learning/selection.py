"""Choosing a model's structure on the baseline: outliers, hidden units, a trend and steps."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.learning.calibration import calibrated
from monitor.learning.damping import RULES
from monitor.learning.regression import Record, Regression, prior_spreads
from monitor.model.network import Network
from monitor.model.noise import Noise
from monitor.model.scatter import ScatterModel
from monitor.settings import ModelSettings
from monitor.times import ALL_SEASONS, DAYS_A_YEAR

_HIDDEN_UNITS = (2, 4)
_STARTS = 2
_BETTER = 6.0  # fall in -2 log evidence that counts as strong
_SPIKE = 4.5  # robust standard deviations
_TREND_T = 4.0
_SHORT_TREND_T = 10.0  # under a year, the seasons pass for a trend
_KINK_T = 3.5  # so there it must also be steady, and no step may stand in for it
_STEP_T = 6.5
_STEP_SIZE = 4.0  # and a step must stand this many standard deviations out of the noise
_MOST_STEPS = 3


@dataclass
class Selection:
    """The search as it stands. Its terms are the trend, always first, and then a step at each of `breaks`."""

    whole: Record
    options: ModelSettings
    breaks: list[float]
    trend: bool = True
    scatter: ScatterModel = field(default_factory=lambda: ScatterModel(np.empty(0)))
    kept: Mask = field(init=False)
    declared: int = field(init=False)  # how many of `breaks` were given rather than found

    def choose(self) -> Regression:
        self.declared = len(self.breaks)
        best = self._with_steps(self._robust_line())
        best = self._without_spikes(self._with_hidden_units(best))
        self.scatter = ScatterModel.fit(best.record.z, best.innovations)
        if len(self.scatter.coefficients):
            self.whole = replace(self.whole, scale=self.scatter.scale(self.whole.z))
            best = self._without_spikes(best)
        best = self._with_steps(best.with_noise_fitted())
        for _ in range(2):
            best = best.with_priors_fitted().with_weights_fitted(10)
        return best.with_noise_fitted()

    def _terms(self, days: Floats) -> Floats:
        """A step counts backwards, so that the level at the baseline's end is the healthy one."""
        return np.column_stack([days / DAYS_A_YEAR * self.trend, *(-1.0 * (days < day) for day in self.breaks)])

    def _robust_line(self) -> Regression:
        whole, network = self.whole, Network(self.whole.z.shape[1], 0)
        self.trend = self.options.trend is not False
        terms = self._terms(whole.days)
        design = np.column_stack([np.ones(len(terms)), whole.z, terms])
        residuals = whole.targets - np.median(whole.targets)
        for _ in range(8):  # Cauchy weights
            trust = 1 / (1 + (residuals / (2.4 * self._spread(residuals))) ** 2)
            weights = np.linalg.solve(
                design.T * trust @ design + 1e-3 * np.eye(len(design.T)), design.T * trust @ whole.targets
            )
            residuals = whole.targets - design @ weights
        self.kept = ~self._spikes(residuals)
        share = self._spread(residuals) ** 2 / (1 + len(whole.spans))
        noise = Noise(share, np.full(len(whole.spans), share), whole.spans)
        spreads = prior_spreads(network, terms.shape[1])
        line = Regression(whole[self.kept], network, terms[self.kept], spreads, weights, noise)
        return line.with_noise_fitted().with_weights_fitted()

    def _spread(self, residuals: Floats) -> float:
        """The median's estimate of the standard deviation; the upper tail's, if that is far larger."""
        middle, tail = np.quantile(np.abs(residuals), [0.5, 0.9]) / [0.6745, 1.645]
        return float(max(middle, min(tail, 2 * middle), np.sqrt(self.whole.least_white)))

    def _spikes(self, residuals: Floats) -> Mask:
        """Readings far from the median of their neighbours. A lasting shift is not a spike."""
        near = np.lib.stride_tricks.sliding_window_view(np.pad(residuals, 3, "reflect"), 7)
        jumps = (residuals - np.median(np.delete(near, 3, axis=1), axis=1)) / self.whole.scale
        beside = np.abs(residuals - np.median(near, axis=1)) / self.whole.scale
        gross = np.abs(residuals) > 50 * self._spread(residuals)
        return (beside > _SPIKE * self._spread(jumps)) | (gross if gross.mean() < 0.02 else False)

    def _without_spikes(self, fit: Regression) -> Regression:
        everywhere = fit.on(self.whole, self._terms(self.whole.days))
        self.kept = ~self._spikes(everywhere.residuals(fit.weights))
        return fit.on(self.whole[self.kept], everywhere.terms[self.kept])

    def _with_hidden_units(self, line: Regression) -> Regression:
        """Grow the tanh layer while the evidence grows."""
        asked = self.options.hidden_units
        if not line.network.inputs or asked == 0:
            return line
        forced, best = asked is not None or not self.options.linear_path, line
        for hidden in _HIDDEN_UNITS if asked is None else (asked,):
            network = Network(line.network.inputs, hidden, self.options.linear_path)
            if not forced and network.size > len(line.record.days) / 2:
                break
            starts = [self._started(best, network, seed) for seed in range(_STARTS)]
            fit = min(starts, key=lambda start: start.cost).with_noise_fitted(3)
            fit = fit.with_priors_fitted().with_weights_fitted(15)
            rival = best.with_priors_fitted().with_weights_fitted(3) if best is line else best
            if fit.cost > rival.cost - _BETTER and not (forced and best is line):
                break
            best = fit
        return best

    def _started(self, smaller: Regression, network: Network, seed: int) -> Regression:
        """A larger network, fitted from the smaller one's weights and a seeded draw for the new units."""
        spreads = prior_spreads(network, smaller.terms.shape[1])
        weights = np.random.default_rng(seed).normal(0, spreads / 2)
        weights[0], weights[network.size :] = smaller.weights[0], smaller.weights[smaller.network.size :]
        new = network.split(weights[: network.size])
        new[1][:] *= 0.05
        for part, old in zip(new, smaller.network.split(smaller.weights[: smaller.network.size]), strict=True):
            part[: len(old)] = old[: len(part)]
        start = replace(smaller, network=network, spreads=spreads, weights=weights)
        return start.with_weights_fitted(40, RULES[self.options.damping])

    def _with_steps(self, fit: Regression) -> Regression:
        """Add a term for each sudden, lasting shift, which would otherwise pass for slow noise."""
        days = fit.record.days
        for _ in range(_MOST_STEPS):
            residuals = fit.residuals(fit.weights)
            sums = np.cumsum(np.append(0, residuals))
            contrast = np.abs(sums[10:] - 2 * sums[5:-5] + sums[:-10])  # five readings after, less five before
            onsets = np.union1d(np.argsort(contrast)[-24:], np.linspace(0, len(contrast) - 1, 24).astype(int)) + 5
            values = np.abs(fit.significance(-1.0 * (days[:, None] < days[onsets])))
            if values.max() < _STEP_T / 2:
                break
            self.breaks.append(float(days[onsets[values.argmax()]]))
            trial = fit.on(fit.record, self._terms(days)).with_weights_fitted(5)
            if abs(trial.weights[-1]) > _STEP_SIZE / 2 * self._spread(trial.residuals(trial.weights)):
                trial = trial.with_noise_fitted().with_weights_fitted(5)
            size, error = abs(trial.weights[-1]), np.sqrt(trial.covariance[-1, -1])
            if size < _STEP_T * error or size < _STEP_SIZE * self._spread(trial.residuals(trial.weights)):
                self.breaks.pop()
                break
            fit = trial
        return fit

    def settle(self, fit: Regression) -> Regression:
        """Keep the trend only if it stands out from the calibrated noise. What it explains raises no alarm."""
        honest, index, days = calibrated(fit), fit.network.size, fit.record.days
        value = abs(honest.weights[index]) / honest.covariance[index, index] ** 0.5
        if np.ptp(days) > ALL_SEASONS:
            believed = value > _TREND_T
        else:
            kinks = np.maximum(days[:, None] - np.quantile(days, [0.3, 0.5, 0.7]), 0) / DAYS_A_YEAR
            undisturbed = len(self.breaks) == self.declared and np.abs(honest.significance(kinks)).max() < _KINK_T
            believed = value > _SHORT_TREND_T and undisturbed
        if self.options.trend is None and not believed:
            self.trend = False
            return calibrated(fit.on(fit.record, self._terms(days)).with_weights_fitted(10).with_noise_fitted(3))
        return honest
