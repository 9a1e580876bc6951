"""What a period comes to for each point and profile. All movement is in mm."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from adapters.summary.channel import STATES, ChannelSummary
from monitor import Alarm, Series, Settings
from monitor.alarms.shape_words import Zone, bearing, vector_words, worst_zone
from monitor.arrays import Floats, Ints
from monitor.figures import figure
from monitor.motion.departure import STATED
from monitor.readings import FOR_A_MEDIAN
from monitor.settings import Shape
from monitor.settings.channel import Position
from monitor.settings.limits import METRES
from monitor.times import DAY, NEVER

_MOST_DATES = 60
_OF_A_GRID = ("m", "ft")  # a datum in another unit, or within a metre of zero, is a displacement's and no position
_STALE = 2.5  # usual intervals, after which a station's last reading no longer stands for it


@dataclass(frozen=True)
class Vector:
    by_axis: dict[str, float]
    noise: dict[str, float]  # what each axis may show with no movement; 0 until that is known
    unread: list[str]  # axes with no recent reading

    @property
    def resultant(self) -> float:
        return math.hypot(*self.by_axis.values())

    @property
    def across(self) -> tuple[float, float]:
        return self.by_axis.get("east", 0.0), self.by_axis.get("north", 0.0)

    @property
    def bearing(self) -> float | None:
        return bearing(*self.across) if self.shows("east") or self.shows("north") else None

    @property
    def is_out_of_the_noise(self) -> bool:
        return any(map(self.shows, self.by_axis))

    def shows(self, axis: str) -> bool:
        return axis in self.by_axis and abs(self.by_axis[axis]) > self.noise[axis]

    @property
    def words(self) -> str:
        if not self.is_out_of_the_noise:
            return f"under {figure(math.hypot(*self.noise.values()))} mm" if self.by_axis else "not read"
        is_clear = {axis: self.shows(axis) if axis == "up" else self.bearing is not None for axis in self.by_axis}
        return vector_words({axis: size * is_clear[axis] for axis, size in self.by_axis.items()}, self.unread)


@dataclass(frozen=True)
class ShapeSummary:
    shape: Shape
    channels: list[ChannelSummary]

    @property
    def name(self) -> str:
        return self.shape.name

    @property
    def gravest(self) -> ChannelSummary:
        return max(self.channels, key=lambda channel: (channel.urgency, abs(channel.review.moved or 0)))

    @property
    def urgency(self) -> int:
        return self.gravest.urgency

    @property
    def state(self) -> str:
        return STATES[self.urgency]


@dataclass(frozen=True)
class PointSummary(ShapeSummary):
    @property
    def moved(self) -> Vector:
        """In the period."""
        return self._vector([channel.review.moved for channel in self.channels])

    @property
    def total(self) -> Vector:
        """Since the datum."""
        return self._vector([channel.review.total for channel in self.channels])

    def _vector(self, parts: list[float | None]) -> Vector:
        noise = (STATED * channel.learned.unseen_error if channel.learned else 0.0 for channel in self.channels)
        known: dict[str, float] = {
            axis: part for axis, part in zip(self.shape.axes, parts, strict=True) if part is not None
        }
        lasts = [channel.last[0] if channel.last else -NEVER for channel in self.channels]
        unread: list[str] = [axis for axis, last in zip(self.shape.axes, lasts, strict=True) if last < max(lasts) - DAY]
        return Vector(known, dict(zip(self.shape.axes, noise, strict=True)), unread)

    @property
    def position(self) -> Position | None:
        datums = {axis: channel.datum for axis, channel in zip(self.shape.axes, self.channels, strict=True)}
        east = datums.get("east")
        north = datums.get("north")
        given = self.channels[0].settings.position
        if given or east is None or north is None or self.shape.unit not in _OF_A_GRID or math.hypot(east, north) < 1:
            return given
        return east * METRES[self.shape.unit], north * METRES[self.shape.unit]


@dataclass(frozen=True)
class ProfileSummary(ShapeSummary):
    dates: Ints
    table: Floats  # (dates, stations): since the datum, and NaN where a station was not read
    failed: list[tuple[float, Alarm]]  # the places whose sensors have a standing alarm

    @staticmethod
    def of(
        shape: Shape, channels: list[ChannelSummary], tracks: Sequence[Series], faults: Mapping[str, Alarm]
    ) -> "ProfileSummary":
        """`faults` are by station."""
        times = max(tracks, key=lambda track: track.times[-1:].tolist()).times
        dates = times[np.unique(np.linspace(0, len(times) - 1, min(len(times), _MOST_DATES)).round().astype(int))]
        failed = [(place, faults[name]) for place, name in zip(shape.at, shape.channels, strict=True) if name in faults]
        return ProfileSummary(shape, channels, dates, np.column_stack([_on(dates, track) for track in tracks]), failed)

    @property
    def zone(self) -> Zone | None:
        """At the last date. Until an alarm stands, it must be out of the noise."""
        zone = worst_zone(self.shape, self.table[-1]) if len(self.dates) else None
        noise = max((channel.learned.tolerance for channel in self.channels if channel.learned), default=0.0)
        return zone if zone and (abs(zone.size) > noise or any(channel.standing for channel in self.channels)) else None


def _on(dates: Ints, track: Series) -> Floats:
    """The reading of each date's round or, where they are frequent, the median of the last few."""
    interval = int(np.median(np.diff(track.times))) if len(track) > 1 else DAY
    ends = track.times.searchsorted(dates + interval // 2, "right")
    values = np.full(len(dates), np.nan)
    for row, (date, end) in enumerate(zip(dates.tolist(), ends.tolist(), strict=True)):
        if end and date - track.times[end - 1] <= _STALE * interval:
            latest = track[max(end - FOR_A_MEDIAN, 0) : end]
            values[row] = np.median(latest.values[latest.times > latest.times[-1] - DAY // 2])
    return values


def faults_by_station(settings: Settings, shape: Shape, alarms: Sequence[Alarm]) -> dict[str, Alarm]:
    standing = {alarm.channel: alarm for alarm in alarms if alarm.category == "sensor" and alarm.cleared is None}
    return {name: standing[signal] for name in shape.channels if (signal := settings.timed_by(name)) in standing}
