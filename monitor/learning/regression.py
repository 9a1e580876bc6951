"""The fit of a model's weights to a record's contrasts. The evidence chooses its lags, harmonics and hidden units.

Weights of one group share a prior variance, which is set by MacKay's fixed point: a group that explains nothing is
shrunk away. Each contrast has a Student t weight, so the few that a step or a spike spoils teach nothing.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor import tuning
from monitor.arrays import Floats, Ints, Mask
from monitor.learning.contrasts import Contrasts, OctaveNoise

_SHRUNK = 1e4  # by which the evidence may shrink a variance
_FEW = 2  # contrasts' worth, by which an octave's noise is like that of the one below


@dataclass(frozen=True)
class Prior:
    """For each weight: its group, the variance that it has before the evidence, and the bounds of that."""

    groups: Ints
    usual: Floats
    least: Floats
    most: Floats

    @staticmethod
    def of(deviations: Floats, allowed: Floats | float = 1.0, groups: Ints | None = None) -> "Prior":
        """`allowed` is from 0 to 1: how far the record is long enough for each."""
        usual = deviations**2 * np.maximum(allowed, 1e-2) ** 4
        most = usual * 100 ** (np.asarray(allowed) ** 4)
        return Prior(np.arange(len(usual)) if groups is None else groups, usual, usual / _SHRUNK, most)

    @staticmethod
    def at_most(deviations: Floats) -> "Prior":
        return Prior(np.arange(len(deviations)), deviations**2, deviations**2 / _SHRUNK, deviations**2)

    def fixing(self, deviations: Floats) -> "Prior":
        """With the weights whose `deviations` are not 0 held to those, whatever the evidence."""
        usual, least, most = (
            np.where(deviations, deviations**2, default) for default in (self.usual, self.least, self.most)
        )
        return Prior(self.groups, usual, least, most)

    def then(self, other: "Prior") -> "Prior":
        other = replace(other, groups=other.groups + self.groups.max(initial=-1) + 1)
        return Prior(*map(np.append, vars(self).values(), vars(other).values()))

    def renewed(self, weights: Floats, determined: Floats) -> Floats:
        """The variances that the evidence asks for. `determined` is how far the data, and not the prior, set each."""
        squares = np.bincount(self.groups, weights**2)
        counts = np.bincount(self.groups, determined)
        variances = (squares[self.groups] + tuning.HYPERPRIOR * self.usual) / (counts[self.groups] + tuning.HYPERPRIOR)
        return variances.clip(self.least, self.most)


class Weighting:
    """The noise of each octave, and how far each contrast is trusted."""

    def __init__(self, contrasts: Contrasts, targets: Floats, is_healthy: Mask, least: float) -> None:
        """Only healthy contrasts say what the noise is. `least` is the variance that a reading has at least."""
        self.contrasts, self._healthy_shares = contrasts, contrasts.shares * is_healthy
        octaves = np.arange(contrasts.octaves.max() + 1)
        self._least = 1.5 * least / 2.0**octaves
        self.variances = np.full(len(octaves), max(float(np.median(targets**2)), least))
        self.trust = np.ones(len(contrasts))

    @property
    def precisions(self) -> Floats:
        contrasts = self.contrasts
        precisions: Floats = self.trust * contrasts.shares / self.variances[contrasts.octaves]
        return precisions

    def renew(self, residuals: Floats, leverages: Floats) -> None:
        octaves = self.contrasts.octaves
        free = 1 - (leverages / self.contrasts.shares).clip(0, 0.9)
        trust = (tuning.TAILS + 1) / (tuning.TAILS + residuals**2 / free / self.variances[octaves])
        # The few slow changes of a healthy past are all that there is to learn the slow response from.
        self.trust = np.where(self.contrasts.is_difference & (self._healthy_shares > 0), 1, trust)
        totals = np.bincount(octaves, self._healthy_shares * self.trust * residuals**2).tolist()
        freedoms = np.bincount(octaves, self._healthy_shares * free).tolist()
        below = totals[0] / max(freedoms[0], 1e-9)
        for octave, (total, freedom) in enumerate(zip(totals, freedoms, strict=True)):
            below = self.variances[octave] = max((total + _FEW * below) / (freedom + _FEW), self._least[octave])

    def noise(self, unit: float) -> OctaveNoise:
        """Each octave's variance, in the response's unit. That of a Student t is larger than its scale's square."""
        octaves = np.unique(self.contrasts.octaves[~self.contrasts.is_difference])
        spans = [np.median(self.contrasts.spans[self.contrasts.octaves == octave]) for octave in octaves]
        variances = self.variances[octaves] * (tuning.TAILS + 2) / tuning.TAILS
        return OctaveNoise(np.maximum.accumulate(spans), variances * unit**2)


