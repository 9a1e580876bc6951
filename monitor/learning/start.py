"""From a fit on the history to the state in which the filter starts, with the evidence of faults not yet found."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning.fitted import Evidence
from monitor.learning.kalman import Estimate
from monitor.learning.regression import Regression
from monitor.learning.terms import Term
from monitor.model.hinges import SLOPE_SPREAD
from monitor.model.model import CLIP, LEVEL, RATE, Model
from monitor.model.noise import loadings
from monitor.times import DAYS_A_YEAR

_SEASONAL_DOUBT = 0.5  # the share of a trend that may be the seasons', if the history saw none of the year


class Start:
    """The state's mean is linear in the readings: `_place` @ the weights, plus `_noise` @ the whitened residuals."""

    def __init__(self, model: Model, fit: Regression) -> None:
        self._model, self._fit = model, fit
        layout, record, noise = model.layout, fit.record, fit.noise
        self._terms = slice(layout.noise.start, -1)
        with_end = loadings(noise.spans, record.scale) * noise.variances * np.exp(record.days[:, None] / noise.spans)
        self._noise, self._jacobian = fit.whiten(with_end).T, fit.white_jacobian()
        own = np.eye(layout.size)[:, layout.weights]
        self._place = np.column_stack([own, *map(self._direction, fit.terms)])
        # An error in the weights is also one, of the other sign, in the noise that explained the same readings.
        self._errors = self._place.copy()
        self._errors[self._terms] = -self._noise @ self._jacobian

    def _direction(self, term: Term) -> Floats:
        """What a unit of the term is in the filter's state."""
        model, layout, calendar = self._model, self._model.layout, self._model.calendar
        match term.role:
            case "season":
                return layout.unit(layout.calendar, term.kind)
            case "cold start" if term.fading in calendar.cold_lags:
                return layout.unit(layout.calendar, 2 * calendar.harmonics + calendar.cold_lags.index(term.fading))
            case "creep":
                return layout.unit(layout.calendar, calendar.size - len(calendar.creep_spans) + term.kind)
            case "trend":
                level, rate = layout.unit(layout.accepted, LEVEL), layout.unit(layout.accepted, RATE)
                return rate - term.pivot / DAYS_A_YEAR * level
            case "fault":
                direction: Floats = model.fault_directions(term.pivot)[term.kind]
                return direction
        return np.zeros(layout.size)

    def estimate(self) -> Estimate:
        model, layout, fit = self._model, self._model.layout, self._fit
        known = np.append(np.zeros(fit.network.size), [term.known for term in fit.terms])
        mean, covariance = self._place @ (fit.weights + known), self._errors @ fit.covariance @ self._errors.T
        mean[self._terms] = self._noise @ fit.innovations
        covariance[self._terms, self._terms] += np.diag(fit.noise.variances) - self._noise @ self._noise.T
        covariance[layout.hinges, layout.hinges] = np.eye(len(model.hinges.knots)) * SLOPE_SPREAD**2
        covariance[-1, -1] = 1
        rate, unseen = layout.accepted.start + RATE, max(1 + fit.record.days[0] / DAYS_A_YEAR, 0)
        covariance[rate, rate] += (_SEASONAL_DOUBT * mean[rate] * unseen) ** 2
        return Estimate(0.0, mean, covariance, 1 / model.spans, model.variances)

    def evidence(self, kinds: Ints, onsets: Floats) -> Evidence:
        """For a fault of each kind and onset: what the fit has absorbed of it, and its sums, as the filter has them."""
        fit, faults = (
            self._fit,
            [Term("fault", kind, day, pivot=day) for kind, day in zip(kinds.tolist(), onsets.tolist(), strict=True)],
        )
        if not faults:
            return Evidence(np.empty((self._model.layout.size, 0)), kinds, onsets, np.empty((3, 0)))
        white = fit.whiten(fit.record.columns(faults))
        absorbed = fit.covariance @ (self._jacobian.T @ white)
        errors = np.column_stack([self._direction(fault) for fault in faults]) - self._errors @ absorbed
        errors[self._terms] -= self._noise @ white
        left, prior = white - self._jacobian @ absorbed, (fit.weights / fit.spreads**2) @ absorbed
        sums = [
            fit.innovations.clip(-CLIP, CLIP) @ left + prior,
            fit.innovations @ left + prior,
            np.maximum(np.sum(white * left, axis=0), 0),
        ]
        return Evidence(errors, kinds, onsets, np.array(sums))
