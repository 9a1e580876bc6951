"""The departures that a channel has had since its baseline, and the terms that keep them out of a refit."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from monitor.arrays import Ints, Mask
from monitor.learning.history import RUN
from monitor.learning.terms import HELD_AT_ZERO, WIDE, Role, Term, shift_at
from monitor.model.model import GAIN, LEVEL, RATE
from monitor.times import DAY, NEVER, YEAR

_MOST_STRETCHES = 12
_FEWEST_ROWS = 2 * RUN
_LEAST_GAIN = 0.01  # a prior standard deviation
_LOOSE = 0.1  # of a tracked size, by which a refit may find it wrong


@dataclass(frozen=True)
class Stretch:
    """A time under a departure in which the tests found no further change, with its sizes as last tracked."""

    start: int
    end: int = NEVER
    level: float = 0.0
    rate: float = 0.0
    gain: float = 0.0
    error: float = 0.0  # of the level
    is_alarmed: bool = False
    is_at_rest: bool = False
    ended: Literal["no", "changed", "returned", "accepted"] = "no"
    is_merged: bool = False  # it stands for several, so no term can follow it

    def is_followed(self, inside: Mask) -> bool:
        """Whether terms of its own can follow the readings `inside` it."""
        return self.ended == "no" or (not self.is_merged and bool(inside.sum() >= _FEWEST_ROWS))


def bounded(stretches: list[Stretch]) -> list[Stretch]:
    """Past their limit, the two that together take the least time become one. The latest stays as it is."""
    if len(stretches) <= _MOST_STRETCHES:
        return stretches
    index = int(np.argmin([second.end - first.start for first, second in pairwise(stretches[:-1])]))
    first, second = stretches[index : index + 2]
    kept = first if first.ended == "accepted" and second.ended != "accepted" else second
    merged = replace(kept, start=first.start, end=second.end, is_merged=True)
    return [*stretches[:index], merged, *stretches[index + 2 :]]


def terms_for(stretches: list[Stretch], times: Ints, spread: float, is_telling: bool) -> tuple[list[Term], Mask]:
    """Each stretch has a level, a rate and a gain of its own. The mask leaves out those too short for that.

    Until the history `is_telling`, the season could pass for a departure, so an alarmed one is held near its size.
    """
    origin = int(times[-1])
    terms, usable = [], np.ones(len(times), bool)
    for stretch in stretches:
        inside = (stretch.start <= times) & (times < stretch.end)
        if stretch.ended == "accepted":
            day, level = (stretch.end - origin) / DAY, abs(stretch.level) / spread
            terms += [shift_at(day, LEVEL, WIDE + level), shift_at(day, GAIN, abs(stretch.gain) + _LEAST_GAIN)]
        if stretch.is_followed(inside):
            terms += _own_terms(stretch, origin, spread, 1.0 if is_telling else _LOOSE)
        else:
            usable &= ~inside
    return terms, usable


def _own_terms(stretch: Stretch, origin: int, spread: float, loose: float) -> list[Term]:
    """Under an alarm each starts from its tracked size. Otherwise it starts from zero, so the model may explain it."""
    role: Role = "fault" if stretch.ended == "no" else "past"
    start, end = (stretch.start - origin) / DAY, np.inf if stretch.ended == "no" else (stretch.end - origin) / DAY
    level, error = stretch.level / spread, stretch.error / spread
    years = max(min(stretch.end, origin) - stretch.start, 1) / YEAR
    sizes = {LEVEL: level, RATE: stretch.rate / spread, GAIN: stretch.gain}
    rate_doubt = 0 if stretch.is_at_rest else (abs(level) / 2 + error) / years
    doubts, terms = {LEVEL: error, RATE: rate_doubt, GAIN: _LEAST_GAIN}, []
    for kind, size in sizes.items():
        known, room = (size, loose * abs(size)) if stretch.is_alarmed else (0.0, abs(size))
        terms.append(Term(role, kind, start, end, max(doubts[kind] + room, HELD_AT_ZERO), min(end, 0), known=known))
    return terms
