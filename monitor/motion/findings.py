"""What the detector tells the alarms."""

from dataclasses import dataclass
from typing import Literal

from monitor.motion.departure import Departure, Motion

Kind = Literal["step", "drift", "response"]


@dataclass(frozen=True)
class Finding:
    """An event that has called. It began between `earliest` and `latest`, on top of a departure of `before`."""

    kind: Kind
    onset: int
    earliest: int
    latest: int
    before: float
    is_further: bool  # an earlier one stood
    is_in_first_year: bool = False  # so that the season has not been seen


@dataclass(frozen=True)
class DepartureUpdate:
    """The departure as it stands at the end of a batch. `finding` is the latest event, until the structure is back."""

    time: int
    departure: Departure
    motion: Motion
    finding: Finding | None = None
    is_new: bool = False  # the finding
    normal: float = 0.0  # the irreversible movement that is no part of the departure
    tolerance: float = 0.0  # the least excess over a design that calls
    as_read: float = 0.0  # the departure in the latest readings. The estimate overshoots where a ramp ends
