"""Rehearsal: each part of the history is predicted from the others. That error is believed, not the residuals."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.learning.fitted import OF_THE_SWING, Rehearsed
from monitor.learning.history import RUN
from monitor.learning.regression import Regression
from monitor.learning.terms import Role
from monitor.model.noise import inverse_root
from monitor.times import ALL_SEASONS

_FOLDS = 4
_FEW = 3  # readings, the fewest that make a departure
_LASTING = 1 / 16  # of the history's length; an error that averages out sooner does not last
_LONGEST = 1 / 4  # of it, up to which the largest errors are sought
_OF_THEIR_TIME: tuple[Role, ...] = (
    "shift",
    "cold start",
    "creep",
    "past",
    "fault",
    "doubt",
)  # no other fold shows these


def _averaged(days: Floats, values: Floats, span: float, fewest: int) -> Floats:
    """The mean over `span` days from each reading on, or over the `fewest` readings if that is longer."""
    starts = np.arange(len(days))
    ends = np.maximum(days.searchsorted(days + span), starts + fewest)
    whole, sums = ends < len(days), np.cumsum(np.append(0, values))
    means: Floats = (sums[ends[whole]] - sums[starts[whole]]) / (ends - starts)[whole]
    return means


def lasting_size(days: Floats, errors: Floats) -> float:
    """The root mean square of what does not soon average out."""
    return float(np.sqrt(np.mean(_averaged(days, errors, _LASTING * np.ptp(days), RUN) ** 2)))


@dataclass(frozen=True)
class Rehearsal:
    days: Floats
    errors: Floats
    swing: Floats  # the network's output, about its mean
    usual_spread: float  # of all the normal movement but a trend

    @staticmethod
    def of(fit: Regression, given: tuple[Role, ...] = ()) -> "Rehearsal":
        """The network is linearised at its weights, so each fold is one linear solution. `given` terms are fixed."""
        size, record = fit.network.size, fit.record
        free = np.array([True] * size + [term.role not in (*_OF_THEIR_TIME, *given) for term in fit.terms])
        design = fit.jacobian(fit.weights)[:, free]
        targets = fit.residuals(fit.weights) + design @ fit.weights[free]
        errors = np.empty(len(targets))
        # A fold then lacks a season that the whole model knows, so the error that its own doubt explains is let off.
        has_each_season_once = ALL_SEASONS < np.ptp(record.days) < 2 * ALL_SEASONS
        for unseen in np.array_split(np.arange(len(targets)), _FOLDS):
            seen = np.ones(len(targets), bool)
            seen[unseen] = False
            white = record[seen].whitener(fit.noise)(np.column_stack([design[seen], targets[seen]]))
            root = inverse_root(white[:, :-1].T @ white[:, :-1] + np.diag(fit.spreads[free] ** -2))
            missed = targets[unseen] - design[unseen] @ (root.T @ (root @ (white[:, :-1].T @ white[:, -1])))
            doubt = np.sum((design[unseen] @ root.T) ** 2, axis=1) if has_each_season_once else 0
            errors[unseen] = missed / np.sqrt(1 + doubt / fit.noise.deviation**2)
        dated = fit.columns @ (fit.weights[size:] * [term.role in ("season", "creep") for term in fit.terms])
        output = fit.network.predict(fit.weights[:size], record.z)
        return Rehearsal(record.days, errors, output - output.mean(), float(np.std(output + dated)))

    @property
    def lasting_error(self) -> float:
        return lasting_size(self.days, self.errors)

    def in_units(self, spread: float, step: float) -> Rehearsed:
        spans = [_FEW * step]
        while 2 * spans[-1] < _LONGEST * np.ptp(self.days):
            spans.append(2 * spans[-1])
        return Rehearsed(
            float(np.sqrt(np.mean(self.errors**2))) * spread,
            self.lasting_error * spread,
            self.usual_spread * spread,
            OF_THE_SWING * self.usual_spread * spread,
            tuple(spans),
            levels=tuple(self._level(span) * spread for span in spans),
            steps=tuple(self._step(span) * spread for span in spans),
            swings=tuple(self._swing(span) * spread for span in spans),
        )

    def _level(self, span: float) -> float:
        return float(np.abs(_averaged(self.days, self.errors, span, _FEW)).max(initial=0))

    def _step(self, span: float) -> float:
        """Of each fold's largest change that came at once and then held, the second: one event is no habit."""
        days, rows = self.days, np.arange(_FEW, len(self.days) - _FEW)
        sums = np.cumsum(np.append(0, self.errors))

        def change_over(length: float) -> Floats:
            first = np.minimum(days.searchsorted(days[rows] - length), rows - _FEW)
            end = np.maximum(days.searchsorted(days[rows] + length), rows + _FEW)
            change: Floats = (sums[end] - sums[rows]) / (end - rows) - (sums[rows] - sums[first]) / (rows - first)
            return change

        at_once, held = change_over(0), change_over(span)
        counts = (days[rows] - span >= days[0]) & (days[rows] + span <= days[-1]) & (at_once * held > 0)
        steps = np.where(counts, np.minimum(np.abs(at_once), np.abs(held)), 0)
        return float(sorted(fold.max(initial=0) for fold in np.array_split(steps, _FOLDS))[-2])

    def _swing(self, span: float) -> float:
        """From the slope of the errors on the normal movement, where that moved at least as much as it usually does."""
        moments = (self.errors, self.swing, self.errors * self.swing, self.swing**2)
        errors, swings, products, squares = (_averaged(self.days, own, span, RUN) for own in moments)
        variances = squares - swings**2
        if not len(variances) or (usual := float(np.median(variances))) <= 0:
            return 0.0
        return float(np.abs((products - errors * swings) / np.maximum(variances, usual)).max() * self.swing.std())
