"""An operator's decision."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from monitor.settings.fields import Moment, Name, Section
from monitor.times import NEVER, from_datetime

_ON_ALARMS = ("ack", "shelve", "unshelve")
_ON_READINGS = ("exclude", "include", "replace")
_WITH_AN_END = ("shelve", "exclude", "include")


class Action(Section):
    """An operator's decision. `target` is a channel or group or, by its kind, a signal, alarm, stage or the site."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: Literal[
        "ack", "shelve", "unshelve", "rezero", "recalibrate", "rebaseline",
        "exclude", "include", "replace", "relearn", "note", "stage", "swap",
    ]  # fmt: skip
    target: str = Field(min_length=1, max_length=300)
    time: Moment
    by: Name
    reason: str = Field("", max_length=1000)
    until: Moment | None = None
    start: Moment | None = Field(None, alias="from")
    value: float | None = None
    source: Name | None = None  # of a swap: the name under which the signal's readings come from then on

    @property
    def handles_alarms(self) -> bool:
        """Rather than changing what a channel takes as normal."""
        return self.kind in _ON_ALARMS

    @property
    def corrects(self) -> bool:
        """It changes which readings of a signal count."""
        return self.kind in _ON_READINGS

    @property
    def target_kind(self) -> str:
        return "stage" if self.kind == "stage" else "signal" if self.corrects or self.kind == "swap" else "channel"

    @property
    def has_period(self) -> bool:
        return self.corrects or self.kind == "relearn"

    @property
    def changes_a_model(self) -> bool:
        return not self.handles_alarms and self.kind not in ("note", "swap")

    @property
    def first(self) -> int:
        """The start of its period. A new baseline that is given none, and ends by its `time`, has all readings."""
        if self.start:
            return from_datetime(self.start)
        return -NEVER if self.kind == "relearn" and self.last <= from_datetime(self.time) else from_datetime(self.time)

    @property
    def last(self) -> int:
        """The end of its period. A correction includes that moment, and a baseline does not."""
        return self.first if self.kind == "replace" else from_datetime(self.until or self.time)

    @property
    def due(self) -> int:
        """It takes its turn before the readings from this time on."""
        if self.corrects:
            return self.last + 1
        return self.last if self.kind == "relearn" else from_datetime(self.time)

    @model_validator(mode="before")
    @classmethod
    def _dated_by_its_period(cls, given: Any) -> Any:
        if isinstance(given, dict) and "time" not in given and given.get("from"):
            return given | {"time": given.get("until") or given["from"]}
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind not in ("ack", "unshelve") and not self.reason.strip():
            raise ValueError(f"{self.kind} needs a reason")
        if self.kind in _WITH_AN_END and not self.until:
            raise ValueError(f'"until" is needed to {self.kind}')
        if self.until and self.kind not in (*_WITH_AN_END, "relearn"):
            raise ValueError(f'{self.kind} takes no "until"')
        if self.start and not self.has_period:
            raise ValueError(f'{self.kind} takes no "from"')
        if (self.kind == "replace") != (self.value is not None):
            raise ValueError('"value" is needed to replace, and only then')
        if (self.kind == "swap") != bool(self.source) or self.source == self.target:
            raise ValueError('"source" is needed to swap, and only then. It is the new name of the signal')
        if self.kind == "shelve" and self.last <= from_datetime(self.time):
            raise ValueError("a shelving must end after it begins")
        if self.has_period and self.due <= self.first:
            raise ValueError('its period must end after it begins: check "from" and "until"')
        return self
