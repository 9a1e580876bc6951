"""The reversible part, shared out among the drivers and the season.

Each driver's part counts from its reference value. What a hidden unit adds is shared in proportion to what each
driver adds to the unit's input. That is Aumann and Shapley's rule, and the parts add up exactly.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats
from monitor.model.model import Model

_NO_CHANGE = 1e-9  # of a unit's input, below which its slope stands in for the difference quotient


@dataclass(frozen=True)
class Parts:
    owners: Floats  # (inputs, drivers): 1 where the input is the driver's
    reference: Floats  # (inputs,): standardised
    cold_shares: Floats  # (cold lags, drivers): whose unknown weather before the record each stands for

    @staticmethod
    def of_model(model: Model, drivers: tuple[str, ...], reference: Floats, slopes: Floats) -> "Parts":
        """`reference` is by driver. Without one, each input's mean stands in."""
        owners = np.eye(len(drivers))[[drivers.index(feature.driver) for feature in model.features]]
        standardised = (owners @ reference - model.means) / model.spreads if len(reference) else 0 * model.means
        has_lag = np.equal.outer(model.calendar.cold_lags, [feature.lag for feature in model.features])
        sizes = (has_lag * (np.abs(slopes) * model.driver_spreads + 1e-300)) @ owners
        return Parts(owners, standardised, sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300))

    def of(self, model: Model, weights: Floats, days: Floats, z: Floats) -> Floats:
        """(n, drivers + 1), in the response's unit. The last is that of the terms that follow the date."""
        of_network, dated, gains = model.split(weights)
        linear, outer, biases, inner = model.network.split(of_network)
        moved, calendar = z - self.reference, model.calendar
        slopes = linear if model.network.linear_path else 0.0
        if model.network.hidden:
            at_rest, change = biases + inner @ self.reference, moved @ inner.T
            change = np.where(np.abs(change) < _NO_CHANGE, _NO_CHANGE, change)
            slopes = slopes + (outer * (np.tanh(at_rest + change) - np.tanh(at_rest)) / change) @ inner
        of_terms, dated_parts = calendar.size_of_terms, calendar.columns(days) * dated
        parts = np.empty((len(days), self.owners.shape[1] + 1))
        parts[:, :-1] = (moved * slopes) @ self.owners + dated_parts[:, of_terms:] @ self.cold_shares
        parts[:, -1] = dated_parts[:, :of_terms].sum(axis=1)
        for regauging, gain in zip(model.regaugings, gains, strict=True):
            parts[days >= regauging.day] *= 1 + gain
        return model.unit * parts
