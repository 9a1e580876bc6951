"""Noise that varies with the drivers: a gauge in the sun is noisier than the same gauge at night."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats

_RANGE = np.log(4.0)  # the scale stays within this factor of the usual
_ONE = np.ones(1)
_EDGE = 2.5  # inputs are clipped here, so that the scale does not extrapolate


@dataclass(frozen=True)
class ScatterModel:
    """log(scale) is linear in the inputs and their sizes. No coefficients means a constant scale."""

    coefficients: Floats

    def scale(self, z: Floats) -> Floats:
        if not len(self.coefficients):
            return _ONE.repeat(len(z))
        scale: Floats = np.exp(np.clip(_terms(z) @ self.coefficients, -_RANGE / 2, _RANGE))
        return scale

    @staticmethod
    def fit(z: Floats, innovations: Floats) -> "ScatterModel":
        """A gamma regression of the squared innovations, kept only if it is plainly better than a constant."""
        terms, squares = _terms(z), innovations**2 / np.mean(innovations**2)
        ridge = np.eye(terms.shape[1]) * 25
        solve = np.linalg.inv(2 * terms.T @ terms + ridge)
        coefficients = np.zeros(terms.shape[1])
        for _ in range(12):
            excess = np.minimum(squares * np.exp(-2 * terms @ coefficients), 25) - 1
            coefficients += 0.7 * solve @ (terms.T @ excess - ridge @ coefficients)
        model = ScatterModel(coefficients)
        variances = model.scale(z) ** 2
        gain = np.sum(squares - squares / variances - np.log(variances)) / max(1, np.var(squares / variances) / 2)
        return model if gain > len(coefficients) * np.log(len(z)) else ScatterModel(np.empty(0))


def _terms(z: Floats) -> Floats:
    clipped = np.clip(z, -_EDGE, _EDGE)
    return np.column_stack([np.ones(len(z)), clipped, np.abs(clipped) - 0.8])
