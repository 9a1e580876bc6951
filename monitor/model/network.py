"""A linear path beside one tanh layer, with its analytic Jacobian."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.arrays import Floats, Ints


@dataclass(frozen=True)
class Network:
    """y = b + a'z + c' tanh(d + W z). Weights are laid out as b, a, c, d, then W row by row.

    Without the linear path `a`, this is equation 3 of Horvath and Neuner.
    """

    inputs: int
    hidden: int
    linear_path: bool = True

    @cached_property
    def linear_size(self) -> int:
        return 1 + self.inputs * self.linear_path

    @cached_property
    def size(self) -> int:
        return self.linear_size + self.hidden * (2 + self.inputs)

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Views of a, c, d and W."""
        start, units = self.linear_size, self.hidden
        rest = weights[start + 2 * units :].reshape(units, self.inputs)
        return weights[1:start], weights[start : start + units], weights[start + units : start + 2 * units], rest

    def predict(self, weights: Floats, z: Floats) -> Floats:
        """z is (n, inputs)."""
        a, c, d, w = self.split(weights)
        output: Floats = weights[0] + np.tanh(z @ w.T + d) @ c
        return output + z @ a if self.linear_path else output

    def linearise(self, weights: Floats, z: Floats) -> tuple[Floats, Floats]:
        """The output, (n,), and its derivative by the weights, (n, size)."""
        _, c, d, w = self.split(weights)
        start, units = self.linear_size, self.hidden
        # Built with a row for each weight, so that every product runs along the readings.
        rows, inputs = np.empty((self.size, len(z))), z.T
        rows[0], rows[1:start] = 1.0, inputs[: start - 1]
        active = np.tanh(w.dot(inputs) + d[:, None], rows[start : start + units])
        slope = np.multiply(1.0 - active * active, c[:, None], rows[start + units : start + 2 * units])
        np.multiply(slope[:, None], inputs, rows[start + 2 * units :].reshape(units, self.inputs, len(z)))
        return weights[: start + units].dot(rows[: start + units]), rows.T

    def slopes(self, weights: Floats, z: Floats) -> Floats:
        """The derivative of the output by the inputs, (n, inputs)."""
        a, c, d, w = self.split(weights)
        through_units: Floats = ((1 - np.tanh(z @ w.T + d) ** 2) * c) @ w
        return through_units + a if self.linear_path else through_units

    def input_of_weight(self) -> Ints:
        """For each weight, the input that it multiplies, or -1."""
        inputs = np.arange(self.inputs)
        none = np.full(2 * self.hidden, -1)
        return np.concatenate(([-1], inputs[: self.linear_size - 1], none, np.tile(inputs, self.hidden)))
