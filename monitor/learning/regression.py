"""One candidate model on the baseline: its weights by generalised least squares, its noise by likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.learning.damping import MATLAB, Damping
from monitor.learning.levenberg import Problem, minimise
from monitor.model.network import Network
from monitor.model.noise import Noise, Sampling, Whitener, inverse_root

_OFFSET_SPREAD = 10.0  # prior standard deviations, in standardised units: of the bias, a trend or a step
_LINEAR_SPREAD = 1.0
_OUTPUT_SPREAD = 1.0  # of the tanh path, which is shrunk so that the network extrapolates like a line
_INPUT_SPREAD = 0.4
_THRESHOLD_SPREAD = 1.0


@dataclass(frozen=True)
class Record:
    """The standardised baseline. `scale` is each reading's fast noise, as a multiple of the usual."""

    days: Floats
    z: Floats
    targets: Floats
    scale: Floats
    spans: Floats  # of the noise terms
    least_white: float  # the variance of rounding

    def __getitem__(self, rows: Mask) -> "Record":
        return replace(self, days=self.days[rows], z=self.z[rows], targets=self.targets[rows], scale=self.scale[rows])

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.days, self.spans, self.scale)

    @cached_property
    def whitener(self) -> Callable[[Noise], Whitener]:
        """The latest is kept, for the candidates that share a noise model; more would cost a gateway's memory."""
        return lru_cache(1)(partial(Whitener, self.sampling))


def prior_spreads(network: Network, extra_terms: int) -> Floats:
    spreads = np.full(network.size + extra_terms, _OFFSET_SPREAD)
    a, c, d, w = network.split(spreads[: network.size])
    a[:], c[:], d[:], w[:] = _LINEAR_SPREAD, _OUTPUT_SPREAD, _THRESHOLD_SPREAD, _INPUT_SPREAD
    return spreads


