"""Points and profiles. Each is short for several channels, their formulas, and a `Shape` that joins them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from monitor.settings.channel import MOST_STAGES, ChannelSettings, Position, Watching
from monitor.settings.fields import Name, Section
from monitor.settings.limits import METRES, Limits
from monitor.settings.signal import SignalSettings

AXES = ("east", "north", "up")
MOST_STATIONS = 200
_TILTS = {"mm/m": "{}", "mrad": "{}", "deg": "1000 * sin(radians({}))", "rad": "1000 * sin({})"}  # to mm a metre

Expansion = Iterator[tuple[ChannelSettings, SignalSettings]]


class Shape(Section):
    """What is kept of a point or a profile. Its channels are in mm, and `unit` is that of its signals.

    A point has an axis for each channel. A profile has a place for each, `at`, and if it is summed a segment's length.
    """

    name: Name
    channels: tuple[Name, ...] = Field(min_length=1)
    unit: str
    axes: tuple[Literal["east", "north", "up"], ...]
    at: tuple[float, ...]
    segments: tuple[float, ...]

    @property
    def is_point(self) -> bool:
        return bool(self.axes)


class ShapeStage(Section):
    """`expected` may be given by axis, as in { up = -7 }, or by station, as a list."""

    expected: float | dict[Literal["east", "north", "up"], float] | tuple[float, ...] | None = None
    limits: Limits = Limits()


class _ShapeSettings(Watching):
    name: Annotated[str, Field(min_length=1, max_length=170)]
    stages: dict[str, ShapeStage] = Field(default_factory=dict, max_length=MOST_STAGES)

    def _channel(self, part: str, expected: dict[str, float | None], **keys: Any) -> ChannelSettings:
        given = {key: getattr(self, key) for key in self.model_fields_set & Watching.model_fields.keys()}
        stages = {name: {"expected": expected[name], "limits": stage.limits} for name, stage in self.stages.items()}
        name = f"{self.name}.{part}"
        return ChannelSettings.model_validate(given | {"response": name, "unit": "mm", "stages": stages} | keys)


def _quoted(signal: str) -> str:
    if "`" in signal:
        raise ValueError(f'"{signal}" has a backtick, which no formula can name. Rename it')
    return f"`{signal}`"


def _require_unit(unit: str, known: dict[str, Any]) -> None:
    if unit not in known:
        raise ValueError(f'unit: "{unit}" cannot be turned into mm. Give one of {", ".join(known)}')


class PointSettings(_ShapeSettings):
    """A prism or a GNSS station. Its `datum` has a coordinate for each axis that it has, in the signals' `unit`."""

    east: Name | None = None
    north: Name | None = None
    up: Name | None = None
    unit: str
    datum: tuple[float, ...] | None = None
    position: Position | None = None

    @property
    def signals(self) -> dict[str, str]:
        """By axis."""
        return {axis: signal for axis in AXES if (signal := getattr(self, axis))}

    @property
    def shape(self) -> Shape:
        channels = tuple(f"{self.name}.{axis}" for axis in self.signals)
        return Shape(name=self.name, channels=channels, unit=self.unit, axes=tuple(self.signals), at=(), segments=())

    def expanded(self) -> Expansion:
        datums = dict(zip(self.signals, self.datum or (), strict=bool(self.datum)))
        metres, position = METRES[self.unit], self.position
        if not position and {"east", "north"} <= datums.keys():
            position = datums["east"] * metres, datums["north"] * metres
        for axis, signal in self.signals.items():
            moved = f"({_quoted(signal)} - {datums[axis]!r})" if datums else _quoted(signal)
            expected = {name: self._expected(stage, axis) for name, stage in self.stages.items()}
            yield (
                self._channel(axis, expected, datum=0.0 if datums else None, position=position),
                SignalSettings(formula=f"{1000 * metres:.12g} * {moved}", unit="mm", relative=not datums),
            )

    def _expected(self, stage: ShapeStage, axis: str) -> float | None:
        expected: Any = stage.expected
        if isinstance(expected, dict):
            return dict[str, float](expected).get(axis)
        if isinstance(expected, tuple) or (expected is not None and len(self.signals) > 1):
            raise ValueError("say along which axis the design expects movement, as in expected = { up = -7 }")
        return None if expected is None else float(expected)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        _require_unit(self.unit, METRES)
        if not self.signals or len({*self.signals.values()}) < len(self.signals):
            raise ValueError("give east, north or up, each with a signal of its own")
        if self.datum is not None and len(self.datum) != len(self.signals):
            raise ValueError(f"datum needs one coordinate for each of {', '.join(self.signals)}")
        list(self.expanded())
        return self


