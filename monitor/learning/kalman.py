"""The Kalman filter, updated by a run of readings at once.

One Cholesky factor gives every reading's innovation as if they had come one by one, so any cut of
the same readings gives the same result. The last states are Gauss-Markov noise; the rest are constant.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats
from monitor.model.noise import inverse_root

LONGEST_RUN = 300  # in time constants of the fastest noise term: exp(300) is still a safe float


@dataclass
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


@dataclass
class Estimate:
    """The state's mean and covariance at `day`. `rates` (per day) and `variances` describe the noise states.

    The fastest of those comes first.
    """

    day: float
    mean: Floats
    covariance: Floats
    rates: Floats
    variances: Floats

    @property
    def noise(self) -> slice:
        return slice(len(self.mean) - len(self.rates), None)

    def time_constants(self, days: float) -> float:
        """Of the fastest noise, in that time."""
        return days * self.rates.item(0)

    def transition(self, day: float) -> Floats:
        """The diagonal of the transition matrix from now to `day`."""
        exponents = np.zeros(len(self.mean))
        exponents[self.noise] = (self.day - day) * self.rates
        return np.exp(exponents)

    def at(self, day: float) -> "Estimate":
        return self.carried(day, np.exp((self.day - day) * self.rates), self.mean.copy(), self.covariance.copy())

    def carried(self, day: float, keep: Floats, mean: Floats, covariance: Floats) -> "Estimate":
        """From this day's `mean` and `covariance`, which are used up. `keep` is the noise states' decay till `day`."""
        size = len(mean)
        first = size - len(keep)
        mean[first:] *= keep
        rows = covariance[first:]
        rows *= keep[:, None]
        rows[:, first:] *= keep
        rows.ravel()[first :: size + 1] += self.variances * (1.0 - keep * keep)
        covariance[:first, first:] = rows[:, :first].T
        return Estimate(day, mean, covariance, self.rates, self.variances)

    def moved(self, direction: Floats, size: float, variance: float) -> "Estimate":
        """The estimate once the state is known to be off by `size` ± sqrt(`variance`) along `direction`."""
        covariance = self.covariance + variance * np.outer(direction, direction)
        return replace(self, mean=self.mean + size * direction, covariance=covariance)

    def mended(self) -> "Estimate":
        """Rounding, after variances of very unlike size, has left the covariance indefinite."""
        values, axes = np.linalg.eigh(self.covariance)
        return replace(self, covariance=axes * np.maximum(np.abs(values), 1e-12 * values.max()) @ axes.T)

    def mapped(self, matrix: Floats) -> "Estimate":
        return replace(self, mean=matrix @ self.mean, covariance=matrix @ self.covariance @ matrix.T)


class Update:
    """Equations 17 to 19 of Horvath and Neuner, in square-root form, for any leading part of a run.

    With S = L L' the covariance of the residuals, `whiten` is L^-1 and `innovations` is L^-1 residuals.
    """

    def __init__(self, prior: Estimate, observed: Observations) -> None:
        self.prior, self.days = prior, observed.days
        noise = prior.noise
        self.decay = decay = np.exp(np.multiply.outer(prior.day - observed.days, prior.rates))
        loads, self.design = observed.design[:, noise].copy(), observed.design.copy()
        self.design[:, noise] = decayed = loads * decay
        # Row j, decayed to any later time, is the covariance of reading j with the state then.
        self._cross = self.design.dot(prior.covariance)
        self._cross[:, noise] += (loads / decay - decayed) * prior.variances
        covariance = self.design.dot(self._cross.T)
        covariance.ravel()[:: len(decay) + 1] += observed.variances
        self.whiten = inverse_root(covariance)
        self.residuals = observed.targets - self.design.dot(prior.mean)
        self.innovations: Floats = self.whiten.dot(self.residuals)

    def after(self, count: int) -> tuple[Estimate, Floats]:
        """The estimate after the first `count` readings, and the gain, (states, count), on their innovations.

        The gain is on the state of the prior's day: the noise states' rows have yet to decay.
        """
        prior, gain = self.prior, self.whiten[:count, :count].dot(self._cross[:count])
        mean, covariance = prior.mean + self.innovations[:count].dot(gain), gain.T.dot(gain)
        np.subtract(prior.covariance, covariance, covariance)
        return prior.carried(float(self.days[count - 1]), self.decay[count - 1], mean, covariance), gain.T
