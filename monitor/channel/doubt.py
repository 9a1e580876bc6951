"""Readings whose drivers are stale, faulty or stuck. They are judged on the last sound values, with a wider band.

Such an error can keep one sign for weeks, so the tests give these readings less weight the longer it lasts. A driver
that only repeats itself may really stand still, as a full reservoir does. It does if the response wanders no more than
usual, at whatever level: a slip must not count against the driver that would reveal it.
"""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.model.model import Inputs

_DISTRUST, _READINGS = 4.0, 50  # times its error that the tests allow for, growing with the root of its age in these
_FEWEST, _CALM_DAYS = 5, 2.0  # readings and days, to say that a repeating driver stands still: a night is calm anyway
_AS_USUAL = 1.25  # the residuals' median deviation up to which it did; that of usual noise is 0.67


@dataclass(frozen=True)
class Doubts:
    """For each reading: the error that its drivers may cause, their age in readings, and whether they only repeat."""

    errors: Floats
    ages: Floats
    repeating: Mask

    def __getitem__(self, rows: slice) -> "Doubts":
        return Doubts(self.errors[rows], self.ages[rows], self.repeating[rows])


@dataclass
class DriverTrust:
    calm: float = 0.0  # days for which the residuals under repeating drivers have stayed at one level
    level: float = 0.0
    residuals: list[float] = field(default_factory=list)  # the latest of them, in standard deviations
    has_doubts: bool = False  # in this batch

    def errors(self, doubts: Doubts) -> Floats:
        return np.where(doubts.repeating & (self.calm >= _CALM_DAYS), 0.0, doubts.errors)

    def loosen(self, part: Inputs, doubts: Doubts) -> None:
        """Let the readings' noise cover the drivers' error, both as white noise and as one that lasts."""
        allowed = self.errors(doubts) * _DISTRUST * np.sqrt(1 + doubts.ages / _READINGS)
        part.design, part.white = part.design.copy(), part.white + allowed**2
        part.design[:, -1] = np.hypot(part.design[:, -1], allowed)
        part.coloured, part.bend = part.coloured + allowed**2, np.sqrt(part.bend**2 + 6 * allowed**2)

    def note(self, doubts: Doubts, residuals: Floats) -> None:
        self.residuals = [*self.residuals, *residuals[doubts.repeating].tolist()]
        self.has_doubts = self.has_doubts or bool(self.errors(doubts).any())

    def end_batch(self, step: float) -> bool:
        """`step` is in days. Returns whether the batch had readings in doubt, and so says nothing of the noise."""
        had_doubts, self.has_doubts = self.has_doubts, False
        if not self.residuals:
            self.calm = 0.0
        elif len(self.residuals) >= _FEWEST:
            if not (self.calm and self._are_near(self.level)):
                self.calm, self.level = 0.0, median(self.residuals)
            self.calm += len(self.residuals) * step if self._are_near(self.level) else 0
            self.residuals = []
        return had_doubts

    def _are_near(self, level: float) -> bool:
        return median(abs(own - level) for own in self.residuals) < _AS_USUAL
