"""The two rules for Levenberg-Marquardt's damping that Baptista and Morgado-Dias compare."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Damping:
    """`adapt` gives the next damping from the last and the gain ratio: actual over expected fall in cost."""

    start: float
    adapt: Callable[[float, float], float]


def _matlab(damping: float, gain: float) -> float:
    return damping * (0.1 if gain > 0 else 10)


def _fletcher(damping: float, gain: float) -> float:
    """As in Nørgaard's NNSYSID; the gain ratio is equation 13 of Baptista and Morgado-Dias."""
    if gain > 0.75:
        return damping / 2
    return damping * 2 if gain <= 0.25 else damping


MATLAB = Damping(0.001, _matlab)
FLETCHER = Damping(1.0, _fletcher)
RULES = {"matlab": MATLAB, "fletcher": FLETCHER}
