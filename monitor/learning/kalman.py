"""The Kalman filter's update of constant weights by a batch of observations."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Mask, inverse_root


@dataclass(frozen=True)
class Observations:
    """targets = design @ weights + independent noise of those variances. Shapes: (n, weights), (n,), (n,)."""

    design: Floats
    targets: Floats
    variances: Floats

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: slice | Mask) -> "Observations":
        return Observations(self.design[rows], self.targets[rows], self.variances[rows])


@dataclass(frozen=True)
class Estimate:
    """Of the weights."""

    mean: Floats
    covariance: Floats

    def with_weight(self, mean: float, deviation: float) -> "Estimate":
        """With one more, which is independent of the others."""
        covariance = np.pad(self.covariance, (0, 1))
        covariance[-1, -1] = deviation**2
        return Estimate(np.append(self.mean, mean), covariance)


class Update:
    """Equations 17 to 19 of Horvath and Neuner. With A the design, P the covariance and R the noise:

        S = A P A' + R = L L'       innovations = L^-1 (targets - A w)
        G = L^-1 A P                w <- w + G' innovations,   P <- P - G' G

    Each innovation is what it would be if the observations had come one by one.
    """

    def __init__(self, prior: Estimate, observed: Observations) -> None:
        self._prior = prior
        self._cross = observed.design @ prior.covariance
        self._whitener = inverse_root(self._cross @ observed.design.T + np.diag(observed.variances))
        self.innovations: Floats = self._whitener @ (observed.targets - observed.design @ prior.mean)

    @property
    def estimate(self) -> Estimate:
        gain = self._whitener @ self._cross
        return Estimate(self._prior.mean + self.innovations @ gain, self._prior.covariance - gain.T @ gain)
