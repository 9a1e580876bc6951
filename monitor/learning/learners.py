"""The two learners. Each takes a tested batch of contrasts, and gives the estimate that the next batch starts from."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import scipy

from monitor import tuning
from monitor.arrays import Floats, Mask, inverse_root
from monitor.learning.contrasts import Contrasts
from monitor.learning.damping import RULES
from monitor.learning.kalman import Estimate, Observations, Update
from monitor.learning.levenberg import Problem, minimise
from monitor.learning.regression import posterior
from monitor.model.model import Model
from monitor.settings import ChannelSettings

_WINDOW_STEPS, WINDOW_TOLERANCE = 10, 1e-3


def gain_evidence(departures: Floats, swings: Floats, variances: Floats, known: Floats | float) -> Floats:
    """(contrasts, 2): the sums for the slope of the departures' contrasts on the swing's.

    Each has a Student t weight, about the slope that is `known`.
    """
    weights = swings / (variances + (departures - known * swings) ** 2 / tuning.TAILS)
    return np.column_stack((weights * departures, weights * swings))


@dataclass(frozen=True)
class TrainingBatch:
    """A batch's contrasts. They are made of so many `blocks`, of which the last are its own readings."""

    observed: Observations
    contrasts: Contrasts
    blocks: int
    days: Floats  # of its own readings
    z: Floats

    def __getitem__(self, kept: Mask) -> "TrainingBatch":
        return TrainingBatch(self.observed[kept], self.contrasts[kept], self.blocks, self.days, self.z)


@dataclass(frozen=True)
class WindowBatch:
    """A batch's contrasts, with the part that its own readings have in them left unlinearised:

    targets = design @ weights + operator @ model(weights, days, z) + noise
    """

    rest: Observations
    operator: Floats  # (contrasts, readings)
    days: Floats
    z: Floats

    @staticmethod
    def of(model: Model, weights: Floats, material: TrainingBatch) -> "WindowBatch":
        observed, count = material.observed, len(material.days)
        operator = material.contrasts.of(np.eye(material.blocks, count, count - material.blocks))
        output, jacobian = model.linearise(weights, material.days, material.z)
        targets = observed.targets + operator @ (output - jacobian @ weights)
        rest = Observations(observed.design - operator @ jacobian, targets, observed.variances)
        return WindowBatch(rest, operator, material.days, material.z)

    def linearised(self, model: Model, weights: Floats) -> Observations:
        output, jacobian = model.linearise(weights, self.days, self.z)
        targets = self.rest.targets - self.operator @ (output - jacobian @ weights)
        return Observations(self.rest.design + self.operator @ jacobian, targets, self.rest.variances)


@dataclass
class KalmanLearner:
    """The extended Kalman filter, linearised once a batch."""

    name: Literal["ekf"] = "ekf"

    def learn(self, model: Model, start: Estimate, update: Update, material: TrainingBatch) -> Estimate:
        return update.estimate


@dataclass
class WindowLearner:
    """Levenberg-Marquardt on the batches of the last `size` readings. Those that have left live on in the `prior`."""

    size: int
    damping: str
    prior: Estimate | None = None
    window: list[WindowBatch] = field(default_factory=list)
    name: Literal["lm"] = "lm"

    def learn(self, model: Model, start: Estimate, update: Update, material: TrainingBatch) -> Estimate:
        prior = self.prior or start
        window = [*self.window, WindowBatch.of(model, start.mean, material)]
        while len(window) > 1 and sum(len(material.days) for material in window) > self.size:
            prior = Update(prior, window.pop(0).linearised(model, start.mean)).estimate
        fit = WindowFit(model, prior, window)
        # The prior already damps every direction by 1, and each fit starts near its answer.
        rule = replace(RULES[self.damping], start=1e-3)
        best = minimise(fit.problem, fit.scaled(start.mean), rule, steps=_WINDOW_STEPS, tolerance=WINDOW_TOLERANCE)
        self.prior, self.window = prior, window
        return fit.estimate(best.weights)


class WindowFit:
    """The window's least-squares problem in u, the weights' distance from the prior in its standard deviations."""

    def __init__(self, model: Model, prior: Estimate, window: list[WindowBatch]) -> None:
        self._model, self._prior = model, prior
        self._whitener = inverse_root(prior.covariance)
        self._root = prior.covariance @ self._whitener.T
        self._days = np.concatenate([material.days for material in window])
        self._z = np.concatenate([material.z for material in window])
        errors = np.sqrt(np.concatenate([material.rest.variances for material in window]))
        self._design = np.concatenate([material.rest.design for material in window]) / errors[:, None]
        self._targets = np.concatenate([material.rest.targets for material in window]) / errors
        self._operator = scipy.linalg.block_diag(*(material.operator for material in window)) / errors[:, None]
        self.problem = Problem(self._residuals, self._jacobian)

    def scaled(self, weights: Floats) -> Floats:
        return self._whitener @ (weights - self._prior.mean)

    def _weights(self, u: Floats) -> Floats:
        return self._prior.mean + self._root @ u

    def _residuals(self, u: Floats) -> Floats:
        weights = self._weights(u)
        fitted = self._design @ weights + self._operator @ self._model.predict(weights, self._days, self._z)
        return np.append(fitted - self._targets, u)

    def _jacobian(self, u: Floats) -> Floats:
        jacobian = self._model.linearise(self._weights(u), self._days, self._z)[1]
        return np.vstack(((self._design + self._operator @ jacobian) @ self._root, np.eye(len(u))))

    def estimate(self, u: Floats) -> Estimate:
        """With the covariance of a filter that is linearised at these weights."""
        design = self._jacobian(u)[: -len(u)]
        return Estimate(self._weights(u), self._root @ posterior(design.T @ design, np.ones(len(u))) @ self._root.T)


Learner = KalmanLearner | WindowLearner


def learner_for(settings: ChannelSettings) -> Learner:
    if settings.learner == "ekf":
        return KalmanLearner()
    return WindowLearner(settings.model.window, settings.model.damping)
