"""Training all the reversible model's weights together, by Levenberg-Marquardt, from where the selection left them."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from monitor import tuning
from monitor.arrays import Floats
from monitor.learning.contrasts import OctaveNoise
from monitor.learning.kalman import Estimate
from monitor.learning.levenberg import Problem, descend
from monitor.learning.record import Record
from monitor.learning.regression import posterior
from monitor.learning.selection import Selected
from monitor.learning.significance import Significance, driver_tests, weight_tests
from monitor.model.model import GainChange, Model

_FEWEST_STEPS, _MOST_STEPS = 2, 5
_WORTHWHILE = 0.05  # share of the cost that a step must save, for another. Lesser gains fit the units to wander


@dataclass(frozen=True)
class Reversible:
    model: Model
    estimate: Estimate
    without_folds: Floats  # (folds, weights): how the weights would differ without each of the record's folds
    noise: OctaveNoise
    tests: list[Significance]
    z: Floats
    values: Floats  # the record's, without spikes


class Training:
    """Its weights are the model's and then creep's. They are measured from their priors' means, in their deviations."""

    def __init__(self, record: Record, selected: Selected) -> None:
        self._record, self._selected, self._contrasts = record, selected, selected.weighting.contrasts
        self._model = replace(selected.model, regaugings=tuple(GainChange(day, 0.0) for day in record.regauged))
        self._roots, self._targets = np.sqrt(selected.weighting.precisions), self._contrasts.of(selected.values)
        fit, units = selected.fit, selected.units
        inner = np.append(units[:, 0], units[:, 1:])
        freedom = np.full(len(inner), tuning.UNIT_FREEDOM)
        freedom[len(units) :] /= np.sqrt(max(self._model.network.inputs, 1))
        self._start = self._arranged(fit.weights, 0.0, inner, record.gains[:, 0])
        self._means = self._arranged(0 * fit.weights, 0.0, inner, record.gains[:, 0])
        self._deviations = self._arranged(np.sqrt(fit.variances), 1e-3, freedom, record.gains[:, 1])
        self._size = len(self._start) - selected.creep.shape[1]

    def _arranged(self, linear: Floats, bias: float, inner: Floats, gains: Floats) -> Floats:
        """From the selection's order. No contrast depends on the `bias`."""
        sizes = self._model.network.linear_size - 1, self._model.calendar.size, self._selected.creep.shape[1]
        inputs, dated, creep, outputs = np.split(linear, np.cumsum(sizes))
        return np.concatenate(([bias], inputs, outputs, inner, dated, gains, creep))

    def _misfits(self, weights: Floats) -> Floats:
        output = self._model.predict(weights[: self._size], self._record.days, self._selected.z) / self._model.unit
        return self._roots * (self._contrasts.of(output) + self._selected.creep @ weights[self._size :] - self._targets)

    def _design(self, weights: Floats) -> Floats:
        jacobian = self._model.linearise(weights[: self._size], self._record.days, self._selected.z)[1]
        design = np.column_stack((self._contrasts.of(jacobian) / self._model.unit, self._selected.creep))
        return self._roots[:, None] * design

    def _trained(self) -> Floats:
        means, deviations = self._means, self._deviations
        if not (self._model.network.hidden or self._model.regaugings):
            return self._start
        problem = Problem(
            lambda scaled: np.append(self._misfits(means + deviations * scaled), scaled),
            lambda scaled: np.vstack((self._design(means + deviations * scaled) * deviations, np.eye(len(scaled)))),
        )
        iterates = descend(problem, (self._start - means) / deviations)
        best = next(iterates)
        for steps, iterate in enumerate(islice(iterates, _MOST_STEPS), 1):
            is_worthwhile, best = iterate.cost < (1 - _WORTHWHILE) * best.cost, iterate
            if steps >= _FEWEST_STEPS and not is_worthwhile:
                break
        return means + deviations * best.weights

    def _without_each_fold(self, weights: Floats, design: Floats, information: Floats) -> Floats:
        """One Newton step from the whole fit. Cold starts and gains stay, since only their own time teaches them."""
        folds = self._record.folds
        variances = self._deviations**2
        misfits = self._misfits(weights)
        steps = []
        gradient = misfits @ design + (weights - self._means) / variances
        variances[self._model.network.size + self._model.calendar.size_of_terms : self._size] *= 1e-12
        for fold in range(-1, folds[-1] + 1):  # the first leaves nothing out
            is_out = self._contrasts.touching(folds == fold)
            left_out = design[is_out]
            steps.append(
                posterior(information - left_out.T @ left_out, variances) @ (misfits[is_out] @ left_out - gradient)
            )
        changes: Floats = np.array(steps[1:]) - steps[0]
        return changes[:, : self._size]

    def reversible(self, drivers: tuple[str, ...]) -> Reversible:
        model, selected, size, weights = self._model, self._selected, self._size, self._trained()
        design = self._design(weights)
        information = design.T @ design
        estimate = Estimate(weights[:size], posterior(information, self._deviations**2)[:size, :size].copy())
        driver_of_input = np.array([*(drivers.index(feature.driver) for feature in model.features), -1])
        of_drivers = driver_tests(estimate, self._deviations, driver_of_input[model.network.input_of_weight()])
        return Reversible(
            model,
            estimate,
            self._without_each_fold(weights, design, information),
            selected.weighting.noise(model.unit),
            [*of_drivers, *selected.tests, *weight_tests(estimate, model.network.size)],
            selected.z,
            selected.values * model.unit,
        )
