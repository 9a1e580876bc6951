"""Choosing the reversible model's lags, terms and hidden units, by linear regression on a record's contrasts."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from monitor import tuning
from monitor.arrays import Floats, Mask
from monitor.learning.contrasts import Contrasts
from monitor.learning.record import Record
from monitor.learning.regression import Prior, Regression, Weighting
from monitor.learning.significance import LEVEL, Significance, sure_sizes
from monitor.model.calendar import TERMS, Calendar
from monitor.model.features import Feature
from monitor.model.model import Model
from monitor.model.network import Network
from monitor.model.term import Term
from monitor.motion.spikes import without_spikes
from monitor.settings.channel import ModelSettings
from monitor.times import DAYS_A_YEAR

_ROUNDS = 2  # of the fixed point, at a time
_KNOTS = np.arange(-2.0, 3.0)  # where a unit may bend, in standard deviations of its input
_CREEP_AGES = np.array([0.1, 1e3])  # as shares of the baseline. The last is as good as a steady trend


@dataclass(frozen=True)
class Selected:
    """In the model's unit. The `fit` has the linear path's weights, the calendar's, creep's, and the units' outputs."""

    model: Model
    z: Floats
    units: Floats  # (units, 1 + inputs): each one's bias and input weights
    creep: Floats  # its contrasts. It is no part of the model, and only keeps lags and the season from taking it
    fit: Regression
    weighting: Weighting
    values: Floats  # without spikes
    tests: list[Significance]


def _allowed(seen: float, needed: Floats | float) -> Floats:
    """From 0 to 1, as the record comes to be long enough. So nothing jumps at some length."""
    return np.clip(4 * seen / np.maximum(needed, 1e-9) - 3, 0, 1)


def _are_needed(term: Term, squares: Floats) -> Mask:
    """Which of its columns. `squares` are those of their weights, in standard errors."""
    is_significant = np.bincount(term.groups, squares) > scipy.special.chdtri(np.bincount(term.groups), LEVEL)
    return term.groups <= int(np.flatnonzero(is_significant).max(initial=-1))


