"""The terms of a fit that stand beside the network: what they are, and what each adds to each reading."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.arrays import Floats
from monitor.model.calendar import Calendar
from monitor.model.model import GAIN, LEVEL, RATE
from monitor.times import DAYS_A_YEAR

WIDE, HELD_AT_ZERO = 10.0, 1e-4  # prior standard deviations that say nothing and everything, in standardised units
MOST_HARMONICS = 6
REGAUGED = 0.25  # the standard deviation of the change that a recalibration makes to a sensor's scale

# `shift` is a step that is taken as normal, and `cold start` what a lag lacked at first. `past` is a departure that is
# over, and `fault` the one that is tracked now. `doubt` is a drift that no test has found: it must not pass for noise.
Role = Literal["season", "creep", "trend", "shift", "cold start", "past", "fault", "doubt"]


@dataclass(frozen=True)
class Term:
    """Of a season or creep, `kind` is the column of the calendar's. Otherwise it is LEVEL, RATE or GAIN."""

    role: Role
    kind: int
    start: float = -np.inf  # days between which it acts
    end: float = np.inf
    spread: float = WIDE  # of its prior
    pivot: float = 0.0  # the day on which a RATE adds nothing
    fading: float = np.inf  # days in which a LEVEL falls to 1/e
    rise: float = 0.0  # days that a shift takes, around its `end`
    known: float = 0.0  # its size, as far as that is known before the fit


def shift_at(day: float, kind: int = LEVEL, spread: float = WIDE, rise: float = 0.0) -> Term:
    """It acts before that day, so that the level at the end of the history is the healthy one."""
    return Term("shift", kind, end=day, spread=spread, rise=rise)


def drift_from(role: Role, day: float, spread: float = WIDE) -> Term:
    return Term(role, RATE, day, spread=spread, pivot=day)


TREND = Term("trend", RATE)


def columns(terms: list[Term], calendar: Calendar, days: Floats, swing: Floats) -> Floats:
    """(n, terms). `swing` is the normal movement, which a GAIN multiplies."""
    dated, table = {"season": calendar.season(days), "creep": calendar.creep(days)}, np.empty((len(days), len(terms)))
    for index, term in enumerate(terms):
        if term.role in dated:
            table[:, index] = dated[term.role][:, term.kind]
        elif term.rise:
            table[:, index] = np.clip(0.5 + (term.end - days) / term.rise, 0, 1)
        else:
            table[:, index] = np.where((term.start <= days) & (days < term.end), _shape(term, days, swing), 0)
    return table


def _shape(term: Term, days: Floats, swing: Floats) -> Floats:
    if term.kind == GAIN:
        return swing
    if term.kind == RATE:
        return (days - term.pivot) / DAYS_A_YEAR
    return np.exp((term.start - days) / term.fading) if np.isfinite(term.fading) else np.ones(len(days))
