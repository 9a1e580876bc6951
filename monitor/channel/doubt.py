"""A driver that only repeats itself may really stand still, as a full reservoir does.

It does if the response wanders no more than usual, at whatever level: a slip must not count against the driver that
would reveal it.
"""

from dataclasses import dataclass, field
from statistics import median

from monitor.arrays import Floats

_FEWEST, _CALM_DAYS = 5, 2.0  # readings and days, to say that a repeating driver stands still: a night is calm anyway
_AS_USUAL = 1.25  # the residuals' median deviation up to which it did; that of usual noise is 0.67


@dataclass
class DriverTrust:
    calm: float = 0.0  # days for which the residuals under repeating drivers have stayed at one level
    level: float = 0.0
    residuals: list[float] = field(default_factory=list)  # the latest of them, in standard deviations

    @property
    def stands_still(self) -> bool:
        return self.calm >= _CALM_DAYS

    def note(self, residuals: Floats) -> None:
        self.residuals = [*self.residuals, *residuals.tolist()]

    def end_batch(self, step: float) -> None:
        """`step` is in days."""
        if not self.residuals:
            self.calm = 0.0
        elif len(self.residuals) >= _FEWEST:
            if not (self.calm and self._are_near(self.level)):
                self.calm, self.level = 0.0, median(self.residuals)
            self.calm += len(self.residuals) * step if self._are_near(self.level) else 0
            self.residuals = []

    def _are_near(self, level: float) -> bool:
        return median(abs(residual - level) for residual in self.residuals) < _AS_USUAL