class Selection:
    def __init__(self, record: Record, options: ModelSettings) -> None:
        self._record, self._options, model = record, options, record.model
        self._lags = np.array([feature.lag for feature in model.features])
        self._z = model.standardised(record.days, record.features(model.features))
        self._by_age = _allowed(record.days[-1], tuning.LAG_SEEN * self._lags)
        self._allowed = self._by_age
        for feature in record.earned:
            self._admit(feature)
        self._unseen = np.zeros(len(self._lags))  # the standard deviation of a weight that the record cannot show yet
        wanted = (term for kind in TERMS.values() if (term := kind()).is_wanted(options, model.step))
        self._terms = {term: share for term in wanted if (share := float(_allowed(record.days[-1], term.seen_after)))}
        cold_lags = tuple(np.unique(self._lags[model.cold > 0]).tolist())
        self._calendar = Calendar({term.name: len(term.groups) for term in self._terms}, cold_lags)
        self._inputs = len(self._lags) * options.linear_path  # that have a column
        contrasts = Contrasts.of_record(record.days, record.reversed)
        is_spoilt = contrasts.across(record.breaks) | contrasts.touching(record.responds_otherwise)
        contrasts = contrasts[~(is_spoilt | (contrasts.is_difference & contrasts.touching(record.has_moved)))]
        self._values = record.values / model.unit
        self._targets = contrasts.of(record.values / model.unit)
        is_healthy = ~contrasts.touching(~record.is_healthy)
        least = (record.least_noise / model.unit) ** 2
        self._weighting = Weighting(contrasts, self._targets, is_healthy, least)
        creep = np.log1p(record.days[:, None] / (_CREEP_AGES * record.baseline_days)) / np.log1p(1 / _CREEP_AGES)
        terms = np.column_stack((self._z[:, : self._inputs], self._calendar.columns(record.days)))
        self._columns = np.column_stack((terms * record.gauges[:, None], creep))
        self._fit = Regression.of(contrasts.of(self._columns), self._prior(self._allowed, np.zeros(len(cold_lags))))

    def selected(self) -> Selected:
        tried = np.maximum(self._allowed, self._lags < tuning.LAG_TRIED * self._record.days[-1])
        self._fit = Regression.of(self._fit.design, self._prior(tried, self._cold_starts()))
        self._refit_with(tried)
        self._clean()
        self._refit_with(tried)
        self._admit_longer_lags(tried)
        self._fit = self._fit.under(self._prior(self._allowed, self._cold_starts()))
        self._refit(1)
        self._doubt_the_next_lags()
        self._refit_with(self._allowed)
        model = self._leave_out_the_rest()
        creep = self._fit.design[:, -len(_CREEP_AGES) :]
        units, tests = self._add_units()
        model = replace(model, network=replace(model.network, hidden=len(units)))
        return Selected(model, self._z, units, creep, self._fit, self._weighting, self._values, tests)

    def _prior(self, allowed: Floats, cold_starts: Floats) -> Prior:
        """For the features, the terms, the cold starts and creep, in that order."""
        of_features = slice(self._inputs)
        prior = Prior.of(np.full(self._inputs, tuning.PRIOR), allowed[of_features]).fixing(self._unseen[of_features])
        for term, share in self._terms.items():  # each further group is expected to be smaller
            prior = prior.then(Prior.of(tuning.PRIOR / (1 + term.groups) ** 1.5, share, term.groups))
        of_creep = np.array([_allowed(self._record.baseline_days, DAYS_A_YEAR), 1.0])
        creep = Prior.of(np.full(len(_CREEP_AGES), tuning.PRIOR), of_creep, groups=np.zeros(2, int))
        return prior.then(Prior.at_most(cold_starts + 1e-6)).then(creep)

    def _refit(self, rounds: int = _ROUNDS) -> None:
        self._fit = self._fit.fitted(self._targets, self._weighting, rounds)

    def _refit_with(self, allowed: Floats) -> None:
        self._fit = self._fit.under(self._prior(allowed, self._cold_starts()))
        self._refit()

    def _clean(self) -> None:
        fitted = self._columns @ self._fit.weights
        noise = np.sqrt(self._weighting.noise(1.0).variances[0])
        self._values = fitted + without_spikes(self._values - fitted, noise, self._record.model.step)
        self._targets = self._weighting.contrasts.of(self._values)

    def _admit_longer_lags(self, tried: Floats) -> None:
        """A lag that has hardly turned round yet looks like a drift, so it must earn its place.

        The noise was measured with all that are `tried`. They then go, the longest first, until one is needed.
        """
        features, is_open = self._record.model.features, (tried > self._allowed)[: self._inputs]
        variances = self._fit.variances.copy()
        variances[: self._inputs] = np.maximum(variances[: self._inputs], is_open * tuning.PRIOR**2)
        fit = replace(self._fit, variances=variances).solved(self._targets, self._weighting)
        weights, covariance = fit.weights, fit.covariance
        for index in sorted(np.flatnonzero(is_open), key=lambda index: -self._lags[index]):
            if self._allowed[index] == 1 or sure_sizes(weights, covariance.diagonal())[index]:
                self._admit(features[index])
            else:
                gains = covariance[index] / covariance[index, index]
                weights = weights - gains * weights[index]
                covariance = covariance - np.outer(gains, covariance[index])

    def _admit(self, longest: Feature) -> None:
        """With all the shorter lags of its driver."""
        features = self._record.model.features
        is_admitted = [feature.driver == longest.driver and feature.lag <= longest.lag for feature in features]
        self._allowed = np.where(is_admitted, 1.0, self._allowed)

    def _doubt_the_next_lags(self) -> None:
        """Where a lag had to earn its place, the next longer may act too. That widens the band."""
        of_features, spreads = slice(self._inputs), self._record.model.spreads
        sure = sure_sizes(self._fit.weights, self._fit.covariance.diagonal())[of_features]
        for shorter in np.flatnonzero((self._allowed > self._by_age)[of_features][:-1]):
            if self._lags[longer := shorter + 1] and self._allowed[longer] < 1:
                is_as_long = (
                    self._lags[of_features] == self._lags[shorter]
                )  # like drivers' large weights may only cancel
                together = np.std(self._z[:, of_features] @ (is_as_long * self._fit.weights[of_features]))
                size = min(sure[shorter], together)
                self._unseen[longer] = tuning.NEXT_LAG * size * spreads[longer] / spreads[shorter]

    def _cold_starts(self) -> Floats:
        """What each lag may have lacked at first: the weather before the record varied as its driver does."""
        model, of_features = self._record.model, slice(self._inputs)
        sizes = np.sqrt(self._fit.weights**2 + self._fit.covariance.diagonal())[of_features]
        lacking = sizes * (model.cold * model.driver_spreads / model.spreads)[of_features]
        return np.array([np.linalg.norm(lacking[self._lags[of_features] == lag]) for lag in self._calendar.cold_lags])

    def _leave_out_the_rest(self) -> Model:
        """The lags that were not admitted, and each term's groups after its last significant one."""
        model = self._record.model
        fit = self._fit
        calendar = self._calendar
        is_used = self._allowed + self._unseen > 0
        squares = (fit.weights**2 / fit.covariance.diagonal())[self._inputs :]
        terms = {}
        of_terms = list[Mask]()
        for term in self._terms:
            of_terms.append(_are_needed(term, squares[: len(term.groups)]))
            squares = squares[len(term.groups) :]
            if count := int(of_terms[-1].sum()):
                terms[term.name] = count
        is_cold: Mask = np.isin(calendar.cold_lags, self._lags[is_used])
        of_calendar = np.concatenate((*of_terms, is_cold))
        self._fit = fit.only(np.concatenate((is_used[: self._inputs], of_calendar, np.ones(len(_CREEP_AGES), bool))))
        self._z, self._inputs = self._z[:, is_used], int(is_used[: self._inputs].sum())
        self._refit(1)
        return replace(
            model,
            features=[feature for feature, used in zip(model.features, is_used, strict=True) if used],
            means=model.means[is_used],
            spreads=model.spreads[is_used],
            cold=model.cold[is_used],
            network=Network(int(is_used.sum()), 0, self._options.linear_path),
            calendar=Calendar(terms, tuple(np.array(calendar.cold_lags)[is_cold].tolist())),
        )

    def _candidates(self) -> Floats:
        """Units that each bend one input, or the linear fit of all, at one place."""
        directions, weights = np.eye(self._z.shape[1]), self._fit.weights[: self._inputs]
        if self._inputs > 1 and (spread := (self._z @ weights).std()):
            directions = np.vstack((directions, weights / spread))
        return np.column_stack((np.tile(-_KNOTS, len(directions)), directions.repeat(len(_KNOTS), axis=0)))

    def _add_units(self) -> tuple[Floats, list[Significance]]:
        """One at a time, while the best that is left earns its place or the user asks for more."""
        asked = self._options.hidden_units
        candidates = self._candidates()
        chosen = []
        tests = list[Significance]()
        if len(candidates) and asked != 0:
            outputs = np.tanh(self._z @ candidates[:, 1:].T + candidates[:, 0]) * self._record.gauges[:, None]
            columns = self._weighting.contrasts.of(outputs)
            for index in range(asked or tuning.MOST_UNITS):
                falls = self._fit.evidence(columns, self._targets, self._weighting)
                if asked is None and falls.max() < tuning.EVIDENCE:
                    break
                chosen.append(int(falls.argmax()))
                tests.append(Significance("unit", index, float(falls.max()), 1))
                self._fit = self._fit.with_column(columns[:, chosen[-1]])
                self._refit()
        return candidates[chosen], tests
