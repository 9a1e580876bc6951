"""One candidate model on the baseline: its weights by generalised least squares, its noise by likelihood."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from monitor.arrays import Floats, Ints, Mask
from monitor.learning.damping import MATLAB, Damping
from monitor.learning.levenberg import Problem, minimise
from monitor.learning.terms import HELD_AT_ZERO, WIDE, Term, columns
from monitor.model.calendar import Calendar
from monitor.model.network import Network
from monitor.model.noise import Noise, Sampling, Whitener, inverse_root
from monitor.times import ALL_SEASONS

_LINEAR_SPREAD = 1.0  # prior standard deviations, in standardised units
_OUTPUT_SPREAD = 1.0  # of the tanh path, which is shrunk so that the network extrapolates like a line
_INPUT_SPREAD = 0.4
_THRESHOLD_SPREAD = 1.0
_NARROWEST, _WIDEST = 100, 3  # the evidence may divide or multiply a prior by this much


@dataclass(frozen=True)
class Record:
    """The standardised history. `scale` is each reading's fast noise, as a multiple of the usual."""

    days: Floats
    z: Floats
    targets: Floats
    scale: Floats
    swing: Floats  # the normal movement, as the model before this one had it
    spans: Floats  # of the noise terms
    least_white: float  # the variance of rounding
    is_open: Mask  # for each input: the history is too short to say that it has no effect
    room: Floats  # the prior standard deviation that an open one is left with
    lags: Floats
    scales: Floats  # one unit of each, in its driver's unit
    cold: Floats  # the share of it that lay before the first reading
    calendar: Calendar  # with every term that may be chosen

    def __getitem__(self, rows: Mask) -> "Record":
        days, z, targets, scale = self.days[rows], self.z[rows], self.targets[rows], self.scale[rows]
        return replace(self, days=days, z=z, targets=targets, scale=scale, swing=self.swing[rows])

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.days, self.spans, self.scale)

    @cached_property
    def whitener(self) -> Callable[[Noise], Whitener]:
        """The latest is kept, for the candidates that share a noise model; more would cost a gateway's memory."""
        return lru_cache(1)(partial(Whitener, self.sampling))

    def columns(self, terms: list[Term]) -> Floats:
        return columns(terms, self.calendar, self.days, self.swing)

    def prior_spreads(self, network: Network) -> Floats:
        """An open input acts on the linear path alone."""
        spreads = np.full(network.size, WIDE)
        a, c, d, w = network.split(spreads)
        c[:], d[:], w[:] = _OUTPUT_SPREAD, _THRESHOLD_SPREAD, np.where(self.is_open, HELD_AT_ZERO, _INPUT_SPREAD)
        if network.linear_path:
            a[:] = np.where(self.is_open, np.maximum(self.room, HELD_AT_ZERO), _LINEAR_SPREAD)
        return spreads


@dataclass(frozen=True)
class Regression:
    """targets = network + `columns` @ the terms' sizes + noise. `weights` are the network's, then those sizes."""

    record: Record
    network: Network
    terms: list[Term]
    spreads: Floats  # prior standard deviation of each weight
    weights: Floats
    noise: Noise

    @cached_property
    def columns(self) -> Floats:
        return self.record.columns(self.terms)

    def residuals(self, weights: Floats) -> Floats:
        own, sizes = np.split(weights, [self.network.size])
        return self.record.targets - self.network.predict(own, self.record.z) - self.columns @ sizes

    def jacobian(self, weights: Floats) -> Floats:
        return np.hstack([self.network.linearise(weights[: self.network.size], self.record.z)[1], self.columns])

    def size_of(self, term: Term) -> tuple[float, float]:
        """With its standard error."""
        index = self.network.size + self.terms.index(term)
        return float(self.weights[index]), float(np.sqrt(self.covariance[index, index]))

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
        """Shrink what explains little: MacKay's evidence update, for each input on each path and each harmonic."""
        determined, spreads = 1 - self.covariance.diagonal() / self.spreads**2, self.spreads.copy()
        usual = np.append(self.record.prior_spreads(self.network), [term.spread for term in self.terms])
        for group in self._groups():
            spread = np.sqrt(np.sum(self.weights[group] ** 2) / max(determined[group].sum(), 1e-6))
            spreads[group] = np.clip(spread, usual[group] / _NARROWEST, _WIDEST * usual[group])
        return replace(self, spreads=spreads)

    def _groups(self) -> Iterator[Ints]:
        """The weights that share a prior which the history may set."""
        inputs, size = self.network.input_of_weight(), self.network.size
        is_linear = np.arange(size) < self.network.linear_size
        for own in np.flatnonzero(~self.record.is_open):
            paths = (inputs == own) & is_linear, (inputs == own) & ~is_linear
            yield from (np.flatnonzero(path) for path in paths if path.any())
        if np.ptp(self.record.days) > ALL_SEASONS:
            yield from size + np.flatnonzero([term.role == "season" for term in self.terms]).reshape(-1, 2)

    def with_noise_fitted(self, steps: int = 6) -> "Regression":
        """Restricted maximum likelihood for the variances, with the scale profiled out.

        What is left is a sum of squares: the innovations times the geometric mean of their deviations.
        """
        record, count = self.record, len(self.record.days)
        # Only the directions that the data determine use up degrees of freedom; their span is enough.
        shares, axes = np.linalg.eigh(self.root @ self.information @ self.root.T)
        basis = self.jacobian(self.weights) @ self.root.T @ axes[:, shares > 0.5][:, -(count // 2) :]
        table, freedom = np.column_stack([basis, self.residuals(self.weights)]), count - basis.shape[1]

        def innovations(log_ratios: Floats) -> tuple[Floats, float]:
            whiten = Whitener(record.sampling, Noise(1.0, np.exp(np.clip(log_ratios, -12, 14)), record.spans))
            white = whiten(table)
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

    def with_terms(self, terms: list[Term]) -> "Regression":
        """The same network with other terms, and its weights fitted again."""
        size = self.network.size
        known = {term: (self.weights[index], self.spreads[index]) for index, term in enumerate(self.terms, size)}
        sizes, spreads = np.array([known.get(term, (0, term.spread)) for term in terms]).reshape(-1, 2).T
        weights, spreads = np.append(self.weights[:size], sizes), np.append(self.spreads[:size], spreads)
        return replace(self, terms=terms, weights=weights, spreads=spreads).with_weights_fitted(10)

    def significance(self, candidates: list[Term]) -> Floats:
        """The t-value that each would have as a further term."""
        white, jacobian = self.whiten(self.record.columns(candidates)), self.white_jacobian()
        explained = self.root @ (jacobian.T @ white)
        information = np.sum(white**2, axis=0) - np.sum(explained**2, axis=0)
        slack = self.root @ (jacobian.T @ self.innovations - self.weights / self.spreads**2)
        values: Floats = (self.innovations @ white - slack @ explained) / np.sqrt(np.maximum(information, 1e-9))
        return values
