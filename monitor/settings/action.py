"""An operator's decision."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.settings.fields import Moment, Name, Section
from monitor.times import from_datetime


def channel_of_alarm(alarm: str) -> str:
    """The channel or driver in an alarm's id. Other text is returned as it is.

    >>> channel_of_alarm("pier-2-movement-1"), channel_of_alarm("pier-2")
    ('pier-2', 'pier-2')
    """
    return re.sub(r"-[a-z]+-\d+$", "", alarm)


class Action(Section):
    """An operator's decision. `target` is a channel or group; to acknowledge or shelve, also a signal, id or site."""

    kind: Literal["ack", "shelve", "unshelve", "rezero", "recalibrate", "rebaseline"]
    target: str = Field(min_length=1, max_length=300)
    time: Moment
    by: Name
    reason: str = Field("", max_length=1000)
    until: Moment | None = None

    @property
    def handles_alarms(self) -> bool:
        """Rather than changing what a channel takes as normal."""
        return self.kind in ("ack", "shelve", "unshelve")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind not in ("ack", "unshelve") and not self.reason.strip():
            raise ValueError(f"a {self.kind} needs a reason")
        if (self.kind == "shelve") != (self.until is not None):
            raise ValueError('"until" is needed to shelve, and only then')
        if self.until and from_datetime(self.until) <= from_datetime(self.time):
            raise ValueError("a shelving must end after it begins")
        return self
