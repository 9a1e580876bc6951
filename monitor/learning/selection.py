"""Choosing a model's structure on the history: outliers, the season, hidden units, steps, and a trend or creep."""

from dataclasses import dataclass, field, replace

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.learning.calibration import calibrated
from monitor.learning.damping import RULES
from monitor.learning.regression import Record, Regression
from monitor.learning.rehearsal import Rehearsal, lasting_size
from monitor.learning.robust import robust_line, spikes, spread_of
from monitor.learning.terms import MOST_HARMONICS, TREND, Role, Term, shift_at
from monitor.model.model import LEVEL
from monitor.model.network import Network
from monitor.model.scatter import ScatterModel
from monitor.settings import ModelSettings
from monitor.times import ALL_SEASONS, DAYS_A_YEAR

_COURSE: tuple[Role, ...] = ("trend", "creep")
_HIDDEN_UNITS = (2, 4)
_HARMONICS = (1, 2, 4, MOST_HARMONICS)
_READINGS_A_HARMONIC = 12
_STARTS = 2
_OPEN_HARMONICS = 2
_STILL_RISING = 0.5  # of the longest shown lag's weight over its time, which a longer lag may have in its place
_UNSEEN_PAST = 2.0  # standard deviations from its mean, at which a lag may have stood
_PRIOR_ROUNDS = 3
_NEW_UNIT = 0.05  # of its prior, so that a new unit begins by changing little
_BETTER = 6.0  # fall in -2 log evidence that counts as strong
_SLOWING = 5.0  # and at which creep that slows is preferred to a trend, which it extrapolates less boldly
_TREND_T = 7.0
_NO_LAG_T = 4.0  # under a year, at which no long lag can be a trend's cause
_STEADY = 2.0  # and the factor within which its two halves must agree
_EARNED = 4.0  # times the rehearsal's lasting error; a random walk seldom looks so straight
_STEP_T = 6.5
_STEP_SIZE = 4.0  # and a step must stand this many standard deviations out of the noise
_STEP_WINDOW, _ONSETS = 5, 24  # readings on each side of a step; onsets tried, of the likeliest and of evenly spaced
_SLOW_RISE = 1 / 80  # of the baseline: a shift may take this long
_MOST_STEPS = 3  # in each of two searches