Length = Annotated[float, Field(gt=0)]


class ProfileSettings(_ShapeSettings):
    """Stations in a line. With a `segment`, in m, the signals are tilts, and are summed from the first."""

    signals: tuple[Name, ...] = Field(min_length=2, max_length=MOST_STATIONS)
    at: tuple[float, ...]
    segment: Length | tuple[Length, ...] | None = None
    unit: str | None = None
    position: Position | tuple[Position, ...] | None = None

    @property
    def _segments(self) -> tuple[float, ...]:
        return (self.segment,) * len(self.at) if isinstance(self.segment, float) else self.segment or ()

    @property
    def _unit(self) -> str:
        return self.unit or ("mm/m" if self.segment else "mm")

    @property
    def _stations(self) -> list[str]:
        return [f"{place + 0.0:.10g}" for place in self.at]

    @property
    def shape(self) -> Shape:
        channels = tuple(f"{self.name}.{station}" for station in self._stations)
        return Shape(name=self.name, channels=channels, unit=self._unit, axes=(), at=self.at, segments=self._segments)

    def expanded(self) -> Expansion:
        for index, station in enumerate(self._stations):
            expected = {name: self._of_station(stage.expected, index) for name, stage in self.stages.items()}
            is_one_place = not self.position or isinstance(self.position[0], float)
            position = self.position if is_one_place else self._of_station(self.position, index)
            yield (
                self._channel(station, expected, position=position),
                SignalSettings(formula=self._formula(index), unit="mm", relative=True, bridges=bool(self.segment)),
            )

    def _of_station(self, given: Any, index: int) -> Any:
        if isinstance(given, dict) or (isinstance(given, tuple) and len(given) != len(self.at)):
            raise ValueError("give position and expected once, or as a list with one for each station")
        return given[index] if isinstance(given, tuple) else given

    def _formula(self, index: int) -> str:
        """A station's own signal comes first, and so gives its times."""
        if not self.segment:
            return f"{1000 * METRES[self._unit]:.12g} * {_quoted(self.signals[index])}"
        terms = [
            f"{self._segments[below]!r} * {_TILTS[self._unit].format(_quoted(self.signals[below]))}"
            for below in range(index, -1, -1)
        ]
        return f"sum({', '.join(terms)})" if index else terms[0]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        _require_unit(self._unit, _TILTS if self.segment else METRES)
        if len(self.at) != len(self.signals) or len(self._segments) not in (0, len(self.at)):
            raise ValueError(f"at, and any list of segments, need one number for each of {len(self.signals)} signals")
        if list(self.at) not in (sorted({*self.at}), sorted({*self.at}, reverse=True)):
            raise ValueError("at must rise or fall from the first station to the last, with no place twice")
        if len({*self.signals}) < len(self.signals):
            raise ValueError("a signal is named twice")
        list(self.expanded())
        return self


def with_shapes(given: dict[str, Any]) -> dict[str, Any]:
    """Settings in which `points` and `profiles` have become channels, signals and shapes."""
    rest = {key: value for key, value in given.items() if key not in ("points", "profiles")}
    described: list[PointSettings | ProfileSettings] = [
        *map(PointSettings.model_validate, given.get("points", ())),
        *map(ProfileSettings.model_validate, given.get("profiles", ())),
    ]
    channels, signals = [*rest.get("channels", ())], dict(rest.get("signals", {}))
    for channel, signal in (pair for shape in described for pair in shape.expanded()):
        if channel.name in signals:
            raise ValueError(f'"{channel.name}" is named twice: a point or a profile gives that signal already')
        channels.append(channel)
        signals[channel.name] = signal
    shapes = [*rest.get("shapes", ()), *(described_shape.shape for described_shape in described)]
    return rest | {"channels": channels, "signals": signals, "shapes": shapes}
