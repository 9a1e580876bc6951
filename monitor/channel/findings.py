"""What the departure tests tell the alarms."""

from dataclasses import dataclass

from monitor.channel.fault import Departure


@dataclass(frozen=True)
class Finding:
    """A change of the departure that began at `onset`. `kind` is LEVEL, RATE or GAIN."""

    kind: int
    onset: int
    before: Departure
    abrupt: bool


@dataclass(frozen=True)
class Review:
    """The departure as it stands at a finding or at the end of a batch. `gone`: the structure has come back."""

    time: int
    departure: Departure
    finding: Finding | None = None
    gone: bool = False
    resumed: int | None = None  # when readings came again, if there was a long gap since the last review