@dataclass
class Selection:
    """The search as it stands. With `is_baseline` it also decides which irreversible movement is normal."""

    whole: Record
    options: ModelSettings
    is_baseline: bool
    scatter: ScatterModel = field(default_factory=lambda: ScatterModel(np.empty(0)))
    kept: Mask = field(init=False)
    found_steps: list[Term] = field(default_factory=list)

    @property
    def _has_all_seasons(self) -> bool:
        return bool(np.ptp(self.whole.days) > ALL_SEASONS)

    def choose(self, terms: list[Term]) -> Regression:
        line, self.kept = robust_line(self.whole, terms)
        best = self._with_steps(self._with_cold_start(line).with_noise_fitted().with_weights_fitted())
        best = self._with_season(best) if self._has_all_seasons else self._with_room(best)
        best = self._without_spikes(self._with_hidden_units(best))
        self.scatter = ScatterModel.fit(best.record.z, best.innovations)
        if len(self.scatter.coefficients):
            self.whole = replace(self.whole, scale=self.scatter.scale(self.whole.z))
            best = self._without_spikes(best)
        best = self._with_steps(best.with_noise_fitted())
        for _ in range(_PRIOR_ROUNDS):
            best = best.with_priors_fitted().with_weights_fitted(10)
        return self._with_cold_start(best).with_noise_fitted()

    def _without_spikes(self, fit: Regression) -> Regression:
        self.kept = ~spikes(self.whole, replace(fit, record=self.whole).residuals(fit.weights))
        return replace(fit, record=self.whole[self.kept])

    def _with_cold_start(self, fit: Regression) -> Regression:
        """Each has room as its lag has effect. A long one looks like creep, which must not be lost to it."""
        record = fit.record
        longest = min(record.calendar.creep_spans) if any(term.role == "creep" for term in fit.terms) else np.inf
        is_shown = (record.lags < longest) & ~record.is_open
        others = [term for term in fit.terms if term.role != "cold start" or term.fading not in record.lags[is_shown]]
        slopes = fit.network.slopes(fit.weights[: fit.network.size], record.z).mean(axis=0)
        terms = _cold_starts(record, slopes * is_shown)
        return fit.with_terms([*others, *terms]) if terms else fit

    @property
    def _decides_trend(self) -> bool:
        return self.is_baseline and self.options.trend is None

    def _with_room(self, fit: Regression) -> Regression:
        """Until a year has been seen, any slow movement may be a part of the season's, or of a long lag's.

        The season could pass for any trend, so a trend is first tried against the lags alone: weather parts those.
        Where it does not, both the trend and the season are left open.
        """
        days, residuals = fit.record.days, fit.residuals(fit.weights)
        slow = lasting_size(days, residuals)
        if self._decides_trend:
            movement = residuals + fit.size_of(TREND)[0] * (days - days.mean()) / DAYS_A_YEAR
            trial, with_trend = calibrated(self._with_open_lags(fit, slow)), lasting_size(days, movement)
            if self.found_steps or not _is_steady(days, movement) or not _stands_out(trial):
                fit, slow = fit.with_terms([term for term in fit.terms if term != TREND]), with_trend
            elif _sureness(trial) < _NO_LAG_T:
                slow = with_trend
        spread, kinds = slow * DAYS_A_YEAR / np.ptp(days), range(2 * _OPEN_HARMONICS if self.options.season else 0)
        season = [Term("season", kind, spread=spread / (1 + kind // 2) ** 2) for kind in kinds]
        return self._with_open_lags(fit, slow, *season)

    def _with_open_lags(self, line: Regression, slow: float, *further: Term) -> Regression:
        """Each has room to have caused a movement of `slow`, and more as far as the readings allow."""
        fit, least, room = line, _room_for(line, slow), _room_beyond_shown(line)
        for _ in range(_PRIOR_ROUNDS):  # the cold starts' room follows their lags', as the readings narrow that
            room = np.maximum(room, least)
            record = replace(fit.record, room=room)
            spreads = np.append(record.prior_spreads(fit.network), fit.spreads[fit.network.size :])
            terms = [*line.terms, *further, *_cold_starts(record, room)]
            fit = replace(fit, record=record, spreads=spreads).with_terms(terms)
            errors = np.sqrt(fit.network.split(fit.covariance.diagonal()[: fit.network.size])[0])
            room = np.hypot(_slopes(fit), errors) * record.is_open
        self.whole = replace(self.whole, room=fit.record.room)
        return fit.with_noise_fitted(3)

    def _with_season(self, fit: Regression) -> Regression:
        """Harmonics of the year are added while the evidence grows."""
        if not self.options.season:
            return fit
        best = fit.with_priors_fitted().with_weights_fitted(3)
        for harmonics in (own for own in _HARMONICS if own * _READINGS_A_HARMONIC < len(fit.record.days)):
            season = [Term("season", kind, spread=1.0) for kind in range(2 * harmonics)]
            trial = best.with_terms([*fit.terms, *season]).with_priors_fitted().with_weights_fitted(3)
            trial = trial.with_priors_fitted().with_weights_fitted(3)
            if trial.cost < best.cost - _BETTER:
                best = trial
        return best

    def _with_hidden_units(self, line: Regression) -> Regression:
        """Grow the tanh layer while the evidence grows."""
        asked = self.options.hidden_units
        if not line.network.inputs or asked == 0:
            return line
        forced, best = asked is not None or not self.options.linear_path, line
        for hidden in _HIDDEN_UNITS if asked is None else (asked,):
            network = Network(line.network.inputs, hidden, self.options.linear_path)
            if not forced and network.size > len(line.record.days):
                break
            starts = [self._started(best, network, seed) for seed in range(_STARTS)]
            fit = min(starts, key=lambda start: start.cost).with_noise_fitted(3)
            fit = fit.with_priors_fitted().with_weights_fitted(15)
            rival = best.with_priors_fitted().with_weights_fitted(3) if best is line else best
            if fit.cost > rival.cost - _BETTER and not (forced and best is line):
                break
            best = fit
        return best

    def _started(self, smaller: Regression, network: Network, seed: int) -> Regression:
        """A larger network, fitted from the smaller one's weights and a seeded draw for the new units."""
        spreads, old_size = smaller.record.prior_spreads(network), smaller.network.size
        weights = np.random.default_rng(seed).normal(0, spreads / 2)
        weights[0], new = smaller.weights[0], network.split(weights)
        new[1][:] *= _NEW_UNIT
        for part, old in zip(new, smaller.network.split(smaller.weights[:old_size]), strict=True):
            part[: len(old)] = old[: len(part)]
        spreads, weights = (
            np.append(spreads, smaller.spreads[old_size:]),
            np.append(weights, smaller.weights[old_size:]),
        )
        start = replace(smaller, network=network, spreads=spreads, weights=weights)
        return start.with_weights_fitted(40, RULES[self.options.damping])

    def _with_steps(self, fit: Regression) -> Regression:
        """Add a term for each quick, lasting shift of the baseline, which would otherwise pass for slow noise."""
        for _ in range(_MOST_STEPS if self.is_baseline else 0):
            if not (stepped := self._with_step(fit, 0.0) or self._with_step(fit, _SLOW_RISE * np.ptp(fit.record.days))):
                break
            self.found_steps.append(stepped.terms[-1])
            fit = stepped
        return fit

    def _with_step(self, fit: Regression, rise: float) -> Regression | None:
        """With the likeliest shift that takes `rise` days, if that stands far out of the noise."""
        days = fit.record.days
        window = round(rise / float(np.median(np.diff(days)))) if rise else _STEP_WINDOW
        if not _STEP_WINDOW <= window < len(days) / 4:
            return None
        steps = [shift_at(day, rise=float(rise)) for day in _likely_onsets(days, fit.residuals(fit.weights), window)]
        values = np.abs(fit.significance(steps))
        if values.max() < _STEP_T / 2:
            return None
        trial = fit.with_terms([*fit.terms, step := steps[values.argmax()]])
        if abs(trial.weights[-1]) > _STEP_SIZE / 2 * self._spread(trial):
            trial = trial.with_noise_fitted().with_weights_fitted(5)
        size, error = trial.size_of(step)
        return trial if abs(size) >= max(_STEP_T * error, _STEP_SIZE * self._spread(trial)) else None

    def _spread(self, fit: Regression) -> float:
        return spread_of(self.whole, fit.residuals(fit.weights))

    def settle(self, fit: Regression) -> Regression:
        """Calibrate the noise. A baseline's trend or creep stays only if it earns its place: it will raise no alarm."""
        faint = [step for step in self.found_steps if abs(fit.size_of(step)[0]) < _STEP_T * fit.size_of(step)[1]]
        if faint:  # the finished model explains them
            self.found_steps = [step for step in self.found_steps if step not in faint]
            fit = fit.with_terms([term for term in fit.terms if term not in faint]).with_noise_fitted(3)
        if not (self._decides_trend and self._has_all_seasons):
            return calibrated(fit)
        others = [term for term in fit.terms if term.role not in _COURSE]
        creep = [term for term in fit.terms if term.role == "creep"]

        def with_course(terms: list[Term]) -> Regression:
            return fit.with_terms([*others, *terms]).with_noise_fitted(3)

        # The evidence charges for each weight, so one term of creep stands against the trend's one.
        moving = with_course([TREND])
        if any(with_course([term]).cost < moving.cost - _SLOWING for term in creep):
            moving = with_course(creep)
        moving = calibrated(moving)
        return moving if _stands_out(moving) and _sureness(moving) > _TREND_T else calibrated(with_course([]))


def _is_steady(days: Floats, movement: Floats) -> bool:
    halves = days < np.median(days), days >= np.median(days)
    first, second = (np.polyfit(days[half], movement[half], 1)[0] for half in halves)
    return bool(first * second > 0 and 1 / _STEADY < first / second < _STEADY)


def _stands_out(fit: Regression) -> bool:
    """Whether the trend or creep stands out from the rehearsal's error."""
    course = (fit.columns * [term.role in _COURSE for term in fit.terms]) @ fit.weights[fit.network.size :]
    return bool(np.std(course) >= _EARNED * Rehearsal.of(fit, given=_COURSE).lasting_error)


def _sureness(fit: Regression) -> float:
    """How far the trend or creep has moved, in standard errors."""
    course = fit.columns * [term.role in _COURSE for term in fit.terms]
    moved = np.append(np.zeros(fit.network.size), course[-1] - course[0])
    return float(abs(moved @ fit.weights) / np.sqrt(moved @ fit.covariance @ moved))


def _slopes(line: Regression) -> Floats:
    return line.network.split(line.weights[: line.network.size])[0]


def _cold_starts(record: Record, effects: Floats) -> list[Term]:
    """A lag begins without its past. What that adds to the first readings fades as the lag does."""
    terms = []
    for lag in np.unique(record.lags).tolist():
        if spread := _UNSEEN_PAST * float(np.linalg.norm(effects * record.cold * (record.lags == lag))):
            terms.append(Term("cold start", LEVEL, record.calendar.born, spread=spread, fading=lag))
    return terms


def _room_for(line: Regression, slow: float) -> Floats:
    """The weight with which each open lag would have caused a movement of `slow`."""
    record = line.record
    room: Floats = np.divide(slow, record.z.std(axis=0), out=np.zeros(len(record.lags)), where=record.is_open)
    return room


def _room_beyond_shown(line: Regression) -> Floats:
    """A short history shows how fast a response begins to follow a driver, and not for how long it goes on.

    So what the longest shown lag explains may be the beginning of a longer one, with a weight as much larger.
    """
    record, slopes, room = line.record, _slopes(line), np.zeros(len(line.record.lags))
    for column in np.flatnonzero(record.is_open):
        shown = np.flatnonzero(~record.is_open[:column])[-1]  # a driver's lags follow its value, the longest last
        if record.lags[shown]:
            slope = abs(slopes[shown]) * record.scales[column] / record.scales[shown]
            room[column] = _STILL_RISING * slope * record.lags[column] / record.lags[shown]
    return room


def _likely_onsets(days: Floats, residuals: Floats, window: int) -> list[float]:
    """Those with the largest contrast between that many readings on each side, and some evenly spaced."""
    sums = np.cumsum(np.append(0, residuals))
    contrast = np.abs(sums[2 * window :] - 2 * sums[window:-window] + sums[: -2 * window])
    rows = np.union1d(np.argsort(contrast)[-_ONSETS:], np.linspace(0, len(contrast) - 1, _ONSETS).astype(int))
    return [float(day) for day in days[rows + window]]
