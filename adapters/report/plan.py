"""The site from above, to scale. Places are shares of the plan's width and height, and arrows are in pixels."""

import math
from base64 import b64encode
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adapters.errors import InputError
from adapters.site import PlanSection
from adapters.summary.channel import ChannelSummary
from adapters.summary.shapes import PointSummary
from adapters.summary.site import Summary
from monitor.figures import figure
from monitor.motion.departure import STATED
from monitor.settings.channel import Position

LARGEST_DRAWING = 10 * 2**20
VIEWS = ("moved", "total")  # in the period, and since the datum
_KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml", ".webp": "webp"}
_LONGEST_ARROW = 56  # pixels
_OUT_OF_THE_NOISE = 6  # errors of a reading, that the longest arrow stands for at least
_MARGIN, _LEAST_SPAN = 0.14, 10.0  # as a share of the span; m
_FLATTEST, _TALLEST = 0.55, 0.8  # height over width
_MOST_LABELS = 40


class Drawing(NamedTuple):
    address: str  # a data address, which holds it whole
    south_west: Position
    north_east: Position


def read_drawing(plan: PlanSection | None) -> Drawing | None:
    if not plan:
        return None
    if not (kind := _KINDS.get(plan.drawing.suffix.lower())):
        raise InputError(f"{plan.drawing}: save the drawing as one of {', '.join(_KINDS)}")
    try:
        if plan.drawing.stat().st_size > LARGEST_DRAWING:
            raise InputError(f"{plan.drawing}: a drawing may have {LARGEST_DRAWING >> 20} MB. Save it smaller")
        address = f"data:image/{kind};base64,{b64encode(plan.drawing.read_bytes()).decode()}"
    except OSError as error:
        raise InputError(f"{plan.drawing}: the drawing cannot be read: {error.strerror}") from None
    return Drawing(address, plan.south_west, plan.north_east)


@dataclass(frozen=True)
class Mark:
    """A point, or the channels at one place. Its dictionaries are by view."""

    name: str
    position: Position
    gravest: ChannelSummary  # which it leads to
    words: dict[str, str]
    notes: dict[str, str]  # the movement that no arrow shows
    vectors: dict[str, tuple[float, float]]  # east and north, in mm


@dataclass(frozen=True)
class Arrows:
    """One view's scale."""

    pixels_a_mm: float
    key: float  # a round number of mm

    @staticmethod
    def of(points: list[PointSummary], view: str) -> "Arrows":
        errors = [channel.learned.error for point in points for channel in point.channels[:2] if channel.learned]
        longest = max((math.hypot(*getattr(point, view).across) for point in points), default=0.0)
        longest = max(longest, _OUT_OF_THE_NOISE * float(np.median(errors or [0]))) or 1.0
        return Arrows(_LONGEST_ARROW / longest, _round_below(longest))

    def shape(self, vector: tuple[float, float]) -> tuple[float, float]:
        """Its length, and its turn clockwise from the east, in degrees."""
        return math.hypot(*vector) * self.pixels_a_mm, -math.degrees(math.atan2(vector[1], vector[0]))


@dataclass(frozen=True)
class Plan:
    marks: list[Mark]  # the gravest last, so on top
    south_west: Position
    size: Position  # m
    drawing: Drawing | None

    @staticmethod
    def of(summary: Summary, drawing: Drawing | None) -> "Plan | None":
        if not (marks := sorted(_marks(summary), key=lambda mark: mark.gravest.urgency)):
            return None
        places = np.array([*(mark.position for mark in marks), *(drawing[1:] if drawing else ())])
        span, middle = np.ptp(places, axis=0), (places.max(axis=0) + places.min(axis=0)) / 2
        width, height = span + 2 * (_MARGIN / 4 if drawing else _MARGIN) * max(span.max(), _LEAST_SPAN)
        width, height = max(width, height / _TALLEST), max(height, width * _FLATTEST)
        return Plan(marks, (middle[0] - width / 2, middle[1] - height / 2), (width, height), drawing)

    def place(self, position: Position) -> tuple[str, str]:
        """From the left, and from the top."""
        across, up = ((position[axis] - self.south_west[axis]) / self.size[axis] for axis in (0, 1))
        return f"{across:.3%}", f"{1 - up:.3%}"

    def extent(self, metres: float, axis: int) -> str:
        return f"{metres / self.size[axis]:.3%}"

    @property
    def bar(self) -> float:
        """A round number of metres, for the scale."""
        return _round_below(self.size[0] / 4)

    def labels(self, mark: Mark) -> bool:
        """On a crowded plan only the gravest have their names beside them."""
        is_among_the_gravest = any(mark is labelled for labelled in self.marks[-_MOST_LABELS // 2 :])
        return len(self.marks) <= _MOST_LABELS or (is_among_the_gravest and bool(mark.gravest.standing))


def _marks(summary: Summary) -> list[Mark]:
    marks = [_of_point(point, position) for point in summary.points if (position := point.position)]
    axes = {name for point in summary.points for name in point.shape.channels}
    shapes = {name: shape.name for shape in summary.settings.shapes for name in shape.channels}
    places: dict[Position, list[ChannelSummary]] = {}
    for channel in summary.ranked:
        if channel.settings.position and channel.name not in axes:
            places.setdefault(channel.settings.position, []).append(channel)
    for position, channels in places.items():
        gravest = max(channels, key=lambda channel: (channel.urgency, abs(channel.review.total or 0)))
        names = list(dict.fromkeys(shapes.get(channel.name, channel.name) for channel in (gravest, *channels)))
        name = gravest.name if len(channels) == 1 else names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
        sizes = {view: getattr(gravest.review, view) for view in VIEWS}
        words = {
            view: "not read" if size is None else f"{figure(size, '+')} {gravest.unit}" for view, size in sizes.items()
        }
        noise = STATED * gravest.learned.unseen_error if gravest.learned else 0.0
        notes = {view: words[view] * (abs(size or 0) > noise) for view, size in sizes.items()}
        marks.append(Mark(name, position, gravest, words, notes, {}))
    return marks


def _of_point(point: PointSummary, position: Position) -> Mark:
    vectors = {view: getattr(point, view) for view in VIEWS}
    heights = {view: vector.by_axis["up"] if vector.shows("up") else 0 for view, vector in vectors.items()}
    notes = {view: f"{'↑' if up > 0 else '↓'}{figure(abs(up))}" if up else "" for view, up in heights.items()}
    words = {view: vector.words for view, vector in vectors.items()}
    across = {view: vector.across for view, vector in vectors.items() if vector.bearing is not None}
    return Mark(point.name, position, point.gravest, words, notes, across)


def _round_below(value: float) -> float:
    """
    >>> _round_below(37), _round_below(0.6)
    (20.0, 0.5)
    """
    power = 10.0 ** math.floor(math.log10(value))
    return max(step * power for step in (1, 2, 5) if step * power <= value * (1 + 1e-9))
