"""What a fit returns."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.learning.kalman import Estimate
from monitor.learning.significance import Significance
from monitor.model.model import Model

OF_THE_SWING = 0.1  # no model is trusted to less than this share of the normal movement


class BaselineError(ValueError):
    """The history cannot define a model. The message names the cause."""


@dataclass(frozen=True)
class Shift:
    """A step inside the baseline, in the response's unit."""

    time: int
    size: float
    error: float
    declared: bool  # by a rezero, rather than found
    days: float = 0.0  # that it took, around its `time`


@dataclass(frozen=True)
class Evidence:
    """What the history says of faults that have not been found: the arrays of `Hypotheses`, for the filter's start."""

    errors: Floats
    kinds: Ints
    onsets: Floats
    sums: Floats


@dataclass(frozen=True)
class Rehearsed:
    """How wrong the model was on readings that it had not seen, in the response's unit."""

    error: float  # root mean square
    lasting_error: float  # the same, of what does not soon average out
    swing: float  # the standard deviation of the normal movement
    floor: float  # under which no departure is trusted, however small the errors
    days: tuple[float, ...]  # for each of these durations:
    levels: tuple[float, ...]  # the largest error that lasted so long
    steps: tuple[float, ...]  # the second largest that also came at once
    swings: tuple[float, ...]  # the largest change of response that errors passed for

    def at_least(self, other: "Rehearsed", share: float) -> "Rehearsed":
        """With slow errors that are no smaller than that `share` of the other's."""

        def larger(own: tuple[float, ...], others: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(np.maximum(own, share * np.interp(self.days, other.days, others)).tolist())

        return replace(
            self,
            lasting_error=max(self.lasting_error, share * other.lasting_error),
            levels=larger(self.levels, other.levels),
            swings=larger(self.swings, other.swings),
        )


@dataclass(frozen=True)
class Fitted:
    """What a history taught. Arrays are in the model's standardised units; scalars in the response's.

    `first`, `last`, `readings`, `outliers` and `shifts` are of the baseline, however much has been learned since.
    """

    model: Model
    start: Estimate
    evidence: Evidence
    first: int
    last: int
    readings: int
    driver_intervals: Ints
    outliers: int
    resolution: float  # of a sensor so coarse that it mostly repeats its value; otherwise 0
    error: float  # root mean square, on the history itself
    rehearsed: Rehearsed | None  # None for a model that was fitted without
    trend: tuple[float, float] | None  # a year, and its standard error
    shifts: list[Shift]
    tests: list[Significance]
    largest_jump: float  # of the residuals, that lasted
    sample_z: Floats  # a fixed set of inputs that spans the history
    sample_targets: Floats
    plain: Floats  # intercept and slopes of a least-squares line on the same inputs, in the response's unit

    @property
    def seen(self) -> int:
        """The length of the history that it was fitted on."""
        return self.model.origin - self.first