@dataclass(frozen=True)
class Regression:
    """A linear one. `design` is (contrasts, weights), and `variances` are the weights' priors."""

    design: Floats
    prior: Prior
    variances: Floats
    weights: Floats
    covariance: Floats

    @staticmethod
    def of(design: Floats, prior: Prior) -> "Regression":
        return Regression(design, prior, prior.usual, np.zeros(len(prior.usual)), np.diag(prior.usual))

    def fitted(self, targets: Floats, weighting: Weighting, rounds: int) -> "Regression":
        """The fit after so many rounds.

        Each round fits the weights, and then renews the priors and the `weighting`.
        """
        fit, design = self, self.design
        for _ in range(rounds):
            fit = fit.solved(targets, weighting)
            leverages = np.vecdot(design @ fit.covariance, design) * weighting.precisions
            weighting.renew(targets - design @ fit.weights, leverages)
            determined = 1 - fit.covariance.diagonal() / fit.variances
            fit = replace(fit, variances=self.prior.renewed(fit.weights, determined))
        return fit

    def solved(self, targets: Floats, weighting: Weighting) -> "Regression":
        """The weights and their covariance, with the priors and the `weighting` as they are."""
        weighted = self.design * weighting.precisions[:, None]
        covariance = posterior(weighted.T @ self.design, self.variances)
        return replace(self, weights=covariance @ (targets @ weighted), covariance=covariance)

    def evidence(self, columns: Floats, targets: Floats, weighting: Weighting) -> Floats:
        """The fall in chi-square that each of those further columns would bring (Tipping and Faul's q^2 / s)."""
        weighted = columns * weighting.precisions[:, None]
        shared = weighted.T @ self.design
        unshared = np.vecdot(weighted.T, columns.T) - np.vecdot(shared @ self.covariance, shared)
        falls: Floats = ((targets - self.design @ self.weights) @ weighted) ** 2 / (unshared + tuning.PRIOR**-2)
        return falls

    def under(self, prior: Prior) -> "Regression":
        """With another prior. A weight whose prior has changed starts from that."""
        return replace(
            self, prior=prior, variances=np.where(prior.usual == self.prior.usual, self.variances, prior.usual)
        )

    def only(self, is_kept: Mask) -> "Regression":
        """To be fitted again."""
        prior = Prior(*(column[is_kept] for column in vars(self.prior).values()))
        return replace(Regression.of(self.design[:, is_kept], prior), variances=self.variances[is_kept])

    def with_column(self, column: Floats) -> "Regression":
        """To be fitted again."""
        prior = self.prior.then(Prior.of(np.array([tuning.PRIOR])))
        wider = Regression.of(np.column_stack((self.design, column)), prior)
        return replace(wider, variances=np.append(self.variances, prior.usual[-1]))


def posterior(information: Floats, variances: Floats) -> Floats:
    """The weights' covariance. It is inverted in units of the priors, which differ by many powers of ten."""
    deviations = np.sqrt(variances)
    scales = deviations * deviations[:, None]
    covariance: Floats = np.linalg.inv(information * scales + np.eye(len(variances))) * scales
    return (covariance + covariance.T) / 2
