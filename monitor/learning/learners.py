"""The two learners. Each takes a tested batch and gives the estimate that the next batch starts from."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from monitor.arrays import Floats
from monitor.learning.damping import RULES, Damping
from monitor.learning.fitted import Fitted
from monitor.learning.kalman import LONGEST_RUN, Estimate, Observations, Update
from monitor.learning.levenberg import Problem, minimise
from monitor.model.model import Inputs, Model
from monitor.model.noise import inverse_root
from monitor.settings import ChannelSettings
from monitor.times import DAYS_A_YEAR

_MEMORY = 10 * DAYS_A_YEAR  # days in which what is known of the weights fades to what the baseline told
_WINDOW_STEPS, WINDOW_TOLERANCE = 10, 1e-3
_ALLOWED_MISFIT = 1.5  # on the fixed sample, as a multiple of the baseline fit's own


def observations(model: Model, weights: Floats, inputs: Inputs) -> Observations:
    design, shift = model.linearise(weights, inputs.z, inputs.design)
    return Observations(inputs.days, design, inputs.targets - shift, inputs.white)


def aged(fitted: Fitted, estimate: Estimate, days: float) -> Estimate:
    """Process noise on the weights over `days`.

    The covariance relaxes to the baseline's rather than growing by a fixed amount, so it stays positive definite
    and bounded, even in directions that years of constant input never excite.
    """
    learned, decay = (
        slice(0, fitted.model.layout.calendar.start + 2 * fitted.model.calendar.harmonics),
        np.ones(len(estimate.mean)),
    )
    decay[learned] = np.exp(-days / _MEMORY / 2)
    covariance = estimate.covariance * decay * decay[:, None]
    covariance[learned, learned] -= np.expm1(-days / _MEMORY) * fitted.start.covariance[learned, learned]
    return replace(estimate, covariance=covariance)


@dataclass
class KalmanLearner:
    """The extended Kalman filter, linearised once a batch."""

    name: Literal["ekf"] = "ekf"

    def learn(self, fitted: Fitted, start: Estimate, batch: Inputs, filtered: Estimate | None) -> Estimate:
        """`filtered` is the filter's estimate after `batch`, or None if the batch was changed by its test."""
        if filtered:
            return filtered
        observed = observations(fitted.model, start.mean[fitted.model.layout.weights], batch)
        return Update(start.at(batch.days[0]), observed).after(len(batch))[0]

    def forget(self) -> None:
        """The state was changed from outside. The filter holds nothing else."""


@dataclass
class WindowLearner:
    """Levenberg-Marquardt on the last `size` readings, stopped early on a fixed sample of the baseline.

    Readings that have left the window live on in the prior: the estimate from which the window's first batch began.
    """

    size: int
    damping: str
    window: list[tuple[Estimate, Inputs]] = field(default_factory=list)
    name: Literal["lm"] = "lm"

    @property
    def rule(self) -> Damping:
        """The prior already damps every direction by 1, and each refit starts near its answer."""
        return replace(RULES[self.damping], start=1e-3)

    def learn(self, fitted: Fitted, start: Estimate, batch: Inputs, filtered: Estimate | None) -> Estimate:
        self.window.append((start, batch.copy()))
        while len(self.window) > 1 and (
            sum(len(part) for _, part in self.window) > self.size
            or start.time_constants(batch.days[-1] - self.window[0][1].days[0]) > LONGEST_RUN
        ):
            del self.window[0]
        inputs = Inputs.join([part for _, part in self.window])
        prior = aged(fitted, self.window[0][0], batch.days[0] - inputs.days[0]).at(inputs.days[0])
        fit = WindowFit(fitted, prior, start.mean[fitted.model.layout.weights], inputs)
        problem = Problem(fit.residuals, fit.jacobian)
        best = minimise(
            problem, fit.start, self.rule, steps=_WINDOW_STEPS, tolerance=WINDOW_TOLERANCE, validation=fit.validation
        )
        return fit.estimate(best.weights)

    def forget(self) -> None:
        """The state was changed from outside, so the earlier priors no longer lead to it."""
        self.window.clear()


class WindowFit:
    """The window's least-squares problem in u, the weights' distance from the prior in its standard deviations.

    All other states enter linearly, so they are integrated out: given u, they are noise to be whitened.
    """

    def __init__(self, fitted: Fitted, prior: Estimate, weights: Floats, inputs: Inputs) -> None:
        self._fitted, self._prior, self._inputs = fitted, prior, inputs
        self._network, self._own = fitted.model.network, fitted.model.layout.weights
        root = inverse_root(prior.covariance[self._own, self._own])
        self._ties = prior.covariance[:, self._own] @ root.T  # the state's mean is the prior's plus ties @ u
        self.start: Floats = root @ (weights - prior.mean[self._own])
        design = fitted.model.linearise(weights, inputs.z, inputs.design)[0]
        design[:, self._own] = 0
        given = replace(prior, covariance=prior.covariance - self._ties @ self._ties.T)
        self._rest = Update(given, Observations(inputs.days, design, inputs.targets, inputs.white))
        self._linear = self._rest.design @ self._ties
        self._allowed = _ALLOWED_MISFIT * self._misfit(fitted.start.mean[self._own])

    def _weights(self, u: Floats) -> Floats:
        return self._prior.mean[self._own] + self._ties[self._own] @ u

    def _misfit(self, weights: Floats) -> float:
        return float(np.var(self._fitted.sample_targets - self._network.predict(weights, self._fitted.sample_z)))

    def residuals(self, u: Floats) -> Floats:
        left = self._rest.residuals - self._linear @ u - self._network.predict(self._weights(u), self._inputs.z)
        return np.concatenate((self._rest.whiten @ left, u))

    def jacobian(self, u: Floats) -> Floats:
        slopes = self._network.linearise(self._weights(u), self._inputs.z)[1] @ self._ties[self._own]
        return np.vstack((-self._rest.whiten @ (slopes + self._linear), np.eye(len(u))))

    def validation(self, u: Floats) -> float:
        return max(self._misfit(self._weights(u)), self._allowed)

    def estimate(self, u: Floats) -> Estimate:
        """The whole state at the window's end, with the covariance of the filter linearised at these weights."""
        count, jacobian = len(self._inputs), self.jacobian(u)
        given, gain = self._rest.after(count)
        decay = self._prior.transition(given.day)[:, None]
        ties, gain = self._ties * decay, gain * decay
        mean = given.mean + ties @ u + gain @ (self.residuals(u)[:count] - self._rest.innovations)
        spread = (ties + gain @ jacobian[:count]) @ inverse_root(jacobian.T @ jacobian).T
        return replace(given, mean=mean, covariance=given.covariance + spread @ spread.T)


Learner = KalmanLearner | WindowLearner


def learner_for(settings: ChannelSettings) -> Learner:
    return (
        KalmanLearner() if settings.learner == "ekf" else WindowLearner(settings.model.window, settings.model.damping)
    )
