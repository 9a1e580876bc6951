"""A point's or a profile's movement in words. It is in mm, with a figure for each of the shape's channels."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.figures import figure, listed
from monitor.settings.shapes import Shape

_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_COORDINATES = {"east": "easting", "north": "northing", "up": "height"}
_SLIGHT = 0.1  # of the resultant: a smaller horizontal or vertical part goes without a figure
_IN_THE_ZONE = 0.5  # of the worst distortion, which a neighbouring segment has if it is part of the same zone
_CONCENTRATED = 0.6  # of all the increments, which a shear zone has in no more than a third of the length


def bearing(east: float, north: float) -> float:
    """In degrees, clockwise from the north."""
    return math.degrees(math.atan2(east, north)) % 360


def vector_words(moved: dict[str, float], unread: Sequence[str] = ()) -> str:
    """By axis. Those that are `unread` of late have their last figures.

    >>> vector_words({"east": 6, "north": 8, "up": 0.2})
    '10 mm towards the north-east, level'
    >>> vector_words({"east": -3, "north": 0, "up": -4}), vector_words({"east": 0.1, "up": -7})
    ('3.0 mm towards the west, 4.0 mm down', '7.0 mm down')
    >>> vector_words({"east": 6, "up": 0}, ["up"])
    '6.0 mm towards the east, with no recent reading of its height'
    """
    east, north, up = (moved.get(axis, 0.0) for axis in ("east", "north", "up"))
    across, slight = math.hypot(east, north), _SLIGHT * math.hypot(east, north, up)
    parts = [f"{figure(across)} mm towards the {_COMPASS[round(bearing(east, north) / 45) % 8]}"] * (across > slight)
    if abs(up) > slight:
        parts.append(f"{figure(abs(up))} mm {'up' if up > 0 else 'down'}")
    elif "up" in moved and "up" not in unread and parts:
        parts.append("level")
    lacking = f", with no recent reading of its {listed([_COORDINATES[axis] for axis in unread])}" if unread else ""
    return (", ".join(parts) or "0 mm") + lacking


class Zone(NamedTuple):
    """Where a profile is most distorted: between two places, in m, and by so many mm."""

    start: float
    end: float
    size: float
    is_shear: bool

    @property
    def words(self) -> str:
        where = f"{figure(self.size, '+')} mm between {self.start:g} and {self.end:g} m"
        if self.is_shear:
            return f"a shear zone, with {where}"
        return (
            f"its worst angular distortion of 1 in {1000 * abs(self.end - self.start) / abs(self.size):,.0f}, {where}"
        )


def from_the_foot(shape: Shape, moved: Floats) -> tuple[Floats, Floats]:
    """The places and movements of the stations that were read, after those of a summed profile's fixed end."""
    at, is_read = np.array(shape.at), np.isfinite(moved)
    if not shape.segments:
        return at[is_read], moved[is_read]
    foot = at[0] - math.copysign(shape.segments[0], at[1] - at[0])
    return np.append(foot, at[is_read]), np.append(0.0, moved[is_read])


def worst_zone(shape: Shape, moved: Floats) -> Zone | None:
    places, totals = from_the_foot(shape, moved)
    increments = np.diff(totals)
    if not increments.any():
        return None
    distortions = increments / np.abs(np.diff(places))
    first = last = worst = int(np.abs(distortions).argmax())
    is_alike = distortions / distortions[worst] >= _IN_THE_ZONE
    while first > 0 and is_alike[first - 1]:
        first -= 1
    while last + 1 < len(is_alike) and is_alike[last + 1]:
        last += 1
    size = float(totals[last + 1] - totals[first])
    is_narrow = 3 * abs(places[last + 1] - places[first]) <= np.ptp(shape.at) + sum(shape.segments[:1])
    if shape.segments and is_narrow and abs(size) >= _CONCENTRATED * np.abs(increments).sum():
        return Zone(float(places[first]), float(places[last + 1]), size, is_shear=True)
    return Zone(float(places[worst]), float(places[worst + 1]), float(increments[worst]), is_shear=False)


def together(shape: Shape, moved: Floats, is_stale: Mask, is_departure: bool) -> str:
    """The sentence that each of its alarms ends with."""
    since = "Beyond what was expected" if is_departure else "Since its datum"
    if len(shape.axes) > 1 and moved.any():
        by_axis = dict(zip(shape.axes, moved.tolist(), strict=True))
        unread = list(compress(shape.axes, is_stale))
        return f"{since}, {shape.name} has moved {vector_words(by_axis, unread)}."
    if not shape.is_point and (zone := worst_zone(shape, np.where(is_stale, np.nan, moved))):
        return f"{since}, {shape.name} has {zone.words}."
    return ""


def of_a_failed_segment(shape: Shape, place: float) -> str:
    return (
        f"It is the segment of {shape.name} at {place:g} m. The stations beyond it go on with its last sound reading, "
        "so they lack any movement of that segment."
    )
