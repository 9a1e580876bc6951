"""The Kalman filter, updated by a run of readings at once.

One Cholesky factor gives every reading's innovation as if they had come one by one, so any cut of
the same readings gives the same result. The last states are Gauss-Markov noise; the rest are constant.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.model.noise import inverse_root

LONGEST_RUN = 300  # in time constants of the fastest noise term: exp(300) is still a safe float


@dataclass(frozen=True)
class Observations:
    """targets = design @ state + white noise, at `days`. Shapes: (n,), (n, states), (n,), (n,)."""

    days: Floats
    design: Floats
    targets: Floats
    variances: Floats

    def __len__(self) -> int:
        return len(self.days)

    def __getitem__(self, rows: slice | np.ndarray) -> "Observations":
        return Observations(self.days[rows], self.design[rows], self.targets[rows], self.variances[rows])


@dataclass(frozen=True)
class Estimate:
    """The state's mean and covariance at `day`. `rates` (per day) and `variances` describe the noise states."""

    day: float
    mean: Floats
    covariance: Floats
    rates: Floats
    variances: Floats

    @property
    def noise(self) -> slice:
        return slice(len(self.mean) - len(self.rates), None)

    def transition(self, day: float) -> Floats:
        """The diagonal of the transition matrix from now to `day`."""
        decay = np.ones(len(self.mean))
        decay[self.noise] = np.exp((self.day - day) * self.rates)
        return decay

    def at(self, day: float) -> "Estimate":
        decay = self.transition(day)
        covariance = self.covariance * decay * decay[:, None]
        np.einsum("ii->i", covariance)[self.noise] += self.variances * (1 - decay[self.noise] ** 2)
        return Estimate(day, self.mean * decay, covariance, self.rates, self.variances)

    def moved(self, direction: Floats, size: float, variance: float) -> "Estimate":
        """The estimate once the state is known to be off by `size` ± sqrt(`variance`) along `direction`."""
        covariance = self.covariance + variance * np.outer(direction, direction)
        return replace(self, mean=self.mean + size * direction, covariance=covariance)

    def mapped(self, matrix: Floats) -> "Estimate":
        return replace(self, mean=matrix @ self.mean, covariance=matrix @ self.covariance @ matrix.T)


class Update:
    """Equations 17 to 19 of Horvath and Neuner, in square-root form, for any leading part of a run.

    With S = L L' the covariance of the residuals, `whiten` is L^-1 and `innovations` is L^-1 residuals.
    """

    def __init__(self, prior: Estimate, observed: Observations) -> None:
        self.prior, self.days = prior, observed.days
        noise = prior.noise
        decay = np.exp((prior.day - observed.days)[:, None] * prior.rates)
        self.design = observed.design.copy()
        self.design[:, noise] *= decay
        # Row j, decayed to any later time, is the covariance of reading j with the state then.
        self._cross = self.design @ prior.covariance
        self._cross[:, noise] += observed.design[:, noise] * prior.variances * (1 / decay - decay)
        covariance = self.design @ self._cross.T
        covariance.flat[:: len(observed) + 1] += observed.variances
        self.whiten = inverse_root(covariance)
        self.residuals = observed.targets - self.design @ prior.mean
        self.innovations: Floats = self.whiten @ self.residuals

    def after(self, count: int) -> tuple[Estimate, Floats]:
        """The estimate after the first `count` readings, and the gain, (states, count), on their innovations."""
        day = float(self.days[count - 1])
        ahead = self.prior.at(day)
        gain = (self.whiten[:count, :count] @ (self._cross[:count] * self.prior.transition(day))).T
        mean, covariance = ahead.mean + gain @ self.innovations[:count], ahead.covariance - gain @ gain.T
        return Estimate(day, mean, covariance, ahead.rates, ahead.variances), gain