@dataclass(frozen=True)
class Regression:
    """targets = network + `terms` @ their sizes + noise. `weights` are the network's, then those sizes."""

    record: Record
    network: Network
    terms: Floats  # (n, m): a trend and steps
    spreads: Floats  # prior standard deviation of each weight
    weights: Floats
    noise: Noise

    def residuals(self, weights: Floats) -> Floats:
        own, sizes = np.split(weights, [self.network.size])
        return self.record.targets - self.network.predict(own, self.record.z) - self.terms @ sizes

    def jacobian(self, weights: Floats) -> Floats:
        return np.hstack([self.network.linearise(weights[: self.network.size], self.record.z)[1], self.terms])

    @property
    def whiten(self) -> Whitener:
        return self.record.whitener(self.noise)

    @cached_property
    def innovations(self) -> Floats:
        return self.whiten(self.residuals(self.weights))

    def white_jacobian(self) -> Floats:
        return self.whiten(self.jacobian(self.weights))

    @cached_property
    def information(self) -> Floats:
        """What the data alone say of the weights."""
        jacobian = self.white_jacobian()
        return jacobian.T @ jacobian

    @cached_property
    def root(self) -> Floats:
        """R, where R'R is the covariance of the weights."""
        return inverse_root(self.information + np.diag(self.spreads**-2))

    @property
    def covariance(self) -> Floats:
        return self.root.T @ self.root

    @property
    def freedom(self) -> float:
        """How many weights the data determine, rather than the prior."""
        return float(np.sum(1 - self.covariance.diagonal() / self.spreads**2))

    @cached_property
    def cost(self) -> float:
        """-2 log of the evidence, by Laplace's approximation and up to a constant: the lower the better."""
        misfit = self.innovations @ self.innovations + np.sum((self.weights / self.spreads) ** 2)
        occam = 2 * np.sum(np.log(self.spreads / self.root.diagonal()))
        return float(misfit + self.whiten.log_determinant + occam)

    def with_weights_fitted(self, steps: int = 30, rule: Damping = MATLAB) -> "Regression":
        prior = np.diag(1 / self.spreads)
        problem = Problem(
            lambda weights: np.concatenate([self.whiten(self.residuals(weights)), weights / self.spreads]),
            lambda weights: np.vstack([-self.whiten(self.jacobian(weights)), prior]),
        )
        tolerance = 0.2 / len(self.record.days)
        return replace(self, weights=minimise(problem, self.weights, rule, steps=steps, tolerance=tolerance).weights)

    def with_priors_fitted(self) -> "Regression":
        """Shrink the inputs that explain little: MacKay's evidence update, for each input on each path."""
        determined = 1 - self.covariance.diagonal() / self.spreads**2
        inputs, spreads = self.network.input_of_weight(), self.spreads.copy()
        widest = prior_spreads(self.network, self.terms.shape[1])
        groups = np.where(np.arange(len(inputs)) < self.network.linear_size, inputs, inputs + self.network.inputs)
        for group in np.unique(groups[inputs >= 0]):
            own = np.flatnonzero((groups == group) & (inputs >= 0))
            spread = np.sqrt(np.sum(self.weights[own] ** 2) / max(determined[own].sum(), 1e-6))
            spreads[own] = np.clip(spread, widest[own] / 20, 3 * widest[own])
        return replace(self, spreads=spreads)

    def with_noise_fitted(self, steps: int = 6) -> "Regression":
        """Restricted maximum likelihood for the variances, with the scale profiled out.

        What is left is a sum of squares: the innovations times the geometric mean of their deviations.
        """
        record, count = self.record, len(self.record.days)
        # Only the directions that the data determine use up degrees of freedom; their span is enough.
        shares, axes = np.linalg.eigh(self.root @ self.information @ self.root.T)
        basis = self.jacobian(self.weights) @ self.root.T @ axes[:, shares > 0.5][:, -(count // 2) :]
        columns, freedom = np.column_stack([basis, self.residuals(self.weights)]), count - basis.shape[1]

        def innovations(log_ratios: Floats) -> tuple[Floats, float]:
            whiten = Whitener(record.sampling, Noise(1.0, np.exp(np.clip(log_ratios, -12, 14)), record.spans))
            white = whiten(columns)
            design, residuals = white[:, :-1], white[:, -1]
            root = inverse_root(design.T @ design)
            log_determinant = whiten.log_determinant - 2 * np.log(root.diagonal()).sum()
            return residuals - design @ (root.T @ (root @ (design.T @ residuals))), log_determinant / freedom

        log_ratios = np.log(np.clip(self.noise.variances / self.noise.white, 0.01, 1e5))
        unit = self.noise.white * np.exp(innovations(log_ratios)[1])
        tried: dict[bytes, Floats] = {}

        def scaled(log_ratios: Floats) -> Floats:
            if log_ratios.tobytes() not in tried:
                values, mean_log_variance = innovations(log_ratios)
                # A faint pull to the middle keeps a term that the record cannot see from running away.
                tried[log_ratios.tobytes()] = np.append(
                    values * np.sqrt(np.exp(mean_log_variance) / unit), log_ratios / 6
                )
            return tried[log_ratios.tobytes()]

        def differences(log_ratios: Floats) -> Floats:
            nudges = 0.01 * np.eye(len(log_ratios))
            return np.column_stack([(scaled(log_ratios + nudge) - scaled(log_ratios)) / 0.01 for nudge in nudges])

        if len(log_ratios):
            rule = replace(MATLAB, start=1.0)
            fit = minimise(Problem(scaled, differences), log_ratios, rule, steps=steps, tolerance=0.5 / count)
            log_ratios = np.clip(fit.weights, -12, 14)
        white = float(np.sum(innovations(log_ratios)[0] ** 2)) / freedom
        return replace(self, noise=Noise(max(white, record.least_white), white * np.exp(log_ratios), record.spans))

    def on(self, record: Record, terms: Floats) -> "Regression":
        """The same model on other rows, or with further terms."""
        added = terms.shape[1] - self.terms.shape[1]
        spreads = np.append(self.spreads, np.full(added, _OFFSET_SPREAD))
        return replace(self, record=record, terms=terms, spreads=spreads, weights=np.append(self.weights, [0] * added))

    def significance(self, candidates: Floats) -> Floats:
        """The t-value that each column of `candidates` would have as a further term."""
        white, jacobian = self.whiten(candidates), self.white_jacobian()
        explained = self.root @ (jacobian.T @ white)
        information = np.sum(white**2, axis=0) - np.sum(explained**2, axis=0)
        slack = self.root @ (jacobian.T @ self.innovations - self.weights / self.spreads**2)
        values: Floats = (self.innovations @ white - slack @ explained) / np.sqrt(np.maximum(information, 1e-9))
        return values
