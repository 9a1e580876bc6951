"""What each signal seems to be, by its name and unit: housekeeping, a driver, a point's axis, or a response."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from adapters.files.account import Signal
from adapters.files.units import without_unit
from monitor import Series
from monitor.arrays import Floats
from monitor.settings.limits import METRES
from monitor.times import DAY, HOUR, SECOND

_HOUSEKEEPING = re.compile(r"batt|volt|rssi|snr|record|status|diag|count|^(?:#|id|no\.?|index|table|column \d+)$", re.I)
_TEMPERATURE = re.compile(r"temp|therm|^t(?:[_\d]|[a-z]?$)|\d+T[A-Z]_|[°o]C$|deg ?C|^C$", re.I)
_RAIN = r"(?<![a-z])rain|pr[eé]cip|pluie|pluvio|regen|niederschlag|piogg|lluvia|chuva|neerslag"
_LOAD = re.compile(
    rf"level|load|water|reservoir|{_RAIN}|wind|humid|solar|radiat|press(?:ure)?\b|pressure_|baro|traffic", re.I
)
_COUNTED = re.compile(rf"{_RAIN}|traffic|vehicles", re.I)
_AXES = {
    "east": "easting|east|ost|rechtswert|de|e",
    "north": "northing|north|nord|hochwert|dn|n",
    "up": "elevation|elev|height|vertical|höhe|up|dh|du|dz|h|u|z",
}
_FEWEST_RISES, _RISES = 10, 2  # of a running total; and its rises for each fall
_RESETS = 0.9  # the share of its falls that reset it
_OF_A_GRID = 1000  # a coordinate that is larger, and states no unit, is taken to be in m


def is_housekeeping(name: str, readings: Series) -> bool:
    return bool(_HOUSEKEEPING.search(name)) or _counts_time(readings)


def _counts_time(readings: Series) -> bool:
    """As the row's number does, or the date's serial number."""
    elapsed = readings.times - readings.times[0]
    if len(readings) < _FEWEST_RISES:
        return False
    is_serial = any(
        np.ptp(readings.values - elapsed / unit) <= 1 < elapsed[-1] / unit / 5 for unit in (DAY, HOUR, SECOND)
    )
    return is_serial or bool(np.mean(np.diff(readings.values) == 1) > _RESETS)


def is_driver(name: str, signal: Signal) -> bool:
    return bool(_TEMPERATURE.search(name) or _TEMPERATURE.search(signal.unit) or _LOAD.search(name))


def is_counted(name: str) -> bool:
    """Rain or traffic, which is never a response."""
    return bool(_COUNTED.search(name))


def is_a_total(name: str, values: Floats) -> bool:
    """Of rain or a load: it often rests, and its few falls each take most of it."""
    changes = np.diff(values)
    falls, rises = np.flatnonzero(changes < 0), np.count_nonzero(changes > 0)
    are_resets = np.mean(values[falls + 1] < values[falls] / 2) > _RESETS if len(falls) else True
    counts_up = values.min() >= 0 and rises >= max(_RISES * len(falls), _FEWEST_RISES) and (changes == 0).any()
    return bool(is_counted(name) and counts_up and are_resets)


@dataclass(frozen=True)
class Point:
    name: str
    signals: dict[str, str]  # by axis
    unit: str
    is_unit_stated: bool


def points_in(signals: Mapping[str, Signal]) -> list[Point]:
    """Signals whose names differ only in east, north and height. X and Y are not guessed: grids disagree on them."""
    found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name, signal in signals.items():
        bare = without_unit(name)[0]
        suffix = re.search(rf"[_ ]({'|'.join(METRES)})$", bare)
        bare = bare[: suffix.start()] if suffix else bare
        unit = signal.unit or (suffix[1] if suffix else "")
        for axis, words in _AXES.items():
            if match := re.fullmatch(rf"(.*[\W_]|)(?:{words})([\W_].*|)", bare, re.I):
                rest = re.sub(r"^[\W_]+|[\W_]+$", "", match[1] + match[2][1:])
                found[rest, unit].setdefault(axis, name)
                break
    points: list[Point] = []
    for (name, unit), axes in found.items():
        if {"east", "north"} <= axes.keys() and unit in ("", *METRES):
            guess = "m" if abs(signals[axes["east"]].readings.values[0]) > _OF_A_GRID else "mm"
            is_taken = name in signals or any(name == point.name for point in points)
            name = name if name and not is_taken else f"{name} point {len(points) + 1}".strip()
            points.append(Point(name, {axis: axes[axis] for axis in _AXES if axis in axes}, unit or guess, bool(unit)))
    return points
