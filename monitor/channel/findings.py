"""What the departure tests tell the alarms."""

from dataclasses import dataclass

from monitor.channel.fault import Departure
from monitor.channel.motion import Motion


@dataclass(frozen=True)
class Finding:
    """A change of the departure, of `kind` LEVEL, RATE or GAIN. It began between `earliest` and `latest`."""

    kind: int
    onset: int
    earliest: int
    latest: int
    before: Departure
    is_abrupt: bool  # a change of level that was found soon
    after_quiet: bool  # no other was found shortly before
    is_step: bool  # both, and the readings show a step there


@dataclass(frozen=True)
class Review:
    """The departure as it stands at a finding or at the end of a batch. It is None while no fault is tracked."""

    time: int
    departure: Departure | None
    motion: Motion
    finding: Finding | None = None
    age: int = 0  # of the latest change
    sudden: float = 0.0  # how much of that change came within a few readings, and has held
    is_at_rest: bool = False
