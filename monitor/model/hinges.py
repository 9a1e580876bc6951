"""Room to learn beyond the baseline: terms that are zero for the weather and load that it knows.

Each is a hinge, a change of slope at or beyond the edge of the baseline's range. Its weight starts at zero
with some variance, so the band widens only where the drivers are new and narrows as they are learned.
"""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.model.features import Feature

_FAST_KNOTS = (0.0, 2.0)  # in standard deviations beyond the edge, for a driver's present value
_SLOW_KNOTS = (0.0, 1.5, 3.0, 5.0, 7.0)  # for its average over days. Both are for a history of under a year
_RARE = 0.03  # a year's extremes were seldom seen and so are fitted badly: a knot lies this far inside
_UNSEEN = 3.0  # times as much as there, the slope may change in weather that a whole year did not bring
_SEASONAL_LAG = 5.0  # days
SLOPE_SPREAD = 0.1  # prior standard deviation of a change of slope, in standardised units


@dataclass(frozen=True)
class Hinges:
    """Hinge j is max(0, slopes[j] z[inputs[j]] - knots[j]). `low` and `high` are the baseline's range of z."""

    inputs: Ints
    slopes: Floats
    knots: Floats
    low: Floats
    high: Floats

    @staticmethod
    def around(z: Floats, features: list[Feature], all_seasons: bool) -> "Hinges":
        """`features` are the columns of the standardised baseline `z`."""
        low, high = z.min(axis=0), z.max(axis=0)
        rare_low, rare_high = np.quantile(z, [_RARE, 1 - _RARE], axis=0)
        hinges = []
        for driver in dict.fromkeys(feature.driver for feature in features):
            own = [column for column, (name, lag) in enumerate(features) if name == driver and lag <= _SEASONAL_LAG]
            for column, far in {own[0]: _FAST_KNOTS, own[-1]: _SLOW_KNOTS}.items():
                if all_seasons:
                    hinges += [(column, 1, rare_high[column]), (column, _UNSEEN, high[column])]
                    hinges += [(column, -1, rare_low[column]), (column, -_UNSEEN, low[column])]
                else:
                    hinges += [(column, 1, high[column] + knot) for knot in far]
                    hinges += [(column, -1, low[column] - knot) for knot in far]
        inputs, slopes, edges = np.array(hinges, float).reshape(-1, 3).T
        return Hinges(inputs.astype(np.int64), slopes, slopes * edges, low, high)

    def terms(self, z: Floats) -> Floats:
        return np.maximum(z.take(self.inputs, axis=1) * self.slopes - self.knots, 0.0)

    def beyond(self, z: Floats) -> Floats:
        """How far the farthest input is outside the baseline's range, in standard deviations."""
        farthest: Floats = np.maximum.reduce(np.maximum(z - self.high, self.low - z), axis=1, initial=0.0)
        return farthest
