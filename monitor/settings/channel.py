"""What a user may say about one channel."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from monitor.settings.fields import Duration, Moment, Name, Section
from monitor.settings.limits import Limit, Limits
from monitor.times import from_datetime, nanoseconds

MOST_DRIVERS, MOST_STAGES = 16, 200

Position = tuple[float, float]  # east and north, in m


class ModelSettings(Section):
    """For specialists. What is left unset is chosen on the baseline."""

    hidden_units: int | None = Field(None, ge=0, le=20)
    lags: bool = True
    linear_path: bool = True
    coloured_noise: bool = True
    trend: bool | None = None
    season: bool = True
    batch: int | None = Field(None, ge=1, le=200)
    window: int = Field(250, ge=10, le=1000)
    damping: Literal["matlab", "fletcher"] = "fletcher"


class ChannelStage(Section):
    """`expected` is the total movement that the design allows by the stage's end."""

    expected: float | None = None
    limits: Limits = Limits()


class Watching(Section):
    """The keys that a channel shares with points and profiles."""

    drivers: tuple[Name, ...] = Field((), max_length=MOST_DRIVERS)
    location: str = Field("", max_length=200)
    instruction: str = Field("", max_length=500)
    learn_from: Moment | None = None
    learn_until: Moment | None = None
    learn_for: Duration | None = None
    learner: Literal["ekf", "lm"] = "ekf"
    tolerance: float | None = Field(None, ge=0)
    false_alarms_per_year: float = Field(0.1, ge=1e-6, le=100)
    limits: Limits = Limits()
    model: ModelSettings = ModelSettings()


class ChannelSettings(Watching):
    name: Name
    response: Name
    unit: str = Field("mm", max_length=20)
    datum: float | None = None
    position: Position | None = None
    stages: dict[str, ChannelStage] = Field(default_factory=dict, max_length=MOST_STAGES)

    @model_validator(mode="before")
    @classmethod
    def _named_after_response(cls, given: Any) -> Any:
        return {"name": given["response"]} | given if isinstance(given, dict) and "response" in given else given

    @property
    def rate_limit(self) -> Limit:
        """In the channel's unit a year."""
        return self.limits.rate.in_unit(self.unit)

    @property
    def all_limits(self) -> list[Limits]:
        return [self.limits, *(stage.limits for stage in self.stages.values())]

    @property
    def change_spans(self) -> dict[str, int]:
        """The times over which it has a limit on the change in any stage, in nanoseconds, by their names."""
        return {limit.span: nanoseconds(limit.over) for limits in self.all_limits for limit in limits.change}

    @property
    def has_a_design(self) -> bool:
        return any(stage.expected is not None for stage in self.stages.values())

    def after(self, stages: Iterable[str]) -> Self:
        """With the limits that are in force once those have begun. Each replaces the kinds that it gives."""
        given = {
            kind: limit
            for name in stages
            if name in self.stages
            for kind, limit in self.stages[name].limits.given.items()
        }
        return self.model_copy(update={"limits": self.limits.model_copy(update=given)}) if given else self

    def require_convertible_rates(self) -> None:
        for limits in self.all_limits:
            limits.rate.in_unit(self.unit)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "unit" in self.model_fields_set:
            self.require_convertible_rates()
        if self.response in self.drivers:
            raise ValueError(f'"{self.response}" cannot drive itself: that would hide all movement')
        if len(set(self.drivers)) < len(self.drivers):
            raise ValueError("a driver is named twice")
        if self.learn_until and self.learn_for:
            raise ValueError("give learn_until or learn_for, not both")
        if self.learn_from and self.learn_until and from_datetime(self.learn_from) >= from_datetime(self.learn_until):
            raise ValueError("learn_from must be before learn_until")
        return self
